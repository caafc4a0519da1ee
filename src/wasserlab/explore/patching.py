"""Put a figure's new data into the plot that is already on screen.

HoloViews' own update sets every style of every layer again, and then Bokeh walks the whole page,
which together take most of a redraw. When only data, limits and the title have changed, none of
that is needed. This leans on HoloViews' plot classes, so a test holds it to a fresh rendering.
"""

from __future__ import annotations

from typing import Any

import holoviews as hv
import numpy as np

_PATCHED_OPTIONS = ("title", "xlim", "ylim")
_NEED_RANGES = (hv.Area, hv.Rectangles, hv.Segments)  # The others find their own extents.


def layers(figure: Any) -> list[Any]:
    """Return the elements of an overlay, or the one element."""
    return list(figure) if isinstance(figure, hv.Overlay) else [figure]


def look(figure: Any) -> list[Any]:
    """Return everything about a figure that :func:`patch` cannot change."""
    parts = [figure, *figure] if isinstance(figure, hv.Overlay) else [figure]
    options = [part.opts.get(defaults=False).kwargs for part in parts]
    fixed = [{k: v for k, v in each.items() if k not in _PATCHED_OPTIONS} for each in options]
    return [fixed, [layer.dimensions(label=True) for layer in layers(figure)]]


def patch(plot: Any, figure: Any) -> None:
    """Make a HoloViews Bokeh ``plot`` show ``figure``, which has the :func:`look` of its last one."""
    options = figure.opts.get(defaults=False).kwargs
    plot.param.update({name: options[name] for name in _PATCHED_OPTIONS if name in options})
    plot.current_frame = figure
    subplots = plot.subplots.values() if plot.subplots else [plot]
    for subplot, layer in zip(subplots, layers(figure), strict=True):
        subplot.current_frame, subplot.static_source = layer, False
        # Given no ranges, HoloViews takes them from the layer and not from its cache.
        data, _, style = subplot.get_data(layer, {}, subplot.style[subplot.cyclic_index])
        subplot._apply_transforms(layer, data, {}, style)
        source = subplot.handles["source"]
        if not all(np.array_equal(source.data.get(name), data[name]) for name in data):
            subplot._update_datasource(source, data)
    if plot.apply_ranges:
        _set_limits(plot, figure)
    plot.state.title.text = plot._format_title(plot.current_key or (), separator=" ")
    plot.push()


def _set_limits(plot: Any, figure: Any) -> None:
    if np.isfinite(np.array([plot.xlim, plot.ylim], float)).all():  # No need to search the data.
        for axis, (low, high) in (("x_range", plot.xlim), ("y_range", plot.ylim)):
            plot.handles[axis].update(start=low, end=high)
        return
    ranges: dict[Any, Any] = {}
    for kind in _NEED_RANGES:
        if alike := [layer for layer in layers(figure) if isinstance(layer, kind)]:
            plot._compute_group_range(
                (kind.__name__,), alike, ranges, True, True, False, True, None
            )
    plot._update_ranges(figure, ranges)
