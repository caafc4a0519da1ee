"""Figures of a cytometry study: marked cells, and samples coloured by what is known of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from .._screening.extremes import ordinary_range
from ..anomaly.cells import MarkedCells
from . import _holoviews as hv
from .anomalies import MAP_LOOK
from .axes import Axis
from .style import BLUE, PALETTE, VERMILION, VIRIDIS, span, styled

__all__ = ["telling_plots"]

_MOST_DOTS = 1500


def telling_plots(
    cells: MarkedCells,
    labels: Sequence[str | Axis] | None = None,
    name: str = "this sample",
    others: str = "normal",
) -> list[hv.Overlay]:
    """Draw marked cells over normal ones, on the two pairs of columns that set them apart most."""
    return [draw() for draw in telling_drawings(cells, labels, name, others)]


def telling_drawings(
    cells: MarkedCells, labels: Sequence[str | Axis] | None, name: str, others: str
) -> list[partial[hv.Overlay]]:
    """Return the calls that make :func:`telling_plots`, which are fewer if the columns are few."""
    order = cells.telling
    pairs = [order[:2], order[2:4] if len(order) > 3 else order[::2]][: len(order) - 1]
    titles = [f"{name}\n{cells.in_brief}", f"{name}\nThe next most telling columns"]
    return [
        partial(marked, cells, pair, labels, title, others)
        for pair, title in zip(pairs, titles, strict=False)
    ]


def marked(
    cells: MarkedCells,
    pair: Sequence[int],
    labels: Sequence[str | Axis] | None,
    title: str,
    others: str,
) -> hv.Overlay:
    """Draw a random part of the cells in two columns, so that the marked share looks as it is."""
    rng = np.random.default_rng(0)
    some = rng.permutation(len(cells.points))[:_MOST_DOTS]
    named = ((labels or cells.columns)[j] for j in pair)
    x, y = (Axis(each) if isinstance(each, str) else each for each in named)
    own, normal = (
        np.column_stack([x.place(points[:, pair[0]]), y.place(points[:, pair[1]])])
        for points in (cells.points[some], rng.permutation(cells.normal)[:_MOST_DOTS])
    )
    is_marked = cells.marked[some]
    kinds = {
        others: (normal, "#B5B5B5", 3),
        "not marked": (own[~is_marked], BLUE, 2.5),
        "marked": (own[is_marked], VERMILION, 4),
    }
    layers = [
        hv.Points(points, label=label).opts(
            backend="bokeh", color=color, size=size, alpha=0.7, line_color=None, framewise=True
        )
        for label, (points, color, size) in kinds.items()
    ]
    xlim, ylim = (
        span(*ends, margin=0.04)
        for ends in zip(*ordinary_range(np.vstack([own, normal])), strict=True)
    )
    axes = x.options("x", xlim) | y.options("y", ylim)
    return styled(hv.Overlay(layers), title, **axes)


def shares_by_group(reference: Floats, data: Floats) -> hv.Overlay:
    """Draw each person's share of cells in the marked region, group by group."""
    rng = np.random.default_rng(0)
    layers = [
        hv.Points((100 * shares, row + rng.uniform(-0.2, 0.2, len(shares)))).opts(
            backend="bokeh", color=color, size=8, alpha=0.7
        )
        for row, (shares, color) in enumerate([(reference, BLUE), (data, VERMILION)])
    ]
    look: dict[str, Any] = {
        "yticks": [(0, "reference"), (1, "data")],
        "ylim": (-0.6, 1.6),
        "height": 220,
    }
    xlabel = "cells in the marked region (%)"
    return styled(hv.Overlay(layers), "One dot a person", xlabel=xlabel, ylabel="group", **look)


def coloured_map(
    positions: Floats, names: Sequence[str], values: ArrayLike, column: str
) -> hv.Points:
    """Colour a map by one column of a sample sheet, which holds numbers or a few categories."""
    given = np.asarray(values)
    look: dict[str, Any] = {"cmap": VIRIDIS, "colorbar": True}
    if given.dtype.kind != "f":
        given = given.astype(str).astype(object)
        look = {"cmap": dict(zip(sorted(set(given)), PALETTE, strict=False))}
    data = {
        "x": positions[:, 0],
        "y": positions[:, 1],
        "value": given,
        "item": np.array(names, dtype=object),
    }
    look |= {"tools": ["hover"], "hover_tooltips": [("name", "@item"), ("value", "@value")]}
    points = hv.Points(data, ["x", "y"], ["value", "item"])
    return styled(points, f"Map, coloured by {column}", color="value", size=7, **MAP_LOOK | look)
