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

import numpy as np
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # Milliseconds. A cold page compiles its kernels first.
expect.set_options(timeout=PATIENCE)
# Bokeh logs the second of these when a visitor leaves while a reply is on its way.
ROUTINE = ("Launching server", "WARNING:bokeh.server.views.ws:Failed sending message as connection")

PROJECTOR = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

# Everything that a visitor can see: text, controls, and each figure's data, glyphs, axes and titles.
PICTURE = """() => {
  const digest = (value) => {
    let hash = 0;
    const mix = (v) => {
      if (v !== null && typeof v === "object" && v.length !== undefined) for (const x of v) mix(x);
      else for (const c of `${v},`) hash = (hash * 31 + c.charCodeAt(0)) | 0;
    };
    mix(value);
    return hash;
  };
  const plain = (v) => {
    if (v?.syncable_properties)
      return Object.fromEntries([...v.syncable_properties()]
        .filter((p) => !p.is_unset && !["name", "tags"].includes(p.attr))
        .map((p) => [p.attr, plain(p.get_value())]));
    if (v?.length > 20 && typeof v === "object") return digest(v);
    if (Array.isArray(v)) return v.map(plain);
    if (v && typeof v === "object")
      return Object.fromEntries(Object.entries(v).map(([k, x]) => [k, plain(x)]));
    return v;
  };
  const figures = {};
  for (const view of Bokeh.index.all_views()) {
    let host = view.canvas_view && view.el;
    while (host && host.tagName !== "FIGURE") host = host.parentNode ?? host.host;
    if (!host || host.classList.contains("absent")) continue;
    const plot = view.model, name = host.classList[0];
    const panels = [...plot.below, ...plot.left, ...plot.right, ...plot.center];
    figures[`${name} title`] = plot.title.text.replaceAll(" \\n", " ");
    figures[`${name} limits`] = [plot.x_range, plot.y_range].map(
      (range) => [range.start, range.end].map((x) => Math.round(x * 1e9) / 1e9));
    figures[`${name} labels`] = panels.map(
      (p) => p.axis_label?.replaceAll(" \\n", " ") ?? p.items?.map((item) => item.label.value) ?? null);
    plot.renderers.forEach(({glyph, data_source: {data}, visible}, i) => {
      const used = JSON.stringify(plain(glyph));
      const columns = Object.keys(data).filter((key) => used.includes(`"field":"${key}"`)).sort();
      figures[`${name} glyph ${i}`] = [visible, used];
      figures[`${name} data ${i}`] = columns.map((key) => [key, digest(data[key])]);
    });
  }
  return figures;
}"""
WORDS = """(page) => ({
  text: [".reading", ".lesson", ".formula", "dialog pre"].map((s) => page.querySelector(s).textContent),
  controls: [...page.querySelectorAll(".control :is(input, select)")].map(
    (input) => [input.ariaValueText ?? input.value, input.checked, input.matches(":disabled")]),
  dimmed: page.querySelectorAll(".stale").length,
})"""
PAINTED = "[...Bokeh.index.all_views()].every((v) => !v.canvas_view || v.has_finished())"
# Where a marker of a figure is on the screen.
MARKER = """(figure, [x, y]) => {
  const inside = (el) => el && (el === figure || inside(el.parentNode ?? el.host));
  const view = [...Bokeh.index.all_views()].find((v) => v.canvas_view && inside(v.el));
  const box = view.el.getBoundingClientRect();
  return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)];
}"""
# Saves every figure with its own tool, and compares the file with the screen. Text is measured in
# the file, which has the screen's layout.
FLAWS = """async () => {
  const flaws = [], click = HTMLAnchorElement.prototype.click;
  const within = (a, b) =>
    a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 3 && a.bottom <= b.bottom + 3;
  const fits = (part, whole) => within(part.getBoundingClientRect(), whole.getBoundingClientRect());
  if (document.documentElement.scrollWidth > screen.width) flaws.push("the page is too wide");
  for (const view of [...Bokeh.index.all_views()]) {
    if (!view.canvas_view || !view.el.checkVisibility({visibilityProperty: true})) continue;
    const plot = view.model, {x_scale, y_scale, bbox} = view.frame;
    const flaw = (words) => flaws.push(`${plot.title.text}: ${words}`);
    const save = plot.toolbar.tools.find((tool) => tool.description === "Save as SVG");
    const url = await new Promise((resolve) => {
      HTMLAnchorElement.prototype.click = function () { resolve(this.href) };
      save.callback.execute(save);
    });
    const holder = document.body.appendChild(document.createElement("div"));
    holder.innerHTML = await (await fetch(url)).text();
    const svg = holder.querySelector("svg");
    const texts = [...svg.querySelectorAll("text")];
    for (const text of texts)
      if (!fits(text, svg)) flaw(`“${text.textContent}” is clipped`);
    const legends = [...view.views.all_views()].filter(({model}) => model.type === "Legend");
    for (const legend of legends.filter(({model}) => model.visible))
      for (const {label, el} of legend.entries) {
        if (!fits(el, view.el)) flaw(`“${label}” is clipped`);
        if (!texts.some((text) => text.textContent === label)) flaw(`“${label}” is not saved`);
      }
    const paths = [...svg.querySelectorAll("path")].map((path) => path.getBBox());
    const images = [...svg.querySelectorAll("image")].map((image) => image.getBoundingClientRect());
    let markers = 0;
    for (const {glyph, data_source: {data}} of plot.renderers) {
      if (glyph.type === "Image" && !images.some((box) => box.width > 40)) flaw("no image is saved");
      if (!["Line", "Scatter"].includes(glyph.type)) continue;
      const [xs, ys] = [x_scale.v_compute(data[glyph.x.field]), y_scale.v_compute(data[glyph.y.field])];
      const points = [...xs].map((x, i) => [x, ys[i]]).filter(([x, y]) => isFinite(x + y));
      const inside = points.filter(([x, y]) => within({left: x, right: x, top: y, bottom: y}, bbox));
      if (glyph.type === "Scatter") {
        markers += inside.length;
        if (inside.length < points.length && !view.state.can_undo) flaw("a marker is outside the frame");
      } else if (points.length > 1 && inside.length === points.length) {
        const extent = (values) => Math.max(...values) - Math.min(...values);
        const [width, height] = [0, 1].map((k) => extent(points.map((point) => point[k])));
        const same = (box) => Math.hypot(box.width - width, box.height - height) < 2;
        if (!paths.some(same)) flaw("a curve is not saved");
      }
    }
    if (paths.length < markers) flaw("markers are not saved");
    holder.remove();
  }
  HTMLAnchorElement.prototype.click = click;
  return flaws;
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


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition):
    """Say whether `condition()` came true before our patience ran out."""
    end = time.monotonic() + PATIENCE / 1000
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(0.1)
    return True


@contextmanager
def listening(command, **options):
    """Run `command(port)` until the block ends, once it accepts connections on loopback."""
    port = free_port()
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "a") as sink:
        process = subprocess.Popen(command(port), stdout=sink, stderr=sink, **options)
        try:
            assert wait_until(lambda: process.poll() is not None or accepts(port)), log.read()
            assert process.poll() is None, log.read()

            def complaints():
                """Return what is new in the log, but for routine lines."""
                return [line for line in log.read().splitlines() if not line.startswith(ROUTINE)]

            yield SimpleNamespace(
                url=f"http://localhost:{port}",
                pid=process.pid,
                log=log.read,
                complaints=complaints,
            )
        finally:
            process.terminate()
            process.wait()


def serving(*flags):
    """Run `wasserlab app`."""
    app = [sys.executable, "-m", "wasserlab", "app", "--no-browser", *flags]
    return listening(lambda port: [*app, "--port", str(port)])


@contextmanager
def prepared():
    """Run `wasserlab app` as a lecturer does, and wait until it has prepared its pages."""
    with serving() as server:
        assert wait_until(lambda: "All pages are prepared" in server.log())
        yield server


def reading_for(slug, **settings):
    """What the page must end up saying, computed with no server and no browser."""
    from wasserlab.explore import explorer

    page = explorer(slug, **settings)
    return [frame.reading for frame in page.compute(page.state()) if frame.reading][-1]


def slider_states(slug):
    """Map queries to slider names, so that each slider of a page is on show in one of them."""
    from wasserlab.explore import explorer

    menus = [each for each in explorer(slug).controls() if each["kind"] == "menu"]
    states, seen = {}, set()
    for query in [{}, *({menu["name"]: value} for menu in menus for _, value in menu["options"])]:
        page = explorer(slug)
        page.read_query(query)
        sliders = [each["name"] for each in page.controls() if each["kind"] == "slider"]
        if new := [name for name in sliders if name not in seen]:
            states[urlencode(query)] = new
            seen.update(new)
    return states


class Visitor:
    """One browser profile on a projector or a phone, with everything but loopback cut off."""

    def __init__(self, browser, url, phone=False):
        self.context = browser.new_context(**PHONE if phone else PROJECTOR)
        self.context.set_default_timeout(PATIENCE)
        self.phone, self.faults = phone, []
        self.page = self.context.new_page()
        self.context.route(lambda url: urlsplit(url).hostname != "localhost", self._refuse)
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        self.page.goto(url)

    def _refuse(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def close(self):
        self.context.close()

    def reload(self):
        self.page.reload()
        return self

    def reading(self):
        return self.page.locator(".reading [role=status]").inner_text()

    def picture(self):
        """Return all that is on show, once it has settled."""
        self.settle()
        return self.page.locator(".page").evaluate(WORDS) | self.page.evaluate(PICTURE)

    def settle(self):
        """Wait until the server has answered everything, and the figures have been painted."""
        page = self.page
        expect(page.locator(".page")).to_have_attribute("aria-busy", "false")
        expect(
            page.locator("figure:not(.absent)", has_not=page.locator(".bk-Figure"))
        ).to_have_count(0)
        page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
        page.wait_for_function(PAINTED)
        return self

    def flaws(self):
        """List markers outside their frames, clipped text, and whatever a saved SVG lacks."""
        return self.page.evaluate(FLAWS)

    def control(self, name):
        return self.page.locator(f".control-{name}").locator("input, select")

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def nudge(self, name):
        """Move a slider one step by keyboard, to the right if there is room."""
        slider = self.control(name)
        at_end = slider.input_value() == slider.get_attribute("max")
        slider.press("ArrowLeft" if at_end else "ArrowRight")

    def on_screen(self, figure, place):
        """Return the pixel at which a figure draws the point (x, y)."""
        return self.page.locator(f".figure-{figure}").evaluate(MARKER, list(map(float, place)))

    def bring_up(self, figure):
        """Scroll a figure to the top of the screen, clear of a phone's controls."""
        self.page.locator(f".figure-{figure}").evaluate("(figure) => figure.scrollIntoView()")

    def click(self, x, y):
        (self.page.touchscreen.tap if self.phone else self.page.mouse.click)(x, y)

    def stroke(self, start, end, lift="touchEnd"):
        """Press, move and let go between two pixels, with a finger on a phone and else the mouse."""
        if not self.phone:
            self.page.mouse.move(*start)
            self.page.mouse.down()
            self.page.mouse.move(*end, steps=5)
            self.page.mouse.up()
            return
        touch = self.context.new_cdp_session(self.page)
        for step, (x, y) in enumerate(np.linspace(start, end, 6).tolist()):
            kind = "touchMove" if step else "touchStart"
            touch.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]}
            )
        touch.send("Input.dispatchTouchEvent", {"type": lift, "touchPoints": []})

    def drag(self, figure, start, end, **options):
        self.stroke(self.on_screen(figure, start), self.on_screen(figure, end), **options)
