"""What all views have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats
from .contrast import Contrast
from .finding import Finding

#: Rows and their weights.
Weighted: TypeAlias = tuple[Floats, Floats]
#: For each nuisance parameter, the reference at −1, 0 and +1.
Varied: TypeAlias = Sequence[Sequence[Weighted]]

#: A view offers at most this many leads.
MOST_LEADS = 10


@dataclass(frozen=True)
class View:
    """One statistic, with its ``weight`` in the combined p-value.

    It is the ``largest`` of many squared standardised differences, or else their sum. A greedy
    search varies in how well it does, which widens its distribution but not the far tail of it. The
    scale of that ``tail``, over the scale of the bulk, was measured on tens of thousands of toys.
    """

    name: str
    weight: float = 1.0
    largest: bool = True
    tail: float = 1.0


@dataclass(frozen=True, eq=False)
class Sides:
    """The two samples that a finding describes. Both sets of weights have the data's total."""

    names: Sequence[str]
    data: Weighted
    reference: Weighted

    def each(self, measure: Callable[[Floats, Floats], float]) -> tuple[float, float]:
        """Measure the data, and then the reference."""
        return float(measure(*self.data)), float(measure(*self.reference))


@dataclass(frozen=True, eq=False)
class Lead:
    """Something that a view has seen, with its Z² as ``t``. The toys have yet to judge it."""

    view: View
    t: float
    columns: tuple[int, ...]
    describe: Callable[[Sides], Finding]


@dataclass(frozen=True, eq=False)
class Look:
    """The ``t`` of each view of a family. Its ``leads`` are only worked out for the data."""

    t: list[float]
    leads: Callable[[], Iterator[Lead]]


class Family(ABC):
    """Views that share their sums. Its constructor sets scales and bins, and :meth:`on` its rows."""

    views: tuple[View, ...]

    @abstractmethod
    def on(self, table: Floats, weights: Floats) -> Self:
        """Return this family, ready for contrasts among the rows of a ``table``."""

    @abstractmethod
    def beside(self, table: Floats) -> Self:
        """Return this family with further rows, which are no part of the reference."""

    @abstractmethod
    def look(self, contrast: Contrast) -> Look:
        """Return what the views see in one contrast."""


class Encoded(Family):
    """A family that keeps its ``rows`` in its own form, with each one's weight and its square."""

    rows: NDArray[Any]
    weights: NDArray[Any]

    @abstractmethod
    def encode(self, table: Floats) -> NDArray[Any]:
        """Return the rows of a table as this family sees them."""

    @abstractmethod
    def summarise(self) -> None:
        """Compute the sums over all rows, which every contrast shares."""

    def on(self, table: Floats, weights: Floats) -> Self:
        family = copy(self)
        family.rows = self.encode(table)
        family.weights = np.column_stack([weights, weights**2]).astype(np.float32)
        family.summarise()
        return family

    def beside(self, table: Floats) -> Self:
        family = copy(self)
        family.rows = np.concatenate([self.rows, self.encode(table)])
        family.weights = np.pad(self.weights, [(0, len(table)), (0, 0)])
        return family


def highest(t: Floats, most: int = MOST_LEADS) -> NDArray[np.intp]:
    """Return the places of the largest few values, largest first."""
    return np.argsort(-t, kind="stable")[:most]


def excess_squared(chi_squares: Floats, freedom: Floats) -> Floats:
    """Return the Z² of each χ² that is above its mean, since its cube root is nearly Gaussian."""
    freedom = np.maximum(freedom, 1)
    variance = 2 / (9 * freedom)
    return np.maximum(np.cbrt(chi_squares / freedom) - 1 + variance, 0) ** 2 / variance
