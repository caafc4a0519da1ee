"""Drive the dashboard in Chromium as a visitor would. The benchmarks use this too."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # Milliseconds. A cold page compiles its kernels first.
expect.set_options(timeout=PATIENCE)

# A digest of the data behind every figure that is on screen.
PLOTTED = """() => {
  let hash = 0;
  const mix = (v) => {
    if (v !== null && typeof v === "object" && v.length !== undefined) for (const x of v) mix(x);
    else for (const c of String(v)) hash = (hash * 31 + c.charCodeAt(0)) | 0;
  };
  const plots = [...Bokeh.index.all_views()].filter((v) => v.canvas_view).map((v) => v.model);
  return plots.map((plot) => {
    hash = 0;
    for (const r of plot.renderers)
      for (const key of Object.keys(r.data_source?.data ?? {}).sort()) mix(r.data_source.data[key]);
    return hash;
  }).sort().join();
}"""


@contextmanager
def chromium():
    path = shutil.which(os.environ.get("WASSERLAB_BROWSER", "chromium"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def listening(command, **options):
    """Run `command(port)` until the block ends, once it accepts connections on loopback."""
    port = free_port()
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "a") as sink:
        process = subprocess.Popen(command(port), stdout=sink, stderr=sink, **options)
        try:
            for _ in range(3000):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None, log.read()
                time.sleep(0.1)
            yield SimpleNamespace(url=f"http://localhost:{port}", pid=process.pid, log=log.read)
        finally:
            process.terminate()
            process.wait()


def serving(*flags):
    """Run `wasserlab app`."""
    app = [sys.executable, "-m", "wasserlab", "app", "--no-browser", *flags]
    return listening(lambda port: [*app, "--port", str(port)])


def reading_for(slug, **settings):
    """What the page must end up saying, computed with no server and no browser."""
    from wasserlab.explore import explorer

    page = explorer(slug, **settings)
    return [frame.reading for frame in page.compute(page.state()) if frame.reading][-1]


def slider_states(slug):
    """Map queries to slider names, so that each slider of a page is on show in one of them."""
    import param

    from wasserlab.explore import explorer
    from wasserlab.explore.controls import Steps

    page = explorer(slug)
    controls = [page.param[name] for name in page.settings()]
    controls = [control for control in controls if (control.precedence or 0) >= 0]
    waiting = [c.name for c in controls if isinstance(c, Steps | param.Number)]
    menus = [c for c in controls if isinstance(c, param.Selector) and not isinstance(c, Steps)]
    states = {}
    for settings in [{}, *({menu.name: value} for menu in menus for value in menu.objects)]:
        hidden = explorer(slug, **settings).hidden()
        if shown := [name for name in waiting if name not in hidden]:
            states[urlencode(settings)] = shown
            waiting = [name for name in waiting if name in hidden]
    assert not waiting, f"no single menu choice shows {waiting}"
    return states


class Visitor:
    """One browser profile on a 1280×720 screen, with everything but loopback cut off."""

    def __init__(self, browser, url):
        self.context = browser.new_context(viewport={"width": 1280, "height": 720})
        self.context.set_default_timeout(PATIENCE)
        self.faults = []
        self.page = self.context.new_page()
        self.context.route(lambda url: urlsplit(url).hostname != "localhost", self._refuse)
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        self.page.goto(url)

    def _refuse(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def close(self):
        self.context.close()

    def reading(self):
        return self.page.locator(".reading [role=status]").inner_text()

    def plotted(self):
        return self.page.evaluate(PLOTTED)

    def settle(self, quiet=600):
        """Wait until there is a reading, no progress bar, and figures that have stopped changing."""
        last = None
        while last != (now := (self.reading(), self.plotted())):
            last = now
            self.page.wait_for_timeout(quiet)
            expect(self.page.locator(".status progress")).to_have_count(0)
        return self

    def handle(self, control):
        return self.page.locator(f".control-{control} .noUi-handle").first

    def nudge(self, control):
        """Move a slider one step by keyboard, to the right if there is room."""
        handle = self.handle(control)
        at_end = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
        handle.press("ArrowLeft" if at_end else "ArrowRight")

    def expect_redraw(self, before):
        self.page.wait_for_function(f"before => ({PLOTTED})() !== before", arg=before, polling=100)
