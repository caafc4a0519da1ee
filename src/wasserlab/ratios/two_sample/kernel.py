"""The statistic t of Letizia et al., for many toys on one set of rows.

Everything that does not depend on which rows a toy calls "data" is computed once: the features, in
float32 and rotated so that their Gram matrix is diagonal, and their weighted sum. One Newton step
then touches only the toy's own rows, and t takes one pass over the rest, shared by a batch of toys.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from ..._checks import Floats, affordable
from ...kernels.feature_map import FeatureMap, GramFunction, nystrom_features, row_blocks
from ..solvers.kernel_matrix import RowKernel
from ..solvers.linear import weighted_gram
from ..solvers.newton import logistic_loss, minimise
from ..weights import effective_size
from .profile import Profile
from .statistic import Fit, Split

# A direction whose whole variance is this share of the penalty adds about as much to t.
NEGLIGIBLE = 1e-3
MAX_EXPONENT = 60.0  # Its exponential, summed over any reference, still fits in float32.
#: Landmarks reach this many kernel widths, or this many usual gaps to a landmark if that is more.
LANDMARK_REACH = 3.0


def newton_step(hessian: Floats, gradient: Floats) -> Floats:
    """Return the coefficients of f after one step of Newton's method from f = 0.

    This is :func:`wasserlab.plain.newton_step`, on features whose two derivatives are updated for
    each toy from its own rows alone.
    """
    return np.asarray(-np.linalg.solve(hessian, gradient), np.float64)


def _with_overflow(x: Floats, centres: Floats, gram: GramFunction, least: float) -> Floats:
    """Return the kernel's values, and a last column that is 1 where none is above ``least``."""
    values = gram(x, centres)
    return np.column_stack([values, values.max(axis=1) <= least])


def _apart(marked: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Separate the kernel's features from the mark of the overflow bin."""
    return marked[:, :-1], marked[:, -1] > 0


class KernelStatistic:
    """t under one Gaussian kernel, on weighted rows that can be split into reference and data.

    Far from every landmark the kernel's features vanish, and any number of events could hide
    there. So the events beyond the landmarks' reach are counted, as in a histogram's overflow bin.
    The last of the ``features`` marks them. ``gap`` is the usual distance to the nearest landmark.
    """

    def __init__(
        self,
        x: Floats,
        weights: Floats,
        landmarks: Floats,
        gamma: float,
        ridge: float,
        gap: float = 0.0,
        newton_steps: int | None = 1,
    ) -> None:
        self.gamma, self.penalty, self.newton_steps = gamma, ridge * len(x), newton_steps
        self.landmarks = len(landmarks)
        raw = nystrom_features(RowKernel("gaussian", gamma), landmarks, NEGLIGIBLE * ridge)
        affordable(len(x) * raw.rank / 2, "the reference's features", "use fewer landmarks or rows")
        self.weights: NDArray[Any] = (weights / weights.mean()).astype(np.float32)
        self.total = float(self.weights.sum(dtype=np.float64))
        self.dispersion = len(x) / effective_size(weights)
        least = np.exp(-(LANDMARK_REACH**2) * max(0.5, gamma * gap**2))
        kernel = partial(_with_overflow, gram=raw.kernel, least=least)
        marked = FeatureMap(kernel, raw.centres, block_diag(raw.projection, 1.0))
        phi, self.overflows = _apart(marked(x, np.float32))
        self.overflow_weight = float(self.weights[self.overflows].sum(dtype=np.float64))
        cuts = row_blocks(len(x), raw.rank)
        gram = sum(weighted_gram(phi[c].astype(np.float64), self.weights[c]) for c in cuts)
        variances, axes = np.linalg.eigh(gram)
        keep = variances >= min(NEGLIGIBLE * self.penalty, variances[-1])
        self.variances, axes = variances[keep], axes[:, keep]
        self.features = replace(marked, projection=block_diag(raw.projection @ axes, 1.0))
        self.phi: NDArray[Any] = np.empty((len(x), len(self.variances)), np.float32)
        self.sum = np.zeros(len(self.variances))
        for rows in cuts:
            self.phi[rows] = rotated = phi[rows] @ axes
            self.sum += self.weights[rows] @ rotated

    def measure(self, splits: Sequence[Split]) -> tuple[Floats, bool]:
        fits = self.fit(splits)
        return np.array([[fit.t] for fit in fits]), all(fit.converged for fit in fits)

    def fit(self, splits: Sequence[Split]) -> list[Fit]:
        """Learn f and compute t for each split. With no number of steps, run to convergence."""
        newton_steps = self.newton_steps
        problems = (_Problem(self, split, exact=newton_steps is not None) for split in splits)
        if newton_steps != 1:
            return [problem.iterate(newton_steps) for problem in problems]
        started: list[tuple[_Problem, NDArray[Any]]] = [
            (each, newton_step(each.hessian, each.gradient).astype(np.float32)) for each in problems
        ]
        everywhere = np.array([beta for _, beta in started]) @ self.phi.T
        return [
            problem.finish(beta, f, f[split.removed] if split.data is None else problem.data @ beta)
            for (problem, beta), f, split in zip(started, everywhere, splits, strict=True)
        ]


class _Problem:
    """The weighted logistic loss of one split. Its rows are the pool's, then the data's."""

    def __init__(self, pool: KernelStatistic, split: Split, exact: bool) -> None:
        self.pool, self.removed, self.penalty = pool, split.removed, pool.penalty
        gone, lost = pool.phi.take(split.removed, axis=0), pool.weights[split.removed]
        data, self.overflows = gone, pool.overflows[split.removed]
        self._overflow_weight = pool.overflow_weight - float(lost[self.overflows].sum())
        if split.data is not None:
            data, self.overflows = _apart(pool.features(split.data, np.float32))
            self.data = data
        self.scale = split.expected / (pool.total - float(lost.sum(dtype=np.float64)))
        if split.data is None:
            correction = weighted_gram(gone, 1 - self.scale * lost)
        else:
            correction = data.T @ data - self.scale * weighted_gram(gone, lost)
        # At f = 0 every row has curvature w/4, and slope ±w/2.
        diagonal = self.scale * pool.variances / 4 + pool.penalty
        self.hessian = correction / 4 + np.diag(diagonal)
        reference_sum = self.scale * (pool.sum - lost @ gone)
        self.gradient = (reference_sum - np.ones(len(data), np.float32) @ data) / 2
        self._slack = 0.0 if exact else 0.02
        self._seen = float(self.overflows.sum())
        self._predicted = max(self.scale * self._overflow_weight, 0.0)
        self.profile: Profile | None = None
        if split.outcome is not None:
            # The reference's own noise stretches t by this factor.
            self._stretch = 1 + self.scale * pool.dispersion
            overflow = (self._seen + self._predicted) / 4 + self.penalty
            covariance = np.pad(self.hessian, (0, 1))
            covariance[-1, -1] = overflow
            difference = np.append(-2 * self.gradient, self._seen - self._predicted)
            self.profile = split.outcome.profile(
                pool.gamma, difference, 2 * self._stretch * covariance, split.expected
            )
            self.gradient = self.gradient - self.profile.change[:-1] / 2

    @cached_property
    def data(self) -> NDArray[Any]:
        """The data's features. One step does without them, which keeps a batch of toys small."""
        return self.pool.phi.take(self.removed, axis=0)

    def finish(self, beta: Floats, on_pool: Floats, on_data: Floats, converged: bool = True) -> Fit:
        """Add the overflow bin to f, and compute t = 2[Σ_data f − Σ_reference w (eᶠ − 1)]."""
        level = self._overflow_level()
        if level:
            on_pool = on_pool + level * self.pool.overflows
            on_data = on_data + level * self.overflows
        excess = np.exp(np.minimum(on_pool, MAX_EXPONENT)) - 1
        excess[self.removed] = 0
        predicted = self.scale * float(excess @ self.pool.weights)
        t = 2 * (float(on_data.sum(dtype=np.float64)) - predicted)
        beta = np.append(beta, level)
        if self.profile is not None:
            # A change where events are few can make f so large that eᶠ sinks t. Half of t's
            # quadratic approximation is a floor that no ordinary fit reaches.
            floor = -float(beta[:-1] @ self.gradient)
            t = max(t + 2 * float(beta @ self.profile.change), floor)
            t += self._stretch * self.profile.penalty
        return Fit(t, beta, converged, self.profile)

    def _overflow_level(self) -> float:
        """Return one Newton step for f in the overflow bin, or 0 if its count is within noise.

        A stray event therefore leaves the model exactly as published. Toys follow the same rule.
        """
        both, excess = self._seen + self._predicted, self._seen - self._predicted
        if self.profile is not None:
            excess += self.profile.change[-1]
        if abs(excess) <= 2 * np.sqrt(both):
            return 0.0
        return excess / 2 / (both / 4 + self.penalty)

    def iterate(self, steps: int | None) -> Fit:
        n = len(self.pool.phi)
        self._w = np.concatenate([self.scale * self.pool.weights, np.ones(len(self.data), "f4")])
        self._w[self.removed] = 0
        y: NDArray[Any] = (np.arange(len(self._w)) >= n).astype(np.float32)
        loss = partial(logistic_loss, y=y, w=self._w)
        found = minimise(self, loss, np.zeros_like(y), steps=steps, tolerance=0.02)
        converged = found.converged or steps is not None
        return self.finish(found.beta, found.f[:n], found.f[n:], converged)

    def matvec(self, beta: Floats) -> Floats:
        single = beta.astype(np.float32)
        return np.concatenate([self.pool.phi @ single, self.data @ single])

    def rmatvec(self, per_row: Floats) -> Floats:
        n = len(self.pool.phi)
        return (per_row[:n] @ self.pool.phi).astype(np.float64) + per_row[n:] @ self.data

    def solve(self, gradient: Floats, curvature: Floats) -> Floats:
        # Curvature falls only as 1 − f²/4. On the way to convergence, the many rows where it has
        # hardly moved can keep the value that they had at f = 0.
        n = len(self.pool.phi)
        fall = self._w / 4 - curvature
        moved = np.flatnonzero(fall > self._slack / 4 * self._w)
        hessian = self.hessian.copy()
        for phi, rows, first in (
            (self.pool.phi, moved[moved < n], 0),
            (self.data, moved[moved >= n], n),
        ):
            for cut in row_blocks(len(rows), len(hessian)):
                hessian -= weighted_gram(phi[rows[cut] - first], fall[rows[cut]])
        values, vectors = np.linalg.eigh(hessian)
        return vectors @ (gradient @ vectors / np.maximum(values, self.penalty))
