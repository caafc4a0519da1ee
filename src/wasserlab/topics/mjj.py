"""Windows in the dijet mass, mjj, and the price of trying them all.

A resonance is narrow in mjj, so a window around it keeps most of the signal and little background.
A detector measures a mass to a fixed share of its value, so all windows have the same *relative*
width. They are laid out from the sample's median, and no unit or mass is assumed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri

from .._checks import Floats, Ints, as_floats
from .._remarks import Remarks, note
from .._screening.extremes import extremes

#: A window's upper limit is this many times its lower one, which is ±7% about its centre.
WIDTH = 1.15
#: Each window starts this fraction of a width after the one before, so that one fits any peak.
STEPS = 3
LEAST_EVENTS = 200


@dataclass(frozen=True, eq=False)
class MjjScan:
    """The windows that were tried. A local Z is that of one search, as if it were the only one."""

    #: (n, 2) the lower and upper limits. The outermost windows reach the ends of the sample.
    windows: Floats
    #: (n,) the mass that each is laid around, its number of events, and its local Z.
    centres: Floats
    events: Ints
    local_z: Floats
    #: The local Z of all events together, which is tried too, since a resonance may be wide.
    inclusive_z: float
    #: Which window has the largest local Z, or None if all events together have.
    best: int | None

    @property
    def trials(self) -> int:
        """How many searches the global p-value pays for."""
        return len(self.windows) + 1

    @property
    def best_z(self) -> float:
        """The largest local Z."""
        return self.inclusive_z if self.best is None else float(self.local_z[self.best])

    def log_taper(self, mjj: Floats) -> Floats:
        """Return how a score falls away from the best window: as a Breit–Wigner curve in ln mjj."""
        if self.best is None:
            return np.zeros(len(mjj))
        ratio = (mjj / self.centres[self.best]).clip(1e-3, 1e3)
        return -np.log1p((2 * np.log(ratio) / np.log(WIDTH)) ** 2)


def as_mjj(mjj: ArrayLike, events: int) -> Floats:
    """Return one finite dijet mass for each event."""
    values = as_floats(mjj, "mjj")
    if values.shape not in ((events,), (events, 1)):
        raise ValueError(
            f"mjj must hold one dijet mass for each of the {events:,} events, not an array of "
            f"shape {values.shape}"
        )
    return values.ravel()


def mass_windows(mjj: Floats) -> tuple[Floats, Floats, Remarks]:
    """Return the windows that hold enough events, their centres, and a note on placeholders."""
    usable = (mjj > 0) & ~extremes(mjj[:, None]).ravel()
    if usable.mean() < 0.5:
        raise ValueError("most values of `mjj` are not above zero; give the dijet mass itself")
    masses = np.sort(mjj[usable])
    middle, step = np.median(masses), np.log(WIDTH) / STEPS
    first, last = np.log(masses[[0, -1]] / middle) / step
    centres = middle * np.exp(step * np.arange(np.ceil(first), last))
    windows = np.outer(centres, [WIDTH**-0.5, WIDTH**0.5])
    full = np.diff(np.searchsorted(masses, windows)).ravel() >= LEAST_EVENTS
    windows, centres = windows[full], centres[full]
    if masses[-1] < WIDTH * masses[0]:
        raise ValueError(
            f"`mjj` only runs from {masses[0]:.4g} to {masses[-1]:.4g}, which is narrower than one "
            "window; give the dijet mass itself, not its logarithm, or leave out `mjj`"
        )
    if len(windows) < 2:
        raise ValueError(
            f"{len(mjj):,} events are too few to scan, since at least two windows of `mjj` need "
            f"{LEAST_EVENTS} each; give more events, or leave out `mjj`"
        )
    windows = windows.clip(masses[0], masses[-1])
    windows[0, 0], windows[-1, 1] = masses[0], masses[-1]
    if usable.all():
        return windows, centres, ()
    text = (
        f"{np.sum(~usable):,} of {len(mjj):,} events have a dijet mass such as {mjj[~usable][0]:g}, "
        "which looks like a placeholder, and so lie in no window."
    )
    return windows, centres, (note("extreme-values", text),)


def global_log_p(log_p: float, trials: int) -> float:
    """Return ln(1 − (1 − p)ⁿ), Šidák's correction. Windows overlap, so it errs toward larger p.

    >>> round(float(np.exp(global_log_p(np.log(0.5), 2))), 6)
    0.75
    """
    if log_p < -30 or trials == 1:
        return log_p + float(np.log(trials))
    return 0.0 if log_p >= 0 else float(np.log(-np.expm1(trials * np.log(-np.expm1(log_p)))))


def local_z_needed(global_z: float, trials: int) -> float:
    """Return the local Z that the best of so many searches needs for this global Z."""
    return float(-ndtri(-np.expm1(log_ndtr(global_z) / trials)))
