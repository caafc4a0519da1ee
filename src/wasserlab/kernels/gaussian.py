"""The Gaussian kernel exp(−γ‖x − y‖²) on vectors.

Since −‖u − v‖² = (u, −‖u‖², 1)·(2v, 1, −‖v‖²), all its exponents come from one matrix product.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .._checks import Floats
from .._scale import far_limit, middle


class Exponents:
    """The matrix of −γ‖x_i − c_j‖² for fixed centres c, as the product ``left(x) @ right``.

    The product cancels far from the origin, so rows are measured from the middle of the centres.
    The columns ``far`` are too distant even from there, and must be taken from :meth:`of_far`.
    """

    def __init__(self, centres: Floats, gamma: float) -> None:
        self._origin, self._gamma = middle(centres), gamma
        v = (centres - self._origin) * np.sqrt(gamma)
        squares = np.einsum("ij,ij->i", v, v)
        self.right = np.vstack([2 * v.T, np.ones(len(v)), -squares])
        self.far = np.flatnonzero(squares > far_limit(np.sqrt(squares)) ** 2)
        self.right[:, self.far] = 0
        self._far_centres = centres[self.far]

    def __call__(self, x: Floats) -> Floats:
        values = self.left(x) @ self.right
        if len(self.far):
            values[:, self.far] = self.of_far(x)
        return np.minimum(values, 0, out=values)

    def left(self, x: Any, xp: Any = np) -> Any:
        """Return the factor that depends on the rows, which are an array of the library ``xp``."""
        u = (x - xp.asarray(self._origin, device=x.device)) * np.sqrt(self._gamma)
        return xp.column_stack([u, -xp.einsum("ij,ij->i", u, u), xp.ones_like(u[:, 0])])

    def of_far(self, x: Floats) -> Floats:
        """Return the far columns, computed from differences."""
        return -self._gamma * cdist(x, self._far_centres, "sqeuclidean")


def squared_distances(x: Floats, y: Floats) -> Floats:
    """Return all ‖x_i − y_j‖²."""
    values = Exponents(y, 1.0)(x)
    return np.abs(values, out=values)


def gaussian_gram(x: Floats, y: Floats, gamma: float) -> Floats:
    """Return all exp(−γ‖x_i − y_j‖²)."""
    values = Exponents(y, gamma)(x)
    return np.exp(values, out=values)
