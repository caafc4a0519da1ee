"""The views on a model's rows: which there are, and how the data and each kind of toy reach them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ..._checks import Floats, Ints
from ..._remarks import Remarks, note
from ..views import table_views
from ..views.base import Family, Lead, Look, View
from ..views.contrast import Contrast, Counts
from ..views.summaries import Summaries
from ..views.total import Total
from .samples import EventSample, Space
from .statistic import Split
from .variations import Uncertainties

#: This share of a contrast's skewness makes its standardised differences most nearly Gaussian.
SKEW_SHARE = 2 / 3
#: Gaussian toys are made on about so many rows, and judge regions of so many effective events.
MULTIPLIED_ROWS, LEAST_IN_REGION = 4000, 20


@dataclass(frozen=True, eq=False)
class Seen:
    """The data or a toy, as a ``contrast`` among the rows of some ``families``."""

    families: Sequence[Family]
    contrast: Contrast

    def deflated(self, inflation: float) -> Seen:
        """Return the same, if each event's evidence is divided by an ``inflation``."""
        return self if inflation == 1 else Seen(self.families, self.contrast.deflated(inflation))

    @cached_property
    def _looks(self) -> list[Look]:
        return [family.look(self.contrast) for family in self.families]

    def statistics(self) -> list[float]:
        """Return the t of each view."""
        return [t for look in self._looks for t in look.t]

    def leads(self) -> list[Lead]:
        """Return the largest differences in each view."""
        return [lead for look in self._looks for lead in look.leads()]


@dataclass(frozen=True, eq=False)
class Views:
    """The ``families`` of views on a model's ``table``, whose ``shaping`` rows set scales and bins."""

    table: Floats
    weights: Floats
    shaping: Floats
    families: Sequence[Family] = ()
    remarks: Remarks = ()

    def given(self, declared: Uncertainties, space: Space, expected: float | None) -> Views:
        """Return the views on these rows that can honour the ``declared`` uncertainties."""
        variations, names = declared.variations.values(), space.form.columns.names
        varied = [
            tuple((space.table(side.members), side.weights) for side in (v.down, v.middle, v.up))
            for v in variations
        ]
        steady = [j for j in range(len(names)) if all(v.leaves(j) for v in variations)]
        families: list[Family]
        said = ""
        if not all(variation.is_paired for variation in variations):
            families = []
            said = (
                "Only the kernel was used. The other views cannot allow for a variation that is not "
                "made from the reference's own events."
            )
        elif space.form.clouds:
            families = [Summaries(self.shaping, varied)]
        else:
            families = table_views(self.shaping, varied, steady)
            if expected and not declared.names:  # An uncertain yield is fitted by the kernel.
                families.append(Total())
            if moved := [name for j, name in enumerate(names) if j not in steady]:
                where = f" in {', '.join(moved)}" if steady else ""
                said = (
                    f"The views of ranges, boxes, codes and residuals were left out{where}, since they "
                    "cannot allow for the declared uncertainties. The kernel and the views of means, "
                    "spreads and correlations do allow for them."
                )
        return replace(
            self,
            families=[family.on(self.table, self.weights) for family in families],
            remarks=(note("views-left-out", said),) if said else (),
        )

    @property
    def views(self) -> tuple[View, ...]:
        return tuple(chain.from_iterable(family.views for family in self.families))

    @cached_property
    def _totals(self) -> Floats:
        return np.array([self.weights.sum(), self.weights @ self.weights])

    def measure(self, splits: Sequence[Split]) -> tuple[Floats, bool]:
        t = [self.of_split(split).statistics() for split in splits]
        return np.reshape(t, (len(splits), -1)), True

    def of_split(self, split: Split) -> Seen:
        """Return the data, or a toy of events."""
        if split.batches is not None:
            return Seen(self.families, _within_batches(split.removed, split.batches))
        families, rows, own = self.families, split.removed, self.weights[split.removed]
        size = len(rows if split.table is None else split.table)
        weight, squares = self._totals - [own.sum(), own @ own]
        scale = size / weight
        values = np.column_stack([scale * own, -((scale * own) ** 2)])
        if split.table is None:
            values += 1
        else:
            families = [family.beside(split.table) for family in families]
            rows = np.append(rows, len(self.table) + np.arange(size))
            values = np.vstack([values, np.ones((size, 2))])
        truth = np.zeros(0) if split.outcome is None else split.outcome.truth
        contrast = _counts(rows, values, scale, size, scale**2 * squares)
        share = split.expected / contrast.size
        return Seen(families, replace(contrast, truth=truth, expected_share=share))


def _counts(rows: Ints, values: Floats, scale: float, size: int, noise: float) -> Counts:
    """Return a contrast of ``size`` data rows, in which ``noise`` is the reference's variance."""
    size = max(size, 1)
    skew = SKEW_SHARE * (1 - noise / size)
    return Counts(rows, values, (-scale, scale**2), size, size + noise, skew)


def batch_factors(in_data: Ints, batches: Ints) -> Floats:
    """Return each row's weight when the reference is scaled to the data within each batch."""
    everything = np.bincount(batches)
    data = np.bincount(batches[in_data], minlength=len(everything))
    factors = -(data / np.maximum(everything - data, 1))[batches]
    factors[in_data] = (everything > data)[batches[in_data]]
    return factors


def _within_batches(in_data: Ints, batches: Ints) -> Counts:
    a = batch_factors(in_data, batches)
    size, values = int(np.sum(a > 0)), np.column_stack([a, a**2])
    return _counts(np.arange(len(a)), values, 0.0, size, float(a @ a) - size)


class Multipliers:
    """Weighted data as the views see them, and toys in which each row's weight is Gaussian.

    The toys need only have the data's covariance, so they are made on a subsample of the rows, in
    which each is taken with a probability that grows with its weight.
    """

    def __init__(self, views: Views, reference: EventSample, data: EventSample, space: Space):
        table = np.vstack([views.table[: len(reference)], space.table(data.members)])
        sizes = reference.effective_size, data.effective_size
        shares = [side.weights / side.weights.sum() for side in (reference, data)]
        a = np.concatenate([-shares[0], shares[1]])
        size = float(a @ a / np.sum(np.abs(a) ** 3))  # In this unit a typical event weighs 1.
        a *= size
        density = np.concatenate([shares[0] * sizes[0], shares[1] * sizes[1]]) / sum(sizes)
        least = a @ a * max(LEAST_IN_REGION / min(sizes), 5 / MULTIPLIED_ROWS)
        skew = SKEW_SHARE * np.sum(a**3) / (a @ a)
        contrast = Contrast(np.arange(len(a)), np.c_[a, a**2], (0, 0), size, a @ a, skew, least)
        self.seen = Seen([family.on(table, density) for family in views.families], contrast)

        need = a**2 / (a @ a) + np.abs(density) / np.abs(density).sum()
        chances = np.minimum(MULTIPLIED_ROWS * need / 2, 1)
        kept = np.random.default_rng(0).random(len(a)) < chances
        self._noise = np.abs(a[kept]) / np.sqrt(chances[kept])
        self._density = density[kept] / chances[kept] / np.sum(density[kept] / chances[kept])
        self._families = [family.on(table[kept], self._density) for family in views.families]

    def draw(self, rng: np.random.Generator, truth: Floats) -> Seen:
        """Return one toy, whose nuisance parameters are ``truth``."""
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
            truth=truth,
        )
        return Seen(self._families, toy)
