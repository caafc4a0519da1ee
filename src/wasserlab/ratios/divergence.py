"""How far a sample lies from a reference, by a measure that does not grow with its size.

The χ² divergence of a density q from the reference's p is the variance of q/p under p. Among the
functions that some features φ span, it is δᵀC⁻¹δ, where δ is the difference of the features' means
and C is their covariance under p. This is the kernel Fisher discriminant of Harchaoui, Bach and
Moulines, "Testing for homogeneity with kernel Fisher discriminant analysis" (2007).

The noise of the means would add about (features)/(events) to that, so it is subtracted. The features
and C come from a part of the reference that is used for nothing else, and never from the sample.
The estimate therefore has the same expectation at every size.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats
from .._normal_scores import NormalScores
from ..kernels.bandwidth import typical_distance
from ..kernels.feature_map import row_blocks
from .solvers.kernel_matrix import RowKernel

LANDMARKS = 200
MOST_SHAPING, MOST_COMPARED = 15_000, 60_000  # More of the reference would change little.
#: Normal scores are cut off here, so that a few events beyond the reference do not decide alone.
FURTHEST_SCORE = 2.8
BUMPS = 400  # Each column gets 3 to 9 bumps, and all columns together about so many at most.


class Distance(NamedTuple):
    """An estimate of the χ² divergence, and its standard error. Noise can make it negative."""

    value: float
    error: float


@dataclass(frozen=True, eq=False)
class _Mean:
    """A sample's mean features, and their covariance.

    Each event's product with itself adds ``own_terms`` to the sum of that matrix's squares.
    """

    value: Floats
    covariance: Floats
    own_terms: float


class Divergence:
    """Measures samples against the weighted rows of a reference.

    The features act on each column's normal scores. They are Gaussian kernels on all columns,
    once those are whitened, and narrow bumps on each column alone. Where the columns mean nothing
    by themselves, as in an embedding of clouds, so many principal ``components`` stand for them.
    """

    def __init__(
        self, x: Floats, weights: Floats, rng: np.random.Generator, components: int | None = None
    ) -> None:
        cut = min(len(x) // 3 + 1, MOST_SHAPING)
        shaping, compared = np.split(rng.permutation(len(x))[: cut + MOST_COMPARED], [cut])
        shares = np.abs(weights[shaping])
        self._columns = np.eye(x.shape[1])
        if components:
            self._columns = _whitening(x[shaping], shares, ridge=1.0)[:, -components:]
        self._scales = [
            NormalScores.of([(each, shares)]) for each in (x[shaping] @ self._columns).T
        ]
        scores = self._scores(x[shaping])
        self._axes = _whitening(scores, shares, ridge=0.01)
        white = scores @ self._axes
        self._landmarks = white[: min(LANDMARKS, cut // 10 + 1)]
        self._kernel = RowKernel("gaussian", 2 / typical_distance(white, rng) ** 2)
        self._bumps = np.linspace(-1, 1, np.clip(BUMPS // len(self._scales), 3, 9)) * FURTHEST_SCORE
        # The ridge damps the directions in which only an event or two of the reference vary.
        whitening = _whitening(self._features(x[shaping]), shares, ridge=2 / cut)
        self._whitening = whitening.astype(np.float32)
        self._reference = self._mean(x[compared], weights[compared])

    def __call__(self, x: Floats, weights: Floats, inflation: float = 1.0) -> Distance:
        """Measure one sample. Copies among the events multiply the noise by an ``inflation``."""
        if len(x) < 2:
            return Distance(np.nan, np.nan)
        ours, theirs = self._reference, self._mean(x, weights)
        difference = theirs.value - ours.value
        noise = inflation * (ours.covariance + theirs.covariance)
        # The square of a Gaussian vector with mean δ and covariance V has variance 4 δᵀVδ + 2 tr V².
        squares = max(np.sum(noise**2) - inflation**2 * (ours.own_terms + theirs.own_terms), 0)
        variance = 4 * np.maximum(difference @ noise @ difference - squares, 0) + 2 * squares
        return Distance(float(difference @ difference - np.trace(noise)), float(np.sqrt(variance)))

    def _scores(self, x: Floats) -> Floats:
        columns = (x @ self._columns).T
        scores = [scale.apply(column) for scale, column in zip(self._scales, columns, strict=True)]
        return np.clip(np.column_stack(scores), -FURTHEST_SCORE, FURTHEST_SCORE)

    def _features(self, x: Floats) -> NDArray[Any]:
        scores, spacing = self._scores(x), self._bumps[1] - self._bumps[0]
        away = ((scores[:, :, None] - self._bumps) / spacing).reshape(len(x), -1)
        joint = self._kernel(scores @ self._axes, self._landmarks)
        return np.hstack([joint, np.exp(-np.square(away, dtype=np.float32))], dtype=np.float32)

    def _mean(self, x: Floats, weights: Floats) -> _Mean:
        shares, rank = weights / weights.sum(), len(self._whitening)
        cuts = row_blocks(len(x), rank)
        blocks = [self._features(x[rows]) @ self._whitening for rows in cuts]
        mean = np.sum([shares[rows] @ phi for rows, phi in zip(cuts, blocks, strict=True)], axis=0)
        covariance, own_terms = np.zeros((rank, rank)), 0.0
        for rows, phi in zip(cuts, blocks, strict=True):
            terms = ((phi - mean) * shares[rows, None]).astype(np.float32)
            covariance += terms.T @ terms
            own_terms += float(np.sum(np.sum(terms**2, axis=1, dtype=np.float64) ** 2))
        bessel = 1 / (1 - min(shares @ shares, 0.5))
        return _Mean(mean, bessel * covariance, bessel**2 * own_terms)


def _whitening(x: Floats, weights: Floats, ridge: float) -> Floats:
    """Return the matrix that gives rows unit covariance, once ``ridge`` is added to each variance."""
    centred = x - np.average(x, axis=0, weights=weights)
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred / weights.sum())
    return axes / np.sqrt(np.maximum(variances, 0) + ridge)
