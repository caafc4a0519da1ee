"""Views of the range, or the box in a few columns, that has too many events or too few.

This is BumpHunter (Choudalakis, "On hypothesis testing, trials factor, hypertests and the
BumpHunter", 2011) in several dimensions. The toys are searched too, and so pay for the search.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..._checks import Floats, Ints
from . import search
from .base import Encoded, Lead, Sides, View, highest
from .contrast import Contrast
from .finding import Finding

RANGE = View("the events in a range of one column")
BOXES = (
    View("the events in a box of two columns"),
    View("the events in a box of three columns", 0.5),
    View("the events in a box of four columns", 0.5),
)

#: Boxes grow from so many of the best ranges, and of the best squares in two columns.
RANGE_SEEDS, SQUARE_SEEDS = 2, 3
MOST_FOR_SQUARES = 32
#: The shares of the rows below each edge. Bins hold 3% in the bulk, and less in the tails.
_BULK = special.ndtr(np.sqrt(2) * special.ndtri(np.arange(1, search.BINS - 4) / (search.BINS - 4)))
LEVELS = np.r_[1e-4, 5e-4, _BULK, 1 - 5e-4, 1 - 1e-4]
#: A limit may pass this share of a region's events, to reach a rounder number.
LEEWAY = 0.02


class Regions(Encoded):
    """Ranges and boxes of bins in some ``columns``. A common value has a bin to itself."""

    def __init__(self, shaping: Floats, columns: Ints) -> None:
        self.columns = columns
        edges = np.sort(shaping[:, columns], axis=0)[(LEVELS * len(shaping)).astype(int)].T
        as_next = np.diff(edges, append=np.inf) == 0
        first_of_run = as_next & (np.diff(edges, prepend=-np.inf) > 0)
        self._edges = np.where(first_of_run, np.nextafter(edges, -np.inf), edges)
        self.views = (RANGE, *BOXES)[: len(columns)]

    def encode(self, table: Floats) -> NDArray[Any]:
        bins = [e.searchsorted(table[:, j]) for j, e in zip(self.columns, self._edges, strict=True)]
        return np.column_stack(bins).astype(np.uint8)

    def summarise(self) -> None:
        everything = self.rows, np.arange(len(self.rows)), self.weights.astype(np.float64)
        self._sums = search.histograms(*everything)
        self._grids = None
        if len(self.views) > 1 and len(self.columns) <= MOST_FOR_SQUARES:
            self._grids = search.grids(*everything)
            self._pairs = np.column_stack(np.triu_indices(len(self.columns), 1))
        self._by_column = np.ascontiguousarray(self.rows.T)

    def beside(self, table: Floats) -> Self:
        family = super().beside(table)
        family._by_column = np.ascontiguousarray(family.rows.T)
        return family

    def _candidates(self, contrast: Contrast) -> list[tuple[Ints, Floats]]:
        """Return the boxes that each view has found, and their Z²."""
        rule = contrast.skew, contrast.least, contrast.variance
        listed = self.rows, contrast.rows, contrast.values
        sums = contrast.with_reference(search.histograms(*listed), self._sums)
        limits, inside, _ = search.best_ranges(sums, rule)
        ranges = np.column_stack([np.arange(len(limits)), limits])[:, None]
        t = contrast.deviance(inside)
        if len(self.views) == 1:
            return [(ranges, t)]
        seeds = list(ranges[highest(t)[: RANGE_SEEDS + SQUARE_SEEDS]])
        if self._grids is not None:
            sums = contrast.with_reference(search.grids(*listed), self._grids)
            squares, scores = search.best_squares(sums, rule)
            seeds[RANGE_SEEDS:] = [
                np.column_stack([self._pairs[k], squares[k]])
                for k in highest(scores)[:SQUARE_SEEDS]
            ]
        values = contrast.everywhere(self.weights)
        grown = [search.grow(self.rows, self._by_column, values, seed, rule) for seed in seeds]
        boxes, inside = (np.array(each) for each in zip(*grown, strict=True))
        of_boxes = contrast.deviance(inside).T
        return [(ranges, t), *((boxes[:, k, : k + 2], t) for k, t in enumerate(of_boxes))]

    def statistics(self, contrast: Contrast) -> list[float]:
        return [float(t.max()) for _, t in self._candidates(contrast)]

    def leads(self, contrast: Contrast) -> Iterator[Lead]:
        for view, (boxes, t) in zip(self.views, self._candidates(contrast), strict=True):
            for k in highest(t) if view is RANGE else highest(t)[:1]:
                limits = {}
                for j, first, end in sorted(boxes[k].tolist()):
                    edges = np.r_[-np.inf, self._edges[j], np.inf]
                    limits[int(self.columns[j])] = edges[first], edges[end]
                yield Lead(view, t[k], tuple(limits), partial(counted, limits))


def counted(limits: dict[int, tuple[float, float]], sides: Sides) -> Finding:
    """Round the ``limits`` of a region in each column, and count the events that it then holds."""
    values = np.concatenate([x[:, list(limits)] for x, _ in (sides.data, sides.reference)])
    low, high = np.array(list(limits.values())).T
    within = (values > low) & (values <= high)
    rounded = []
    for k, column in enumerate(values.T):
        others = np.delete(within, k, axis=1).all(axis=1)
        # Limits move to a gap between the box's neighbours, but an end is open only if no row is beyond.
        ends = [column[column <= low[k]], column[column > high[k]]]
        near = np.r_[column[others], [each.max() for each in ends[:1] if len(each)]]
        near = np.r_[near, [each.min() for each in ends[1:] if len(each)]]
        rounded.append(_rounded(np.sort(near), low[k], high[k]))
        first, last = rounded[k]
        within[:, k] = (column > first) & (column < last) if first < last else column == first
    in_data, in_reference = np.split(within.all(axis=1), [len(sides.data[0])])
    counts = float(sides.data[1] @ in_data), float(sides.reference[1] @ in_reference)
    return Finding("region", tuple(sides.names[j] for j in limits), np.nan, *counts, tuple(rounded))


def _rounded(ordered: Floats, low: float, high: float) -> tuple[float, float]:
    """Return round limits that enclose nearly the same of the ``ordered`` values."""
    first, end = ordered.searchsorted([low, high], "right")
    if end - first > 1 and ordered[first] == ordered[end - 1]:
        return float(ordered[first]), float(ordered[first])
    leeway = int(LEEWAY * (end - first))

    def between(place: int, otherwise: float) -> float:
        if not 0 < place < len(ordered):
            return otherwise
        below, above = max(place - 1 - leeway, 0), min(place + leeway, len(ordered) - 1)
        if np.any(np.diff(ordered[below : above + 1]) == 0):  # A limit must not land on a value.
            below, above = place - 1, place
        return _roundest(ordered[below], ordered[above])

    return between(first, -np.inf), between(end, np.inf)


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that lies well between two others.

    >>> _roundest(452.3, 471.0), _roundest(2, 3)
    (460.0, 2.5)
    """
    middle, reach = float(low + high) / 2, 0.49 * (high - low)
    digits = -int(np.log10(max(abs(low), abs(high)))) - 2
    while abs(round(middle, digits) - middle) > reach:
        digits += 1
    return round(middle, digits)
