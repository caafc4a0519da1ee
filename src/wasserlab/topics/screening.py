"""Leave out the events that are no measurements of their own: placeholders and duplicates.

Either kind can look like a narrow peak. Leaving out an event for the value of one jet keeps two
independent jets independent, so the remaining events can be analysed as usual.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats, Ints
from .._remarks import Remark, Remarks, caution, note, objection
from .._screening.extremes import describe_extremes, extremes, without_islands
from .._screening.repeats import Copies, piled_up, row_hashes
from .histograms import STRAY_JETS

Mask = NDArray[np.bool_]

_MOST_CHANCE_COPIES = 0.01  # Removing a larger share of real events would flatten the histogram.
_CELLS_PER_EVENT = 200  # On so fine a grid, under 1% of independent events share a cell.
_HARMLESS_COPIES = 0.02
_GRID_SHIFTS = (0.13, 0.63, 0.38, 0.88)  # As shares of a cell.


@dataclass(frozen=True)
class Screening:
    """Which events to keep, and a sentence on each kind of event that was found."""

    kept: Mask
    remarks: Remarks = ()

    def without(self, marked: Mask, remark: Remark) -> Screening:
        """Leave out the events with a mark in any column, among those kept so far."""
        kept = self.kept.copy()
        kept[self.kept] = ~marked.any(1)
        return Screening(kept, (*self.remarks, remark))


def without_extremes(pairs: Floats) -> Screening:
    """Leave out events with a value that a wide gap cuts off from all the ordinary values.

    A few such values do no harm in the outermost bins, and are kept.
    """
    screening = Screening(np.ones(len(pairs), bool))
    marked = extremes(pairs.reshape(-1, 1)).reshape(pairs.shape)
    low, high = without_islands(np.sort(pairs[~marked]))
    marked |= (pairs < low) | (pairs > high)
    if marked.sum() <= STRAY_JETS:
        return screening
    return screening.without(
        marked,
        note(
            "extreme-values",
            f"{_events_with(pairs, marked)} were left out, because such values lie far from all others "
            "and look like placeholders for missing measurements.",
        ),
    )


def pile_cautions(pairs: Floats) -> Remarks:
    """Name the piled-up values, for a method that cannot know whether to leave them out."""
    if not (piled := piled_up(pairs)).any():
        return ()
    return (
        caution(
            "piled-up",
            f"{_events_with(pairs, piled)} were kept, although jets pile up at exactly such a value. If "
            "it is a placeholder, drop those events, or it can come out as a topic of its own.",
        ),
    )


def screen(pairs: Floats, kinematics: Floats | None, names: Sequence[str] = ()) -> Screening:
    """Leave out events with extreme or piled-up values, and all but one copy of each duplicate.

    ``names`` are those of the kinematics' columns.
    """
    screening = without_extremes(pairs)
    if kinematics is not None and (unknown := extremes(kinematics[screening.kept])).any():
        text = (
            f"{unknown.any(1).sum():,} events were left out, because their kinematics look like "
            f"placeholders: {describe_extremes(kinematics[screening.kept], names)}."
        )
        screening = screening.without(unknown, note("extreme-kinematics", text))
    # Sorting each row also finds the copies in which the two jets are swapped.
    rows = (
        np.sort(pairs) if kinematics is None else np.hstack([np.sort(pairs), np.sort(kinematics)])
    )
    found = Copies.among(rows[screening.kept])
    copies = found.later
    if copies.any() and found.by_chance <= _MOST_CHANCE_COPIES * len(copies):
        # Of swapped copies, the one in pT order stays. The order of the rows has no say.
        rank = row_hashes(pairs) if kinematics is None else -kinematics[:, 0]
        screening = screening.without(
            _all_but_first(found.originals, rank[screening.kept])[:, None],
            note(
                "copies",
                f"{copies.sum():,} of {len(copies):,} events were left out as duplicates, because they "
                "repeat another event's values exactly and would be counted as independent evidence.",
            ),
        )
    elif copies.any():
        remark = objection(
            "copies",
            "Events repeat each other's values more often than rounding explains, so the sample "
            "seems to hold duplicates, which fake an excess. The values are too coarse to show "
            "which they are; remove them by event number.",
        )
        screening = Screening(screening.kept, (*screening.remarks, remark))

    values = pairs[screening.kept]
    if (piled := piled_up(values)).any():
        screening = screening.without(
            piled,
            note(
                "piled-up",
                f"{_events_with(values, piled)} were left out, because jets pile up at exactly such a "
                "value, as they do at a placeholder or at the limit of a detector's range.",
            ),
        )
    return _without_near_copies(screening, pairs, kinematics)


def _without_near_copies(
    screening: Screening, pairs: Floats, kinematics: Floats | None
) -> Screening:
    """Leave out events that were reused with small changes.

    A grid's borders part some copies, so it is shifted for as long as it finds any.
    """
    rows = (pairs if kinematics is None else np.hstack([pairs, kinematics]))[screening.kept]
    near = np.zeros(len(rows), bool)
    for shift in _GRID_SHIFTS:
        if not (found := _near_copies(rows[~near], shift)).any():
            break
        near[~near] = found
    if not near.any():
        return screening
    text = (
        f"{near.sum():,} of {len(near):,} events were left out as near copies, because they almost "
        "repeat another event's values, far more often than independent events do."
    )
    return screening.without(near[:, None], note("near-copies", text))


def _near_copies(rows: Floats, shift: float) -> Mask:
    """Mark all events but one in each cell of a fine grid, if far too many share their cells."""
    if len(rows) < 2:
        return np.zeros(len(rows), bool)
    bins = round((_CELLS_PER_EVENT * len(rows)) ** (1 / rows.shape[1]))
    quantiles = np.quantile(np.sort(rows, axis=0), np.linspace(0, 1, bins + 1), axis=0)
    borders = quantiles[:-1] + shift * np.diff(quantiles, axis=0)
    index = np.column_stack([*map(np.searchsorted, borders.T, rows.T)]) % bins
    group = np.unique(row_hashes(index[:, 2:]), return_inverse=True)[1]

    def pairs_alike(key: Ints | int) -> NDArray:
        """Count, in each group of like kinematics, the pairs of events with the same key."""
        codes, sizes = np.unique(group * bins**2 + key, return_counts=True)
        return np.bincount(codes // bins**2, sizes * (sizes - 1) / 2)

    first, second = index[:, 0], index[:, 1]
    cell = first * bins + second
    by_chance = np.sum(pairs_alike(first) * pairs_alike(second) / np.maximum(pairs_alike(0), 1))
    # A large signal or a correlation raises the number of pairs too, but not by this factor.
    if pairs_alike(cell).sum() <= 4 * by_chance + _HARMLESS_COPIES * len(rows) + 10:
        return np.zeros(len(rows), bool)
    return _all_but_first(group * bins**2 + cell, row_hashes(rows))


def _all_but_first(group: Ints, rank: NDArray) -> Mask:
    """Mark the events of each group, except the one of lowest rank."""
    order, marked = np.lexsort((rank, group)), np.zeros(len(group), bool)
    marked[order[1:]] = np.diff(group[order]) == 0
    return marked


def _events_with(pairs: Floats, marked: Mask) -> str:
    """Begin a sentence with the number of events that hold the marked values, and name these."""
    distinct, copies = np.unique(pairs[marked], return_counts=True)
    shown = " or ".join(f"{value:g}" for value in distinct[np.argsort(-copies, kind="stable")[:3]])
    others = " or the like" if len(distinct) > 3 else ""
    return f"{marked.any(1).sum():,} of {len(pairs):,} events, with a jet at {shown}{others},"
