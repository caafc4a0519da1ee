"""The view of the number of events, for a test that is told how many to expect."""

from __future__ import annotations

from typing import Self

from ..._checks import Floats
from .base import Family, Look, View
from .contrast import Contrast

TOTAL = View("the number of events", 2.0, largest=False)


class Total(Family):
    """The Poisson deviance of the data's size. It has no place to name."""

    views = (TOTAL,)

    def on(self, table: Floats, weights: Floats) -> Self:
        return self

    def beside(self, table: Floats) -> Self:
        return self

    def look(self, contrast: Contrast) -> Look:
        return Look([contrast.yield_deviance], lambda: iter(()))
