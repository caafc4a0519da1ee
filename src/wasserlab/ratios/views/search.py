"""The compiled search for the range or the box of bins in which two samples differ most.

Each row brings a signed weight a and its square, as a contrast gives them. A ``rule`` holds that
contrast's skew, its least variance, its whole variance and, if its rows are counted, what a typical
reference row weighs. A box has a row (column, first bin, end) for each of its columns.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numba import boolean
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from ..._compiled import compiled

Array: TypeAlias = NDArray[Any]
Rule: TypeAlias = tuple[float, float, float, float]
#: Each row's bins, their :func:`bitmaps`, and each row's a and a².
Rows: TypeAlias = tuple[Array, Array, Floats]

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


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    """Return the place of the lowest bit that is set in a word."""

    def count_trailing_zeros(context: Any, builder: Any, _: Any, words: Any) -> Any:
        return builder.cttz(words[0], context.get_constant(boolean, False))

    return word(word), count_trailing_zeros


@compiled(inline="always")
def _variance(difference: float, squares: float, rule: Rule) -> float:
    """Return the variance of a region's difference, or infinity if it is too small to judge."""
    skew, least, whole, _ = rule
    inside = max(squares - skew * difference, squares * (1 / 3))
    variance = inside * (1 - inside * (1 / whole))
    return variance if variance > least + 1e-3 else np.inf


@compiled()
def deviances(sums: Floats, rule: Rule) -> Floats:
    """Return Z² of each region, from a row that holds its Σ a and Σ a².

    Counted rows have a binomial likelihood, and others a Gaussian one.
    """
    skew, least, whole, ratio = rule
    t = np.zeros(len(sums))
    for k in range(len(sums)):
        difference, squares = sums[k, 0], sums[k, 1]
        if ratio:
            both = _counted(difference, squares, ratio) + _counted(
                -difference, whole - squares, ratio
            )
            t[k] = 2 * max(both, 0)
        else:
            inside = max(squares - skew * difference, squares / 3)
            variance = inside * (1 - inside / whole)
            t[k] = difference**2 / max(variance, 1e-9) if variance > least else 0
    return t


@compiled()
def _counted(difference: float, squares: float, ratio: float) -> float:
    """Return the log-likelihood that a region gains by having its own share of data."""
    data = max(squares + ratio * difference, 0) / (1 + ratio)
    reference = max(squares - difference, 0) / (ratio * (1 + ratio))
    share = max(data + reference, 1e-9) / (1 + ratio)
    of_data = data * np.log(data / (share * ratio)) if data else 0.0
    return of_data + (reference * np.log(reference / share) if reference else 0.0)


@compiled()
def histograms(bins: Array, rows: Ints, values: Floats) -> Floats:
    """Sum the two ``values`` of each of the ``rows``, in each bin of each column."""
    sums = np.zeros((bins.shape[1], BINS, 2))
    for k in range(len(rows)):
        row, a, square = np.uint64(rows[k]), values[k, 0], values[k, 1]
        for j in range(bins.shape[1]):
            b = bins[row, j]
            sums[j, b, 0] += a
            sums[j, b, 1] += square
    return sums


@compiled()
def cumulative(sums: Floats, variance: float) -> tuple[Ints, Floats]:
    """Return each column's range up to its largest gap, and Cramér and von Mises's statistic.

    That is scaled so that its tail is the one of a Z².
    """
    boxes, t = np.zeros((len(sums), 1, 3), np.int64), np.zeros(len(sums))
    for j in range(len(sums)):
        gap, largest, boxes[j, 0, 0] = 0.0, -1.0, j
        for b in range(BINS):
            gap += sums[j, b, 0]
            t[j] += (np.pi * gap / variance) ** 2 * sums[j, b, 1]
            if gap**2 > largest:
                largest, boxes[j, 0, 2] = gap**2, b + 1
    return boxes, t


@compiled()
def best_ranges(sums: Floats, rule: Rule) -> tuple[Array, Floats, Floats]:
    """Return each column's best range, the two sums in it, and its Z²."""
    d = len(sums)
    limits, inside, scores = np.zeros((d, 2), np.uint8), np.zeros((d, 2)), np.zeros(d)
    below, each = np.zeros((BINS + 1, 2)), np.empty((3, len(RANGES)))
    differences, squares, variances = each[0], each[1], each[2]
    for j in range(d):
        for b in range(BINS):
            below[b + 1, 0] = below[b, 0] + sums[j, b, 0]
            below[b + 1, 1] = below[b, 1] + sums[j, b, 1]
        for k in range(len(RANGES)):
            first, end = RANGES[k, 0], RANGES[k, 1]
            differences[k] = below[end, 0] - below[first, 0]
            squares[k] = below[end, 1] - below[first, 1]
        for k in range(len(RANGES)):  # In a loop of its own, this takes vector instructions.
            variances[k] = _variance(differences[k], squares[k], rule)
        best, chosen = 1e-12, 0
        for k in range(len(RANGES)):
            if differences[k] ** 2 > best * variances[k]:  # Ties go to the first.
                best, chosen = differences[k] ** 2 / variances[k] * (1 + 1e-6), k
        limits[j, 0], limits[j, 1] = RANGES[chosen, 0], RANGES[chosen, 1]
        inside[j, 0], inside[j, 1], scores[j] = differences[chosen], squares[chosen], best
    return limits, inside, scores


@compiled()
def grids(bins: Array, rows: Ints, values: Array) -> Array:
    """Sum the two ``values`` of each of the ``rows``, by pair of columns and cell."""
    d = bins.shape[1]
    cells = np.empty((d, len(rows)), np.uint8)
    for k in range(len(rows)):
        for j in range(d):
            cells[j, k] = bins[np.uint64(rows[k]), j] // CELL
    sums, pair = np.zeros((d * (d - 1) // 2, CELLS * CELLS, 2)), 0
    for i in range(d):
        for j in range(i + 1, d):
            grid, first, second = sums[pair], cells[i], cells[j]
            for k in range(len(rows)):
                cell, a, square = np.uint8(first[k] * CELLS + second[k]), values[k, 0], values[k, 1]
                grid[cell, 0] += a
                grid[cell, 1] += square
            pair += 1
    return sums.reshape(-1, CELLS, CELLS, 2)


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
def bitmaps(bins: Array) -> Array:
    """Return a bitmap index: for each column and bin, one bit a row that says if it lies below."""
    below = np.zeros((bins.shape[1], BINS + 1, (len(bins) + 63) // 64), np.uint64)
    for row in range(len(bins)):
        for j in range(bins.shape[1]):
            below[j, bins[row, j] + 1, row // 64] |= np.uint64(1) << np.uint64(row % 64)
    for j in range(len(below)):
        for b in range(BINS):
            for w in range(below.shape[2]):
                below[j, b + 1, w] |= below[j, b, w]
    return below


@compiled()
def everywhere(weights: Array, scales: tuple[float, float], rows: Ints, listed: Floats) -> Floats:
    """Return a and a² of every row, from the rows' own ``weights`` and a contrast's other parts."""
    values = np.empty(weights.shape)
    for i in range(len(weights)):
        values[i, 0], values[i, 1] = weights[i, 0] * scales[0], weights[i, 1] * scales[1]
    for k in range(len(rows)):
        values[rows[k], 0] += listed[k, 0]
        values[rows[k], 1] += listed[k, 1]
    return values


@compiled()
def _histograms_in(rows: Rows, box: Ints, but: int, columns: Any) -> Floats:
    """Return the ``columns``' histograms of the rows within all ranges of a ``box`` ``but`` one."""
    bins, below, values = rows
    marks = below[0, BINS].copy()
    for k in range(len(box)):
        if k != but:
            first, end = below[box[k, 0], box[k, 1]], below[box[k, 0], box[k, 2]]
            for w in range(len(marks)):
                marks[w] &= end[w] & ~first[w]
    sums = np.zeros((len(columns), BINS, 2))
    for w, word in enumerate(marks):
        while word:
            row = np.uint64(64 * w) + _lowest_bit(word)
            word &= word - np.uint64(1)
            a, square = values[row, 0], values[row, 1]
            for j in range(len(columns)):
                b = bins[row, np.uint64(columns[j])]
                sums[j, b, 0] += a
                sums[j, b, 1] += square
    return sums


@compiled()
def grown(rows: Rows, columns: Ints, seeds: Ints, rule: Rule) -> Ints:
    """Add to each of the ``seeds`` the range, in another of the ``columns``, that gains most."""
    boxes = np.empty((len(seeds), seeds.shape[1] + 1, 3), np.int64)
    for i in range(len(seeds)):
        seed, box, others = seeds[i], boxes[i], columns
        for k in range(len(seed)):
            box[k, 0], box[k, 1], box[k, 2] = seed[k, 0], seed[k, 1], seed[k, 2]
            others = others[others != seed[k, 0]]
        limits, _, scores = best_ranges(_histograms_in(rows, seed, len(seed), others), rule)
        j = np.argmax(scores)
        box[-1, 0], box[-1, 1], box[-1, 2] = others[j], limits[j, 0], limits[j, 1]
    return boxes


@compiled()
def refine(rows: Rows, boxes: Ints, rule: Rule) -> Floats:
    """Choose each range of each box again in turn, in place, and return the boxes' Z²."""
    sums = np.empty((len(boxes), 2))
    for i in range(len(boxes)):
        box = boxes[i]
        for k in range(len(box)):
            limits, inside, _ = best_ranges(_histograms_in(rows, box, k, (box[k, 0],)), rule)
            box[k, 1], box[k, 2] = limits[0, 0], limits[0, 1]
            sums[i, 0], sums[i, 1] = inside[0, 0], inside[0, 1]
    return deviances(sums, rule)
