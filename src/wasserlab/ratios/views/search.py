"""The compiled search for the range or the box of bins in which two samples differ most.

Each row brings a signed weight a and its square, as a contrast gives them. A ``rule`` holds that
contrast's skew, its least variance and its whole variance.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from ..._compiled import compiled

Array: TypeAlias = NDArray[Any]
Rule: TypeAlias = tuple[float, float, float]

BINS = 54
#: Pairs of columns are searched whole on a grid, each of whose cells spans this many bins.
CELL = 6
CELLS = BINS // CELL
MOST_COLUMNS = 4


def _ranges() -> Array:
    """Return the first bin and the end of each range. Wide ones need not start at every bin."""
    ranges = {(0, end) for end in range(1, BINS)} | {(first, BINS) for first in range(1, BINS)}
    for width, step in (1, 1), (2, 1), (3, 1), (4, 1), (6, 2), (8, 2), (11, 3), (15, 3), (21, 4):
        ranges |= {(first, first + width) for first in range(1, BINS - width, step)}
    return np.array(sorted(ranges), np.uint8)


RANGES = _ranges()


@compiled(inline="always")
def _variance(difference: float, squares: float, rule: Rule) -> float:
    """Return the variance of a region's difference, or infinity if it is too small to judge."""
    skew, least, whole = rule
    inside = max(squares - skew * difference, squares * (1 / 3))
    variance = inside * (1 - inside * (1 / whole))
    return variance if variance > least + 1e-3 else np.inf


@compiled()
def histograms(bins: Array, rows: Ints, values: Array) -> Floats:
    """Sum the two ``values`` of each of the ``rows``, by column and bin."""
    sums = np.zeros((bins.shape[1], BINS, 2))
    for k, row in enumerate(rows):
        first, second = values[k, 0], values[k, 1]
        for j in range(bins.shape[1]):
            sums[j, bins[row, j], 0] += first
            sums[j, bins[row, j], 1] += second
    return sums


@compiled()
def best_ranges(sums: Floats, rule: Rule) -> tuple[Array, Floats, Floats]:
    """Return each column's best range, the two sums in it, and its Z²."""
    d = len(sums)
    limits, inside, scores = np.zeros((d, 2), np.uint8), np.zeros((d, 2)), np.zeros(d)
    below = np.zeros((BINS + 1, 2))
    for j in range(d):
        for b in range(BINS):
            below[b + 1, 0] = below[b, 0] + sums[j, b, 0]
            below[b + 1, 1] = below[b, 1] + sums[j, b, 1]
        best, chosen = 1e-12, 0
        for k in range(len(RANGES)):
            difference = below[RANGES[k, 1], 0] - below[RANGES[k, 0], 0]
            variance = _variance(difference, below[RANGES[k, 1], 1] - below[RANGES[k, 0], 1], rule)
            if difference**2 > best * variance:
                best, chosen = difference**2 / variance * (1 + 1e-6), k  # Ties go to the first.
        scores[j] = best
        for side in range(2):
            limits[j, side] = RANGES[chosen, side]
            inside[j, side] = below[RANGES[chosen, 1], side] - below[RANGES[chosen, 0], side]
    return limits, inside, scores


@compiled()
def grids(bins: Array, rows: Ints, values: Array) -> Array:
    """Sum the two ``values`` of each of the ``rows``, by pair of columns and cell."""
    d = bins.shape[1]
    cells = np.empty((d, len(rows)), np.uint8)
    for k, row in enumerate(rows):
        for j in range(d):
            cells[j, k] = bins[row, j] // CELL
    # As one complex number, both values take a single addition.
    both = values[:, 0] + 1j * values[:, 1]
    sums, pair = np.zeros((d * (d - 1) // 2, CELLS * CELLS), np.complex128), 0
    for i in range(d):
        for j in range(i + 1, d):
            grid, first, second = sums[pair], cells[i], cells[j]
            for k in range(len(rows)):
                grid[np.uint8(first[k] * CELLS + second[k])] += both[k]
            pair += 1
    return sums.view(np.float64).reshape(-1, CELLS, CELLS, 2)


@compiled()
def best_squares(sums: Floats, rule: Rule) -> tuple[Array, Floats]:
    """Return the best square of one or four cells on each pair's grid, in bins, and its Z²."""
    limits, scores = np.zeros((len(sums), 2, 2), np.uint8), np.zeros(len(sums))
    for pair, grid in enumerate(sums):
        best = 1e-12
        for i in range(CELLS):
            for j in range(CELLS):
                difference, squares = grid[i, j, 0], grid[i, j, 1]
                for side in range(1, 3 if max(i, j) + 1 < CELLS else 2):
                    if side == 2:
                        difference += grid[i + 1, j, 0] + grid[i, j + 1, 0] + grid[i + 1, j + 1, 0]
                        squares += grid[i + 1, j, 1] + grid[i, j + 1, 1] + grid[i + 1, j + 1, 1]
                    variance = _variance(difference, squares, rule)
                    if difference**2 > best * variance:
                        best = difference**2 / variance * (1 + 1e-6)
                        limits[pair, 0, 0], limits[pair, 0, 1] = CELL * i, CELL * (i + side)
                        limits[pair, 1, 0], limits[pair, 1, 1] = CELL * j, CELL * (j + side)
        scores[pair] = best
    return limits, scores


@compiled()
def _inside(by_column: Array, box: Ints, but: int, marks: Array, rows: Ints) -> Ints:
    """Return the rows within all ranges of a ``box`` ``but`` one. The last two are workspace."""
    marks[:] = 1
    for k in range(len(box)):
        if k != but:
            bins, first, end = by_column[box[k, 0]], np.uint8(box[k, 1]), np.uint8(box[k, 2])
            for i in range(len(marks)):
                marks[i] &= (bins[i] >= first) & (bins[i] < end)
    count = np.uint64(0)
    for i in range(len(marks)):
        rows[count] = i
        count += np.uint64(marks[i])
    return rows[:count]


@compiled()
def grow(
    bins: Array, by_column: Array, values: Array, seed: Ints, rule: Rule
) -> tuple[Ints, Floats]:
    """Grow a box from a ``seed``: add the column that gains most, and choose each range again.

    A box has a row (column, first bin, end) for each of its columns. Return the box that was
    reached with 2, 3 and 4 columns, and the two sums in each.
    """
    most = min(MOST_COLUMNS, bins.shape[1])
    boxes, sums = np.zeros((most - 1, most, 3), np.int64), np.zeros((most - 1, 2))
    marks, space = np.empty(len(bins), np.uint8), np.empty(len(bins) + 1, np.int64)
    box = np.zeros((most, 3), np.int64)
    for k in range(len(seed)):
        box[k, 0], box[k, 1], box[k, 2] = seed[k, 0], seed[k, 1], seed[k, 2]
    for size in range(2, most + 1):
        if size > len(seed):
            rows = _inside(by_column, box[: size - 1], -1, marks, space)
            limits, _, scores = best_ranges(histograms(bins, rows, _taken(values, rows)), rule)
            for k in range(size - 1):
                scores[box[k, 0]] = -1
            j = np.argmax(scores)
            box[size - 1, 0], box[size - 1, 1], box[size - 1, 2] = j, limits[j, 0], limits[j, 1]
        for k in range(size):
            rows = _inside(by_column, box[:size], k, marks, space)
            column = by_column[box[k, 0]].reshape(-1, 1)
            limits, inside, _ = best_ranges(histograms(column, rows, _taken(values, rows)), rule)
            box[k, 1], box[k, 2] = limits[0, 0], limits[0, 1]
            sums[size - 2, 0], sums[size - 2, 1] = inside[0, 0], inside[0, 1]
        for k in range(size):
            for field in range(3):
                boxes[size - 2, k, field] = box[k, field]
    return boxes, sums


@compiled()
def _taken(values: Array, rows: Ints) -> Floats:
    taken = np.empty((len(rows), 2))
    for k, row in enumerate(rows):
        taken[k, 0], taken[k, 1] = values[row, 0], values[row, 1]
    return taken
