"""Figures of a ranking: where a cloud lies among the rest, and why it is odd."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._checks import Floats
from ..clouds import Cloud
from . import _holoviews as hv
from .anomalies import MAP_LOOK, ring, score_map
from .style import BLUE, GREY, VERMILION, steps, styled

_MOST_BARS = 12


def ranked_map(
    positions: Floats,
    scores: Floats,
    names: Sequence[str],
    reference: Floats,
    chosen: int | None,
    item: str,
) -> hv.Overlay:
    """Draw clouds coloured by score over grey ``reference`` clouds, and circle the ``chosen``."""
    size = 9 if len(reference) < 100 else 4
    layers = [
        hv.Points(reference, group="Reference").opts(
            backend="bokeh", color=GREY, marker="x", size=size
        ),
        score_map(positions, scores, names),
    ]
    if chosen is not None:
        layers.append(ring(positions[chosen]))
    title = "Map: hover for names" if chosen is None else f"Map: click a {item}"
    return styled(hv.Overlay(layers), title, show_legend=False, **MAP_LOOK)


def shares(values: Floats, columns: Sequence[str], name: str) -> hv.Rectangles:
    """Draw each coordinate's share of a cloud's difference from its neighbours."""
    order = np.argsort(values, kind="stable")[-_MOST_BARS:]
    rows = np.arange(len(order))
    bars = hv.Rectangles((0 * rows, rows - 0.35, 100 * values[order], rows + 0.35))
    return styled(
        bars,
        f"What sets {name} apart",
        color=VERMILION,
        line_alpha=0,
        xlim=(0, 100),
        yticks=[(int(row), columns[j]) for row, j in zip(rows, order, strict=True)],
        xlabel="share of the difference (%)",
        ylabel="coordinate",
    )


def beside(cloud: Cloud, neighbour: Cloud, columns: Sequence[str], item: str) -> hv.Overlay:
    """Draw a cloud in the plane over its nearest neighbour; a disc's area is its weight."""
    layers = [
        hv.Points((*each.points.T, 2 + 42 * np.sqrt(each.weights)), vdims="size", label=label).opts(
            backend="bokeh", size="size", color=color, alpha=0.5, framewise=True
        )
        for each, label, color in ((neighbour, "nearest", BLUE), (cloud, f"this {item}", VERMILION))
    ]
    title = f"{cloud.name} and its nearest neighbour, {neighbour.name}"
    x, y = columns
    return styled(hv.Overlay(layers), title, xlabel=x, ylabel=y)


def along(
    cloud: Cloud, neighbours: Sequence[Cloud], direction: Floats, label: str, item: str
) -> hv.Overlay:
    """Draw the distributions of a cloud and of its pooled neighbours along one direction."""
    own = cloud.points @ direction
    pooled = np.concatenate([each.points @ direction for each in neighbours])
    weights = np.concatenate([each.weights for each in neighbours]) / len(neighbours)
    edges = np.histogram_bin_edges(np.concatenate([own, pooled]), 30)
    layers = [
        steps(edges, np.histogram(pooled, edges, weights=weights)[0], "its neighbours", BLUE),
        steps(edges, np.histogram(own, edges, weights=cloud.weights)[0], f"this {item}", VERMILION),
    ]
    return styled(
        hv.Overlay(layers),
        f"{cloud.name} along its strongest direction",
        xlabel=label,
        ylabel="share per bin",
    )
