"""Figures of Voronoi cells, quadrature errors and Nyström approximations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import Voronoi

from .._checks import Floats
from ..clouds import Clouds
from ..kernels import Tessellation
from . import _holoviews as hv
from .style import (
    BLACK,
    BLUE,
    BLUE_TO_RED,
    GREY,
    VERMILION,
    VIRIDIS,
    curves,
    line,
    styled,
    to_scale,
)
from .tools import square

__all__ = ["cell_masses", "gram", "jet_gallery", "quadrature_error", "residual", "voronoi"]

_RULES = {"cell masses": "cell weights", "weights 1/k": "equal weights"}
_FAR = 1000 * np.array([[1.0, 1.1], [-1.2, 1], [1, -1.3], [-1.4, -1]])


def voronoi(points: Floats, nodes: Floats, title: str = "", **options: Any) -> hv.Overlay:
    """Draw landmarks and their cells over a sample of the density, to scale."""
    cells = Voronoi(np.vstack([nodes, _FAR]))  # Distant sites close the outer cells.
    ridges = np.array([r for r in cells.ridge_vertices if min(r) >= 0])
    ends = np.concatenate([cells.vertices[ridges], np.full((len(ridges), 1, 2), np.nan)], axis=1)
    shown = np.vstack([points[:1000], nodes])
    corners = np.array([shown.min(axis=0), shown.max(axis=0)])
    layers = [
        hv.Points(corners, group="Corners").opts(backend="bokeh", alpha=0),
        hv.Points(points[:1000], group="Sample").opts(
            backend="bokeh", color=BLUE, alpha=0.3, size=2.5
        ),
        line(ends[..., 0].ravel(), ends[..., 1].ravel(), color=BLACK, line_width=1),
        hv.Points(nodes, group="Landmarks").opts(backend="bokeh", color=VERMILION, size=6),
    ]
    look = {"xlabel": "x₁", "ylabel": "x₂", "apply_ranges": False, "hooks": [to_scale]}
    return styled(hv.Overlay(layers), title, show_legend=False, **look | options)


def cell_masses(cells: Tessellation, title: str = "Cells' masses", **options: Any) -> hv.Overlay:
    """Draw each of M cells' share of the points, in units of the equal share 1/M."""
    k = len(cells.masses)
    ranks = np.arange(1, k + 1)
    series = {"mass": (ranks, k * np.sort(cells.masses)), "equal": (ranks, np.ones(k))}
    look: dict[str, Any] = {"ylim": (0, None), "dashed": ["equal"]}
    return curves(series, "cell, lightest first", "mass × M", title, **look | options)


def weights_by_radius(cells: Tessellation, title: str = "Cell weights") -> hv.Overlay:
    """Draw each cell's weight, in units of the equal share, against its distance from the origin."""
    radii, masses = np.linalg.norm(cells.nodes, axis=1), len(cells.masses) * cells.masses
    reach = max(4, radii.max() + 0.2)
    layers = [
        line([0, reach], [1, 1], color=BLACK, line_dash="dashed", line_width=1.8),
        hv.Scatter((radii, masses)).opts(backend="bokeh", color=VERMILION, size=6),
    ]
    look = {"xlabel": "distance from the centre", "ylabel": "weight / equal share"}
    return styled(
        hv.Overlay(layers), title, xlim=(0, reach), ylim=(0, max(3, masses.max() + 0.2)), **look
    )


def quadrature_error(
    x: ArrayLike,
    errors: Sequence[Mapping[str, float]],
    xlabel: str,
    title: str = "",
    **options: Any,
) -> hv.Overlay:
    """Draw the results of ``quadrature_errors``; a key that starts with "∝" is a reference line."""
    series = {_RULES.get(name, name): (x, [each[name] for each in errors]) for name in errors[0]}
    look = {
        "logx": True,
        "logy": True,
        "xticks": np.asarray(x).tolist(),
    }
    dashed = [name for name in series if name.startswith("∝")]
    return curves(series, xlabel, "relative error", title, dashed=dashed, **look | options)


def gram(matrix: Floats, title: str = "", **options: Any) -> hv.Image:
    """Draw a Gram matrix of jets that are ordered by mass."""
    n = len(matrix)
    image = hv.Image(matrix[::-1].astype(np.float32), bounds=(0, 0, n, n))
    look = {"cmap": VIRIDIS, "clim": (0, 1), "colorbar": True, "colorbar_opts": {"width": 10}}
    look |= {"xlabel": "jet, lightest first", "ylabel": "jet", "clabel": "kernel value"}
    look |= {"xlim": (0, n), "ylim": (0, n), "xticks": 3, "yticks": 3, "hooks": [square]}
    return styled(image, title, **look | options)


def residual(matrix: Floats, title: str = "Residual", **options: Any) -> hv.Image:
    """Draw K − ΦΦᵀ on a fixed scale, so that settings can be compared."""
    return gram(
        matrix, title, **{"cmap": BLUE_TO_RED, "clim": (-0.2, 0.2), "clabel": "K − ΦΦᵀ"} | options
    )


def jet_gallery(jets: Clouds, title: str = "", columns: int = 6, **options: Any) -> hv.Overlay:
    """Draw aligned jets in a grid of boxes, each 1.6 wide in ΔR; a disc's area is its pT."""
    row, column = np.divmod(np.arange(len(jets)), columns)
    rows = int(row.max()) + 1
    points = np.clip(jets.all_points / 1.6, -0.5, 0.5) + jets.spread(
        np.column_stack([column, -row])
    )
    discs = hv.Points((*points.T, 1 + 22 * np.sqrt(jets.all_weights)), vdims="size")
    boxes = hv.Rectangles((column - 0.5, -row - 0.5, column + 0.5, -row + 0.5))
    layers = [
        discs.opts(
            backend="bokeh", size="size", color=BLUE, alpha=0.55, line_alpha=0, framewise=True
        ),
        boxes.opts(backend="bokeh", fill_alpha=0, line_color=GREY, framewise=True),
    ]
    look = {"xlim": (-0.5, columns - 0.5), "ylim": (0.5 - rows, 0.5), "xticks": 0, "yticks": 0}
    look |= {"xlabel": "a box spans ΔR = 1.6; disc area is pT", "ylabel": ""}
    return styled(hv.Overlay(layers), title, **look | options)
