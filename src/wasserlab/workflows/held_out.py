"""Fit a ratio to some events, and use it or judge it only on the others."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._checks import Floats, Ints
from ..parallel import Progress, tracked
from ..plots.spectra import Spectrum
from ..ratios import (
    SignedRatio,
    SmallReferenceWarning,
    TwoSampleResult,
    effective_size,
    two_sample_test,
)
from ..ratios.signed.coverage import Gap
from ..ratios.two_sample.gaussian import LEAST_FOR_GAUSSIAN
from .prediction import Prediction, WeightedEvents

#: By default the test before reweighting, which decides nothing, gets few toys.
_TOYS_BEFORE, _MOST_TOYS = 100, 1000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Events that their ratio's fit has not seen, and the test with the old and the new weights."""

    old: WeightedEvents
    new: WeightedEvents
    target: WeightedEvents
    before: TwoSampleResult
    after: TwoSampleResult

    def predicted_by(self, source: WeightedEvents) -> Prediction:
        """Scale the source to the target."""
        return Prediction.of(source, self.target)

    def spectrum(self, value: Callable[[Any], Floats], edges: Floats) -> Spectrum:
        """Histogram the target and the reweighted source, with the old source as a third line."""
        before, after = (self.predicted_by(x).spectrum(value, edges) for x in (self.old, self.new))
        return replace(after, fitted=before.reference)


def rows_of(sample: WeightedEvents, chosen: NDArray[np.bool_]) -> WeightedEvents:
    """Return the ``chosen`` events of a table, with their weights."""
    return WeightedEvents(sample.members[chosen], sample.weights[chosen])


def _folds(
    source: WeightedEvents, target: WeightedEvents, folds: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Deal out the rows at random. Both samples are dealt alike, in case they share events."""
    n, m = len(source.weights), len(target.weights)
    dealt = np.concatenate([rng.permutation(size) % folds for size in (min(n, m), abs(n - m))])
    return dealt[:n], dealt[:m]


def fitted(model: SignedRatio, source: WeightedEvents, target: WeightedEvents) -> SignedRatio:
    """Return a fitted copy of the ``model``."""
    fit: SignedRatio = clone(model)
    return fit.fit_quietly(source.members, target.members, source.weights, target.weights)


def judged(
    model: SignedRatio,
    source: WeightedEvents,
    target: WeightedEvents,
    empty: list[Gap],
    toys: int | None,
    rng: np.random.Generator,
    how: Mapping[str, Any],
) -> HeldOut:
    """Fit to one half of each sample, and test on the other.

    Ratios from folds would not do. Each has followed the noise of the other folds, so that all the
    folds together agree with the target better than new events would.
    """
    ours, theirs = (fold == 0 for fold in _folds(source, target, 2, rng))
    old, aim = _enough(rows_of(source, ours), "source"), _enough(rows_of(target, theirs), "target")
    aim = aim._replace(weights=aim.weights / np.abs(aim.weights).mean())  # Findings count events.
    ratio = fitted(model, rows_of(source, ~ours), rows_of(target, ~theirs)).predict(old.members)
    where = "".join(f" It has almost no events where {gap}." for gap in empty[:3])
    cause = f"the source is too small or too unlike the target.{where}"
    new = _enough(WeightedEvents(old.members, ratio * old.weights), "reweighted source", cause)
    before = _test(old, aim, toys=toys or _TOYS_BEFORE, **how)
    after = _test(new, aim, toys=toys, max_toys=None if toys else _MOST_TOYS, **how)
    return HeldOut(old, new, aim, before, after)


def _enough(half: WeightedEvents, role: str, cure: str = "use more events") -> WeightedEvents:
    size = effective_size(half.weights) if half.weights.sum() > 0 else 0
    if size < LEAST_FOR_GAUSSIAN:
        raise ValueError(
            f"the held-out half of the {role} is worth only {np.floor(size):.0f} unweighted events, "
            f"and a reweighting cannot be checked with fewer than {LEAST_FOR_GAUSSIAN}; {cure}"
        )
    return half


def _test(source: WeightedEvents, target: WeightedEvents, **how: Any) -> TwoSampleResult:
    weights: dict[str, Any] = {"reference_weight": source.weights, "data_weight": target.weights}
    with warnings.catch_warnings(action="ignore", category=SmallReferenceWarning):
        return two_sample_test(source.members, target.members, **weights, **how)


def out_of_fold(
    model: SignedRatio,
    source: WeightedEvents,
    target: WeightedEvents,
    folds: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, list[SignedRatio]]:
    """Return each source row's ratio from a fit that never saw it, and those fits."""
    ours, theirs = _folds(source, target, folds, rng)
    ratio, fits = np.empty(len(ours)), []
    for fold in tracked(range(folds), folds, "Fitting", progress):
        fits.append(fitted(model, rows_of(source, ours != fold), rows_of(target, theirs != fold)))
        ratio[ours == fold] = fits[-1].predict(source.members[ours == fold])
    return ratio, fits
