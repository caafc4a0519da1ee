"""Figures of anomaly scores: the map, the ROC curve and the distributions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from .._checks import Floats
from . import _holoviews as hv
from .clouds import histograms
from .style import BLACK, BLUE, VERMILION, VIRIDIS, curves, line, span, styled

if TYPE_CHECKING:
    from ..anomaly import Evaluation, OneClassMeasureSVM

__all__ = [
    "boundary",
    "call_map",
    "planted",
    "roc",
    "score_distributions",
    "score_map",
    "significance",
    "spectra",
]

_ROC_CORNERS = 300

MAP_LOOK: dict[str, Any] = {
    "xlabel": "t-SNE 1 (no unit)",
    "ylabel": "t-SNE 2",
    "xticks": 0,
    "yticks": 0,
}
# A false alarm is background, so it takes the background's colour.
_CALLS = {
    "rightly passed": ("#BBBBBB", "circle"),
    "found": (VERMILION, "circle"),
    "missed": (BLACK, "square"),
    "false alarm": (BLUE, "triangle"),
}


def score_map(
    positions: Floats,
    scores: Floats,
    names: Sequence[str] | None = None,
    title: str = "Map, coloured by score",
    **options: Any,
) -> hv.Points:
    """Colour a map by the percentile of each score. With ``names``, hovering shows them as text."""
    columns = {"x": positions[:, 0], "y": positions[:, 1], "score": scores}
    columns["percentile"] = 100 * rankdata(scores) / len(scores)
    look: dict[str, Any] = {"color": "percentile", "cmap": VIRIDIS[::-1], "clim": (0, 100)}
    look |= {"line_color": None}  # Outlines would double the browser's work.
    look |= {"colorbar": True, "clabel": "score percentile", "colorbar_opts": {"width": 12}}
    if names is not None:
        columns["item"] = np.array(names, dtype=object)
        look |= {"tools": ["hover"], "hover_tooltips": [("name", "@item"), ("score", "@score")]}
    points = hv.Points(columns, ["x", "y"], list(columns)[2:])
    return styled(points, title, size=_dot_size(len(scores)), **MAP_LOOK | look | options)


def call_map(
    positions: Floats,
    flagged: NDArray[np.bool_],
    labels: NDArray[np.bool_],
    title: str = "Map, coloured by right and wrong calls",
    *,
    names: Sequence[str] | None = None,
    **options: Any,
) -> hv.Overlay:
    """Mark on a map which items were found, missed or wrongly flagged. Hovering shows ``names``."""
    masks = ~flagged & ~labels, flagged & labels, ~flagged & labels, flagged & ~labels
    size = _dot_size(len(labels))
    columns, hover = {"x": positions[:, 0], "y": positions[:, 1]}, {}
    if names is not None:
        columns["item"] = np.array(names, dtype=object)
        hover = {"tools": ["hover"], "hover_tooltips": [("name", "@item")]}
    layers = [
        hv.Points(
            {key: values[mask] for key, values in columns.items()},
            ["x", "y"],
            list(columns)[2:],
            label=name,
        ).opts(
            backend="bokeh",
            color=color,
            marker=marker,
            size=size + 2 if marker == "triangle" else size,
            framewise=True,
            **hover,
        )
        for (name, (color, marker)), mask in zip(_CALLS.items(), masks, strict=True)
    ]
    return styled(hv.Overlay(layers), title, **MAP_LOOK | options)


def planted(
    points: Floats, labels: NDArray[np.bool_], title: str = "", **options: Any
) -> hv.Overlay:
    """Draw background and planted signal in a plane."""
    layers = [
        hv.Points(points[mask], label=name).opts(backend="bokeh", color=color, size=4, alpha=0.7)
        for name, mask, color in (("background", ~labels, BLUE), ("signal", labels, VERMILION))
    ]
    look = {"xlabel": "x₁", "ylabel": "x₂", "xlim": (-5.5, 5.5), "ylim": (-5.5, 5.5)}
    return styled(hv.Overlay(layers), title, **look | options)


def boundary(points: Floats, svm: OneClassMeasureSVM, title: str = "") -> hv.Overlay:
    """Draw (n, 2) points, with the support vectors and the boundary of an SVM fitted to them."""
    from holoviews.operation import contours

    limits = span(points, margin=0.15)
    axis = np.linspace(*limits, 80)
    scores = svm.anomaly_score(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
    outline = contours(hv.Image((axis, axis, scores.reshape(len(axis), -1))), levels=[0])
    support = svm.alpha_ > 0
    layers = [
        hv.Points(points[~support]).opts(backend="bokeh", color=BLUE, size=4, alpha=0.6),
        hv.Points(points[support], label="support vector").opts(
            backend="bokeh", color=VERMILION, size=6
        ),
        line(outline.dimension_values(0), outline.dimension_values(1), color=BLACK, line_width=1.8),
    ]
    look = {"xlabel": "x₁", "ylabel": "x₂", "xlim": limits, "ylim": limits}
    return styled(hv.Overlay(layers), title, **look)


def ring(position: Floats) -> hv.Points:
    """Return a layer that circles one point of a map."""
    mark = hv.Points(position[None], group="Ring")
    return mark.opts(
        backend="bokeh", size=18, fill_alpha=0, line_color=BLACK, line_width=2.5, show_legend=False
    )


def roc(
    results: Mapping[str, Evaluation | None],
    title: str = "ROC curve",
    *,
    dashed: Sequence[str] = (),
    looks: Mapping[str, Mapping[str, Any]] | None = None,
    **options: Any,
) -> hv.Overlay:
    """Draw the share of signal kept against the share of background kept, as the cut moves.

    ``looks`` gives some curves options of their own, such as a colour. A result that is None keeps
    its place in the legend, and has no curve yet.
    """
    series = {name: _roc_points(result) for name, result in results.items()}
    look: dict[str, Any] = {
        "xlim": (-0.01, 1),
        "ylim": (0, 1.03),
    }
    figure = curves(
        series, "background kept", "signal kept", title, dashed=dashed, **look | options
    )
    for layer in figure:
        if looks and layer.label in looks:
            layer.opts(backend="bokeh", **looks[layer.label])
    return figure


def _roc_points(result: Evaluation | None) -> tuple[Floats, Floats]:
    """Return the curve's corners, or as many of them as a figure can show."""
    if result is None:
        return np.empty(0), np.empty(0)
    x, y = result.background_efficiency, result.signal_efficiency
    # Evenly along the curve's length, so that its steep start keeps its share of the corners.
    kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, _ROC_CORNERS)))
    return (x, y) if len(x) <= _ROC_CORNERS else (x[kept], y[kept])


def significance(
    results: Mapping[str, Evaluation],
    title: str = "Significance improvement",
    *,
    dashed: Sequence[str] = (),
    **options: Any,
) -> hv.Overlay:
    """Draw the factor by which a cut multiplies S/√B against the share of signal that it keeps."""
    series = {n: (r.signal_efficiency, r.significance_improvement) for n, r in results.items()}
    look: dict[str, Any] = {"xlim": (0, 1), "ylim": (0, None)}
    return curves(series, "signal kept", "gain in S/√B", title, dashed=dashed, **look | options)


def score_distributions(
    scores: Floats,
    labels: NDArray[np.bool_] | None = None,
    classes: tuple[str, str] = ("background", "signal"),
    title: str = "Scores",
    **options: Any,
) -> hv.Overlay:
    """Draw the scores' histogram, split by label where there are labels."""
    edges = np.histogram_bin_edges(scores, int(np.clip(np.sqrt(len(scores)), 8, 40)))
    samples = {"all": scores}
    if labels is not None:
        samples = {classes[0]: scores[~labels], classes[1]: scores[labels]}
    look: dict[str, Any] = {"xticks": 4}
    return histograms(samples, edges, "anomaly score", title, **look | options)


def spectra(
    samples: Mapping[str, Floats], label: str, title: str = "", **options: Any
) -> hv.Overlay:
    """Draw the shapes of a mass spectrum under several cuts, in bins that suit the first sample."""
    first, smallest = next(iter(samples.values())), min(map(len, samples.values()))
    ends = options.get("xlim") or np.quantile(first, [0.001, 0.999], method="nearest")
    edges = np.histogram_bin_edges(first, int(np.clip(1.5 * np.sqrt(smallest), 8, 40)), tuple(ends))
    return histograms(samples, edges, label, title, **options)


def _dot_size(n: int) -> int:
    return 10 if n < 100 else 7 if n < 300 else 5 if n < 3000 else 3
