"""The statistic t of Letizia et al., for many toys on one set of rows.

Everything that does not depend on which rows a toy calls "data" is computed once: the features, in
float32 and rotated so that their Gram matrix is diagonal, and their weighted sum. One Newton step
then touches only the toy's own rows, and t takes one pass over the rest, shared by a batch of toys.
A toy's Hessian is nearly diagonal too, so conjugate gradients find the step without ever forming it.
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
from ..._compiled import REORDER_SUMS, compiled
from ...kernels.feature_map import FeatureMap, GramFunction, nystrom_features, row_blocks
from ..solvers.exponential import exp_in_place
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
#: Conjugate gradients stop at this relative residual, which leaves t as exact as float32 allows.
RESIDUAL = 1e-4
_SUMMED_ROWS = 256  # So many rows are summed in float32, and those sums in float64.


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
        self.sum = _row_sum(self.phi, self.weights.astype(np.float64))

    def measure(self, splits: Sequence[Split]) -> tuple[Floats, bool]:
        fits = self.fit(splits)
        return np.array([[fit.t] for fit in fits]), all(fit.converged for fit in fits)

    def fit(self, splits: Sequence[Split]) -> list[Fit]:
        """Learn f and compute t for each split. With no number of steps, run to convergence."""
        problems = [_Problem(self, split) for split in splits]
        remainders = self._remainders(np.array([each.beta for each in problems]), splits)
        return [each.fit(remainder) for each, remainder in zip(problems, remainders, strict=True)]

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
    """The weighted logistic loss of one split, and the coefficients ``beta`` that it leads to.

    ``difference`` is the data's sum of features less the reference's. The last entry of both is the
    overflow bin's.
    """

    def __init__(self, pool: KernelStatistic, split: Split) -> None:
        # The pool's sums count every row as reference. These rows correct them.
        rows, overflows = pool.phi.take(split.removed, axis=0), pool.overflows[split.removed]
        lost = pool.weights[split.removed].astype(np.float64)
        self.scale = split.expected / (pool.total - lost.sum())
        predicted = max(self.scale * (pool.overflow_weight - lost[overflows].sum()), 0.0)
        data, as_data, as_reference = rows, np.ones(len(rows)), -self.scale * lost
        if split.data is not None:
            data, overflows = _apart(pool.features(split.data, np.float32))
            rows, as_data = np.vstack([rows, data]), np.repeat([0.0, 1.0], [len(rows), len(data)])
            as_reference = np.pad(as_reference, (0, len(data)))
        seen = np.count_nonzero(overflows)
        of_features = _row_sum(rows, as_data - as_reference) - self.scale * pool.sum
        self.difference = np.append(of_features, seen - predicted)
        # At f = 0 every row has curvature w/4, and slope ±w/2.
        diagonal = self.scale * pool.variances / 4 + pool.penalty
        curvatures, of_overflow = (
            (as_data + as_reference) / 4,
            (seen + predicted) / 4 + pool.penalty,
        )
        self.profile: Profile | None = None
        self.converged = True
        if pool.newton_steps == 1 and split.outcome is None and split.data is None:
            usual = (split.expected + len(data)) / pool.total * pool.variances / 4 + pool.penalty
            beta = _conjugate_gradients(diagonal, rows, curvatures, of_features / 2, usual)
        else:
            hessian = np.diag(diagonal) + weighted_gram(rows, curvatures)
            if split.outcome is not None:
                # The reference's own noise stretches t by this factor.
                self._stretch = 1 + self.scale * pool.dispersion
                whole = np.pad(hessian, (0, 1))
                whole[-1, -1] = of_overflow
                self.profile = split.outcome.profile(
                    pool.gamma, self.difference, 2 * self._stretch * whole, split.expected
                )
                self.difference += self.profile.change
            if pool.newton_steps == 1:
                beta = np.linalg.solve(hessian, self.difference[:-1] / 2)
            else:
                beta, self.converged = _Steps(pool, split, self.scale, data, hessian).taken()
        # The overflow bin takes one step of its own, unless its count is within noise. A stray event
        # therefore leaves the model exactly as published.
        stands_out = abs(self.difference[-1]) > 2 * np.sqrt(seen + predicted)
        self.beta = np.append(beta, self.difference[-1] / 2 / of_overflow if stands_out else 0.0)

    def fit(self, remainder: float) -> Fit:
        """Compute t = 2[Σ_data f − Σ_reference w (eᶠ − 1)], whose part linear in f is known."""
        t = 2 * (self.beta @ self.difference - self.scale * remainder)
        if self.profile is not None:
            # A change where events are few can make f so large that eᶠ sinks t. Half of t's
            # quadratic approximation is a floor that no ordinary fit reaches.
            floor = self.beta[:-1] @ self.difference[:-1] / 2
            t = max(t, floor) + self._stretch * self.profile.penalty
        return Fit(float(t), self.beta, self.converged, self.profile)


@compiled(fastmath=REORDER_SUMS)
def _row_sum(rows: NDArray[Any], weights: Floats, v: NDArray[Any] | None = None) -> Floats:
    """Return Σ w φ over the ``rows`` φ or, given a vector ``v``, Σ w (φ·v) φ."""

    def row(i: int) -> tuple[NDArray[Any], Any]:
        return rows[min(i, len(rows) - 1)], np.float32(weights[i] if i < len(rows) else 0)

    total, part = np.zeros(rows.shape[1]), np.zeros(rows.shape[1], np.float32)
    for i in range(0, len(rows), 4):  # Four rows at a time share their loads and stores.
        (a, wa), (b, wb), (c, wc), (d, wd) = row(i), row(i + 1), row(i + 2), row(i + 3)
        if v is not None:
            va = vb = vc = vd = np.float32(0)
            for j in range(len(v)):
                va += v[j] * a[j]
                vb += v[j] * b[j]
                vc += v[j] * c[j]
                vd += v[j] * d[j]
            wa, wb, wc, wd = wa * va, wb * vb, wc * vc, wd * vd
        for j in range(len(part)):
            part[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
        if i % _SUMMED_ROWS == 0:
            total += part
            part[:] = 0
    return total + part


@compiled()
def _conjugate_gradients(
    diagonal: Floats, rows: NDArray[Any], curvatures: Floats, right: Floats, usual: Floats
) -> Floats:
    """Solve (``diagonal`` + Σ curvature × φφᵀ) β = ``right``, which is Newton's step from f = 0.

    This is :func:`wasserlab.plain.newton_step`. The preconditioner is the ``usual`` Hessian, the mean
    over all toys. No toy's differs from it by more than the ratio of the two samples' weights.
    """
    beta, residual, direction = np.zeros(len(right)), right.copy(), right / usual
    first = size = np.sum(residual**2 / usual)
    for _ in range(10 * len(right)):
        if size <= RESIDUAL**2 * first:
            break
        product = diagonal * direction + _row_sum(rows, curvatures, direction.astype(np.float32))
        step = size / np.sum(direction * product)
        beta += step * direction
        residual -= step * product
        before, size = size, np.sum(residual**2 / usual)
        direction = residual / usual + size / before * direction
    return beta


class _Steps:
    """Several steps of Newton's method, on the pool's rows and then those of the ``data``."""

    def __init__(
        self, pool: KernelStatistic, split: Split, scale: float, data: NDArray[Any], hessian: Floats
    ) -> None:
        self.pool, self.data, self.hessian, self.penalty = pool, data, hessian, pool.penalty
        self._w = np.concatenate([scale * pool.weights, np.ones(len(data))], dtype=np.float32)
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
