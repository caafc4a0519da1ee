"""Data against a prediction, as particle physicists draw it: an uncertainty band and a ratio panel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from . import _holoviews as hv
from .axes import Axis
from .style import BLUE, GREEN, VERMILION, span, steps, styled
from .two_sample import measured, shade

__all__ = ["Spectrum", "spectrum"]

#: The values of some events, and their weights: one each, or one for all.
Events: TypeAlias = tuple[ArrayLike, ArrayLike]

_LOGARITHMIC = 30  # The range of bin heights above which a tail is lost on a linear axis.


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A histogram of the data, of the reference, and of the reference after a fit, if there is one.

    ``band`` adds in quadrature the reference's statistical error and each variation's larger shift.
    """

    edges: Floats
    data: Floats
    error: Floats
    reference: Floats
    band: Floats
    fitted: Floats | None = None

    @property
    def best(self) -> Floats:
        """The reference after the fit if there is one, and else as it is."""
        return self.reference if self.fitted is None else self.fitted

    @property
    def deviations(self) -> Floats:
        """How far each bin's data lie above the prediction, in standard deviations."""
        weight = np.sum(self.error**2) / (np.abs(self.data).sum() or 1)
        # Either count alone is a poor measure of the noise where the other is far larger.
        variance = (self.error**2 + weight * np.abs(self.best)) / 2 + self.band**2
        return (self.data - self.best) / np.sqrt(np.where(variance > 0, variance, 1))

    @classmethod
    def of(
        cls,
        reference: Events,
        data: Events,
        edges: ArrayLike,
        variations: Mapping[str, tuple[Events, Events]] | None = None,
        pulls: Mapping[str, float] | None = None,
    ) -> Spectrum:
        """Bin events whose weights are all in the data's unit. ``pulls`` place the fitted line."""
        bins = np.asarray(edges, float)

        def binned(events: Events, power: int = 1) -> Floats:
            x = np.ravel(events[0])
            return (
                np.histogram(x, bins, weights=np.broadcast_to(events[1], x.shape) ** power)[0] * 1.0
            )

        nominal, variance = binned(reference), binned(reference, 2)
        fitted = nominal.copy()
        for name, pair in (variations or {}).items():
            down, up = (binned(side) - nominal for side in pair)
            variance += np.maximum(down**2, up**2)
            nu = (pulls or {}).get(name, 0.0)
            fitted += nu * (up - down) / 2 + nu**2 * (up + down) / 2
        errors = np.sqrt(binned(data, 2)), np.sqrt(variance)
        return cls(bins, binned(data), errors[0], nominal, errors[1], fitted if pulls else None)


def spectrum(
    binned: Spectrum,
    xlabel: str | Axis,
    title: str = "",
    *,
    names: tuple[str, str, str] = ("data", "reference", "after the fit"),
    marked: tuple[float, float] | None = None,
) -> hv.Layout:
    """Draw a spectrum above its ratio to the reference. ``names`` are those of its three parts.

    The axis is logarithmic if the heights span a wide range, unless a bin is clearly negative.
    The stretch between the two ``marked`` places is shaded. A triangle points to each ratio that lies
    beyond its panel.
    """
    both = np.concatenate([binned.data, binned.reference])
    errors = np.concatenate([binned.error, binned.band])
    heights = both[both > 0] if (both > 0).any() else np.ones(1)
    logy = bool(heights.max() > _LOGARITHMIC * heights.min() and (both >= -3 * errors).all())
    top = max((both + errors).max(), heights.max())
    if logy:
        low = max(heights.min() / 2, top * 1e-8)
        limits = low, top * (top / low) ** 0.3
    else:
        low = 1.1 * (both - errors).min() if both.min() < 0 else 0
        limits = low, top + 0.35 * (top - low)
    axis = Axis(xlabel) if isinstance(xlabel, str) else xlabel
    shared: dict[str, Any] = axis.options("x", span(binned.edges)) | {"hooks": [_align]}
    above = styled(
        _layers(binned, np.ones(len(binned.data)), limits, names, marked),
        title,
        ylabel="events per bin" if np.allclose(binned.error**2, binned.data) else "weight per bin",
        logy=logy,
        ylim=limits,
        height=300,
        legend_cols=3,
        legend_opts={"spacing": 12, "padding": 4, "margin": 4},
        **shared | {"xlabel": ""},
    )
    # A ratio means nothing where the reference predicts no events.
    unit = np.where(binned.reference > 0, binned.reference, np.nan)
    shown = np.nan_to_num(binned.data / unit, nan=1.0)
    clear = np.abs(binned.data - binned.reference) > 3 * np.hypot(binned.error, binned.band)
    reach = 1.5 * max(np.quantile(np.abs(shown - 1), 0.9), np.abs(shown - 1)[clear].max(initial=0))
    reach = float(np.clip(reach, 0.1, 20))
    limits = max(1 - reach, min(shown.min(), 0)), 1 + reach
    below = styled(
        hv.Overlay([*_layers(binned, unit, limits, names, marked), _beyond(binned, limits)]),
        ylabel="ratio",
        ylim=limits,
        height=170,
        show_legend=False,
        **shared,
    )
    look = {"shared_axes": False, "merge_tools": False, "toolbar": None}
    return (
        hv.Layout([above, below]).cols(1).opts(backend="bokeh", sizing_mode="stretch_width", **look)
    )


def _layers(
    binned: Spectrum,
    unit: Floats,
    limits: tuple[float, float],
    names: tuple[str, ...],
    marked: tuple[float, float] | None,
) -> hv.Overlay:
    """Draw each part over the ``unit``. Nothing goes below the vertical axis's ``limits``."""
    edges, (floor, top) = binned.edges, limits

    def shown(heights: Floats) -> Floats:
        return np.maximum(heights / unit, floor)

    low, high = (np.nan_to_num(shown(binned.reference + s * binned.band), nan=1) for s in (-1, 1))
    band = hv.Rectangles((edges[:-1], low, edges[1:], high))
    layers = [
        band.opts(backend="bokeh", color=BLUE, alpha=0.22, line_alpha=0, show_legend=False),
        steps(edges, shown(binned.reference), names[1], BLUE, line_width=2),
    ]
    if marked:
        layers.insert(0, shade(*marked, floor, top))
    if binned.fitted is not None:
        layers.append(steps(edges, shown(binned.fitted), names[2], GREEN, line_width=2))
    seen = np.where((binned.error > 0) & (binned.data / unit >= floor), binned.data / unit, np.nan)
    centres = (edges[1:] + edges[:-1]) / 2
    bars = measured(centres, seen, binned.error / unit, names[0], VERMILION, floor=floor)
    return hv.Overlay([*layers, bars])


def _beyond(binned: Spectrum, limits: tuple[float, float]) -> hv.Scatter:
    """Mark the bins whose ratio is outside the ``limits``, or infinite, at that edge of the panel."""
    low, high = np.outer(limits, np.where(binned.reference >= 0, binned.reference, np.nan))
    sides = [binned.data < low, binned.data > high]
    x = (binned.edges[1:] + binned.edges[:-1]) / 2
    y = np.select(sides, span(limits, margin=-0.05), np.nan)
    marks = hv.Scatter(
        (x, y, np.where(sides[0], "inverted_triangle", "triangle")), "x", ["y", "to"]
    )
    return marks.opts(backend="bokeh", color=VERMILION, marker="to", size=8)


def _align(plot: Any, _element: Any) -> None:
    """Give both panels one left margin, however long their tick labels are."""
    plot.state.min_border_left = 80
