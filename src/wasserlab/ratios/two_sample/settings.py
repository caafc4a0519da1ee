"""The arguments of the two-sample test, checked once and then passed on whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..._checks import MAX_TOYS, count, positive
from ...parallel import Progress
from ...transport.sizes import wants_matching
from .null import TAIL_TOYS
from .store import ToyStore


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings:
    """:func:`two_sample_test` describes the fields."""

    expected: float | None
    toys: int | None
    max_toys: int | None
    gamma: float | Sequence[float] | None
    landmarks: int | ArrayLike | None
    landmark_method: str
    ridge: float | None
    newton_steps: int | None
    standardize: bool
    slices: int | None
    match_sizes: bool | None
    n_jobs: int | None
    progress: Progress
    #: Where a prepared reference keeps its toys. A single test has none.
    store: ToyStore | None = None

    def __post_init__(self) -> None:
        for name, check in (
            ("expected", positive),
            ("toys", partial(count, least=TAIL_TOYS, most=MAX_TOYS)),
            ("max_toys", partial(count, most=MAX_TOYS)),
            ("ridge", positive),
            ("newton_steps", count),
        ):
            if getattr(self, name) is not None:
                check(getattr(self, name), name)
        if self.gamma is not None and not self.gammas:
            raise ValueError("`gamma` is empty; give one number or more, or None")
        wants_matching(self.match_sizes)

    def require_one_step(self, what: str) -> None:
        """Refuse further Newton steps, since ``what`` is worked out for the first alone."""
        if self.newton_steps != 1:
            raise ValueError(f"{what} need a fit of one Newton step; leave `newton_steps` at 1")

    @property
    def gammas(self) -> list[float]:
        """The γ that were asked for, which is none by default."""
        given = () if self.gamma is None else np.ravel(np.array(self.gamma, dtype=object))
        return [positive(gamma, "gamma") for gamma in given]

    @property
    def kernel_alone(self) -> bool:
        """Whether the kernel was set by hand, which asks for the published test."""
        given = any(each is not None for each in (self.gamma, self.landmarks, self.ridge))
        return given or self.newton_steps != 1 or self.landmark_method != "k-means++"
