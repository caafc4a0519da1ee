"""The Topics page's second view: what a window in the dijet mass buys, and what the scan costs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from .._checks import Floats
from .._significance import z_in_words
from .._spelling import as_labels
from ..datasets import dijets
from ..plots import topics as plots
from ..plots.style import BLUE, VERMILION, steps, styled
from ..topics import InjectionStudy, ResonanceResult, resonance_search
from .figures import still_limit
from .scheduling import Frame
from .views import View

BACKGROUND = 100_000
_MJJ = "dijet mass (GeV)"
_MJJ_EDGES = np.linspace(2000, 7000, 101)

_FORMULA = (
    r"p_{\text{global}} = 1 - (1 - p_{\text{local}})^{T} \quad \text{after } T \text{ searches}"
)
# The figures take the places, and so the names, of those in the first view.
_GUIDES = {
    "histogram": "The mass of the two jets together. The signal's parent has 3,500 GeV, and shows "
    "as a bump only when it is common. The coloured part is the window that the scan found best.",
    "excess": "The search is repeated in each window. Its local Z must pass the dashed line to be "
    "evidence, because the best of many windows is high by luck alone.",
    "topics": "The excess over mixed events among all events. The boxes mark the largest.",
    "roc": "The same in the best window, which holds far less background, if any window does better.",
}
_CODE = f"""\
import numpy as np
import wasserlab as wl

events = wl.datasets.dijets()
columns = events[["m1", "m2"]], events[["pt1", "pt2", "mjj"]], events["signal"]
study = wl.topics.InjectionStudy(*columns, background={BACKGROUND}, random_state={{experiment}})
pairs, others = study.sample({{fraction}})
edges = np.linspace(0, 1000, {{bins}} + 1)
search = wl.resonance_search(pairs, others[:, :2], mjj=others[:, 2], bins=edges)

scan = search.mjj_scan
for z in (scan.inclusive_z, scan.local_z.max(), search.z):  # No window, the best one, and global.
    print(f"Z = {{{{z:.1f}}}}")
"""


@lru_cache(maxsize=8)
def _study(experiment: int) -> InjectionStudy:
    events = dijets()
    columns = events[["m1", "m2"]], events[["pt1", "pt2", "mjj"]], events["signal"]
    return InjectionStudy(*columns, background=BACKGROUND, random_state=experiment)


@cache
def _mjj_counts(fraction: float, experiment: int) -> Floats:
    mjj = _study(experiment).sample(fraction)[1][:, 2]
    return np.histogram(mjj, _MJJ_EDGES)[0].astype(np.float64)


@lru_cache(maxsize=64)
def _search(fraction: float, experiment: int, bins: int, scanned: bool) -> ResonanceResult:
    pairs, others = _study(experiment).sample(fraction)
    mjj, edges = others[:, 2] if scanned else None, np.linspace(0, 1000, bins + 1)
    return resonance_search(pairs, others[:, :2], mjj, bins=edges)


def _spectrum(counts: Floats, low: float = 0.0, high: float = 0.0) -> Any:
    inside = np.flatnonzero((_MJJ_EDGES[1:] > low) & (_MJJ_EDGES[:-1] < high))
    edges = _MJJ_EDGES[np.append(inside, inside[-1] + 1)] if len(inside) else _MJJ_EDGES[:0]
    layers = steps(_MJJ_EDGES, counts, "all events", BLUE)
    layers *= steps(edges, counts[inside], "best window", VERMILION, line_width=6)
    limits = {"xlim": (2000, 7000), "ylim": (0, still_limit(5500, counts.max()))}
    look = {"xlabel": _MJJ, "ylabel": "events"}
    return styled(layers, "The dijet mass", **look | limits)


def _frames(state: Any) -> Iterator[Frame]:
    """Draw the sample at once, then the search of all events, and then the scan."""
    fraction, experiment, bins = state.fraction, state.experiment, state.bins
    counts, signal = _mjj_counts(fraction, experiment), _study(experiment).signal_events(fraction)
    sample = f"{signal:,} signal and {BACKGROUND:,} QCD events, simulated."
    yield Frame({"histogram": partial(_spectrum, counts)}, f"{sample} Scanning…", ("Searching", 0))
    plain = _search(fraction, experiment, bins, False)
    excess = partial(plots.excess, label="mass (GeV)")
    yield Frame({"topics": partial(excess, plain, title="All events")}, progress=("Scanning", 0.1))

    result = _search(fraction, experiment, bins, True)
    scan = result.mjj_scan
    assert scan is not None
    finding = z_in_words(result.z, "of a resonance", inconclusive=result.verdict == "inconclusive")
    if scan.best is None:
        low, high, title = 0.0, 0.0, "No window beats all events"
        window = f"No window does better: the best gives a local Z = {scan.local_z.max():.1f}"
    else:
        (low, high), title = map(float, scan.windows[scan.best]), "The best window"
        window = f"{title}, from {low:,.0f} to {high:,.0f} GeV, gives a local Z = {scan.best_z:.1f}"
    limits = -0.5, still_limit(8, 1.05 * scan.best_z)
    yield Frame(
        {
            "histogram": partial(_spectrum, counts, low, high),
            "excess": partial(plots.mjj_scan, result, _MJJ, xlabel=_MJJ, ylim=limits),
            "roc": partial(excess, result, title=title),
        },
        f"{sample} All events together give Z = {plain.z:.1f}. {window}. "
        f"After paying for {scan.trials} searches: {finding.headline[0].lower()}{finding.headline[1:]}.",
        cautions=[as_labels(text, {"bins": "Bins"}) for text in result.cautions],
    )


VIEW = View(
    controls=("fraction", "bins", "experiment"),
    compute=_frames,
    code=lambda state: _CODE.format(**vars(state)),
    formula=_FORMULA,
    guides=_GUIDES,
)
