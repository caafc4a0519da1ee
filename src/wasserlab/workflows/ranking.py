"""Score clouds, map them, and explain the oddest. No label comes here."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats, Ints, choice
from ..anomaly import KnnLPE, OneClassMeasureSVM, TsneMap
from ..clouds import Clouds
from ..parallel import Progress
from ..transport.directions import default_slices
from .explain import Explanation, explain

METHODS = ("knn", "svm")
_NEIGHBOURS_SHOWN = 5
# The map is a picture and not the result, so a sample of the clouds and of their points will do.
_MAP_CLOUDS, _MAP_HIGHEST, _MAP_POINTS, _MAP_LEAST = 2000, 200, 1000, 5


@dataclass(frozen=True, eq=False)
class Map:
    """t-SNE positions of the clouds at ``members``, and of some reference clouds."""

    members: Ints
    positions: Floats
    reference_positions: Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    """A score and a p-value for each of ``clouds``.

    The p-values are calibrated only if there is a ``reference``. ``neighbours`` index the
    reference, or else the clouds themselves.
    """

    clouds: Clouds
    reference: Clouds | None
    scores: Floats
    p_values: Floats
    neighbours: Ints
    settings: dict[str, Any]
    seed: int

    @property
    def order(self) -> Ints:
        """The clouds' positions, oddest first."""
        return np.argsort(-self.scores, kind="stable")

    def table(self) -> pd.DataFrame:
        """Return name, score, p_value and rank, oddest first."""
        columns = {"name": self.clouds.names, "score": self.scores, "p_value": self.p_values}
        table = pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)
        return table.assign(rank=table.index + 1)

    def explain(self, index: int) -> Explanation:
        """Say how one cloud differs from its nearest neighbours."""
        pool = self.clouds if self.reference is None else self.reference
        near = [pool[j] for j in self.neighbours[index]]
        return explain(self.clouds[index], near, self.clouds.columns, seed=self.seed)


def rank_clouds(
    clouds: Clouds,
    reference: Clouds | None = None,
    *,
    method: str = "knn",
    k: int | None = None,
    slices: int | None = None,
    gamma: float | None = None,
    landmarks: int | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
) -> Ranking:
    """Fit a detector on the reference, or on the clouds themselves, and score the clouds."""
    if choice(method, "method", METHODS) == "knn" and (gamma, landmarks) != (None, None):
        raise ValueError("--gamma and --landmarks cannot change a k-NN ranking; add --method svm")
    fitted = clouds if reference is None else reference
    if len(fitted) < 2:
        raise ValueError(
            f"the {'input' if reference is None else 'reference'} is one cloud, and two or more "
            "are needed; say which cloud each row belongs to with --id, rank single rows with "
            "--rows, or give a folder with one cloud a file"
        )
    metric = _metric(clouds, fitted)
    data, new = _as_data(fitted, metric), _as_data(clouds, metric)
    shared: dict[str, Any] = {"metric": metric, "slices": slices, "random_state": seed}
    settings = {"method": method, "slices": slices or default_slices(clouds.dim)}
    svm = None
    if method == "svm":
        svm = OneClassMeasureSVM(gamma=gamma, landmarks=landmarks, n_jobs=n_jobs, **shared).fit(
            data
        )
        if not svm.converged_:
            raise ValueError("the SVM did not converge; try another --gamma, or --method knn")
        settings |= {"gamma": svm.gamma_, "nu": svm.nu_, "landmarks": svm.landmarks_ or "none"}
    knn = KnnLPE(k, n_jobs=n_jobs, progress=progress, **shared).fit(data)
    settings |= {"k": knn.k_, "neighbours": "approximate" if knn.approximate_ else "exact"}
    detector = knn if svm is None else svm
    if reference is None:
        found, scores, p_values = knn.neighbours_, detector.anomaly_scores_, detector.p_values_
    else:
        found = knn.kneighbors(new)
        scores = found.distances[:, -1] if svm is None else svm.anomaly_score(new)
        p_values = detector.p_values_from_scores(scores)
    if metric == "euclidean":
        del settings["slices"]
    nearest = found.indices[:, :_NEIGHBOURS_SHOWN]
    return Ranking(clouds, reference, scores, p_values, nearest, settings, seed)


def lay_out(ranking: Ranking, *, n_jobs: int | None = -1, progress: Progress = False) -> Map | None:
    """Map the highest scores and a random sample of the rest; None if there are too few."""
    rng = np.random.default_rng(ranking.seed)
    highest, rest = np.split(ranking.order, [_MAP_HIGHEST])
    members = np.sort([*highest, *rng.permutation(rest)[: _MAP_CLOUDS - _MAP_HIGHEST]])
    parts = [_thinned(ranking.clouds, members, rng)]
    if ranking.reference is not None:
        some = np.sort(rng.permutation(len(ranking.reference))[: _MAP_CLOUDS // 2])
        parts.append(_thinned(ranking.reference, some, rng))
    shown = Clouds.concatenate(parts)
    if len(shown) < _MAP_LEAST:
        return None
    metric = _metric(shown)
    tsne = TsneMap(metric=metric, random_state=rng, n_jobs=n_jobs, progress=progress)
    return Map(members, *np.split(tsne.fit_transform(_as_data(shown, metric)), [len(members)]))


def _thinned(clouds: Clouds, members: Ints, rng: np.random.Generator) -> Clouds:
    part = clouds if len(members) == len(clouds) else clouds[members]
    return part.subsample(_MAP_POINTS, random_state=rng) if part.sizes.max() > _MAP_POINTS else part


def _metric(*samples: Clouds) -> str:
    return "euclidean" if all(clouds.sizes.max() == 1 for clouds in samples) else "sliced"


def _as_data(clouds: Clouds, metric: str) -> Clouds | Floats:
    # Between single points, SW₂ is the Euclidean distance over √d, which needs no slices.
    return clouds.all_points / np.sqrt(clouds.dim) if metric == "euclidean" else clouds
