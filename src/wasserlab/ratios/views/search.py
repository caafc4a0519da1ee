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
FULL_CELL = 2.0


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
def histograms(by_column: Array, columns: Ints, rows: Ints, values: Floats) -> Floats:
    """Sum the two ``values`` of each of the ``rows``, in each bin of some ``columns``."""
    sums = np.zeros((len(columns), BINS, 2))
    for j, column in enumerate(columns):
        bins, histogram = by_column[column], sums[j]
        for k in range(len(rows)):
            b = bins[np.uint64(rows[k])]
            histogram[b, 0] += values[k, 0]
            histogram[b, 1] += values[k, 1]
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
def grids(by_column: Array, rows: Ints, values: Array) -> Array:
    """Sum the two ``values`` of each of the ``rows``, by pair of columns and cell."""
    d = len(by_column)
    cells = np.empty((d, len(rows)), np.uint8)
    for j in range(d):
        for k, row in enumerate(rows):
            cells[j, k] = by_column[j, row] // CELL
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
def best_squares(sums: Floats, rule: Rule) -> tuple[Array, Floats, Floats]:
    """Return the best square of one or four cells on each pair's grid, in bins, and its Z².

    Also return each grid's χ², and the number of cells that are full enough to enter it.
    """
    limits, scores = np.zeros((len(sums), 2, 2), np.uint8), np.zeros(len(sums))
    chi_squares = np.zeros((2, len(sums)))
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
                    if side == 1 and FULL_CELL < variance < np.inf:
                        chi_squares[0, pair] += difference**2 / variance
                        chi_squares[1, pair] += 1
                    if difference**2 > best * variance:
                        best = difference**2 / variance * (1 + 1e-6)
                        limits[pair, 0, 0], limits[pair, 0, 1] = CELL * i, CELL * (i + side)
                        limits[pair, 1, 0], limits[pair, 1, 1] = CELL * j, CELL * (j + side)
        scores[pair] = best
    return limits, scores, chi_squares


@compiled()
def _inside(by_column: Array, box: Ints, but: int) -> Ints:
    """Return the rows within all ranges of a ``box`` ``but`` one."""
    marks, rows = np.ones(by_column.shape[1], np.uint8), np.empty(by_column.shape[1] + 1, np.int64)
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
def grown(
    by_column: Array, columns: Ints, values: Array, seed: Ints, rule: Rule
) -> tuple[Ints, Floats]:
    """Add to a ``seed`` the one of the ``columns`` that gains most, and return :func:`refined` of it.

    A box has a row (column, first bin, end) for each of its columns.
    """
    rows = _inside(by_column, seed, -1)
    sums = histograms(by_column, columns, rows, _taken(values, rows))
    limits, _, scores = best_ranges(sums, rule)
    box = np.empty((len(seed) + 1, 3), np.int64)
    for k in range(len(seed)):
        box[k, 0], box[k, 1], box[k, 2] = seed[k, 0], seed[k, 1], seed[k, 2]
        scores[columns == seed[k, 0]] = -1
    j = np.argmax(scores)
    box[-1, 0], box[-1, 1], box[-1, 2] = columns[j], limits[j, 0], limits[j, 1]
    return refined(by_column, values, box, rule)


@compiled()
def refined(by_column: Array, values: Array, seed: Ints, rule: Rule) -> tuple[Ints, Floats]:
    """Choose each range of a box again in turn, and return the box and the two sums in it."""
    box = seed.copy()
    for k in range(len(box)):
        rows = _inside(by_column, box, k)
        sums = histograms(by_column, box[k, :1].copy(), rows, _taken(values, rows))
        limits, inside, _ = best_ranges(sums, rule)
        box[k, 1], box[k, 2] = limits[0, 0], limits[0, 1]
    return box, inside[0]


@compiled()
def _taken(values: Array, rows: Ints) -> Floats:
    taken = np.empty((len(rows), 2))
    for k, row in enumerate(rows):
        taken[k, 0], taken[k, 1] = values[row, 0], values[row, 1]
    return taken
