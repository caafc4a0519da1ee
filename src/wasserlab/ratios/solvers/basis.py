"""The coordinates, the kernel and the landmarks on which a ratio model is built."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..._checks import Floats, count
from ..._scale import Scale
from ..._screening.extremes import constant_columns, single_precision
from ...kernels.landmarks import choose_landmarks


def resolve_landmarks(
    given: int | Floats, x: Floats, method: str, gamma: float, rng: np.random.Generator
) -> Floats:
    """Return a copy of the landmarks if they are given as rows, or choose that many from ``x``."""
    if isinstance(given, np.ndarray) and given.ndim:
        return given.copy()
    size = count(given, "landmarks")
    return choose_landmarks(x, size, method=method, gamma=gamma, random_state=rng)


def _within_reach_of_the_bulk(scale: Scale, x: Floats) -> Scale:
    """Measure a column by its central part, if its tails would shrink that part to a point.

    Tails with no gap or with many values are not *extreme*, so ``scale`` includes them. The more of
    the rows they hold, the further out they must lie to be set aside.
    """
    for share, times in ((0.02, 10), (0.1, 300)):
        low, median, high = np.quantile(x, [share, 0.5, 1 - share], axis=0, method="nearest")
        central = (high - low) / (2 * ndtri(1 - share))  # A Gaussian's standard deviation.
        shrunk = (scale.deviation > times * central) & (central > 1e-6 * np.abs(median))
        scale = Scale(
            np.where(shrunk, median, scale.mean), np.where(shrunk, central, scale.deviation)
        )
    return scale


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Turns the rows of a table into the vectors that a kernel sees.

    A value must not differ from itself because one sample stored it in single precision. So all
    columns are ``rounded`` to that, unless a large offset leaves their variation in later digits.
    """

    scale: Scale
    constant: NDArray[np.bool_]
    rounded: NDArray[np.bool_]

    @classmethod
    def of(cls, x: Floats, standardize: bool) -> Coordinates:
        """Centre the columns of ``x``, and give them unit variance if asked to."""
        scale = _within_reach_of_the_bulk(Scale.of(x), x)
        rounded = np.abs(scale.mean) < 1e3 * scale.deviation
        if not standardize:
            scale = Scale(scale.mean, np.ones(x.shape[1]))
        return cls(scale, constant_columns(x), rounded)

    def cleaned(self, x: Floats) -> Floats:
        """Return the values in their own units, without the differences that rounding makes."""
        values = np.where(self.rounded, single_precision(x), x)
        for j in np.flatnonzero(self.constant):
            centre = self.scale.mean[j]
            values[np.isclose(x[:, j], centre, rtol=1e-6, atol=0), j] = centre
        return values

    def transform(self, x: Floats) -> Floats:
        return self.scale.apply(self.cleaned(x))
