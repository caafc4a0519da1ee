"""Total variation and Kullback–Leibler, which compare masses place by place and ignore distance.

Two samples of one continuous law share no point, so both are at their maximum however large the
samples are. They are here for that contrast with transport.
"""

from __future__ import annotations

import numpy as np
from scipy.special import rel_entr

from .._checks import Floats, positive
from ..clouds import CloudLike, as_pair


def total_variation(a: CloudLike, b: CloudLike, *, bin_width: float | None = None) -> float:
    """Return ½ Σ |μ(x) − ν(x)|, over points or over cubic bins with a corner at the origin.

    >>> total_variation([0.0], [1e-9]), total_variation([0.0], [1e-9], bin_width=0.1)
    (1.0, 0.0)
    """
    first, second = _on_common_support(a, b, bin_width)
    return min(float(np.abs(first - second).sum() / 2), 1.0)


def kl_divergence(a: CloudLike, b: CloudLike, *, bin_width: float | None = None) -> float:
    """Return Σ μ(x) log(μ(x)/ν(x)), over points or bins; infinite if ν lacks a place that μ has."""
    return max(float(rel_entr(*_on_common_support(a, b, bin_width)).sum()), 0.0)


def _on_common_support(a: CloudLike, b: CloudLike, width: float | None) -> tuple[Floats, Floats]:
    a, b = as_pair(a, b)
    points = np.vstack([a.points, b.points])
    if width is not None:
        points = np.floor(points / positive(width, "bin_width"))
    places, index = np.unique(points, axis=0, return_inverse=True)
    first, second = np.split(index.ravel(), [len(a)])
    masses = np.zeros((2, len(places)))
    np.add.at(masses[0], first, a.weights)
    np.add.at(masses[1], second, b.weights)
    return masses[0], masses[1]
