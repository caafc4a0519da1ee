import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.stats import kstest
from sklearn.base import clone

import wasserlab as wl
from wasserlab.anomaly import TsneMap, evaluate, search, smo, svm, tsne
from wasserlab.datasets import synthetic_cohort, top_tagging

X = np.random.default_rng(0).normal(size=(80, 3))
DETECTORS = [
    wl.KnnLPE(random_state=0),
    wl.KnnLPE(approximate=True, random_state=0),
    wl.OneClassMeasureSVM(random_state=0),
    wl.OneClassMeasureSVM(landmarks=32, random_state=0),
]


@pytest.mark.parametrize("detector", [wl.KnnLPE, wl.OneClassMeasureSVM])
def test_a_table_is_refused_with_the_metric_that_takes_it(detector):
    with pytest.raises(ValueError, match='metric="euclidean"'):
        detector().fit(X)


@pytest.fixture(scope="module")
def jets():
    return wl.align_jets(top_tagging(800, 80).clouds)


def test_defaults_find_the_tops_among_all_bundled_jets():
    sample = top_tagging()
    detector = wl.KnnLPE(random_state=0).fit(wl.align_jets(sample.clouds))
    result = evaluate(detector.anomaly_scores_, sample.labels, flag=1000)
    assert (detector.k_, detector.approximate_) == (30, False)
    assert result.auc >= 0.95
    assert result.f1 >= 0.55


def test_the_cohort_is_neither_trivial_nor_hopeless():
    cohort = synthetic_cohort(cells=200)
    scores = wl.KnnLPE(random_state=0).fit(cohort.clouds).anomaly_scores_
    assert (len(scores), cohort.labels.sum(), cohort.clouds.dim) == (359, 43, 7)
    assert 0.8 < evaluate(scores, cohort.labels).auc < 0.98


@pytest.mark.parametrize("landmarks", [None, 80])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_both_svm_solvers_match_the_quadratic_program(landmarks, metric):
    gram, alpha = np.exp(-0.3 * cdist(X, X) ** 2), cp.Variable(80)
    limits = [alpha >= 0, alpha <= 1 / 16, cp.sum(alpha) == 1]
    cp.Problem(cp.Minimize(cp.quad_form(alpha, cp.psd_wrap(gram))), limits).solve("CLARABEL")
    data = X if metric == "euclidean" else cdist(X, X)
    detector = wl.OneClassMeasureSVM(
        nu=0.2, gamma=0.3, landmarks=landmarks, metric=metric, random_state=0
    ).fit(data)
    assert detector.converged_
    np.testing.assert_allclose(detector.alpha_, alpha.value, atol=5e-4)
    # The constraint on the sum has −2ρ as its multiplier.
    expected = -limits[2].dual_value / 2 - gram @ alpha.value
    np.testing.assert_allclose(detector.anomaly_score(data), expected, atol=2e-4)
    np.testing.assert_allclose(detector.anomaly_scores_, expected + alpha.value, atol=5e-4)


def test_an_svm_that_runs_out_of_sweeps_says_so(monkeypatch):
    monkeypatch.setattr(smo, "MAX_SWEEPS", 1)
    assert not wl.OneClassMeasureSVM(landmarks=20, metric="euclidean").fit(X).converged_


@pytest.mark.parametrize("template", DETECTORS)
def test_new_jets_get_calibrated_p_values_and_one_scores_as_in_a_batch(jets, template):
    detector = clone(template).fit(jets[:400])
    p = detector.p_values(jets[400:])
    assert kstest(p[:400], "uniform", alternative="greater").statistic < 0.1
    assert np.mean(p[:400] <= 0.05) < 0.09
    assert np.median(p[400:]) < 0.1
    alone, batch = detector.anomaly_score(jets[850]), detector.anomaly_score(jets[840:])
    assert alone[0] == pytest.approx(batch[10], rel=1e-7)


def test_large_samples_switch_to_approximations_and_say_so(jets, monkeypatch):
    exact = [clone(d).fit(jets) for d in DETECTORS[::2]]
    monkeypatch.setattr(search, "EXACT_UP_TO", 500)
    monkeypatch.setattr(svm, "EXACT_KERNEL_UP_TO", 500)
    labels = np.arange(880) >= 800
    for before in exact:
        after = clone(before).fit(jets)
        assert (before.approximate_, after.approximate_) == (False, True)
        aucs = [evaluate(d.anomaly_scores_, labels).auc for d in (before, after)]
        assert aucs[1] > aucs[0] - 0.01 > 0.9


def test_a_long_table_is_searched_by_regions_and_keeps_its_p_values_fair(monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", 300)
    monkeypatch.setattr(search, "_CANDIDATES", 400)
    rows, new = np.random.default_rng(0).normal(size=(2, 3000, 6))
    rows[:10] = 20 + rows[:10] / 100  # A rare group must still find its own members.
    detector = wl.KnnLPE(5, metric="euclidean", random_state=0).fit(rows)
    scores, exact = detector.anomaly_scores_, np.partition(cdist(rows, rows), 5)[:, 5]
    assert detector.approximate_ and (scores >= exact - 1e-12).all()
    assert np.mean(scores / exact) < 1.1 and scores[:10].max() < 0.1
    np.testing.assert_allclose(clone(detector).fit(rows[::-1]).anomaly_scores_, scores[::-1])
    np.testing.assert_allclose(detector.anomaly_score(new[:1]), detector.anomaly_score(new)[0])
    assert kstest(detector.p_values(new), "uniform").statistic < 0.04
    assert np.median(detector.p_values(new + 2)) < 0.01
    assert not detector.fit(np.ones((500, 6))).anomaly_scores_.any()
    assert not detector.fit(rows[:, :5]).approximate_
    assert not detector.set_params(approximate=False).fit(rows).approximate_


@pytest.mark.parametrize("n", [2, 5])
def test_defaults_adapt_to_tiny_samples(jets, n):
    assert wl.KnnLPE().fit(jets[:n]).k_ == n // 2
    assert wl.OneClassMeasureSVM().fit(jets[:n]).nu_ == 1 / n
    assert np.isfinite(TsneMap().fit_transform(jets[:n])).all()


@pytest.mark.parametrize(
    ("estimator", "n", "message"),
    [
        (wl.KnnLPE(5), 5, "k=5, but there are only 4"),
        (wl.KnnLPE(), 1, "at least two"),
        (wl.OneClassMeasureSVM(nu=0.1), 5, "use nu of at least 0.2"),
        (wl.OneClassMeasureSVM(gamma=-1), 5, "gamma must be"),
        (wl.OneClassMeasureSVM(landmarks=200_000), 5, "would need"),
        (TsneMap(perplexity=30), 5, "perplexity=30"),
    ],
)
def test_explicit_settings_that_cannot_work_are_refused(jets, estimator, n, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(jets[:n])


def test_distances_that_give_an_indefinite_kernel_are_refused_unless_clipped():
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    arcs = np.abs(wl.jets.wrap_phi(angles[:, None] - angles))
    detector = wl.OneClassMeasureSVM(metric="precomputed", gamma=0.1)
    with pytest.raises(ValueError, match="indefinite"):
        detector.fit(arcs)
    assert detector.set_params(indefinite="clip").fit(arcs).converged_


def test_the_map_separates_groups_and_places_one_item_as_in_a_batch():
    points = X + 30 * (np.arange(80) % 2)[:, None]
    layout = TsneMap(metric="euclidean", random_state=0).fit(points[:60])
    placed = layout.transform(points[60:])
    assert np.array_equal(cdist(placed, layout.embedding_).argmin(1) % 2, np.arange(20) % 2)
    assert np.array_equal(layout.transform(points[63:64]), placed[3:4])


def test_the_maps_gradient_is_a_quarter_of_that_of_its_loss():
    rng = np.random.default_rng(0)
    positions, step = rng.normal(size=(30, 2)), 1e-5 * rng.normal(size=(30, 2))
    near = np.triu(rng.random((30, 30)) < 0.3, 1)
    p = (near + near.T) / (2 * near.sum())

    def loss(z):
        w = 1 / (1 + cdist(z, z) ** 2)
        return -np.sum(p * np.log(w / (w.sum() - 30)))

    gradient = tsne._objective(positions, csr_array(p))[1]
    change = loss(positions + step) - loss(positions - step)
    assert 8 * np.sum(gradient * step) == pytest.approx(change, rel=1e-4)


def test_evaluation_matches_a_hand_count():
    result = evaluate([5, 4, 3, 2, 1], [1, 0, 0, 1, 0], flag=3)
    assert (result.precision, result.recall, result.f1) == (1 / 3, 1 / 2, 0.4)
    halved = evaluate(np.repeat([1, 0, 1], [25, 75, 10]), np.arange(110) >= 100)
    assert halved.best_significance_improvement == 2


def test_tied_scores_earn_nothing_from_the_order_of_the_sample():
    assert evaluate(np.zeros(1000), np.arange(1000) < 100).f1 < 0.2


LARGE = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 2)),
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 2)),
    "two values": lambda rng, n: 1.0 * (rng.random((n, 2)) < 0.3),
}


@given(
    st.sampled_from(list(LARGE)),
    st.sampled_from([0, 0.03, 3]),
    st.sampled_from([1e-50, 1, 1e50]),
    st.booleans(),
)
def test_sketched_neighbours_keep_their_tolerance(kind, spread, unit, weighted):
    rng = np.random.default_rng(0)
    points = [LARGE[kind](rng, n) + rng.normal(1e4, spread, 2) for n in rng.integers(300, 600, 23)]
    points[1], points[2], points[-1] = points[0], points[2][:1], points[3] + 1e-7
    weights = [1.0 + np.arange(len(each)) % 3 for each in points] if weighted else None
    clouds = wl.Clouds([unit * each for each in points], weights)
    knn = wl.KnnLPE(3, slices=2, random_state=0, n_jobs=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_LARGE", 100)
        exact = clone(knn).set_params(approximate=False).fit(clouds[:20])
        knn.fit(clouds[:20])
    assert (knn.tolerance_, exact.tolerance_, knn.approximate_) == (1e-4, 0, False)
    for find in (lambda fit: fit.neighbours_, lambda fit: fit.kneighbors(clouds[20:])):
        np.testing.assert_allclose(find(knn).distances, find(exact).distances, rtol=1e-4)


def test_large_samples_of_different_people_are_ranked_from_their_sketches_alone(monkeypatch):
    rng, people = np.random.default_rng(0), np.arange(24) // 2
    centres, sizes = rng.normal(size=(12, 3))[people], rng.integers(4000, 12_000, 24)
    clouds = wl.Clouds(rng.normal(c, size=(n, 3)) for c, n in zip(centres, sizes, strict=True))
    knn = wl.KnnLPE(slices=3, random_state=0, n_jobs=1)
    expected = clone(knn).set_params(approximate=False).fit(clouds, subjects=people).p_values_
    monkeypatch.setattr(search, "sliced_distances", None)
    np.testing.assert_array_equal(knn.fit(clouds, subjects=people).p_values_, expected)
