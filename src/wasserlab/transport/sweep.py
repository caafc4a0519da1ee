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

TILE_CLOUDS = 256  # A square of this many products stays in a 512 kB cache.
TILE_POINTS = 2**20


class Steps(NamedTuple):
    """The quantile functions of a tile along one direction."""

    at: Floats  # Cumulative weight of each step, ascending over the whole tile.
    drop: Floats
    owner: NDArray[np.uint32]
    first: Floats  # Each cloud's lowest projection.
    squares: Floats  # Each cloud's ∫X².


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


def projections(clouds: Clouds, members: Ints, direction: Floats) -> Floats:
    """Return the centred projections of some clouds, one a row, padded with infinity."""
    values = np.full((len(members), clouds.sizes[members].max()), np.inf)
    _project(clouds.all_points, clouds.offsets, clouds.means, members, direction, values)
    return values


def steps_along(clouds: Clouds, members: Ints, direction: Floats) -> Steps:
    """Project a tile of clouds and merge the steps of their quantile functions."""
    values = projections(clouds, members, direction)
    at, drop, owner, first, squares = _staircases(
        values, values.argsort(axis=1), clouds.all_weights, clouds.offsets, members
    )
    order = at.argsort()
    return Steps(at.take(order), drop.take(order), owner.take(order), first, squares)


@numba.njit(nogil=True, cache=True)
def _project(
    points: Floats, offsets: Ints, means: Floats, members: Ints, direction: Floats, values: Floats
) -> None:
    for row, cloud in enumerate(members):
        for i in range(offsets[cloud + 1] - offsets[cloud]):
            value = 0.0
            for j in range(len(direction)):
                value += (points[offsets[cloud] + i, j] - means[cloud, j]) * direction[j]
            values[row, i] = value


@numba.njit(nogil=True, cache=True)
def _staircases(
    values: Floats, order: Ints, weights: Floats, offsets: Ints, members: Ints
) -> tuple[Floats, Floats, NDArray[np.uint32], Floats, Floats]:
    at, drop, owner = np.empty(values.size), np.empty(values.size), np.empty(values.size, np.uint32)
    first, squares = np.empty(len(values)), np.empty(len(values))
    steps = 0
    for row, cloud in enumerate(members):
        previous = first[row] = values[row, order[row, 0]]
        below = square = 0.0
        for point in order[row, : offsets[cloud + 1] - offsets[cloud]]:
            value, weight = values[row, point], weights[offsets[cloud] + point]
            at[steps], drop[steps], owner[steps] = below, previous - value, row
            steps += value != previous  # A tie makes no step.
            below += weight
            square += weight * value**2
            previous = value
        squares[row] = square
    return at[:steps], drop[:steps], owner[:steps], first, squares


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
