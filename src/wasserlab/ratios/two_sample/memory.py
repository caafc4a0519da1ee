"""Rows that resemble those just before them, as measurements in time do.

Such rows are fewer independent events than they seem, and toys that shuffle them fluctuate too little.
A sorted file, or one that lists several processes in turn, also has like rows side by side, but its
order means nothing. So the file is cut into segments, and only what happens within most of them counts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft, special, stats

from ..._checks import Floats

SEGMENTS = 10
SHORTEST_SEGMENT = 8
LONGEST_SEGMENT = 5000
FALSE_FINDS = 0.002  # The share of independent samples in which a memory is found.
SLIGHT = 0.04  # A smaller correlation of neighbours is harmless.
# Most stretches of so many rows lie within one kind, in a file that lists many in turn.
STRETCH = 40
LEAST_WITHIN = 0.3  # A drifting column has less than this share of its variance within segments.
SORTED = 0.9  # A column is sorted if this share of its steps go one way.


@dataclass(frozen=True)
class Memory:
    """The ``correlation`` of neighbouring rows in the worst column, and the ``lag`` at which it ends.

    It is ``endless`` if it lasts so long that the sample is too short to show its end. A sample
    is ``stepwise`` if it changes only in many sudden steps, between which its rows are independent.
    """

    correlation: float = 0.0
    lag: int = 0
    endless: bool = False
    stepwise: bool = False
    #: The places of the columns that have a memory.
    columns: tuple[int, ...] = ()

    @classmethod
    def of(cls, rows: Floats) -> Memory:
        count = SEGMENTS if len(rows) >= SEGMENTS * SHORTEST_SEGMENT else 1
        length = min(len(rows) // count, LONGEST_SEGMENT)
        starts = np.linspace(0, len(rows) - length, count).astype(int)
        segments = rows[starts[:, None] + np.arange(length)]
        steps = np.sign(np.diff(segments, axis=1)).reshape(-1, rows.shape[1])
        unsorted = np.abs(steps.sum(axis=0)) < (2 * SORTED - 1) * np.abs(steps).sum(axis=0)
        if not unsorted.any():
            return cls()
        series = rank_scores(segments[..., unsorted].reshape(count * length, -1))
        series = series.reshape(count, length, -1)
        correlations = (
            np.mean(series**2, axis=(0, 1)) - np.mean(np.diff(series, axis=1) ** 2, axis=(0, 1)) / 2
        )
        centred = series - series.mean(axis=1, keepdims=True)
        of_neighbours = _typical(np.einsum("stj,stj->sj", centred[:, 1:], centred[:, :-1]) / length)
        noise = 1.1 / np.sqrt(count * length) * -special.ndtri(FALSE_FINDS / series.shape[2])
        remembers = of_neighbours > max(noise, SLIGHT)
        if count == 1 or not remembers.any():
            return cls(float(correlations.max()))
        if length >= 2 * STRETCH and not _remembers_briefly(series[..., remembers]):
            return cls(stepwise=True)
        covariance = _autocovariance(centred[..., remembers])
        lag = int(np.argmax(covariance < SLIGHT / 2, axis=0).max())
        endless = covariance[0].min() < LEAST_WITHIN
        slow = np.flatnonzero(unsorted)[remembers.reshape(2, -1).any(axis=0)]
        columns = tuple(slow.tolist())
        return cls(float(correlations[remembers].max()), lag, bool(endless), columns=columns)

    def beside(self, other: Memory) -> Memory:
        """A sample that is too short to show its whole memory is taken to have the ``other``'s."""
        if other.lag > self.lag and self.correlation > other.correlation / 2 + SLIGHT:
            return Memory(max(self.correlation, other.correlation), other.lag, other.endless)
        return self

    @property
    def inflation(self) -> float:
        """The factor by which the variance of a mean grows, if the correlation fades geometrically."""
        return (1 + self.correlation) / max(1 - self.correlation, 1e-9) if self.lag else 1.0

    @property
    def stride(self) -> int:
        """The distance at which rows are as good as independent."""
        fading = np.log(SLIGHT) / np.log(np.clip(self.correlation, SLIGHT, 0.999))
        return int(np.ceil(np.clip(fading, self.lag, 5 * self.lag))) or 1


def rank_scores(rows: Floats) -> Floats:
    """Return each column's ranks and their squares, which show a slow change of place or of width."""
    # This is SciPy's `rankdata`, without the stable sort that makes it three times as slow.
    tallies = (np.unique(column, return_inverse=True, return_counts=True) for column in rows.T)
    ranks = np.array([(np.cumsum(counts) - counts / 2)[which] for _, which, counts in tallies]).T
    ranks -= ranks.mean(axis=0)
    both = np.hstack([ranks, ranks**2 - np.mean(ranks**2, axis=0)])
    return both / np.maximum(both.std(axis=0), 1e-9)


def _autocovariance(centred: Floats) -> Floats:
    """Return it for each lag and column, within segments."""
    length = centred.shape[1]
    spectrum = fft.rfft(centred, 2 * length, axis=1)
    return _typical(fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length] / length)


def _typical(of_segments: Floats) -> Floats:
    """Average over the segments, leaving out the most unusual."""
    return stats.trim_mean(of_segments, 0.2, axis=0)


def _remembers_briefly(series: Floats) -> bool:
    """Whether neighbours are also correlated within most short stretches."""
    stretches = series[:, : series.shape[1] // STRETCH * STRETCH].reshape(
        -1, STRETCH, series.shape[2]
    )
    centred = stretches - stretches.mean(axis=1, keepdims=True)
    products = np.sum(centred[:, 1:] * centred[:, :-1], axis=1)
    correlations = products / np.maximum(np.sum(centred**2, axis=1), 1e-9)
    return bool(np.median(correlations, axis=0).max() > 2 * SLIGHT - 1 / STRETCH)
