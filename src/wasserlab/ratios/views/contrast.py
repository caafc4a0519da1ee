"""The data minus the reference, as one signed weight for each row. Every view starts from it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..._checks import Floats, Ints
from .search import Rule


@dataclass(frozen=True, eq=False)
class Contrast:
    """Gives each row a weight a, such that Σ aψ is the difference of any feature ψ, and Σ a is 0.

    Most rows are reference, whose a and a² are their own weight and its square times two ``scales``.
    Sums over those are known, so only the other ``rows`` are listed, with what they add to a and to a²
    in the two columns of ``values``. ``size`` is the data's total weight, and ``variance`` is Σ a².

    The variance of Σ aψ is taken as Σ (a² − ``skew`` × a) ψ². Like a likelihood ratio, the
    standardised difference is then nearly Gaussian where events are few. A region whose variance is
    below ``least`` is not judged. If the data's rows are ``counted``, each as 1, a region has a
    binomial likelihood. A toy's nuisance parameters are ``truth``. ``yield_deviance`` is the Z² of
    the number of events against the expected one.
    """

    rows: Ints
    values: Floats
    scales: tuple[float, float]
    size: float
    variance: float
    skew: float
    least: float = 0.0
    counted: bool = False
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

    def with_reference(self, listed: Floats, known: Floats) -> Floats:
        """Complete sums of a and a² over the listed rows, with those of all rows' ``weights``."""
        scaled = known * self.scales[0]
        scaled[..., 1] = known[..., 1] * self.scales[1]
        return listed + scaled

    @property
    def rule(self) -> Rule:
        """What the search needs to judge a region."""
        ratio = max(self.variance / self.size - 1, 1e-9) if self.counted else 0.0
        return self.skew, self.least, self.variance, ratio
