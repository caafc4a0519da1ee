"""The Gaussian kernel exp(−γ‖x − y‖²) on vectors."""

from __future__ import annotations

import numpy as np

from .._checks import Floats

SAMPLE_FOR_GAMMA = 500


def squared_distances(x: Floats, y: Floats) -> Floats:
    """Return all ‖x_i − y_j‖² as one matrix product, centred on ``y`` against cancellation."""
    centre = y.mean(axis=0)
    x, y = x - centre, y - centre
    squares = x @ (-2 * y.T)
    squares += np.einsum("ij,ij->i", x, x)[:, None]
    squares += np.einsum("ij,ij->i", y, y)
    return np.maximum(squares, 0, out=squares)


def gaussian_gram(x: Floats, y: Floats, gamma: float) -> Floats:
    """Return all exp(−γ‖x_i − y_j‖²)."""
    squares = squared_distances(x, y)
    squares *= -gamma
    return np.exp(squares, out=squares)


def median_gamma(distances: Floats) -> float:
    """Return γ = 1/(2·median distance²) from a square matrix of distances, ignoring duplicates."""
    return 0.5 / pair_quantile(distances, 0.5) ** 2


def pair_quantile(distances: Floats, share: float) -> float:
    """Return the distance within which a share of all pairs of different items lie."""
    pairs = distances[np.triu_indices(len(distances), 1)]
    pairs = pairs[pairs > 1e-6 * pairs.max(initial=0)]
    if not pairs.size:
        raise ValueError("gamma cannot be chosen from data with no two different items; set gamma")
    return float(np.quantile(pairs, share))
