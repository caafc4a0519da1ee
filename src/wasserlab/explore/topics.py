"""The Topics page: a resonance hidden among simulated QCD dijets."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import param

from .._checks import Floats
from .._significance import z_in_words
from .._spelling import as_labels
from ..anomaly import Evaluation
from ..datasets import dijets
from ..plots import topics as plots
from ..topics import DijetTopics, InjectionStudy, ResonanceResult, resonance_search
from ..topics.histograms import bin_index, pair_counts
from . import mjj_scan
from .controls import Slider, percent_steps
from .scheduling import Frame
from .views import ExplorerOfViews, View

_BACKGROUND = mjj_scan.BACKGROUND
_MASS = "mass (GeV)"
# The thesis's solvers take seconds a start, so they get one start and may be stopped early.
_EFFORT = {"em": (3, 1000), "multiplicative": (1, 500), "cvxpy": (1, 300)}

_SAMPLE_CODE = """\
import numpy as np
import wasserlab as wl

events = wl.datasets.dijets()
columns = events[["m1", "m2"]], events[["pt1", "pt2"]], events["signal"]
study = wl.topics.InjectionStudy(*columns, background={background}, random_state=0)
edges = np.linspace(0, 1000, {bins} + 1)
"""
_COUNT_CODE = """\
search = wl.resonance_search(*study.sample({fraction}), bins=edges)
print(f"{{search.verdict}}: Z = {{search.z:.1f}}")
print(f"{{search.observed:,}} events, {{search.expected:,.0f}} ± {{search.spread:.0f}} expected")
print(f"by itself {{search.count_z:.1f}}σ")
"""
_CODE = """\
print(f"heavier mass {{study.baseline.auc:.2f}}, with labels {{study.ceiling.auc:.2f}}")

for fraction in [{fraction}, 0]:  # The second pass has no signal.
    pairs, pt = study.sample(fraction)
    search = wl.resonance_search(pairs, pt, bins=edges)
    if fraction == {fraction}:
        print(f"{{search.verdict}}: Z = {{search.z:.1f}}; by itself {{search.count_z:.1f}}σ")
    settings = dict(solver={solver!r}, restarts=1, max_iter={max_iter}, tol=1e-5, warn=False)
    fits = [
        wl.DijetTopics({topics}, bins=edges, random_state=seed, **settings).fit(pairs)
        for seed in range({restarts})
    ]
    free = min(fits, key=lambda fit: fit.report_.losses[0])
    print("AUC:", *(f"{{study.evaluate(f).auc:.2f}}" for f in (search.score, free.anomaly_score)))
"""


@cache
def _study() -> InjectionStudy:
    events = dijets()
    columns = events[["m1", "m2"]], events[["pt1", "pt2"]], events["signal"]
    return InjectionStudy(*columns, background=_BACKGROUND, random_state=0)


@cache
def _sample(fraction: float) -> tuple[Floats, Floats]:
    return _study().sample(fraction)


@cache
def _edges(bins: int) -> Floats:
    return np.linspace(0, 1000, bins + 1)


@cache
def _counts(fraction: float, bins: int) -> Floats:
    return pair_counts(bin_index(_sample(fraction)[0], _edges(bins)), bins)[0]


@lru_cache(maxsize=32)
def _search(fraction: float, bins: int) -> tuple[ResonanceResult, Evaluation]:
    result = resonance_search(*_sample(fraction), bins=_edges(bins))
    return result, _study().evaluate(result.score)


@lru_cache(maxsize=96)
def _restart(
    fraction: float, bins: int, topics: int, solver: str, seed: int
) -> tuple[DijetTopics, Evaluation]:
    model = DijetTopics(topics, bins=_edges(bins), solver=solver, random_state=seed)
    model.set_params(restarts=1, max_iter=_EFFORT[solver][1], tol=1e-5, warn=False)
    return model.fit(_sample(fraction)[0]), _study().evaluate(model.anomaly_score)


def _topic_shapes(model: DijetTopics) -> Any:
    title = "Free topics"
    if not model.converged_:
        title += " (not converged)"
    elif model.cautions_:
        title += " (not identifiable)"
    top = max(min(1, 30 / len(model.topics_)), 1.05 * model.topics_.max())
    return plots.shapes(model.edges_, model.topics_, _MASS, title, xlim=(0, 1000), ylim=(0, top))


def _auc(pair: tuple[Evaluation | None, Evaluation | None]) -> str:
    fit, blank = ("…" if result is None else f"{result.auc:.2f}" for result in pair)
    return f"{fit} ({blank} with no signal)"


def _in_words(fraction: float) -> str:
    return f"{_study().signal_events(fraction):,} signal and {_BACKGROUND:,} QCD events, simulated."


def _verdict(result: ResonanceResult) -> tuple[str, list[str]]:
    """Return the verdict with the count behind it, and any cautions."""
    finding = z_in_words(result.z, "of a resonance", inconclusive=result.verdict == "inconclusive")
    verdict = finding.headline
    if finding.found:
        verdict += ", with peaks at {:.0f} and {:.0f} GeV".format(*result.peaks)
    if result.verdict != "inconclusive":
        verdict += (
            f". The best of {result.tries:,} pairs of windows holds {result.observed:,} events where "
            f"{result.expected:,.0f} ± {result.spread:.0f} were expected, which by itself is "
            f"{result.count_z:.1f}σ"
        )
    return verdict, [as_labels(text, {"bins": "Bins"}) for text in result.cautions]


def _frames(state: Any) -> Iterator[Frame]:
    study, fraction, bins = _study(), state.fraction, state.bins
    sample = _in_words(fraction)
    histogram = partial(
        plots.histogram,
        _counts(fraction, bins),
        _edges(bins),
        _MASS,
        "Histogram H",
        clim=(0.5, 5e4),
    )
    yield Frame({"histogram": histogram}, f"{sample} Searching…", ("Searching", 0))

    result, scored = _search(fraction, bins)
    verdict, cautions = _verdict(result)
    search = scored, _search(0, bins)[1]

    def frame(free: Any, progress: tuple[str, float] | None, **figures: partial[Any]) -> Frame:
        fits = {"search": search, "free topics": free}
        figures["roc"] = partial(plots.roc, fits, study.ceiling, study.baseline)
        reading = (
            f"{sample} {verdict}. Area under ROC: search {_auc(search)}, free topics "
            f"{_auc(free)}, max(m₁, m₂) {study.baseline.auc:.2f}, "
            f"with labels {study.ceiling.auc:.2f}."
        )
        return Frame(figures, reading, progress, cautions)

    excess = partial(plots.excess, result, _MASS, "Excess, and best windows")
    yield frame((None, None), ("Fitting topics", 0), excess=excess)

    restarts = _EFFORT[state.solver][0]
    best: list[Evaluation] = []
    for share, label in ((fraction, "Fitting topics"), (0, "Same fit, no signal")):
        fits = []
        for seed in range(restarts):
            fits.append(_restart(share, bins, state.topics, state.solver, seed))
            model, _ = chosen = min(fits, key=lambda fit: fit[0].report_.losses[0])
            figures = {} if best else {"topics": partial(_topic_shapes, model)}
            yield Frame(figures, progress=(label, (seed + 1) / restarts))
        best.append(chosen[1])
    yield frame(tuple(best), None)


def _code(state: Any) -> str:
    restarts, max_iter = _EFFORT[state.solver]
    code = _SAMPLE_CODE + _CODE
    return code.format(restarts=restarts, max_iter=max_iter, background=_BACKGROUND, **vars(state))


_VIEW = View(
    controls=("fraction", "bins", "topics", "solver"),
    compute=_frames,
    code=_code,
    formula=(
        r"H \approx n P F P^{T} \qquad "
        r"r(m_1, m_2) = \frac{F_{XY}\, \rho_X(m_1)\, \rho_Y(m_2) + "
        r"F_{YX}\, \rho_Y(m_1)\, \rho_X(m_2)}"
        r"{F_{\mathrm{QCD}}\, \rho_{\mathrm{QCD}}(m_1)\, \rho_{\mathrm{QCD}}(m_2)}"
    ),
    guides={
        "histogram": "Events by the masses of their two jets, on a logarithmic colour scale.",
        "excess": "Red bins hold more events than pairing jets from different events predicts. The "
        "black boxes are the mass windows with the largest excess. Some pair is always the "
        "largest, so they are drawn even when nothing is found.",
        "topics": "A topic is the mass distribution of one kind of jet, and a column of P; F says how "
        "often each two are paired. They are fitted freely, so they appear even with no signal.",
        "roc": "How well each score separates signal from background; the top left is best. A dotted "
        "curve is the same fit with no signal to learn from, so only the gain over it counts.",
    },
)


def _mass_panel(result: ResonanceResult, window: int, panel: int) -> Any:
    figure = plots.masses(result, _MASS, window).values()[panel]
    return figure.opts(backend="bokeh", title="Data over background") if panel else figure


def _mass_frames(state: Any) -> Iterator[Frame]:
    sample = _in_words(state.fraction)
    yield Frame({}, f"{sample} Searching…", ("Searching", 0))
    result, _ = _search(state.fraction, state.bins)
    places = {"histogram": (0, 0), "excess": (1, 0), "topics": (0, 1), "roc": (1, 1)}
    figures = {name: partial(_mass_panel, result, *place) for name, place in places.items()}
    verdict, cautions = _verdict(result)
    yield Frame(figures, f"{sample} {verdict}.", cautions=cautions)


_RATIO_GUIDE = (
    "The data above, divided by their background. That is mixed from the data, so a large signal "
    "raises it, and the ratio then falls below 1 beside the peak."
)
_MASS_VIEW = View(
    controls=("fraction", "bins"),
    compute=_mass_frames,
    code=lambda state: (_SAMPLE_CODE + _COUNT_CODE).format(background=_BACKGROUND, **vars(state)),
    formula=r"p = 1 - (1 - p_{\text{count}})^{T} \quad \text{after } T \text{ pairs of windows}",
    guides={
        "histogram": "The events with one jet in the upper of the two best windows, by the mass of "
        "their other jet. The lower window is shaded, and holds the events that were counted.",
        "excess": "The same with the windows exchanged. The shaded bins hold the same events.",
        "topics": _RATIO_GUIDE,
        "roc": _RATIO_GUIDE,
    },
)


class TopicsExplorer(ExplorerOfViews):
    """The thesis's free topics beside a search that can say "no evidence"."""

    slug = "topics"
    title = "Topics"
    question = "Can pairs of jet masses reveal new particles, with no labels?"
    views: ClassVar = {"topics": _VIEW, "masses": _MASS_VIEW, "scan": mjj_scan.VIEW}
    grid = (("histogram", "excess"), ("topics", "roc"))

    view = param.Selector(
        objects={
            "the search and the topics": "topics",
            "the mass spectra": "masses",
            "a scan of the dijet mass": "scan",
        },
        label="Show",
        doc="Search all events at once, look at the excess found, or scan the dijet mass.",
    )
    fraction = Slider(
        default=0.1,
        objects=percent_steps(0, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1),
        label="Signal fraction",
        doc="The share of events in which the jets come from new particles of 100 and 500 GeV.",
    )
    bins = Slider(
        default=50,
        objects=[10, 20, 30, 40, 50, 70, 100],
        label="Bins",
        doc="The number of mass bins between 0 and 1,000 GeV, for each jet.",
    )
    topics = Slider(
        default=3,
        objects=[2, 3, 4, 5],
        label="Free topics",
        doc="How many kinds of jet the free fit assumes. The search does not use this.",
    )
    solver = param.Selector(
        objects={
            "Poisson EM": "em",
            "multiplicative updates": "multiplicative",
            "relaxation in cvxpy": "cvxpy",
        },
        label="Solver of the free topics",
        doc="Expectation–maximisation (EM) is quick. The other two take several seconds.",
    )
    experiment = Slider(
        default=1,
        objects=list(range(1, 9)),
        label="Experiment",
        doc="Each number draws another sample, which shows how much luck decides.",
    )
