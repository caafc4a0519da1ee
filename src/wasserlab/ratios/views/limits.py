"""Put a region into words: give it round limits, and count the events that it then holds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats
from ..._screening.extremes import single_precision
from .base import Sides
from .finding import Finding

#: Each rounder limit may lower a region's Z² to this share.
KEPT = 0.96


def counted(limits: dict[int, tuple[float, float]], sides: Sides) -> Finding:
    """Describe the region in which each column lies above its low limit, and not above its high one."""
    values, a = list(map(sides.column, limits)), sides.signed()
    box = [_in_gaps(column, *ends) for column, ends in zip(values, limits.values(), strict=True)]
    marks = np.array([within(column, *ends) for column, ends in zip(values, box, strict=True)])
    if len(box) == 1 and np.isinf(box[0]).any() and sides.rest_says_more(marks[0]):
        low, high = box[0]
        box, marks = [[high, np.inf] if np.isinf(low) else [-np.inf, low]], ~marks
    whole = float(a @ a)

    for k, (column, ends) in enumerate(zip(values, box, strict=True)):
        others = np.delete(marks, k, axis=0).all(axis=0)
        near, weights = column[others], a[others]
        inside = near[marks[k, others]]
        if len(inside) > 1 and not np.ptp(inside):
            ends[:] = inside[0], inside[0]
        for side in (0, 1) if ends[0] < ends[1] else ():
            least = KEPT * _z_squared(weights[within(near, *ends)], whole)
            for limit in _rounder(ends[side], 2 * side - 1):
                ends[side] = limit
                if _z_squared(weights[within(near, *ends)], whole) >= least:
                    break
        marks[k] = within(column, *ends)

    counts = sides.counts(np.logical_and.reduce(marks))
    needed = [k for k, ends in enumerate(box) if np.isfinite(ends).any()] or [0]
    names = tuple(sides.names[list(limits)[k]] for k in needed)
    return Finding("region", names, np.nan, *counts, tuple((box[k][0], box[k][1]) for k in needed))


def _in_gaps(column: Floats, *limits: float) -> list[float]:
    """Move each limit half way between the values on its two sides. It is infinite beyond them all."""
    moved = []
    for limit in limits:
        below = column.max(where=column <= limit, initial=-np.inf)
        moved.append(float(below + column.min(where=column > limit, initial=np.inf)) / 2)
    return moved


def within(column: Floats, low: float, high: float) -> NDArray[np.bool_]:
    """Mark the values between a finding's limits, which are open unless they name one code."""
    if low == high:
        return column == low
    # A value that was stored in single precision is on the limit that it stands for.
    on_limit = np.isin(column, single_precision(np.array([low, high])))
    return (column > low) & (column < high) & ~on_limit


def _z_squared(a: Floats, whole: float) -> float:
    """Return about the Z² of a region whose rows have the signed weights ``a``."""
    inside = max(a @ a - a.sum() / 2, 1e-9)
    return float(a.sum() ** 2 / inside / max(1 - inside / whole, 0.1))


def _rounder(limit: float, outwards: int) -> Iterator[float]:
    """Yield an open end, then numbers ever nearer to a ``limit`` with ever more digits, then itself."""
    yield outwards * np.inf
    if np.isfinite(limit):
        yield 0.0
        for digits in count(-int(np.floor(np.log10(abs(limit) or 1)))):
            nearest, step = round(limit, digits), 10.0**-digits
            yield nearest
            if nearest == limit:
                return
            yield round(nearest + step * np.sign(limit - nearest), digits)
