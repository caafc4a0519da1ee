"""Figures of a finding: the data against the prediction, in the columns that it names."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._checks import Floats
from ..ratios.views.finding import Finding
from ..ratios.views.limits import within
from . import _holoviews as hv
from .axes import Axis
from .spectra import Spectrum, spectrum
from .style import BLACK, BLUE, BLUE_TO_RED, VERMILION, line, span, styled
from .two_sample import bin_edges

__all__ = ["finding"]

#: Takes a function that gives a number for each row, and edges. Histograms both samples by them.
Histogram: TypeAlias = Callable[[Callable[[pd.DataFrame], Floats], Floats], Spectrum]

_BINS, _MOST_CODES, _MOST_DOTS, _TITLE_WIDTH = 30, 100, 1000, 44
#: Up to so many events of both samples are drawn one by one.
MOST_SINGLY = 60
_EVERYWHERE = -np.inf, np.inf


def finding(
    found: Finding,
    reference: pd.DataFrame,
    data: pd.DataFrame,
    axes: Mapping[str, Axis] | None = None,
    histogram: Histogram | None = None,
) -> hv.Layout | hv.Overlay:
    """Draw one of a test's ``findings``: a histogram for one column, and a map for two.

    A region is marked. If it has more than two columns, only the events that lie within its limits
    in the others are drawn. By default all events weigh the same, and only shapes are compared.
    """
    axes = axes or {name: Axis(name) for name in found.columns}
    histogram = histogram or partial(_by_shape, reference, data)
    title = str(found.in_units({name: axis.in_units for name, axis in axes.items()}))
    title = textwrap.fill(title.replace(" < ", "\u00a0<\u00a0"), _TITLE_WIDTH)
    both = pd.concat([rows[list(found.columns)] for rows in (reference, data)])
    if found.kind == "residual":
        return _residual(found, both, histogram, title)
    if len(found.columns) > 1:
        return _map(found, both, data, axes, histogram, title)
    (name,) = found.columns
    if len(both) <= MOST_SINGLY:
        return _one_by_one(reference[name], data[name], axes[name], title)
    return column(name, both, axes[name], histogram, title, *found.limits)


def column(
    name: str,
    both: pd.DataFrame,
    axis: Axis,
    histogram: Histogram,
    title: str = "",
    limits: tuple[float, float] | None = None,
    **look: Any,
) -> hv.Layout:
    """Histogram one column of the rows of ``both`` samples, and shade it between the ``limits``."""
    region = limits or _EVERYWHERE
    axis, edges, marked = _binning(both[name], axis, _BINS, region)
    binned = histogram(lambda rows: _placed(rows[name], axis, edges, region), edges)
    return spectrum(binned, axis, title, marked=marked if limits else None, **look)


def _one_by_one(reference: pd.Series, data: pd.Series, axis: Axis, title: str) -> hv.Overlay:
    """Draw a dot for each of the members, which are too few for a histogram."""
    places = axis.place(reference), axis.place(data)
    layers = [
        hv.Points((x, row + np.linspace(-0.2, 0.2, len(x)))).opts(
            backend="bokeh", color=color, size=8, alpha=0.7
        )
        for row, (x, color) in enumerate(zip(places, (BLUE, VERMILION), strict=True))
    ]
    look = axis.options("x", span(*places, margin=0.05)) | {"ylabel": "", "ylim": (-0.6, 1.6)}
    look |= {"height": 200 + 20 * title.count("\n"), "yticks": [(0, "reference"), (1, "data")]}
    return styled(hv.Overlay(layers), title, **look)


def _by_shape(
    reference: pd.DataFrame, data: pd.DataFrame, value: Callable[[Any], Floats], edges: Floats
) -> Spectrum:
    return Spectrum.of((value(reference), len(data) / len(reference)), (value(data), 1), edges)


@dataclass(frozen=True)
class _Codes(Axis):
    """An axis on which a few distinct values stand side by side, however far apart they are."""

    codes: tuple[float, ...] = ()

    def place(self, values: ArrayLike) -> Floats:
        return np.interp(np.asarray(values, float), self.codes, np.arange(len(self.codes)))

    def options(self, side: str, limits: tuple[float, float]) -> dict[str, Any]:
        ticks = [(j, f"{code:g}") for j, code in enumerate(self.in_units(np.array(self.codes)))]
        return super().options(side, limits) | {f"{side}ticks": ticks[:: 1 + len(ticks) // 11]}


def _binning(
    values: pd.Series, axis: Axis, bins: int, limits: tuple[float, float]
) -> tuple[Axis, Floats, tuple[float, float]]:
    """Return an axis, bin edges on it, and the two edges that enclose the region."""
    codes = np.unique(values.to_numpy(float))
    if 1 < len(codes) <= min(_MOST_CODES, len(values) / 10):
        edges = np.arange(len(codes) + 1, dtype=np.float64) - 0.5
        starts = edges[:-1][within(codes, *limits)]
        marked = (starts[0], starts[-1] + 1) if len(starts) else (0, 0)
        return _Codes(axis.label, axis.in_units, codes=tuple(codes)), edges, marked
    placed, inside = axis.place(values), within(values.to_numpy(float), *limits)
    edges = bin_edges(placed, bins)
    if limits == _EVERYWHERE or not inside.any():
        return axis, edges, (edges[0], edges[-1])
    # A region may lie in a far tail. The axis then reaches out to the bulk of its events.
    bulk = span(np.quantile(placed[inside], [0.1, 0.9]), margin=0.1)
    edges = np.linspace(*span(edges, bulk), bins + 1)
    width, low, high = edges[1] - edges[0], placed[inside].min(), placed[inside].max()
    low, high = np.clip([low - width / 1000, high + width / 1000], edges[0], edges[-1])
    if high - low < width / 2:  # It is a spike, which gets an ordinary bin around it.
        low, high = (low + high - width) / 2, (low + high + width) / 2
    # Bins stay equal, so that the histogram is smooth, and both limits fall on their edges.
    width = (high - low) / round((high - low) / width)
    first, last = np.round((edges[[0, -1]] - low) / width, 6)
    edges = low + width * np.arange(np.floor(first), np.ceil(last) + 1)
    ends = np.where(np.isinf(limits), edges[[0, -1]], (low, high))
    return axis, edges, (ends[0], ends[1])


def _placed(values: pd.Series, axis: Axis, edges: Floats, limits: tuple[float, float]) -> Floats:
    """Place values on the axis. Those of a region that lie beyond it go into its end bins."""
    placed = axis.place(values)
    if limits == _EVERYWHERE:
        return placed
    inside = within(values.to_numpy(float), *limits)
    return np.where(inside, np.clip(placed, edges[:2].mean(), edges[-2:].mean()), placed)


def _map(
    found: Finding,
    both: pd.DataFrame,
    data: pd.DataFrame,
    axes: Mapping[str, Axis],
    histogram: Histogram,
    title: str,
) -> hv.Overlay:
    """Colour each cell of a grid by how far the data's count is from the prediction."""
    limits = dict(zip(found.columns, found.limits or [_EVERYWHERE] * 2, strict=True))
    x, y, *others = found.columns
    # A broad pattern shows only in large cells, and a region needs cells of its own size.
    bins = 14 if found.limits else 8
    x_axis, across, left_right = _binning(both[x], axes[x], bins, limits[x])
    y_axis, up, low_high = _binning(both[y], axes[y], bins, limits[y])

    def cell(rows: pd.DataFrame) -> Floats:
        """Number the cells. A row outside them, or outside the other limits, gets −1."""
        i = np.digitize(_placed(rows[x], x_axis, across, limits[x]), across) - 1
        j = np.digitize(_placed(rows[y], y_axis, up, limits[y]), up) - 1
        kept = [i >= 0, i < len(across) - 1, j >= 0, j < len(up) - 1]
        kept += [within(rows[c].to_numpy(float), *limits[c]) for c in others]
        return np.where(np.all(kept, axis=0), j * (len(across) - 1) + i, -1.0)

    corners = np.meshgrid(across[:-1], up[:-1]), np.meshgrid(across[1:], up[1:])
    sides = [side.ravel() for corner in corners for side in corner]
    excess = histogram(cell, np.arange(len(sides[0]) + 1, dtype=np.float64) - 0.5).deviations
    look = {"cmap": BLUE_TO_RED, "clim": (-5, 5), "colorbar": True, "clabel": "data − expected (σ)"}
    shown = data[cell(data) >= 0]
    shown = shown.sample(min(len(shown), _MOST_DOTS), random_state=0)
    layers = [
        hv.Rectangles((*sides, excess), vdims="excess").opts(
            backend="bokeh", color="excess", line_alpha=0, **look
        ),
        hv.Points((x_axis.place(shown[x]), y_axis.place(shown[y]))).opts(
            backend="bokeh", color=BLACK, size=2.5, alpha=0.45, line_color=None
        ),
    ]
    if found.limits:
        outline = np.take(left_right, [0, 1, 1, 0, 0]), np.take(low_high, [0, 0, 1, 1, 0])
        layers.append(line(*outline, color=BLACK))
    frame = x_axis.options("x", span(across, margin=0.01))
    frame |= y_axis.options("y", span(up, margin=0.01))
    return styled(hv.Overlay(layers), title, height=470, show_legend=False, **frame)


def _residual(found: Finding, both: pd.DataFrame, histogram: Histogram, title: str) -> hv.Layout:
    """Histogram what is left of the first column after a linear fit on the others."""
    first, *others = found.columns
    centre = both.mean()
    slopes = np.linalg.lstsq((both - centre)[others], (both - centre)[first], rcond=None)[0]

    def left(rows: pd.DataFrame) -> Floats:
        return (rows[first] - centre[first] - (rows[others] - centre[others]) @ slopes).to_numpy()

    unit = left(both).std() or 1.0
    binned = histogram(lambda rows: left(rows) / unit, bin_edges(left(both) / unit, _BINS))
    return spectrum(binned, f"{first} minus its fit to {', '.join(others)} (σ)", title)
