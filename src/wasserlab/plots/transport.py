"""Pictures of transport between two clouds in the plane: μ is blue and ν is vermilion."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._checks import Floats
from ..clouds import Cloud, CloudLike, as_pair
from ..transport import LineTransport
from . import _holoviews as hv
from .style import BLACK, BLUE, GREEN, GREY, VERMILION, line, span, styled, to_scale

__all__ = ["cost_by_angle", "matrix", "pair", "plan", "projections", "quantiles"]

MOST_ROUTES = 400
Box = tuple[float, float, float, float]  # Left, bottom, right, top.


def pair(a: CloudLike, b: CloudLike, title: str = "", **options: Any) -> hv.Overlay:
    """Draw two clouds to scale, each point a disc whose area is its weight.

    Here and below, ``box`` = (left, bottom, right, top) is the least region in view.
    """
    return _scene(*as_pair(a, b), [], [], title, **options)


def plan(
    a: CloudLike,
    b: CloudLike,
    masses: Floats,
    title: str = "",
    *,
    time: float | None = None,
    **options: Any,
) -> hv.Overlay:
    """Draw a plan's heaviest routes and, in green, its weight at a ``time`` from 0 to 1."""
    a, b = as_pair(a, b)
    heaviest = np.argsort(-masses, axis=None)[:MOST_ROUTES]
    i, j = np.unravel_index(heaviest[masses.flat[heaviest] > 1e-4 * masses.max()], masses.shape)
    start, end, moved = a.points[i], b.points[j], masses[i, j]
    strength = np.sqrt(moved / moved.max())
    routes = hv.Segments((*start.T, *end.T, 0.5 + 2 * strength, 0.8 * strength), vdims=["w", "o"])
    under = [routes.opts(backend="bokeh", color="#555555", line_width="w", alpha="o")]
    if time is not None:
        under.append(_discs(start + time * (end - start), moved, GREEN))
    return _scene(a, b, under, [], title, **options)


def projections(
    a: CloudLike, b: CloudLike, direction: Floats, title: str = "", **options: Any
) -> hv.Overlay:
    """Draw a slice through the origin, and the path along which each point falls onto it."""
    a, b = as_pair(a, b)
    points = np.vstack([a.points, b.points])
    feet = np.outer(points @ direction, direction)
    colors = [BLUE] * len(a) + [VERMILION] * len(b)
    weights = np.concatenate([a.weights, b.weights])
    shade = 0.5 * np.sqrt(weights / weights.max())
    drops = hv.Segments((*points.T, *feet.T, colors, shade), vdims=["c", "o"])
    reach = 10 * np.abs(points).max() * np.array([-1, 1])
    axis = line(reach * direction[0], reach * direction[1], color=BLACK, line_width=1.5)
    marks = hv.Points((*feet.T, colors, 1 + 10 * shade), vdims=["c", "s"]).opts(
        backend="bokeh", color="c", size="s"
    )
    return _scene(
        a, b, [drops.opts(backend="bokeh", color="c", alpha="o"), axis], [marks], title, **options
    )


def quantiles(solved: LineTransport, title: str = "", **options: Any) -> hv.Overlay:
    """Draw two quantile functions and shade the gap, whose mean square is W₂²."""
    u, x, y = np.repeat(solved.edges, 2)[1:-1], np.repeat(solved.x, 2), np.repeat(solved.y, 2)
    gap = hv.Area((u, x, y), vdims=["y", "y2"]).opts(
        backend="bokeh", color=GREY, alpha=0.25, line_alpha=0, framewise=True
    )
    look = {
        "xlabel": "share of the weight, τ",
        "ylabel": "position on the slice",
        "xlim": (0, 1),
        "ylim": span(x, y, margin=0.1),
    }
    # The line underneath is the wider one, so that both show where they coincide.
    layers = [gap, line(u, x, "μ", BLUE, line_width=5), line(u, y, "ν", VERMILION)]
    return styled(hv.Overlay(layers), title, **look | options)


def cost_by_angle(
    costs: Floats,
    marked: tuple[Floats, Floats],
    shown: tuple[float, float],
    title: str = "",
    **options: Any,
) -> hv.Overlay:
    """Draw W₂² at even angles over [0°, 180°), its mean, and some (angle, cost) points."""
    layers = [
        line(np.linspace(0, 180, len(costs) + 1), np.append(costs, costs[0]), color=GREY),
        line([0, 180], [costs.mean()] * 2, "mean, SW₂²", BLACK, line_dash="dashed", line_width=1.8),
        hv.Scatter(marked, label="even slices").opts(backend="bokeh", color=GREEN, size=8),
        hv.Scatter([shown], label="θ").opts(
            backend="bokeh", line_color=BLACK, fill_alpha=0, line_width=2, size=15
        ),
    ]
    return styled(
        hv.Overlay(layers),
        title,
        xlabel="angle of the slice (degrees)",
        ylabel="W₂² on the slice",
        xlim=(-4, 184),
        **{"ylim": (0, 1.1 * costs.max() or 1)} | options,
    )


def matrix(values: Floats, title: str = "", clabel: str = "", **options: Any) -> hv.Image:
    """Draw a matrix with a row for each point of μ and a column for each point of ν."""
    image = hv.Image((np.arange(values.shape[1]), np.arange(len(values)), values))
    look = {"xlabel": "point j of ν", "ylabel": "point i of μ", "cmap": "Blues", "colorbar": True}
    return styled(image, title, clabel=clabel, invert_yaxis=True, **look | options)


def _discs(points: Floats, weights: Floats, color: str, label: str = "") -> hv.Points:
    discs = hv.Points(
        (*points.T, 2 + 38 * np.sqrt(weights)), vdims="size", label=label, datatype=["dictionary"]
    )
    return discs.opts(backend="bokeh", size="size", color=color, alpha=0.7, line_alpha=0)


def _scene(
    a: Cloud,
    b: Cloud,
    under: list[Any],
    over: list[Any],
    title: str,
    *,
    box: Box | None = None,
    labels: tuple[str, str] = ("μ", "ν"),
    **options: Any,
) -> hv.Overlay:
    extra = [layer.array()[:, :2] for layer in over]
    shown = np.vstack([a.points, b.points, *extra, np.reshape(box or [], (-1, 2))])
    corners = np.array([shown.min(axis=0), shown.max(axis=0)])
    first = _discs(a.points, a.weights, BLUE, labels[0])
    second = _discs(b.points, b.weights, VERMILION, labels[1])
    layers = [hv.Points(corners).opts(backend="bokeh", alpha=0), *under, first, second, *over]
    look = {"xlabel": "x₁", "ylabel": "x₂", "hooks": [to_scale]}
    return styled(hv.Overlay(layers), title, apply_ranges=False, **look | options)
