"""Signed weights and systematic uncertainties. benchmarks/systematics.py has the long versions."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from false_alarms import assert_calibrated, most_alarms
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import wasserlab as wl
from wasserlab._remarks import codes
from wasserlab.ratios import PreparedReference
from wasserlab.ratios.two_sample.profile import _best_offsets

pytestmark = pytest.mark.filterwarnings("ignore::wasserlab.ratios.SmallReferenceWarning")

QUICK = {"toys": 39, "landmarks": 12, "gamma": 1.0, "n_jobs": 1, "random_state": 0}
run = partial(wl.two_sample_test, **QUICK)


def normal(rng, n, mean=0.0):
    return rng.normal(mean, 1, (n, 1))


def signed(rng, n):
    """A standard Gaussian, as 1.5 of itself minus 0.5 of itself where x > 0."""
    x = normal(rng, n)
    return x, np.where(x[:, 0] < 0, 1, np.where(rng.random(n) < 0.25, -2, 2))


def shifted(x, sigma):
    return {"shift": (x - sigma, x + sigma)}


def tilted(x, sigma):
    return {"shift": tuple(np.exp(s * x[:, 0] - s**2 / 2) for s in (-sigma, sigma))}


def weighted_case(rng):
    (x, v), (y, w) = signed(rng, 1000), signed(rng, 500)
    return x, y, {"reference_weight": v, "data_weight": w}


def everything_case(rng):
    (x, v), size = signed(rng, 2000), rng.poisson(500 * 1.1 ** rng.normal())
    options = {"variations": shifted(x, 0.15), "expected": 500, "expected_uncertainty": 0.1}
    return x, normal(rng, size, rng.normal(0, 0.15)), options | {"reference_weight": v}


def shift_case(rng, variations):
    x = normal(rng, 1500)
    return x, normal(rng, 500, rng.normal(0, 0.15)), {"variations": variations(x, 0.15)}


def normalisation_case(rng):
    size = rng.poisson(500 * (1 + 0.1 * rng.normal()))
    return normal(rng, 1500), normal(rng, size), {"expected": 500, "expected_uncertainty": 0.1}


def test_p_values_are_uniform_where_undeclared_uncertainties_give_false_alarms():
    shifts = [partial(shift_case, variations=variations) for variations in (shifted, tilted)]
    pooled, rng = [], np.random.default_rng(0)
    for case in (weighted_case, everything_case, normalisation_case, *shifts):
        results = []
        for _ in range(24):
            reference, data, options = case(rng)
            results.append(run(reference, data, **options, toys=19, random_state=rng))
        p = np.array([each.p_value for each in results])
        assert np.sum(p <= 0.05) <= most_alarms(len(p)) and p.mean() < 0.72, case
        if results[0].pulls:
            assert np.mean([each.z_without_uncertainties - each.z for each in results]) > 0.5
        pooled.append(p)
    assert_calibrated(pooled)


def test_a_signal_survives_and_z_without_is_that_of_the_plain_call():
    rng = np.random.default_rng(0)
    reference, data = normal(rng, 4000), np.r_[normal(rng, 1000), rng.normal(3, 0.1, (40, 1))]
    plain, found = run(reference, data), run(reference, data, variations=shifted(reference, 0.1))
    assert found.z_without_uncertainties == plain.z
    assert found.z > 0.7 * plain.z > 3
    assert plain.z_without_uncertainties is None and "without them" in str(found)


@pytest.mark.parametrize("variations", [shifted, tilted])
@pytest.mark.parametrize("negative", [False, True])
def test_the_pull_is_the_posterior_of_a_gaussian_mean(variations, negative):
    rng = np.random.default_rng(1)
    reference, w = signed(rng, 8000) if negative else (normal(rng, 8000), np.ones(8000))
    data, declared = normal(rng, 1000, 0.25), variations(reference, 0.05)
    if variations is tilted:
        declared = {"shift": tuple(w * each for each in declared["shift"])}
    found = run(reference, data, reference_weight=w, variations=declared, gamma=0.1)
    noise = (1 / 1000 + 1 / found.effective_sizes[0]) / 0.05**2
    measured = (data.mean() - np.average(reference[:, 0], weights=w)) / 0.05
    assert found.pulls["shift"] == pytest.approx(measured / (1 + noise), rel=0.1)
    assert found.pull_errors["shift"] == pytest.approx((1 + 1 / noise) ** -0.5, rel=0.1)
    assert "large-pull" in codes(found.cautions)


def test_the_normalisation_is_log_normal_and_a_variation_changes_the_yield():
    rng = np.random.default_rng(0)
    reference, data = normal(rng, 5000), normal(rng, 1440)
    found = run(reference, data, expected=1000, expected_uncertainty=0.2)
    rate = {"rate": (np.full(5000, 1 / 1.2), np.full(5000, 1.2))}
    same = run(reference, data, expected=1000, variations=rate)
    assert found.pulls["normalisation"] == pytest.approx(2, rel=0.03)
    assert same.statistic == pytest.approx(found.statistic, rel=1e-4)
    assert found.z < 3 < found.z_without_uncertainties
    assert run(reference, data, variations=rate).pulls["rate"] == pytest.approx(0, abs=1e-9)


@given(st.integers(0, 10_000))
def test_the_fit_of_the_pulls_reaches_the_minimum(seed):
    rng = np.random.default_rng(seed)
    effects = rng.normal(size=(4, 8)) * np.array([[3], [3], [0.3], [0.3]])
    truth, steps, aims = rng.normal(size=2), rng.uniform(0.2, 1, 2), rng.normal(size=2)
    s = np.r_[truth, truth**2] @ effects + rng.normal(size=8)

    def cost(nu):
        return np.sum((s - np.r_[nu, nu**2] @ effects) ** 2) + np.sum((steps * nu - aims) ** 2)

    best = optimize.minimize(cost, truth).fun
    assert cost(_best_offsets(effects @ effects.T, effects @ s, steps, aims)) <= best + 0.01


@pytest.mark.parametrize("expected", [None, 300])
def test_equal_weights_give_the_unweighted_answer_and_zeros_are_left_out(expected):
    rng = np.random.default_rng(0)
    reference, data = normal(rng, 1500), normal(rng, 300, 0.1)
    plain = run(reference, data, expected=expected)
    weights = {"reference_weight": np.full(1500, 0.3), "data_weight": np.r_[np.full(300, 2.5), 0]}
    same = run(reference, np.r_[data, [[9]]], expected=expected and 2.5 * expected, **weights)
    assert (same.statistic, same.p_value, same.z) == (plain.statistic, plain.p_value, plain.z)
    assert len(same.log_ratio) == 301 and same.effective_sizes == pytest.approx((1500, 300))


def test_nearly_equal_weights_give_nearly_the_unweighted_answer_in_any_unit():
    rng = np.random.default_rng(0)
    reference, data, w = normal(rng, 4000), normal(rng, 800, 0.06), rng.normal(1, 1e-3, 800)
    plain = run(reference, data, toys=500)
    near, scaled = (run(reference, data, data_weight=unit * w, toys=500) for unit in (1, 1e-9))
    assert near.asymptotic and not plain.asymptotic
    assert near.z == pytest.approx(plain.z, abs=0.4)
    assert near.log_ratio == pytest.approx(plain.log_ratio, abs=0.05)
    assert scaled.statistic == pytest.approx(near.statistic)


def test_signs_matter_and_a_prepared_reference_agrees():
    rng = np.random.default_rng(0)
    (reference, v), (data, w) = signed(rng, 4000), signed(rng, 1500)
    prepared = PreparedReference(reference, reference_weight=v, **QUICK)
    for weights, differ in (w, False), (np.abs(w), True):
        direct = run(reference, data, reference_weight=v, data_weight=weights)
        assert (direct.z > 3) == (prepared.test(data, data_weight=weights).z > 3) == differ
    with pytest.raises(ValueError, match="toys depend on the batch"):
        prepared.toys(100)


def test_a_prepared_reference_fits_each_batch_its_own_pull():
    rng = np.random.default_rng(0)
    reference = normal(rng, 6000)
    prepared = PreparedReference(reference, variations=shifted(reference, 0.2), **QUICK)
    for shift in (-0.3, 0.3):
        found = prepared.test(normal(rng, 800, shift))
        assert found.pulls["shift"] == pytest.approx(shift / 0.2, abs=0.5)
        assert found.z < 3 < found.z_without_uncertainties


def test_weights_too_uneven_for_toys_of_events_get_gaussian_ones():
    rng = np.random.default_rng(0)
    reference = normal(rng, 1000)
    found = run(reference, normal(rng, 1000, 0.5), reference_weight=np.exp(reference[:, 0] / 2))
    assert found.asymptotic and found.p_value > 0.05


def test_clouds_may_be_varied():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(400, 10, 2))
    down, reference, up = (wl.Clouds(list(points[:300] + by)) for by in (-0.15, 0, 0.15))
    data = wl.Clouds(list(points[300:] + 0.2))
    found = run(reference, data, variations={"shift": (down, up)})
    assert found.z < 3 < found.z_without_uncertainties
    with pytest.raises(ValueError, match="subsample all to one size"):
        run(reference, wl.Clouds(list(points[:, :5])), variations={"shift": (down, up)})


@pytest.mark.parametrize(("variations", "sigma"), [(shifted, 0.8), (tilted, 0.5)])
def test_a_large_variation_is_followed_event_by_event(variations, sigma):
    rng = np.random.default_rng(0)
    reference, data = normal(rng, 6000), normal(rng, 1000, 2 * sigma)
    found = run(reference, data, variations=variations(reference, sigma), toys=99)
    assert found.z < 2.5 and found.remarks == ()
    assert found.pulls["shift"] == pytest.approx(2, abs=0.15)
    data[:200] = rng.normal(2 * sigma, 0.1, (200, 1))
    assert run(reference, data, variations=variations(reference, sigma), toys=99, gamma=5).z > 3


def test_a_scale_uncertainty_of_15_percent_holds_at_each_true_scale():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(8000, 1))
    options = QUICK | {"gamma": 2.0, "variations": {"scale": (0.85 * x, 1.15 * x)}}
    prepared = PreparedReference(x, **options)
    for scale in (0.75, 1.25):
        z = [prepared.test(rng.exponential(scale, (1000, 1))).z for _ in range(25)]
        assert np.mean(z) < 0.9 and np.max(z) < 3


@pytest.mark.parametrize(
    "change", [lambda x: x[x[:, 0] > -1], lambda x: x.round()], ids=["cut", "whole numbers"]
)
def test_a_large_variation_that_cannot_be_followed_supports_no_claim(change):
    rng = np.random.default_rng(0)
    x = normal(rng, 6000)
    down, reference, up = (change(x + by) for by in (-0.8, 0, 0.8))
    found = run(reference, change(normal(rng, 3000, 2)), variations={"a": (down, up)}, toys=99)
    assert found.verdict == "inconclusive" and found.approximation_fails


def test_a_noisy_variation_under_a_narrow_kernel_sinks_no_toy():
    rng = np.random.default_rng(0)
    reference, data = rng.exponential(size=(1000, 1)), rng.exponential(size=(500, 1))
    narrow = {"gamma": 50.0, "landmarks": 60, "ridge": 1e-9}
    found = run(reference, data, variations={"a": (0.8 * reference, 1.2 * reference)}, **narrow)
    assert found.toys.min() > 0


@pytest.mark.parametrize(
    "index", [pd.date_range("2020", periods=900), [0] * 900, range(900, 0, -1)]
)
def test_an_array_is_paired_by_position_whatever_the_index_of_the_reference(index):
    rng = np.random.default_rng(0)
    (x, w), data = signed(rng, 900), normal(rng, 200)
    options = {"reference_weight": w, "variations": shifted(x, 0.1), "toys": 10}
    assert run(pd.DataFrame(x, index), data, **options).z == run(x, data, **options).z


def test_doubtful_inputs_are_named():
    rng = np.random.default_rng(0)
    reference, data = pd.DataFrame({"x": rng.normal(size=2000)}), normal(rng, 300)
    others = normal(rng, 1000, -0.1), normal(rng, 1000, 0.1)
    found = run(reference, data, variations={"other": others}, expected=300)
    assert "multiplies the yield by 0.5" in str(found)
    assert "noisy-variation" in codes(found.notes) and "noisy-pull" not in codes(found.remarks)
    pulled = run(reference, normal(rng, 2000, 0.5), variations={"other": others})
    assert "noisy-pull" in codes(pulled.cautions)
    # Rows that a cut has removed leave the others paired, by the index.
    cut = [(reference + by).query("x > -2") for by in (-0.1, 0, 0.1)]
    found = run(cut[1], data[data > -2], variations={"cut": cut[::2], "idle": (cut[1], cut[1])})
    assert found.notes == () and "'idle' equals the reference" in str(found)
    heavy = np.r_[60, np.ones(1999)]
    assert "heavy-weights" in codes(run(reference, normal(rng, 2000), data_weight=heavy).notes)


X = np.random.default_rng(0).normal(90, 3, (400, 1))
SIGNED = np.r_[-1, np.ones(399)]


def labels(kind):
    return dict.fromkeys([f"reference_{kind}", f"data_{kind}"], np.arange(400) % 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data_weight": np.repeat([1, -1], [240, 160])}, "data are worth only 16"),
        ({"data_weight": -np.ones(400)}, "total of data_weight"),
        ({"data_weight": SIGNED, "newton_steps": None}, "one Newton step"),
        ({"variations": shifted(X, 1), "newton_steps": 2}, "one Newton step"),
        ({"data_weight": SIGNED} | labels("subjects"), "subjects and batches"),
        ({"variations": shifted(X, 1)} | labels("batches"), "subjects and batches"),
        ({"data_weight": np.r_[0, np.ones(399)]} | labels("batches"), "subjects and batches"),
        ({"variations": shifted(X[:, 0], 1)}, "looks like the reference's values"),
        ({"variations": {"a": (X, np.ones(3))}}, r"'a' at \+1σ has shape"),
        ({"variations": {"a": (X, np.c_[X, X])}}, r"'a' at \+1σ"),
        ({"variations": {"a": X}}, "must be a pair"),
        ({"variations": [X, X]}, "must be a dict"),
        ({"variations": {"a": (X[1:], X)}, "reference_weight": SIGNED}, r"as \(rows, weights\)"),
        (
            {"variations": {"a": [np.ones(400)] * 2}, "reference_weight": np.sign(X[:, 0] - 86)},
            "if it holds factors",
        ),
        ({"expected_uncertainty": 0.1}, "needs `expected`"),
        ({"expected_uncertainty": 10, "expected": 400}, "0.1 for 10%"),
        ({"expected_uncertainty": -0.1, "expected": 400}, "expected_uncertainty"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(options, message):
    with pytest.raises(ValueError, match=message):
        run(X, X + 0.1, **options)


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        (lambda x: (995 * x, 1005 * x), "hardly overlaps"),
        (lambda x: (-0.005 * x, 0.005 * x), "the varied values themselves"),
        (lambda x: (None, 1.005 * x), "one-sided"),
        (lambda x: (0.9, 1.1), "`expected_uncertainty`"),
    ],
)
def test_a_variation_that_is_not_the_varied_reference_is_refused(sides, message):
    x = normal(np.random.default_rng(0), 600, 30)
    with pytest.raises(ValueError, match=message):
        run(x[:500], x[500:], variations={"scale": sides(x[:500])})


def test_a_one_sided_variation_takes_the_reference_as_its_other_side():
    rng = np.random.default_rng(0)
    x, data = normal(rng, 6000), normal(rng, 2000, 0.15)
    found = run(x, data, variations={"shift": (x, x + 0.15)})
    assert found.z < 2 < 3 < found.z_without_uncertainties
    assert found.pulls["shift"] == pytest.approx(1, abs=0.4)
    assert "idle-variation" in codes(run(x, data, variations={"shift": (x + 0.15,) * 2}).cautions)


def test_an_expected_number_of_rows_is_told_from_a_total_weight():
    rng = np.random.default_rng(0)
    x, data, w = normal(rng, 3000), normal(rng, 1000), rng.choice([1, -1], 1000, p=[0.8, 0.2])
    for weights, expected, slip in [(w, 1000, True), (w, 600, False), (w, 400, False)]:
        found = run(x, data, data_weight=weights, expected=expected)
        assert ("expected-as-rows" in codes(found.cautions)) == slip
    assert "expected-as-rows" not in codes(run(x, data, expected=800).remarks)


@pytest.mark.parametrize(("expected", "seen"), [(10, 1), (10, 2), (0.1, 2), (0.1, 8)])
def test_an_uncertainty_gives_a_few_events_no_more_evidence_than_poissons_law(expected, seen):
    x, data = normal(np.random.default_rng(0), 2000), np.linspace(-0.5, 0.5, seen)[:, None]
    result = run(x, data, expected=expected, expected_uncertainty=0.1, toys=300, gamma=None)
    law = stats.poisson(expected)
    exact = stats.norm.isf(min(law.cdf(seen), law.sf(seen - 1)))
    assert result.z < 3 or result.z <= min(exact, result.z_without_uncertainties)


def test_one_outlying_weight_in_a_variation_is_named():
    rng = np.random.default_rng(0)
    x, data = normal(rng, 4000), normal(rng, 500)
    down, up = tilted(x, 0.05)["shift"]
    assert run(x, data, variations={"pdf": (down, up)}).cautions == ()
    up[0] *= 300
    result = run(x, data, variations={"pdf": (down, up)})
    assert "spiky-variation" in codes(result.notes) and result.verdict == "no evidence"
    up[0] *= 30  # The spike can now imitate many events there.
    at_the_spike = np.vstack([data, x[0] + 0.3 * normal(rng, 200)])
    result = run(x, at_the_spike, variations={"pdf": (down, up)}, toys=99)
    assert result.z_without_uncertainties > 3 and result.verdict == "inconclusive"
    assert "spiky-variation" in codes(result.cautions)


@pytest.mark.filterwarnings("error::UserWarning:wasserlab")
def test_weights_with_the_index_in_another_order_get_a_warning():
    rng = np.random.default_rng(0)
    events = pd.DataFrame({"x": rng.normal(size=1500), "w": rng.uniform(0.5, 1.5, 1500)})
    shuffled, data = events.sample(frac=1, random_state=0), normal(rng, 100)
    x, w = shuffled[["x"]], shuffled["w"]
    for call in (
        lambda own: run(x, data, reference_weight=own),
        lambda own: run(x, data, reference_weight=w, variations={"v": (0.9 * own, 1.1 * own)}),
        lambda own: wl.ratios.closure(x["x"], data[:, 0], source_weight=own),
    ):
        call(w)
        with pytest.warns(UserWarning, match="index of its events in another order"):
            call(events["w"])
