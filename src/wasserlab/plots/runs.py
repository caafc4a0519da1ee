"""The trend of a series of runs, from the table that ``monitor`` returns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats
from . import _holoviews as hv
from .axes import Axis
from .style import BLACK, BLUE, GREY, ORANGE, PURPLE, VERMILION, line, span, styled

__all__ = ["distances", "significance"]

#: Each verdict on a run, with its colour and marker.
VERDICTS = {
    "alarm": (VERMILION, "triangle"),
    "hint": (ORANGE, "diamond"),
    "no alarm": (BLUE, "circle"),
    "inconclusive": (PURPLE, "square"),
    "not judged": (BLACK, "x"),
}
_MOST_NAMED, _LONGEST_NAME = 20, 16


def significance(runs: pd.DataFrame, alarm_z: float) -> hv.Overlay:
    """Draw each run's Z, and the Z that raises an alarm."""
    z = runs["z"].to_numpy(float)
    axis = Axis("significance Z", cofactor=3.0 if np.nanmax(z) > 12 else None)
    ends = [0.5, len(runs) + 0.5]
    threshold = line(ends, axis.place([alarm_z] * 2), "", BLACK, line_dash="dashed", line_width=1.5)
    limits = span(axis.place(z[np.isfinite(z)]), axis.place([0, alarm_z]), margin=0.1)
    return _over_runs(runs, "z", axis, limits, threshold, "How surely each run differs")


def distances(runs: pd.DataFrame) -> hv.Overlay:
    """Draw each run's distance with its error. A few far runs do not flatten the others."""
    value, error = (runs[name].to_numpy(float) for name in ("distance", "distance_error"))
    usual = 3 * float(np.median(error[error > 0])) if (error > 0).any() else 1.0
    axis = Axis("distance", cofactor=usual if (value > 20 * usual).any() else None)
    at, gap = np.arange(len(runs)) + 1.0, np.full(len(runs), np.nan)
    bars = axis.place(np.column_stack([value - error, value + error, gap]).ravel())
    errors = line(np.repeat(at, 3), bars, "", GREY, line_width=1.5)
    limits = span([0, *bars[np.isfinite(bars)]], margin=0.1)
    return _over_runs(runs, "distance", axis, limits, errors, "How much each run differs")


def _over_runs(
    runs: pd.DataFrame, column: str, axis: Axis, limits: tuple[float, float], under: Any, title: str
) -> hv.Overlay:
    """Mark the runs by their verdicts. Those without a value lie along the top."""
    values: Floats = runs[column].to_numpy(float)
    at, top = np.arange(len(runs)) + 1, limits[1] - 0.03 * (limits[1] - limits[0])
    marks = pd.DataFrame({"x": at, "y": np.nan_to_num(axis.place(values), nan=top)})
    marks = marks.assign(item=runs["name"].to_numpy(object), value=values)
    look: dict[str, Any] = {"size": 9 if len(runs) <= 100 else 5, "tools": ["hover"]}
    look["hover_tooltips"] = [("run", "@item"), (axis.label, "@value")]
    layers = [
        hv.Points(marks[chosen], ["x", "y"], ["item", "value"], label=verdict).opts(
            backend="bokeh", color=color, marker=marker, **look
        )
        for verdict, (color, marker) in VERDICTS.items()
        if (chosen := (runs["verdict"] == verdict).to_numpy()).any()
    ]
    # A space of no width keeps a name from being read as TeX.
    names = runs["name"].str[-_LONGEST_NAME:].str.replace(r"([$\\])", "\\1\u200b", regex=True)
    ticks = list(zip(at.tolist(), names, strict=True))[:: 1 + (len(runs) - 1) // _MOST_NAMED]
    options = {"xlabel": "run", "xlim": (0.5, len(runs) + 0.5), "xticks": ticks, "xrotation": 60}
    return styled(hv.Overlay([under, *layers]), title, **options | axis.options("y", limits))
