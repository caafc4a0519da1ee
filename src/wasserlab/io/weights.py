"""Event weights: those that a format declares are used, and none is ignored unasked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._checks import Floats
from .account import Log
from .guessing import weight_columns
from .options import InputOptions
from .points import Points
from .table import Table, as_floats

_WAY_OUT = "pass `event_weights=False` to count every event once"
_NANOAOD_WEIGHT = "genWeight"  # It keeps this name when it is saved in another format.


@dataclass
class Weighing:
    """Finds the event weights in each file of one input, and puts them in ``members["weight"]``.

    The method can weight its members if they are ``usable``. ``option`` is the keyword that would
    name their column, if any would, and the columns ``besides`` play another part.
    """

    options: InputOptions
    log: Log
    usable: bool
    option: str | None
    besides: Collection[str]
    _column: str = ""
    _is_guess: bool = False

    def apply(
        self, points: Points, table: Table, columns: Sequence[str], named: str | None
    ) -> None:
        """Weight the ``points`` of a table, unless a ``named`` column has done so."""
        named = named and table.find(named)
        declared = _declared(table)
        of_lists = columns[0] in table.lists
        if named and not of_lists and named != declared:
            return
        taken = {*columns, *table.meant_by(self.besides)}
        guesses = [name for name in weight_columns(table) if name not in taken]
        guesses.sort(key=lambda name: not are_unequal(as_floats(table.get(name))))
        column = declared or next(iter(guesses), None)
        if column is None or column in columns:
            return
        if not self.options.event_weights and column != named:
            self.log.note("weights-ignored", f"As asked, the weights in {column!r} were not used.")
        elif of_lists or self.options.rows:
            self._weight_members(points, table, column, is_guess=not declared)
        elif not named:
            self._weight_points(points, table, column, is_guess=not declared)

    def finish(self, points: Points, where: str) -> None:
        """Refuse unequal weights that cannot be used. Each file's may be equal, and the files differ."""
        if "weight" not in points.members:
            return
        weights = points.members.pop("weight").fillna(1).to_numpy()
        if self.usable and not self._is_guess:
            points.members["weight"] = weights
            self.log.note(
                "event-weights", f"The events of {where} are weighted by {self._column!r}."
            )
            self.log.left_out.pop(self._column, None)
        elif are_unequal(weights):
            found = _described(where, self._column, weights)
            if not self.usable:
                raise ValueError(
                    f"{found}, and this method cannot weight events. Use `wasserlab compare`, "
                    f"which can, or {_WAY_OUT}"
                )
            use = f"rename the column to {_NANOAOD_WEIGHT!r}"
            if self.option:
                use = f"pass `{self.option}={self._column!r}`"
            raise ValueError(f"{found}; to use them, {use}, or else {_WAY_OUT}")

    def _weight_members(self, points: Points, table: Table, column: str, *, is_guess: bool) -> None:
        at = table.rows.get_indexer(pd.Index(points.members["row"]))
        if is_guess or not self.usable:
            weights = as_floats(table.get(column))[at]
        else:
            weights = self._checked(table, column)[at]
            points.weights[np.repeat(np.isnan(weights), points.sizes)] = np.nan  # To be dropped.
        if not np.isnan(weights).all():
            points.members["weight"] = weights
            self._column, self._is_guess = column, self._is_guess or is_guess

    def _weight_points(self, points: Points, table: Table, column: str, *, is_guess: bool) -> None:
        """Here the events are the points of a cloud, such as a whole file."""
        if not are_unequal(weights := as_floats(table.get(column))):
            return
        found = _described(table.source, column, weights)
        may_be_pt = is_guess and points.values.shape[1] == 2
        if (weights < 0).any() or (self.options.jets and not may_be_pt):
            raise ValueError(
                f"{found}, which the points of these clouds cannot have. Compare two single files "
                f"event by event, or {_WAY_OUT}"
            )
        if is_guess:
            raise ValueError(f"{found}; to use them, pass `weight={column!r}`, or else {_WAY_OUT}")
        rows = table.rows.get_indexer(pd.Index(points.rows))
        points.weights = self._checked(table, column)[rows]
        self.log.note("point-weights", f"The points are weighted by {column!r}.")
        self.log.left_out.pop(column, None)

    def _checked(self, table: Table, column: str) -> Floats:
        return table.numbers([column], allow_missing=self.options.drop_missing)[:, 0]


def are_unequal(weights: Floats) -> bool:
    """Whether weights differ by more than rounding, or are negative. Missing ones do not count."""
    known = weights[~np.isnan(weights)]
    return bool(len(known) and (known.min() < 0 or np.ptp(known) > 1e-6 * known.max()))


def _declared(table: Table) -> str | None:
    name = table.native_weight or (_NANOAOD_WEIGHT if _NANOAOD_WEIGHT in table.names else None)
    return f"{name}[0]" if name in table.lists else name  # Delphes keeps it in a list of one.


def _described(where: str, column: str, weights: Floats) -> str:
    found = f"{where} has unequal weights in {column!r}"
    negative = np.sum(weights < 0)
    return f"{found}, {negative:,} of them negative" if negative else found
