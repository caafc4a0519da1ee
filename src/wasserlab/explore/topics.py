"""The Topics page: a resonance hidden among simulated QCD dijets."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import param

from .._checks import Floats
from ..anomaly import Evaluation
from ..datasets import dijets
from ..plots import topics as plots
from ..topics import DijetTopics, InjectionStudy, ResonanceResult, resonance_search
from ..topics.histograms import bin_index, pair_counts
from .base import Explorer, Frame
from .controls import Steps, percent_steps

_BACKGROUND = 100_000
_MASS = "mass (GeV)"
# The thesis's solvers take seconds a start, so they get one start and may be stopped early.
_EFFORT = {"em": (3, 1000), "multiplicative": (1, 500), "cvxpy": (1, 300)}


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
    result = resonance_search(*_sample(fraction), bins=_edges(bins), random_state=0)
    return result, _study().evaluate(result.score)


@lru_cache(maxsize=96)
def _restart(
    fraction: float, bins: int, topics: int, solver: str, seed: int
) -> tuple[DijetTopics, Evaluation]:
    model = DijetTopics(topics, bins=_edges(bins), solver=solver, random_state=seed)
    model.set_params(restarts=1, max_iter=_EFFORT[solver][1], tol=1e-5, warn=False)
    return model.fit(_sample(fraction)[0]), _study().evaluate(model.anomaly_score)


def _topic_shapes(model: DijetTopics) -> Any:
    title = "Free topics: " + ", ".join(f"{share:.0%}" for share in model.fractions_) + " of jets"
    if not model.converged_:
        title += " (not converged)"
    elif model.cautions_:
        title += " (not identifiable)"
    return plots.shapes(model.edges_, model.topics_, _MASS, title)


def _auc(pair: tuple[Evaluation | None, Evaluation | None]) -> str:
    fit, blank = ("…" if result is None else f"{result.auc:.2f}" for result in pair)
    return f"{fit} ({blank} with no signal)"


class TopicsExplorer(Explorer):
    """The thesis's free topics beside a search that can say "no evidence"."""

    title = "Topics"
    question = "Can pairs of jet masses reveal new particles, with no labels?"
    formula = (
        r"D \approx P F P^{T} \qquad r(m_1, m_2) = \frac{F_{XY}\, p_X(m_1)\, p_Y(m_2) + "
        r"F_{YX}\, p_Y(m_1)\, p_X(m_2)}"
        r"{F_{\mathrm{QCD}}\, p_{\mathrm{QCD}}(m_1)\, p_{\mathrm{QCD}}(m_2)}"
    )
    presets: ClassVar = {
        "Invisible, yet significant": {"fraction": 0.005},
        "No signal still gives topics": {"fraction": 0},
        "Coarse bins lose it": {"fraction": 0.005, "bins": 10},
    }
    grid = (("histogram", "excess"), ("topics", "roc"))
    row_height = 260

    fraction = Steps(
        default=0.1,
        objects=percent_steps(0, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1),
        label="Signal fraction",
    )
    bins = Steps(default=50, objects=[10, 20, 30, 40, 50, 70, 100], label="Bins")
    topics = Steps(default=3, objects=[2, 3, 4, 5], label="Free topics")
    solver = param.Selector(
        objects={
            "Poisson EM": "em",
            "multiplicative updates": "multiplicative",
            "relaxation in cvxpy": "cvxpy",
        },
        label="Solver of the free topics",
    )

    def compute(self, state: Any) -> Iterator[Frame]:
        study, fraction, bins = _study(), state.fraction, state.bins
        sample = (
            f"{study.signal_events(fraction):,} signal and {_BACKGROUND:,} QCD events, simulated."
        )
        histogram = partial(plots.histogram, _counts(fraction, bins), _edges(bins), _MASS)
        yield Frame({"histogram": histogram}, f"{sample} Searching…", ("Searching", 0))

        result, scored = _search(fraction, bins)
        verdict = f"{result.verdict.capitalize()} of a resonance: Z = {result.z:.1f}"
        if result.verdict != "no evidence":
            verdict += ", with peaks at {:.0f} and {:.0f} GeV".format(*result.peaks)
        search = scored, _search(0, bins)[1]

        def frame(free: Any, progress: tuple[str, float] | None, **figures: partial[Any]) -> Frame:
            fits = {"search": search, "free topics": free}
            look = {"legend_position": "right"}
            figures["roc"] = partial(plots.roc, fits, study.ceiling, study.baseline, **look)
            reading = (
                f"{sample} {verdict}. Area under ROC: search {_auc(search)}, free topics "
                f"{_auc(free)}, max(m₁, m₂) {study.baseline.auc:.2f}, "
                f"with labels {study.ceiling.auc:.2f}."
            )
            return Frame(figures, reading, progress)

        excess = partial(plots.excess, result, _MASS, "Excess over mixed events")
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
