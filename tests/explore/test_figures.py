"""A figure that is updated in place equals the one that HoloViews would have built."""

from functools import partial, reduce

import numpy as np
import pytest
from bokeh.document import Document
from bokeh.models import Plot, Range1d
from holoviews import Element

from wasserlab.explore import explorer
from wasserlab.explore.figures import Slot
from wasserlab.explore.scheduling import Frame
from wasserlab.plots import curves
from wasserlab.plots.landmarks import gram
from wasserlab.plots.spectra import Spectrum, spectrum
from wasserlab.plots.style import to_bokeh


def shown(slot):
    return slot.box.get_root(Document()).select_one({"type": Plot})


def content(plot):
    limits = [(r.start, r.end) for r in (plot.x_range, plot.y_range) if isinstance(r, Range1d)]
    return plot.title.text, limits, [dict(each.data_source.data) for each in plot.renderers]


def figures(slug, **settings):
    page = explorer(slug, **settings)
    return reduce(Frame.then, page.compute(page.state())).figures


@pytest.mark.parametrize(
    ("slug", "first", "change"),
    [
        ("transport", {"data": "jets"}, {"shift": -4, "blur": 1}),
        ("landmarks", {"view": "jets", "landmarks": 8}, {"gamma": 20, "landmarks": 4}),
        ("anomalies", {"data": "cohort"}, {"fraction": 0.02}),
        ("negative-weights", {}, {"fraction": 0.4}),
    ],
)
def test_a_slider_updates_figures_in_place_and_no_data_leave_them(slug, first, change):
    before = figures(slug, **first)
    for name, recipe in figures(slug, **first | change).items():
        slot = Slot()
        slot.show(before[name])
        plot, built = shown(slot), slot.pane.object
        slot.show(recipe)
        assert slot.pane.object is built
        np.testing.assert_equal(content(plot), content(to_bokeh(recipe())))
        if isinstance(plot.y_range, Range1d) and slug != "anomalies":
            heights = np.concatenate(
                [layer.dimension_values(1) for layer in recipe().traverse(None, [Element])]
            )
            assert (
                plot.y_range.start <= np.nanmin(heights) <= np.nanmax(heights) <= plot.y_range.end
            )


def test_a_second_cell_shows_the_newest_data_and_a_new_look_is_built_anew():
    slot = Slot()
    slot.show(partial(gram, np.zeros((3, 3))))
    first, built = shown(slot), slot.pane.object
    slot.show(partial(gram, np.full((3, 3), 0.5), "{half}"))
    for plot in (first, shown(slot)):
        assert np.all(plot.renderers[0].data_source.data["image"][0] == 0.5)
        assert plot.title.text == "{half}"
    slot.show(partial(gram, np.ones((3, 3)), cmap="magma"))
    assert slot.pane.object is not built


def test_axes_that_follow_the_data_do_not_outlive_them():
    slot = Slot()
    for top in (1, 1000):
        slot.show(partial(curves, {"": ([0, 1], [0, top])}, "x", "y"))
        assert top <= shown(slot).y_range.end < 2 * top


def test_a_spectrum_is_shown_with_its_ratio_and_has_room_for_both():
    slot, events = Slot(), ([0.5, 1.5, 1.5], 1)
    slot.show(partial(spectrum, Spectrum.of(events, events, [0, 1, 2]), "x"))
    panels = list(slot.box.get_root(Document()).select({"type": Plot}))
    assert {each.yaxis[0].axis_label for each in panels} == {"events per bin", "ratio"}
    assert slot.height == sum(each.height for each in panels)


def test_a_ratio_panel_gains_its_triangles_in_place():
    def ratio(last):
        data, reference = np.r_[np.full(30, 1000.0), last], np.r_[np.full(30, 1000.0), 1]
        binned = Spectrum(np.arange(32.0), data, np.sqrt(data), reference, np.zeros(31))
        return spectrum(binned, "x").values()[1]

    slot = Slot()
    slot.show(partial(ratio, 1))
    plot = shown(slot)
    for last in (3, 0):
        slot.show(partial(ratio, last))
        np.testing.assert_equal(content(plot), content(to_bokeh(ratio(last))))
