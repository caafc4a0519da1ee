"""The statistic t of Letizia et al., for many toys on one set of rows.

Everything that does not depend on which rows a toy calls "data" is computed once: the features, in
float32 and rotated so that their Gram matrix is diagonal, and their weighted sum. One Newton step
then touches only the toy's own rows, and t takes one pass over the rest, shared by a batch of toys.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from ..._checks import Floats, affordable
from ...kernels.feature_map import FeatureMap, GramFunction, nystrom_features, row_blocks
from ..solvers.exponential import exp_in_place
from ..solvers.kernel_matrix import RowKernel
from ..solvers.linear import weighted_gram
from ..solvers.newton import logistic_loss, minimise
from ..weights import effective_size
from .profile import Profile
from .statistic import Fit, Split
from .steps import conjugate_gradients, row_sums

# A direction whose whole variance is this share of the penalty adds about as much to t.
NEGLIGIBLE = 1e-3
MAX_EXPONENT = 60.0  # Its exponential, summed over any reference, still fits in float32.
#: Landmarks reach this many kernel widths, or this many usual gaps to a landmark if that is more.
LANDMARK_REACH = 3.0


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
        memory = marked(x, np.float32)
        phi, self.overflows = _apart(memory)
        self.overflow_weight = float(self.weights[self.overflows].sum(dtype=np.float64))
        cuts = row_blocks(len(x), raw.rank)
        gram = sum(weighted_gram(phi[c].astype(np.float64), self.weights[c]) for c in cuts)
        variances, axes = np.linalg.eigh(gram)
        keep = variances >= min(NEGLIGIBLE * self.penalty, variances[-1])
        self.variances, axes = variances[keep], axes[:, keep]
        self.features = replace(marked, projection=block_diag(raw.projection @ axes, 1.0))
        # The rotated features are no wider, so they can overwrite the others as those are read.
        self.phi: NDArray[Any] = memory.ravel()[: len(x) * keep.sum()].reshape(len(x), -1)
        for rows in cuts:
            self.phi[rows] = phi[rows] @ axes.astype(np.float32)
        self.sum = sum(self.weights[c] @ self.phi[c].astype(np.float64) for c in cuts)

    def measure(self, splits: Sequence[Split]) -> tuple[Floats, bool]:
        fits = self.fit(splits)
        return np.array([[fit.t] for fit in fits]), all(fit.converged for fit in fits)

    def fit(self, splits: Sequence[Split]) -> list[Fit]:
        """Learn f and compute t for each split. With no number of steps, run to convergence."""
        problems = [_Problem(self, split) for split in splits]
        if self.newton_steps == 1 and all(s.data is None and s.outcome is None for s in splits):
            self._step_together(problems)
        else:
            for problem in problems:
                problem.solve()
        remainders = self._remainders(np.array([each.beta for each in problems]), splits)
        return [each.fit(remainder) for each, remainder in zip(problems, remainders, strict=True)]

    def _step_together(self, problems: Sequence[_Problem]) -> None:
        """Take :func:`wasserlab.plain.newton_step` for splits whose data are rows of the pool."""
        listed = [np.sort(each.split.removed, kind="stable") for each in problems]
        sizes = np.array([len(rows) for rows in listed])
        scales = np.array([each.scale for each in problems])
        ends = np.cumsum(sizes)
        own = partial(row_sums, self.phi, self.weights, np.concatenate(listed), ends - sizes, ends)
        # The pool's sums count every row as reference, and a toy's own rows correct them.
        differences = own(scales) - np.outer(scales, self.sum)
        diagonals = np.outer(scales, self.variances) / 4 + self.penalty
        shares = (sizes + [each.split.expected for each in problems]) / self.total
        betas = conjugate_gradients(
            lambda v: diagonals * v + own(-scales, v.astype(np.float32)) / 4,
            differences / 2,
            usual=np.outer(shares, self.variances) / 4 + self.penalty,
        )
        for problem, difference, beta in zip(problems, differences, betas, strict=True):
            problem.settle(difference, beta)

    def _remainders(self, betas: Floats, splits: Sequence[Split]) -> Floats:
        """Return Σ w (eᶠ − 1 − f) over the rows that each split leaves in the reference."""
        kept = np.ones((len(splits), len(self.phi)), bool)
        for marks, split in zip(kept, splits, strict=True):
            marks[split.removed] = False
        single, sums = betas.astype(np.float32), np.zeros(len(splits))
        for rows in row_blocks(*self.phi.shape):
            f = single[:, :-1] @ self.phi[rows].T
            f[:, self.overflows[rows]] += single[:, -1:]
            f *= kept[:, rows]
            sums -= f @ self.weights[rows]
            exp_in_place(np.minimum(f, MAX_EXPONENT, out=f))
            sums += (f - 1) @ self.weights[rows]
        return sums


class _Problem:
    """The weighted logistic loss of one split. At f = 0 each row has curvature w/4 and slope ±w/2."""

    profile: Profile | None = None
    converged = True

    def __init__(self, pool: KernelStatistic, split: Split) -> None:
        self.pool, self.split = pool, split
        lost, overflows = pool.weights[split.removed], pool.overflows[split.removed]
        self.scale = split.expected / (pool.total - float(lost.sum(dtype=np.float64)))
        predicted = max(self.scale * (pool.overflow_weight - float(lost[overflows].sum())), 0.0)
        if split.data is not None:
            self._data, overflows = _apart(pool.features(split.data, np.float32))
        # The overflow bin's excess, and the variance of that.
        seen = np.count_nonzero(overflows)
        self._excess, self._both = seen - predicted, seen + predicted

    def solve(self) -> None:
        """Form the Hessian, which nuisance parameters and further steps need, and fit with it."""
        pool, split = self.pool, self.split
        gone, lost = pool.phi.take(split.removed, axis=0), self.scale * pool.weights[split.removed]
        if split.data is None:
            data, correction = gone, weighted_gram(gone, 1 - lost)
        else:
            data, correction = self._data, self._data.T @ self._data - weighted_gram(gone, lost)
        hessian = correction / 4 + np.diag(self.scale * pool.variances / 4 + pool.penalty)
        of_reference = self.scale * pool.sum - lost.astype(np.float32) @ gone
        difference = np.ones(len(data), np.float32) @ data - of_reference
        if split.outcome is not None:
            # The reference's own noise stretches t by this factor.
            self._stretch = 1 + self.scale * pool.dispersion
            whole = np.pad(hessian, (0, 1))
            whole[-1, -1] = self._both / 4 + pool.penalty
            self.profile = split.outcome.profile(
                pool.gamma,
                np.append(difference, self._excess),
                2 * self._stretch * whole,
                split.expected,
            )
            difference += self.profile.change[:-1]
            self._excess += self.profile.change[-1]
        if pool.newton_steps == 1:
            beta = np.linalg.solve(hessian, difference / 2)
        else:
            beta, self.converged = _Steps(pool, split, self.scale, data, hessian).taken()
        self.settle(difference, beta)

    def settle(self, difference: Floats, beta: Floats) -> None:
        """Add the overflow bin to the samples' ``difference`` of features, and to the coefficients.

        It takes one step of its own, unless its count is within noise. A stray event therefore
        leaves the model exactly as published.
        """
        stands_out = abs(self._excess) > 2 * np.sqrt(self._both)
        level = self._excess / 2 / (self._both / 4 + self.pool.penalty) if stands_out else 0.0
        self.difference, self.beta = np.append(difference, self._excess), np.append(beta, level)

    def fit(self, remainder: float) -> Fit:
        """Compute t = 2[Σ_data f − Σ_reference w (eᶠ − 1)], whose part linear in f is known."""
        t = 2 * (self.beta @ self.difference - self.scale * remainder)
        if self.profile is not None:
            # A change where events are few can make f so large that eᶠ sinks t. Half of t's
            # quadratic approximation is a floor that no ordinary fit reaches.
            floor = self.beta[:-1] @ self.difference[:-1] / 2
            t = max(t, floor) + self._stretch * self.profile.penalty
        return Fit(float(t), self.beta, self.converged, self.profile)


class _Steps:
    """Several steps of Newton's method, on the pool's rows and then those of the ``data``."""

    def __init__(
        self, pool: KernelStatistic, split: Split, scale: float, data: NDArray[Any], hessian: Floats
    ) -> None:
        self.pool, self.data, self.hessian, self.penalty = pool, data, hessian, pool.penalty
        self._w = np.concatenate([scale * pool.weights, np.ones(len(data), "f4")])
        self._w[split.removed] = 0
        self._slack = 0.02 if pool.newton_steps is None else 0.0

    def taken(self) -> tuple[Floats, bool]:
        """Return the coefficients, and whether they have converged if they should."""
        steps = self.pool.newton_steps
        y: NDArray[Any] = (np.arange(len(self._w)) >= len(self.pool.phi)).astype(np.float32)
        loss = partial(logistic_loss, y=y, w=self._w)
        found = minimise(self, loss, np.zeros_like(y), steps=steps, tolerance=0.02)
        return found.beta, found.converged or steps is not None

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
