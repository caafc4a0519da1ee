"""A two-dimensional map on which near neighbours stay near."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import Floats, Seed, integer_seed, positive
from ..parallel import Progress, tracked
from .search import make_search

_EARLY_STEPS, _LATE_STEPS, _REPORT_EVERY = 150, 350, 25
_NEIGHBOURS_FOR_PLACING = 5


class TsneMap(BaseEstimator):
    """Lay clouds out in the plane by t-SNE on their SW₂ neighbours, through openTSNE.

    Only nearness on the map has meaning: the sizes of groups and the gaps between them have none.

    Parameters
    ----------
    perplexity : float, optional
        About how many neighbours each item attends to. By default 30, or less in a small sample.
    metric, slices, approximate
        As in :class:`KnnLPE`.

    Attributes
    ----------
    embedding_ : the (n, 2) positions of the fitted items.

    References
    ----------
    Van der Maaten and Hinton, "Visualizing Data using t-SNE", 2008.
    """

    def __init__(
        self,
        *,
        perplexity: float | None = None,
        metric: str = "sliced",
        slices: int | None = None,
        approximate: bool | None = None,
        random_state: Seed = None,
        n_jobs: int | None = -1,
        progress: Progress = False,
    ) -> None:
        self.perplexity = perplexity
        self.metric = metric
        self.slices = slices
        self.approximate = approximate
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, clouds: Any, y: None = None) -> Self:
        """Lay out the map. ``y`` is ignored."""
        from openTSNE import TSNEEmbedding, affinity, initialization, nearest_neighbors

        options = self.get_params()
        perplexity = options.pop("perplexity")
        rng = options["random_state"] = np.random.default_rng(self.random_state)
        self._search, n = make_search(clouds, **options)
        if perplexity is None:
            perplexity = min(30, max(1, (n - 1) / 3))
        elif positive(perplexity, "perplexity") > n - 1:
            raise ValueError(
                f"perplexity={perplexity:g}, but each item has only {n - 1} neighbours; "
                "lower it, or leave it unset"
            )
        found = self._search.query(None, min(n - 1, int(3 * perplexity) + 1))
        # The search for each item's bandwidth starts at 1, so give it distances of about that size.
        distances = found.distances / (found.distances.mean() or 1)
        graph = nearest_neighbors.PrecomputedNeighbors(found.indices, distances)
        affinities = affinity.PerplexityBasedNN(perplexity=perplexity, knn_index=graph)
        seed = integer_seed(rng)
        layout = TSNEEmbedding(
            initialization.random(n, random_state=seed),
            affinities,
            negative_gradient_method="bh" if n < 10_000 else "fft",
            random_state=seed,
            n_jobs=1,  # More threads would change the order of sums, and so the map.
        )
        rounds = range(0, _EARLY_STEPS + _LATE_STEPS, _REPORT_EVERY)
        for step in tracked(rounds, len(rounds), "Map", self.progress):
            layout.optimize(
                _REPORT_EVERY, exaggeration=12 if step < _EARLY_STEPS else 1, inplace=True
            )
        self.embedding_ = np.array(layout)
        return self

    def fit_transform(self, clouds: Any, y: None = None) -> Floats:
        """Lay out the map and return ``embedding_``."""
        return self.fit(clouds).embedding_

    def transform(self, new: Any) -> Floats:
        """Place each new item at the median position of its five nearest fitted ones."""
        check_is_fitted(self)
        found = self._search.query(new, min(_NEIGHBOURS_FOR_PLACING, len(self.embedding_)))
        return np.median(self.embedding_[found.indices], axis=1)
