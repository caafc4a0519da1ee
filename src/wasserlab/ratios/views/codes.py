"""Views of whole-number columns as categories, such as a particle's code or a channel's number."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from .base import Encoded, Lead, Look, Sides, View, excess_squared, highest
from .contrast import Contrast
from .finding import Finding
from .search import deviances

CODE = View("the events with one whole-number code")
COLUMN = View("all codes of one column together", 0.5)
MOST_CODES, ROWS_A_CODE = 2000, 3


class Codes(Encoded):
    """Counts each code of the whole-number ``columns``. Unknown codes share a column's last bin."""

    def __init__(self, shaping: Floats, columns: Ints) -> None:
        self._codes: dict[int, Floats] = {}
        for j in columns[np.all(shaping[:, columns] % 1 == 0, axis=0)]:
            codes = np.unique(shaping[:, j])
            if 1 < len(codes) <= min(MOST_CODES, len(shaping) / ROWS_A_CODE):
                self._codes[int(j)] = codes
        self._sizes = np.array([len(codes) + 1 for codes in self._codes.values()], np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.views = (CODE, COLUMN) if self._codes else ()

    def encode(self, table: Floats) -> NDArray[Any]:
        bins = []
        for j, codes in self._codes.items():
            place = np.minimum(codes.searchsorted(table[:, j]), len(codes) - 1)
            bins.append(np.where(codes[place] == table[:, j], place, len(codes)))
        return (np.column_stack(bins) + self._starts).astype(np.int32)

    def _tally(self, rows: NDArray[Any], values: Floats) -> Floats:
        each = np.repeat(values, rows.shape[1], axis=0).T
        return np.column_stack([np.bincount(rows.ravel(), v, self._sizes.sum()) for v in each])

    def summarise(self) -> None:
        self._sums = self._tally(self.rows, self.weights)

    def look(self, contrast: Contrast) -> Look:
        listed = self._tally(self.rows[contrast.rows], contrast.values)
        sums = contrast.with_reference(listed, self._sums)
        t = deviances(sums, contrast.rule)
        # Less each code's share of the rows, the sum is a χ².
        total = np.add.reduceat(t * np.maximum(1 - sums[:, 1] / contrast.variance, 0), self._starts)
        whole = excess_squared(total, self._sizes.astype(np.float64) - 2)
        return Look([float(t.max()), float(whole.max())], partial(self._leads, t, whole))

    def _leads(self, of_codes: Floats, of_columns: Floats) -> Iterator[Lead]:
        each = np.split(of_codes, self._starts[1:])
        for (j, codes), t, whole in zip(self._codes.items(), each, of_columns, strict=True):
            for k in highest(t, 3):
                yield Lead(CODE, t[k], (j,), partial(_counted, j, codes, k))
            yield Lead(COLUMN, whole, (j,), partial(_counted, j, codes, int(t.argmax())))


def _counted(column: int, codes: Floats, place: int, sides: Sides) -> Finding:
    """Count one code. For the bin of unknown codes, that is the one that differs most."""
    values = sides.column(column)
    if place == len(codes):
        weights = np.where(np.isin(values, codes), 0, sides.signed())
        codes, which = np.unique(values, return_inverse=True)
        place = int(np.abs(np.bincount(which, weights)).argmax())
    elif len(codes) == 2 and np.isin(values, codes).all():  # Either code says it all.
        place = int(sides.rest_says_more(values == codes[0]))
    code = float(codes[place])
    counts = sides.counts(values == code)
    return Finding("region", (sides.names[column],), np.nan, *counts, ((code, code),))
