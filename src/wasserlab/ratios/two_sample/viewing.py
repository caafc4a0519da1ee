"""The views on a model's rows: which there are, and how the data and toys of events reach them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.special import kl_div

from ..._checks import Floats, Ints
from ..._remarks import Remarks, note
from ..views import table_views
from ..views.base import Family, Lead, Look, View
from ..views.contrast import Contrast
from ..views.moments import Summaries
from ..views.total import Total
from .samples import Space
from .statistic import Split
from .variations import Uncertainties

#: This share of a contrast's skewness makes its standardised differences most nearly Gaussian.
SKEW_SHARE = 2 / 3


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
        deviance = 2 * float(kl_div(contrast.size, split.expected))
        return Seen(families, replace(contrast, truth=truth, yield_deviance=deviance))


def _counts(rows: Ints, values: Floats, scale: float, size: int, noise: float) -> Contrast:
    """Return a contrast of ``size`` data rows, in which ``noise`` is the reference's variance."""
    size = max(size, 1)
    skew = SKEW_SHARE * (1 - noise / size)
    return Contrast(rows, values, (-scale, scale**2), size, size + noise, skew, counted=True)


def batch_factors(in_data: Ints, batches: Ints) -> Floats:
    """Return each row's weight when the reference is scaled to the data within each batch."""
    everything = np.bincount(batches)
    data = np.bincount(batches[in_data], minlength=len(everything))
    factors = -(data / np.maximum(everything - data, 1))[batches]
    factors[in_data] = (everything > data)[batches[in_data]]
    return factors


def _within_batches(in_data: Ints, batches: Ints) -> Contrast:
    a = batch_factors(in_data, batches)
    size, values = int(np.sum(a > 0)), np.column_stack([a, a**2])
    return _counts(np.arange(len(a)), values, 0.0, size, float(a @ a) - size)
