"""Sets of directions that cover a sphere evenly, in three or more dimensions.

A slice's cost is a smooth, even function of its direction. Averaged over a randomly rotated set,
its variance is Σ_l E_l × mean_ij P_l(θ_i·θ_j), where E_l is the function's energy in spherical
harmonics of degree l and P_l is the Gegenbauer polynomial. Degree 2 holds most of that energy and
degree 4 most of the rest, so a good set makes the first mean zero and the next ones small.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import minimize
from scipy.special import gegenbauer

from .._checks import Floats

MAX_SIZE = 128
MAX_DIM = 32
# Degree: its weight in the objective, falling about as the energy of a slice's cost does.
_WEIGHTS = {2: 1.0, 4: 0.1, 6: 0.01, 8: 0.002}


@lru_cache(maxsize=256)
def design(dim: int, size: int) -> Floats:
    """Return ``size`` > ``dim`` unit vectors with Σ θθᵀ ∝ I, which measure shifts exactly."""
    terms = [(w, Polynomial(gegenbauer(n, dim / 2 - 1).coef[::-2])) for n, w in _WEIGHTS.items()]
    potential = sum((w * p / p(1) for w, p in terms), Polynomial([0]))  # In the squared cosine.
    value, slope = (p.coef[::-1].astype(float) for p in (potential, potential.deriv()))

    def energy(flat: Floats) -> tuple[float, Floats]:
        vectors = flat.reshape(size, dim)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        unit = vectors / lengths
        cosines = unit @ unit.T
        push = 4 * (np.polyval(slope, cosines**2) * cosines) @ unit
        push -= unit * (push * unit).sum(axis=1, keepdims=True)
        return np.polyval(value, cosines**2).sum(), (push / lengths).ravel()

    start = unit_rows(np.random.default_rng(0).standard_normal((size, dim)))
    # Stopping early only costs some variance: a random rotation makes any set unbiased.
    found = minimize(energy, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 150})
    vectors = _tightened(unit_rows(found.x.reshape(size, dim)))
    vectors.flags.writeable = False
    return vectors


def unit_rows(vectors: Floats) -> Floats:
    """Scale vectors along the last axis to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _tightened(vectors: Floats) -> Floats:
    """Whiten and normalise in turn, until both hold to rounding."""
    for _ in range(2000):
        left, scales, right = np.linalg.svd(vectors, full_matrices=False)
        if np.ptp(scales) < 1e-14 * scales[0]:
            break
        vectors = unit_rows(left @ right)
    return vectors
