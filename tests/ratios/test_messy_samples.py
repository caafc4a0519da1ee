"""The two-sample test and the ratio models on samples as analysts have them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, special, stats

import wasserlab as wl
from wasserlab._remarks import codes
from wasserlab.datasets.signed import Camel
from wasserlab.plots.two_sample import bin_edges
from wasserlab.ratios import FalkonRegressor, PreparedReference, SignedRatio, closure
from wasserlab.ratios.two_sample.copies import Repeats, design_effect
from wasserlab.ratios.two_sample.null import Null

QUICK = {"toys": 99, "landmarks": 15, "random_state": 0, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("error", "ignore::wasserlab.ratios.SmallReferenceWarning")


def normal(n, d=2, seed=0):
    return np.random.default_rng([seed, n]).normal(size=(n, d))


def pooled(reference, data, **options):
    return wl.two_sample_test(reference, data, **QUICK | options)


def weighted(reference, data, **options):
    weights = np.linspace(0.99, 1.01, len(reference))
    return pooled(reference, data, reference_weight=weights, **options)


def prepared(reference, data, **options):
    return PreparedReference(reference, **QUICK | options).test(data)


every_form = pytest.mark.parametrize("run", [pooled, weighted, prepared])


def tubes(count, size, shift=0.0):
    return wl.Clouds(
        list(np.random.default_rng([count, size]).normal(shift, size=(count, size, 2)))
    )


@every_form
@pytest.mark.parametrize(
    "model", [{}, {"gamma": 0.5, "landmarks": normal(15)}], ids=["auto", "given"]
)
def test_events_beyond_the_landmarks_count(run, model):
    data = normal(300)
    data[:30] += 30
    result = run(normal(2000), data, **model)
    assert result.z > 6 and result.verdict == "evidence"
    assert result.log_ratio[:30].mean() > 1 > np.median(result.log_ratio[30:])


@every_form
@pytest.mark.parametrize("value", [99999, 1e60])
def test_one_gross_value_hides_nothing(run, value):
    reference, data = normal(2000), normal(400) + np.array([0.5, 0])
    clean = run(reference, data).z
    reference[::700, 0] = value
    assert run(reference, data).z > 0.8 * clean > 5


@pytest.mark.parametrize(
    "junk",
    [np.logspace(1, 9, 20), np.linspace(9e4, 1e5, 30), np.linspace(9e4, 1e5, 140), [-999] * 1200],
    ids=["no gap", "1.5% distinct", "7% distinct", "60% placeholders"],
)
def test_many_gross_values_hide_nothing(junk):
    reference, data = normal(2000), normal(400) + np.array([0.7, 0])
    reference[: len(junk), 0], data[: len(junk) // 5, 0] = junk, junk[::5]
    assert pooled(reference, data, landmarks=None).z > 5


@every_form
def test_a_change_in_a_constant_column_counts_in_any_unit(run):
    reference, data = (np.insert(normal(n), 0, 0, axis=1) for n in (1000, 200))
    data[:40, 0] = 1e-3
    assert run(reference, data).z > 5


def test_a_weightless_row_changes_nothing():
    reference, data = normal(600), normal(100)
    with_row = pooled([*reference, [1e16, 0]], data, reference_weight=[2] * 600 + [0])
    assert with_row.statistic == pooled(reference, data).statistic


def test_placeholders_that_may_cause_a_difference_are_named():
    reference, data = (pd.DataFrame(normal(n), columns=["u", "v"]) for n in (2000, 300))
    data.loc[:29, "v"] = -999
    result = pooled(reference, data)
    assert "-999 in column 'v'" in str(result) and result.verdict == "inconclusive"


@every_form
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("varying", [0, 2])
def test_single_against_double_precision_is_no_difference(run, standardize, varying):
    reference, data = (np.insert(normal(n, varying), 0, 1e8 + 0.1, axis=1) for n in (600, 100))
    result = run(reference, data.astype(np.float32), standardize=standardize)
    assert result.z < 2 and not result.cautions


def test_precision_is_no_difference_where_nearly_all_rows_are_equal():
    reference, data = (np.where(np.arange(n) % 400, 0.1, 0.7) for n in (4000, 400))
    assert pooled(reference, data.astype(np.float32)).z < 2


@settings(max_examples=15)
@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from([0, 1e-9, 1e-6]))
def test_the_design_effect_is_the_variance_that_copies_add(in_reference, in_data, jitter):
    reference, data = np.repeat(normal(300), in_reference, 0), np.repeat(normal(100), in_data, 0)
    reference, data = (x + jitter * normal(len(x), seed=1) for x in (reference, data))
    exact = (1 / 300 + 1 / 100) / (1 / len(reference) + 1 / len(data))
    found = design_effect(*Repeats(reference).tallies(data), len(reference)).overall
    assert found == pytest.approx(exact, rel=0.05 if jitter else 1e-9)


def test_duplicates_are_named_and_a_real_difference_survives_them():
    result = pooled(np.repeat(normal(800), 2, 0), np.repeat(normal(200) + 0.5, 2, 0))
    assert result.verdict == "evidence" and codes(result.notes) == {"copies"}


@every_form
@pytest.mark.parametrize("jitter", [0, 1e-6])
def test_a_generator_that_repeats_the_reference_does_not_pass(run, jitter):
    reference = normal(1500)
    result = run(reference, reference[:300] + jitter * normal(300), toys=19)
    assert result.verdict == "inconclusive" and codes(result.cautions) == {"shared-events"}


def in_time(n, seed, correlation=0.9):
    noise = np.sqrt(1 - correlation**2) * normal(n + 200, seed=seed)
    return signal.lfilter([1], [1, -correlation], noise, axis=0)[200:]


@pytest.mark.parametrize(
    ("run", "reference"), [(pooled, in_time), (pooled, normal), (prepared, in_time)]
)
def test_rows_in_time_raise_no_alarm_and_still_show_a_shift(run, reference):
    # Each of these null runs has the smallest p-value if its rows are taken to be independent.
    quick = {"toys": 19, "gamma": 0.3, "landmarks": 8}
    results = [run(reference(4000, seed=i), in_time(1000, i), **quick) for i in range(8)]
    assert sum(each.p_value <= 0.05 for each in results) <= 2
    assert all(codes(each.remarks) - {"small-reference"} == {"rows-in-time"} for each in results)
    assert run(reference(4000, seed=0), in_time(1000, 0) + 1, **quick).p_value == 0.05


def test_rows_in_time_keep_their_yield_and_their_variations():
    reference, data = in_time(8000, 0), in_time(2000, 1)
    variations = {"shift": (reference - 0.4, reference + 0.4)}
    result = pooled(reference, data + 0.8, expected=2000, variations=variations)
    assert result.z < 2.5 < result.z_without_uncertainties and len(result.log_ratio) == 2000
    assert result.pulls["shift"] == pytest.approx(2, abs=0.6)


def test_a_drift_is_inconclusive():
    result = pooled(normal(3000).cumsum(axis=0), normal(1000).cumsum(axis=0))
    assert result.verdict == "inconclusive" and "drift" in codes(result.cautions)


@pytest.mark.parametrize(
    "key",
    [
        lambda x: x[:, 0],
        lambda x: x.sum(axis=1),
        lambda x: (x**2).sum(axis=1),
        lambda x: x[:, 0] > 1,
    ],
    ids=["a column", "a sum", "a radius", "a class"],
)
def test_a_sorted_file_is_not_taken_for_rows_in_time(key):
    reference, data = (
        x[np.argsort(key(x), kind="stable")] for x in (normal(2000), normal(400) + 0.3)
    )
    result = pooled(reference, data)
    assert result.verdict == "evidence" and result.notes == ()


def test_many_kinds_in_turn_are_a_sorted_file_unless_both_samples_have_them():
    def kinds(seed):
        return np.repeat(2 * normal(30, seed=seed), 100, axis=0) + normal(3000, seed=seed)

    shuffled = np.random.default_rng(0).permutation(kinds(1))[:500]
    found = pooled(kinds(0), shuffled)
    assert found.verdict == "evidence" and found.notes == ()
    assert "steps" in codes(pooled(kinds(0), kinds(1), toys=19).cautions)


def test_weights_that_differ_by_rounding_are_equal():
    reference, data, weights = normal(600), normal(60) + 1, np.full(60, 0.3)
    rounded = pooled(reference, data, data_weight=[0.1 + 0.2, *weights[1:]])
    assert rounded.z == pooled(reference, data, data_weight=weights).z > 3


def test_by_default_toys_are_drawn_while_the_verdict_is_in_doubt():
    found = [
        pooled(normal(600), normal(100) + shift, toys=None, gamma=0.3, landmarks=5)
        for shift in (0, 0.23, 1)
    ]
    assert [len(each.toys) for each in found] == [100, 3000, 1000]
    assert found[2].verdict == "strong evidence"


def test_a_pile_of_equal_events_is_a_signal_and_no_duplication():
    data = normal(300)
    data[:60] = 1.5
    result = pooled(normal(2000), data)
    assert result.z > 4 and "copies" not in codes(result.remarks)


@every_form
def test_unweighted_clouds_are_compared_at_matched_sizes(run):
    reference, options = tubes(120, 400), {"slices": 4}
    same = run(reference, tubes(30, 40), **options)
    assert same.z < 2 and "kept 10% of the reference's points" in same.notes[-1]
    assert run(reference, tubes(30, 40), match_sizes=False, **options).z > 3
    assert run(reference, tubes(30, 40, shift=0.3), **options).z > 3


def test_placeholders_in_clouds_hide_no_difference_and_still_count():
    def spoiled(clouds, share):
        points = clouds.all_points.copy()
        points[np.random.default_rng(len(clouds)).random(len(points)) < share, 1] = -999
        return clouds.with_points(points)

    reference = spoiled(tubes(60, 100), 0.01)
    found = pooled(reference, spoiled(tubes(20, 100, shift=0.15), 0.01), slices=4)
    assert found.z > 3 and "pulled-in" in codes(found.notes)
    assert pooled(reference, spoiled(tubes(20, 100), 0.01), slices=4).z < 2
    assert pooled(reference, spoiled(tubes(20, 100), 0.05), slices=4).z > 3


def test_weighted_clouds_keep_their_multiplicity_only_if_they_are_jets():
    reference, data = (
        wl.Clouds([c.points for c in each], [1 + np.arange(len(c)) % 2 for c in each])
        for each in (tubes(120, 400), tubes(30, 40))
    )
    assert pooled(reference, data, slices=4).z < 2
    jets = (each.with_points(each.all_points, columns=["y", "phi"]) for each in (reference, data))
    result = pooled(*jets, slices=4)
    assert result.z > 3 and not result.notes


def test_few_toys_carry_no_claim_and_more_are_drawn_on_request():
    reference, data = normal(600), normal(100) + 1
    few = pooled(reference, data, toys=10)
    assert few.verdict == "inconclusive" and str(few).startswith("Inconclusive")
    assert "Z" not in few.headline
    assert codes(few.cautions) == {"few-toys"}
    more = pooled(reference, data, toys=10, max_toys=999)
    assert more.verdict == "strong evidence" and more.p_value == 0.001 and not more.cautions
    np.testing.assert_array_equal(more.widths[0].toys[:10], few.widths[0].toys)
    assert len(pooled(reference, normal(100), max_toys=999).toys) == 99


@pytest.mark.parametrize(("n", "verdict"), [(3, "inconclusive"), (10, "evidence")])
def test_z_is_bounded_by_the_number_of_splits(n, verdict):
    result = pooled(tubes(n, 50), tubes(n, 51, shift=3), landmarks=None, slices=4, toys=300)
    assert result.largest_z == pytest.approx(stats.norm.isf(1 / special.comb(2 * n, n)))
    assert result.z <= result.largest_z and result.verdict == verdict
    assert n > 3 or "few-members" in codes(result.cautions)


def test_the_fitted_tail_never_contradicts_a_toy():
    toys = np.append(np.random.default_rng(0).chisquare(10, 99), 500)[:, None]
    assert Null([toys]).judge([400]).z == pytest.approx(stats.norm.isf(1 / 101))


def frame(n, columns="uv"):
    return pd.DataFrame(normal(n) * [1, 3], columns=["u", "v"]).set_axis(list(columns), axis=1)


@pytest.mark.parametrize(
    "fit",
    [
        lambda x, c: FalkonRegressor(landmarks=c, random_state=0).fit(x, x.u).predict,
        lambda x, c: SignedRatio(landmarks=c, random_state=0).fit(x, frame(200) + 1).predict,
        lambda x, c: pooled(x, frame(60) + 1, landmarks=c, toys=10).score,
    ],
    ids=["Falkon", "SignedRatio", "two_sample_test"],
)
def test_columns_are_matched_by_name(fit):
    x, centres = frame(300), frame(10)
    predict, swapped = fit(x, centres), fit(x, centres[["v", "u"]])
    np.testing.assert_allclose(swapped(x[["v", "u"]]), predict(x), atol=1e-9)
    with pytest.raises(ValueError, match="'w'"):
        predict(frame(5, "uw"))


def test_the_columns_of_clouds_are_matched_by_name():
    reference, data = (wl.Clouds([frame(20 + i) for i in range(n)]) for n in (30, 8))
    swapped = data.with_points(data.all_points[:, ::-1], columns="vu")
    assert pooled(reference, swapped).statistic == pytest.approx(pooled(reference, data).statistic)
    with pytest.raises(ValueError, match="'w'"):
        pooled(reference, data.with_points(data.all_points, columns="uw"))


def test_a_gross_value_does_not_blur_the_ratio_models():
    source, target, at = normal(3000, 1), normal(3001, 1) + 0.5, np.linspace(-1, 1.5, 6)
    y = np.sin(source[:, 0])
    source[0] = 1e11
    ratio = SignedRatio(landmarks=20, random_state=0).fit(source, target).predict(at)
    np.testing.assert_allclose(ratio, np.exp(0.5 * at - 0.125), rtol=0.15)
    model = FalkonRegressor(landmarks=30, landmark_method="k-means++", random_state=0)
    np.testing.assert_allclose(model.fit(source, y).predict(at[:, None]), np.sin(at), atol=0.02)


def test_bins_do_not_stretch_to_a_placeholder():
    source, target = normal(500, 1)[:, 0], normal(501, 1)[:, 0]
    source[:25], target[0] = -999, 99999
    check = closure(source, target, bins=10)
    assert np.abs(check.edges).max() < 5 and "-999" in check.cautions[0]
    assert check.source.sum() == pytest.approx(1) and check.target.sum() == pytest.approx(1)
    assert np.abs(bin_edges(np.append(source, target), 30)).max() < 5


def test_a_constant_in_two_precisions_closes_and_fills_one_bin():
    source, target = np.full(500, 0.1), np.full(500, 0.1, np.float32)
    assert closure(source, target).chi2_per_bin == pytest.approx(0)
    both = np.append(source, target)
    assert np.histogram(both, bin_edges(both, 30))[0].max() == 1000


@pytest.mark.parametrize("weights", [[1000] * 4 + [1] * 396, [1] * 220 + [-1] * 180])
def test_a_tiny_effective_size_is_named(weights):
    source, target = normal(400, 1), normal(400, 1, seed=1)
    with pytest.warns(RuntimeWarning, match="target has an effective sample size of only 4"):
        model = SignedRatio(landmarks=10, random_state=0).fit(source, target, None, weights)
    assert model.cautions_[0].code == "few-events"
    assert closure(source, target, target_weight=weights).cautions[0].code == "few-events"


@pytest.mark.parametrize("seed", range(3))
def test_a_background_subtracted_source_has_no_pole(seed):
    source = np.concatenate([normal(2000, 1, seed), 2 * normal(6000, 1, seed)])
    weights, target = np.repeat([1, -1], [5000, 3000]), normal(3000, 1, seed) + 0.3
    model = SignedRatio(landmarks=20, random_state=0).fit(source, target, weights)
    at = np.linspace(-1, 1, 5)
    np.testing.assert_allclose(model.predict(at), np.exp(0.3 * at - 0.045), rtol=0.25)
    assert not any(caution.code == "pole" for caution in model.cautions_)


def test_a_source_that_stays_clear_of_zero_gets_no_caution():
    source = Camel.source(0.2).sample(3000, random_state=0)
    model = SignedRatio(landmarks=20, random_state=0).fit(source.x, normal(3000), source.weights)
    assert model.cautions_ == ()


def test_a_table_of_codes_is_not_taken_for_copies_or_placeholders():
    rng = np.random.default_rng(0)

    def particles(n, *pdg):
        return np.column_stack([rng.choice(pdg, n), rng.choice([-1, 1], n)])

    for new in 13, 2212:
        result = pooled(particles(1500, 11, 22, 211), particles(400, new, 22, 211), toys=99)
        assert result.verdict == "evidence" and "copies" not in codes(result.remarks)
    # An event's values, repeated for each of its particles, are still copies.
    events = np.repeat(rng.poisson(50, (120, 4)), 20, axis=0)
    assert "copies" in codes(pooled(events[:1800], events[1800:]).remarks)


def test_a_slow_column_does_not_silently_hide_a_difference_in_another():
    rng = np.random.default_rng(0)

    def record(n, shift):
        slow = signal.lfilter([1], [1, -0.97], rng.normal(size=n + 200))[200:]
        return np.column_stack([slow, rng.normal(shift, size=n)])

    reference = PreparedReference(record(20_000, 0), toys=39, landmarks=20, random_state=0)
    assert "slow-columns" in codes(reference.test(record(800, 0.3)).cautions)
    assert reference.test(record(800, 0)).verdict == "no evidence"
