"""Anomalies as items whose neighbours are far away."""

from __future__ import annotations

from math import isqrt
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from .._checks import Floats, Seed, count
from ..parallel import Progress
from ..transport.neighbours import Neighbours, check_k
from .base import Detector
from .search import ApproximateSearch, make_search


class KnnLPE(Detector):
    """Score each cloud by the distance SW₂ to its k-th nearest neighbour (k-NN-LPE).

    It finds clouds in sparse regions. It cannot find an excess inside the bulk, or a tight group
    of more than k anomalies; :func:`two_sample_test` can.

    Parameters
    ----------
    k : int, optional
        By default min(30, ⌊√n⌋, n − 1).
    metric : {"sliced", "euclidean", "precomputed"}
        Whether the data are clouds, rows of an (n, d) array, or a matrix of distances. New items
        are then given by their distances to the fitted ones.
    slices : int, optional
        As in :func:`sliced_distances`.
    approximate : bool, optional
        Use approximate neighbours for clouds. By default, above 20,000 of them.

    Attributes
    ----------
    anomaly_scores_ : each fitted item's distance to its k-th neighbour among the others.
    neighbours_ : ``.indices`` and ``.distances`` of those k neighbours.
    k_, approximate_ : the settings that were used.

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
        random_state: Seed = None,
        n_jobs: int | None = -1,
        progress: Progress = False,
    ) -> None:
        self.k = k
        self.metric = metric
        self.slices = slices
        self.approximate = approximate
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, clouds: Any, y: None = None) -> Self:
        """Find every item's neighbours. ``y`` is ignored."""
        options = self.get_params()
        k = options.pop("k")
        self._search, n = make_search(clouds, **options)
        self.k_ = min(30, isqrt(n), n - 1) if k is None else check_k(count(k, "k"), n - 1)
        self.approximate_ = isinstance(self._search, ApproximateSearch)
        self.neighbours_ = self._search.query(None, self.k_)
        self.anomaly_scores_ = self.neighbours_.distances[:, -1].copy()
        return self

    def kneighbors(self, new: Any) -> Neighbours:
        """Return the k nearest fitted items of each new one."""
        check_is_fitted(self)
        return self._search.query(new, self.k_)

    def anomaly_score(self, new: Any) -> Floats:
        """Return each new item's distance to its k-th nearest fitted one."""
        return self.kneighbors(new).distances[:, -1]
