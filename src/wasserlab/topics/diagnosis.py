"""Whether something other than a resonance explains what a search has found.

The p-value of the search rejects the background model as a whole, so any failure of that model can
pass for a resonance. A resonance differs from the other failures in two ways: the model still fits
outside its windows, and its excess falls away on all sides.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats
from .._remarks import Remarks, objection
from .._significance import EVIDENCE_Z
from .excess import Excess, significance
from .goodness_of_fit import PooledFit
from .mixing import MixedEvents
from .peaks import PeakFit, is_isolated, lies_in_a_hole, stands_out

_NOTABLE_Z = 1.644  # p ≤ 0.05
# Clean background passes these significances in about 1% of samples: in any of some 30,000
# rectangles, in any of the few whose sides are all those of the windows or of the histogram, and
# in the χ² of all bins.
_ANY_RECTANGLE_Z, _ALIGNED_Z, _SCATTER_Z = 4.7, 3.7, 4.0
# A real resonance has tails beyond its windows. They cause a misfit of up to 0.6 of its count's Z,
# whereas the misfit that comes with a false excess is about as large as that Z or larger.
_TAIL_SHARE = 0.65
# A real resonance keeps this share of its count's Z when the trend is taken in ranks.
_KEPT_IN_RANKS = 0.75
_SIGNAL_TO_BACKGROUND = 0.3  # Around a clear peak, bins with more fitted signal count as its own.
_CUT = "a cut or trigger that depends on both jets"
_STANDS_OUT = (
    "The excess does stand out from all regions around it, so search again once that is mended."
)
_HOLE = (
    "Jets with the values of the excess are far rarer than those on both sides of it, unless their "
    f"partner lies in it too. That is what {_CUT} leaves behind, such as a veto on events with one "
    "tagged jet. Search the events as they were before any such step."
)


def diagnose(excess: Excess, fit: PeakFit, searches: int = 1) -> Remarks:
    """Return any objection to the background model, or to the shape of the excess if there is one.

    Whether there is one is judged after paying for the ``searches`` of which this was the best.
    """
    counts, mean, windows = excess.mixed.counts, excess.mixed.mean, excess.windows
    paid, z = excess.z(searches), significance(excess.count.log_p)
    falling = stands_out(counts, mean, windows)
    interior = windows.low.start > 0 and windows.high.stop < len(counts)
    is_peak = is_isolated(counts, mean, windows) or (falling and interior)

    if paid >= _NOTABLE_Z and lies_in_a_hole(counts, excess.events.edges, windows):
        return (objection("hole", _HOLE),)
    outside = excess.region == 0
    if is_peak and paid >= EVIDENCE_Z:
        outside &= fit.log_ratio < np.log(_SIGNAL_TO_BACKGROUND)
        misfit = _misfit(excess, outside, _TAIL_SHARE * z)
        return (objection("misfit-beside-peak", f"{misfit} {_STANDS_OUT}"),) if misfit else ()
    fault = _misfit(excess, outside, _TAIL_SHARE * z)
    if not fault and paid >= _NOTABLE_Z:
        # Each jet's distribution is fitted, so a lack in one region leaves an excess beside it, and
        # the reverse. The more significant of the two is taken to be the cause.
        fault = (
            _smooth_correlation(excess, z)
            or _misfit(excess, np.ones_like(outside), z)
            or _end_of_range(excess, falling)
        )
    return (objection("misfit", fault),) if fault else ()


def _misfit(excess: Excess, outside: NDArray[np.bool_], least_z: float) -> str:
    """Say where the model fails ``outside`` the signal, if it does so by at least ``least_z``."""
    events, low, high = excess.events, excess.windows.low, excess.windows.high
    if not outside[*events.index.T].any():
        return "All events lie in the windows, so none is left to check the background model."
    aligned = [0, low.start, low.stop, high.start, high.stop, len(outside)]
    fit = PooledFit(events, outside, aligned)
    deficits, observed, expected = fit.deficits()
    first, second = (np.isin(ranges, aligned).all(1) for ranges in fit.ranges)
    by_chance = np.where(np.outer(first, second), _ALIGNED_Z, _ANY_RECTANGLE_Z)
    deficits[deficits < np.maximum(by_chance, least_z)] = 0
    if deficits.any():
        a, b = np.unravel_index(deficits.argmax(), deficits.shape)
        one, other = (_in_words(events.edges, *r) for r in (fit.ranges[0][a], fit.ranges[1][b]))
        cause = (
            f"That region is nearly empty, as it is after {_CUT}, or if the jets are sorted by the "
            "observable or strongly correlated. Search the events as they were before any such step."
            if observed[a, b] < expected[a, b] / 3
            else f"Either {_CUT} has removed events, or the jets are correlated in a way that "
            "the model lacks, or events were reused with small changes. Undo the cut or the reuse, "
            "or add what ties the jets together to `kinematics`."
        )
        return (
            f"The background model does not fit: with the first jet {one} and "
            f"the second {other}, it predicts {expected[a, b]:,.0f} events and finds "
            f"{observed[a, b]:,.0f}. {cause}"
        )
    if fit.scatter() > max(_SCATTER_Z, least_z):
        return (
            "The background model does not fit: the counts scatter about "
            "it more than chance allows. Duplicated events, a correlation that the kinematics do "
            f"not explain, {_CUT}, or a second resonance would each cause that."
        )
    return ""


def _smooth_correlation(excess: Excess, z: float) -> str:
    """Say so if the excess fades once the trend is one in ranks, as suits a skewed observable."""
    events, region = excess.events, excess.region
    in_ranks = MixedEvents(events.index, events.cells, len(region), degree=3, in_ranks=True)
    left = significance(in_ranks.count(region).log_p)
    if left >= _KEPT_IN_RANKS * z:
        return ""
    return (
        "The background model does not fit: a smooth correlation between the ranks of the two jets "
        "explains much of the excess. Add what ties the jets together to `kinematics`, or search "
        "the logarithm of a skewed observable."
    )


def _end_of_range(excess: Excess, falling: bool) -> str:
    """Say so if the excess reaches an end of the range, and nothing shows it to be a peak."""
    extra = (excess.mixed.counts - excess.mixed.mean) * excess.region
    for end, name in ((0, "first"), (-1, "last")):
        if extra[end, end] > max(extra.sum() / 2, 0):
            return (
                f"The excess has both jets in the {name} bin, which also holds all values beyond it. "
                "A peak there cannot be told from placeholders, or from jets that are correlated at "
                "the end of the range. Give `bins` that resolve it."
            )
    if excess.windows.low.start == 0 and not falling:
        return (
            "The excess reaches the lower end of the range and does not stand out from the regions "
            f"beside it, so it is not seen to be a peak. It could come from {_CUT}, or from a broad "
            "correlation between the jets."
        )
    return ""


def _in_words(edges: Floats, start: int, stop: int) -> str:
    """Describe a range of bins, of which the first and the last have no outer limit."""
    if stop == len(edges) - 1:
        return f"above {edges[start]:.4g}" if start else "anywhere"
    return f"at {edges[start]:.4g} to {edges[stop]:.4g}" if start else f"below {edges[stop]:.4g}"
