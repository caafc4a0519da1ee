"""Visitors who come and go leave nothing behind in the server."""

import asyncio
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import panel as pn
import param
import pytest
from bokeh.client import pull_session
from bokeh.document import Document
from live import free_port

from wasserlab.explore import dashboard, explorer
from wasserlab.explore.base import Explorer, Frame
from wasserlab.explore.dashboard import PAGES


def wait_until(condition, seconds=120):
    for _ in range(2 * seconds):
        if condition():
            return True
        time.sleep(0.5)
    return False


def test_twenty_visitors_come_and_go_and_their_pages_are_freed(monkeypatch):
    pages, documents = [], []
    follow = Explorer.follow

    def watched(self, *arguments):
        pages.append(weakref.ref(self))
        documents.append(weakref.ref(pn.state.curdoc))
        follow(self, *arguments)

    monkeypatch.setattr(Explorer, "follow", watched)
    port = free_port()
    quick = {"check_unused_sessions_milliseconds": 300, "unused_session_lifetime_milliseconds": 300}
    server = pn.serve(dashboard, address="localhost", port=port, show=False, threaded=True, **quick)

    def come_and_go(slug, waits=True):
        asyncio.set_event_loop(asyncio.new_event_loop())
        with pull_session(url=f"http://localhost:{port}/", arguments={"page": slug}):
            if not waits:
                return
            pn.state._on_load(documents[-1]())  # As a browser would report.
            assert wait_until(lambda: pages[-1]()._shown > 0, 30)

    try:
        time.sleep(1)
        with ThreadPoolExecutor(1) as visitor:
            list(
                visitor.map(come_and_go, ["landmarks", "transport", "your-data", "estimators"] * 5)
            )
            assert len(pages) == 20
            visitor.submit(come_and_go, "transport", waits=False).result()  # Leaves while loading.

        def freed():
            gc.collect()
            return sum(ref() is not None for ref in pages + documents) <= 2

        assert wait_until(freed, 30)
    finally:
        server.stop()


class Slow(Explorer):
    """Takes longest over its earliest values, so that late answers would overwrite newer ones."""

    title = question = "Slow"
    value = param.Integer(0, bounds=(0, 30))

    def compute(self, state):
        self.computed.append(state.value)
        if state.value == 1:
            self.release.wait(10)
        yield Frame(reading=str(state.value))


def test_only_the_newest_request_is_drawn_and_those_between_are_never_computed():
    page = Slow()
    page.computed, page.release, drawn = [], threading.Event(), []
    page.__panel__()
    page._reading.param.watch(lambda event: drawn.append(event.new), "object")

    async def drag():
        for value in range(1, 31):
            page.value = value
            await asyncio.sleep(0.005)
        page.release.set()
        await page._task

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, drag()).result()
    assert page.computed == [0, 1, 30]
    assert drawn == ['<div role="status">30</div>']


@pytest.mark.parametrize("slug", [slug for slug in PAGES if slug != "your-data"])
def test_every_preset_gives_figures_that_render_and_a_reading(slug):
    presets = explorer(slug).presets
    assert len(presets) >= 2
    for settings in presets.values():
        page = explorer(slug, **settings)
        frame = next(frame for frame in page.compute(page.state()) if frame.figures)
        page._draw(frame)
        assert frame.reading
        assert all(page._slots[name].pane.get_root(Document()) for name in frame.figures)
