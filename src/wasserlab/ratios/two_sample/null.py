"""From toys to a significance: a law for each statistic, their combination, and its tail."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from ..._checks import Floats, as_floats
from ..views.base import View

#: With fewer toys than this beyond the statistic, Z comes from the fitted tail.
TAIL_TOYS = 10


@dataclass(frozen=True)
class ChiSquareFit:
    """The law ``scale`` × χ²(``dof``), fitted to toys.

    ``goodness`` is the Kolmogorov–Smirnov p-value of the toys against it. It tends to be too
    high, since the same toys set the parameters. If it is under 0.05, do not trust the law's tail.
    """

    dof: float
    scale: float
    goodness: float

    def pdf(self, t: ArrayLike) -> Floats:
        """Return the density at each t."""
        return stats.chi2.pdf(t, self.dof, scale=self.scale)

    def z(self, t: ArrayLike) -> Floats:
        """Return the one-sided significance of each t, which is finite however large t is.

        The cube root of a χ² is nearly Gaussian (Wilson and Hilferty, 1931).
        """
        return _chi2_z(np.asarray(t), self.dof, self.scale)


def _chi2_z(t: Floats, dof: Floats | float, scale: Floats | float) -> Floats:
    variance = 2 / (9 * dof)
    return (np.cbrt(np.maximum(t, 0) / (scale * dof)) - 1 + variance) / np.sqrt(variance)


def _roots(t: Floats) -> Floats:
    return np.cbrt(np.maximum(t, 1e-12))


def _matching_chi2(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Return the degrees of freedom and the scale of the χ² whose ∛t has these two moments."""
    # ∛(t/mean of t) has variance v = 2/(9·dof) and mean 1 − v.
    relative = np.maximum(variance / mean**2, 1e-6)
    v = 2 * relative / (1 + 2 * relative + np.sqrt(1 + 4 * relative))
    dof = 2 / (9 * v)
    return dof, (mean / (1 - v)) ** 3 / dof


def fit_chi2(toys: ArrayLike, *, scaled: bool = True) -> ChiSquareFit:
    """Fit a multiple of a χ² distribution to the toys' statistics t.

    ``scaled=False`` fixes the multiple at 1, as Letizia et al. (2022) do. The fit matches the
    moments of ∛t, so the rare toy with a hugely negative t cannot spoil it.

    >>> fit = fit_chi2(2 * np.random.default_rng(0).chisquare(10, size=20_000))
    >>> round(fit.dof), round(fit.scale)
    (10, 2)
    """
    values = as_floats(toys, "toys").ravel()
    if len(values) < 2:
        raise ValueError(f"a χ² fit needs at least two toys, not {len(values)}")
    root = _roots(values)
    dof, scale = (
        _matching_chi2(root.mean(), root.var(ddof=1)) if scaled else (np.mean(root**3), 1.0)
    )
    goodness = stats.ks_1samp(
        values, lambda t: special.chdtr(dof, np.maximum(t, 0) / scale), method="asymp"
    )
    return ChiSquareFit(float(dof), float(scale), float(goodness.pvalue))


@dataclass(frozen=True)
class Placement:
    """Where a statistic lies among the toys; :class:`TwoSampleResult` describes the fields."""

    statistic: float
    p_value: float
    z: float
    extrapolated: bool


def _surprise(t: Floats) -> Floats:
    """Return −ln p of each Z². The largest of many such values has a Gumbel law."""
    return -np.log(2) - special.log_ndtr(-np.sqrt(np.maximum(t, 0)))


def _gumbel_surprise(value: Floats, mean: Floats, variance: Floats, tail: Floats) -> Floats:
    """Return −ln p under the Gumbel law of these moments, with a narrower ``tail`` beyond p = 0.1.

    It never falls faster than e⁻ˣ, as the largest of many exact values of −ln p would. A view whose
    toys hardly vary, as when events are few, can therefore claim nothing from a small step.
    """
    scale = np.maximum(np.sqrt(6 * np.maximum(variance, 0)) / np.pi, 1)
    y = (value - mean) / scale + np.euler_gamma
    y += np.maximum(y - np.log(10), 0) * (np.minimum(1 / tail, scale) - 1)
    return np.maximum(y, -np.log(-np.expm1(-np.exp(-y.clip(-30, 30)))))


class Null:
    """The toys' t at each kernel width, and then in each of the ``views``.

    A law is fitted to each statistic's toys: a scaled χ² or, for a largest value, Gumbel's. The
    p-values under those laws are combined as ln mean(1/p). The most significant dominates, as in a
    minimum, but nothing saturates. The widths share the ``kernel_weight``.
    """

    def __init__(
        self,
        batches: Iterable[Floats],
        converged: bool = True,
        views: Sequence[View] = (),
        kernel_weight: float = 1.0,
    ) -> None:
        self.t, self.converged = np.concatenate(list(batches)), converged
        n, self.widths = len(self.t), self.t.shape[1] - len(views)
        self._largest = np.array([False] * self.widths + [view.largest for view in views])
        self._tails = np.array([1.0] * self.widths + [view.tail for view in views])
        of_widths = np.full(self.widths, kernel_weight) / self.widths
        self.weights = np.append(of_widths, [view.weight for view in views])

        values = self._transformed(self.t)
        self._moments = values.mean(axis=0), values.var(axis=0, ddof=1)
        # The data take no part in the fit that judges them. A toy that did would look less extreme
        # for that reason alone, so each is judged by a fit to all the others.
        away = values - values.mean(axis=0)
        squares = np.sum(away**2, axis=0) - away**2 * n / (n - 1)
        means = np.maximum(values.mean(axis=0) - away / (n - 1), values.min(axis=0))
        #: Each toy's −ln p in each statistic.
        self.surprises = self._surprises(self.t, means, squares / max(n - 2, 1))
        self._combined = self._combine(self.surprises)
        self.t.flags.writeable = self._combined.flags.writeable = False
        self._is_single = len(self.weights) == 1
        self.statistics = self.t[:, 0] if self._is_single else self._combined

    @cached_property
    def fits(self) -> tuple[ChiSquareFit, ...]:
        """The χ² law at each kernel width."""
        return tuple(fit_chi2(column) for column in self.t.T[: self.widths])

    def _transformed(self, t: Floats) -> Floats:
        return np.where(self._largest, _surprise(t), _roots(t))

    def _surprises(self, t: Floats, mean: Floats, variance: Floats) -> Floats:
        dof, scale = _matching_chi2(np.maximum(mean, 1e-4), variance)
        of_sums = -special.log_ndtr(-_chi2_z(t, dof, scale))
        if len(self.weights) > self.widths:
            # A kernel that hardly varies can still jump, as its overflow bin does. Such toys would
            # drown the views, so no tail may fall faster than that of a likelihood ratio, unless
            # all of t is smaller than one, as it is between paired events.
            usual = dof * scale
            of_sums = np.minimum(of_sums, 1 + np.maximum(t - usual, 0) / np.clip(usual, 1e-3, 2))
        of_largest = _gumbel_surprise(_surprise(t), mean, variance, self._tails)
        return np.where(self._largest, of_largest, of_sums)

    def surprise(self, t: ArrayLike) -> Floats:
        """Return −ln p of each statistic's t, under its fitted law."""
        return self._surprises(np.asarray(t, np.float64), *self._moments)

    def _combine(self, surprises: Floats) -> Floats:
        return special.logsumexp(surprises, axis=-1, b=self.weights / self.weights.sum())

    def _combined_of(self, t: Sequence[float]) -> float:
        return float(self._combine(self.surprise(t)))

    def _statistic(self, t: Sequence[float]) -> float:
        return float(t[0]) if self._is_single else self._combined_of(t)

    def beyond(self, t: Sequence[float]) -> int:
        """Count the toys that are at least as extreme as the data's t."""
        # Discrete data give ties, which neither rounding nor the fits may break in the data's favour.
        as_large = (self.t >= np.subtract(t, 1e-3)).all(axis=1)
        return int(np.sum(as_large | (self.statistics >= self._statistic(t))))

    def judge(self, t: Sequence[float]) -> Placement:
        """Return the significance of the data's t."""
        n, beyond = len(self.t), self.beyond(t)
        extrapolated = beyond < TAIL_TOYS
        if extrapolated:
            log_p = self._log_tail(self._combined_of(t))
            # The fitted tail may not claim less than the share of toys that were seen to lie there.
            log_p = max(log_p, np.log(beyond / (n + 1))) if beyond else log_p
        else:
            log_p = np.log(min(1 + beyond, n) / (n + 1))
        z = -float(special.ndtri_exp(log_p))
        return Placement(self._statistic(t), (1 + beyond) / (n + 1), z, extrapolated)

    def _log_tail(self, combined: float) -> float:
        """Continue the toys' tail from the tenth largest, with the slope of their top fifth.

        Were the laws exact, the tail would be e⁻ˢ, and it is never taken to fall faster.
        """
        ordered = np.sort(self._combined)[::-1]
        top = ordered[: max(TAIL_TOYS, len(ordered) // 5)]
        scale = max(1.0, float(np.mean(top[:-1] - top[-1])))
        return np.log(TAIL_TOYS / (len(ordered) + 1)) - (combined - ordered[TAIL_TOYS - 1]) / scale
