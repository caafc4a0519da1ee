"""A two-dimensional map on which near neighbours stay near."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import Floats, Ints, Seed, integer_seed, positive
from .._compiled import REORDER_SUMS, compiled
from .._screening.extremes import single_precision
from ..parallel import Progress, tracked
from .items import as_items
from .search import make_search

_EARLY_STEPS, _LATE_STEPS, _REPORT_EVERY = 150, 350, 25
_NEIGHBOURS_FOR_PLACING = 5
_ALL_PAIRS_BELOW = 10_000  # For fewer items, exact repulsion is faster than its approximations.


class TsneMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Lay clouds out in the plane by t-SNE on their SW₂ neighbours, through openTSNE.

    t-SNE places items so that each keeps its nearest neighbours close by. This lowers the same
    loss as `wasserlab.plain.tsne_frames`, but keeps only near neighbours' affinities, adds
    momentum, and from 10,000 items on approximates the repulsion.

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

        sample, self._form = as_items(clouds, self.metric)
        n, perplexity, rng = len(sample), self.perplexity, np.random.default_rng(self.random_state)
        self._search = make_search(
            sample,
            self.metric,
            rng,
            slices=self.slices,
            approximate=self.approximate,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )
        if perplexity is None:
            perplexity = min(30, max(1, (n - 1) / 3))
        elif positive(perplexity, "perplexity") > n - 1:
            raise ValueError(
                f"perplexity={perplexity:g}, but each item has only {n - 1} neighbours; "
                "lower it, or leave it unset"
            )
        found = self._search.query(None, min(n - 1, int(3 * perplexity) + 1))
        graph = nearest_neighbors.PrecomputedNeighbors(
            found.indices, _of_unit_size(found.distances)
        )
        affinities = affinity.PerplexityBasedNN(perplexity=perplexity, knn_index=graph)
        seed = integer_seed(rng)
        layout = TSNEEmbedding(
            initialization.random(n, random_state=seed),
            affinities,
            negative_gradient_method=_objective if n < _ALL_PAIRS_BELOW else "fft",
            random_state=seed,
            n_jobs=1,  # More threads would change the order of sums, and so the map.
        )
        rounds = range(0, _EARLY_STEPS + _LATE_STEPS, _REPORT_EVERY)
        for step in tracked(rounds, len(rounds), "Map", self.progress):
            layout.optimize(
                _REPORT_EVERY, exaggeration=12 if step < _EARLY_STEPS else 1, inplace=True
            )
        self.embedding_ = np.array(layout)
        self.n_features_in_, self._n_features_out = len(self._form.columns), 2
        return self

    def fit_transform(self, clouds: Any, y: None = None) -> Floats:
        """Lay out the map and return ``embedding_``."""
        return self.fit(clouds).embedding_

    def transform(self, new: Any) -> Floats:
        """Place each new item at the median position of its five nearest fitted ones.

        An item that equals a fitted one gets that one's position.
        """
        check_is_fitted(self)
        k = min(_NEIGHBOURS_FOR_PLACING, len(self.embedding_))
        found = self._search.query(self._form.accept(new), k)
        near = self.embedding_[found.indices]
        return np.where(found.distances[:, :1] == 0, near[:, 0], np.median(near, axis=1))


def _objective(positions: Floats, affinities: Any, **_: Any) -> tuple[float, Floats]:
    """Return the loss and its gradient to openTSNE. The loss is only ever printed, so it is 0."""
    x, y = np.array(positions.T, np.float32, order="C")
    return 0.0, _gradient(x, y, affinities.indptr, affinities.indices, affinities.data)


@compiled(fastmath=REORDER_SUMS, error_model="numpy")
def _gradient(x: Floats, y: Floats, starts: Ints, neighbours: Ints, affinities: Floats) -> Floats:
    """Return Σ_j (p_ij − q_ij) w_ij (z_i − z_j), where w = 1/(1 + ‖z_i − z_j‖²) and q = w/Σw.

    The sum over all pairs is in single precision, which doubles its speed.
    """
    one, total = np.float32(1), np.float64(0)
    push_x, push_y, pull = np.zeros_like(x), np.zeros_like(y), np.empty((len(x), 2))
    for i in range(len(x)):
        own_x, own_y = x[i], y[i]
        weight = along_x = along_y = np.float32(0)
        for j in range(i):
            dx, dy = own_x - x[j], own_y - y[j]
            w = one / (one + dx * dx + dy * dy)
            weight += w
            along_x += w * w * dx
            along_y += w * w * dy
            push_x[j] -= w * w * dx
            push_y[j] -= w * w * dy
        push_x[i], push_y[i] = along_x, along_y
        total += 2 * weight
        pull_x = pull_y = 0.0
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            near = np.uint64(neighbours[edge])
            dx, dy = own_x - x[near], own_y - y[near]
            strength = affinities[edge] / (one + dx * dx + dy * dy)
            pull_x += strength * dx
            pull_y += strength * dy
        pull[i, 0], pull[i, 1] = pull_x, pull_y
    return pull - np.column_stack((push_x, push_y)) / total


def _of_unit_size(distances: Floats) -> Floats:
    """Shift and scale each item's squared distances, so that the search for its bandwidth succeeds.

    That search starts at 1 and takes a limited number of steps. Neither change alters its result.
    """
    distances = single_precision(distances)  # Otherwise the last digit would redraw the map.
    excess = distances**2 - distances[:, :1] ** 2
    typical = np.quantile(excess, 0.5, axis=1, keepdims=True, method="lower")
    return np.sqrt(
        excess / np.where(typical > 0, typical, excess.max(axis=1, keepdims=True) + 1e-300)
    )
