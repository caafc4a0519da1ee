"""The views of a table, against brute force and against planted differences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import wasserlab as wl
from wasserlab._remarks import codes
from wasserlab.datasets.nplm import PAPER_SETTINGS
from wasserlab.ratios import Finding, PreparedReference
from wasserlab.ratios.two_sample.null import Null
from wasserlab.ratios.two_sample.statistic import Split
from wasserlab.ratios.two_sample.viewing import Views
from wasserlab.ratios.views import search, table_views
from wasserlab.ratios.views.base import Sides
from wasserlab.ratios.views.limits import within
from wasserlab.ratios.views.moments import MEAN, MEANS, measured
from wasserlab.ratios.views.regions import CUMULATIVE, RANGE, Regions

QUICK = {"toys": 39, "random_state": 0, "n_jobs": 1}


def views_on(x):
    ones = np.ones(len(x))
    return Views(x, ones, x, [f.on(x, ones) for f in table_views(x, [], range(x.shape[1]))])


def statistics(x, in_data):
    views = views_on(x)
    t = views.of_split(Split(np.flatnonzero(in_data), in_data.sum())).statistics()
    return dict(zip(views.views, t, strict=True))


def samples(columns=8, seed=0):
    x = pd.DataFrame(np.random.default_rng(seed).normal(size=(1900, columns))).add_prefix("x")
    return x[:1500].copy(), x[1500:].copy()


def test_the_statistics_are_those_of_the_textbook_tests():
    rng = np.random.default_rng(0)
    x, in_data = rng.normal(size=(3000, 2)), np.arange(3000) < 600
    x[in_data, 1] += 0.25
    t, data, reference = statistics(x, in_data), x[in_data], x[~in_data]
    z = stats.ttest_ind(data, reference).statistic
    assert t[MEAN] == pytest.approx(z[1] ** 2, rel=0.1)
    assert t[MEANS] == pytest.approx(z @ z, rel=0.1)
    cramer = stats.cramervonmises_2samp(data[:, 1], reference[:, 1]).statistic
    assert t[CUMULATIVE] == pytest.approx(np.pi**2 * cramer, rel=0.1)


def test_the_range_is_the_best_by_the_likelihood_ratio_of_a_two_by_two_table():
    rng = np.random.default_rng(1)
    x, in_data = rng.normal(size=(2000, 1)), np.arange(2000) < 400
    x[:40] = rng.normal(1, 0.1, (40, 1))
    bins = Regions(x, np.arange(1)).encode(x)[:, 0]
    tables = [
        np.bincount(2 * ((bins >= first) & (bins < end)) + in_data, minlength=4).reshape(2, 2)
        for first, end in search.RANGES
    ]
    best = max(
        stats.chi2_contingency(table, correction=False, lambda_=0).statistic
        for table in tables
        if table.sum(axis=1).all()
    )
    assert statistics(x, in_data)[RANGE] == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("rows", [5, 64, 321])
def test_a_refined_box_is_judged_by_the_rows_that_it_holds(rows):
    rng = np.random.default_rng(rows)
    bins, a = rng.integers(search.BINS, size=(rows, 3), dtype=np.uint8), rng.normal(size=rows)
    boxes = np.array([[[0, 0, 30], [2, 9, search.BINS]], [[2, 3, 50], [1, 0, 45]]])
    values, rule = np.c_[a, a**2], (0.0, 0.0, np.inf, 0.0)
    t = search.refine((bins, search.bitmaps(bins), values), boxes, rule)
    for (columns, first, end), found in zip(boxes.swapaxes(1, 2), t, strict=True):
        inside = a[np.all((first <= bins[:, columns]) & (bins[:, columns] < end), axis=1)]
        assert found == pytest.approx(inside.sum() ** 2 / (inside @ inside))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 5))
def test_no_view_depends_on_units_on_the_order_of_rows_or_on_where_the_data_are_kept(seed, d):
    rng = np.random.default_rng(seed)
    x, in_data = rng.normal(size=(300, d)), np.arange(300) >= 240
    x[:, 0] = rng.poisson(2, 300)
    t, order = list(statistics(x, in_data).values()), rng.permutation(300)
    other = statistics(x[order] * 8 + 3, in_data[order])
    assert list(other.values()) == pytest.approx(t, rel=1e-3, abs=1e-3)
    # A prepared reference holds the data apart, and leaves other rows out in their place.
    apart = Split(np.flatnonzero(in_data), 60, table=x[in_data])
    assert views_on(x).of_split(apart).statistics() == pytest.approx(t, rel=1e-3, abs=1e-3)


def wider(reference, data):
    data["x5"] *= 1.35


def correlated(reference, data):
    data["x5"] = 0.45 * data.x2 + np.sqrt(1 - 0.45**2) * data.x5


def clump(reference, data):
    data.iloc[:35, [2, 5]] = np.random.default_rng(0).normal(1.2, 0.08, (35, 2))


def hole(reference, data):
    lost = data.x2.between(-1, 0) & data.x5.between(0, 1.3)
    data[lost] = samples(seed=1)[1][lost]


def collinear(reference, data):
    reference["x5"] = reference.x2 + 0.01 * reference.x5
    data["x5"] = data.x2 + 0.01 * data.x5 + 0.005


def muons(reference, data):
    rng = np.random.default_rng(0)
    reference["x5"] = rng.choice([11, 13, 22, 22, 211, 211, 211, 211], len(reference))
    data["x5"] = rng.choice([13, 13, 22, 22, 211, 211, 211, 211], len(data))


@pytest.mark.parametrize(
    ("plant", "kind", "columns"),
    [
        (wider, "spread", {"x5"}),
        (correlated, "correlation", {"x2", "x5"}),
        (clump, "region", {"x2", "x5"}),
        (hole, "region", {"x2", "x5"}),
        (collinear, "residual", {"x2", "x5"}),
        (muons, "region", {"x5"}),
    ],
)
def test_a_difference_in_few_columns_is_found_and_named(plant, kind, columns):
    reference, data = samples()
    plant(reference, data)
    result = wl.two_sample_test(reference, data, **QUICK | {"toys": 99})
    first = result.findings[0]
    assert result.z > 3.5 and (first.kind, set(first.columns)) == (kind, columns)
    assert {name for name, share in result.columns.items() if share} == columns
    assert str(first) in str(result)


def weighted_data(reference, data):
    weights = np.random.default_rng(0).uniform(0.8, 1.2, len(data))
    return wl.two_sample_test(reference, data, data_weight=weights, **QUICK)


def signed_reference(reference, data):
    weights = np.random.default_rng(0).choice([1, -1], len(reference), p=[0.95, 0.05])
    return wl.two_sample_test(reference, data, reference_weight=weights, **QUICK)


def prepared(reference, data):
    return PreparedReference(reference, **QUICK).test(data)


def subjects(reference, data):
    first, second = reference.index // 4, data.index // 4
    return wl.two_sample_test(
        reference, data, reference_subjects=first, data_subjects=second, **QUICK
    )


def batches(reference, data):
    """The batch moves another column by far more, and the two samples share it unequally."""
    first, second = np.arange(len(reference)) % 4 == 0, np.arange(len(data)) % 4 > 0
    x, y = reference.assign(x0=reference.x0 + 2 * first), data.assign(x0=data.x0 + 2 * second)
    return wl.two_sample_test(x, y, reference_batches=first, data_batches=second, **QUICK)


def uncertain(reference, data):
    """Another column is shifted by far more, but by only one declared σ."""
    sides = reference.assign(x0=reference.x0 - 0.6), reference.assign(x0=reference.x0 + 0.6)
    result = wl.two_sample_test(
        reference, data.assign(x0=data.x0 + 0.6), variations={"shift": sides}, **QUICK
    )
    assert any("left out in x0," in note for note in result.notes)
    return result


@pytest.mark.parametrize(
    "run", [weighted_data, signed_reference, prepared, subjects, batches, uncertain]
)
def test_every_form_of_the_test_has_the_views(run):
    reference, data = samples()
    data["x5"] *= 1.5
    result = run(reference, data)
    assert result.z > 4 and [(f.kind, f.columns) for f in result.findings] == [("spread", ("x5",))]
    assert result.findings[0].observed / result.findings[0].expected == pytest.approx(1.5, abs=0.15)


def test_copies_count_once_in_every_view():
    x, in_data = np.random.default_rng(0).poisson(3, (400, 3)) * 1.0, np.arange(400) < 100
    views = views_on(x)
    once = views.of_split(Split(np.flatnonzero(in_data), 100)).statistics()
    thrice = np.tile(x, (3, 1)), np.ones(1200)
    copies = Views(*thrice, x, [family.on(*thrice) for family in views.families])
    seen = copies.of_split(Split(np.flatnonzero(np.tile(in_data, 3)), 300))
    assert seen.deflated(3).statistics() == pytest.approx(once, rel=1e-3)


def test_a_view_that_hardly_varies_among_the_toys_claims_nothing_from_a_small_step():
    toys = np.column_stack([np.random.default_rng(0).chisquare(10, 99), np.zeros(99)])
    assert Null([toys], views=[RANGE]).judge([10, 2]).z < 2


def test_a_change_of_the_yield_alone_keeps_most_of_its_significance():
    result = wl.two_sample_test(*samples(4), expected=320, **QUICK | {"toys": 99})
    assert result.views[-1].t == pytest.approx(2 * (400 * np.log(400 / 320) - 80))
    assert result.z > 3 and not result.findings


@pytest.mark.parametrize(
    ("shift", "sentence"),
    [
        (0.04, "the relation between x0 and x1 has changed"),
        (0.4, "x1 is higher than expected for given values of x0"),
    ],
)
def test_a_changed_relation_is_laid_to_a_column_only_if_that_has_moved(shift, sentence):
    reference, data = (each.assign(x1=each.x0 + 0.1 * each.x1) for each in samples(2))
    result = wl.two_sample_test(reference, data.assign(x1=data.x1 + shift), **QUICK)
    assert str(result.findings[0]) == sentence


def test_a_region_holds_the_events_that_its_sentence_says():
    reference, data = (each.round(1) * 100 + 500 for each in samples(3))
    data.iloc[:45, :2] = np.random.default_rng(0).normal(610, 12, (45, 2)).round(-1)
    found = wl.two_sample_test(reference, data, **QUICK).findings[0]
    cut = str(found).split(":")[0]
    assert found.columns == ("x0", "x1") and found.observed == len(data.query(cut))
    assert found.expected == pytest.approx(len(reference.query(cut)) * len(data) / len(reference))
    assert all(limit % 1 == 0 for ends in found.limits for limit in ends if np.isfinite(limit))


def test_a_difference_with_no_single_place_names_no_column():
    reference, data = samples(30, seed=1)
    result = wl.two_sample_test(reference, data + 0.07, **QUICK | {"toys": 99})
    assert result.z > 2 and not result.findings and not any(result.columns.values())


@pytest.mark.filterwarnings("ignore::wasserlab.ratios.SmallReferenceWarning")
def test_only_the_marker_that_differs_is_named_among_clouds():
    rng = np.random.default_rng(0)
    tubes = rng.normal(size=(24, 80, 3)) * [1, 1, 5] + rng.normal(0, [0.1, 0.1, 0.3], (24, 1, 3))
    tubes[12:, :, 1] += 0.8
    result = wl.two_sample_test(
        wl.Clouds(tubes[:12]), wl.Clouds(tubes[12:]), **QUICK | {"toys": 99}
    )
    assert result.columns == {"x0": 0, "x1": 1, "x2": 0} and not result.views
    assert result.findings[0].observed == pytest.approx(tubes[12:, :, 1].mean())
    assert str(result.findings[0]).endswith("(averaged over the clouds)")


def test_kernel_settings_leave_the_views_out_of_the_p_value():
    reference, data = (each.abs() / 8 for each in samples(1))
    result = wl.two_sample_test(
        reference, data, **PAPER_SETTINGS | QUICK | {"landmarks": 50, "expected": 400}
    )
    (width,) = result.widths
    assert result.statistic == width.t and not result.views
    assert result.p_value == (1 + np.sum(width.toys >= width.t)) / 40


def test_a_variation_of_other_events_leaves_the_kernel_alone_and_says_so():
    (reference, data), (down, _), (up, _) = (samples(2, seed) for seed in range(3))
    result = wl.two_sample_test(reference, data, variations={"s": (down - 0.1, up + 0.1)}, **QUICK)
    assert not result.views and "views-left-out" in codes(result.notes)


@pytest.mark.parametrize(
    ("finding", "sentence"),
    [
        (
            Finding("region", ("m",), 5, 1, 12.3, ((np.log(460), np.log(540)),)),
            "460 < m < 540: 1 event where 12 were expected",
        ),
        (
            Finding("level", ("m",), 5, np.log(91.43), np.log(91.19)),
            "m is higher: its mean is 91.43 where 91.19 was expected (taken on the transformed scale "
            "and converted back)",
        ),
        (
            Finding("spread", ("m",), 5, 0.73, 1),
            "m has a standard deviation 27% smaller than expected (on the transformed scale)",
        ),
        (
            Finding("region", ("m",), 5, 1, 0.02, ((np.log(2e-12), np.inf),)),
            "m > 2e−12: 1 event where fewer than 0.1 were expected",
        ),
    ],
)
def test_a_finding_is_put_back_into_the_units_of_the_file(finding, sentence):
    assert str(finding.in_units({"m": np.exp})) == sentence


def test_the_number_of_weighted_events_is_judged_by_its_own_noise():
    reference, data = samples(2)
    w = np.random.default_rng(0).uniform(0.5, 1.5, len(data))
    result = wl.two_sample_test(reference, data, data_weight=w, expected=330, **QUICK)
    (total,) = (view for view in result.views if view.name == "the number of events")
    assert total.t == pytest.approx((w.sum() - 330) ** 2 / (w @ w), rel=0.2)
    assert total.toys.mean() == pytest.approx(1, abs=0.6)


@pytest.mark.parametrize("kind", ["level", "spread"])
def test_a_mean_or_a_spread_is_that_of_the_file_or_says_why_not(kind):
    def found(*both):
        sides = Sides(["x"], *(((x[:, None] - 2) / 5, np.ones(1000)) for x in both))
        return measured(kind, (0,), sides).in_units({"x": lambda x: 5 * x + 2})

    measure = np.mean if kind == "level" else np.std
    tailed = np.random.default_rng(0).lognormal(0, [[1.8], [1.5]], (2, 1000))
    for both in tailed, 1.0 * (np.arange(1000) < [[4], [1]]):
        plain = found(*both)
        assert (plain.observed, plain.expected) == pytest.approx(measure(both, axis=1))
        assert str(plain).endswith("expected")
    tailed[0, :30] = -999
    assert str(found(*tailed)).endswith("(with extreme values clipped)")


@pytest.mark.parametrize(
    ("limits", "centre", "spread", "words"),
    [
        ((1000022, 1000022), 5e4, 3e5, "x = 1000022"),
        ((0, 0), 0.3, 0.7, "x = 0"),
        ((1700003000, np.inf), 1.7e9, 2000, "x > 1700003000"),
        ((-np.inf, 91.18763), 91.2, 0.3, "x < 91.1876"),
    ],
)
def test_limits_in_the_files_units_keep_the_digits_that_matter(limits, centre, spread, words):
    found = Finding("region", ("x",), 5, 20, 2, (tuple((np.array(limits) - centre) / spread),))
    assert str(found.in_units({"x": lambda x: x * spread + centre})).startswith(f"{words}:")


@pytest.mark.parametrize("flag", [False, True])
def test_a_region_is_counted_against_the_expected_yield_and_named_where_that_differs(flag):
    rng = np.random.default_rng(0)
    reference, data = rng.normal(size=(3000, 1)), rng.normal(size=(500, 1))
    data = np.vstack([data, np.abs(rng.normal(size=(300, 1)))])
    if flag:
        reference, data = np.sign(reference), np.sign(data)
    (found,) = wl.two_sample_test(reference, data, expected=500, **QUICK).findings
    inside = within(reference[:, 0], *found.limits[0])
    assert found.expected == pytest.approx(500 * inside.mean())
    assert found.observed > 1.5 * found.expected


@pytest.mark.parametrize("odd", [1, 1.5])
def test_a_few_odd_rows_are_named_once_and_not_by_all_the_others(odd):
    reference, data = samples(4)
    reference["x1"], data["x1"] = 0.0, odd * (np.random.default_rng(0).random(len(data)) < 0.04)
    data.loc[data["x1"].idxmin(), "x3"] = -6
    (found,) = wl.two_sample_test(reference, data, **QUICK).findings
    assert (found.columns, found.observed, found.expected) == (("x1",), np.sum(data["x1"] > 0), 0)
