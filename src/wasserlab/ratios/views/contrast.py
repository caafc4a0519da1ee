"""The data minus the reference, as one signed weight for each row. Every view starts from it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from ..._checks import Floats, Ints


@dataclass(frozen=True, eq=False)
class Contrast:
    """Gives each row a weight a, such that Σ aψ is the difference of any feature ψ, and Σ a is 0.

    Most rows are reference, whose a and a² are their own weight and its square times two ``scales``.
    Sums over those are known, so only the other ``rows`` are listed, with what they add to a and to a²
    in the two columns of ``values``. ``size`` is the data's total weight, and ``variance`` is Σ a².

    The variance of Σ aψ is taken as Σ (a² − ``skew`` × a) ψ². Like a likelihood ratio, the
    standardised difference is then nearly Gaussian where events are few. A region whose variance is
    below ``least`` is not judged. A toy's nuisance parameters are ``truth``. ``yield_deviance`` is
    the Z² of the number of events against the expected one.
    """

    rows: Ints
    values: Floats
    scales: tuple[float, float]
    size: float
    variance: float
    skew: float
    least: float = 0.0
    truth: Floats = field(default_factory=lambda: np.zeros(0))
    yield_deviance: float = 0.0

    def deflated(self, inflation: float) -> Self:
        """Return the contrast of samples in which that many copies count as one event."""
        return replace(
            self,
            values=self.values / inflation,
            scales=(self.scales[0] / inflation, self.scales[1] / inflation),
            size=self.size / inflation,
            variance=self.variance / inflation,
            yield_deviance=self.yield_deviance / inflation,
        )

    def everywhere(self, weights: Floats) -> NDArray[Any]:
        """Return a and a² of every row, from the rows' own ``weights`` and their squares."""
        values = self._as_reference(weights)
        for side in 0, 1:
            values[self.rows, side] += self.values[:, side]
        return values

    def with_reference(self, listed: Floats, known: Floats) -> Floats:
        """Complete sums of a and a² over the listed rows, with those of all rows' ``weights``."""
        return listed + self._as_reference(known)

    def _as_reference(self, sums: NDArray[Any]) -> NDArray[Any]:
        scaled = sums * self.scales[0]
        scaled[..., 1] = sums[..., 1] * self.scales[1]
        return scaled

    def deviance(self, sums: Floats) -> Floats:
        """Return Z² of each region, from its Σ a and Σ a² along the last axis."""
        difference, squares = sums[..., 0], sums[..., 1]
        inside = np.maximum(squares - self.skew * difference, squares / 3)
        variance = inside * (1 - inside / self.variance)
        return np.where(variance > self.least, difference**2 / np.maximum(variance, 1e-9), 0)


class Counts(Contrast):
    """A contrast whose data rows each count 1, so that a region has a binomial likelihood."""

    def deviance(self, sums: Floats) -> Floats:
        ratio = max(self.variance / self.size - 1, 1e-9)  # What a typical reference row weighs.
        total = np.zeros(sums.shape[:-1])
        for difference, squares in (
            (sums[..., 0], sums[..., 1]),
            (-sums[..., 0], self.variance - sums[..., 1]),
        ):
            data = np.maximum(squares + ratio * difference, 0) / (1 + ratio)
            reference = np.maximum(squares - difference, 0) / (ratio * (1 + ratio))
            share = np.maximum(data + reference, 1e-9) / (1 + ratio)
            total += xlogy(data, data / (share * ratio)) + xlogy(reference, reference / share)
        return 2 * np.maximum(total, 0)
