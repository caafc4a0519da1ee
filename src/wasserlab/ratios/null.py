"""From toys to a significance: the χ² fit, the combination of kernel widths, and the tail."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from .._checks import Floats, as_floats

#: With fewer toys than this beyond the statistic, Z comes from the fitted tail.
REACH = 10


@dataclass(frozen=True)
class ChiSquareFit:
    """The law ``scale`` × χ²(``dof``), fitted to toys.

    ``goodness`` is the Kolmogorov–Smirnov p-value of the toys against it. It is generous, since the
    same toys set the parameters: under 0.05, do not trust the law's tail.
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
        variance = 2 / (9 * self.dof)
        root = np.cbrt(np.maximum(t, 0) / (self.scale * self.dof))
        return (root - 1 + variance) / np.sqrt(variance)


def fit_chi2(toys: ArrayLike, *, scaled: bool = True) -> ChiSquareFit:
    """Fit a χ² to the toys' statistics; ``scaled=False`` fixes the scale at 1, as the paper does.

    The fit matches moments of ∛t, so the rare toy with a hugely negative t cannot spoil it.

    >>> fit = fit_chi2(2 * np.random.default_rng(0).chisquare(10, size=20_000))
    >>> round(fit.dof), round(fit.scale)
    (10, 2)
    """
    values = as_floats(toys, "toys").ravel()
    if len(values) < 2:
        raise ValueError(f"a χ² fit needs at least two toys, not {len(values)}")
    root = np.cbrt(np.maximum(values, 1e-12))
    if scaled:
        # ∛(t/mean) has variance v = 2/(9·dof) and mean 1 − v.
        relative = max(float(root.var(ddof=1) / root.mean() ** 2), 1e-6)
        variance = 2 * relative / (1 + 2 * relative + np.sqrt(1 + 4 * relative))
        dof = 2 / (9 * variance)
        scale = (root.mean() / (1 - variance)) ** 3 / dof
    else:
        dof, scale = np.mean(root**3), 1.0
    goodness = stats.ks_1samp(values, lambda t: special.chdtr(dof, np.maximum(t, 0) / scale))
    return ChiSquareFit(float(dof), float(scale), float(goodness.pvalue))


def combine(t: Floats, fits: tuple[ChiSquareFit, ...]) -> Floats:
    """Return ln mean_j (1/p_j) over the last axis, where p_j is width j's χ² tail beyond t_j.

    The most significant width dominates, as in a minimum of p-values, but nothing saturates.
    """
    surprise = [-special.log_ndtr(-fit.z(t[..., j])) for j, fit in enumerate(fits)]
    return special.logsumexp(surprise, axis=0) - np.log(len(fits))


def significance(combined: float, toys: Floats, beyond: int) -> tuple[float, bool]:
    """Return Z and whether it is extrapolated, given that ``beyond`` toys are at least as extreme.

    Were the χ² laws exact, the combined statistic would have the tail e⁻ˢ. So the tail is continued
    from the tenth largest toy as an exponential, with the slope of the top fifth of the toys, and
    never falls faster than e⁻ˢ.
    """
    n = len(toys)
    if beyond >= REACH:
        return float(-special.ndtri(min(1 + beyond, n) / (n + 1))), False
    ordered = np.sort(toys)[::-1]
    top = ordered[: max(REACH, n // 5)]
    scale = max(1.0, float(np.mean(top[:-1] - top[-1])))
    log_p = np.log(REACH / (n + 1)) - (combined - ordered[REACH - 1]) / scale
    return float(-special.ndtri_exp(log_p)), True
