"""Two ways to solve the Nyström normal equations, both with the rows in blocks.

The direct solve costs n·M² and suits a few hundred landmarks. Falkon's costs n·M an iteration.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._checks import Floats
from ...kernels.feature_map import FeatureMap, row_blocks
from .device import Device
from .kernel_matrix import Kept, KernelMatrix, RowKernel

# The residual is computed anew in float64 each time that it falls by this factor, and at least
# every so many iterations.
_REFINE_AT, _REFINE_EVERY = 1e-3, 25
# Float32 is given up if its residual is off by this share of the last one computed in float64.
_DRIFT = 1 / 3
# A Newton step need not be solved more closely than this, since the next one corrects it.
_NEWTON_RESIDUAL = 1e-2


def weighted_gram(block: Floats, weights: Floats) -> Floats:
    """Return Bᵀ diag(weights) B in float64, by symmetric products, which take half the work."""
    if len(weights) and not np.ptp(weights):
        return weights[0] * (block.T @ block).astype(np.float64)
    scaled = block * np.sqrt(np.abs(weights), dtype=block.dtype)[:, None]
    negative = scaled[weights < 0]
    return (scaled.T @ scaled).astype(np.float64) - 2 * (negative.T @ negative)


class DirectSolver:
    """Form the M × M system and factor it."""

    dtype, residuals, converged = "float64", (), True  # It takes no iterations.

    def __init__(self, x: Floats, features: FeatureMap, penalty: float) -> None:
        self.penalty = penalty
        self.hessian = np.eye(features.rank)
        self._cuts = row_blocks(len(x), features.rank)
        room = Device().free_bytes() // 2 // (8 * features.rank)
        self._blocks = Kept(lambda cut: features(x[cut]), self._cuts, room)

    def matvec(self, beta: Floats) -> Floats:
        return np.concatenate([self._blocks[cut] @ beta for cut in self._cuts])

    def rmatvec(self, per_row: Floats) -> Floats:
        return np.sum([per_row[cut] @ self._blocks[cut] for cut in self._cuts], axis=0)

    def solve(self, gradient: Floats, curvature: Floats) -> Floats:
        gram = sum(weighted_gram(self._blocks[cut], curvature[cut]) for cut in self._cuts)
        values, vectors = np.linalg.eigh(gram)
        # Negative weights can make the curvature negative; |curvature| still gives a way down.
        values = np.abs(values) + self.penalty
        self.hessian = (vectors * values) @ vectors.T
        return vectors @ (gradient @ vectors / values)

    def least_squares(self, y: Floats, w: Floats) -> Floats:
        return self.solve(self.rmatvec(w * y), w)


def sketch_rows(x: Floats, landmarks: Floats, rng: np.random.Generator, device: Device) -> Floats:
    """Return the rows that stand for all of ``x`` in the preconditioner.

    The published method takes the M landmarks. Adding random rows, up to one in 12, costs as much
    as a few iterations, and saves half of all or more.
    """
    rows = min(len(x) // 12, device.sketch_per_landmark * len(landmarks))
    extra = rng.choice(len(x), max(0, rows - len(landmarks)), replace=False)
    return np.concatenate([landmarks, x[extra]])


def suits_float32(features: FeatureMap, ridge: float) -> bool:
    """Whether float32's rounding of the kernel, which T⁻¹ magnifies, is small beside the ridge.

    At this limit, one round of refinement still gains a factor of about 20.
    """
    magnification = np.linalg.norm(features.projection) / np.sqrt(ridge)
    largest = features.projection.diagonal().min() ** -2.0  # The largest pivot of K_MM.
    return bool(np.finfo(np.float32).eps * largest * magnification < 10)


class FalkonSolver:
    """Conjugate gradients, preconditioned by the same system written on a ``sketch`` of the rows.

    The first Cholesky factor, TᵀT = K_MM, is inside the features. With the landmarks as the sketch,
    the second is AᵀA = (D/M) T Tᵀ + penalty·I, where D is the curvature summed over the rows.
    Together they give Falkon's P = T⁻¹A⁻¹, with PPᵀ = ((n/M) K_MM² + λn K_MM)⁻¹ for the squared
    loss. With ``sketch=None`` the second factor is left out, to show what it buys.

    With ``dtype="float32"`` the iterations run in that precision, and now and then the residual is
    computed anew in float64 (iterative refinement). The answer meets ``tolerance`` in float64. If a
    refinement shows that rounding has swamped the progress, ``dtype`` becomes "float64".
    """

    def __init__(
        self,
        x: Floats,
        kernel: RowKernel,
        features: FeatureMap,
        penalty: float,
        sketch: Callable[[Device], Floats] | None,
        *,
        device: Device,
        dtype: str,
        tolerance: float,
        max_iterations: int,
        n_jobs: int | None,
    ) -> None:
        self.penalty = penalty
        self.dtype = dtype if suits_float32(features, penalty / len(x)) else "float64"
        self.residuals: list[float] = []
        self.converged = True
        self._tolerance, self._max_iterations = tolerance, max_iterations
        self._device = device.for_matrices(features.rank)
        self._projection = self._device.put(features.projection)
        self._sketched = None
        if sketch is not None:
            self._sketched = KernelMatrix(
                kernel, sketch(self._device), features.centres, self._device, n_jobs=1
            ).second_moments(self._projection, self.dtype)
        self._matrix = KernelMatrix(kernel, x, features.centres, device, n_jobs)

    def matvec(self, beta: Floats) -> Floats:
        return self._matrix.matvec(self._times(self._projection, beta))

    def rmatvec(self, per_row: Floats) -> Floats:
        return self._times(self._projection.T, self._matrix.rmatvec(per_row))

    def _times(self, matrix: Any, vector: Floats) -> Floats:
        return self._device.get(matrix @ self._device.put(vector))

    def _gradient(
        self, weights: Kept[Any], targets: Kept[Any] | None, beta: Floats, dtype: str
    ) -> Floats:
        """Return the gradient of penalised least squares. With no targets it is Hessian times β."""
        total = self._matrix.gradient(self._times(self._projection, beta), weights, targets, dtype)
        return self._times(self._projection.T, total) + self.penalty * beta

    def _preconditioner(self, curvature: Floats) -> Callable[[Floats], Floats]:
        if self._sketched is None:
            return np.copy
        device, system = self._device, self._sketched * float(curvature.sum())
        diagonal = device.xp.arange(len(system), device=device.place)
        # Rounding must not leave the system indefinite.
        system[diagonal, diagonal] *= 1 + 1000 * float(np.finfo(self.dtype).eps)
        system[diagonal, diagonal] += self.penalty + 1e-13 * system.trace()
        inverse = device.inverse(system)
        return lambda vector: device.get(inverse(device.put(vector)))

    def solve(self, gradient: Floats, curvature: Floats) -> Floats:
        hessian = partial(self._gradient, self._matrix.keep(curvature), None)

        def residual_at(beta: Floats) -> Floats:
            return gradient - hessian(beta, "float64")

        precondition = self._preconditioner(curvature)
        return self._iterate(hessian, precondition, gradient, residual_at, _NEWTON_RESIDUAL)

    def least_squares(self, y: Floats, w: Floats) -> Floats:
        # In float32 the right-hand side must be rounded as the matrix is, so that the errors cancel.
        weights, targets = self._matrix.keep(w), self._matrix.keep(y)

        def residual_at(beta: Floats, dtype: str = "float64") -> Floats:
            return -self._gradient(weights, targets, beta, dtype)

        zeros = np.zeros(len(self._projection))
        first = residual_at(zeros, self.dtype)
        if not first.any():  # Tiny targets underflow, which must not pass for a perfect fit.
            first = residual_at(zeros)
        hessian = partial(self._gradient, weights, None)
        return self._iterate(hessian, self._preconditioner(w), first, residual_at, self._tolerance)

    def _iterate(
        self,
        hessian: Callable[[Floats, str], Floats],
        precondition: Callable[[Floats], Floats],
        residual: Floats,
        residual_at: Callable[[Floats], Floats],
        tolerance: float,
    ) -> Floats:
        """Run conjugate gradients from zero. ``residual_at`` computes a residual in float64.

        SciPy's cg hides the residuals, and stops on a norm that the preconditioner distorts.
        """

        def norm(vector: Floats) -> float:
            return float(np.sqrt(abs(vector @ precondition(vector))))

        solution, direction = np.zeros_like(residual), precondition(residual)
        start = size = exact_size = norm(residual)
        goal = tolerance * start
        for iteration in range(1, self._max_iterations + 1):
            if size <= goal:
                break
            product = hessian(direction, self.dtype)
            curvature = direction @ product
            step = (direction @ residual) / curvature
            solution, residual = solution + step * direction, residual - step * product
            size = norm(residual)
            trusted = size > max(goal, _REFINE_AT * exact_size) and iteration % _REFINE_EVERY
            safely_done = exact_size < start and size + _DRIFT * exact_size <= goal
            if self.dtype == "float32" and not (trusted or safely_done):
                exact = residual_at(solution)
                if not norm(exact - residual) < _DRIFT * exact_size:  # An overflow fails this too.
                    self.dtype = "float64"
                    first = residual_at(np.zeros_like(solution))
                    return self._iterate(hessian, precondition, first, residual_at, tolerance)
                residual = exact
                size = exact_size = norm(exact)
            # In this form the direction stays conjugate to the last when the residual is replaced.
            preconditioned = precondition(residual)
            direction = preconditioned - (preconditioned @ product) / curvature * direction
            self.residuals.append(size / start)
        self.converged = size <= goal
        return solution
