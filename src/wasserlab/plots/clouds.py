"""Pictures of single clouds: jets and patients."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from ..clouds import Cloud
from . import _holoviews as hv
from .style import BLUE, PALETTE, span, steps, styled

__all__ = ["cell_density", "cells", "histograms", "jet"]


def jet(cloud: Cloud, title: str = "", color: str = BLUE, **options: Any) -> hv.Points:
    """Draw an aligned jet, each particle a disc whose area is its share of the pT."""
    discs = _dots(cloud.points, 2 + 42 * np.sqrt(cloud.weights), color)
    reach = max(0.9, 1.05 * np.abs(cloud.points).max())
    look = {
        "xlabel": "along the principal axis (ΔR)",
        "ylabel": "across it (ΔR)",
        "xlim": (-reach, reach),
        "ylim": (-reach, reach),
    }
    return styled(discs, title, size="size", color="tint", alpha=0.55, **look | options)


def cells(
    cloud: Cloud,
    channels: Sequence[str],
    shown: tuple[int, int],
    title: str = "",
    color: str = BLUE,
    **options: Any,
) -> hv.Points:
    """Draw a patient's cells in the two ``shown`` channels."""
    dots = _dots(cloud.points[:, shown], np.full(len(cloud), 3.0), color)
    look = _axes(channels, shown, reach=max(4, 1.05 * np.abs(cloud.points[:, shown]).max()))
    return styled(dots, title, size="size", color="tint", alpha=0.5, **look | options)


def cell_density(
    cloud: Cloud, channels: Sequence[str], shown: tuple[int, int], title: str = "", **options: Any
) -> hv.Image:
    """Draw a two-dimensional histogram of a patient's cells."""
    edges = np.linspace(-4, 4, 41)
    counts = np.histogramdd(cloud.points[:, shown], bins=(edges, edges))[0]
    image = hv.Image(counts.T[::-1], bounds=(-4, -4, 4, 4))
    look = {"cmap": "Blues", "colorbar": True, "clabel": "cells per bin"}
    return styled(image, title, **look | _axes(channels, shown) | options)


def histograms(
    samples: Mapping[str, ArrayLike],
    edges: ArrayLike,
    xlabel: str,
    title: str = "",
    *,
    weights: Mapping[str, ArrayLike | None] | None = None,
    **options: Any,
) -> hv.Overlay:
    """Overlay samples' distributions, each as its own share per bin. Some may have ``weights``."""
    shares = {}
    for name, values in samples.items():
        given = (weights or {}).get(name)
        w = np.ones(np.shape(values)) if given is None else np.asarray(given, float)
        shares[name] = np.histogram(np.asarray(values), np.asarray(edges), weights=w)[0] / (
            w.sum() or 1
        )
    layers = [steps(edges, shares[name], name, c) for name, c in zip(shares, PALETTE, strict=False)]
    look = {
        "xlabel": xlabel,
        "ylabel": "share per bin",
        "xlim": span(edges),
        "ylim": span(0, *shares.values(), margin=0.08),
    }
    return styled(hv.Overlay(layers), title, **look | options)


def _dots(points: Floats, sizes: Floats, color: str) -> hv.Points:
    """The colour is among the data, so that a live page can change it without a new figure."""
    tints = np.full(len(points), color, dtype=object)
    return hv.Points((*points.T, sizes, tints), vdims=["size", "tint"], datatype=["dictionary"])


def _axes(channels: Sequence[str], shown: tuple[int, int], reach: float = 4) -> dict[str, Any]:
    x, y = (f"{channels[j]} (standardised)" for j in shown)
    return {"xlabel": x, "ylabel": y, "xlim": (-reach, reach), "ylim": (-reach, reach)}
