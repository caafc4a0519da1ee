import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wasserlab as wl
from wasserlab._scale import Scale
from wasserlab.anomaly import TsneMap
from wasserlab.kernels import Nystroem, fourier_features
from wasserlab.transport import QuantileEmbedding
from wasserlab.transport.sizes import matched
from wasserlab.workflows.ranking import lay_out, rank_clouds

both = pytest.mark.parametrize("detector", [wl.KnnLPE, wl.OneClassMeasureSVM])
X = np.random.default_rng(0).normal(size=(300, 3))


def tube(sizes, seed=0, shift=0.0, weighted=False):
    rng = np.random.default_rng(seed)
    weights = [rng.uniform(1, 2, n) for n in sizes] if weighted else None
    return wl.Clouds([rng.normal(size=(n, 2)) + shift for n in sizes], weights)


def as_clouds(rows):
    return wl.Clouds(rows[:, None])


@pytest.mark.parametrize("form", ["rows", "clouds", "ranking"])
def test_a_reference_that_set_the_scale_is_scored_in_the_scale_of_the_others(form):
    reference, new = np.split(np.random.default_rng(1).lognormal(size=(219, 40)), [19])

    def score(items, others):
        return np.sort(cdist(items / others.std(0), others / others.std(0)))[:, 3]

    null = np.concatenate([score(reference[[i]], np.delete(reference, i, 0)) for i in range(19)])
    expected = (1 + (null >= score(new, reference)[:, None]).sum(axis=1)) / 20
    fitted, fresh = map(Scale.of(reference).apply, (reference, new))
    if form == "rows":
        p = wl.KnnLPE(metric="euclidean").fit(fitted).p_values(fresh)
    elif form == "ranking":
        p = rank_clouds(as_clouds(fresh), as_clouds(fitted)).p_values
    else:
        p = wl.KnnLPE(slices=40, random_state=0).fit(as_clouds(fitted)).p_values(as_clouds(fresh))
    assert np.mean(p == expected) > (0.7 if form == "clouds" else 0.97)
    assert np.mean(p <= 0.05) < 0.1


@both
def test_another_library_s_scaler_is_recognised_too(detector):
    reference, new = np.split(np.random.default_rng(2).lognormal(size=(419, 40)), [19])
    steps = make_pipeline(StandardScaler(), detector(metric="euclidean")).fit(reference)
    assert np.mean(steps[1].p_values(steps[0].transform(new)) <= 0.05) < 0.1


@both
def test_samples_standardised_apart_are_refused(detector):
    reference, new = (Scale.of(x).apply(x) for x in np.split(X, 2))
    fitted = detector(metric="euclidean").fit(reference)
    with pytest.raises(ValueError, match="like=reference"):
        fitted.anomaly_score(new)
    assert fitted.cautions(reference) == fitted.cautions(X) == ()


@pytest.mark.parametrize(
    "detector",
    [
        wl.KnnLPE(random_state=0),
        wl.KnnLPE(approximate=True, random_state=0),
        wl.OneClassMeasureSVM(random_state=0),
        wl.OneClassMeasureSVM(landmarks=30, random_state=0),
    ],
)
def test_small_clouds_are_judged_at_their_own_size(detector):
    reference, new = tube([250] * 59), tube([60] * 100 + [130] * 100, seed=1)
    p = detector.fit(reference).p_values(new)
    assert np.mean(p <= 0.05) < 0.1 and 0.35 < np.median(p) < 0.7
    assert np.median(detector.p_values(tube([60] * 20, seed=2, shift=0.5))) <= 0.05
    assert pickle.loads(pickle.dumps(detector)).p_values(new[150]) == p[150]
    detector.set_params(match_sizes=False).fit(reference)
    assert np.mean(detector.p_values(new[:100]) <= 0.05) > 0.6
    assert detector.cautions(new[:100]) == ()


def test_weighted_clouds_are_matched_in_size_unless_they_are_jets():
    reference, new = tube([250] * 39, weighted=True), tube([60] * 20, seed=1, weighted=True)
    jets = wl.align_jets(reference.with_points(reference.all_points[:, :2] / 10))
    assert not wl.KnnLPE(random_state=0).fit(jets).match_sizes_
    assert np.median(rank_clouds(new, reference).p_values) > 0.25


def test_a_ranking_puts_a_real_anomaly_above_clouds_that_are_merely_small():
    odd = tube([400], seed=1, shift=0.4)
    ranking = rank_clouds(wl.Clouds.concatenate([odd, tube([400] * 30 + [12] * 6)]))
    table = ranking.table()
    assert ranking.scores.argmax() > 30 and 0 in ranking.order[:6]
    assert list(table) == ["name", "score", "p_value", "rank", "size"]
    assert table["size"].tolist() == ranking.clouds.sizes[ranking.order].tolist()
    assert table.p_value.is_monotonic_increasing


def test_matching_gives_two_samples_one_distribution_of_sizes():
    first, second = matched(tube([10, 50, 90, 200]), tube([300, 20, 40, 100]), 0)
    assert (first.sizes.tolist(), second.sizes.tolist()) == ([10, 40, 90, 200], [200, 10, 40, 90])


@pytest.mark.parametrize("metric", ["euclidean", "precomputed", "sliced"])
def test_copies_of_the_reference_are_no_more_evidence_than_the_reference(metric):
    once, new = X[:40], X[40:]

    def fit(rows, k):
        data = {
            "euclidean": (rows, new),
            "precomputed": (cdist(rows, rows), cdist(new, rows)),
            "sliced": [np.stack([x, 2 * x], axis=1) for x in (rows, new)],
        }[metric]
        detector = wl.KnnLPE(k, metric=metric, random_state=0).fit(data[0])
        return detector.p_values(data[1]), detector.cautions_

    (plain, quiet), (copied, cautions) = fit(once, 2), fit(np.tile(once, (3, 1)), 6)
    assert np.array_equal(plain, copied)
    assert quiet == () and "Only 40 of the 120" in cautions[0]


@both
def test_ties_in_discrete_data_are_no_duplicates(detector):
    counts = np.random.default_rng(0).poisson(2, (1000, 2))
    fitted = detector(metric="euclidean", random_state=0).fit(counts[:500])
    assert fitted.cautions_ == () and np.mean(fitted.p_values(counts[500:]) <= 0.05) < 0.08
    assert fitted.p_values([[2, 12]]) < 0.02


@pytest.mark.parametrize("value", [99999, 1e7, 1e11, 1e30])
@pytest.mark.parametrize("form", ["rows", "clouds"])
@pytest.mark.parametrize(
    ("detector", "options"),
    [(wl.KnnLPE, {}), (wl.OneClassMeasureSVM, {}), (wl.OneClassMeasureSVM, {"landmarks": 150})],
)
def test_one_far_reference_value_hides_no_outlier_and_is_named(detector, options, form, value):
    reference, new = X[:150].copy(), np.vstack([[30, 0, 0], X[150:]])
    reference[7, 1] = value
    if form == "clouds":
        reference, new = (np.stack([x, X[:1] + 0 * x], axis=1) for x in (reference, new))
    metric = "euclidean" if form == "rows" else "sliced"
    fitted = detector(metric=metric, slices=6, random_state=0, **options).fit(reference)
    p = fitted.p_values(new)
    assert p[0] == 2 / 151 and 0.35 < np.median(p) < 0.65
    assert f"{value:g} in column 'x1'" in fitted.cautions_[0]


def test_a_kernel_too_narrow_to_rank_anything_is_named():
    fitted = wl.OneClassMeasureSVM(metric="euclidean", gamma=1e4).fit(X)
    assert fitted.cautions_[0].code == "tied-scores"


@pytest.mark.parametrize("columns", [2, 16])
@pytest.mark.parametrize("rows", [slice(None), slice(0, 300)])
def test_an_offset_of_some_rows_or_all_leaves_the_neighbours_exact(columns, rows):
    x = np.random.default_rng(0).normal(size=(1000, columns))
    x[rows, 0] += 1e9
    scores = wl.KnnLPE(5, metric="euclidean").fit(x).anomaly_scores_
    np.testing.assert_allclose(scores, np.sort(cdist(x, x))[:, 5], rtol=1e-6)


@pytest.mark.parametrize("method", ["lloyd", "k-means++", "cholesky", "medoids"])
@pytest.mark.parametrize("form", ["rows", "clouds"])
def test_nystroem_features_survive_a_far_value_and_an_offset(method, form):
    spoiled = X + np.array([1e9, 0, 0])
    spoiled[0, 1] = 1e16

    def error(rows):
        data = rows if form == "rows" else as_clouds(rows)
        nystroem = Nystroem(40, method=method, slices=3, random_state=0)
        features = nystroem.fit_transform(data)[1:]
        gamma = nystroem.gamma_ / (1 if form == "rows" else 3)
        return np.abs(features @ features.T - np.exp(-gamma * cdist(X, X)[1:, 1:] ** 2)).mean()

    assert error(spoiled) < 2 * error(X) < 0.01


def test_the_map_keeps_its_neighbours_beside_a_far_value():
    x = np.column_stack([np.arange(100.0), np.zeros(100)])
    x[0, 1] = 1e40
    layout = TsneMap(perplexity=8, metric="euclidean", random_state=0).fit_transform(x)[1:]
    assert np.mean(np.abs(cdist(layout, layout).argsort()[:, 1] - np.arange(99)) == 1) > 0.95


def test_the_map_thins_clouds_whose_weights_are_mostly_zero():
    rng = np.random.default_rng(0)
    clouds = wl.Clouds(rng.normal(size=(6, 20_000, 2)), [np.arange(20_000) < 2] * 6)
    ranking = rank_clouds(clouds)
    assert np.isfinite(lay_out(ranking).positions).all() and len(ranking.explain(0).cloud) == 2


@pytest.mark.parametrize(
    "transformer",
    [Nystroem(5), QuantileEmbedding(bins=2), TsneMap(), fourier_features(4, gamma=1, clouds=True)],
)
def test_transformers_can_give_data_frames(transformer):
    clouds = tube([5] * 8)
    fitted = transformer.set_output(transform="pandas").fit_transform(clouds)
    assert isinstance(fitted, pd.DataFrame) and len(fitted) == 8
    assert list(transformer.transform(clouds[:2])) == list(fitted)


def test_a_global_wish_for_data_frames_does_not_reach_inside_a_detector():
    detector = wl.OneClassMeasureSVM(landmarks=20, metric="euclidean", random_state=0)
    with config_context(transform_output="pandas"):
        scores = detector.fit(X).anomaly_score(X)
    assert np.array_equal(scores, detector.fit(X).anomaly_score(X))
