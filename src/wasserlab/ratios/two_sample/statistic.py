"""What a test statistic must offer, so that it can be judged on the same toys as any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..._checks import Floats, Ints
from .profile import Outcome, Profile


@dataclass(frozen=True, eq=False)
class Split:
    """One comparison, of the data or of a toy, on a model's rows.

    The rows ``removed`` leave the reference, which then stands for ``expected`` events. They are
    the data too, unless ``data`` gives other rows, which the views see as ``table``. With an
    ``outcome``, nuisance parameters are fitted too. ``batches`` holds each row's, if they differ.
    """

    removed: Ints
    expected: float
    data: Floats | None = None
    table: Floats | None = None
    outcome: Outcome | None = None
    batches: Ints | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """A statistic's value t, and the coefficients ``beta`` of what it learned."""

    t: float
    beta: Floats
    converged: bool = True
    profile: Profile | None = None

    @property
    def pulls(self) -> tuple[float, ...]:
        return () if self.profile is None else tuple(self.profile.pulls.tolist())


class Statistic(Protocol):
    """Numbers that a difference makes large, computed alike for the data and for each toy."""

    def measure(self, splits: Sequence[Split]) -> tuple[Floats, bool]:
        """Return a row of t for each split of a batch, and whether every fit converged."""
