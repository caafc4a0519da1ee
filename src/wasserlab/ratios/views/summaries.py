"""Views of clouds, through each one's mean and spread in each column. They only say where."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..._checks import Floats
from ...clouds import Clouds
from .base import Lead, Look, Sides, Varied, View
from .contrast import Contrast
from .finding import Finding, Kind
from .moments import MEAN, Moments

SUMMARY = View("the clouds' mean or spread in one column")


def summaries(clouds: Clouds) -> Floats:
    """Return a row for each cloud: the mean of each column, and then each standard deviation."""
    starts, weights = np.cumsum(clouds.sizes) - clouds.sizes, clouds.all_weights[:, None]
    means = np.add.reduceat(weights * clouds.all_points, starts)
    away = clouds.all_points - np.repeat(means, clouds.sizes, axis=0)
    return np.hstack([means, np.sqrt(np.add.reduceat(weights * away**2, starts))])


class Summaries(Moments):
    """The largest change in one column of :func:`summaries`."""

    def __init__(self, shaping: Floats, varied: Varied) -> None:
        super().__init__(shaping, varied, pairs=False)
        self.views, self._columns = (SUMMARY,), shaping.shape[1] // 2

    def look(self, contrast: Contrast) -> Look:
        difference, variance = self._differences(contrast)
        squares = self._at(difference**2 / variance, MEAN)
        return Look([float(squares.max())], partial(self._leads, squares))

    def _leads(self, squares: Floats) -> Iterator[Lead]:
        for k, t in enumerate(squares):
            yield Lead(SUMMARY, t, (k % self._columns,), partial(self._described, k))

    def _described(self, k: int, sides: Sides) -> Finding:
        kind: Kind = "level" if k < self._columns else "spread"
        values = sides.each(lambda x, weights: np.average(x[:, k], weights=weights))
        return Finding(kind, (sides.names[k % self._columns],), np.nan, *values)
