"""The estimators work in scikit-learn's pipelines and searches. Falkon's checks are with Falkon."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils import estimator_checks

import wasserlab as wl
from wasserlab.anomaly import Decorrelator, TsneMap, tsne
from wasserlab.kernels import Nystroem
from wasserlab.transport import QuantileEmbedding

# These want scikit-learn's wording of a refusal, where ours names the row or column and the cure.
OTHER_WORDS = {
    "check_complex_data",
    "check_dtype_object",
    "check_estimators_empty_data_messages",
    "check_estimators_nan_inf",
    "check_fit2d_1sample",
    "check_fit2d_predict1d",
    "check_n_features_in_after_fitting",
}


@pytest.mark.parametrize(
    "estimator",
    [
        wl.KnnLPE(metric="euclidean"),
        wl.OneClassMeasureSVM(metric="euclidean"),
        TsneMap(metric="euclidean", random_state=0),
        Nystroem(random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimators_pass_scikit_learns_checks(estimator, monkeypatch):
    monkeypatch.setattr(tsne, "_EARLY_STEPS", 25)
    monkeypatch.setattr(tsne, "_LATE_STEPS", 0)
    allowed = {"check_fit1d": "a vector is read as one column"}
    for check in estimator_checks.check_estimator(
        estimator, expected_failed_checks=allowed, on_fail=None, on_skip=None
    ):
        if check["status"] == "failed":
            error = check["exception"]
            assert check["check_name"] in OTHER_WORDS, error
            assert isinstance(error.__cause__ or error, ValueError)


@pytest.mark.parametrize("kind", [wl.DijetTopics, Decorrelator, QuantileEmbedding])
def test_estimators_of_other_data_than_a_table_pass_the_checks_that_need_none(kind):
    estimator_checks.check_no_attributes_set_in_init(kind.__name__, kind())
    estimator_checks.check_parameters_default_constructible(kind.__name__, kind())
    estimator_checks.check_set_params(kind.__name__, kind())


def test_pipelines_score_as_scikit_learns_own_detectors_do():
    rows, new = np.random.default_rng(0).normal(size=(2, 200, 3)) * [1, 10, 100]

    def fitted(detector):
        return make_pipeline(StandardScaler(), detector).fit(rows)

    ours = fitted(wl.OneClassMeasureSVM(gamma=0.3, metric="euclidean"))
    theirs = fitted(OneClassSVM(gamma=0.3, nu=0.1, tol=1e-6))
    # Their weights add up to νn = 20, and ours to 1.
    expected = theirs.decision_function(new) / 20
    np.testing.assert_allclose(ours.decision_function(new), expected, atol=1e-5)
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    knn, plain = fitted(wl.KnnLPE(7, metric="euclidean")), fitted(NearestNeighbors(n_neighbors=7))
    distances = plain[-1].kneighbors(plain[0].transform(new))[0]
    np.testing.assert_allclose(knn.score_samples(new), -distances[:, -1])
    np.testing.assert_allclose(knn.score_samples(rows[::-1]), knn.score_samples(rows)[::-1])
    assert 0.05 < np.mean(knn.predict(new) == -1) < 0.16


@pytest.mark.parametrize("metric", ["euclidean", "precomputed", "sliced"])
@pytest.mark.parametrize(
    ("kind", "grid"),
    [(wl.KnnLPE, {"k": [1, 20, 2]}), (wl.OneClassMeasureSVM, {"gamma": [3, 0.01, 10]})],
)
def test_a_grid_search_picks_the_setting_that_sees_a_tight_group(kind, grid, metric):
    rng, odd = np.random.default_rng(0), np.arange(180) % 15 == 7
    rows = np.where(odd[:, None], rng.normal(3, 0.02, (180, 2)), rng.normal(size=(180, 2)))
    data = {"euclidean": rows, "precomputed": cdist(rows, rows), "sliced": wl.Clouds(rows[:, None])}
    detector = kind(metric=metric, random_state=0, n_jobs=1)
    search = GridSearchCV(detector, grid, scoring="roc_auc", cv=3)
    search.fit(data[metric], np.where(odd, -1, 1))
    assert search.best_index_ == 1 and search.best_score_ > 0.9
