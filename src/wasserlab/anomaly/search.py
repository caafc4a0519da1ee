"""Neighbour searches in a fitted sample, one for each kind of input, behind one interface."""

from __future__ import annotations

from functools import cached_property
from math import isqrt
from typing import Any, Protocol

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from .._checks import Floats, Ints
from .._scale import middle
from ..clouds import Clouds
from ..parallel import Progress, blocks, tracked
from ..transport.directions import make_directions
from ..transport.embedding import QuantileEmbedding
from ..transport.neighbours import Neighbours, nearest, sliced_neighbours
from ..transport.sketch import Sketches
from ..transport.sliced import sliced_distances

EXACT_UP_TO = 20_000
TOLERANCE, _STAND_IN_TOLERANCE = 1e-4, 1e-2
_FEW_CLOUDS, _LARGE = 20, 4000
_FEW_COLUMNS = 5  # In so few, a tree finds the exact neighbours about as fast.
_TREE_VISITS = 200
_CANDIDATES = 10_000


class Search(Protocol):
    """Finds neighbours of new items, or with ``new=None`` of each fitted item among the others.

    With ``owners``, one for each fitted item, any new items stand in for the fitted ones. The caller
    discards the neighbours that share an item's owner, so their distances need not be precise.
    """

    approximate: bool

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours: ...


def make_search(
    sample: Clouds | Floats,
    metric: str,
    rng: np.random.Generator,
    *,
    slices: int | None,
    approximate: bool | None,
    n_jobs: int | None,
    progress: Progress,
) -> Search:
    """Return a search among items that have been checked."""
    if not isinstance(sample, Clouds):
        if metric == "precomputed":
            return MatrixSearch(sample)
        allowed = sample.shape[1] > _FEW_COLUMNS if approximate is None else approximate
        if allowed and len(sample) > EXACT_UP_TO:
            return RegionSearch(sample, rng, progress)
        return VectorSearch(sample)
    directions = make_directions(sample.dim, slices, random_state=rng)
    if approximate or (approximate is None and len(sample) > EXACT_UP_TO):
        return ApproximateSearch(sample, directions, rng, n_jobs, progress)
    # Clouds of one size and equal weights are compared exactly about as fast.
    large = len(sample) >= _FEW_CLOUDS and sample.sizes.mean() >= _LARGE and not sample.is_uniform
    if approximate is None and large and Sketches.fit_in_memory(sample, directions):
        return SketchedSearch(sample, directions=directions, n_jobs=n_jobs, progress=progress)
    return SlicedSearch(sample, directions=directions, n_jobs=n_jobs, progress=progress)


class SlicedSearch:
    """Exact neighbours in SW₂. The options are those of :func:`sliced_neighbours`."""

    approximate = False

    def __init__(self, clouds: Clouds, **options: Any) -> None:
        self.clouds, self.options = clouds, options

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours:
        clouds, other = (self.clouds, None) if new is None else (new, self.clouds)
        return sliced_neighbours(clouds, other, k, **self.options)


class SketchedSearch(SlicedSearch):
    """Neighbours among large clouds, with every distance right to 0.01%.

    Each cloud is sorted once, to make its sketch. Clouds that lie too close together for their
    sketches to be that precise are compared exactly.
    """

    @cached_property
    def sketches(self) -> Sketches:
        return Sketches.of(self.clouds, **self.options)

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours:
        if new is None:
            squares, errors = self.sketches.compare(self.sketches)
            np.fill_diagonal(squares, np.inf)
        elif Sketches.fit_in_memory(new, self.options["directions"]):
            parts = (Sketches.of(new[few], **self.options) for few in blocks(len(new), 64))
            squares, errors = np.hstack([part.compare(self.sketches) for part in parts])
        else:
            return super().query(new, k)
        # A stand-in is a random subsample, whose own scatter is larger than this.
        tolerance = TOLERANCE if new is None or owners is None else _STAND_IN_TOLERANCE
        least = squares - errors
        could_be_near = least <= nearest(squares + errors, k)[1][:, -1:]
        unsure = could_be_near & (errors > 2 * tolerance * least)
        if owners is not None:
            unsure &= owners[:, None] != owners
        rows, columns = map(np.unique, np.nonzero(unsure | unsure.T if new is None else unsure))
        if len(rows):
            part = self.clouds if len(columns) == len(self.clouds) else self.clouds[columns]
            sides = [part] if new is None else [new[rows], part]
            squares[np.ix_(rows, columns)] = sliced_distances(*sides, **self.options) ** 2
            if new is None:
                np.fill_diagonal(squares, np.inf)
        indices, squares = nearest(squares, k)
        return Neighbours(indices, np.sqrt(squares))


class MatrixSearch:
    """Neighbours read off a distance matrix."""

    approximate = False

    def __init__(self, distances: Floats) -> None:
        self.distances = distances.copy()
        np.fill_diagonal(self.distances, np.inf)

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours:
        return Neighbours(*nearest(self.distances if new is None else new, k))


class VectorSearch:
    """Exact Euclidean neighbours, by a k-d tree in few columns and by matrix products in many."""

    approximate = False

    def __init__(self, rows: Floats) -> None:
        self.rows, self.origin = rows, middle(rows)
        # A tree visits a number of rows that doubles with each column, and each visit is slow.
        tree = len(rows) > _TREE_VISITS * 2.0 ** min(rows.shape[1], 64)
        self.index = NearestNeighbors(algorithm="kd_tree" if tree else "brute")
        self.index.fit(rows - self.origin)

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours:
        if new is None:
            return _without(np.arange(len(self.rows)), self.query(self.rows, k + 1))
        centred = new - self.origin
        found = self.index.kneighbors(centred, k, return_distance=False)
        squares = np.empty(found.shape)
        for part in blocks(len(new), 1 + 2**16 // (k * new.shape[1])):
            gaps = self.rows[found[part]] - new[part, None]
            order, squares[part] = nearest(np.einsum("ijk,ijk->ij", gaps, gaps), k)
            found[part] = np.take_along_axis(found[part], order, axis=1)
        # Matrix products cannot tell apart the neighbours of a row that lies very far out.
        largest = squares[:, -1]
        unresolved = np.flatnonzero((largest > 0) & (largest < 1e-10 * (centred**2).sum(axis=1)))
        for part in blocks(len(unresolved), 1 + 2**20 // len(self.rows)):
            far = unresolved[part]
            found[far], squares[far] = nearest(cdist(new[far], self.rows, "sqeuclidean"), k)
        return Neighbours(found, np.sqrt(squares, out=squares))


class RegionSearch:
    """Approximate Euclidean neighbours in a long table, by an inverted file index.

    Of n rows, √n are drawn as centres, and each row belongs to the region of its nearest centre.
    Its neighbours are sought among 10,000 rows of that region and the closest others. Fitted and new
    rows of one region meet the same candidates, which keeps p-values fair.
    """

    approximate = True

    def __init__(self, rows: Floats, rng: np.random.Generator, progress: Progress) -> None:
        self.rows, self.progress = rows, progress
        # The rows are sorted before they are shuffled, so that their given order changes nothing.
        shuffled = rng.permutation(np.argsort(rows @ rng.normal(size=rows.shape[1])))
        self.centres = VectorSearch(np.unique(rows[shuffled[: isqrt(len(rows))]], axis=0))
        self.regions = self._by_region(rows, shuffled)

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours:
        rows = self.rows if new is None else new
        regions = self.regions if new is None else self._by_region(new, np.arange(len(new)))
        indices, distances = np.empty((len(rows), k), np.int64), np.empty((len(rows), k))
        occupied = [(i, members) for i, members in enumerate(regions) if len(members)]
        for region, members in tracked(occupied, len(occupied), "Neighbours", self.progress):
            gaps = np.linalg.norm(self.centres.rows - self.centres.rows[region], axis=1)
            candidates = np.concatenate([self.regions[j] for j in np.argsort(gaps)])
            candidates = candidates[: max(_CANDIDATES, 10 * k)]
            found = VectorSearch(self.rows[candidates]).query(rows[members], k + (new is None))
            found = Neighbours(candidates[found.indices], found.distances)
            if new is None:
                found = _without(members, found)
            indices[members], distances[members] = found.indices, found.distances
        return Neighbours(indices, distances)

    def _by_region(self, rows: Floats, order: Ints) -> list[Ints]:
        """Return the numbers of the rows in each region, in this order."""
        parts = (rows[order[part]] for part in blocks(len(rows), 2**16))
        regions = np.concatenate([self.centres.query(part, 1).indices[:, 0] for part in parts])
        ends = np.cumsum(np.bincount(regions, minlength=len(self.centres.rows)))
        return np.split(order[np.argsort(regions, kind="stable")], ends[:-1])


def _without(own: Ints, found: Neighbours) -> Neighbours:
    """Drop each row from its own neighbours, or the farthest if its copies have crowded it out."""
    kept = found.indices != own[:, None]
    kept[kept.all(axis=1), -1] = False
    return Neighbours(
        *(each[kept].reshape(len(own), -1) for each in (found.indices, found.distances))
    )


class ApproximateSearch:
    """Approximate neighbours in SW₂, in time that grows little faster than the sample.

    A k-d tree over the leading principal components of the quantile embedding proposes candidates,
    and the whole embedding ranks them. What it leaves out of two clouds is taken as uncorrelated.
    """

    approximate = True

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

    def query(self, new: Any, k: int, owners: Ints | None = None) -> Neighbours:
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
