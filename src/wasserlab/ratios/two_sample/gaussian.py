"""The score test, for weights that no toy can be drawn from: signed ones, or the data's own.

One Newton step is close to t = sᵀ(C + ridge)⁻¹s, where s is the data's weighted sum of features
minus the reference's, and C is the covariance of s. A sum over many events is Gaussian whatever the
signs of their weights, so a toy is a Gaussian s with that covariance.

Let aᵢ be an event's weight, with a minus sign in the reference. The plain estimate of C is
Σ aᵢ² φᵢφᵢᵀ. It rises and falls with s itself: where the data happen to have no event, it denies
that they could have had one. With aᵢ² − κaᵢ in place of aᵢ², and κ = Σa³/Σa², that dependence is
regressed out. The mean is unchanged if the samples agree, and for equal weights this is the
covariance of s under permutation.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..._checks import Floats
from ...kernels.feature_map import row_blocks
from ..solvers.linear import weighted_gram
from ..views.contrast import Contrast
from .model import Model
from .profile import Outcome
from .samples import EventSample
from .statistic import Fit
from .toys import Toys
from .viewing import SKEW_SHARE, Seen

#: With fewer effective events on either side, s is too far from Gaussian.
LEAST_FOR_GAUSSIAN = 100
#: The views' toys are made on about so many rows, and judge regions of so many effective events.
MULTIPLIED_ROWS, LEAST_IN_REGION = 4000, 20


def _signed_weights(reference: EventSample, data: EventSample) -> tuple[Floats, float, Floats]:
    """Return each event's a, the total of either side, and each event's share of both samples."""
    sizes = reference.effective_size, data.effective_size
    first, second = (side.weights / side.weights.sum() for side in (reference, data))
    a = np.concatenate([-first, second])
    # In this unit a typical event weighs 1, so the ridge means what it does without weights.
    total = float(a @ a / np.sum(np.abs(a) ** 3))
    return a * total, total, np.concatenate([first * sizes[0], second * sizes[1]]) / sum(sizes)


class ScoreTest:
    """The sums of features of two weighted samples. The model's first rows are the reference."""

    def __init__(self, model: Model, data: EventSample) -> None:
        self.model, reference, n = model, model.reference, len(model.reference)
        a, self.total, shares = _signed_weights(reference, data)
        kappa = np.sum(a**3) / (a @ a)
        # For f: both samples' density, with no cancellation.
        sides = np.split(np.abs(a), [n])
        density = np.concatenate([side * self.total / side.sum() / 2 for side in sides])
        variance = a**2 - kappa * a
        # The statistic keeps a third of the plain estimate. Like a likelihood ratio, and unlike
        # Pearson's χ², it is then nearly Gaussian where events are few.
        metric = (a**2 + 2 * np.maximum(variance, 0)) / 3

        x, kernels = model.space(data.members), model.kernels
        ends = np.cumsum([kernel.features.rank for kernel in kernels])
        self._widths = [
            slice(end - p.features.rank, end) for end, p in zip(ends, kernels, strict=True)
        ]

        def blocks() -> Iterator[tuple[slice, Floats]]:
            for cut in row_blocks(n, ends[-1]):
                rows = slice(cut.start, min(cut.stop, n))
                parts = [part for p in kernels for part in (p.phi[rows], p.overflows[rows])]
                yield rows, np.column_stack(parts).astype(np.float64)
            for cut in row_blocks(len(x), ends[-1]):
                phi = np.hstack([kernel.features(x[cut]) for kernel in kernels])
                yield slice(n + cut.start, n + cut.start + len(phi)), phi

        sums = [np.array([a[at], shares[at]]) @ phi for at, phi in blocks()]
        self.difference, mean = np.sum(sums, axis=0)
        covariance = np.zeros((ends[-1], ends[-1]))
        self._metrics = [2 * kernel.penalty * np.eye(kernel.features.rank) for kernel in kernels]
        self._curvatures = [each.copy() for each in self._metrics]
        for at, phi in blocks():
            centred = phi - mean
            covariance += weighted_gram(centred, variance[at])
            for j, width in enumerate(self._widths):
                self._metrics[j] += weighted_gram(centred[:, width], metric[at])
                self._curvatures[j] += weighted_gram(phi[:, width], density[at])
        # All widths are drawn together, since they see the same events. Each feature is first put
        # in units of its noise, so that dropping negative eigenvalues treats all alike.
        unit = np.sqrt(np.concatenate([np.diag(each) for each in self._metrics]))
        values, axes = np.linalg.eigh(covariance / np.outer(unit, unit))
        self._root = unit[:, None] * (axes * np.sqrt(np.maximum(values, 0))) @ axes.T
        self._factors = [cho_factor(each) for each in self._metrics]

    def fits(self, difference: Floats, outcome: Outcome, learn: bool = False) -> list[Fit]:
        """Return t at each width and, if asked to ``learn``, the coefficients of f."""
        found = []
        for j, (kernel, width) in enumerate(zip(self.model.kernels, self._widths, strict=True)):
            profile = outcome.profile(kernel.gamma, difference[width], self._metrics[j], self.total)
            s = difference[width] + profile.change
            t = float(s @ cho_solve(self._factors[j], s, check_finite=False)) + profile.penalty
            beta: Any = np.linalg.solve(self._curvatures[j], s) if learn else np.empty(0)
            found.append(Fit(t, beta, profile=profile))
        return found

    def draw(self, rng: np.random.Generator) -> Floats:
        """Return the s of one toy."""
        return self._root @ rng.normal(size=len(self._root))


class Multipliers:
    """Weighted data as the views see them, and toys in which each row's weight is Gaussian.

    The toys need only have the data's covariance, so they are made on a subsample of the rows, in
    which each is taken with a probability that grows with its weight.
    """

    def __init__(self, model: Model, data: EventSample, outcome: Outcome) -> None:
        views, reference = model.views, model.reference
        table = np.vstack([views.table[: len(reference)], model.space.table(data.members)])
        a, size, density = _signed_weights(reference, data)
        fewest = min(reference.effective_size, data.effective_size)
        variance = float(a @ a)
        least = variance * max(LEAST_IN_REGION / fewest, 5 / MULTIPLIED_ROWS)
        skew = SKEW_SHARE * float(np.sum(a**3)) / variance
        every = np.arange(len(a)), np.c_[a, a**2]
        contrast = Contrast(*every, (0.0, 0.0), size, variance, skew, least)
        contrast = replace(contrast, yield_deviance=outcome.yield_deviance)
        self.seen = Seen([family.on(table, density) for family in views.families], contrast)

        need = a**2 / variance + np.abs(density) / np.abs(density).sum()
        chances = np.minimum(MULTIPLIED_ROWS * need / 2, 1)
        kept = np.random.default_rng(0).random(len(a)) < chances
        self._noise = np.abs(a[kept]) / np.sqrt(chances[kept])
        self._density = density[kept] / chances[kept] / np.sum(density[kept] / chances[kept])
        self._families = [family.on(table[kept], self._density) for family in views.families]

    def draw(self, rng: np.random.Generator, outcome: Outcome) -> Seen:
        """Return one toy, whose yield and nuisance parameters are the ``outcome``'s."""
        if not self._families:
            return self.seen
        a = self._noise * rng.normal(size=len(self._noise))
        values = np.column_stack([a - a.sum() * self._density, self._noise**2])
        toy = replace(
            self.seen.contrast,
            rows=np.arange(len(a)),
            values=values,
            variance=float(self._noise @ self._noise),
            skew=0.0,
            truth=outcome.truth,
            yield_deviance=outcome.yield_deviance,
        )
        return Seen(self._families, toy)


class GaussianToys(Toys):
    """Toys whose sums of features are Gaussian, and are moved by the nuisance parameters."""

    def __init__(self, model: Model, data: EventSample) -> None:
        self.model, self.test, expected = model, ScoreTest(model, data), model.settings.expected
        outcome = model.nuisances.observed(data.weights, expected)
        self.observed = self.test.fits(self.test.difference, outcome, learn=True)
        self.size, self.known = data.effective_size, {}
        self._multipliers = Multipliers(model, data, outcome)
        self.seen = self._multipliers.seen
        self._precision = 0 if expected is None else self.size

    def batches(self, numbers: range) -> Iterator[tuple[Floats, bool]]:
        yield np.array([self._toy(number) for number in numbers]), True

    def _toy(self, number: int) -> list[float]:
        rng = np.random.default_rng([self.model.seed, number])
        difference, outcome = self.test.draw(rng), self.model.nuisances.draw(rng, self._precision)
        in_views = self._multipliers.draw(rng, outcome).statistics()
        return [*(fit.t for fit in self.test.fits(difference, outcome)), *in_views]
