"""Pictures of an estimator's trials beside the true value."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from .._checks import Floats
from . import _holoviews as hv
from .style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, line, span, steps, styled

__all__ = ["histograms", "jensen", "running_means"]

PLUG_IN = "plug-in"


def histograms(
    trials: Mapping[str, Floats],
    truth: float,
    title: str = "",
    *,
    edges: Floats | None = None,
    **options: Any,
) -> hv.Overlay:
    """Draw how named estimates are distributed. Up to 1% on each side is out of view.

    Given ``edges`` fix both axes: the end bins then collect all beyond them, on a logarithmic scale.
    """
    if edges is not None:
        return _on_fixed_axes(trials, truth, title, edges, options)
    ends = [truth, *np.concatenate([np.quantile(v, [0.01, 0.99]) for v in trials.values()])]
    margin = 0.06 * np.ptp(ends) + 1e-9 * truth
    edges = np.linspace(min(ends) - margin, max(ends) + margin, 51)
    shares = {name: np.histogram(v, edges)[0] / len(v) for name, v in trials.items()}
    top = 1.08 * max(share.max() for share in shares.values())
    layers = [steps(edges, shares[name], name, color) for name, color in _colors(trials).items()]
    look = {"xlabel": "estimate of the kernel", "ylabel": "share of trials", "ylim": (0, top)}
    look["xlim"] = span(edges)
    return _with_truth(layers, [truth] * 2, [0, top], title, look | options)


def _on_fixed_axes(
    trials: Mapping[str, Floats], truth: float, title: str, edges: Floats, options: dict[str, Any]
) -> hv.Overlay:
    layers, floor = [], 1e-3
    for name, color in _colors(trials).items():
        counts = np.histogram(trials[name].clip(edges[0], edges[-1]), edges)[0]
        layers.append(steps(edges, np.maximum(counts / counts.sum(), floor / 2), name, color))
    look = {"ylabel": "share of trials", "logy": True, "ylim": (floor, 1.3)}
    look["xlim"] = span(edges, margin=0.01)
    return _with_truth(layers, [truth] * 2, [floor, 1], title, look | options)


def running_means(
    trials: Mapping[str, Floats], truth: float, title: str = "", **options: Any
) -> hv.Overlay:
    """Draw the mean of the first so many trials, in a band of two standard errors."""
    layers, reach = [], [-1e-9 * truth, 1e-9 * truth]
    for name, color in _colors(trials).items():
        errors = trials[name] - truth
        n = np.unique(np.geomspace(min(30, len(errors)), len(errors), 80).round().astype(int))
        mean, band = errors.cumsum()[n - 1] / n, 2 * errors.std() / np.sqrt(n)
        shade = hv.Area((n, mean - band, mean + band), vdims=["y", "y2"])
        layers += [
            shade.opts(backend="bokeh", color=color, alpha=0.18, line_alpha=0, framewise=True),
            line(n, mean.clip(*options.get("ylim", (-np.inf, np.inf))), name, color),
        ]
        reach += [mean[-1] - 6 * band[-1], mean[-1] + 6 * band[-1]]
    look = {
        "xlabel": "trials averaged",
        "ylabel": "mean − true value",
        "logx": True,
        "xlim": (n[0], n[-1] + 1),
        "ylim": (1.2 * min(reach), 1.2 * max(reach)),
    }
    return _with_truth(layers, n[[0, -1]], [0, 0], title, look | options)


def jensen(
    costs: Floats, truth: float, gamma: float, title: str = "", **options: Any
) -> hv.Overlay:
    """Draw trials' estimates s of SW₂² on the curve exp(−γs), and their mean above it."""
    values, margin = np.exp(-gamma * costs), 0.05 * np.ptp(costs) + 1e-9
    low, high = options.get("xlim", (costs.min() - margin, costs.max() + margin))
    x = np.linspace(low, high, 80)
    dots = hv.Scatter((costs[:60], values[:60]), label="plug-in trials")
    mean = hv.Scatter([(costs.mean(), values.mean())], label="their mean")
    exact = hv.Scatter([(truth, np.exp(-gamma * truth))], label="true value")
    layers = [
        line(x, np.exp(-gamma * x), color=GREY),
        dots.opts(backend="bokeh", color=VERMILION, size=5, alpha=0.5, framewise=True),
        mean.opts(
            backend="bokeh",
            color=VERMILION,
            line_color=BLACK,
            marker="diamond",
            size=14,
            framewise=True,
        ),
        exact.opts(backend="bokeh", color=BLACK, size=8, framewise=True),
    ]
    look = {"xlabel": "s, a trial's estimate of SW₂²", "ylabel": "exp(−γs)", "xlim": span(x)}
    look["ylim"] = span(np.exp(-gamma * np.append(x, truth)), margin=0.1)
    return styled(hv.Overlay(layers), title, **look | options)


def _colors(trials: Mapping[str, Floats]) -> dict[str, str]:
    others = cycle([BLUE, GREEN, PURPLE, ORANGE])
    return {name: VERMILION if name == PLUG_IN else next(others) for name in trials}


def _with_truth(layers: list[Any], x: Any, y: Any, title: str, options: dict[str, Any]) -> Any:
    truth = line(x, y, "true value", BLACK, line_dash="dashed", line_width=1.8)
    return styled(hv.Overlay([*layers, truth]), title, **options)
