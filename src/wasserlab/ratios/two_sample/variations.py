"""What is declared uncertain about the reference, checked and brought into one form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..._checks import Floats, positive
from ..._columns import warn_of_other_order
from ...clouds import Clouds
from ..weights import ROUNDING, event_weights
from .samples import EventSample, labels_of

#: Each name's (down, up). Either is events, weights for the reference's events, or a pair of both.
Variations: TypeAlias = Mapping[str, tuple[Any, Any]]

NORMALISATION = "normalisation"
_MANY_NEGATIVE = 10  # A variation may turn a few weights positive, but hardly this many and all.
_NEARER = 0.6  # An event moves by less than this share of the distance to an unrelated one.
_APART = 0.002  # A Gaussian's median passes this quantile when it is moved by 2.9 of its widths.


@dataclass(frozen=True, eq=False)
class Variation:
    """The reference at three values of one nuisance parameter: ``centre``, and a ``step`` each way.

    As declared, those are 0 and 1, in units of the parameter's σ.
    """

    down: EventSample
    middle: EventSample
    up: EventSample
    centre: float = 0.0
    step: float = 1.0

    @cached_property
    def is_paired(self) -> bool:
        """Whether both sides are made from the reference's own events."""
        return all(_same_events(self.middle, side) for side in (self.down, self.up))

    @cached_property
    def can_move(self) -> bool:
        """Whether every event can be followed to any value. A change of yield alone moves none."""
        sides = self.down, self.up
        follows = self.is_paired and all(_follows(self.middle, side) for side in sides)
        return follows and any(np.any(s) or np.ptp(w) > ROUNDING for s, w in map(self.at, (-1, 1)))

    def leaves(self, column: int) -> bool:
        """Whether every event keeps its value in this column, and its share of the weight."""
        return all(
            np.array_equal(side.points[:, column], self.middle.points[:, column])
            and np.ptp(np.log(np.abs(side.weights / self.middle.weights))) <= ROUNDING
            for side in (self.down, self.up)
        )

    def at(self, nu: float) -> tuple[Floats, Floats]:
        """Return the change of each event's values, and of its weight's logarithm, at ``nu``."""
        factors = (nu**2 - nu) / 2, (nu**2 + nu) / 2  # Of the parabola through the three samples.
        sides = list(zip(factors, (self.down, self.up), strict=True))
        return (
            np.sum([f * (side.points - self.middle.points) for f, side in sides], axis=0),
            np.sum([f * np.log(side.weights / self.middle.weights) for f, side in sides], axis=0),
        )


@dataclass(frozen=True, eq=False)
class Uncertainties:
    """The variations of a reference, and the relative uncertainty of its yield.

    ``log_yield`` is the logarithm of the factor by which moving the reference has changed its yield.
    """

    variations: dict[str, Variation]
    normalisation: float = 0.0
    log_yield: float = 0.0

    @classmethod
    def of(
        cls,
        variations: Variations | None,
        expected_uncertainty: float,
        expected: float | None,
        nominal: EventSample,
    ) -> Uncertainties:
        """Check the arguments. ``nominal`` is the reference, with its events of zero weight."""
        if expected_uncertainty != 0:
            if positive(expected_uncertainty, "`expected_uncertainty`") > 1:
                raise ValueError(
                    f"`expected_uncertainty` is {expected_uncertainty:g}, but it is a fraction of "
                    "at most 1; write 0.1 for 10%"
                )
            if expected is None:
                raise ValueError(
                    "`expected_uncertainty` needs `expected`; without that only the shape is "
                    "tested, and the normalisation plays no part"
                )
        if variations is not None and not isinstance(variations, Mapping):
            raise ValueError("`variations` must be a dict, such as {'scale': (down, up)}")
        checked, reference = {}, nominal.without_zero_weights() if variations else nominal
        for name, pair in (variations or {}).items():
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(f"the variation {name!r} must be a pair, (down, up)")
            if name == NORMALISATION and expected_uncertainty:
                raise ValueError(f"{name!r} is the name of `expected_uncertainty`; choose another")
            checked[str(name)] = Variation(
                _varied(pair[0], nominal, f"the variation {name!r} at −1σ"),
                reference,
                _varied(pair[1], nominal, f"the variation {name!r} at +1σ"),
            )
        return cls(checked, float(expected_uncertainty))

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each nuisance parameter. There are none if nothing was declared."""
        return (*self.variations, NORMALISATION) if self.normalisation else (*self.variations,)

    @property
    def anchors(self) -> Floats:
        """A row of the nuisance parameters' centres, and a row of their steps."""
        pairs = [(each.centre, each.step) for each in self.variations.values()]
        pairs += [(0, 1)] * (len(self.names) - len(pairs))
        return np.array(pairs, dtype=float).reshape(-1, 2).T

    def on(self, reference: EventSample) -> Uncertainties:
        """Return the same uncertainties for a ``reference`` that is a part of the declared one."""

        def part(side: EventSample) -> EventSample:
            kept = pd.Index(side.labels).isin(reference.labels)
            return side.only(kept).with_total(side.weights.sum())

        variations = {
            name: Variation(part(v.down), reference, part(v.up)) if v.is_paired else v
            for name, v in self.variations.items()
        }
        return replace(self, variations=variations)

    def moved(self, centres: Floats, steps: Floats) -> tuple[EventSample, Uncertainties]:
        """Move the reference's events to other ``centres``, and vary them there by ``steps``."""
        movable = {name: each for name, each in self.variations.items() if each.can_move}
        centre, step = (dict(zip(self.names, row, strict=True)) for row in (centres, steps))
        nominal = next(iter(movable.values())).middle

        def reference_at(values: Mapping[str, float]) -> EventSample:
            shifts, logs = zip(*(v.at(values[name]) for name, v in movable.items()), strict=True)
            points, weights = nominal.points + sum(shifts), nominal.weights * np.exp(sum(logs))
            return replace(nominal.with_points(points), weights=weights)

        reference, variations = reference_at(centre), dict(self.variations)
        for name in movable:
            down = reference_at(centre | {name: centre[name] - step[name]})
            up = reference_at(centre | {name: centre[name] + step[name]})
            variations[name] = Variation(down, reference, up, centre[name], step[name])
        log_yield = float(np.log(reference.weights.sum() / nominal.weights.sum()))
        return reference, Uncertainties(variations, self.normalisation, log_yield)


def _same_events(nominal: EventSample, varied: EventSample) -> bool:
    """Whether events with one label stay near each other, which unrelated ones do not."""
    where = pd.Index(nominal.labels).get_indexer(varied.labels)
    shared = where >= 0
    if shared.sum() < len(varied) / 2:
        return False
    before, after = nominal.summaries[where[shared]], varied.summaries[shared]
    unrelated = np.random.default_rng(0).permutation(before)
    spreads = [
        np.abs(change - np.median(change, axis=0)).mean(axis=0)
        for change in (after - before, after - unrelated)
    ]
    return bool(np.all(spreads[0] <= _NEARER * spreads[1]))


def _follows(nominal: EventSample, varied: EventSample) -> bool:
    """Whether events between and beyond these two samples are events that could occur.

    They are not if a cut has removed some, if a count would become a fraction, if a weight changes
    its sign, or if a few weights would come to outweigh the rest.
    """
    if not np.array_equal(nominal.labels, varied.labels):
        return False
    first, second = nominal.members, varied.members
    if isinstance(first, Clouds) and isinstance(second, Clouds):
        same_sizes = np.array_equal(first.sizes, second.sizes)
        if not (same_sizes and np.allclose(first.all_weights, second.all_weights)):
            return False
    for before, after in zip(nominal.points.T, varied.points.T, strict=True):
        changed = after[before != after]
        if np.isin(changed, before).sum() > len(changed) / 2:
            return False
    keeps_signs = np.all(varied.weights / nominal.weights > 0)
    return bool(keeps_signs and varied.effective_size > nominal.effective_size / 2)


def _varied(given: Any, nominal: EventSample, what: str) -> EventSample:
    """Read one side of a variation."""
    if given is None or np.isscalar(given):
        raise ValueError(
            f"{what} is {given!r}, but must be events or their weights; for a one-sided variation "
            "give the reference itself as that side, and for the yield use `expected_uncertainty`"
        )
    weights = None
    if isinstance(given, tuple) and len(given) == 2:
        given, weights = given
    elif not isinstance(given, Clouds) and np.ndim(given) == 1:
        weights = event_weights(given, len(nominal), what)
        warn_of_other_order(nominal, **{what: given})
        _refuse_values_as_weights(weights, nominal, what)
        if weights.min() > 0 and np.sum(nominal.weights < 0) >= _MANY_NEGATIVE:
            raise ValueError(
                f"{what} has no negative weight, unlike the reference; if it holds factors, "
                "multiply them by `reference_weight`"
            )
        return EventSample(
            nominal.members, weights, nominal.form, nominal.labels
        ).without_zero_weights()
    members, labels = nominal.form.read(given, f"the events of {what}"), labels_of(given, nominal)
    if weights is None and np.ptp(nominal.weights):
        if not np.array_equal(labels, nominal.labels):
            raise ValueError(
                f"the reference is weighted, but {what} has other rows and no weights; "
                "give it as (rows, weights)"
            )
        weights = nominal.weights
    elif weights is None:
        weights = np.full(len(members), nominal.weights[0])
    weights = event_weights(weights, len(members), f"the weights of {what}")
    varied = EventSample(members, weights, nominal.form, labels)
    _refuse_apart(varied, nominal, what)
    return varied.without_zero_weights()


def _refuse_apart(varied: EventSample, nominal: EventSample, what: str) -> None:
    """Events in another unit would make toys so wild that no signal could stand out among them."""
    low, high = np.quantile(nominal.points, [_APART, 1 - _APART], axis=0)
    median = np.median(varied.points, axis=0)
    apart = (high > low) & ((median < low) | (median > high))
    for j in np.flatnonzero(apart):
        raise ValueError(
            f"{what} hardly overlaps the reference: in {nominal.form.columns.names[j]!r} its median "
            f"is {median[j]:.4g}, where the reference runs from about {low[j]:.4g} to {high[j]:.4g}. "
            "Give the varied values themselves, in the reference's units. The test cannot allow "
            "for an uncertainty so large"
        )


def _refuse_values_as_weights(given: Any, nominal: EventSample, what: str) -> None:
    """A reference of one column may be a 1-D array, and its shifted copy would pass for weights."""
    if isinstance(nominal.members, Clouds) or nominal.members.shape[1] > 1:
        return
    values, weights = nominal.members[:, 0], nominal.weights
    as_values = np.abs(np.sort(given) - np.sort(values)).mean()
    if as_values < np.abs(given - weights).mean() and as_values < values.std():
        raise ValueError(
            f"{what} is 1-D, which means weights, but it looks like the reference's values; give "
            "rows with the shape (n, 1), as x[:, None] has, or weights as (reference, weights)"
        )
