"""The fit of the nuisance parameters, to the data and to each toy.

A nuisance ν, in units of its declared σ, moves the mean of the kernel's features by νg + ν²h, where
g = (up − down)/2 and h = (up + down)/2 − nominal. It moves the logarithm of the yield likewise. The
data and each toy are judged at the ν that suits them best, with a penalty of ν² in the statistic.

A parabola is good only near its three points. So the reference is first moved to where the data put
it, and varied there by a small step. The fit is then made in δ, the number of such steps, for which
ν = step × δ − aim. The *aim* is where the prior's centre lies, as seen from the moved reference.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats

#: The most that the neglected cubic term of a variation may add to a χ², at a pull of 2.
LARGEST_CUBIC = 4.0
_GRID = np.linspace(-10, 10, 81)
_MOST_STEPS = 20


@dataclass(frozen=True, eq=False)
class Effects:
    """What the k nuisances do at one kernel width. The rows are each g, and then each h.

    ``shape`` (2k, features) is the change of the mean features, ``noise`` (2k, replicas, features)
    its sampling noise, and ``rate`` (2k,) the change of the yield's logarithm. ``roughness`` (k,)
    is the variance of each g over that of the reference's own mean.
    """

    shape: Floats
    noise: Floats
    rate: Floats
    roughness: Floats


@dataclass(frozen=True, eq=False)
class Profile:
    """The fit of the nuisances to one sample.

    ``change`` is to be added to the data's sum of features, and ``penalty`` to a statistic that is
    scaled as a χ² is. ``offsets`` are the fitted δ, and ``pulls`` the same as ν. ``gram`` holds the
    products of all g and h, in units of the noise.
    """

    change: Floats
    penalty: float
    offsets: Floats
    pulls: Floats
    gram: Floats
    steps: Floats

    @property
    def errors(self) -> Floats:
        """The standard error of each pull, which is 1 where the data say nothing about it."""
        curvature = _curvature(self.gram, self.offsets, self.steps)
        return self.steps * np.sqrt(np.diag(np.linalg.inv(curvature)))


@dataclass(frozen=True, eq=False)
class Outcome:
    """All but the events of the data or of a toy: its yield, and a toy's true nuisances.

    ``excess`` is ln(yield/expected), and ``precision`` its inverse variance, or 0 if the yield is
    not tested. The data have ``truth`` 0, since their events are already shifted.
    """

    effects: dict[float, Effects]
    excess: float
    precision: float
    truth: Floats
    replicas: Floats
    steps: Floats
    aims: Floats

    @property
    def yield_deviance(self) -> float:
        """The Z² of the yield, before any nuisance parameter is fitted."""
        return float(self.precision * self.excess**2)

    def profile(self, gamma: float, difference: Floats, covariance: Floats, size: float) -> Profile:
        """Fit the nuisances to the ``difference`` of two sums of features, of total weight ``size``."""
        effects, powers = self.effects[gamma], _powers(self.truth)
        shape = size * effects.shape
        # The true effects differ from those measured on finite samples, and so must a toy's.
        shift = powers @ (shape + size * (self.replicas @ effects.noise))
        excess = self.excess + powers @ effects.rate
        whitened = np.linalg.solve(covariance, shape.T).T if len(shape) else shape
        gram = whitened @ shape.T + self.precision * np.outer(effects.rate, effects.rate)
        score = whitened @ (difference + shift) + self.precision * excess * effects.rate
        offsets = _best_offsets(gram, score, self.steps, self.aims)
        fitted, pulls = _powers(offsets), self.steps * offsets - self.aims
        penalty = pulls @ pulls + self.precision * (excess - fitted @ effects.rate) ** 2
        return Profile(shift - fitted @ shape, float(penalty), offsets, pulls, gram, self.steps)


def cubic_terms(profiles: Sequence[Profile]) -> Floats:
    """Estimate what each variation's neglected ν³ term adds to a χ² at ν = 2, at the worst width.

    The terms are taken to fall as those of an exponential do, so the third is ⅔|h|²/|g|. It enters
    as ν³ − ν, because the curve is exact at ν = ±1. The part of h along g only rescales ν.
    """
    grams, k = np.array([each.gram for each in profiles]), len(profiles[0].pulls)
    squares = np.diagonal(grams, 0, 1, 2)
    slope = np.maximum(squares[:, :k], 1e-12)
    second = np.maximum(squares[:, k:] - np.diagonal(grams, k, 1, 2) ** 2 / slope, 0)
    return (6 * 2 / 3) ** 2 * np.max(second * np.minimum(second / slope, 1), axis=0)


def approximation_fails(cubics: Floats, offsets: Floats) -> NDArray[np.bool_]:
    """Mark where the neglected terms matter at the fit, which they may make a third too small."""
    delta = np.linspace(0, 1.5 * np.abs(offsets), 20)
    share = np.minimum(np.max((delta**3 - delta) ** 2, axis=0) / 6**2, 1)
    return cubics * share > LARGEST_CUBIC


def _powers(nu: Floats) -> Floats:
    return np.concatenate([nu, nu**2], axis=-1)


def _jacobian(nu: Floats) -> Floats:
    return np.hstack([np.eye(len(nu)), np.diag(2 * nu)])


def _curvature(gram: Floats, delta: Floats, steps: Floats) -> Floats:
    jacobian = _jacobian(delta)
    return jacobian @ gram @ jacobian.T + np.diag(steps**2)


def _best_offsets(gram: Floats, score: Floats, steps: Floats, aims: Floats) -> Floats:
    """Minimise uᵀ·gram·u − 2 score·u + |steps × δ − aims|² over δ, where u = (δ, δ²)."""

    def best_of(trials: Floats) -> Floats:
        u, prior = _powers(trials), np.sum((steps * trials - aims) ** 2, axis=1)
        return trials[np.argmin(np.sum((u @ gram - 2 * score) * u, axis=1) + prior)]

    k = len(score) // 2
    if not k:
        return np.zeros(0)
    # The start treats δ² as a parameter of its own, whose prior has the mean square 3.
    precision = np.diag(np.append(steps**2, np.full(k, 1 / 3)))
    delta: Any = np.linalg.solve(gram + precision, score + np.append(steps * aims, np.zeros(k)))[:k]
    for j in np.flatnonzero(np.diag(gram)[k:] > 0.1):  # A strong curvature can make two minima.
        trials = np.tile(delta, (len(_GRID) + 1, 1))
        trials[1:, j] = _GRID
        delta = best_of(trials)
    for _ in range(_MOST_STEPS):  # Gauss and Newton's method, with a search along each step.
        slope = _jacobian(delta) @ (score - gram @ _powers(delta)) - steps * (steps * delta - aims)
        move = np.linalg.solve(_curvature(gram, delta, steps), slope)
        if move @ slope < 1e-4:
            break
        delta = best_of(delta + np.outer([1, 0.5, 0.25, 0.05, 0], move))
    return delta
