"""A blind search for pairs of resonances in dijets, with a p-value."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from .._checks import Floats, Seed, as_rows
from .._columns import Columns, warn_of_other_order
from .._remarks import Remarked, Remarks, caution, objection, objects
from .._significance import EVIDENCE_Z, STRONG_Z, z_in_words
from ..parallel import Progress, tracked
from .diagnosis import diagnose
from .excess import Excess, significance
from .histograms import as_pairs, bin_centres, bin_edges, fittable_pairs
from .mjj import MjjScan, as_mjj, mass_windows
from .peaks import PeakFit, fit_peaks
from .screening import screen

_FINE_BINS = 50
_CLAIM = "of a resonance"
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
class ResonanceResult(Remarked):
    """What :func:`resonance_search` found. ``print`` it to read the outcome in words."""

    #: The chance of so large an excess with no signal. It allows for all windows, in mjj too.
    p_value: float
    #: The same as a one-sided significance. It is 0 if p is over ½, and finite if p underflows.
    z: float
    #: "no evidence" below Z = 3, "evidence" below Z = 5, then "strong evidence". It is "inconclusive"
    #: if the background model does not fit, and the p-value and Z then say nothing about a signal.
    verdict: str
    #: Positions of the two fitted peaks, the lower first. Without evidence they mean nothing.
    peaks: tuple[float, float]
    #: The tested peaks lie in these two (from, to) ranges.
    windows: tuple[tuple[float, float], ...]
    #: How many events have a jet in each window, and the mean and standard deviation of that
    #: number in background.
    observed: int
    expected: float
    spread: float
    #: The significance of that count by itself, and the number of pairs of windows that were tried.
    count_z: float
    tries: int
    #: The assumption on which the p-value rests, as a sentence.
    assumption: str
    #: Whether the fit behind the peaks and the score converged. The p-value needs no iteration.
    converged: bool
    #: (bins + 1,) edges; (bins, bins) counts of the events in ``mjj_window``, or of all; their mean
    #: under event mixing; and that mean with the smooth trend, which is what ``expected`` sums.
    edges: Floats = field(repr=False)
    histogram: Floats = field(repr=False)
    mixed: Floats = field(repr=False)
    with_trend: Floats = field(repr=False)
    #: (bins, 2) the two signal topics, and (bins, 2) the first and second jet's background shapes.
    topics: Floats = field(repr=False)
    backgrounds: Floats = field(repr=False)
    _log_ratio: Floats = field(repr=False)
    #: ``notes`` say which events were left out, and ``cautions`` why a result is inconclusive.
    remarks: Remarks = ()
    _columns: Columns | None = field(default=None, repr=False)
    #: If the dijet mass was scanned, the (from, to) range of it with the largest excess, to which
    #: the peaks, windows and counts belong; and every window's local significance.
    mjj_window: tuple[float, float] | None = None
    mjj_scan: MjjScan | None = field(default=None, repr=False)

    def score(self, pairs: ArrayLike, mjj: ArrayLike | None = None) -> Floats:
        """Return the log of the ratio of fitted signal to background for (N, 2) pairs.

        A high score is signal-like. This is the likelihood ratio of Sarda (2020), equation 7.24.
        The columns of a data frame are matched by name with those that were searched. After a scan,
        give the events' ``mjj`` too, and the score falls with the distance from the best window.
        """
        centres = bin_centres(self.edges)
        position = np.interp(as_pairs(pairs, self._columns).T, centres, np.arange(len(centres)))
        scores = map_coordinates(self._log_ratio, position, order=1, mode="nearest")
        if mjj is None:
            return scores
        if self.mjj_scan is None:
            raise ValueError("this search did not scan the dijet mass; leave out `mjj`")
        return scores + self.mjj_scan.log_taper(as_mjj(mjj, len(scores)))

    def __str__(self) -> str:
        finding = z_in_words(self.z, _CLAIM, inconclusive=self.verdict == "inconclusive")
        if self.verdict == "inconclusive":
            return " ".join([f"{finding.headline}.", *self.cautions, *self.notes])
        chance = f"p = {self.p_value:.2g}" if self.p_value > 1e-300 else "p < 1e-300"
        low, high = (f"{start:.4g} to {stop:.4g}" for start, stop in self.windows)
        sentences = [
            f"{finding.headline}, {chance}.",
            f"The largest excess has one jet at {low} and the other at {high}{self._mjj_in_words()}.",
            f"It holds {self.observed:,} events where {self.expected:,.1f} ± {self.spread:,.1f} were "
            f"expected, which by itself would be Z = {self.count_z:.1f}.",
            self._tries_in_words(),
        ]
        if finding.found:
            sentences.append(f"The peaks are at {self.peaks[0]:.4g} and {self.peaks[1]:.4g}.")
        return " ".join([*sentences, *self.cautions, *self.notes, self.assumption])

    def _mjj_in_words(self) -> str:
        if self.mjj_scan is None or self.mjj_window is None:
            return ""
        if self.mjj_scan.best is None:
            return ", at any dijet mass"
        return ", at a dijet mass of {:.4g} to {:.4g}".format(*self.mjj_window)

    def _tries_in_words(self) -> str:
        tried = f"Allowing for the {self.tries:,} pairs of windows that were tried leaves"
        if (scan := self.mjj_scan) is None:
            return f"{tried} Z = {self.z:.1f}."
        return (
            f"{tried} a local Z = {scan.best_z:.1f}, and allowing for {scan.trials} ranges of the "
            f"dijet mass leaves the global Z = {self.z:.1f}."
        )


def resonance_search(
    pairs: ArrayLike,
    kinematics: ArrayLike | None = None,
    mjj: ArrayLike | None = None,
    *,
    bins: int | ArrayLike = 50,
    random_state: Seed = None,
    progress: Progress = False,
) -> ResonanceResult:
    """Search (N, 2) jet masses for events that pair one narrow peak with another.

    The background model is that of *mixed events*, which pair jets from different collisions.
    The events in each of some 9,000 pairs of mass windows are counted, and compared with that model.
    The p-value is that of the largest excess, corrected for the number of pairs. A peak is then
    fitted in each of its windows, which gives the score. This is `plain.mixed_count` and
    `plain.mixed_moments` for all windows at once, with a smooth trend and a Poisson tail added.

    Events with placeholders such as −999, and copies of duplicated events, are left out, and the
    result's ``notes`` say so. If the background model does not fit, as after a cut on both masses,
    the verdict is "inconclusive", and ``cautions`` give the cause.

    Parameters
    ----------
    pairs : each event's two masses, in pT order or at random, but not sorted by mass.
    kinematics : (N, 2) the jets' pT, or any few columns that tie the jets together in background.
        Events are mixed only with others that are close in these columns. With None, a smooth
        trend has to account for all correlation between the jets, and the result says so.
    mjj : (N,) the mass of the two jets together, in any unit. The search is then repeated in
        overlapping windows of ±7% in it. The result is that of the best, and its p-value and Z
        are *global*: they allow for all that were tried.
    bins : the largest number of bins to use, or their edges. A window spans at most a seventh of
        the bins. Trying several and keeping the best voids the p-value.
    random_state : has no effect, since nothing is drawn at random.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> background = rng.gamma(2, 100, (20_000, 2))
    >>> resonance_search(background).verdict
    'no evidence'
    >>> signal = rng.normal([100, 500], [10, 20], (400, 2))
    >>> found = resonance_search(np.vstack([background, signal]))
    >>> found.verdict, [round(peak, -2) for peak in found.peaks]
    ('strong evidence', [100.0, 500.0])
    """
    given = as_pairs(pairs)
    momenta = None if kinematics is None else _as_kinematics(kinematics, len(given))
    masses = None if mjj is None else as_mjj(mjj, len(given))
    warn_of_other_order(pairs, kinematics=kinematics, mjj=mjj)
    screening = screen(given, momenta, () if kinematics is None else Columns.of(kinematics).names)
    values = fittable_pairs(given, screening.kept, least=100)
    gaps = values[:, 0] - values[:, 1]
    if gaps.min() >= 0 or gaps.max() <= 0:
        raise ValueError(
            "one column of pairs is never below the other, and jets sorted by the observable "
            "itself look correlated without any signal; order them by pT or at random"
        )
    remarks, scan, window, searches = screening.remarks, None, None, 1
    if momenta is not None:
        momenta = momenta[screening.kept]
    best = everything = Excess.largest(values, momenta, bin_edges(values, bins))
    if masses is not None:
        masses = masses[screening.kept]
        best, scan, placeholders = _scan(everything, masses, bins, progress)
        remarks, searches = remarks + placeholders, scan.trials
        limits = (masses.min(), masses.max()) if scan.best is None else scan.windows[scan.best]
        window = float(limits[0]), float(limits[1])

    fit, objections = _examine(best, searches)
    if best is not everything and not objections:
        # A window may hold too few events to show a fault that they all share.
        objections = tuple(
            objection(fault.code, f"Among all events, {fault[0].lower()}{fault[1:]}")
            for fault in _examine(everything, searches)[1]
        )
    z = best.z(searches)
    if momenta is not None and not objections and not z_in_words(z, _CLAIM).found:
        objections = _hidden_by_kinematics(values, everything.events.edges)
    remarks += objections
    if not fit.converged:
        text = "The fit behind the peaks and the score did not converge."
        remarks += (caution("not-converged", text),)
    peaks, windows = _located(best, fit)
    return ResonanceResult(
        p_value=float(np.exp(best.log_p(searches))),
        z=z,
        verdict=z_in_words(z, _CLAIM, inconclusive=objects(remarks)).verdict,
        peaks=peaks,
        windows=windows,
        observed=best.count.observed,
        expected=best.count.expected,
        spread=best.count.spread,
        count_z=significance(best.count.log_p),
        tries=best.tries,
        assumption=_WITHOUT_KINEMATICS if kinematics is None else _WITH_KINEMATICS,
        converged=fit.converged,
        edges=best.events.edges,
        histogram=best.mixed.counts,
        mixed=best.mixed.mean,
        with_trend=best.mixed.expected,
        topics=fit.topics,
        backgrounds=fit.backgrounds,
        _log_ratio=fit.log_ratio,
        remarks=remarks,
        _columns=Columns.of(pairs),
        mjj_window=window,
        mjj_scan=scan,
    )


def _fit(excess: Excess) -> PeakFit:
    return fit_peaks(excess.mixed.counts, excess.mixed.mean, excess.events.edges, excess.windows)


def _examine(excess: Excess, searches: int) -> tuple[PeakFit, Remarks]:
    """Fit the peaks, and look for other causes, if this was the best of so many ``searches``."""
    fit = _fit(excess)
    objections = diagnose(excess, fit, searches)
    finer = bin_edges(excess.values, _FINE_BINS) if objections else np.empty(0)
    if len(finer) > 2 * len(excess.events.edges):
        # Coarse bins spread a peak beyond its windows, and that looks like a misfit.
        again = Excess.largest(excess.values, excess.kinematics, finer)
        if again.z(searches) >= EVIDENCE_Z and not diagnose(again, _fit(again), searches):
            return fit, ()
    return fit, objections


def _located(
    excess: Excess, fit: PeakFit
) -> tuple[tuple[float, float], tuple[tuple[float, float], ...]]:
    """Return the peaks and the windows in the observable's units, the lower first.

    The last bin holds all values beyond it, so a peak out there is placed at its jets' median.
    """
    edges, low, high = excess.events.edges, excess.windows.low, excess.windows.high
    inside = excess.region[*excess.events.index.T] > 0
    peaks = sorted(fit.peaks)
    windows = [(float(edges[w.start]), float(edges[w.stop])) for w in (low, high)]
    for j, jets in enumerate(np.sort(excess.values[inside]).T if inside.any() else ()):
        if (median := float(np.median(jets))) > edges[-1]:
            peaks[j], windows[j] = median, (windows[j][0], float(jets.max()))
    return (min(peaks), max(peaks)), tuple(windows)


def _hidden_by_kinematics(values: Floats, edges: Floats) -> Remarks:
    """Object to a clear peak that mixing reproduces, since its events mix only with each other."""
    unmixed = Excess.largest(values, None, edges)
    if unmixed.z() < STRONG_Z:
        return ()
    fit, objections = _examine(unmixed, 1)
    if objections:
        return ()
    low, high = _located(unmixed, fit)[0]
    text = (
        f"Without the kinematics there are peaks at {low:.4g} and {high:.4g}. Events of like "
        "kinematics share them, so mixing cannot tell whether they are background, or a resonance "
        "where there is hardly any background, as at a very high pT. Look at those events."
    )
    return (objection("hidden-by-kinematics", text),)


def _scan(
    everything: Excess, mjj: Floats, bins: int | ArrayLike, progress: Progress
) -> tuple[Excess, MjjScan, Remarks]:
    """Search each window of the dijet mass, and return the largest excess, all their Z, and notes."""
    windows, centres, notes = mass_windows(mjj)
    best, place, events, local_z = everything, None, [], []
    for i, (low, high) in enumerate(tracked(windows, len(windows), "Windows", progress)):
        inside = (low <= mjj) & (mjj <= high)
        values = everything.values[inside]
        kinematics = None if everything.kinematics is None else everything.kinematics[inside]
        # Jet masses grow with mjj, so each window gets bins of its own.
        own_bins = not np.ndim(bins) and np.ptp(values) > 0
        edges = bin_edges(values, bins) if own_bins else everything.events.edges
        excess = Excess.largest(values, kinematics, edges)
        if excess.log_p() < best.log_p():
            best, place = excess, i
        events.append(len(values))
        local_z.append(excess.z())
    scan = MjjScan(windows, centres, np.array(events), np.array(local_z), everything.z(), place)
    return best, scan, notes


def _as_kinematics(kinematics: ArrayLike, events: int) -> Floats:
    rows = as_rows(kinematics, "kinematics")
    if len(rows) != events:
        raise ValueError(
            f"kinematics has {len(rows):,} rows and pairs has {events:,}; give one row an event"
        )
    if not np.ptp(rows, axis=0).any():
        raise ValueError("kinematics is the same for every event; give the jets' pT, or None")
    return rows
