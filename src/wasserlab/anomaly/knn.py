"""Anomalies as items whose neighbours are far away."""

from __future__ import annotations

from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, Ints, Seed, count
from ..clouds import Clouds
from ..parallel import Progress, blocks
from ..transport.neighbours import Neighbours, check_k, nearest
from .base import Detector
from .items import as_items
from .search import TOLERANCE, SketchedSearch, make_search


class KnnLPE(Detector):
    """Score each cloud by the distance SW₂ to its k-th nearest neighbour (k-NN-LPE).

    SW₂ is the sliced Wasserstein distance, and LPE stands for localised p-value estimation.

    It finds clouds in sparse regions. It cannot find an excess inside the bulk, or a tight group
    of more than k anomalies; :func:`two_sample_test` can.

    To `knn_scores` and `knn_p_values` of `wasserlab.plain` it adds a search for neighbours that
    needs no full matrix, and allowances for subjects and for clouds of unequal size.

    Parameters
    ----------
    k : int, optional
        Which neighbour gives the score. For n clouds, by default min(30, ⌊√n⌋, n − 1). With
        subjects, n counts those, and the result is multiplied by their mean number of clouds.
    metric : {"sliced", "euclidean", "precomputed"}
        Whether the data are clouds, rows of an (n, d) array, or a matrix of distances. New items
        are then given by their distances to the fitted ones.
    slices : int, optional
        As in :func:`sliced_distances`.
    approximate : bool, optional
        Use approximate neighbours. By default, for more than 20,000 clouds, or as many rows in six
        columns or more. With False, ``tolerance_`` is 0 too.
    match_sizes : bool, optional
        A small cloud lies far from all others through sampling noise alone. With this option, a
        cloud's p-value compares it with the fitted clouds subsampled to its own size. The scores do
        not change. By default it is on for all clouds but jets, whose number of particles is physics.

    Attributes
    ----------
    anomaly_scores_ : each fitted item's distance to its k-th neighbour among the others.
    offset_ : the value of ``score_samples`` below which a tenth of the fitted items lie.
    neighbours_ : ``.indices`` and ``.distances`` of those k neighbours.
    k_, approximate_, match_sizes_ : the settings that were used.
    tolerance_ : the largest relative error in a distance, unless ``approximate_``. It is 0.0001
        for 20 or more clouds of thousands of points that differ in size or have weights, or else 0.
    cautions_ : sentences on whatever in the fitted sample could change the result.

    Examples
    --------
    >>> clouds = [[[0.0]], [[1.0]], [[2.0]], [[10.0]]]
    >>> KnnLPE(k=1).fit(clouds).anomaly_scores_
    array([1., 1., 1., 8.])

    References
    ----------
    Zhao and Saligrama, "Anomaly Detection with Score functions based on Nearest Neighbor Graphs",
    2009.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        metric: str = "sliced",
        slices: int | None = None,
        approximate: bool | None = None,
        match_sizes: bool | None = None,
        random_state: Seed = None,
        n_jobs: int | None = -1,
        progress: Progress = False,
    ) -> None:
        self.k = k
        self.metric = metric
        self.slices = slices
        self.approximate = approximate
        self.match_sizes = match_sizes
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, clouds: Any, y: None = None, *, subjects: ArrayLike | None = None) -> Self:
        """Find every item's neighbours. ``y`` is ignored.

        ``subjects`` gives each item's person. Items are then scored without the others of their
        own subject, and a subject counts as one reference in a p-value.
        """
        sample, form = as_items(clouds, self.metric)
        n, k, rng = len(sample), self.k, np.random.default_rng(self.random_state)
        self._search = make_search(
            sample,
            self.metric,
            rng,
            slices=self.slices,
            approximate=self.approximate,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )
        self.approximate_ = self._search.approximate
        self.tolerance_ = TOLERANCE if isinstance(self._search, SketchedSearch) else 0.0
        self._begin_calibration(sample, form, rng, subjects)
        owners = np.arange(n) if subjects is None else self._calibration.originals
        people, others = len(np.unique(owners)), int(n - np.bincount(owners).max())
        usual = round(min(30, isqrt(people), people - 1) * n / people)
        self.k_ = min(usual, others) if k is None else check_k(count(k, "k"), others)
        self.neighbours_ = self._among_others(None, owners)
        self.anomaly_scores_ = self.neighbours_.distances[:, -1].copy()
        self.offset_ = -float(np.quantile(self.anomaly_scores_, 0.9))
        return self

    def kneighbors(self, new: Any) -> Neighbours:
        """Return the k nearest fitted items of each new one."""
        return self._search.query(self._accept(new), self.k_)

    def _score(self, items: Any) -> Floats:
        return self._search.query(items, self.k_).distances[:, -1]

    def _held_out(self, stand_ins: Clouds | None, originals: Ints) -> Floats:
        return self._among_others(stand_ins, originals).distances[:, -1]

    def _among_others(self, stand_ins: Clouds | None, owners: Ints) -> Neighbours:
        """Return each item's k neighbours of other owners. If there are fewer, the last repeats."""
        # A fitted item is never its own neighbour, but a stand-in can find the item that it is for.
        wanted = min(self.k_ + np.bincount(owners).max(), len(owners)) - (stand_ins is None)
        found = self._search.query(stand_ins, int(wanted), owners)
        indices, distances = found.indices, found.distances
        for rows in blocks(len(owners), 2**14):  # In place, since a long table's are large.
            others = owners[indices[rows]] != owners[rows, None]
            last = np.maximum(others.sum(axis=1, keepdims=True) - 1, 0)
            order = np.argsort(~others, axis=1, kind="stable")
            chosen = np.take_along_axis(order, np.minimum(np.arange(self.k_), last), axis=1)
            for table in (indices, distances):
                table[rows, : self.k_] = np.take_along_axis(table[rows], chosen, axis=1)
        return Neighbours(indices[:, : self.k_], distances[:, : self.k_])

    def _squared(self, scores: Floats) -> Floats:
        return scores * np.abs(scores)

    def _squared_at(self, squares: Floats) -> Floats:
        least = nearest(squares, self.k_)[1]
        return np.max(least, axis=1, where=np.isfinite(least), initial=0)
