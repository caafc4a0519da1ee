"""Find the most promising pair of windows in a histogram, and fit two peaks inside them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.special import kl_div

from .._checks import Floats, Ints
from .histograms import range_members
from .solvers import TINY

_WINDOW_SHARES = (0.02, 0.04, 0.08, 0.14)  # Of the bins: 1, 2, 4 and 7 out of 50.
_STEPS_PER_BIN = 10
_MAX_STEPS = 2000
_CLEAR_Z = 2.0


@dataclass(frozen=True)
class Windows:
    """Two ranges of bins, the lower first. They are disjoint, or the same for equal masses."""

    low: slice
    high: slice

    def region(self, bins: int) -> Floats:
        """Return 1 for the bins with a jet in each window, in either order, and 0 elsewhere."""
        inside = np.zeros((bins, bins))
        inside[self.low, self.high] = inside[self.high, self.low] = 1
        return inside


@dataclass(frozen=True)
class PeakFit:
    """D ≈ background + f₁₂ p₁ p₂ᵀ + f₂₁ p₂ p₁ᵀ, with a peak in each signal topic p."""

    peaks: tuple[float, float]
    topics: Floats  # (bins, 2)
    backgrounds: Floats  # (bins, 2): the first and the second jet's.
    signal: Floats  # (bins, bins) fitted signal events.
    log_ratio: Floats  # (bins, bins)
    converged: bool


def best_windows(counts: Floats, expected: Floats) -> Windows:
    """Return the windows whose region has the most significant excess over the expected counts."""
    ranges, member, low, high = _window_pairs(len(counts))
    places = low * len(ranges) + high
    seen, mean = ((member @ (m + m.T) @ member.T).take(places) for m in (counts, expected))
    # Only pairs with an excess can win, and the first pair stands in if there is none.
    over = np.append(0, np.flatnonzero(seen > mean))
    seen, mean, low, high = seen[over], mean[over], low[over], high[over]
    once = np.where(low == high, 0.5, 1.0)
    # Mixing keeps each window's number of jets, so wide windows fluctuate less than Poisson.
    outside = 1 - member @ (counts.sum(0) + counts.sum(1)) / (2 * counts.sum())
    gain = (
        once * kl_div(np.maximum(seen, mean), mean + TINY) / (outside[low] * outside[high] + 1e-9)
    )
    best = gain.argmax()
    return Windows(slice(*ranges[low[best]]), slice(*ranges[high[best]]))


def number_of_pairs(bins: int) -> int:
    """Return how many pairs of windows :func:`best_windows` chooses from."""
    return len(_window_pairs(bins)[2])


@lru_cache(maxsize=4)
def _window_pairs(bins: int) -> tuple[Ints, Floats, Ints, Ints]:
    """Return all windows as (start, stop) and as rows of bins, and the numbers of each valid pair.

    Each window starts half a width after the one before, since every further try has to be paid for.
    """
    widths = np.unique(np.maximum(np.round(bins * np.array(_WINDOW_SHARES)), 1)).astype(int)
    starts = {w: np.append(np.arange(0, bins - w, max(w // 2, 1)), bins - w) for w in widths}
    ranges = np.array([(i, i + w) for w in widths for i in starts[w]])
    low, high = np.nonzero((ranges[:, 1:] <= ranges[:, 0]) | np.eye(len(ranges), dtype=bool))
    return ranges, range_members(ranges, bins), low, high


def stands_out(counts: Floats, mean: Floats, windows: Windows) -> bool:
    """Whether the windows hold clearly more events, relative to ``mean``, than each region beside.

    A peak does, whatever the background does elsewhere. A slope, a ridge and the rim of a hole do
    not. Regions beyond the ends of the range are not compared.
    """
    (centre, around), (mixed, mixed_around) = (_neighbourhood(m, windows) for m in (counts, mean))
    return bool(
        (
            _exceeds(centre, around, mixed / (mixed + mixed_around + TINY)) | (mixed_around == 0)
        ).all()
    )


def is_isolated(counts: Floats, mean: Floats, windows: Windows) -> bool:
    """Whether the windows hold far more events than ``mean``, and than each region beside them.

    Such a peak makes up most of each jet's own distribution there. It raises ``mean`` along with
    the counts, so :func:`stands_out` can miss it. The first and last bins cannot show a peak.
    """
    centre, around = _neighbourhood(counts, windows)
    if windows.low.start == 0 or windows.high.start == len(counts) - 1:
        return False
    return bool(
        centre > 3 * _neighbourhood(mean, windows)[0] and _exceeds(centre, around, 2 / 3).all()
    )


def lies_in_a_hole(counts: Floats, edges: Floats, windows: Windows) -> bool:
    """Whether jets at the peak's values are clearly missing when their partner is elsewhere.

    A veto on events with just one such jet leaves those with two standing alone, like a resonance.
    """
    both, widths = counts + counts.T, np.diff(edges)
    at_peak = (both * windows.region(len(both))).sum(axis=1)
    jets = np.delete(both, np.r_[windows.low, windows.high], axis=1).sum(axis=1)
    for window in (windows.low, windows.high):
        top = window.start + at_peak[window].argmax()
        share = 4 * widths / (4 * widths + widths[top])  # Four times as many jets per unit.
        fuller = np.array([_exceeds(n, jets[top], s) for n, s in zip(jets, share, strict=True)])
        if fuller[:top].any() and fuller[top + 1 : -1].any():
            return True
    return False


def _neighbourhood(table: Floats, windows: Windows) -> tuple[float, Floats]:
    """Sum a table over the windows, and over each of the eight like regions around them."""
    members = []
    for window in (windows.low, windows.high):
        sides = window.start + (window.stop - window.start) * np.arange(-1, 3)
        members.append(range_members(np.column_stack([sides[:-1], sides[1:]]), len(table)))
    once = 0.5 if windows.low == windows.high else 1.0
    sums = once * (members[0] @ (table + table.T) @ members[1].T).ravel()
    return sums[4], np.delete(sums, 4)


def _exceeds(count: float, others: Floats, share: Floats | float) -> NDArray[np.bool_]:
    """Whether ``count`` is clearly over this ``share`` of its sum with each of the other counts."""
    due = (count + others) * share
    deviance = 2 * (kl_div(count, due) + kl_div(others, (count + others - due).clip(TINY)))
    return (count > due) & (deviance > _CLEAR_Z**2)


def fit_peaks(counts: Floats, expected: Floats, edges: Floats, windows: Windows) -> PeakFit:
    """Fit by Poisson EM, with Breit–Wigner signal topics that peak inside the windows.

    A free topic's tails cannot be told from background, and a topic cut off at its window ranks
    the events outside it at random. The long tails of this shape fill that gap.
    Each jet has a free background shape, and the two are correlated as the mixed events are.
    """
    total = counts.sum()
    first, second = counts.sum(1), counts.sum(0) / total
    coupling = (gaussian_filter(expected, 2) + 1) / (
        gaussian_filter(np.outer(first, second), 2) + 1
    )
    centres, shapes = zip(
        *(_line_shapes(edges, w) for w in (windows.low, windows.high)), strict=True
    )
    log_shapes = [np.log(candidates) for candidates in shapes]

    region = windows.region(len(counts))
    excess = np.maximum(counts - expected, 1e-3) * region
    forward = np.triu(excess) - np.diag(np.diag(excess)) / 2
    backward, previous, converged = excess - forward, -np.inf, False
    for _ in range(_MAX_STEPS):
        jets = forward.sum(1) + backward.sum(0), forward.sum(0) + backward.sum(1)
        if windows.low == windows.high:  # One particle twice.
            jets = (jets[0] + jets[1],) * 2
        picks = [(logs @ n).argmax() for logs, n in zip(log_shapes, jets, strict=True)]
        pair = np.outer(shapes[0][picks[0]], shapes[1][picks[1]])
        events = forward.sum(), backward.sum()
        background = np.outer(first, second) * coupling
        model = background + events[0] * pair + events[1] * pair.T + TINY
        likelihood = np.vdot(counts, np.log(model)) - model.sum()
        if converged := bool(likelihood - previous < 1e-4):
            break
        previous, ratio = likelihood, counts / model
        forward, backward = ratio * pair * events[0], ratio * pair.T * events[1]
        background *= ratio
        first = background.sum(1) / (coupling @ second)
        second = background.sum(0) / (first @ coupling)

    # One event added to each order and half to each bin keep the score finite for unseen pairs.
    signal = (events[0] + 1) * pair + (events[1] + 1) * pair.T
    smooth = np.column_stack([first * second.sum(), second * first.sum()])
    smooth = gaussian_filter1d(smooth, 0.7, axis=0, mode="nearest") + 0.5
    smooth /= smooth.sum(0)
    return PeakFit(
        (float(centres[0][picks[0]]), float(centres[1][picks[1]])),
        np.column_stack([shapes[0][picks[0]], shapes[1][picks[1]]]),
        smooth,
        signal,
        np.log(signal / (first.sum() * second.sum() * np.outer(*smooth.T) * coupling)),
        converged,
    )


def _line_shapes(edges: Floats, window: slice) -> tuple[Floats, Floats]:
    """Return a grid of Breit–Wigner shapes centred in the window: centres, and (shapes, bins)."""
    low, high, bins = edges[window.start], edges[window.stop], window.stop - window.start
    positions = np.linspace(low, high, min(_STEPS_PER_BIN * bins, 100) + 1)
    half_widths = (high - low) * np.geomspace(0.1, 0.6, 10)
    centre, half_width = (grid.reshape(-1, 1) for grid in np.meshgrid(positions, half_widths))
    shapes = np.diff(np.arctan((edges - centre) / half_width)) + TINY
    return centre[:, 0], shapes / shapes.sum(1, keepdims=True)
