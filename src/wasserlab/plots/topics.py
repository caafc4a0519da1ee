"""Figures of dijet topics and of the resonance search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from bokeh.palettes import RdBu7, interp_palette
from scipy.special import kl_div

from .._checks import Floats
from .._significance import EVIDENCE_Z
from ..topics import DijetTopics, ResonanceResult
from ..topics.histograms import bin_centres
from ..topics.mjj import local_z_needed
from . import _holoviews as hv
from . import anomalies
from .spectra import Spectrum, spectrum
from .style import BLACK, BLUE, GREY, PALETTE, VERMILION, VIRIDIS, line, row, span, steps, styled

if TYPE_CHECKING:
    from ..anomaly import Evaluation

__all__ = [
    "excess",
    "factorization",
    "fractions",
    "histogram",
    "masses",
    "mjj_scan",
    "roc",
    "search_topics",
    "shapes",
]

# From blue to red, but never so dark that a black outline is lost.
_PULL_COLORS = list(interp_palette(RdBu7, 49))


def histogram(
    counts: Floats, edges: Floats, label: str, title: str = "Histogram D", **options: Any
) -> Any:
    """Draw (bins, bins) counts of the observable ``label`` on a logarithmic colour scale."""
    look = {"cmap": VIRIDIS, "cnorm": "log", "clim": (0.5, max(counts.max(), 1))}
    image = _matrix(np.where(counts >= 0.5, counts, np.nan), edges)
    look |= {"xlim": span(edges), "ylim": span(edges), "clabel": "events"}
    return styled(image, title, **look | _colour_bar() | _jet_axes(label) | options)


def excess(
    result: ResonanceResult, label: str, title: str = "Excess over mixed events", **options: Any
) -> hv.Overlay:
    """Draw each bin's excess in standard deviations, and outline the windows with the largest one."""
    seen, mean = result.histogram, result.mixed
    pulls = np.sign(seen - mean) * np.sqrt(2 * kl_div(seen, mean + 1e-12).clip(0))
    image = _matrix(pulls, result.edges).opts(
        backend="bokeh", cmap=_PULL_COLORS, clim=(-6, 6), clabel="σ", **_colour_bar()
    )
    (a, b), (c, d) = result.windows
    boxes = hv.Rectangles([(a, c, b, d), (c, a, d, b)])
    boxes = boxes.opts(
        backend="bokeh", fill_alpha=0, line_color=BLACK, line_width=1, framewise=True
    )
    look = _jet_axes(label) | {"xlim": span(result.edges), "ylim": span(result.edges)}
    return styled(image.opts(backend="bokeh", framewise=True) * boxes, title, **look | options)


def masses(result: ResonanceResult, label: str, window: int = 1) -> hv.Layout:
    """Draw the jets whose partner lies in one window, over their background and above their ratio.

    ``window`` is 0 for the lower window and 1 for the upper one. It is shaded, and the partner lies
    in the other, so the shaded bins hold the events that were counted.
    """
    (start, stop), (low, high) = result.windows[window], result.windows[1 - window]
    centres = bin_centres(result.edges)
    partner = (low < centres) & (centres < high)
    seen, expected = (
        (table + table.T) @ partner for table in (result.histogram, result.with_trend)
    )
    binned = Spectrum(result.edges, seen, np.sqrt(seen), expected, np.zeros(len(seen)))
    title = f"With the other jet at {low:.4g} to {high:.4g}"
    layout = spectrum(binned, label, title, names=("data", "background", ""))
    return layout.map(partial(_shaded, start=start, stop=stop), hv.Overlay)


def _shaded(panel: hv.Overlay, start: float, stop: float) -> hv.Overlay:
    options = panel.opts.get(backend="bokeh", defaults=False).kwargs
    bottom, top = options["ylim"]
    shade = hv.Rectangles([(start, bottom, stop, top)])
    shade = shade.opts(backend="bokeh", color=GREY, alpha=0.25, line_alpha=0, show_legend=False)
    return hv.Overlay([*panel, shade]).opts(backend="bokeh", **options)


def mjj_scan(
    result: ResonanceResult, label: str, title: str = "Scan of the dijet mass", **options: Any
) -> hv.Overlay:
    """Draw each window's local Z against its mass, and the height that counts as evidence."""
    scan = result.mjj_scan
    if scan is None:
        raise ValueError("this search did not scan the dijet mass; give it `mjj`")
    x, z = scan.centres, scan.local_z
    ends, needed = span(x, margin=0.03), local_z_needed(EVIDENCE_Z, scan.trials)
    best = [] if scan.best is None else [scan.best]
    dots = hv.Scatter((x[best], z[best]), label="best window")
    layers = [
        line(x, z, "in each window", BLUE),
        hv.Scatter((x, z), label="in each window").opts(backend="bokeh", color=BLUE, size=6),
        dots.opts(backend="bokeh", color=VERMILION, size=12, framewise=True),
        line(ends, [scan.inclusive_z] * 2, "all events", GREY),
        line(ends, [needed] * 2, "global Z = 3", BLACK, line_dash="dashed", line_width=1.5),
    ]
    look = {
        "xlabel": f"{label} at the window's centre",
        "ylabel": "local Z",
        "xlim": ends,
        "ylim": span(0, needed, scan.best_z, margin=0.08),
    }
    return styled(hv.Overlay(layers), title, **look | options)


def shapes(
    edges: Floats,
    topics: Floats,
    label: str,
    title: str = "Topics",
    *,
    names: Sequence[str] | None = None,
    band: Floats | None = None,
    truth: Floats | None = None,
    **options: Any,
) -> hv.Overlay:
    """Draw the columns of ``topics``, with their (2, bins, k) ``band`` and the true shapes."""
    layers = []
    for a, topic in enumerate(topics.T):
        color = PALETTE[a % len(PALETTE)]
        if band is not None:
            layers.append(_band(np.repeat(edges, 2)[1:-1], band[..., a].repeat(2, 1), color))
        layers.append(steps(edges, topic, _name(names, a), color))
    if truth is not None:
        layers += [_reference((edges[1:] + edges[:-1]) / 2, truth)]
    look = {"xlabel": label, "ylabel": "share per bin"}
    return styled(hv.Overlay(layers), title, **look | options)


def search_topics(
    result: ResonanceResult, label: str, title: str = "Topics of the search", **options: Any
) -> hv.Overlay:
    """Draw the search's background, averaged over the two jets, and its two peaks."""
    topics = np.column_stack([result.backgrounds.mean(1), result.topics])
    names = "background", "lower peak", "upper peak"
    return shapes(result.edges, topics, label, title, names=names, **options)


def fractions(
    model: DijetTopics,
    label: str,
    title: str = "Fractions by group",
    *,
    names: Sequence[str] | None = None,
    truth: Floats | None = None,
    colors: Sequence[str] = PALETTE,
    **options: Any,
) -> hv.Overlay:
    """Draw each topic's share of jets against the groups' labels, with (labels, k) true shares."""
    x, band = model.groups_, model.group_fractions_band_
    look: dict[str, Any] = {"xlabel": label, "ylabel": "share of jets", "ylim": (0, 1)}
    if x.dtype.kind not in "iuf":
        look["xticks"] = list(enumerate(map(str, x)))
        x = np.arange(len(x))
    layers = []
    for a, share in enumerate(model.group_fractions_.T):
        color = colors[a % len(colors)]
        if band is not None:
            layers.append(_band(x, band[..., a], color))
        dots = hv.Scatter((x, share), label=_name(names, a)).opts(
            backend="bokeh", color=color, size=7
        )
        layers += [line(x, share, _name(names, a), color), dots]
    if truth is not None:
        layers.append(_reference(x, truth))
    return styled(hv.Overlay(layers), title, **look | options)


def factorization(model: DijetTopics, label: str) -> hv.Layout:
    """Draw the counts H and the fit n P F Pᵀ, above the factors P and F."""
    p, f, edges = model.topics_, model.mixing_, model.edges_
    numbers = np.arange(1, len(f) + 1)
    cells = [(a, b, f[a - 1, b - 1], f"{f[a - 1, b - 1]:.2f}") for a in numbers for b in numbers]
    tiles = _matrix(f, np.linspace(0.5, len(f) + 0.5, len(f) + 1)).opts(
        backend="bokeh", cmap="Blues", clim=(0, 1.6 * f.max())
    )
    text = hv.Labels([(a, b, words) for a, b, _, words in cells]).opts(
        backend="bokeh", text_color=BLACK
    )
    ticks = {"xticks": numbers.tolist(), "yticks": numbers.tolist()}
    return row(
        histogram(model.histogram_, edges, label, "The counts H"),
        histogram(model.histogram_.sum() * p @ f @ p.T, edges, label, "The fit n P F Pᵀ"),
        shapes(edges, p, label, "P: one column for each topic", band=model.topics_band_),
        styled(tiles * text, "F: the share of each pairing", **ticks | _jet_axes("topic")),
        columns=2,
    )


def roc(
    fits: Mapping[str, tuple[Evaluation | None, Evaluation | None]],
    ceiling: Evaluation,
    baseline: Evaluation,
    title: str = "ROC curves",
    **options: Any,
) -> hv.Overlay:
    """Draw each named (fit, same fit at zero signal) between the ceiling and the baseline.

    A fit that is None keeps its place in the legend, and has no curve yet.
    """
    results: dict[str, Evaluation | None] = {"with labels": ceiling}
    looks: dict[str, dict[str, Any]] = {"with labels": {"color": BLACK, "line_width": 1.5}}
    for (name, (fit, blank)), color in zip(fits.items(), PALETTE[1:], strict=False):
        results |= {name: fit, f"{name}, no signal": blank}
        looks[name] = {"color": color}
        looks[f"{name}, no signal"] = {"color": color, "line_dash": "dotted", "line_width": 2}
    results["max(m₁, m₂)"] = baseline
    looks["max(m₁, m₂)"] = {"color": GREY, "line_dash": "dashed", "line_width": 2}
    return anomalies.roc(results, title, looks=looks, **options)


def _matrix(values: Floats, edges: Floats) -> Any:
    """Return a matrix with its first index along x. An image is far lighter, where it will do."""
    if np.allclose(np.diff(edges) / (edges[1] - edges[0]), 1):
        bounds = edges[0], edges[0], edges[-1], edges[-1]
        return hv.Image(values.T[::-1].astype(np.float32), bounds=bounds)
    return hv.QuadMesh((edges, edges, values.T))


def _colour_bar() -> dict[str, Any]:
    """Return new options each time, because HoloViews writes the bar's title into them."""
    return {"colorbar": True, "colorbar_opts": {"width": 12}}


def _jet_axes(label: str) -> dict[str, Any]:
    return {"xlabel": f"jet 1: {label}", "ylabel": f"jet 2: {label}"}


def _name(names: Sequence[str] | None, a: int) -> str:
    return names[a] if names else f"topic {a + 1}"


def _band(x: Floats, limits: Floats, color: str) -> hv.Area:
    area = hv.Area((x, *limits), vdims=["y", "upper"])
    return area.opts(backend="bokeh", color=color, alpha=0.3, line_alpha=0, show_legend=False)


def _reference(x: Floats, columns: Floats) -> hv.Curve:
    """Draw several true curves as one layer, with one entry in the legend."""
    y = np.vstack([columns, np.full(columns.shape[1], np.nan)]).T.ravel()
    x = np.tile(np.append(x, x[-1]), columns.shape[1])
    return line(x, y, "truth", BLACK, line_dash="dashed", line_width=1.5)
