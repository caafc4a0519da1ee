import numpy as np
import pandas as pd
import pytest
from false_alarms import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import wasserlab as wl
from wasserlab import plain
from wasserlab.datasets import nplm, top_tagging
from wasserlab.ratios import PreparedReference, SmallReferenceWarning, fit_chi2
from wasserlab.ratios.two_sample.kernel import KernelStatistic
from wasserlab.ratios.two_sample.null import Null
from wasserlab.ratios.two_sample.statistic import Split
from wasserlab.ratios.two_sample.toys import RandomRows

QUICK = {"toys": 39, "landmarks": 15, "random_state": 0, "n_jobs": 1}


def normal(n, d=2, seed=0):
    return np.random.default_rng([seed, n]).normal(size=(n, d))


@pytest.mark.parametrize("steps", [1, 2, None])
def test_t_equals_the_plain_one(steps):
    reference, data, centres = normal(3000), 1.3 * normal(400), 1.5 * normal(20)
    x, y = np.vstack([reference, data]), np.repeat([0, 1], [3000, 400])
    K_nM, K_MM = (np.exp(-0.4 * plain.squared_distances(at, centres)) for at in (x, centres))
    f = K_nM @ plain.logistic_fit(K_nM, K_MM, y, np.where(y, 1, 350 / 3000), 1e-5, steps or 20)
    result = wl.two_sample_test(
        reference,
        data,
        expected=350,
        toys=10,
        gamma=0.4,
        landmarks=centres,
        ridge=1e-5,
        newton_steps=steps,
        standardize=False,
    )
    t = plain.t_statistic(f[:3000], f[3000:], 350)
    assert result.statistic == pytest.approx(t, rel=1e-3)
    np.testing.assert_allclose(result.log_ratio, f[3000:], atol=5e-3)
    assert result.converged


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([1, 6, 75, 200, 397]), st.sampled_from([1e-3, 1e-7]), st.booleans())
def test_a_batch_of_toys_gets_the_step_of_a_direct_solve(size, ridge, weighted):
    rng, x, centres = np.random.default_rng(size), normal(400), normal(25)
    weights = rng.uniform(1, 1 + weighted, 400)
    K_nM, K_MM = (np.exp(-plain.squared_distances(at, centres)) for at in (x, centres))
    splits = [Split(rng.permutation(400)[:size], size) for _ in range(3)]
    fits = KernelStatistic(x, weights, centres, 1.0, ridge, gap=10).fit(splits)
    for split, fit in zip(splits, fits, strict=True):
        y = np.isin(np.arange(400), split.removed)
        w = np.where(y, 1, size * weights / weights[~y].sum())
        f = K_nM @ plain.logistic_fit(K_nM, K_MM, y, w, ridge, 1)
        assert fit.t == pytest.approx(2 * (f[y].sum() - w[~y] @ np.expm1(f[~y])), rel=1e-3)


def test_the_published_null_and_a_published_signal():
    rng = np.random.default_rng(0)
    reference = nplm.benchmark_reference(random_state=rng)
    prepared = PreparedReference(reference, toys=300, random_state=0, **nplm.PAPER_SETTINGS)
    results = [prepared.test(nplm.benchmark_data("excess", random_state=rng)) for _ in range(60)]
    assert 9 < results[0].toys.mean() < 11
    assert fit_chi2(results[0].toys, scaled=False).goodness > 0.01
    assert np.median([result.z for result in results]) == pytest.approx(3.04, abs=0.45)


@pytest.mark.parametrize("case", ["shape", "yield", "weighted", "prepared"])
def test_p_values_are_uniform_under_the_null(case):
    rng, results = np.random.default_rng(1), []
    for _ in range(60):
        options = {"toys": 19, "landmarks": 10, "gamma": [0.2, 2], "random_state": rng}
        options["landmark_method"] = "uniform"
        reference = rng.normal(size=(1000, 2))
        data = rng.normal(size=(rng.poisson(100) if case == "yield" else 100, 2))
        if case == "weighted":
            wide = 1.4 * reference[:, 0]
            options["reference_weight"] = stats.norm.pdf(wide) / stats.norm.pdf(reference[:, 0])
            reference[:, 0] = wide
        if case == "prepared":
            results.append(PreparedReference(reference, **options).test(data))
        else:
            expected = 100 if case == "yield" else None
            results.append(wl.two_sample_test(reference, data, expected=expected, **options))
    p = [result.p_value for result in results]
    assert_calibrated(p)
    assert np.mean(p) < 0.65  # Nor are they far too large.


def test_recorded_events_agree_with_themselves_but_not_with_a_shifted_scale(shared_data):
    events = pd.read_csv(shared_data / "dimuon" / "Zmumu_Run2011A_masses.csv")[["M"]]
    rng = np.random.default_rng(0)

    def halves(scale, **options):
        mixed = events.sample(frac=1, random_state=rng)
        with pytest.warns(SmallReferenceWarning, match="too small"):
            return wl.two_sample_test(mixed[::2], scale * mixed[1::2], random_state=rng, **options)

    assert halves(1, toys=60, landmarks=40).z < 2.5
    assert halves(1.007, toys=60, landmarks=40).z > 4


def test_the_yield_counts_only_when_expected_is_given():
    reference, data = normal(5000), normal(650)
    assert wl.two_sample_test(reference, data, **QUICK).p_value > 0.05
    assert wl.two_sample_test(reference, data, expected=500, **QUICK).z > 3


def test_weights_turn_one_reference_into_another():
    reference, data = normal(6000, 1), normal(400, 1) + 0.4
    weights = np.exp(0.4 * reference[:, 0])
    assert wl.two_sample_test(reference, data, **QUICK).z > 3
    assert wl.two_sample_test(reference, data, reference_weight=weights, **QUICK).z < 2


def test_the_log_ratio_names_the_events_and_the_column():
    reference = pd.DataFrame(normal(6000, 3), columns=["a", "b", "c"])
    data = pd.DataFrame(normal(800, 3), columns=["a", "b", "c"])
    data.loc[:99, "b"] = 2.5 + 0.2 * data.b[:100]
    result = wl.two_sample_test(
        reference, data[["c", "a", "b"]], **QUICK | {"landmarks": 40, "toys": 99}
    )
    assert result.columns["b"] > 0.7
    assert np.mean(result.log_ratio[:100]) > np.mean(result.log_ratio[100:]) + 0.7
    np.testing.assert_allclose(result.score(data), result.log_ratio)
    assert result.extrapolated and result.p_value == result.resolution == 1 / 100
    assert "extrapolated" in str(result)


def test_tops_are_found_among_qcd_jets_with_no_labels():
    jets = wl.align_jets(top_tagging(2850, 150, random_state=0).clouds)
    result = wl.two_sample_test(jets[:2300], jets[2300:], **QUICK | {"landmarks": 50})
    assert result.z > 4
    assert np.median(result.log_ratio[-150:]) > np.quantile(result.log_ratio[:-150], 0.75)


def test_clouds_name_the_coordinate_that_differs():
    rng = np.random.default_rng(0)
    reference, data = (
        wl.Clouds(list(rng.normal(size=(n, 30, 3)) * scale), columns="abc")
        for n, scale in ((300, 1), (60, [1, 1, 1.4]))
    )
    for result in (
        wl.two_sample_test(reference, data, slices=12, **QUICK),
        PreparedReference(reference, slices=12, **QUICK).test(data),
    ):
        assert result.z > 3 and max(result.columns, key=result.columns.get) == "c"


def test_a_seed_fixes_the_result_at_any_n_jobs_and_inputs_are_unchanged():
    reference, data, calls = normal(1000), normal(200), []
    reference.flags.writeable = data.flags.writeable = False
    one = wl.two_sample_test(reference, data, **QUICK)
    two = wl.two_sample_test(
        reference, data, **QUICK | {"n_jobs": 2}, progress=lambda *call: calls.append(call)
    )
    np.testing.assert_array_equal(one.toys, two.toys)
    assert one.statistic == two.statistic
    assert calls[-1][1] == calls[-1][2]


@settings(max_examples=8)
@given(scale=st.floats(1e-6, 1e6), shift=st.floats(-1e3, 1e3))
def test_units_do_not_matter(scale, shift):
    reference, data = normal(600), normal(100)
    changed = [(x + shift) * [scale, 1] for x in (reference, data)]
    t = [wl.two_sample_test(*pair, **QUICK).best.t for pair in ((reference, data), changed)]
    assert t[0] == pytest.approx(t[1], rel=1e-3)


def test_constant_and_discrete_columns_raise_no_alarm():
    assert wl.two_sample_test(np.ones((400, 2)), np.ones((50, 2)), **QUICK).p_value == 1
    assert wl.two_sample_test(np.arange(600) % 3, np.arange(60) % 3, **QUICK).p_value == 1
    assert wl.two_sample_test(np.zeros(600), np.ones(60), **QUICK).z > 3


def test_a_prepared_reference_runs_no_new_toys_for_a_new_length():
    calls = []
    prepared = PreparedReference(normal(8000), **QUICK, progress=lambda *call: calls.append(call))
    first, done = prepared.test(normal(301)), len(calls)
    assert prepared.test(normal(477) + 1).z > 3 and len(calls) == done
    assert prepared.test(normal(301)).statistic == first.statistic
    assert [f.t for f in prepared.learn(normal(301))] == [width.t for width in first.widths]
    # Just above a size of the grid, the toys are nearly those of that size.
    np.testing.assert_allclose(np.vstack([*prepared.toys(300)])[:, 0], first.widths[0].toys, 0.02)


def test_weighted_toys_draw_each_row_in_proportion():
    chances, rng = np.linspace(0, 0.5, 20), np.random.default_rng(0)
    sampler = RandomRows(np.arange(20), 5, poisson=False, chances=chances)
    drawn = np.concatenate([sampler.draw(rng).removed for _ in range(4000)])
    np.testing.assert_allclose(np.bincount(drawn, minlength=20) / 4000, chances, atol=0.025)


def test_the_fitted_tail_follows_a_known_law_and_never_saturates():
    null = Null([np.random.default_rng(0).chisquare(10, (3000, 1))])
    t = np.array([5, 15, 25, 35, 50, 1e3, 1e6])
    verdicts = [null.judge([value]) for value in t]
    z = np.array([verdict.z for verdict in verdicts])
    np.testing.assert_allclose(z[:5], stats.norm.isf(stats.chi2.sf(t[:5], 10)), atol=0.3)
    assert np.isfinite(z).all() and (np.diff(z) > 0).all()
    assert [verdict.extrapolated for verdict in verdicts] == [False] * 3 + [True] * 4


def test_combining_widths_pays_for_each_independent_look():
    toys = np.random.default_rng(0).chisquare(10, (3000, 4))
    alone, among = Null([toys[:, :1]]).judge([25]), Null([toys]).judge([25, 9, 9, 9])
    assert among.p_value == pytest.approx(4 * stats.chi2.sf(25, 10), rel=0.35)
    assert among.z < alone.z


def test_the_goodness_check_rejects_what_is_not_chi2():
    rng = np.random.default_rng(0)
    assert fit_chi2(2 * rng.chisquare(8, 2000)).goodness > 0.05
    assert fit_chi2(2 * rng.chisquare(8, 2000), scaled=False).goodness < 1e-4
    assert fit_chi2(rng.uniform(0, 20, 2000)).goodness < 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference_weight": np.r_[np.ones(399), -1]}, "data are worth only 50"),
        ({"reference_weight": np.ones(3)}, "one weight a row"),
        ({"reference_weight": np.r_[np.ones(399), 1e4]}, "cannot be taken out"),
        ({"data": np.zeros((5, 3))}, "dimension 3 in the data"),
        ({"data": [[0, np.nan]]}, "data, row 0, column 1"),
        ({"data": wl.Clouds([np.ones((3, 2))])}, "the data are clouds"),
        ({"expected": 5000}, "cannot be taken out"),
        ({"expected": -1}, "expected"),
        ({"toys": 3}, "at least 10"),
        ({"gamma": [1, -1]}, "gamma"),
        ({"newton_steps": 0}, "newton_steps"),
        ({"landmarks": 200_000}, "GB of memory"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        wl.two_sample_test(**{"reference": normal(400), "data": normal(50)} | QUICK | change)


def test_few_toys_at_several_widths_give_no_excess_of_small_p_values():
    experiments = np.random.default_rng(0).chisquare(10, (400, 11, 4))
    smallest = [Null([t[1:]]).beyond(t[0]) == 0 for t in experiments]
    assert np.mean(smallest) < 1 / 11 + 0.02
