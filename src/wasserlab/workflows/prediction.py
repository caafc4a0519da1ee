"""The data, the reference and its variations in one unit of weight, ready to be histogrammed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from ..plots.spectra import Spectrum
from ..ratios.two_sample.variations import NORMALISATION
from .varied import Varied


class WeightedEvents(NamedTuple):
    """Rows, clouds or one value for each, and their weights."""

    members: Any
    weights: Floats


@dataclass(frozen=True, eq=False)
class Prediction:
    """The reference is scaled to the expected yield if that is ``counted``, and else to the data's."""

    reference: WeightedEvents
    data: WeightedEvents
    variations: dict[str, tuple[WeightedEvents, WeightedEvents]]
    counted: bool

    @classmethod
    def of(
        cls,
        reference: tuple[Any, Floats | None],
        data: tuple[Any, Floats | None],
        sides: Mapping[str, tuple[Varied, ...]] | None = None,
        expected: float | None = None,
        expected_uncertainty: float = 0.0,
    ) -> Prediction:
        """Scale events and their weights, where None stands for equal ones."""
        known, seen = (
            WeightedEvents(x, np.ones(len(x)) if w is None else w) for x, w in (reference, data)
        )

        def scaled(members: Any, weights: Floats) -> WeightedEvents:
            factor = (
                expected / known.weights.sum() if expected else seen.weights.sum() / weights.sum()
            )
            return WeightedEvents(known.members if members is None else members, weights * factor)

        variations = {name: (scaled(*a), scaled(*b)) for name, (a, b) in (sides or {}).items()}
        if factor := expected_uncertainty and 1 + expected_uncertainty:
            pair = scaled(None, known.weights / factor), scaled(None, known.weights * factor)
            variations[NORMALISATION] = pair
        return cls(scaled(*known), seen, variations, expected is not None)

    @property
    def _samples(self) -> list[WeightedEvents]:
        return [self.reference, self.data, *(s for pair in self.variations.values() for s in pair)]

    def mapped(self, value: Callable[[Any], Any]) -> Prediction:
        """Replace the events by their ``value``, which is computed once for those that samples share."""
        distinct = {id(each.members): each.members for each in self._samples}
        values = {key: value(members) for key, members in distinct.items()}
        reference, data, *sides = (WeightedEvents(values[id(x)], w) for x, w in self._samples)
        pairs = dict(zip(self.variations, zip(sides[::2], sides[1::2], strict=True), strict=True))
        return replace(self, reference=reference, data=data, variations=pairs)

    def spectrum(
        self,
        value: Callable[[Any], ArrayLike],
        edges: ArrayLike,
        pulls: Mapping[str, float] | None = None,
    ) -> Spectrum:
        """Histogram one number of each event."""
        values = self.mapped(value)
        return Spectrum.of(values.reference, values.data, edges, values.variations, pulls)
