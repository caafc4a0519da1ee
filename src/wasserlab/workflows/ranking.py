"""Score clouds, map them, and explain the oddest. No label comes here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._checks import Floats, Ints, choice, positive
from .._columns import Columns
from .._remarks import Remarks, note
from .._screening.repeats import Copies
from ..anomaly import KnnLPE, OneClassMeasureSVM, TsneMap
from ..anomaly.discoveries import LEVEL, Discoveries, discoveries
from ..anomaly.explain import MOST_POINTS, Explanation, explain, noise_of
from ..clouds import Clouds, as_clouds
from ..io.names import listing
from ..parallel import Progress
from ..transport.directions import default_slices
from ..transport.sizes import thinned
from .study import in_both

METHODS = ("knn", "svm")
_NEIGHBOURS_SHOWN, _ORDINARY_CLOUDS = 5, 16
_FAR = 1.6  # A cloud stands out if it is this many times as far from its neighbours as is usual.
# The map is a picture and not the result, so a sample of the clouds and of their points will do.
_MAP_CLOUDS, _MAP_HIGHEST, _MAP_POINTS, _MAP_LEAST = 2000, 200, 1000, 5


@dataclass(frozen=True, eq=False)
class Map:
    """t-SNE positions of the clouds at ``members``, and of some reference clouds."""

    members: Ints
    positions: Floats
    reference_positions: Floats
    reference_members: Sequence[int] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking:
    """A score and a p-value for each of ``clouds``.

    The p-values are calibrated only if there is a ``reference``, and then the odd clouds are
    ``found``. ``neighbours`` index the reference, or else the clouds themselves.
    """

    clouds: Clouds
    reference: Clouds | None
    scores: Floats
    p_values: Floats
    found: Discoveries | None
    neighbours: Ints
    #: Each cloud's distance to its k-th neighbour, over the usual one among normal clouds.
    relative_distances: Floats
    #: Each row holds the position of an ordinary cloud, and then those of its neighbours.
    ordinary: Ints
    #: The position in the reference of each cloud that is there too.
    twins: dict[int, int]
    settings: dict[str, Any]
    seed: int
    remarks: Remarks
    #: The number of independent references.
    references: int
    #: Scores of the clouds and of the reference that have one law if there is no signal.
    comparable: tuple[Floats, pd.Series] | None
    _noise: dict[int | None, Floats] = field(default_factory=dict)

    @cached_property
    def item(self) -> str:
        """What a report calls the things that were ranked."""
        metric = _metric(self.clouds, self.reference or self.clouds)
        return "row" if metric == "euclidean" else "cloud"

    @cached_property
    def order(self) -> Ints:
        """The clouds' positions, oddest first.

        That is by falling score, unless sizes were matched: a small cloud's high score may then be
        mere sampling noise, which its p-value allows for.
        """
        return np.lexsort((-self.relative_distances, -self.scores, self.p_values))

    @cached_property
    def striking(self) -> Ints:
        """The clouds that were found odd, or that stand far out from normal ones, oddest first.

        The latter is no test. It serves where the reference is absent or too small for one.
        """
        far, order = self.relative_distances >= _FAR, self.order
        if self.found is None:
            return order[far[order] & (self.p_values[order] <= 0.5)]
        small = self.p_values <= max(LEVEL, 1 / self.references)
        return order[(self.found.odd | (far & small))[order]]

    def table(self) -> pd.DataFrame:
        """Return name, score, p_value, rank and size (the number of points), oddest first."""
        columns = {"name": self.clouds.names, "score": self.scores, "p_value": self.p_values}
        table = pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)
        return table.assign(rank=table.index + 1, size=self.clouds.sizes[self.order])

    def explain(self, index: int) -> Explanation:
        """Say how one cloud differs from its nearest neighbours."""
        pool = self.clouds if self.reference is None else self.reference
        cloud, near = self.clouds[index], [pool[j] for j in self.neighbours[index]]
        size = min(len(cloud), MOST_POINTS) if self.settings.get("sizes") == "matched" else None
        if size not in self._noise and pool.sizes.max() > 1:  # A single row has no sampling noise.
            groups = ([pool[j] for j in row] for row in self.ordinary)
            self._noise[size] = noise_of(groups, size, self.seed)
        return explain(cloud, near, self.clouds.columns, self._noise.get(size), seed=self.seed)


def rank_clouds(
    clouds: Clouds,
    reference: Clouds | None = None,
    *,
    subjects: pd.Series | None = None,
    reference_subjects: pd.Series | None = None,
    method: str = "knn",
    k: int | None = None,
    slices: int | None = None,
    gamma: float | None = None,
    landmarks: int | None = None,
    match_sizes: bool | None = None,
    comparable: bool = False,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
) -> Ranking:
    """Fit a detector on the reference, or on the clouds themselves, and score the clouds."""
    if choice(method, "method", METHODS) == "knn" and (gamma, landmarks) != (None, None):
        raise ValueError(
            "`gamma` and `landmarks` cannot change a k-NN ranking; pass `method='svm'`"
        )
    fitted, sources = clouds, subjects
    named = (() if each is None else each for each in (subjects, reference_subjects))
    if both := sorted(set.intersection(*map(set, named))):
        raise ValueError(
            f"the subjects {listing(both)} are in both the input and the reference, where their "
            "own samples would make them look normal; keep each on one side, or use compare, "
            "which pairs them"
        )
    if reference is not None:
        fitted = reference = as_clouds(reference, Columns.of(clouds), "the reference")
        sources = reference_subjects
    metric = _metric(clouds, fitted)
    data, new = _as_data(fitted, metric), _as_data(clouds, metric)
    shared: dict[str, Any] = {"metric": metric, "slices": slices, "random_state": seed}
    shared |= {"match_sizes": match_sizes, "n_jobs": n_jobs}
    # Between single points SW₂ is the Euclidean distance over √d, which needs no slices. The
    # detectors get the rows as they are, so that their cautions quote the user's own values.
    unit = np.sqrt(clouds.dim) if metric == "euclidean" else 1.0
    settings: dict[str, Any] = {"method": method, "slices": slices or default_slices(clouds.dim)}
    knn, remarks = KnnLPE(k, progress=progress, **shared).fit(data, subjects=sources), []
    if sources is None and 1 < knn.references_ <= 0.95 * len(fitted):
        text = (
            f"Only {knn.references_:,} of {len(fitted):,} clouds are distinct. Copies counted once, "
            "and were not taken as each other's neighbours."
        )
        remarks.append(note("copies", text))
        sources = pd.Series(Copies.among(_items(fitted)).originals)
        knn.fit(data, subjects=sources)
    settings |= {"k": knn.k_, "neighbours": "approximate" if knn.approximate_ else "exact"}
    if knn.tolerance_:
        settings["tolerance"] = knn.tolerance_
    svm = None
    if method == "svm":
        own = None if gamma is None else positive(gamma, "gamma") / unit**2
        svm = OneClassMeasureSVM(gamma=own, landmarks=landmarks, **shared)
        if not svm.fit(data, subjects=sources).converged_:
            raise ValueError("the SVM did not converge; try another `gamma`, or `method='knn'`")
        settings |= {
            "gamma": gamma or svm.gamma_ * unit**2,
            "nu": svm.nu_,
            "landmarks": svm.landmarks_ or "none",
        }
    detector, alike, found = svm or knn, None, None
    twins = {} if reference is None else in_both(clouds, reference)
    if reference is None:
        near, scores, p_values = knn.neighbours_, detector.anomaly_scores_, detector.p_values_
        remarks += detector.cautions_
    else:
        near, m = knn.kneighbors(new), detector.references_
        scores = near.distances[:, -1] if svm is None else svm.anomaly_score(new)
        # A cloud that is in the reference too takes its score there, which is against the others.
        here, there = list(twins), list(twins.values())
        near.indices[here] = knn.neighbours_.indices[there]
        near.distances[here] = knn.neighbours_.distances[there]
        scores[here] = detector.anomaly_scores_[there]
        p_values = detector.p_values_from_scores(scores, sizes=clouds.weighted.sizes)
        p_values[here] = np.maximum(p_values[here] * (m + 1) - 1, 1) / m
        people = Copies.among(_items(clouds)).originals if subjects is None else subjects
        found = discoveries(p_values, m, pd.factorize(people)[0])
        remarks += detector.cautions(new)
        if svm is None:
            alike = scores / unit, pd.Series(knn.anomaly_scores_ / unit)
        elif comparable:
            alike = _by_half_of_reference(svm, data, new, sources, seed)
    if twins:
        text = f"The reference also holds {listing(sorted(clouds.names[i] for i in twins))}."
        remarks.append(note("on-both-sides", f"{text} Each was judged by the other references."))
    if metric == "euclidean":
        del settings["slices"]
    elif np.ptp(np.concatenate([clouds.sizes, fitted.sizes])):
        settings["sizes"] = "matched" if detector.match_sizes_ else "not matched"
    # Without a reference, the less odd half of the clouds stands for one.
    usual = np.quantile(knn.anomaly_scores_, 0.25 if reference is None else 0.5)
    levels = np.linspace(0, 0.75 if reference is None else 0.9, _ORDINARY_CLOUDS)
    ordinary = np.unique(knn.anomaly_scores_.argsort()[(levels * len(fitted)).astype(np.int64)])
    return Ranking(
        clouds=clouds,
        reference=reference,
        scores=scores / unit if svm is None else scores,
        p_values=p_values,
        found=found,
        neighbours=near.indices[:, :_NEIGHBOURS_SHOWN],
        relative_distances=near.distances[:, -1] / max(usual, 1e-150),
        ordinary=np.c_[ordinary, knn.neighbours_.indices[ordinary, :_NEIGHBOURS_SHOWN]],
        twins=twins,
        settings=settings,
        seed=seed,
        remarks=tuple(remarks),
        references=0 if reference is None else detector.references_,
        comparable=alike,
    )


def _by_half_of_reference(
    svm: OneClassMeasureSVM, reference: Any, new: Any, subjects: pd.Series | None, seed: int
) -> tuple[Floats, pd.Series]:
    """Score the new clouds and half of the reference by an SVM that has seen only the other half.

    An SVM's boundary runs through its own items, so their scores are not distributed as new ones are.
    """
    people = np.arange(len(reference)) if subjects is None else pd.factorize(subjects)[0]
    seen = np.random.default_rng(seed).permutation(people.max() + 1)[people] % 2 == 1
    half = clone(svm).set_params(gamma=svm.gamma_)
    if svm.landmarks is not None:
        half.set_params(landmarks=min(svm.landmarks, int(seen.sum())))
    half.fit(reference[seen])
    unseen = pd.Series(half.anomaly_score(reference[~seen]), np.flatnonzero(~seen))
    return half.anomaly_score(new), unseen


def lay_out(ranking: Ranking, *, n_jobs: int | None = -1, progress: Progress = False) -> Map | None:
    """Map the highest scores and a random sample of the rest; None if there are too few."""
    rng = np.random.default_rng(ranking.seed)
    highest, rest = np.split(ranking.order, [_MAP_HIGHEST])
    members = np.sort([*highest, *rng.permutation(rest)[: _MAP_CLOUDS - _MAP_HIGHEST]])
    parts, some = [_thinned(ranking.clouds, members, rng)], np.empty(0, np.int64)
    if ranking.reference is not None:
        some = np.sort(rng.permutation(len(ranking.reference))[: _MAP_CLOUDS // 2])
        parts.append(_thinned(ranking.reference, some, rng))
    shown = Clouds.concatenate(parts)
    if len(shown) < _MAP_LEAST:
        return None
    metric = _metric(shown)
    tsne = TsneMap(metric=metric, random_state=rng, n_jobs=n_jobs, progress=progress)
    own, others = np.split(tsne.fit_transform(_as_data(shown, metric)), [len(members)])
    return Map(members, own, others, some.tolist())


def _thinned(clouds: Clouds, members: Ints, rng: np.random.Generator) -> Clouds:
    part = clouds if len(members) == len(clouds) else clouds[members]
    if part.sizes.max() <= _MAP_POINTS:
        return part
    return as_clouds([thinned(cloud, _MAP_POINTS, rng) for cloud in part])


def _metric(*samples: Clouds) -> str:
    return "euclidean" if all(clouds.sizes.max() == 1 for clouds in samples) else "sliced"


def _items(clouds: Clouds) -> Clouds | Floats:
    return clouds if _metric(clouds) == "sliced" else clouds.all_points


def _as_data(clouds: Clouds, metric: str) -> Clouds | pd.DataFrame:
    if metric == "sliced":
        return clouds
    return pd.DataFrame(clouds.all_points, columns=clouds.columns, copy=False)
