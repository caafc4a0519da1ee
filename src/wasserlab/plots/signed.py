"""Figures of samples with negative weights, of their ratios, and of closure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..ratios import Closure
from . import _holoviews as hv
from .style import (
    BLACK,
    BLUE,
    BLUE_TO_RED,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    line,
    span,
    steps,
    styled,
)
from .two_sample import measured

__all__ = ["closures", "density", "events", "pulls", "ratios", "signs"]

# Estimators take these in order, so list them in the same order in every figure.
_COLORS = (GREEN, PURPLE, ORANGE, SKY, BLUE)


def _zero(x: ArrayLike) -> hv.Curve:
    return line([np.min(x), np.max(x)], [0, 0], color=GREY, line_width=1)


def events(x: ArrayLike, weights: ArrayLike, title: str = "", **options: Any) -> hv.Overlay:
    """Scatter events in the plane by the sign of their weights."""
    points, negative = np.asarray(x), np.asarray(weights) < 0
    look = {"size": 3, "alpha": 0.6}
    layers = [
        hv.Points(points[~negative], label="w > 0").opts(backend="bokeh", color=BLUE, **look),
        hv.Points(points[negative], label="w < 0").opts(backend="bokeh", color=VERMILION, **look),
    ]
    return styled(hv.Overlay(layers), title, **{"xlim": (-7, 7), "ylim": (-7, 7)} | options)


def density(x: ArrayLike, weights: ArrayLike, edges: ArrayLike, title: str = "") -> hv.Image:
    """Histogram (n, 2) events by their weights: blue where the sum is positive, red where not."""
    bins = np.asarray(edges, float)
    shares = np.histogramdd(np.asarray(x), (bins, bins), weights=np.asarray(weights))[0]
    shares /= np.sum(weights)
    image = hv.Image(shares.T[::-1], bounds=(bins[0], bins[0], bins[-1], bins[-1]))
    limit = np.abs(shares).max()
    look = {"xlabel": "x₁", "ylabel": "x₂", "cmap": BLUE_TO_RED[::-1], "clim": (-limit, limit)}
    return styled(image, title, **look)


def signs(
    values: ArrayLike,
    weights: ArrayLike,
    edges: ArrayLike,
    xlabel: str,
    title: str = "",
    **options: Any,
) -> hv.Overlay:
    """Histogram the positive events, the negative ones and their sum, as shares of the total."""
    w, bins = np.asarray(weights) / np.sum(weights), np.asarray(edges)
    parts = ("w > 0", w.clip(min=0), BLUE), ("w < 0", w.clip(max=0), VERMILION), ("sum", w, BLACK)
    sums = {name: np.histogram(np.ravel(values), bins, weights=part)[0] for name, part, _ in parts}
    layers = [steps(bins, sums[name], name, color) for name, _, color in parts]
    look = {
        "xlabel": xlabel,
        "ylabel": "share of the weight",
        "xlim": span(bins),
        "ylim": span(0, *sums.values(), margin=0.1),
    }
    return styled(hv.Overlay([_zero(bins), *layers]), title, **look | options)


def ratios(
    x: ArrayLike,
    true: ArrayLike,
    learned: Mapping[str, ArrayLike],
    xlabel: str,
    title: str = "",
    **options: Any,
) -> hv.Overlay:
    """Draw named estimates of a ratio at the points ``x``, with the ``true`` one and zero."""
    layers = [line(x, r, name, c) for (name, r), c in zip(learned.items(), _COLORS, strict=False)]
    layers.append(line(x, true, "true", BLACK, line_dash="dashed", line_width=1.8))
    low, high = min(np.min(true), 0), np.max(true)
    look = {
        "xlabel": xlabel,
        "ylabel": "ratio r = target / source",
        "xlim": span(x),
        "ylim": (low - 0.15 * (high - low), high + 0.45 * (high - low)),
    }
    return styled(hv.Overlay([_zero(x), *layers]), title, **look | options)


def closures(
    checks: Mapping[str, Closure], xlabel: str, title: str = "", **options: Any
) -> hv.Overlay:
    """Draw the source under each named reweighting, against the target with its errors."""
    first = next(iter(checks.values()))
    edges, target = first.edges, first.target
    layers = [
        steps(edges, check.source, name, color)
        for (name, check), color in zip(checks.items(), _COLORS, strict=False)
    ]
    layers.append(
        measured((edges[1:] + edges[:-1]) / 2, target, first.target_error, "target", BLACK)
    )
    low, height = min(target.min(), 0), np.ptp(np.append(target, 0))
    look = {
        "xlabel": xlabel,
        "ylabel": "share of the weight",
        "xlim": span(edges),
        "ylim": (low - 0.15 * height, low + 1.3 * height),
    }
    return styled(hv.Overlay([_zero(edges), *layers]), title, **look | options)


def pulls(
    checks: Mapping[str, Closure], xlabel: str, title: str = "", **options: Any
) -> hv.Overlay:
    """Draw each bin's pull, with dotted lines at ±2, between which 95% should lie."""
    edges = next(iter(checks.values())).edges
    low, high = edges[0], edges[-1]
    band = line([low, high, np.nan, low, high], [2, 2, np.nan, -2, -2], color=GREY)
    layers = [
        steps(edges, check.pulls, name, color)
        for (name, check), color in zip(checks.items(), _COLORS, strict=False)
    ]
    look = {"xlabel": xlabel, "ylabel": "pull: difference / error"}
    band = band.opts(backend="bokeh", line_dash="dotted", line_width=1.5)
    return styled(hv.Overlay([band, *layers]), title, **look | options)
