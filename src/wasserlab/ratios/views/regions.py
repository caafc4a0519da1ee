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
from .base import Encoded, Lead, Look, View, excess_squared, highest
from .contrast import Contrast
from .limits import counted

CUMULATIVE = View("the cumulative distribution of one column", 2.0)
RANGE = View("the events in a range of one column")
GRID = View("the events on a grid of two columns", 0.5)
BOXES = (
    View("the events in a box of two columns", tail=0.85),
    View("the events in a box of three columns", 0.5, tail=0.8),
    View("the events in a box of four columns", 0.25, tail=0.75),
)

#: Boxes grow from so many of the best that have one column less, within so many columns.
SEEDS, MOST_FOR_BOXES = 2, 32
#: The shares of the rows below each edge. Bins hold 3% in the bulk, and less in the tails.
_BULK = special.ndtr(np.sqrt(2) * special.ndtri(np.arange(1, search.BINS - 4) / (search.BINS - 4)))
LEVELS = np.r_[1e-4, 5e-4, _BULK, 1 - 5e-4, 1 - 1e-4]


class Regions(Encoded):
    """Ranges and boxes of bins in some ``columns``. A common value has a bin to itself."""

    def __init__(self, shaping: Floats, columns: Ints) -> None:
        self.columns = columns
        edges = np.sort(shaping[:, columns], axis=0)[(LEVELS * len(shaping)).astype(int)].T
        as_next = np.diff(edges, append=np.inf) == 0
        first_of_run = as_next & (np.diff(edges, prepend=-np.inf) > 0)
        self._edges = np.where(first_of_run, np.nextafter(edges, -np.inf), edges)
        self._has_grids = 1 < len(columns) <= MOST_FOR_BOXES
        self.views = (CUMULATIVE, RANGE, *BOXES[: len(columns) - 1]) if len(columns) else ()
        if self._has_grids:
            self.views += (GRID,)

    def encode(self, table: Floats) -> NDArray[Any]:
        bins = [e.searchsorted(table[:, j]) for j, e in zip(self.columns, self._edges, strict=True)]
        return np.column_stack(bins).astype(np.uint8)

    def summarise(self) -> None:
        self._bitmaps, self._all = search.bitmaps(self.rows), np.arange(len(self.columns))
        everything = np.arange(len(self.rows)), self.weights.astype(np.float64)
        self._sums = search.histograms(self.rows, *everything)
        if self._has_grids:
            self._grids = search.grids(self.rows, *everything)
            self._pairs = np.column_stack(np.triu_indices(len(self.columns), 1))

    def beside(self, table: Floats) -> Self:
        family = super().beside(table)
        family._bitmaps = search.bitmaps(family.rows)
        return family

    def _candidates(self, contrast: Contrast) -> dict[View, tuple[Ints, Floats]]:
        """Return the boxes that each view has found, and their Z²."""
        listed, rule = (contrast.rows, contrast.values), contrast.rule
        sums = contrast.with_reference(search.histograms(self.rows, *listed), self._sums)
        limits, inside, _ = search.best_ranges(sums, rule)
        boxes, t = np.column_stack([self._all, limits])[:, None], search.deviances(inside, rule)
        candidates = {CUMULATIVE: search.cumulative(sums, contrast.variance), RANGE: (boxes, t)}
        if BOXES[0] not in self.views:
            return candidates
        rows = self.rows, self._bitmaps, search.everywhere(self.weights, contrast.scales, *listed)
        columns = highest(t, MOST_FOR_BOXES)
        for view in BOXES[: len(columns) - 1]:
            boxes = search.grown(rows, columns, boxes[highest(t, SEEDS)], rule)
            if view is BOXES[0] and self._has_grids:
                # A grid's best squares may show in neither column alone.
                grids = contrast.with_reference(search.grids(self.rows, *listed), self._grids)
                limits, scores, (chi_squares, cells) = search.best_squares(grids, rule)
                squares = np.dstack([self._pairs, limits])
                candidates[GRID] = squares, excess_squared(chi_squares, cells)
                boxes = np.concatenate([squares[highest(scores, SEEDS)], boxes])
            t = search.refine(rows, boxes, rule)
            candidates[view] = boxes, t
        return candidates

    def look(self, contrast: Contrast) -> Look:
        found = self._candidates(contrast)
        t = [max(found[view][1].tolist()) for view in self.views]
        return Look(t, partial(self._leads, found))

    def _leads(self, candidates: dict[View, tuple[Ints, Floats]]) -> Iterator[Lead]:
        for view, (boxes, t) in candidates.items():
            for k in highest(t) if boxes.shape[1] == 1 else highest(t, 1):
                limits = {}
                for j, first, end in sorted(boxes[k].tolist()):
                    edges = np.r_[-np.inf, self._edges[j], np.inf]
                    limits[int(self.columns[j])] = edges[first], edges[end]
                yield Lead(view, t[k], tuple(limits), partial(counted, limits))
