"""One look for every figure: colour-blind-safe colours, and type that a lecture hall can read.

Every ``opts`` in this package names its backend, so that the user's own choice can stay as it is.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bokeh.palettes import RdBu11, Viridis256, interp_palette
from numpy.typing import ArrayLike

from . import _holoviews as hv

__all__ = [
    "BLACK",
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PALETTE",
    "PURPLE",
    "SKY",
    "VERMILION",
    "curves",
    "line",
    "row",
    "span",
    "steps",
    "styled",
    "to_scale",
]

# Okabe and Ito's palette. Background and reference are blue, signal and data are vermilion, and
# the truth is black.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#222222", "#999999"
PALETTE = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY, BLACK)
# Given only the name of a colour scale, HoloViews would load every library that has some.
VIRIDIS, BLUE_TO_RED = Viridis256, interp_palette(RdBu11, 256)

HEIGHT = 340
_FONTS = {"title": "11pt", "labels": "11pt", "ticks": "10pt", "legend": "10pt", "clabel": "10pt"}
# Unless it is given a place, a legend stands above the frame, where it can cover no data.
_LEGEND_ABOVE: dict[str, Any] = {
    "legend_position": "top",
    "legend_opts": {
        "border_line_color": None,
        "background_fill_color": None,
        "margin": 1,
        "label_height": 16,
        "glyph_height": 16,
        "stylesheets": [
            ":host { max-width: 100% } "
            ".bk-grid { display: flex; flex-wrap: wrap; width: auto; gap: 0 10px }"
        ],
    },
}
_PLACED_LEGEND = {
    "legend_opts": {"background_fill_alpha": 0.7, "padding": 4, "spacing": 0, "margin": 4}
}


def styled(figure: Any, title: str = "", **options: Any) -> Any:
    """Give a finished element or overlay its title and the shared look; ``options`` override."""
    from .tools import add_tools

    look: dict[str, Any] = {
        # HoloViews reads a title as a format string.
        "title": title.replace("{", "{{").replace("}", "}}"),
        "responsive": True,
        "height": HEIGHT,
        "fontsize": _FONTS,
        "toolbar": None,
        "active_tools": [],
        "shared_axes": False,
        "framewise": True,
    }
    if "width" in options or "frame_width" in options:
        look["responsive"] = False
    if isinstance(figure, hv.Overlay | hv.NdOverlay):
        look |= _PLACED_LEGEND if "legend_position" in options else _LEGEND_ABOVE
    hooks = {"hooks": [*options.get("hooks", ()), add_tools]}
    return figure.opts(backend="bokeh", **look | options | hooks)


def span(*values: ArrayLike, margin: float = 0.0) -> tuple[float, float]:
    """Return axis limits around some values. A live figure redraws faster if it states both axes'."""
    low, high = min(map(np.min, values)), max(map(np.max, values))
    room = margin * (high - low) if high > low else 0.5
    return float(low - room), float(high + room)


def line(
    x: ArrayLike, y: ArrayLike, label: str = "", color: str = BLUE, **options: Any
) -> hv.Curve:
    """Return one layer of a line figure; name the axes with ``xlabel`` and ``ylabel`` in `styled`."""
    curve = hv.Curve((np.asarray(x), np.asarray(y)), label=label, datatype=["dictionary"])
    return curve.opts(
        backend="bokeh", **{"color": color, "line_width": 2.5, "framewise": True} | options
    )


def steps(
    edges: ArrayLike, heights: ArrayLike, label: str = "", color: str = BLUE, **options: Any
) -> hv.Curve:
    """Return a histogram's outline as one layer, which unlike bars suits a logarithmic axis."""
    return line(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), label, color, **options)


def curves(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    xlabel: str,
    ylabel: str,
    title: str = "",
    *,
    dashed: Sequence[str] = (),
    markers: bool = False,
    **options: Any,
) -> hv.Overlay:
    """Draw named (x, y) lines. Those in ``dashed`` are references, such as a theory or a baseline.

    Other keywords, such as ``logx``, ``ylim`` or ``legend_position``, go to HoloViews.
    """
    layers = []
    solid = [name for name in series if name not in dashed]
    for name, (x, y) in series.items():
        if name in dashed:
            dash = ("dashed", "dotted", "dotdash")[list(dashed).index(name) % 3]
            layers.append(line(x, y, name, BLACK, line_dash=dash, line_width=1.8))
            continue
        color = PALETTE[solid.index(name) % len(PALETTE)]
        layers.append(line(x, y, name, color))
        if markers:
            dots = hv.Scatter((np.asarray(x), np.asarray(y)), label=name)
            layers.append(dots.opts(backend="bokeh", color=color, size=7, framewise=True))
    look = {"xlabel": xlabel, "ylabel": ylabel, "padding": (0.02, 0.08)}
    return styled(hv.Overlay(layers), title, **look | options)


def row(*figures: Any, columns: int | None = None) -> hv.Layout:
    """Set figures side by side, each with axes of its own, wrapping after ``columns``."""
    layout = hv.Layout(list(figures)).cols(columns or len(figures))
    return layout.opts(
        backend="bokeh",
        shared_axes=False,
        merge_tools=False,
        toolbar=None,
        sizing_mode="stretch_width",
    )


def to_scale(plot: Any, _element: Any) -> None:
    """Keep right angles right at any width, by fitting the axes around the first layer alone."""
    from bokeh.models import DataRange1d

    figure = plot.state
    figure.match_aspect = True  # HoloViews resets this at every update.
    if not getattr(figure.x_range, "renderers", None):
        for axis in ("x_range", "y_range"):
            setattr(figure, axis, DataRange1d(renderers=figure.renderers[:1], range_padding=0.14))


def to_bokeh(figure: Any) -> Any:
    """Render a figure on its own. ``hv.render`` would tie it to some dashboard visitor's document."""
    from bokeh.document import Document

    # Only in this mode does HoloViews use the document that it is given.
    renderer = hv.Store.renderers["bokeh"].instance(mode="server")
    return renderer.get_plot(figure, doc=Document()).state
