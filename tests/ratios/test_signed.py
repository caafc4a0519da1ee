import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import check_estimator

from wasserlab.datasets.signed import Camel, Interference
from wasserlab.io import read_table
from wasserlab.ratios import PlainRatio, SignedRatio, closure, effective_size, pare_loss
from wasserlab.ratios.signed.mixture import Mixture, _pare
from wasserlab.ratios.solvers.newton import revert_loss, revert_ratio

GAUSSIAN = Camel.source()
X = GAUSSIAN.sample(4000, random_state=9).x
CORE = X[np.hypot(*X.T) < 1]
QUICK = {"landmarks": 30, "random_state": 0}


def fit(model, n, source=GAUSSIAN, target=None, sampling="mixture"):
    below = source.sample(n, random_state=1)
    above = (target or Camel()).sample(n, method=sampling, random_state=2)
    return model.fit(below.x, above.x, below.weights, above.weights)


def rmse(model, source=GAUSSIAN):
    return np.sqrt(np.mean((model.predict(X) - Camel().ratio(X, source)) ** 2))


def test_the_default_learns_the_camels_negative_core():
    model = fit(SignedRatio(random_state=0), 60_000)
    assert rmse(model) < 0.1 and model.predict(CORE).max() < 0
    assert model.coefficients_ == pytest.approx((1, 2), abs=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {"fine_tune": "coefficients"},
        {"fine_tune": "all"},
        {"method": "revert"},
        {"learner": QuadraticDiscriminantAnalysis()},  # It takes no weights.
        {"learner": GaussianNB()},  # It has no decision function.
        {"learner": MLPClassifier(16, activation="tanh", learning_rate_init=0.02, tol=1e-2)},
    ],
    ids=str,
)
def test_each_variant_goes_below_zero_where_the_camel_does(settings):
    model = fit(SignedRatio(**QUICK | settings), 15_000)
    assert rmse(model) < (0.35 if "learner" in settings else 0.22)
    assert np.median(model.predict(CORE)) < -0.3


@pytest.mark.parametrize("weights", ["signed", "absolute"])
def test_the_plain_classifier_cannot(weights):
    model = fit(PlainRatio(weights=weights, **QUICK), 15_000)
    assert model.predict(X).min() > 0 and 0.22 < rmse(model) < 1.5


def test_negative_weights_on_both_sides_or_in_the_source_alone():
    source = Camel.source(0.2)
    assert rmse(fit(SignedRatio(**QUICK), 20_000, source), source) < 0.2
    ratio = fit(SignedRatio(**QUICK), 20_000, source, GAUSSIAN).predict(X)
    assert np.sqrt(np.mean((ratio - GAUSSIAN.ratio(X, source)) ** 2)) < 0.1


def test_accept_reject_and_interference_samples():
    model = fit(SignedRatio(landmarks=60, random_state=0), 6000, sampling="accept-reject")
    assert np.median(model.predict(CORE)) < -0.4
    source, target = (Interference(s).sample(20_000, random_state=0) for s in (0, 1.5))
    model = SignedRatio(**QUICK).fit(source.x, target.x, target_weight=target.weights)
    masses = [280, 400, 600]
    exact = Interference().ratio(masses, Interference(0))
    np.testing.assert_allclose(model.predict(masses), exact, rtol=0.25)


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_with_no_negative_weight_it_is_the_ordinary_estimator(learner):
    rng = np.random.default_rng(0)
    samples = rng.normal(size=4000), rng.normal(0.5, size=3000), rng.random(4000), rng.random(3000)
    x = np.linspace(-1, 1.5, 9)
    signed, plain = (
        kind(learner=learner, **QUICK).fit(*samples) for kind in (SignedRatio, PlainRatio)
    )
    np.testing.assert_allclose(signed.predict(x), plain.predict(x), rtol=1e-12)
    np.testing.assert_allclose(signed.predict(x), np.exp(0.5 * x - 0.125), rtol=0.15)


def test_the_unit_of_the_weights_and_the_number_of_jobs_do_not_matter():
    below, above = GAUSSIAN.sample(1500, random_state=0), Camel().sample(1000, random_state=1)
    above.x.flags.writeable = above.weights.flags.writeable = False
    one = SignedRatio(**QUICK, n_jobs=1).fit(below.x, above.x, None, above.weights)
    two = clone(one).set_params(n_jobs=2)
    two.fit(below.x, above.x, 1e-9 * below.weights, 5e3 * above.weights)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(two)).predict(X), one.predict(X), atol=1e-6
    )
    np.testing.assert_allclose(one.predict(X[:1]), one.predict(X)[:1])


def test_a_handful_of_negative_weights_does_no_harm():
    x = np.random.default_rng(0).normal(size=(2, 2000))
    weights = np.r_[-1, -1, np.ones(1998)]
    ratio = SignedRatio(**QUICK).fit(*x, weights, weights).predict([-1, 0, 1])
    np.testing.assert_allclose(ratio, 1, atol=0.1)


def test_fine_tuning_lowers_the_pare_loss_and_more_so_with_the_sub_models():
    below, above = GAUSSIAN.sample(4000, random_state=1), Camel().sample(4000, random_state=2)
    losses = []
    for fine_tune in (None, "coefficients", "all"):
        model = fit(SignedRatio(fine_tune=fine_tune, gamma=0.02, landmarks=8, random_state=0), 4000)
        on_source, on_target = model.predict(below.x), model.predict(above.x)
        losses.append(
            pare_loss(on_source, False).mean()
            + np.average(pare_loss(on_target, True), weights=above.weights)
        )
    assert losses[0] > losses[1] > losses[2]


@given(ratio=st.floats(-3, 3))
def test_pare_and_revert_are_least_at_the_true_ratio_of_either_sign(ratio):
    y, w = np.array([0.0, 1.0]), np.array([1, ratio])
    pare = minimize_scalar(lambda r: w @ pare_loss(r, y, labels=(5, 1)), bounds=(-10, 10))
    revert = minimize_scalar(lambda f: revert_loss(np.full(2, f), y, w)[0], bounds=(-4, 4))
    assert pare.x == pytest.approx(ratio, abs=1e-3)
    assert revert_ratio(revert.x) == pytest.approx(ratio, abs=1e-3)
    assert _pare(np.full(2, ratio), y, w, (5, 1))[1].sum() == pytest.approx(0, abs=1e-12)
    assert revert_loss(np.full(2, revert.x), y, w)[1].sum() == pytest.approx(0, abs=1e-4)


def test_pare_has_its_pole_where_the_labels_say():
    assert pare_loss(-4 + 1e-6, True, labels=(2, 1)) > 1e12


def test_exact_sub_ratios_combine_to_the_exact_ratio_with_the_right_derivatives():
    source, target, x = Camel.source(0.2), Camel(), X[:50]
    shapes = [
        [abs(p / c) for p, c in zip(s.parts(x), cs, strict=True)]
        for s, cs in ((source, (4 / 3, 1 / 3)), (target, (2, 1)))
    ]
    f = np.log([[above / below for below in shapes[0]] for above in shapes[1]])
    mixture, shares = Mixture((), (4 / 3, 2), floor=0.01), np.array([4 / 3, 2])
    r, by_f, by_shares = mixture._combine(f, shares)
    np.testing.assert_allclose(r, target.ratio(x, source), atol=1e-12)
    df, dc = 1e-7 * np.random.default_rng(0).normal(size=f.shape), np.array([1e-7, -2e-7])
    change = mixture._combine(f + df, shares + dc)[0] - r
    np.testing.assert_allclose(change, (by_f * df).sum(axis=(0, 1)) + dc @ by_shares, atol=1e-11)


@pytest.mark.parametrize("method", ["mixture", "revert"])
def test_a_source_that_crosses_zero_is_refused(method):
    with pytest.raises(ValueError, match="source density crosses zero"):
        fit(SignedRatio(method=method, **QUICK), 3000, source=Camel(), target=GAUSSIAN)


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, {"target_weight": np.resize([1, -1], 100)}, "total of target_weight is 0"),
        ({}, {"source_weight": -np.ones(100)}, "total of source_weight is -100"),
        ({}, {"source_weight": np.ones(99)}, "one weight a row"),
        ({}, {"target": X[:100, :1]}, "same columns"),
        ({}, {"target": X[:3]}, "10 events"),
        ({"learner": "mlp"}, {}, "scikit-learn classifier"),
        ({"fine_tune": True}, {}, "'coefficients'"),
        ({"fine_tune": "all", "learner": GaussianNB()}, {}, "kernel learner"),
        ({"fine_tune": "all", "method": "revert"}, {}, "leave it None"),
    ],
)
def test_bad_input_is_named(settings, change, message):
    with pytest.raises(ValueError, match=message):
        SignedRatio(**QUICK | settings).fit(**{"source": X[:100], "target": X[100:200]} | change)


def test_closure_by_hand():
    check = closure(
        [0, 0, 1, 1],
        [0, 0, 1, 1],
        ratio=[1, 1, 2, -1],
        target_weight=[1, -1, 1, 1],
        bins=[0, 1, 2, 3],
    )
    np.testing.assert_allclose(check.source, [0.5, 0.25, 0])
    np.testing.assert_allclose(check.target_error, [0.5**0.5, 0.5**0.5, 0])
    np.testing.assert_allclose(check.pulls, [0.5 / 0.625**0.5, -0.75 / 0.8125**0.5, np.nan])
    assert check.effective_size == pytest.approx(9 / 7)
    assert check.chi2_per_bin == pytest.approx((0.4 + 0.5625 / 0.8125) / 2)


def test_the_exact_ratio_closes_with_unit_pulls():
    below, above = GAUSSIAN.sample(50_000, random_state=0), Camel().sample(50_000, random_state=1)
    radii = {"source": np.hypot(*below.x.T), "target": np.hypot(*above.x.T), "bins": 200}
    ratio = Camel().ratio(below.x, GAUSSIAN)
    assert 0.75 < closure(**radii, ratio=ratio, target_weight=above.weights).chi2_per_bin < 1.3
    assert closure(**radii, target_weight=above.weights).chi2_per_bin > 5


def test_default_bins_give_each_common_value_its_own():
    counts = np.repeat([0, 1, 2], [50, 30, 20])
    np.testing.assert_allclose(closure(counts, counts).target, [0.5, 0.3, 0.2])


@given(st.integers(1, 500), st.integers(0, 500))
def test_effective_size_of_unit_weights(plus, minus):
    n = plus + minus
    assert effective_size([1] * plus + [-1] * minus) == pytest.approx(n * (1 - 2 * minus / n) ** 2)


def test_leading_order_z_events_are_reweighted_to_the_signed_ones(shared_data):
    low, high = (
        read_table(shared_data / f"negative-weights/pylhe-testfile-madgraph-2.2.1-Z-{name}.lhe.gz")
        for name in ("mlm", "fxfx")
    )
    x0, x1 = (np.column_stack([np.log1p(t.pt_leptons), t.multiplicity]) for t in (low, high))
    w = high.weight.to_numpy()
    model = SignedRatio(**QUICK).fit(x0[::2], x1[::2], target_weight=w[::2])
    before, after = (
        closure(x0[1::2, 1], x1[1::2, 1], ratio=r, target_weight=w[1::2]).chi2_per_bin
        for r in (None, model.predict(x0[1::2]))
    )
    assert after < before / 10


class OnOneTable(SignedRatio):
    """scikit-learn's checks pass one table and labels, where a ratio takes two tables."""

    def fit(self, X, y=None):
        return self.fit_quietly(X, X)


def test_follows_scikit_learns_conventions():
    refused = """n_features_in_after_fitting complex_data dtype_object estimators_empty_data_messages
    estimators_nan_inf estimator_sparse_tag estimator_sparse_array estimator_sparse_matrix
    fit2d_1sample fit2d_predict1d"""
    reasons = {f"check_{name}": "refused in the package's own words" for name in refused.split()}
    reasons["check_fit1d"] = "a vector is taken as one column"
    model = OnOneTable(landmarks=5, gamma=0.1, random_state=0)
    check_estimator(model, expected_failed_checks=reasons, on_skip=None)
