import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import roc_auc_score

from wasserlab.topics import DijetTopics, IdentifiabilityWarning, planted_dijets, quantile_groups

pytestmark = pytest.mark.filterwarnings("error")

P = np.array([[0.4, 0.3, 0.15, 0.1, 0.05, 0], [0, 0.05, 0.1, 0.2, 0.3, 0.35]]).T
F = np.array([[0.55, 0.1], [0.1, 0.25]])


def independent(share, events, seed):
    return planted_dijets(P, np.outer(*[[share, 1 - share]] * 2), events, random_state=seed)


@pytest.fixture(scope="module")
def pairs():
    return planted_dijets(P, F, 50_000, random_state=0)


@pytest.mark.parametrize("solver", ["em", "multiplicative", "cvxpy"])
@pytest.mark.parametrize("k", [2, 3])
def test_planted_topics_with_anchor_bins_are_recovered(solver, k):
    rng = np.random.default_rng(k)
    topics = rng.permutation(np.vstack([0.2 * np.eye(k), 0.8 * rng.dirichlet(np.ones(9), k).T]))
    mixing = np.diag(np.arange(1.0, k + 1)) + 0.25
    mixing /= mixing.sum()
    sample = planted_dijets(topics, mixing, 300_000, random_state=rng)
    model = DijetTopics(k, solver=solver, restarts=2, random_state=0).fit(sample)
    _, order = linear_sum_assignment(np.abs(topics[:, :, None] - model.topics_[:, None]).sum(0))
    assert model.converged_
    assert order.tolist() == list(range(k))[::-1]  # The heaviest comes first.
    np.testing.assert_allclose(model.topics_[:, order], topics, atol=0.01)
    np.testing.assert_allclose(model.mixing_[np.ix_(order, order)], mixing, atol=0.015)


def test_topics_without_anchors_come_back_with_the_other_subtracted():
    blurred = P @ [[0.9, 0.2], [0.1, 0.8]]
    model = DijetTopics(random_state=0).fit(planted_dijets(blurred, F, 300_000, random_state=0))
    np.testing.assert_allclose(model.topics_, P, atol=0.01)


def test_a_mixing_of_rank_one_is_warned_of_and_groups_rescue_it():
    with pytest.warns(IdentifiabilityWarning, match="close to rank one"):
        DijetTopics(random_state=0).fit(independent(0.6, 100_000, 0))
    sample = np.vstack([independent(0.8, 50_000, 1), independent(0.4, 50_000, 2)])
    model = DijetTopics(random_state=0).fit(sample, np.repeat(["forward", "central"], 50_000))
    np.testing.assert_allclose(model.topics_, P, atol=0.015)
    assert model.groups_.tolist() == ["central", "forward"]
    np.testing.assert_allclose(model.group_fractions_[:, 0], [0.4, 0.8], atol=0.02)


def test_labels_for_each_jet_give_fractions_for_each_label():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, (80_000, 2), p=[0.2, 0.3, 0.5])
    shares = np.array([0.3, 0.6, 0.9])
    kinds = rng.random(labels.shape) > shares[labels]
    sample = np.where(kinds, *(rng.choice(6, labels.shape, p=p) for p in P.T[::-1]))
    model = DijetTopics(random_state=0).fit(sample, labels)
    np.testing.assert_allclose(model.group_fractions_[:, 0], shares, atol=0.02)


def test_too_many_topics_are_warned_of(pairs):
    with pytest.warns(IdentifiabilityWarning, match="close to rank 2"):
        DijetTopics(3, restarts=1, random_state=0).fit(pairs)


def test_a_fraction_with_no_sure_anchor_is_warned_of():
    x = np.arange(40)[:, None]
    overlapping = np.exp(-0.5 * ((x - [17, 23]) / 7) ** 2)
    sample = planted_dijets(
        overlapping / overlapping.sum(0), np.diag([0.5, 0.5]), 3000, random_state=5
    )
    with pytest.warns(IdentifiabilityWarning, match="cannot be identified"):
        model = DijetTopics(random_state=0).fit(sample)
    # Reports print the cautions, where a share would be taken for a signal fraction.
    assert not any(f"{share:.2g}" in text for share in model.fractions_ for text in model.cautions_)


@pytest.mark.parametrize("solver", ["em", "multiplicative", "cvxpy"])
def test_an_iteration_cap_is_flagged(pairs, solver):
    model = DijetTopics(solver=solver, max_iter=2, restarts=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(pairs)
    assert not model.converged_
    assert model.set_params(warn=False).fit(pairs).cautions_[0].code == "not-converged"


def test_jet_order_is_ignored_unless_kept():
    lopsided = np.array([[0.5, 0.2], [0.02, 0.28]])
    sample = planted_dijets(P, lopsided, 200_000, random_state=0)
    plain, swapped = (DijetTopics(random_state=0).fit(s) for s in (sample, sample[:, ::-1]))
    np.testing.assert_array_equal(plain.topics_, swapped.topics_)
    kept = DijetTopics(keep_order=True, random_state=0).fit(sample)
    np.testing.assert_allclose(kept.mixing_, lopsided, atol=0.01)


def test_bands_are_as_wide_as_the_scatter_of_independent_samples():
    fits = [
        DijetTopics(restarts=1, bootstrap=40 * (seed == 0), random_state=seed).fit(
            planted_dijets(P, F, 10_000, random_state=seed)
        )
        for seed in range(40)
    ]
    scatter = np.std([fit.topics_[1:-1] for fit in fits], axis=0)
    half_width = np.diff(fits[0].topics_band_[:, 1:-1], axis=0) / 2
    assert 0.75 < np.mean(half_width / scatter) < 1.3
    assert fits[0].fractions_band_.shape == (2, 2)
    assert fits[1].topics_band_ is None


def test_overflow_bins_keep_every_event_and_an_outlier_sets_no_range(pairs):
    sample = pairs + np.random.default_rng(0).random(pairs.shape)
    sample[0] = -1e6, 1e9
    model = DijetTopics(bins=12, random_state=0).fit(sample)
    assert model.histogram_.sum() == len(sample)
    np.testing.assert_allclose(model.edges_[[0, -1]], [0, 6], atol=0.01)
    assert np.isfinite(model.anomaly_score(sample[:2])).all()


def test_the_score_finds_pairs_of_light_topics():
    rng = np.random.default_rng(0)
    sample = np.vstack([rng.gamma(2, 100, (30_000, 2)), rng.normal([100, 500], 15, (3000, 2))])
    model = DijetTopics(3, restarts=3, warn=False, random_state=0).fit(sample)
    assert roc_auc_score(np.arange(33_000) >= 30_000, model.anomaly_score(sample)) > 0.98


def test_it_behaves_as_an_estimator(pairs):
    model = DijetTopics(bootstrap=3, random_state=5, n_jobs=1)
    with pytest.raises(NotFittedError):
        model.anomaly_score(pairs)
    frozen = pairs.copy()
    frozen.flags.writeable = False
    again = clone(model).set_params(n_jobs=2).fit(pairs.astype(np.int16))
    np.testing.assert_array_equal(model.fit(frozen).topics_band_, again.topics_band_)
    assert model.report_ == again.report_
    assert model.report_.agreeing == 8


@pytest.mark.parametrize(
    ("settings", "change", "groups", "message"),
    [
        ({}, lambda x: x[:, 0], None, r"shape \(N, 2\)"),
        ({}, lambda x: x[:5], None, "at least 20"),
        ({}, lambda x: x * [1, np.nan], None, "row 0, column 1"),
        ({}, lambda x: x * [1, 0], None, "constant"),
        ({}, lambda x: x[:, [0, 0]], None, "the same"),
        ({"n_topics": 7}, None, None, "at most 6"),
        ({"solver": "scs"}, None, None, "'em'"),
        ({"bins": [0, 2, 1, 3, 4]}, None, None, "increasing"),
        ({"bins": 10**6}, None, None, "at most 200"),
        ({"bins": np.arange(10, 20)}, None, None, "one bin"),
        ({}, None, [0, 1], "each event"),
        ({}, None, np.arange(50_000), "quantile_groups"),
        ({}, None, ["a"] * 49_999 + [None], "row 49999"),
    ],
)
def test_bad_input_is_named(pairs, settings, change, groups, message):
    with pytest.raises(ValueError, match=message):
        DijetTopics(**settings).fit(change(pairs) if change else pairs, groups)


def test_quantile_groups_are_equal_in_size():
    values = np.random.default_rng(0).exponential(size=(500, 2))
    assert np.unique(quantile_groups(values), return_counts=True)[1].tolist() == [200] * 5
