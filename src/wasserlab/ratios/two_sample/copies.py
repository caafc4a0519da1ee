"""Events that occur more than once within a sample, and how much they inflate the statistic.

Toys take events to be independent. A sample that holds each event twice fluctuates as one of half
its size does, and that doubles t. Discrete values repeat too, but they repeat across the two
samples as readily as within one. So copies are recognised as repeated events that are confined to
one sample more often than chance allows. Events that the two samples *share* more often than chance
allows do the opposite, and make them agree too well.

Copies need not be exact. Events are compared on a grid, whose cells are as wide as the jitter needs.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from ..._scale import Scale
from ..._screening.repeats import row_hashes

_BEYOND_CHANCE = 3.5  # In standard deviations.
_CELLS = 0.3 / 3.0 ** np.arange(14)  # The grids' widths, in standard deviations.
_GRID_DIMENSIONS = 4  # In more, jitter would carry most copies across the edge of a cell.
_NOTABLE_SHARE = 0.03  # Near copies of fewer events than this are not looked for.
_PLATEAU = 1.5
_ROWS_A_VALUE, _COMMON_VALUES, _DEPENDENCE = 10, 0.3, 10


@dataclass(frozen=True, eq=False)
class Tally:
    """A sorted hash of each distinct event of a sample, and how often the event occurs."""

    keys: NDArray[np.uint64]
    counts: Ints

    @classmethod
    def of(cls, rows: Floats) -> Tally:
        return cls(*np.unique(row_hashes(rows), return_counts=True))

    @cached_property
    def pairs(self) -> float:
        """The number of pairs of equal events."""
        return float(self.counts @ (self.counts - 1) / 2)

    def count(self, keys: NDArray[np.uint64]) -> Ints:
        """Return how often each of the ``keys`` occurs here, which may be never."""
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.counts[at], 0)


class Repeats:
    """Tallies the rows of a reference, and of any data beside it, exactly and on each grid."""

    def __init__(self, reference: Floats) -> None:
        self._reference, self._scale = reference, Scale.of(reference)
        self._tallies: dict[float, Tally] = {}
        d = reference.shape[1]
        axes = np.linalg.qr(np.random.default_rng(0).normal(size=(d, d)))[0]
        self._axes = axes[:, :_GRID_DIMENSIONS]

    def tallies(self, data: Floats) -> tuple[Tally, Tally]:
        """Tally both samples, so that near copies count as one event.

        Among independent events, a grid three times as wide brings at least three times as many
        pairs into one cell. Near copies show as a number of pairs that stays level.
        """
        exact = self._on_grid(data, 0)
        exact_pairs, grids, near = _pairs(*exact), [], []
        notable = _NOTABLE_SHARE * np.array([len(self._reference), len(data), len(data)]) + 10
        for cell in _CELLS:
            tallies = self._on_grid(data, cell)
            pairs = _pairs(*tallies) - exact_pairs
            if not np.any(pairs > notable):
                break
            grids.append(tallies)
            near.append(pairs)
        # The most level step has nearly all the copies in one cell, and the fewest chance pairs.
        rises = {
            i: wide.sum() / narrow.sum()
            for i, (wide, narrow) in enumerate(pairwise(near))
            if np.any((narrow > notable) & (wide < _PLATEAU * narrow))
        }
        return grids[min(rises, key=rises.__getitem__)] if rises else exact

    def _on_grid(self, data: Floats, cell: float) -> tuple[Tally, Tally]:
        def tally(rows: Floats) -> Tally:
            return Tally.of(np.round(self._scale.apply(rows) @ self._axes / cell) if cell else rows)

        if cell not in self._tallies:
            self._tallies[cell] = tally(self._reference)
        return self._tallies[cell], tally(data)


def _pairs(reference: Tally, data: Tally) -> Floats:
    """Count the pairs of equal events within the reference, within the data, and between them."""
    return np.array([reference.pairs, data.pairs, data.counts @ reference.count(data.keys)])


def are_categories(reference: Floats, data: Floats) -> bool:
    """Whether rows repeat because every column takes few values, and not because they are copies.

    Such a column holds whole numbers, or values that both samples have. Copies would repeat as whole
    rows far more often than their columns' values explain.
    """
    both, chance = np.concatenate([reference[:: 1 + len(reference) // (5 * len(data))], data]), 1.0
    for column, in_reference, in_data in zip(both.T, reference.T, data.T, strict=True):
        values, counts = np.unique(column, return_counts=True)
        if len(values) > len(both) / _ROWS_A_VALUE:
            return False
        if np.any(values % 1) and np.isin(in_data, in_reference).mean() < _COMMON_VALUES:
            return False
        chance *= float(counts @ counts) / len(both) ** 2
    return bool(Tally.of(both).pairs < _DEPENDENCE * chance * len(both) ** 2 / 2)


def shared_events(reference: Tally, data: Tally) -> float:
    """Return the share of the smaller sample that repeats the other's events beyond chance, or 0."""
    small, large = sorted((reference, data), key=lambda each: each.counts.sum())
    # By chance, an event finds its like in the larger sample as often as that sample's own do. Only
    # values that are single there are counted, since those are not discrete and common.
    found = np.sum(large.count(small.keys) == 1)
    chance = 2 * np.sum(large.counts == 2) * small.counts.sum() / large.counts.sum()
    if found - chance < 2 * _BEYOND_CHANCE * np.sqrt(chance) + 1:
        return 0.0
    return float((found - chance) / small.counts.sum())


@dataclass(frozen=True)
class Inflation:
    """The factor by which copies raise the variance of the difference: ``overall``, and ``local``.

    If one sample has more copies than the other, a small region can owe most of its noise to that one.
    ``in_data`` is the data's own factor over the reference's.
    """

    overall: float = 1.0
    local: float = 1.0
    in_data: float = 1.0


def design_effect(reference: Tally, data: Tally, reference_size: float) -> Inflation:
    """Return the factors by which copies inflate the variance of the samples' difference.

    They are 1 if there are no more copies than chance explains. ``reference_size`` is the reference's
    effective size, which sets its part of that variance.
    """
    keys = np.union1d(reference.keys[reference.counts > 1], data.keys)
    counts = np.array([reference.count(keys), data.count(keys)])
    counts = counts[:, counts.sum(axis=0) > 1]
    repeats = counts.sum(axis=0)
    sizes = np.array([reference.counts.sum(), data.counts.sum()])
    # A row for each sample: whether it holds all repeats of an event, and the chance of that.
    confined = counts == repeats
    chance = (sizes / sizes.sum())[:, None] ** repeats
    either = confined.sum(axis=0), chance.sum(axis=0)
    if not (_beyond_chance(*either) or _beyond_chance(confined[1], chance[1])):
        return Inflation()
    # The events that occur in both samples show how many of the confined ones are so by chance.
    by_chance = ~confined.any(axis=0) * chance / (1 - chance.sum(axis=0))
    pairs_of_copies = np.maximum((confined - by_chance) @ (repeats * (repeats - 1)), 0)
    inflation = 1 + pairs_of_copies / sizes
    overall = float(np.average(inflation, weights=[1 / reference_size, 1 / sizes[1]]))
    return Inflation(overall, min(float(inflation.max()), overall**2), inflation[1] / inflation[0])


def _beyond_chance(happened: NDArray[np.bool_] | Ints, chance: Floats) -> bool:
    # The 1 keeps a few piles of equal events, which may well be the signal, from counting.
    spread = np.sqrt(1 + chance @ (1 - chance))
    return bool(happened.sum() - chance.sum() > _BEYOND_CHANCE * spread)
