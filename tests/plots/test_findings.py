"""A finding's figure marks its region, and shows the counts that lie there."""

import numpy as np
import pandas as pd
import pytest

from wasserlab.plots.axes import Axis
from wasserlab.plots.findings import finding
from wasserlab.plots.spectra import Spectrum, spectrum
from wasserlab.ratios.views.finding import Finding


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
    rows["pdg"] = rng.choice([-211, 11, 13], len(rows))
    rows.iloc[:40, :3] = rng.uniform(1.2, 1.8, (40, 3))
    return rows[1000:], rows[:1000]


def test_the_reddest_cell_of_a_map_is_the_outlined_region_in_the_users_units(samples):
    found = Finding("region", ("a", "b", "c"), 5, 40, 0.5, ((1.2, 1.8),) * 3)
    axes = {"a": Axis("a", lambda x: 100 * x), "b": Axis("b"), "c": Axis("c")}
    cells, dots, outline = finding(found, *samples, axes)
    reddest = cells.array()[cells["excess"].argmax()]
    assert reddest[:4] == pytest.approx([120, 1.2, 180, 1.8], rel=0.01) and reddest[4] > 5
    assert outline.range(0) == pytest.approx((120, 180), rel=0.01)
    assert len(dots) == pytest.approx(samples[1].c.between(1.2, 1.8).sum(), abs=1)


@pytest.mark.parametrize("limits", [(11, 11), (-211, 13)])
def test_each_code_has_a_bin_of_its_own_and_only_the_named_one_is_shaded(samples, limits):
    above, _ = finding(Finding("region", ("pdg",), 5, 1, 2, (limits,)), *samples)
    shade, _, reference, _ = above
    assert (shade["x0"], shade["x1"]) == (0.5, 1.5)
    assert above.opts.get(backend="bokeh").kwargs["xticks"] == [(0, "-211"), (1, "11"), (2, "13")]
    assert reference["y"][::2] == pytest.approx(samples[0].groupby("pdg").size() / 5)


def test_a_triangle_points_to_each_ratio_that_its_panel_cannot_show():
    reference = np.r_[np.full(60, 1000.0), 0, 0.5, 2, 0, -3]
    data = np.r_[np.full(60, 1000.0), 4, 2, 1, 0, -3]
    binned = Spectrum(np.arange(66.0), data, np.sqrt(abs(data)), reference, np.zeros(65))
    _, (*_, marks) = spectrum(binned, "x")
    shown = marks.dframe().dropna()
    assert shown.x.tolist() == [60.5, 61.5, 62.5]
    assert shown.to.tolist() == ["triangle", "triangle", "inverted_triangle"]
    assert shown.y.tolist() == pytest.approx([1.09, 1.09, 0.91])


@pytest.mark.parametrize(("sign", "end"), [(1, np.inf), (-1, np.inf), (1, 100)])
def test_the_shaded_bins_hold_every_event_of_a_region_with_a_far_tail(sign, end):
    rng = np.random.default_rng(0)
    reference = pd.DataFrame({"m": sign * rng.uniform(0, 10, 5000)})
    data = pd.DataFrame({"m": sign * np.r_[rng.uniform(0, 10, 1000), rng.uniform(12, 13, 30), 90]})
    limits = (11, end) if sign > 0 else (-end, -11)
    (shade, *_, bars), _ = finding(Finding("region", ("m",), 5, 31, 0, (limits,)), reference, data)
    x, y = bars.array()[3::6].T
    assert np.nansum(y[(shade["x0"] < x) & (x < shade["x1"])]) == 31
