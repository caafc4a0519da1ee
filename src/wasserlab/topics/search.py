"""A blind search for pairs of resonances in dijets, with a p-value."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.special import ndtri_exp

from .._checks import Floats, Ints, Seed, as_rows
from .histograms import as_pairs, as_sample, bin_centres, bin_edges, bin_index
from .mixing import MixedEvents, kinematic_cells
from .peaks import best_windows, fit_peaks

EVIDENCE_Z = 3.0
STRONG_Z = 5.0
_WITH_KINEMATICS = (
    "This assumes that in background the two jets are independent among events of like "
    "kinematics, apart from a smooth (quadratic) trend."
)
_WITHOUT_KINEMATICS = (
    "No kinematics were given, so this assumes that in background the two jets are independent "
    "apart from a smooth (cubic) trend. Both jets' masses grow with pT, and if that is less smooth "
    "it fakes an excess: give the jets' pT as kinematics before believing one."
)


@dataclass(frozen=True)
class ResonanceResult:
    """What :func:`resonance_search` found. ``print`` it to read the outcome in words."""

    #: The chance of so large a held-out excess with no signal; the choice of region is paid for.
    p_value: float
    #: The same as a one-sided significance, which stays finite when the p-value underflows.
    z: float
    #: "no evidence" below Z = 3, "evidence" below Z = 5, then "strong evidence".
    verdict: str
    #: Positions of the two fitted peaks, the lower first. Without evidence they mean nothing.
    peaks: tuple[float, float]
    #: The tested peaks lie in these two (from, to) ranges.
    windows: tuple[tuple[float, float], ...]
    #: Held-out events with a jet in each, unweighted, and how many background predicts.
    observed: int
    expected: float
    #: What the p-value rests on.
    assumption: str
    #: Whether the fit behind the peaks and the score converged. The p-value needs no iteration.
    converged: bool
    #: (bins + 1,) edges; (bins, bins) counts of all events, and their mean under event mixing.
    edges: Floats = field(repr=False)
    histogram: Floats = field(repr=False)
    mixed: Floats = field(repr=False)
    #: (bins, 2) the two signal topics, and (bins, 2) the first and second jet's background shapes.
    topics: Floats = field(repr=False)
    backgrounds: Floats = field(repr=False)
    _log_ratio: Floats = field(repr=False)

    def score(self, pairs: ArrayLike) -> Floats:
        """Return the log of the likelihood ratio (7.24) of (N, 2) pairs; high is signal-like."""
        centres = bin_centres(self.edges)
        position = np.interp(as_pairs(pairs).T, centres, np.arange(len(centres)))
        return map_coordinates(self._log_ratio, position, order=1, mode="nearest")

    def __str__(self) -> str:
        chance = f"p = {self.p_value:.2g}" if self.p_value > 1e-300 else "p < 1e-300"
        low, high = (f"{start:.4g} to {stop:.4g}" for start, stop in self.windows)
        text = (
            f"{self.verdict.capitalize()} of a resonance: Z = {self.z:.1f}, {chance}. "
            f"With one jet at {low} and the other at {high}, {self.observed:,} held-out events "
            f"were counted where {self.expected:,.1f} were expected."
        )
        if self.z >= EVIDENCE_Z:
            text += f" The peaks are at {self.peaks[0]:.4g} and {self.peaks[1]:.4g}."
        if not self.converged:
            text += " The fit behind the peaks and the score did not converge."
        return f"{text} {self.assumption}"


def resonance_search(
    pairs: ArrayLike,
    kinematics: ArrayLike | None = None,
    *,
    bins: int | ArrayLike = 50,
    random_state: Seed = None,
) -> ResonanceResult:
    """Search (N, 2) jet masses for events that pair one narrow peak with another.

    The events are split in two at random. One half picks the pair of windows with the largest
    excess over mixed events, and fits a peak in each. The other half, which had no say, is then
    counted, each event weighted by ln(1 + fitted signal/background), and compared with
    mixed events. The halves swap roles, and the smaller p-value is corrected for the two tries.
    The peaks and the score come from a fit to all events.

    Parameters
    ----------
    pairs : each event's two masses, in pT order or at random, but not sorted by mass.
    kinematics : (N, 2) the jets' pT, or any few columns that tie the jets together in background.
        Events are only mixed with others close in these. With None, a smooth trend has to
        stand for all that ties the jets together, and the result says so.
    bins : the most bins to use, or their edges. Windows span up to a seventh of them.
    random_state : seeds the split. Trying several and keeping the best voids the p-value.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> background = rng.gamma(2, 100, (20_000, 2))
    >>> resonance_search(background, random_state=0).verdict
    'no evidence'
    >>> signal = rng.normal([100, 500], [10, 20], (400, 2))
    >>> found = resonance_search(np.vstack([background, signal]), random_state=0)
    >>> found.verdict, [round(peak, -2) for peak in found.peaks]
    ('strong evidence', [100.0, 500.0])
    """
    values = as_sample(pairs, least=100)
    gaps = values[:, 0] - values[:, 1]
    if gaps.min() >= 0 or gaps.max() <= 0:
        raise ValueError(
            "one column of pairs is never below the other, and jets sorted by the observable "
            "itself look correlated without any signal; order them by pT or at random"
        )
    edges = bin_edges(values, bins)
    size, index = len(edges) - 1, bin_index(values, edges)
    cells = _cells(kinematics, len(values))

    # Dealing out each cell's events in turn leaves both halves with cells of the same size.
    shuffled = np.random.default_rng(random_state).permutation(len(values))
    dealt = shuffled[np.argsort(cells[shuffled], kind="stable")]
    degree = 3 if kinematics is None else 2
    one, two = (MixedEvents(index[h], cells[h], size, degree) for h in (dealt[::2], dealt[1::2]))
    tests = []
    for chooser, judge in ((one, two), (two, one)):
        windows = best_windows(chooser.counts, chooser.expected)
        signal = fit_peaks(chooser.counts, chooser.expected, edges, windows).signal
        weights = np.log1p(signal / (gaussian_filter(chooser.expected, 0.7) + 0.5))
        tests.append((judge.log_p_value(weights), windows, judge))
    log_p, windows, judge = min(tests, key=lambda test: test[0])
    log_p += np.log(2 - np.exp(log_p))  # 1 − (1 − p)²
    z = max(-float(ndtri_exp(min(log_p, 0.0))), -STRONG_Z)

    histogram, mean, region = one.counts + two.counts, one.mean + two.mean, windows.region(size)
    # Evidence belongs to the region tested. Short of that, all events make the better guess.
    guess = windows if z >= EVIDENCE_Z else best_windows(histogram, one.expected + two.expected)
    fit = fit_peaks(histogram, mean, edges, guess)
    return ResonanceResult(
        p_value=min(float(np.exp(log_p)), 1.0),
        z=z,
        verdict=("no evidence", "evidence", "strong evidence")[(z >= EVIDENCE_Z) + (z >= STRONG_Z)],
        peaks=(min(fit.peaks), max(fit.peaks)),
        windows=tuple(
            (float(edges[w.start]), float(edges[w.stop])) for w in (windows.low, windows.high)
        ),
        observed=round(np.vdot(region, judge.counts)),
        expected=float(np.vdot(region, judge.expected)),
        assumption=_WITHOUT_KINEMATICS if kinematics is None else _WITH_KINEMATICS,
        converged=fit.converged,
        edges=edges,
        histogram=histogram,
        mixed=mean,
        topics=fit.topics,
        backgrounds=fit.backgrounds,
        _log_ratio=fit.log_ratio,
    )


def _cells(kinematics: ArrayLike | None, events: int) -> Ints:
    if kinematics is None:
        return np.zeros(events, np.int64)
    rows = as_rows(kinematics, "kinematics")
    if len(rows) != events:
        raise ValueError(
            f"kinematics has {len(rows):,} rows and pairs has {events:,}; give one row an event"
        )
    if not np.ptp(rows, axis=0).any():
        raise ValueError("kinematics is the same for every event; give the jets' pT, or None")
    return kinematic_cells(rows)
