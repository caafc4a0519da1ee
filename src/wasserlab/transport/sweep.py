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

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats, Ints
from .._compiled import REORDER_SUMS, compiled
from ..clouds import Clouds

TILE_CLOUDS = 256  # A square of this many products stays in a 512 kB cache.
TILE_POINTS = 2**20
_LANES = 16
_LAST = 1e300  # Padding sorts after every real projection.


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


def sorted_projections(clouds: Clouds, members: Ints, direction: Floats) -> tuple[Floats, Floats]:
    """Return the centred projections of some clouds in ascending order, and their weights.

    Each cloud has a row, which is padded with weights of zero.
    """
    values = np.empty((len(members), clouds.sizes[members].max()))
    _project(clouds.all_points, clouds.offsets, clouds.means, members, direction, values)
    keys, mask = sorted_keys(values)
    return _gather(values, keys, mask, clouds.all_weights, clouds.offsets, members)


def steps_along(clouds: Clouds, members: Ints, direction: Floats) -> Steps:
    """Project a tile of clouds and merge the steps of their quantile functions."""
    steps = _staircases(*sorted_projections(clouds, members, direction))
    keys, mask = sorted_keys(steps.at)
    order = np.bitwise_and(keys, mask, out=keys)
    at, drop, owner = (column.take(order) for column in steps[:3])
    return steps._replace(at=at, drop=drop, owner=owner)


def sorted_keys(values: Floats) -> tuple[Ints, int]:
    """Sort along the last axis; ``keys & mask`` are the positions that the values came from.

    NumPy sorts numbers several times faster than it finds their order, so each position rides in the
    last bits of its number. Only numbers that agree in all other bits can end up out of order, and
    the integrals are continuous in them.
    """
    mask = (1 << values.shape[-1].bit_length()) - 1
    keys = values.view(np.int64) & ~mask
    keys |= np.arange(values.shape[-1])
    keys.view(np.float64).sort()
    return keys, mask


@compiled()
def _project(
    points: Floats, offsets: Ints, means: Floats, members: Ints, direction: Floats, values: Floats
) -> None:
    for row, cloud in enumerate(members):
        own, mean = points[offsets[cloud] : offsets[cloud + 1]], means[cloud]
        for i in range(len(own)):
            value = 0.0
            for j in range(len(direction)):
                value += (own[i, j] - mean[j]) * direction[j]
            values[row, i] = value
        values[row, len(own) :] = _LAST


@compiled(fastmath=REORDER_SUMS)
def squared_radii(points: Floats, offsets: Ints, means: Floats) -> Floats:
    """Return the squared distance from each cloud's mean to its farthest point."""
    radii = np.zeros(len(means))
    for cloud in range(len(means)):
        for i in range(offsets[cloud], offsets[cloud + 1]):
            square = 0.0
            for j in range(points.shape[1]):
                square += (points[i, j] - means[cloud, j]) ** 2
            radii[cloud] = max(radii[cloud], square)
    return radii


@compiled()
def _gather(
    values: Floats, keys: Ints, mask: int, weights: Floats, offsets: Ints, members: Ints
) -> tuple[Floats, Floats]:
    ordered, shares = np.empty(values.shape), np.empty(values.shape)
    for row, cloud in enumerate(members):
        own = weights[offsets[cloud] : offsets[cloud + 1]]
        for i in range(len(own)):
            point = np.uint64(keys[row, i] & mask)
            ordered[row, i], shares[row, i] = values[row, point], own[point]
        ordered[row, len(own) :] = ordered[row, len(own) - 1]
        shares[row, len(own) :] = 0
    return ordered, shares


@compiled()
def _staircases(values: Floats, weights: Floats) -> Steps:
    at, drop, owner = np.empty(values.size), np.empty(values.size), np.empty(values.size, np.uint32)
    squares = np.empty(len(values))
    steps = np.uint64(0)
    for row in range(len(values)):
        previous, below, square = values[row, 0], 0.0, 0.0
        for i in range(values.shape[1]):
            value = values[row, i]
            at[steps], drop[steps], owner[steps] = below, previous - value, row
            steps += np.uint64(value != previous)  # Ties and padding make no step.
            below += weights[row, i]
            square += weights[row, i] * value**2
            previous = value
        squares[row] = square
    return Steps(at[:steps], drop[:steps], owner[:steps], values[:, 0].copy(), squares)


@compiled()
def aligned_zeros(rows: int, columns: int) -> Floats:
    """Return zeros whose rows start on cache lines, widened to a whole number of vector loops."""
    width = -(-columns // _LANES) * _LANES
    room = np.zeros(rows * width + 8)
    start = (8 - np.int64(room.ctypes.data // 8 % 8)) % 8
    return room[start : start + rows * width].reshape(rows, width)


@compiled(fastmath=REORDER_SUMS)
def add_products(y: Steps, x: Steps, products: Floats) -> None:
    """Add ∫Y_i X_j to ``products[i, j]``, which comes from :func:`aligned_zeros`.

    The loop is bound by memory traffic, so each pass over the slopes and intercepts serves two
    steps of ``y``, at u and v. The few steps of ``x`` between u and v are corrected one by one.
    """
    width = products.shape[1] // _LANES * _LANES  # Tells the compiler that there is no remainder.
    lines = aligned_zeros(2, width)
    slope, intercept = lines[0], lines[1]
    slope[: len(x.first)] = x.first
    passed = np.uint64(0)
    for k in range(0, len(y.at), 2):
        m = min(k + 1, len(y.at) - 1)
        u, u_drop, u_row = y.at[k], y.drop[k], y.owner[k]
        v, v_drop, v_row = y.at[m], y.drop[m] * (m - k), y.owner[m]
        while passed < len(x.at) and x.at[passed] < v:
            at, drop, column = x.at[passed], x.drop[passed], x.owner[passed]
            slope[column] -= drop
            intercept[column] += drop * at
            products[u_row, column] -= u_drop * drop * max(at - u, 0.0)
            passed += np.uint64(1)
        if u_row == v_row:  # Overlapping rows would send the loop below down its scalar path.
            moment, total = u_drop * u + v_drop * v, u_drop + v_drop
            for j in range(width):
                products[u_row, j] += moment * slope[j] + total * intercept[j]
            continue
        for j in range(width):
            a, b = slope[j], intercept[j]
            products[u_row, j] += u_drop * (a * u + b)
            products[v_row, j] += v_drop * (a * v + b)
