"""Slider-to-redraw time and first paint of every page in Chromium, beside a one-slider Panel page.

Each slider is walked by keyboard from its default over up to eight values that the server has not
been asked for, so its own stages are computed afresh. The clock runs from the key press until the
whole first frame has been painted; a slow stage's later refinement is waited for but not timed.

    python benchmarks/live_pages.py [PAGE ...]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live import Visitor, chromium, listening, serving, slider_states

from wasserlab.explore.dashboard import PAGES

MOVES = 8

# The address is the last thing that a frame changes, so it marks the frame's end.
ARM = """(needsAddress) => {
  const sources = [...Bokeh.documents[0].all_models].filter((m) => m.type === "ColumnDataSource");
  const columns = () => sources.flatMap((s) => Object.values(s.data));
  const [before, address] = [columns(), location.search];
  const arrived = () =>
    needsAddress ? location.search !== address : columns().some((c, i) => c !== before[i]);
  window.timing = new Promise((resolve) => addEventListener("keydown", () => {
    const start = performance.now();
    const painted = () => setTimeout(() => resolve(performance.now() - start));
    const poll = () => (arrived() ? requestAnimationFrame(painted) : setTimeout(poll, 2));
    poll();
  }, {once: true, capture: true}));
}"""
FIRST_PAINT = """() => {
  const plots = window.Bokeh?.index ? [...Bokeh.index.all_views()].filter((v) => v.canvas_view) : [];
  return plots.length && plots.every((v) => v.has_finished()) && performance.now();
}"""


def first_paint(browser, url):
    times = []
    for _ in range(3):
        visitor = Visitor(browser, url)
        times.append(visitor.page.wait_for_function(FIRST_PAINT, polling=30).json_value())
        visitor.close()
    return np.median(times)


def walk(visitor, control, moves, is_page=True):
    """Time `moves` steps: up to the right end, then down from below the starting value."""
    handle, times = visitor.handle(control), []
    start = handle.get_attribute("aria-valuenow")

    def at(end):
        return handle.get_attribute("aria-valuenow") == handle.get_attribute(end)

    def rest():
        visitor.settle(250) if is_page else visitor.page.wait_for_timeout(250)

    for key, back, end in (
        ("ArrowRight", "ArrowLeft", "aria-valuemax"),
        ("ArrowLeft", "ArrowRight", "aria-valuemin"),
    ):
        quota = moves // 2 if key == "ArrowRight" and not at("aria-valuemin") else moves
        while len(times) < quota and not at(end):
            visitor.page.evaluate(ARM, is_page)
            handle.press(key)
            times.append(visitor.page.evaluate("window.timing"))
            rest()
        while handle.get_attribute("aria-valuenow") != start:
            handle.press(back)
        rest()
    return times


def main(pages):
    yardstick = [sys.executable, str(Path(__file__).with_name("_one_slider.py"))]
    with (
        serving(*(["--no-warm-up"] if pages else [])) as app,
        listening(lambda port: [*yardstick, str(port)]) as simple,
        chromium() as browser,
    ):
        paint = first_paint(browser, simple.url)
        visitor = Visitor(browser, simple.url)
        visitor.page.wait_for_function(FIRST_PAINT)
        times = walk(visitor, "frequency", 28, is_page=False)
        visitor.close()
        median, tail = np.percentile(times, [50, 95])
        print(f"one slider: median {median:.0f} ms, 95% {tail:.0f} ms, first paint {paint:.0f} ms")
        for slug in pages or [slug for slug in PAGES if slug != "your-data"]:
            url = f"{app.url}/?page={slug}"
            own = first_paint(browser, url)
            print(f"{slug}: first paint {own:.0f} ms, {own / paint:.1f}×", flush=True)
            for query, controls in slider_states(slug).items():
                visitor = Visitor(browser, f"{url}&{query}").settle()
                for control in controls:
                    mid, high = np.percentile(walk(visitor, control, MOVES), [50, 95])
                    print(
                        f"  {control:16} median {mid:4.0f} ms, {mid / median:.1f}×;"
                        f"  95% {high:4.0f} ms, {high / tail:.1f}×  {query}",
                        flush=True,
                    )
                visitor.close()


if __name__ == "__main__":
    main(sys.argv[1:])
