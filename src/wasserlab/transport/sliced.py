"""Sliced Wasserstein distances between many clouds.

Each cloud is projected and sorted once a direction, not once a pair. With quantile functions X and
Y, W₂² = ∫X² + ∫Y² − 2∫XY. That subtraction would cancel badly far from the origin, so every cloud
is centred on its own mean, and the distance between the means is added back exactly. The rare pair
that is still too close for the subtraction to resolve is computed again without it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import islice
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from .._checks import Floats, Ints, Seed, affordable
from .._scale import middle
from ..clouds import Cloud, Clouds
from ..parallel import Progress, blocks, parallel_map
from .directions import make_directions
from .line import costs_along
from .pairs import as_sides
from .part import Part
from .sweep import (
    TILE_CLOUDS,
    TILE_POINTS,
    add_products,
    aligned_zeros,
    runs,
    squared_radii,
    steps_along,
)
from .unweighted import AT_ONCE, unweighted_block

# A task compares two blocks of clouds along some directions. These limits bound its memory.
BLOCK_CLOUDS = 2048
BLOCK_POINTS = 2**22
UNIFORM_BLOCK_POINTS = 2**24
UNWEIGHTED_BLOCK_CLOUDS = 512
UNWEIGHTED_BLOCK_POINTS = 3 * 2**22
FEATURES_AT_ONCE = 2**21
_LARGE = 100  # With fewer points a cloud, sorting the clouds one by one is slow.
_IN_CACHE = 2**15
# Below this share of the terms that were subtracted, SW₂² may have fewer than five correct digits.
_RESOLVED = 1e-10
# Centring a projection is cheaper than centring the points, but loses digits if the mean is far
# from the origin. Within this many radii of it, that loss is well below the subtraction's own.
_NEAR_ORIGIN = 100
_TASKS = 4  # Few blocks are split by direction as well, to give about this many tasks.


def sliced_distances(
    clouds: Clouds,
    other: Clouds | None = None,
    *,
    slices: int | None = None,
    directions: str | ArrayLike = "auto",
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = False,
) -> Floats:
    """Return the sliced Wasserstein distances SW₂ among ``clouds``, or from them to ``other``.

    The distances are not squared. SW₂²(μ, ν) is the mean, over T directions θ, of W₂² between the
    projections of μ and ν on θ. Every pair uses the same directions, so the result is a metric, and
    exp(−γ SW₂²) is positive semidefinite. It is exact for those directions, whatever the sizes and
    weights, where `wasserlab.plain.vector_distances` between quantile vectors is only close.

    Parameters
    ----------
    slices : int, optional
        The number T of directions. By default 16 in two dimensions, and about 64 in more.
    directions : "auto", "iid" or (T, d) array of unit vectors
        "auto" spreads the directions evenly, which needs far fewer than "iid". The other schemes
        of :func:`make_directions` work too.

    Examples
    --------
    A shift by v in the plane gives ‖v‖/√2:

    >>> cloud = np.array([[0.0, 0.0], [1.0, 2.0]])
    >>> sliced_distances(Clouds([cloud, cloud + [3, 3]])).round(9)
    array([[0., 3.],
           [3., 0.]])

    References
    ----------
    Bonneel, Rabin, Peyré and Pfister, "Sliced and Radon Wasserstein Barycenters of Measures", 2015.
    """
    clouds, other = as_sides(clouds, other)
    shape = len(clouds), len(clouds if other is None else other)
    affordable(
        shape[0] * shape[1],
        f"a {shape[0]:,} × {shape[1]:,} distance matrix",
        "use sliced_neighbours or KnnLPE, which keep only the nearest neighbours",
    )
    vectors = make_directions(clouds.dim, slices, directions, random_state=random_state)
    distances = np.empty(shape)
    for rows, columns, block in squared_blocks(clouds, other, vectors, n_jobs, progress):
        np.sqrt(block, out=block)
        distances[np.ix_(rows, columns)] = block
        if other is None and rows is not columns:
            distances[np.ix_(columns, rows)] = block.T
    return distances


def squared_blocks(
    clouds: Clouds, other: Clouds | None, directions: Floats, n_jobs: int | None, progress: Progress
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Yield (rows, columns, SW₂²) for blocks that cover the matrix.

    With no ``other``, only one of each two mirrored blocks comes, and ``rows is columns`` marks a
    block on the diagonal.
    """
    right = clouds if other is None else other
    compare, limits = _method(clouds, right)
    lefts = _blocks_by_size(clouds, *limits)
    rights = lefts if other is None else _blocks_by_size(other, *limits)
    pairs = [(a, b) for i, a in enumerate(lefts) for b in rights[i if other is None else 0 :]]
    small = directions.shape[0] * (len(clouds.all_points) + len(right.all_points)) < 200_000
    passes = -(-len(directions) // AT_ONCE)  # A pass with fewer directions would take as long.
    splits = 1 if small else min(passes, -(-_TASKS // len(pairs)))
    cuts = AT_ONCE * (passes * np.arange(1, splits) // splits)
    tasks = [
        (Part(clouds, a), None if a is b else Part(right, b), part)
        for a, b in pairs
        for part in np.split(np.ascontiguousarray(directions), cuts)
    ]
    results = parallel_map(compare, tasks, n_jobs=n_jobs, label="Distances", progress=progress)
    # The mean of (θ·v)² over the directions is ‖Rv‖², where R is their triangular factor.
    factor = np.linalg.qr(directions / np.sqrt(len(directions))).R.T
    origin = middle(right.means)
    left_floor = _noise_floor(clouds, origin)
    right_floor = left_floor if other is None else _noise_floor(other, origin)
    for a, b in pairs:
        block = next(results)
        for more in islice(results, splits - 1):
            block += more
        block /= len(directions)
        np.maximum(block, 0, out=block)
        if a is b:
            block = np.triu(block, 1)
            block += block.T
        means = (clouds.means[a] - origin) @ factor, (right.means[b] - origin) @ factor
        block += cdist(*means, "sqeuclidean")
        # Two clouds can be close only if their floors are alike, so the rows' floors suffice.
        unresolved = block < np.minimum(left_floor[a], right_floor[b].max())[:, None]
        if a is b:
            np.fill_diagonal(unresolved, False)
        if unresolved.any():
            i, j = np.nonzero(np.triu(unresolved | unresolved.T) if a is b else unresolved)
            block[i, j] = _one_by_one(clouds, a[i], right, b[j], directions)
            if a is b:
                block[j, i] = block[i, j]
        yield a, b, block
    next(results, None)  # Lets the progress report finish.


def _noise_floor(clouds: Clouds, origin: Floats) -> Floats:
    """Return, for each cloud, the SW₂² below which rounding spoils the fast formula."""
    radii = squared_radii(clouds.all_points, clouds.offsets, clouds.means)
    return _RESOLVED * (radii + _RESOLVED * ((clouds.means - origin) ** 2).sum(axis=1))


def _one_by_one(left: Clouds, i: Ints, right: Clouds, j: Ints, directions: Floats) -> Floats:
    """Return SW₂² of the pairs (i, j) from differences. Copies of a cloud share the work."""
    distinct: dict[bytes, tuple[int, Cloud]] = {}

    def numbered(clouds: Clouds, members: Ints) -> Ints:
        numbers = np.zeros(len(clouds), np.int64)
        for member in np.unique(members):
            cloud = clouds[member]
            key = blake2b(cloud.points.tobytes() + cloud.weights.tobytes()).digest()
            numbers[member] = distinct.setdefault(key, (len(distinct), cloud))[0]
        return numbers[members]

    first, second = numbered(left, i), numbered(right, j)
    each = [cloud for _, cloud in distinct.values()]
    pairs, place = np.unique(first * len(each) + second, return_inverse=True)
    costs = [
        0.0 if a == b else costs_along(each[a], each[b], directions).mean()
        for a, b in zip(*np.divmod(pairs, len(each)), strict=True)
    ]
    return np.array(costs)[place]


def _method(left: Clouds, right: Clouds) -> tuple[Callable[..., Floats], tuple[int, int]]:
    """Return the fastest way to compare two blocks, and the most clouds and points in a block."""
    if left.is_uniform and right.is_uniform and left.sizes[0] == right.sizes[0]:
        return _uniform_block, (BLOCK_CLOUDS, UNIFORM_BLOCK_POINTS)
    large = np.concatenate([left.sizes, right.sizes]).mean() >= _LARGE
    if large and left.has_equal_weights and right.has_equal_weights:
        return unweighted_block, (UNWEIGHTED_BLOCK_CLOUDS, UNWEIGHTED_BLOCK_POINTS)
    return _swept_block, (BLOCK_CLOUDS, BLOCK_POINTS)


def _blocks_by_size(clouds: Clouds, most_clouds: int, most_points: int) -> list[Ints]:
    """Order by size: tiles then need little padding, and the smaller cloud of a pair is swept."""
    order = np.argsort(clouds.sizes, kind="stable")
    return [order[run] for run in runs(clouds.sizes[order], most_clouds, most_points)]


def _swept_block(left: Part, right: Part | None, directions: Floats) -> Floats:
    """Sum the centred W₂² over directions; with no ``right``, only the upper triangle is valid."""
    a, b = left.members, (right or left).members
    rows = runs(left.sizes, TILE_CLOUDS, TILE_POINTS)
    columns = rows if right is None else runs(right.sizes, TILE_CLOUDS, TILE_POINTS)
    products = {
        (i, j): aligned_zeros(len(a[row]), len(b[column]))
        for i, row in enumerate(rows)
        for j, column in enumerate(columns)
        if right is not None or i <= j
    }
    left_squares, right_squares = np.zeros(len(a)), np.zeros(len(b))
    for direction in directions:
        ys = [steps_along(left.clouds, a[row], direction) for row in rows]
        xs = ys if right is None else [steps_along(right.clouds, b[c], direction) for c in columns]
        for (i, j), tile in products.items():
            add_products(ys[i], xs[j], tile)
        left_squares += np.concatenate([y.squares for y in ys])
        right_squares += np.concatenate([x.squares for x in xs])
    block = np.add.outer(left_squares, right_squares)
    for (i, j), tile in products.items():
        block[rows[i], columns[j]] -= 2 * tile[:, : len(b[columns[j]])]
    return block


def _uniform_block(left: Part, right: Part | None, directions: Floats) -> Floats:
    """Sum the centred W₂² over directions. Sorted projections are vectors, so it is one product."""
    size, a, b = int(left.sizes[0]), left.members, (right or left).members
    products = np.zeros((len(a), len(b)))
    left_squares, right_squares = np.zeros(len(a)), np.zeros(len(b))
    parts = blocks(len(directions), max(1, FEATURES_AT_ONCE // (size * max(len(a), len(b)))))
    ys = _sorted_projections(left.clouds, a, directions, parts)
    xs = None if right is None else _sorted_projections(right.clouds, b, directions, parts)
    for y in ys:
        x = y if xs is None else next(xs)
        products += y @ x.T
        if xs is not None:
            left_squares += np.einsum("ij,ij->i", y, y)
            right_squares += np.einsum("ij,ij->i", x, x)
    if xs is None:
        left_squares = right_squares = products.diagonal()
    return (np.add.outer(left_squares, right_squares) - 2 * products) / size


def _sorted_projections(
    clouds: Clouds, members: Ints, directions: Floats, parts: list[slice]
) -> Iterator[Floats]:
    """Yield one row a cloud for each part of the directions, overwriting the last part's rows."""
    run = slice(members[0], members[-1] + 1)  # Clouds of one size keep their order.
    points, means = clouds.all_points.reshape(len(clouds), -1, clouds.dim)[run], clouds.means[run]
    radii = squared_radii(clouds.all_points, clouds.offsets[run.start : run.stop + 1], means)
    far = (means**2).sum(axis=1) > _NEAR_ORIGIN**2 * radii
    room = np.empty(len(members) * len(directions[parts[0]]) * points.shape[1])
    for part in parts:
        shape = len(members), len(directions[part]), points.shape[1]
        values = room[: prod(shape)].reshape(shape)
        # A few clouds at a time, so that their projections are sorted while still in the cache.
        for few in blocks(len(members), max(1, _IN_CACHE // values[0].size)):
            columns, mean = points[few].transpose(0, 2, 1), means[few, :, None]
            if far[few].any():
                np.matmul(directions[part], np.subtract(columns, mean, order="C"), out=values[few])
            else:
                np.matmul(directions[part], columns, out=values[few])
                values[few] -= directions[part] @ mean
            values[few].sort(axis=2)
        yield values.reshape(len(members), -1)
