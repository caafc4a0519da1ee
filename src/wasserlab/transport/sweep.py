"""Exact inner products ∫XY of quantile functions, for clouds of any sizes and weights.

Along one direction, a centred cloud's quantile function Y is a staircase that drops by
d_k = y_k − y_{k+1} at the cumulative weight c_k. Integration by parts gives

    ∫XY = Σ_k d_k A(c_k),   A(u) = ∫₀ᵘ X.

A is piecewise linear. So the steps of a whole tile of clouds are merged into one ordered list, the
current slope and intercept of each A are kept in two vectors, and every step of the other tile
costs one vector multiply-add across clouds, with no merge for each pair.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from .._checks import Floats, Ints
from ..clouds import Clouds

TILE_CLOUDS = 224  # A square of this many products stays in a 512 kB cache.
TILE_POINTS = 2**20


class Steps(NamedTuple):
    """The quantile functions of a tile along one direction."""

    at: Floats  # Cumulative weight of each step, ascending over the whole tile.
    drop: Floats
    owner: NDArray[np.uint32]
    first: Floats  # Each cloud's lowest projection.


def runs(sizes: Ints, most_clouds: int, most_points: int) -> list[slice]:
    """Cut clouds of ascending size into runs that stay within both limits when padded."""
    n = len(sizes)
    even = -(-n // -(-n // most_clouds))
    cuts, start = [], 0
    while start < n:
        padded = sizes[start : start + even] * np.arange(1, min(even, n - start) + 1)
        stop = start + max(1, int(np.searchsorted(padded, most_points, side="right")))
        cuts.append(slice(start, stop))
        start = stop
    return cuts


def padded(clouds: Clouds, members: Ints) -> tuple[Floats, Floats]:
    """Return centred points (m, n, d) and weights (m, n); the padding has weight zero."""
    sizes = clouds.sizes[members, None]
    column = np.arange(sizes.max())
    rows = clouds.offsets[members, None] + np.minimum(column, sizes - 1)
    points = clouds.all_points[rows]
    points -= clouds.means[members, None]
    return points, clouds.all_weights[rows] * (column < sizes)


def steps_along(points: Floats, weights: Floats, direction: Floats) -> Steps:
    """Project a padded tile and merge the steps of its quantile functions."""
    values = (points.reshape(-1, len(direction)) @ direction).reshape(weights.shape)
    at, drop, owner, first = _staircases(values, weights, values.argsort(axis=1))
    order = at.argsort()
    return Steps(at.take(order), drop.take(order), owner.take(order), first)


@numba.njit(nogil=True, cache=True)
def _staircases(
    values: Floats, weights: Floats, order: Ints
) -> tuple[Floats, Floats, NDArray[np.uint32], Floats]:
    at, drop = np.empty(values.size), np.empty(values.size)
    owner, first = np.empty(values.size, np.uint32), np.empty(len(values))
    steps = 0
    for cloud in range(len(values)):
        previous = first[cloud] = values[cloud, order[cloud, 0]]
        below = 0.0
        for point in order[cloud]:
            value = values[cloud, point]
            at[steps], drop[steps], owner[steps] = below, previous - value, cloud
            steps += value != previous  # Ties and padding make no step.
            below += weights[cloud, point]
            previous = value
    return at[:steps], drop[:steps], owner[:steps], first


@numba.njit(nogil=True, cache=True, fastmath={"contract", "reassoc"})
def add_products(y: Steps, x: Steps, products: Floats) -> None:
    """Add ∫Y_i X_j to ``products[i, j]``. The time grows with the steps of ``y``."""
    width = len(x.first)
    slope, intercept = x.first.copy(), np.zeros(width)
    passed = 0
    for k in range(len(y.at)):
        u = y.at[k]
        while passed < len(x.at) and x.at[passed] < u:
            slope[x.owner[passed]] -= x.drop[passed]
            intercept[x.owner[passed]] += x.drop[passed] * x.at[passed]
            passed += 1
        drop, row = y.drop[k], y.owner[k]
        for j in range(width):
            products[row, j] += drop * (slope[j] * u + intercept[j])
