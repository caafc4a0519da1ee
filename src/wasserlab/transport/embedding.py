"""Fixed-length vectors for clouds, whose Euclidean distances approximate SW₂."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from .._checks import Floats, Ints, Seed, affordable, count, integer_seed
from .._columns import Columns
from .._scale import pulled_in
from ..clouds import Clouds, as_clouds
from ..parallel import parallel_map
from .bins import binned, cosine_edges
from .directions import make_directions
from .part import Part
from .support import on_supports
from .sweep import TILE_POINTS, runs

_CLOUDS_FOR_AXES = 3000


class QuantileEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Describe each cloud by the averages of its quantile functions over fixed bins.

    Each cloud is projected on several directions, and its sorted projections are averaged within
    bins of cumulative weight. The distance between two vectors is close to the clouds' SW₂ and never
    above it, and the mean of several vectors describes a cloud in the middle of them. The bins are
    narrowest in the tails, where jets differ most. This is `wasserlab.plain.quantile_vector`,
    compiled for many clouds, and with principal components.

    Parameters
    ----------
    slices, directions
        As in :func:`sliced_distances`.
    bins : int
        The number of bins for each direction. Vectors have length ``slices * bins``.
    components : int, optional
        Keep only this many principal components (or as many as there are clouds).
    """

    def __init__(
        self,
        *,
        slices: int | None = None,
        bins: int = 64,
        components: int | None = None,
        directions: str | ArrayLike = "auto",
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.slices = slices
        self.bins = bins
        self.components = components
        self.directions = directions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, clouds: Clouds, y: None = None) -> Self:
        """Choose the directions and, if asked for, the principal axes."""
        clouds = on_supports(as_clouds(clouds))
        self._columns = Columns.of(clouds)
        rng = np.random.default_rng(self.random_state)
        self.directions_ = make_directions(
            clouds.dim, self.slices, self.directions, random_state=rng
        )
        bins = count(self.bins, "bins", most=10_000)
        self.edges_ = cosine_edges(bins)
        self.axes_: tuple[Floats, Floats] | None = None
        if self.components is not None:
            components = count(self.components, "components")
            sample = np.sort(rng.permutation(len(clouds))[:_CLOUDS_FOR_AXES])
            vectors, origin, _ = pulled_in(self._embed(clouds, sample)[0])
            mean = vectors.mean(axis=0)
            vectors -= mean
            rank, seed = min(components, *vectors.shape), integer_seed(rng)
            axes = randomized_svd(vectors, rank, n_iter=2, random_state=seed)[2].T
            self.axes_ = origin + mean, axes
        return self

    def transform(self, clouds: Clouds) -> Floats:
        """Return one vector a cloud."""
        return self.transform_with_residuals(clouds)[0]

    def transform_with_residuals(self, clouds: Clouds) -> tuple[Floats, Floats]:
        """Return the vectors, and the squared length of what each leaves out.

        The exact SW₂² from cloud i to any point z of the embedding is ‖vector_i − z‖² + residual_i.
        """
        check_is_fitted(self)
        clouds = on_supports(as_clouds(clouds, self._columns))
        return self._embed(clouds, np.arange(len(clouds)))

    @property
    def _n_features_out(self) -> int:
        if self.axes_ is None:
            return len(self.directions_) * (len(self.edges_) - 1)
        return int(self.axes_[1].shape[1])

    def _embed(self, clouds: Clouds, members: Ints) -> tuple[Floats, Floats]:
        length = self._n_features_out
        affordable(len(members) * length, "the embedding", "use fewer bins, or set components")
        order = np.argsort(clouds.sizes[members], kind="stable")
        tiles = [order[run] for run in runs(clouds.sizes[members[order]], 1024, TILE_POINTS)]
        tasks = [
            (Part(clouds, members[t]), self.directions_, self.edges_, self.axes_) for t in tiles
        ]
        vectors, residuals = np.empty((len(members), length)), np.empty(len(members))
        results = parallel_map(_embed_tile, tasks, n_jobs=self.n_jobs)
        for result, tile in zip(results, tiles, strict=True):
            vectors[tile], residuals[tile] = result
        return vectors, residuals


def _embed_tile(
    part: Part, directions: Floats, edges: Floats, axes: tuple[Floats, Floats] | None
) -> tuple[Floats, Floats]:
    (levels, _), squares = binned(part, directions, edges)
    residuals = np.maximum(squares - np.einsum("ijk,ijk->i", levels, levels), 0)
    means = part.clouds.means[part.members] @ directions.T
    levels += means[..., None] * np.sqrt(np.diff(edges) / len(directions))
    vectors = levels.reshape(len(part), -1)
    if axes is not None:
        centred = vectors - axes[0]
        vectors = centred @ axes[1]
        residuals += (centred**2).sum(axis=1) - (vectors**2).sum(axis=1)
    return vectors, np.maximum(residuals, 0)
