"""Quantile functions fitted within fixed bins, which turns clouds of any size into vectors.

Write a quantile function as its least-squares fit, by a level or a line in each bin, plus a
remainder r. The two parts are orthogonal, so W₂² = ‖difference of fits‖² + ‖r_x − r_y‖².
"""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from .._checks import Floats
from .._compiled import compiled
from ..parallel import blocks
from .part import Part
from .sweep import sorted_keys, sorted_projections

_VALUES_FOR_ONE_CALL = 2**13  # With fewer projected points a cloud, Python's overhead would show.
_IN_CACHE = 2**17


def cosine_edges(bins: int) -> Floats:
    """Return edges on [0, 1] that lie closest in the tails, where quantile functions are steepest."""
    return (1 - np.cos(np.linspace(0, np.pi, bins + 1))) / 2


def binned(
    part: Part, directions: Floats, edges: Floats, precision: DTypeLike = np.float64
) -> tuple[Floats, Floats]:
    """Return the centred clouds' coordinates, and the mean of their ∫X² over the directions.

    The coordinates have the shape (2, clouds, directions, bins), with the levels first and then the
    slopes, in an orthonormal basis. Projections may be rounded to ``precision``, to sort faster.
    """
    clouds, members = part.clouds, part.members
    values = np.empty((2, len(part), len(directions), len(edges) - 1))
    squares = np.zeros(len(part))
    if part.sizes.min() * len(directions) < _VALUES_FOR_ONE_CALL:
        for t, direction in enumerate(directions):
            rows = sorted_projections(clouds, members, direction)
            squares += _fit(*rows, edges, values[:, :, t])
    else:
        for i, member in enumerate(members):
            cloud = clouds[member]
            centred = np.subtract(cloud.points.T, clouds.means[member, :, None], order="C")
            for few in blocks(len(directions), 1 + _IN_CACHE // len(cloud)):
                rows = _sorted_rows(directions[few] @ centred, cloud.weights, precision)
                squares[i] += _fit(*rows, edges, values[:, i, few]).sum()
    values /= np.sqrt(len(directions))
    return values, squares / len(directions)


def _sorted_rows(values: Floats, weights: Floats, precision: DTypeLike) -> tuple[Floats, Floats]:
    if np.ptp(weights):
        keys, mask = sorted_keys(values)
        return keys.view(np.float64), weights.take(keys & mask)
    values = values.astype(precision, copy=False)
    values.sort()
    return values, weights[None].copy()


@compiled(fastmath={"contract"})
def _fit(values: Floats, weights: Floats, edges: Floats, out: Floats) -> Floats:
    """Write each quantile function's coordinates to ``out``, and return its ∫X².

    One row of ``weights`` may serve all rows of ``values``.
    """
    widths, squares = edges[1:] - edges[:-1], np.empty(len(values))
    per_area, per_moment = widths**-0.5, np.sqrt(12 / widths**3)
    for row in range(len(values)):
        own, shares = values[row], weights[row % len(weights)]
        i, last = np.uint64(0), np.uint64(len(own) - 1)  # Unsigned indices need no check.
        end, square = shares[0], 0.0
        for j in range(len(widths)):
            at, stop = edges[j], edges[j + 1]
            middle, area, moment = (at + stop) / 2, 0.0, 0.0
            while end < stop and i < last:
                piece = own[i] * (end - at)
                area += piece
                moment += piece * ((end + at) / 2 - middle)
                square += piece * own[i]
                i, at = i + np.uint64(1), end
                end += shares[i]
            piece = own[i] * (stop - at)
            square += piece * own[i]
            out[0, row, j] = (area + piece) * per_area[j]
            out[1, row, j] = (moment + piece * ((stop + at) / 2 - middle)) * per_moment[j]
        squares[row] = square
    return squares
