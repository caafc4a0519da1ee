"""Turn a detector's scores into p-values, by their rank among the fitted items' scores.

That rank is a p-value only if each fitted item is scored as a new one would be. So an item is
scored without its copies, which would vouch for it, in a scale that it did not help to set
(:mod:`.own_scale`), and with no more points than the cloud that it is compared with.

The work is done on the *squared score*, a rising function of the score that behaves like a squared
distance. The sampling noise of a cloud of s points adds about a constant over s to that.
"""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._checks import Floats, Ints
from .._screening.repeats import Copies
from ..clouds import Clouds
from .own_scale import Moments, inflation, inflation_of_normal_scores, own_moments

_STEP = np.sqrt(2)  # Clouds are subsampled by powers of this, and scaled to the sizes between.
_SAME_SIZE = 0.02
_LARGE = 4000
_TIE = 1e-9


class Scorer(Protocol):
    """What the calibration needs of a fitted detector."""

    anomaly_scores_: Floats
    n_jobs: int | None

    def _held_out(self, stand_ins: Clouds | None, originals: Ints) -> Floats:
        """Score each fitted item, or a stand-in for each, with it and its copies left out."""

    def _squared(self, scores: Floats) -> Floats:
        """Apply a rising function that makes scores behave like squared distances."""

    def _squared_at(self, squares: Floats) -> Floats:
        """Return that function for items with these squared distances to the fitted ones."""


class Calibration:
    """The scores that a detector's new scores are ranked among. All is computed on first use.

    ``sample`` holds the fitted clouds or rows. For a distance matrix it holds a few of its columns,
    and ``coordinates`` is False. Items of one of the ``subjects`` count as copies of each other.
    """

    def __init__(
        self,
        detector: Scorer,
        sample: Clouds | Floats,
        seed: int,
        *,
        coordinates: bool,
        subjects: Ints | None = None,
    ) -> None:
        self.detector, self.sample, self.seed, self.coordinates = (
            detector,
            sample,
            seed,
            coordinates,
        )
        self.subjects = subjects
        self._steps: dict[int, Floats] = {}

    @cached_property
    def originals(self) -> Ints:
        """For each item, the first of those that are one piece of evidence with it."""
        first = Copies.among(self.sample).originals
        if self.subjects is None:
            return first
        n = len(first)
        links = (
            np.tile(np.arange(n), 2),
            np.r_[first, np.unique(self.subjects, return_index=True)[1][self.subjects]],
        )
        sets = connected_components(coo_array((np.ones(2 * n), links), (n, n)), directed=False)[1]
        return np.unique(sets, return_index=True)[1][sets]

    @cached_property
    def counted(self) -> Ints:
        """One of each set of copies, since they are one piece of evidence."""
        return np.unique(self.originals)

    @cached_property
    def own_moments(self) -> Moments | None:
        return own_moments(self.sample) if self.coordinates else None

    @cached_property
    def held_out(self) -> Floats:
        """Each fitted item's squared score against the items that are not its copies."""
        scores = self.detector.anomaly_scores_
        if self.subjects is None and len(self.counted) < len(scores):
            scores = self.detector._held_out(None, self.originals)
        return self.detector._squared(scores)

    @cached_property
    def _inflation(self) -> Floats:
        squared, n_jobs = self.detector._squared_at, self.detector.n_jobs
        factors = inflation_of_normal_scores(self.sample, self.held_out, self.originals, squared)
        if self.own_moments is not None:
            factors *= inflation(self.sample, self.own_moments, self.originals, squared, n_jobs)
        return factors

    def p_values(self, scores: Floats, sizes: Ints | None) -> Floats:
        """Return the p-values of new items, of these sizes if sizes are to be matched."""
        higher = self._at_least(self.detector._squared(scores), sizes, self._inflation)
        return (1 + higher) / (len(self.counted) + 1)

    def ranks(self, sizes: Ints | None) -> Floats:
        """Return the share of the fitted items that score at least as high as each of them."""
        if sizes is None or np.ptp(sizes) <= _SAME_SIZE * sizes.min():
            own = self.detector._squared(self.detector.anomaly_scores_)
            return _count_at_least(own, own, np.ones(len(own))) / len(own)
        higher = self._at_least(self.held_out, sizes, np.ones(len(sizes)))
        return np.maximum(higher, 1) / len(self.counted)

    def _at_least(self, squared: Floats, sizes: Ints | None, factors: Floats) -> Floats:
        """Count the fitted items that are at least as odd. A set of copies adds up to one."""
        shares = 1 / np.bincount(self.originals)[self.originals]
        if sizes is None:
            return _count_at_least(self.held_out * factors, squared, shares)
        counts = np.empty(len(sizes))
        for size in np.unique(sizes):
            null = self._at_size(size) * factors
            counts[sizes == size] = _count_at_least(null, squared[sizes == size], shares)
        return counts

    def _at_size(self, size: int) -> Floats:
        """Return the squared score that each fitted cloud would have with ``size`` points."""
        assert isinstance(self.sample, Clouds)
        own, result = self.sample.sizes, self.held_out.copy()
        change = 1 / size - 1 / own
        larger, smaller = own > size * (1 + _SAME_SIZE), own < size * (1 - _SAME_SIZE)
        steps = np.maximum(1, np.round(np.abs(np.log(own / size)) / np.log(_STEP))).astype(np.int64)
        if own.min() >= _LARGE:  # Each step is slow here, and the noise is a small part of a score.
            steps += steps % 2
        for step in np.unique(steps[larger]):
            chosen = larger & (steps == step)
            result[chosen] += self._noise(step)[chosen] * change[chosen]
        if smaller.any():
            # A cloud cannot be grown. It loses the typical noise and keeps its own scatter, which
            # errs towards large p-values.
            typical = np.median(self._noise(min(steps[smaller].max(), 2)))
            result[smaller] += max(typical, 0) * change[smaller]
        return result

    def _noise(self, step: int) -> Floats:
        """Return each cloud's rise in squared score per unit of 1/size, measured by subsampling."""
        assert isinstance(self.sample, Clouds)
        if step not in self._steps:
            own = self.sample.sizes
            sizes = np.clip(np.round(own / _STEP**step), 1, np.maximum(own - 1, 1)).astype(np.int64)
            rng = np.random.default_rng([self.seed, step])
            scores = self.detector._held_out(
                self.sample.subsample(sizes, random_state=rng), self.originals
            )
            rise = self.detector._squared(scores) - self.held_out
            change = 1 / sizes - 1 / own
            self._steps[step] = np.divide(rise, change, out=np.zeros_like(rise), where=change > 0)
        return self._steps[step]


def _count_at_least(null: Floats, values: Floats, shares: Floats) -> Floats:
    order = np.argsort(null)
    above = np.append(np.cumsum(shares[order][::-1])[::-1], 0).round(6)
    # Values that differ by rounding alone are ties.
    return above[np.searchsorted(null[order], values - _TIE * np.abs(values))]
