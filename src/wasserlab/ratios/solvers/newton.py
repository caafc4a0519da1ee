"""Minimise Σ_i loss_i(f_i) + (penalty/2)‖β‖² over the linear model f = Φβ, by Newton's method.

A loss maps the vector f to its total, and to each row's slope and curvature.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from ..._checks import Floats

Loss: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]

MAX_STEPS = 100


def _sigmoid(f: Floats) -> tuple[Floats, Floats, Floats]:
    """Return σ(f), σ(f)σ(−f) and ln(1 + eᶠ) from one exponential that cannot overflow."""
    small = np.exp(-np.abs(f))
    larger = 1 / (1 + small)
    sigma = 0.5 + np.copysign(larger - 0.5, f)
    return sigma, small * larger * larger, np.maximum(f, 0) - np.log(larger)


def logistic_loss(f: Floats, y: Floats, w: Floats) -> tuple[float, Floats, Floats]:
    """w [(1 − y) ln(1 + eᶠ) + y ln(1 + e⁻ᶠ)], for labels y of 0 or 1."""
    sigma, curvature, softplus = _sigmoid(f)
    return float(np.sum(w * (softplus - y * f), dtype=np.float64)), w * (sigma - y), w * curvature


# The logit at which REVERT's ratio is 1, so that the ridge pulls toward "no difference".
REVERT_ORIGIN = -float(np.arcsinh(0.5))


def revert_loss(f: Floats, y: Floats, w: Floats) -> tuple[float, Floats, Floats]:
    """w [y s − (1 − y)(ln s + ln(1 − s))] with s = σ(f + origin).

    The loss is not convex. Its curvature is replaced by the value that it has on average at the
    optimum, s² + (1 − s)² on each source row, which is positive (Fisher scoring).
    """
    z = f + REVERT_ORIGIN
    s, spread, softplus = _sigmoid(z)
    total = w @ (y * s + (1 - y) * (2 * softplus - z))
    return float(total), w * (y * spread + (1 - y) * (2 * s - 1)), w * (1 - y) * (1 - 2 * spread)


def revert_ratio(f: Floats) -> Floats:
    """Return r = (1 − 2s)/(s(1 − s)), which is −2 sinh of the logit: any sign, and no pole."""
    return -2 * np.sinh(np.clip(f + REVERT_ORIGIN, -40, 40))


class LinearModel(Protocol):
    """What Newton's method needs to know of Φ, which may be too large to hold."""

    penalty: float

    def matvec(self, beta: Floats) -> Floats:
        """Return Φβ."""

    def rmatvec(self, per_row: Floats) -> Floats:
        """Return Φᵀ times a vector."""

    def solve(self, gradient: Floats, curvature: Floats) -> Floats:
        """Return (Φᵀ diag(curvature) Φ + penalty·I)⁻¹ gradient."""


@dataclass(frozen=True, eq=False)
class Solution:
    """Where Newton's method stopped: the coefficients, each row's f and the penalised loss."""

    beta: Floats
    f: Floats
    objective: float
    steps: int
    converged: bool


def minimise(
    model: LinearModel,
    loss: Loss,
    f: Floats,
    *,
    steps: int | None,
    tolerance: float,
    beta: Floats | None = None,
) -> Solution:
    """Take ``steps`` Newton steps from ``f``, or go on until they gain under ``tolerance``.

    ``beta`` holds the coefficients that gave that f, which are zero by default. A step that would
    raise the objective is halved until it does not.
    """
    objective, slope, curvature = loss(f)
    gradient = model.rmatvec(slope)
    if beta is None:
        beta = np.zeros_like(gradient)
    else:
        objective += 0.5 * model.penalty * float(beta @ beta)
        gradient = gradient + model.penalty * beta
    limit = MAX_STEPS if steps is None else steps
    for taken in range(1, limit + 1):
        direction = model.solve(gradient, curvature)
        change = model.matvec(direction)
        converged = bool(gradient @ direction < 2 * tolerance)
        rounding = 4 * np.finfo(f.dtype).eps * abs(objective)
        for halvings in range(40):
            size = 0.5**halvings
            new_beta, new_f = beta - size * direction, f - size * change
            value, slope, curvature = loss(new_f)
            value += 0.5 * model.penalty * float(new_beta @ new_beta)
            if value <= objective + rounding:
                break
        beta, f, objective = new_beta, new_f, value
        if converged or taken == limit:
            break
        gradient = model.rmatvec(slope) + model.penalty * beta
    return Solution(beta, f, objective, taken, converged)
