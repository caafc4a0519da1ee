import numpy as np
import pytest
from scipy import stats
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge

from wasserlab import plain
from wasserlab.ratios import FalkonClassifier, FalkonRegressor

rng = np.random.default_rng(0)
x = rng.normal(size=(600, 3))
targets = np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + rng.normal(0, 0.5, 600)
labels, w, landmarks = (targets > 1).astype(int), rng.uniform(0.2, 2, 600), x[:30]
K_nM, K_MM = (np.exp(-0.5 * plain.squared_distances(at, landmarks)) for at in (x, landmarks))
features = Nystroem(gamma=0.5, n_components=30).fit(landmarks).transform(x)
MODEL = {"gamma": 0.5, "ridge": 1e-4, "landmarks": landmarks}


def test_t_is_twice_the_log_ratio_of_poisson_likelihoods_in_bins():
    f, counts, reference = np.array([0.3, -0.2]), np.array([9, 14]), np.array([20, 60])
    B = 20 * reference / 80
    ratio = stats.poisson.logpmf(counts, B * np.exp(f)) - stats.poisson.logpmf(counts, B)
    t = plain.t_statistic(f.repeat(reference), f.repeat(counts), 20)
    assert t == pytest.approx(2 * ratio.sum())


def test_newtons_method_starts_with_newton_step_and_ends_at_logistic_regression():
    problem = K_nM, K_MM, labels, w, 1e-4
    np.testing.assert_allclose(plain.logistic_fit(*problem, 1), plain.newton_step(*problem))
    f = K_nM @ plain.logistic_fit(*problem, 20)
    peer = LogisticRegression(C=1 / 0.06, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    np.testing.assert_allclose(f, peer.fit(features, labels, w).decision_function(features), 1e-6)
    for solver in ("falkon", "direct"):
        fast = FalkonClassifier(solver=solver, **MODEL).fit(x, np.where(labels, "yes", "no"), w)
        np.testing.assert_allclose(fast.predict_proba(x)[:, 1], 1 / (1 + np.exp(-f)), atol=1e-6)
        assert (fast.predict(x) == np.where(f > 0, "yes", "no")).all()


def test_falkon_reaches_ridge_regression_by_the_same_iterates_as_the_fast_one(monkeypatch):
    # The fast one would add further rows to the published preconditioner.
    monkeypatch.setattr("wasserlab.ratios.falkon.sketch_rows", lambda *_: landmarks)
    peer = Ridge(alpha=0.06, fit_intercept=False).fit(features, targets)
    f = K_nM @ plain.falkon(K_nM, K_MM, targets, 1e-4, 40)
    np.testing.assert_allclose(f, peer.predict(features), atol=1e-5)
    fast = FalkonRegressor(solver="falkon", tol=0.05, **MODEL).fit(x, targets)
    early = K_nM @ plain.falkon(K_nM, K_MM, targets, 1e-4, fast.n_iter_)
    assert np.abs(early - f).max() > 1e-3
    np.testing.assert_allclose(fast.predict(x), early, atol=1e-5)


def test_toys_of_a_count_give_fishers_exact_test():
    reference, data = np.arange(60)[:, None] < 15, np.arange(20)[:, None] < 8
    p = plain.toy_p_value(lambda _, toy: toy.sum(), reference, data, 3000, np.random.default_rng(0))
    assert p == pytest.approx(stats.hypergeom.sf(7, 80, 23, 20), abs=0.02)


def test_the_largest_difference_is_the_largest_correlation_with_the_label():
    rows, label = np.random.default_rng(0).exponential(size=(90, 4)), np.arange(90) < 30
    largest = np.abs(np.corrcoef(rows.T, label)[-1, :-1]).max()
    assert plain.largest_difference(rows[~label], rows[label]) == pytest.approx(largest * 90**0.5)
