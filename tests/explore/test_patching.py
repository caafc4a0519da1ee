from urllib.parse import parse_qsl

import holoviews as hv
import numpy as np
import pytest
from bokeh.document import Document
from bokeh.models import ColorMapper
from live import slider_states

from wasserlab.explore import explorer
from wasserlab.explore.dashboard import PAGES


def contents(plot):
    """All that a viewer sees change: title, limits, colour scales and data."""
    return {
        "title": plot.title.text,
        "limits": [
            (getattr(r, "start", 0), getattr(r, "end", 0)) for r in (plot.x_range, plot.y_range)
        ],
        "colours": {(mapper.low, mapper.high) for mapper in plot.select(ColorMapper)},
        "data": [{k: np.asarray(v) for k, v in r.data_source.data.items()} for r in plot.renderers],
    }


def draw_first_figures(page):
    page._draw(next(frame for frame in page.compute(page.state()) if frame.figures))


def on_screen(slug, query=""):
    page = explorer(slug)
    page.read_query(dict(parse_qsl(query)))
    draw_first_figures(page)
    for slot in page._slots.values():
        slot.pane.get_root(Document())
    return page


def assert_equals_fresh_rendering(page):
    for slot in page._slots.values():
        if slot.figure is not None:
            [(plot, _)] = slot.pane._plots.values()
            fresh = contents(hv.render(slot.figure))
            np.testing.assert_equal(contents(plot.state), fresh, err_msg=slot.name)


@pytest.mark.parametrize("slug", [slug for slug in PAGES if slug != "your-data"])
def test_patched_plots_equal_freshly_rendered_ones(slug):
    for query, controls in slider_states(slug).items():
        page = on_screen(slug, query)
        for name in controls:
            control = page.param[name]
            values = list(getattr(control, "objects", None) or control.bounds)
            setattr(page, name, next(v for v in values if v != getattr(page, name)))
            draw_first_figures(page)
        assert_equals_fresh_rendering(page)
    for preset in page.presets:
        page.use_preset(preset)
        draw_first_figures(page)
        assert_equals_fresh_rendering(page)
