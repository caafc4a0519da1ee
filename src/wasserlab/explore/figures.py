"""A place on a page that keeps showing the newest version of one figure."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import holoviews as hv
import panel as pn
from holoviews.core.data import disable_pipeline

from ..plots.style import HEIGHT
from .patching import look, patch

_SCALARS = (str, int, float, bool, type(None))


class Slot:
    """Sends only new data to the browser while a figure keeps its layers, and rebuilds it if not."""

    def __init__(self, name: str, attach: Callable[[str, Any], None], height: int | None) -> None:
        self.name, self._attach = name, attach
        self._size: dict[str, Any] = {"sizing_mode": "stretch_width", "height": height or HEIGHT}
        self.pane = pn.pane.HoloViews(
            None, linked_axes=False, margin=(0, 6), css_classes=[f"figure-{name}"], **self._size
        )
        self.figure: Any = None
        self._recipe: partial[Any] | None = None
        self._layers: Any = None
        self._look: Any = None
        self._pipe: Any = None

    @disable_pipeline()  # HoloViews otherwise records every call on every layer.
    def show(self, recipe: partial[Any]) -> None:
        """Draw ``recipe()``, unless the last recipe was the same function of the same objects."""
        last, self._recipe = self._recipe, recipe
        if last is not None and _same(_parts(last), _parts(recipe)):
            return
        self.figure = figure = recipe().opts(height=self._size["height"])
        layers = recipe.func, figure.traverse(lambda layer: (type(layer), layer.group, layer.label))
        last_look, self._look = self._look, look(figure)
        if layers == self._layers:
            if _same(last_look, self._look):
                self._pipe.update(data=figure)
            else:  # HoloViews restyles the plot, but may leave its old axis limits.
                self._pipe.send(figure)
            for plot, _ in self.pane._plots.values():
                patch(plot, figure)
            return
        self._layers, self._pipe = layers, hv.streams.Pipe(figure)
        # Without a linked stream of its own, an overlay would pass no clicks to later streams.
        streams = [self._pipe, hv.streams.LinkedStream()]
        live = hv.DynamicMap(_identity, streams=streams, cache_size=1)
        self._attach(self.name, live)
        self.pane.object = live


def _identity(data: Any) -> Any:
    return data


def _parts(recipe: partial[Any]) -> tuple[Any, ...]:
    return recipe.func, recipe.args, recipe.keywords


def _same(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, dict):
        return _same(list(a.items()), list(b.items()))
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    return a is b or (isinstance(a, _SCALARS) and bool(a == b))
