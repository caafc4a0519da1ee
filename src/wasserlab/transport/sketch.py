"""Sketches of large clouds, which give SW₂ to within a known error without sorting them again.

A sketch holds a line fitted to each quantile function in each of many bins (see :mod:`.bins`). One
matrix product then gives all of SW₂² but the term 2⟨r_x, r_y⟩, which is at most 2‖r_x‖‖r_y‖.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from .._checks import Floats
from .._scale import middle
from ..clouds import Clouds
from ..parallel import Progress, blocks, parallel_map
from .bins import binned
from .part import Part
from .sweep import squared_radii

# Each bin spans an equal range of a Gaussian's values, which leaves it the least remainder.
_EDGES = np.r_[0, ndtr(np.linspace(-4.3, 4.3, 1023)), 1]
_MOST_CLOUDS, _MOST_NUMBERS = 4000, 2**28


@dataclass(frozen=True, eq=False)
class Sketches:
    """The centred clouds' fits, in ``units`` that single precision can hold, and their means.

    ``squares`` are the squared lengths of the quantile functions, and ``rests`` those of r.
    """

    vectors: NDArray[np.float32]
    units: Floats
    squares: Floats
    rests: Floats
    means: Floats
    directions: Floats

    @staticmethod
    def fit_in_memory(clouds: Clouds, directions: Floats) -> bool:
        """Whether the sketches take at most about a gigabyte, and their comparison too."""
        numbers = len(clouds) * len(directions) * 2 * len(_EDGES)
        return len(clouds) <= _MOST_CLOUDS and numbers <= _MOST_NUMBERS

    @classmethod
    def of(
        cls, clouds: Clouds, directions: Floats, n_jobs: int | None, progress: Progress
    ) -> Sketches:
        radii = np.sqrt(squared_radii(clouds.all_points, clouds.offsets, clouds.means))
        units = np.where(radii > 0, radii, 1)
        tasks = [(Part(clouds, np.array([i])), directions / unit) for i, unit in enumerate(units)]
        vectors = np.empty((len(clouds), len(directions) * 2 * (len(_EDGES) - 1)), np.float32)
        squares, rests = np.empty((2, len(clouds)))
        results = parallel_map(_sketch, tasks, n_jobs=n_jobs, label="Distances", progress=progress)
        for i, result in enumerate(results):
            vectors[i], squares[i], rests[i] = result
        return cls(vectors, units, squares * units**2, rests * units**2, clouds.means, directions)

    def compare(self, other: Sketches) -> tuple[Floats, Floats]:
        """Return SW₂² from each of these clouds to each of the others, and a bound on its error."""
        products = np.zeros((len(self.units), len(other.units)))
        for few in blocks(self.vectors.shape[1], 2048):
            x = self.vectors[:, few].astype(np.float64)
            products += x @ (x if other is self else other.vectors[:, few].astype(np.float64)).T
        lengths = np.add.outer(self.squares, other.squares)
        squares = np.maximum(lengths - 2 * products * np.outer(self.units, other.units), 0)
        origin, factor = middle(other.means), self.directions.T / np.sqrt(len(self.directions))
        means = ((side.means - origin) @ factor for side in (self, other))
        squares += cdist(*means, "sqeuclidean")
        # Single precision moves a distance d by some e with e² ≤ 3e-14 × lengths, and so its square
        # by 2de ≤ 1e-5 d² + 1e5 e².
        rounding = 1e-5 * squares + 3e-9 * lengths
        return squares, 2 * np.outer(np.sqrt(self.rests), np.sqrt(other.rests)) + rounding


def _sketch(cloud: Part, directions: Floats) -> tuple[Floats, float, float]:
    values, (square,) = binned(cloud, directions, _EDGES, np.float32)
    return values.ravel(), square, max(square - np.vdot(values, values), 0)
