"""Which of many items are odd, from p-values that all come from one reference.

Such p-values are discrete, and they move together: a tame reference makes all of them small. The
procedure of Benjamini and Hochberg still keeps its rate, on average over references (Bates, Candès,
Lei, Romano and Sesia, "Testing for outliers with conformal p-values", 2023).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import hypergeom

from .._checks import Floats, Ints

LEVEL = 0.05
_RATES = (0.1, 0.2, 0.25)
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class Discoveries:
    """The items that are ``odd`` at a false-discovery ``rate``.

    Each of ``q_values`` is the lowest rate at which its item would be listed. ``p_value`` is for
    the claim that all items are normal, and no item is odd unless that is at most 5%. It takes the
    ``fewest`` people at the smallest possible p-value to get there, which is None if all are too few.
    """

    odd: NDArray[np.bool_]
    rate: float
    q_values: Floats
    p_value: float
    fewest: int | None


def discoveries(p_values: Floats, references: int, people: Ints) -> Discoveries:
    """Find the odd items. ``people`` numbers each item's person from 0, and a person counts once.

    The rate depends on the number of ``references`` alone. It is the lowest of 10%, 20% and 25% at
    which a tenth of the items can be found, and otherwise 25%. One person is judged at 5%.

    >>> p_values = np.r_[np.full(8, 0.01), np.linspace(0.1, 1, 32)]
    >>> found = discoveries(p_values, 99, np.arange(40))
    >>> int(found.odd.sum()), found.rate, found.fewest
    (8, 0.1, 4)
    """
    tubes, places = np.bincount(people), references + 1
    n, order = len(tubes), np.argsort(p_values)
    ordered, counted = p_values[order], np.cumsum(1 / tubes[people][order])
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate((n * ordered / counted)[::-1])[::-1]
    if n == 1:
        odd = q_values <= LEVEL * _ROUNDING
        return Discoveries(odd, LEVEL, q_values, q_values.min(), 1 if places >= 20 else None)
    rate = next((each for each in _RATES if places * each >= 10), _RATES[-1])

    # If all are normal, the items and the references are in random order. So the number of items
    # above the j-th highest reference is hypergeometric. Each j gets a part of the 5%.
    ranks = 2 ** np.arange(int(max(rate * places, 1)).bit_length())
    above = np.r_[0, counted * _ROUNDING][ordered.searchsorted(ranks / places * _ROUNDING)] // 1
    tails = hypergeom.sf(above - 1, n + references, n, above + ranks - 1)
    penalties = ranks * np.sum(1 / ranks)
    p_value = min(float(np.min(np.where(above > 0, tails, 1) * penalties)), 1.0)

    some = np.arange(n)
    all_on_top = np.cumprod((n - some) / (n + references - some))
    enough = (all_on_top * penalties[0] <= LEVEL) & (n <= rate * places * (some + 1) * _ROUNDING)
    odd = (q_values <= rate * _ROUNDING) & (p_value <= LEVEL)
    return Discoveries(
        odd, rate, q_values, p_value, int(enough.argmax()) + 1 if any(enough) else None
    )
