"""A place on a page that keeps showing the newest version of one figure.

HoloViews builds a figure. Its own updates take about 50 ms a figure, so a version that differs only
in its data, title and limits is written straight into the Bokeh models that it built.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, proxy

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
import panel as pn
from holoviews.core.data import disable_pipeline
from numpy.typing import ArrayLike

Columns = dict[str, Any]

_SCALARS = (str, int, float, bool, type(None))
_MAY_CHANGE = ("title", "xlim", "ylim")


def still_limit(usual: float, needed: float) -> float:
    """Return an axis limit that stays at ``usual``, and doubles only as often as the data need."""
    return float(usual * 2 ** math.ceil(math.log2(max(needed / usual, 1))))


def still_limits(low: float, high: float, *values: ArrayLike) -> tuple[float, float]:
    """Return :func:`still_limit` at both ends of an axis that runs from below zero to above it."""
    least, most = min(map(np.min, values)), max(map(np.max, values))
    return -still_limit(-low, -1.03 * least), still_limit(high, 1.03 * most)


@dataclass(frozen=True)
class Drawing:
    """A figure as plain data. Two with the same ``look`` can use the same Bokeh models."""

    look: Any
    title: str
    limits: dict[str, tuple[float, float]]
    layers: list[Columns]


# Visitors who ask for the same state get the same recipes, and so share this work too.
_DRAWINGS: WeakKeyDictionary[partial[Any], Drawing | None] = WeakKeyDictionary()


class Slot:
    """Updates its figure in place if only data, title and stated limits changed; else rebuilds it."""

    def __init__(self) -> None:
        size = {"sizing_mode": "stretch_both", "margin": 0}
        self.pane = pn.pane.HoloViews(None, backend="bokeh", linked_axes=False, **size)
        self.box = pn.Column(self.pane, **size)
        #: The height in pixels that the figure on show asks for.
        self.height = 0
        self._recipe: Any = None
        self._drawing: Drawing | None = None
        self._plots: list[Any] = []  # One for each notebook cell that shows the page.

    @disable_pipeline()  # HoloViews otherwise records every call on every layer.
    def show(self, recipe: partial[Any]) -> None:
        """Draw ``recipe()``, unless the last recipe was the same function of the same objects."""
        parts = recipe.func, recipe.args, recipe.keywords
        if _same(self._recipe, parts):
            return
        # Forgotten meanwhile, so that a figure that fails to draw is rebuilt the next time.
        old, self._recipe, self._drawing = self._drawing, None, None
        figure = None
        if recipe not in _DRAWINGS:
            figure = recipe()
            _DRAWINGS[recipe] = _as_drawing(figure)
        new = _DRAWINGS[recipe]
        if old and new and _same(old.look, new.look):
            for plot in self._plots:
                _update(plot, old, new)
        else:
            self._build(recipe() if figure is None else figure, new)
        self._recipe, self._drawing = parts, new

    def _build(self, figure: Any, built: Drawing | None) -> None:
        self._plots = []
        if isinstance(figure, hv.Layout):
            # A spectrum lies above its ratio, and each panel keeps its height.
            self.height = sum(_options(panel)["height"] for panel in figure)
            self.pane.object = figure
            return
        self.height = _options(figure).get("height", 0)
        # HoloViews keeps hooks in a global store, which must not keep a closed page alive.
        hooks = [*_options(figure).get("hooks", ()), partial(Slot._adopt, proxy(self), built)]
        self.pane.object = figure.opts(backend="bokeh", hooks=hooks)

    def _adopt(self, built: Drawing | None, plot: Any, _figure: Any) -> None:
        _fit_to_page(plot.state)
        self._plots.append(plot.state)
        if built and self._drawing:  # A second cell renders the figure as it was first built.
            _update(plot.state, built, self._drawing)


def _fit_to_page(plot: Any) -> None:
    plot.update(sizing_mode="stretch_both", height=None)
    for (
        renderer
    ) in plot.renderers:  # Each of these unused glyphs would be restyled at every update.
        renderer.update(selection_glyph=None, nonselection_glyph=None, muted_glyph=None)
    for legend in plot.legend:
        legend.click_policy = "none"
    # Sizes, zoom and line breaks are the browser's own business.
    for model in plot.references():
        model.syncable = False


def _update(plot: Any, old: Drawing, new: Drawing) -> None:
    plot.title.text = new.title
    for axis, (start, end) in new.limits.items():
        getattr(plot, axis).update(start=start, end=end, reset_start=start, reset_end=end)
    for renderer, before, after in zip(plot.renderers, old.layers, new.layers, strict=True):
        data = renderer.data_source.data
        if changed := {k: after[k] for k in data if not np.array_equal(before[k], after[k])}:
            data.update(changed)


def _as_drawing(figure: Any) -> Drawing | None:
    """Return None for a figure whose axes or colour scale HoloViews must work out from its data."""
    layers = list(figure) if isinstance(figure, hv.Overlay) else [figure]
    own, styles = _options(figure), [_options(layer) for layer in layers]
    limits = {f"{axis}_range": own.get(f"{axis}lim", (None, None)) for axis in "xy"}
    if not own.get("apply_ranges", True):  # The browser fits the axes of a figure drawn to scale.
        limits = {}
    if (
        any(None in ends for ends in limits.values())
        or any("cmap" in style and "clim" not in style for style in styles)
        or any(type(layer) not in _SHAPES for layer in layers)
    ):
        return None
    look = [_look(figure, own), *map(_look, layers, styles)]
    return Drawing(look, own["title"].format(), limits, list(map(_columns, layers, styles)))


def _options(part: Any) -> dict[str, Any]:
    return dict(part.opts.get(backend="bokeh", defaults=False).kwargs)


def _look(part: Any, options: dict[str, Any]) -> tuple[Any, ...]:
    # Copies, because HoloViews writes into some options, such as a colour bar's, as it draws.
    fixed = {
        name: value.copy() if isinstance(value, dict | list) else value
        for name, value in options.items()
        if name not in _MAY_CHANGE
    }
    return type(part), part.group, part.label, part.dimensions(label=True), fixed


def _columns(layer: Any, style: dict[str, Any]) -> Columns:
    """Return a layer's data under the names that HoloViews gives them in a Bokeh data source."""
    columns = _SHAPES[type(layer)](layer)
    mapped = {k: columns[v] for k, v in style.items() if isinstance(v, str) and v in columns}
    return columns | mapped


def _table(layer: Any) -> Columns:
    return dict(layer.columns())


def _rectangles(layer: Any) -> Columns:
    return dict(zip(("left", "bottom", "right", "top"), layer.columns().values(), strict=True))


def _band(layer: Any) -> Columns:
    x, top, bottom = layer.columns().values()
    return {"x": np.append(x, x[::-1]), "y": np.append(bottom, top[::-1])}


def _image(layer: Any) -> Columns:
    left, bottom, right, top = layer.bounds.lbrt()
    place = {"x": [left], "y": [bottom], "dw": [right - left], "dh": [top - bottom]}
    return {"image": [layer.dimension_values(2, flat=False)], **place}


_SHAPES: dict[type, Callable[[Any], Columns]] = {
    **dict.fromkeys([hv.Curve, hv.Points, hv.Scatter, hv.Segments], _table),
    hv.Rectangles: _rectangles,
    hv.Area: _band,
    hv.Image: _image,
}


def _same(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, dict):
        return _same(list(a.items()), list(b.items()))
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    return a is b or (isinstance(a, _SCALARS) and bool(a == b))
