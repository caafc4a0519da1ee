"""The test behind the search: count the events in every pair of windows, and pay for all the tries.

The windows are fixed before the events are paired, so Šidák's correction holds for the best of them.
Nothing is drawn at random, and the result depends on the events alone.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from .._checks import Floats
from .mixing import BinnedEvents, Count, MixedEvents
from .mjj import global_log_p
from .peaks import Windows, best_windows, is_isolated, number_of_pairs


def significance(log_p: float) -> float:
    """Return the one-sided Z of a p-value that is given by its logarithm, or 0 if p is over ½."""
    return max(0.0, -float(ndtri_exp(min(log_p, 0.0))))


@dataclass(frozen=True)
class Excess:
    """The pair of ``windows`` in which some events most exceed the background, and their ``count``."""

    values: Floats
    kinematics: Floats | None
    events: BinnedEvents
    mixed: MixedEvents
    windows: Windows
    count: Count

    @classmethod
    def largest(cls, values: Floats, kinematics: Floats | None, edges: Floats) -> Excess:
        """Search (N, 2) values, in bins with these edges."""
        events = BinnedEvents.of(values, kinematics, edges)
        mixed = events.mixed(np.arange(len(values)))
        # A peak far out in the tail pulls the trend toward itself, which leaves false excesses
        # elsewhere. So a peak that is plain without the trend comes first.
        windows = best_windows(mixed.counts, mixed.mean)
        if not is_isolated(mixed.counts, mixed.mean, windows):
            windows = best_windows(mixed.counts, mixed.expected)
        count = mixed.count(windows.region(len(edges) - 1))
        return cls(values, kinematics, events, mixed, windows, count)

    @property
    def region(self) -> Floats:
        """1 for the bins that were counted, and 0 for the others."""
        return self.windows.region(len(self.mixed.counts))

    @property
    def tries(self) -> int:
        """How many pairs of windows were tried."""
        return number_of_pairs(len(self.mixed.counts))

    def log_p(self, searches: int = 1) -> float:
        """Return the logarithm of the p-value, if this was the best of so many ``searches``."""
        return global_log_p(self.count.log_p, self.tries * searches)

    def z(self, searches: int = 1) -> float:
        """Return the same as a significance."""
        return significance(self.log_p(searches))
