"""One place where two samples differ, as numbers and as a sentence."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from ..._checks import Floats

Kind: TypeAlias = Literal["region", "level", "spread", "correlation", "dependence", "residual"]

#: A limit in other units shows a step of its region's width, kept between these on the tested scale.
_STEPS = 1e-5, 1e-2


@dataclass(frozen=True)
class Finding:
    """A difference that the toys support. Print it to read it as a sentence.

    ============  ===================================  ==========================================
    ``kind``      What differs                         What ``observed`` and ``expected`` are
    ============  ===================================  ==========================================
    region        the events within the ``limits``     numbers of events
    level         where a column's values lie          their means
    spread        how widely they scatter              their standard deviations
    correlation   how two columns rise together        correlations of their ranks
    dependence    how one's spread follows the other   none
    residual      the relation between the columns     none: ``change`` may blame the first
    ============  ===================================  ==========================================

    ``limits`` holds a (low, high) for each column of a region. An open end is infinite, and a
    single code has low = high. ``z`` is the finding's significance, allowing for all that was tried.
    ``basis`` says how a mean or a standard deviation differs from the column's plain one, if it does.

    >>> print(Finding("region", ("m1", "m2"), 5.1, 85, 12.2, ((460, 540), (-np.inf, 120))))
    460 < m1 < 540 and m2 < 120: 85 events where 12 were expected
    """

    kind: Kind
    columns: tuple[str, ...]
    z: float
    observed: float = np.nan
    expected: float = np.nan
    limits: tuple[tuple[float, float], ...] = ()
    change: str = ""
    basis: tuple[str, ...] = ()

    def in_units(self, units: Mapping[str, Callable[[Floats], Floats]]) -> Finding:
        """Undo each column's transform. ``units`` holds a rising function for each column's name."""
        if self.kind in ("level", "spread"):
            convert, both = units[self.columns[0]], np.array([self.observed, self.expected])
            slopes, basis = 2 * np.diff(convert(np.array([0, 0.5, 1]))), self.basis
            linear = np.isclose(slopes[0], slopes[1], atol=0)
            if self.kind == "level":
                both, scale = convert(both), "taken on the transformed scale and converted back"
            else:
                both, scale = both * (slopes[0] if linear else 1), "on the transformed scale"
            basis += () if linear else (scale,)
            return replace(self, observed=float(both[0]), expected=float(both[1]), basis=basis)
        if self.kind != "region":
            return self
        limits = np.array(self.limits, dtype=float)
        for name, ends in zip(self.columns, limits, strict=True):
            closed = np.isfinite(ends)
            converted = units[name](ends[closed])
            if not np.array_equal(converted, ends[closed]):
                nearby = units[name](ends[closed] + np.clip(ends[1] - ends[0], *_STEPS))
                decimals = np.maximum(list(map(_decimals, converted, nearby)), 0)
                ends[closed] = list(map(round, converted.tolist(), decimals.tolist()))
        return replace(self, limits=tuple((low, high) for low, high in limits.tolist()))

    def __str__(self) -> str:
        first, others = self.columns[0], " and ".join(self.columns[1:])
        observed, expected = self.observed, self.expected
        basis = f" ({', '.join(self.basis)})" if self.basis else ""
        if self.kind == "region":
            where = " and ".join(map(_range, self.columns, self.limits))
            events = "1 event" if round(observed) == 1 else f"{round(observed):,} events"
            usual = f"{expected:,.0f}" if expected >= 10 else f"{expected:.1f}"
            if expected < 0.1:
                usual = "fewer than 0.1" if expected else "none"
            return f"{where}: {events} where {usual} were expected"
        if self.kind == "level":
            way = "higher" if observed > expected else "lower"
            seen, usual = _apart(observed, expected)
            return f"{first} is {way}: its mean is {seen} where {usual} was expected{basis}"
        if self.kind == "spread":
            how = "many times as large as"
            if observed < 3 * expected:
                way = "larger" if observed > expected else "smaller"
                how = f"{abs(observed / expected - 1):.0%} {way} than"
            return f"{first} has a standard deviation {how} expected{basis}"
        if self.kind == "correlation":
            seen, usual = _apart(observed, expected)
            pair = f"{first} and {others}"
            return f"{pair} have a rank correlation of {seen} where {usual} was expected"
        if self.kind == "dependence":
            return f"the spread of {first} depends on {others} otherwise than expected"
        if not self.change:
            names = ", ".join(self.columns[:-1])
            return f"the relation between {names} and {self.columns[-1]} has changed"
        return f"{first} {self.change} for given values of {others}"


def _range(name: str, limits: tuple[float, float]) -> str:
    low, high = (_number(value, 15) for value in limits)
    if low == high:
        return f"{name} = {low if limits[0] % 1 == 0 else _number(limits[0], 7)}"
    if np.isinf(limits[0]):
        return f"{name} < {high}"
    return f"{name} > {low}" if np.isinf(limits[1]) else f"{low} < {name} < {high}"


def _number(value: float, digits: int) -> str:
    digits = max(digits, min(len(f"{abs(value):.0f}"), 16))
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def _decimals(first: float, second: float) -> int:
    """Return how many decimals reach the second digit of two numbers' difference."""
    return 1 - int(np.floor(np.log10(abs(first - second) or 1.0)))


def _apart(first: float, second: float) -> tuple[str, str]:
    """Write two numbers to the second digit of their difference."""
    decimals = _decimals(first, second)
    return _number(round(first, decimals), 15), _number(round(second, decimals), 15)
