"""Neighbour searches in a fitted sample, one for each kind of input, behind one interface."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from .._checks import Floats, Seed, as_rows, choice
from ..clouds import Clouds, as_clouds
from ..kernels.nystrom import as_symmetric, fitted_width
from ..parallel import Progress, blocks, tracked
from ..transport.directions import make_directions
from ..transport.embedding import QuantileEmbedding
from ..transport.neighbours import Neighbours, nearest, sliced_neighbours

METRICS = ("sliced", "euclidean", "precomputed")
EXACT_UP_TO = 20_000


class Search(Protocol):
    """Finds neighbours of new items, or with ``new=None`` of each fitted item among the others."""

    def query(self, new: Any, k: int) -> Neighbours: ...


def as_sample(data: Any, metric: str) -> Clouds | Floats:
    """Check the data to fit on: clouds, rows of vectors or a distance matrix."""
    sample: Clouds | Floats
    if choice(metric, "metric", METRICS) == "sliced":
        sample = as_clouds(data)
    elif metric == "euclidean":
        sample = as_rows(data, "data").copy()
    else:
        sample = as_distances(as_symmetric(data, "the distance matrix"))
        if sample.diagonal().max() > 1e-6 * sample.max():
            raise ValueError("the distance matrix must be 0 on its diagonal; is it a Gram matrix?")
    if len(sample) < 2:
        raise ValueError("at least two items are needed, since each is compared with the others")
    return sample


def as_distances(matrix: Floats) -> Floats:
    """Refuse negative distances."""
    if matrix.min() < 0:
        raise ValueError(f"distances must be 0 or more, but one is {matrix.min():g}")
    return matrix


def make_search(
    data: Any,
    metric: str,
    *,
    slices: int | None,
    approximate: bool | None,
    random_state: Seed,
    n_jobs: int | None,
    progress: Progress,
) -> tuple[Search, int]:
    """Return a search in ``data``, and the number of items in it."""
    sample = as_sample(data, metric)
    if not isinstance(sample, Clouds):
        return (MatrixSearch if metric == "precomputed" else VectorSearch)(sample), len(sample)
    rng = np.random.default_rng(random_state)
    directions = make_directions(sample.dim, slices, random_state=rng)
    if approximate or (approximate is None and len(sample) > EXACT_UP_TO):
        return ApproximateSearch(sample, directions, rng, n_jobs, progress), len(sample)
    return SlicedSearch(sample, directions, n_jobs, progress), len(sample)


class SlicedSearch:
    """Exact neighbours in SW₂."""

    def __init__(
        self, clouds: Clouds, directions: Floats, n_jobs: int | None, progress: Progress
    ) -> None:
        self.clouds = clouds
        self.options: dict[str, Any] = {
            "directions": directions,
            "n_jobs": n_jobs,
            "progress": progress,
        }

    def query(self, new: Any, k: int) -> Neighbours:
        clouds, other = (self.clouds, None) if new is None else (new, self.clouds)
        return sliced_neighbours(clouds, other, k, **self.options)


class MatrixSearch:
    """Neighbours read off a distance matrix."""

    def __init__(self, distances: Floats) -> None:
        self.distances = distances.copy()
        np.fill_diagonal(self.distances, np.inf)

    def query(self, new: Any, k: int) -> Neighbours:
        if new is None:
            return Neighbours(*nearest(self.distances, k))
        rows = fitted_width(new, len(self.distances), "one a fitted item")
        return Neighbours(*nearest(as_distances(rows), k))


class VectorSearch:
    """Exact Euclidean neighbours."""

    def __init__(self, rows: Floats) -> None:
        self.index = NearestNeighbors().fit(rows)

    def query(self, new: Any, k: int) -> Neighbours:
        if new is not None:
            new = fitted_width(new, self.index.n_features_in_, "as in the fit")
        distances, indices = self.index.kneighbors(new, k)
        return Neighbours(indices, distances)


class ApproximateSearch:
    """Approximate neighbours in SW₂, in time that grows little faster than the sample.

    A k-d tree over the leading principal components of the quantile embedding proposes candidates,
    and the whole embedding ranks them. What it leaves out of two clouds is taken as uncorrelated.
    """

    def __init__(
        self,
        clouds: Clouds,
        directions: Floats,
        rng: np.random.Generator,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self.embedding = QuantileEmbedding(
            directions=directions, components=128, random_state=rng, n_jobs=n_jobs
        ).fit(clouds)
        self.vectors, self.residuals = self.embedding.transform_with_residuals(clouds)
        self.tree = KDTree(self.vectors[:, :16], leafsize=32)
        self.workers, self.progress = max(n_jobs or 1, -1), progress

    def query(self, new: Any, k: int) -> Neighbours:
        vectors, residuals = self.vectors, self.residuals
        if new is not None:
            vectors, residuals = self.embedding.transform_with_residuals(new)
        wanted = min(3 * k + 10, len(self.vectors))
        indices, squares = np.empty((len(vectors), k), np.int64), np.empty((len(vectors), k))
        parts = blocks(len(vectors), max(1, 20_000 // wanted))
        for rows in tracked(parts, len(parts), "Neighbours", self.progress):
            leading = vectors[rows, : self.tree.m]
            found = np.asarray(self.tree.query(leading, wanted, eps=1, workers=self.workers)[1])
            gaps = self.vectors[found] - vectors[rows, None]
            values = np.einsum("ijk,ijk->ij", gaps, gaps) + self.residuals[found]
            if new is None:
                values[found == np.arange(rows.start, rows.stop)[:, None]] = np.inf
            best, squares[rows] = nearest(values, k)
            indices[rows] = np.take_along_axis(found, best, axis=1)
        return Neighbours(indices, np.sqrt(squares + residuals[:, None]))
