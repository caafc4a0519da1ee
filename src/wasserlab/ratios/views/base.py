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
    """The two samples that a finding describes. Both sets of weights have the data's total.

    If the number of events is tested, ``expected_share`` is the expected total over the data's.
    """

    names: Sequence[str]
    data: Weighted
    reference: Weighted
    expected_share: float = 1.0

    def each(self, measure: Callable[[Floats, Floats], float]) -> tuple[float, float]:
        """Measure the data, and then the reference."""
        return float(measure(*self.data)), float(measure(*self.reference))

    def column(self, j: int) -> Floats:
        """Return the data's values, and then the reference's."""
        return np.append(self.data[0][:, j], self.reference[0][:, j])

    def signed(self, share: float = 1.0) -> Floats:
        """Return the data's weights, then minus a ``share`` of the reference's, in units of events."""
        return np.append(self.data[1], -share * self.reference[1]) / np.abs(self.data[1]).mean()

    def counts(self, marks: NDArray[np.bool_]) -> tuple[float, float]:
        """Return how many events the marked rows hold in the data, and how many were expected."""
        in_data, in_reference = np.split(marks, [len(self.data[1])])
        expected = self.expected_share * float(self.reference[1] @ in_reference)
        return float(self.data[1] @ in_data), expected

    def rest_says_more(self, marks: NDArray[np.bool_]) -> bool:
        """Whether the other rows differ more clearly than the marked ones, as a few beside most do."""
        a = self.signed(self.expected_share)
        inside, outside = a[marks], a[~marks]
        return bool(outside.sum() ** 2 * len(inside) > inside.sum() ** 2 * len(outside))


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
