"""What is special to the Transport and Estimators pages."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from playwright.sync_api import expect

from wasserlab.explore.estimators import EstimatorsExplorer
from wasserlab.explore.transport import TransportExplorer

# Where the point (x, y) of the plan's figure is on the screen.
ON_SCREEN = """([x, y]) => {
  const view = [...Bokeh.index.all_views()].find((v) => v.model.title?.text?.includes("drag any point"));
  const box = view.canvas_view.events_el.getBoundingClientRect();
  return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)];
}"""


def last_frame(page):
    return list(page.compute(page.state()))[-1]


def test_a_stroke_keeps_its_point_while_passing_over_others():
    page = TransportExplorer(shift=-1.0)
    start, moves = np.array(page.places), []
    page.param.watch(moves.append, "places")

    async def strokes():
        for place in (start[15] - [1, 0], start[0]):
            page.drag(*place, stroke_count=0)
        page.drag(0, 9, stroke_count=1)
        for stroke, place in ((1, (3.5, 1.5)), (2, start[0])):  # This one starts on empty space.
            page.drag(*place, stroke_count=stroke)
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})

    with ThreadPoolExecutor() as pool:  # Playwright may hold this thread's event loop.
        pool.submit(asyncio.run, strokes()).result()
    np.testing.assert_allclose(page.places, [*start[:15], (1, 1.5)])
    assert len(moves) == 1


def test_dragging_in_a_browser_moves_the_point_and_a_preset_puts_it_back(visit):
    visitor = visit("transport", "angle=90&slices=1").settle()
    before, mouse = visitor.reading(), visitor.page.mouse
    mouse.move(*visitor.page.evaluate(ON_SCREEN, [3.0, -0.62]))
    mouse.down()
    mouse.move(*visitor.page.evaluate(ON_SCREEN, [-3.0, -0.62]), steps=40)
    mouse.up()
    moved = TransportExplorer(places=(*TransportExplorer().places[:15], (-3, -0.62)))
    reading = visitor.page.locator(".reading [role=status]")
    expect(reading).to_contain_text(last_frame(moved).reading.split(";")[0], timeout=60_000)
    visitor.page.get_by_role("button", name="A slice that sees nothing").click()
    expect(reading).to_have_text(before)


@pytest.mark.parametrize("data", ["points", "jets"])
def test_the_plan_is_drawn_at_both_ends_of_the_blur(data):
    for blur, shift in product((0.05, 10), (-4, 0.5)):
        frame = last_frame(TransportExplorer(data=data, blur=blur, shift=shift))
        exact, blurred = re.search(
            r"= ([\d.]+) \(the blurred plan costs ([\d.]+)", frame.reading
        ).groups()
        assert float(exact) <= float(blurred)
        assert all(len(recipe()) for recipe in frame.figures.values())


@pytest.mark.parametrize("estimator", EstimatorsExplorer.param.estimator.objects)
def test_the_page_sees_bias_only_where_there_is_some(estimator):
    frame = last_frame(EstimatorsExplorer(estimator=estimator))
    assert ("none seen" in frame.reading) == (estimator not in ("plug-in", "same"))
    assert frame.progress is None
    assert all(len(recipe()) for recipe in frame.figures.values())
