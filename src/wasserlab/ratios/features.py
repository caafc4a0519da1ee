"""Coordinates in which a Nyström kernel model is an ordinary linear one.

With centres c_j and K_MM = TᵀT, the features φ(x) = T⁻ᵀ k(c, x) turn f(x) = Σ α_j k(x, c_j) into
f(x) = β·φ(x), and the kernel norm ‖f‖² into ‖β‖².
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular
from scipy.spatial.distance import pdist

from .._checks import Floats, as_rows, choice, count, positive
from ..kernels.gaussian import gaussian_gram
from ..kernels.landmarks import check_landmarks, choose_landmarks
from ..parallel import blocks

Kernel: TypeAlias = Callable[[Floats, Floats], Floats]

ROUNDING = 1e-13  # Relative to the largest k(c, c), a smaller pivot is rounding error.


def _polynomial(x: Floats, y: Floats, gamma: float, offset: float, degree: int) -> Floats:
    return (gamma * (x @ y.T) + offset) ** degree


def make_kernel(name: str, gamma: float, degree: int = 3) -> Kernel:
    """Return exp(−γ‖x − y‖²), x·y or (γ x·y + 1)^degree as a function of two arrays of rows."""
    choice(name, "kernel", ("gaussian", "linear", "polynomial"))
    gamma = positive(gamma, "gamma")
    if name == "gaussian":
        return partial(gaussian_gram, gamma=gamma)
    if name == "linear":
        return partial(_polynomial, gamma=1.0, offset=0.0, degree=1)
    return partial(_polynomial, gamma=gamma, offset=1.0, degree=count(degree, "degree"))


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Cut the rows so that one block of a kernel matrix is about 2 MB, and so stays in cache."""
    return blocks(rows, max(128, 2**18 // columns))


@dataclass(frozen=True, eq=False)
class Features:
    """The map φ(x) = k(x, centres) @ projection."""

    kernel: Kernel
    centres: Floats
    projection: Floats

    @property
    def rank(self) -> int:
        return int(self.projection.shape[1])

    def __call__(self, x: Floats, dtype: type = np.float64) -> Floats:
        return self._times(x, self.projection, dtype)

    def evaluate(self, x: Floats, beta: Floats) -> Floats:
        """Return β·φ(x) for each row, without ever holding φ."""
        return self._times(x, self.projection @ beta, np.float64)

    def _times(self, x: Floats, right: Floats, dtype: type) -> Floats:
        result: Floats = np.empty((len(x), *right.shape[1:]), dtype)
        for rows in row_blocks(len(x), len(self.centres)):
            result[rows] = self.kernel(x[rows], self.centres) @ right
        return result


def nystrom_features(kernel: Kernel, landmarks: Floats, tolerance: float = ROUNDING) -> Features:
    """Factor K_MM by pivoted Cholesky, and keep only the landmarks that add something.

    A landmark is dropped when the others explain all but ``tolerance`` of it. In one dimension,
    3,000 landmarks under a wide kernel shrink to about a dozen, and so does the cost of a fit.
    """
    check_landmarks(len(landmarks), len(landmarks))
    gram = kernel(landmarks, landmarks)
    largest = gram.diagonal().max()
    if not 0 < largest < np.inf:
        raise ValueError(f"the kernel is {largest} on the landmarks; rescale the columns")
    factor, order, rank, _ = lapack.dpstrf(
        gram.T, tol=largest * max(tolerance, ROUNDING), overwrite_a=True
    )
    inverse = solve_triangular(factor[:rank, :rank], np.eye(rank), check_finite=False)
    return Features(kernel, landmarks[order[:rank] - 1], inverse)


def subsample(x: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return at most ``size`` rows, drawn without replacement."""
    return x if len(x) <= size else x[rng.choice(len(x), size, replace=False)]


def resolve_landmarks(
    given: int | ArrayLike, x: Floats, method: str, gamma: float, rng: np.random.Generator
) -> Floats:
    """Return a copy of the landmarks given, or choose that many among the rows."""
    if np.ndim(given) == 0:
        size = count(given, "landmarks")
        return choose_landmarks(x, size, method=method, gamma=gamma, random_state=rng)
    landmarks = as_rows(given, "landmarks")
    if landmarks.shape[1] != x.shape[1]:
        raise ValueError(
            f"landmarks have {landmarks.shape[1]} columns but the data have {x.shape[1]}; "
            "give both the same columns"
        )
    return landmarks.copy()


def typical_distance(x: Floats, rng: np.random.Generator) -> float:
    """Return the 90th percentile of distances between distinct rows: Letizia's kernel width."""
    distances = pdist(subsample(x, 500, rng))
    if distances.any():
        return float(np.quantile(distances[distances > 0], 0.9))
    return float(np.linalg.norm(np.ptp(x, axis=0))) or 1.0


@dataclass(frozen=True, eq=False)
class Scaling:
    """A shift and a scale for each column."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, x: Floats, standardize: bool = True) -> Scaling:
        """Centre the columns, and give each one that varies unit variance if asked to."""
        varies = standardize & (np.ptp(x, axis=0) > 0)
        return cls(x.mean(axis=0), np.where(varies, x.std(axis=0), 1.0))

    def transform(self, x: Floats) -> Floats:
        if x.shape[1] != len(self.mean):
            raise ValueError(
                f"found {x.shape[1]} columns where {len(self.mean)} were fitted; "
                "give the same columns in the same order"
            )
        return (x - self.mean) / self.scale
