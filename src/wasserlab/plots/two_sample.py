"""Figures of a two-sample test: the data, the learned ratio, and the statistic among its toys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from .._screening.extremes import constant_columns, ordinary_range
from . import _holoviews as hv
from .explain import shares
from .style import BLACK, BLUE, BLUE_TO_RED, GREEN, ORANGE, PALETTE, VERMILION, line, steps, styled

if TYPE_CHECKING:
    from ..ratios import ChiSquareFit, TwoSampleResult

__all__ = [
    "bin_edges",
    "column_shares",
    "counts",
    "evidence",
    "log_ratio_map",
    "null",
    "ratio",
    "verdict",
]


def bin_edges(values: ArrayLike, bins: int = 30) -> Floats:
    """Return the edges of equal bins over the ordinary values, without the outer 0.1% at each end.

    Extreme values, such as the placeholder −999, fall outside, however many there are.
    """
    column = np.asarray(values, float).ravel()
    (low,), (high,) = ordinary_range(column[:, None])
    ordinary = column[(low <= column) & (column <= high)]
    low, high = np.quantile(ordinary, [0.001, 0.999])
    if low == high or constant_columns(column[:, None])[0]:
        # One value, perhaps stored in two precisions, lies in the middle of the middle bin.
        return low + (np.arange(bins + 1) - bins // 2 - 0.5) * max(1, abs(low)) / bins
    return np.linspace(low, high, bins + 1)


def measured(
    x: ArrayLike, y: ArrayLike, error: ArrayLike, label: str, color: str, floor: float = -np.inf
) -> hv.Curve:
    """Return values with error bars as one layer: a broken line, which redraws as fast as any."""
    at, value, half = np.asarray(x, float), np.asarray(y, float), np.asarray(error, float)
    tick, gap = np.ptp(at) / (5 * len(at)), np.full(len(at), np.nan)
    xs = np.column_stack([at, at, gap, at - tick, at + tick, gap])
    ys = np.column_stack([np.maximum(value - half, floor), value + half, gap, value, value, gap])
    return line(xs.ravel(), ys.ravel(), label, color, line_width=1.8)


def shade(left: float, right: float, bottom: float, top: float) -> hv.Rectangles:
    """Return the layer that marks a finding's stretch of a histogram."""
    look = {"color": ORANGE, "alpha": 0.2, "line_alpha": 0, "show_legend": False}
    return hv.Rectangles(([left], [bottom], [right], [top])).opts(backend="bokeh", **look)


def _binned(values: ArrayLike, edges: Floats, weights: ArrayLike | None = None) -> Floats:
    given = None if weights is None else np.ravel(weights)
    return np.histogram(np.ravel(values), edges, weights=given)[0].astype(float)


def _expected(
    reference: ArrayLike, data: ArrayLike, expected: float | None, weights: ArrayLike | None
) -> Floats:
    w = np.ones(np.size(reference)) if weights is None else np.asarray(weights, float)
    return w * (expected or np.size(data)) / w.sum()


def counts(
    reference: ArrayLike,
    data: ArrayLike,
    edges: ArrayLike,
    xlabel: str = "x",
    title: str = "",
    *,
    expected: float | None = None,
    weights: ArrayLike | None = None,
    log_ratio: ArrayLike | None = None,
    **options: Any,
) -> hv.Overlay:
    """Histogram one column of the data over the reference, scaled to the expected count.

    With ``log_ratio``, f on each reference event, the reference times eᶠ is drawn too.
    """
    bins, w = np.asarray(edges, float), _expected(reference, data, expected, weights)
    floor = 0.05 if options.get("logy") else 0.0
    layers = [steps(bins, np.maximum(_binned(reference, bins, w), floor), "reference", BLUE)]
    if log_ratio is not None:
        learned = _binned(reference, bins, w * np.exp(np.minimum(log_ratio, 50)))
        layers.append(steps(bins, np.maximum(learned, floor), "reference × learned ratio", GREEN))
    seen = _binned(data, bins)
    seen[seen == 0] = np.nan
    centres = (bins[1:] + bins[:-1]) / 2
    layers.append(
        measured(centres, seen, np.minimum(np.sqrt(seen), seen - floor), "data", VERMILION)
    )
    look = {"xlabel": xlabel, "ylabel": "events per bin"}
    return styled(hv.Overlay(layers), title, **look | options)


def evidence(
    reference: ArrayLike,
    data: ArrayLike,
    f: tuple[ArrayLike, ArrayLike],
    edges: ArrayLike,
    expected: float,
    title: str = "Where t comes from",
    **options: Any,
) -> hv.Curve:
    """Draw each bin's part of t, given ``f`` on the reference's events and on the data's."""
    bins, w = np.asarray(edges, float), expected / np.size(reference)
    gain = _binned(data, bins, f[1]) - w * _binned(reference, bins, np.expm1(np.minimum(f[0], 50)))
    look = {"xlabel": "x", "ylabel": "part of t per bin"}
    return styled(steps(bins, 2 * gain, color=GREEN), title, **look | options)


def ratio(
    x: ArrayLike,
    learned: Mapping[str, ArrayLike],
    true: ArrayLike,
    title: str = "",
    **options: Any,
) -> hv.Overlay:
    """Draw named estimates of the ratio at the points ``x``, over the ``true`` one."""
    layers = [line(x, true, "true", BLACK, line_dash="dashed", line_width=1.8)]
    colors = (GREEN, *(color for color in PALETTE if color != GREEN))
    layers += [line(x, r, name, c) for (name, r), c in zip(learned.items(), colors, strict=False)]
    look = {"xlabel": "x", "ylabel": "data / reference"}
    return styled(hv.Overlay(layers), title, **look | options)


def log_ratio_map(points: Floats, log_ratio: Floats, title: str = "") -> hv.Points:
    """Draw (n, 2) events in red where the data exceed the reference, and in blue where they lack."""
    dots = hv.Points((*points.T, log_ratio), vdims="f")
    look = {"cmap": BLUE_TO_RED, "clim": (-1, 1), "colorbar": True, "clabel": "log-ratio f"}
    return styled(dots, title, color="f", size=5, xlabel="x₁", ylabel="x₂", **look)


def null(
    toys: ArrayLike,
    chi2: ChiSquareFit | None = None,
    observed: float | None = None,
    title: str = "",
    **options: Any,
) -> hv.Overlay:
    """Histogram the toys' statistic, with a fitted χ² and the data's value.

    A value far beyond the toys, or beyond ``xlim``, is drawn at the right edge.
    """
    values = np.asarray(toys, float)
    middle = float(np.median(values))
    # One wild toy must not squeeze all the others into a single bin.
    reach = min(float(values.max()) - middle, 6 * (np.quantile(values, 0.95) - middle)) or 1.0
    low = min(0.0, max(float(values.min()), middle - 2 * reach))
    last = low if observed is None else observed
    high = low + 1.05 * (np.clip(last, middle + reach, middle + 5 * reach) - low)
    width = (middle + reach - low) / 25
    if options.get("xlim"):
        low, high = options["xlim"]
        width = (high - low) / 60
    shown = None if observed is None else float(np.clip(observed, low, high - (high - low) / 25))
    edges = np.arange(low, high + width, width)
    heights = _binned(values, edges)
    layers = [steps(edges, heights, "toys", BLUE)]
    if chi2 is not None:
        t = np.linspace(width / 2, high, 200)
        law = len(values) * width * chi2.pdf(t)
        layers.append(line(t, law, "fitted χ²", BLACK, line_dash="dashed", line_width=1.8))
    top = 1.15 * max(heights.max(), 1)
    if shown is not None:
        layers.append(line([shown, shown], [0, 0.5 * top], "data", VERMILION, line_width=4))
        if shown != observed:
            title = f"{title} (the data's {observed:,.0f} is off the scale)".strip()
    look = {
        "xlabel": "statistic t",
        "ylabel": "toys per bin",
        "xlim": (low, high),
        "ylim": (0, top),
    }
    return styled(hv.Overlay(layers), title, **look | options)


def verdict(result: TwoSampleResult, title: str | None = None, **options: Any) -> hv.Overlay:
    """Draw a result's statistic among its toys."""
    if title is None:
        title = f"Z = {result.z:.1f}" + (", extrapolated" if result.extrapolated else "")
        title = "Inconclusive" if result.verdict == "inconclusive" else title
    if len(result.widths) == 1 and not result.views:
        return null(result.toys, result.best.chi2, result.statistic, title, **options)
    look = {"xlabel": "combined statistic, ln mean(1/p)"}
    return null(result.toys, None, result.statistic, title, **look | options)


def column_shares(
    result: TwoSampleResult, title: str = "Columns that the findings name"
) -> hv.Rectangles:
    """Draw each column's share of the evidence in a result's findings."""
    bars = shares(np.array(list(result.columns.values())), list(result.columns), "")
    return styled(bars, title, xlabel="share of the evidence (%)", ylabel="column")
