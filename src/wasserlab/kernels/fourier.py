"""Random Fourier features: the comparison for Nyström that does not look at the data."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.pipeline import Pipeline, make_pipeline

from .._checks import Seed, count, integer_seed, positive
from ..transport.embedding import QuantileEmbedding


def fourier_features(
    features: int, *, gamma: float, clouds: bool = False, random_state: Seed = None
) -> Pipeline:
    """Return a transformer to random cosines whose inner products approximate the Gaussian kernel.

    With ``clouds=True`` it takes clouds, through their quantile embedding, and approximates
    exp(−γ SW₂²). The error falls only as 1/√features (Rahimi and Recht, "Random Features for
    Large-Scale Kernel Machines", 2007).
    """
    rng = np.random.default_rng(random_state)
    steps: list[Any] = [QuantileEmbedding(random_state=integer_seed(rng))] if clouds else []
    cosines = RBFSampler(
        gamma=positive(gamma, "gamma"),
        n_components=count(features, "features", most=100_000),
        random_state=integer_seed(rng),
    )
    return make_pipeline(*steps, cosines)
