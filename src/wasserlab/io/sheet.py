"""A sheet: a table with one row a cloud, which is joined to the clouds by their names.

Labels come from one. They are known answers for judging a result, and never meet the coordinates.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .formats import FORMATS, open_table
from .names import key, listing
from .options import InputOptions, PathLike
from .table import Table

_ENDINGS = tuple(ending for endings in FORMATS.values() for ending in endings)
_LABEL_COLUMN = re.compile(r"label|condition|diagnosis|class|signal|status|truth|anomal")
_NORMAL = {"0", "false", "no", "normal", "healthy", "control", "background", "bkg", "qcd"}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A small table whose cells are kept as they are written."""

    table: Table

    @classmethod
    def open(cls, path: PathLike, encoding: str = "utf-8") -> Sheet:
        """Read the whole file."""
        with open_table(path, InputOptions(encoding=encoding), text=None) as table:
            return cls(Table.of(table.frame([n for n in table.names if n not in table.lists])))

    def join(
        self, names: Sequence[str], *, ids: Sequence[str] = (), besides: Collection[str] = ()
    ) -> tuple[list[list[int]], list[str]]:
        """Return the positions of each cloud's rows, and the columns that hold the names.

        The names are in the columns ``ids`` if the sheet has them, and else in the one column,
        other than those ``besides``, that holds them.
        """
        table = self.table
        for known in (ids, ["name"]):
            if known and all(map(table.matches, known)) and not set(known) & set(besides):
                cells = zip(*map(table.get, known), strict=True)
                if any(
                    rows := _look_up(
                        names,
                        [
                            ":".join(map(comparable if len(known) > 1 else str, row))
                            for row in cells
                        ],
                    )
                ):
                    return rows, [table.find(name) for name in known]
        joins = {c: _look_up(names, table.get(c)) for c in table.names if c not in besides}
        # A column that gives each cloud a row of its own beats one, such as a tube's number, that
        # only happens to hold some of the names.
        found = {c: sum(len(rows) == 1 for rows in join) for c, join in joins.items()}
        best = max(joins, key=lambda c: (found[c], sum(map(bool, joins[c]))), default=None)
        if best is None or not any(joins[best]):
            raise ValueError(
                f"no column of {table.source} holds the clouds' names, which are {listing(names, 4)}"
            )
        enough = 0 if _counts_rows(table.get(best)) else found[best] / 2
        if rivals := [c for c in joins if found[c] > enough and joins[c] != joins[best]]:
            raise ValueError(
                f"in {table.source}, the clouds' names could be those in {best!r} or in "
                f"{listing(map(repr, rivals))}, which would join different rows; "
                "call the right column “name”"
            )
        return joins[best], [best]


def comparable(value: object) -> str:
    """Make 0004.FCS, 4 and 4.0 equal, and ignore case and a final full stop."""
    text = key(value).rstrip(". ")
    text = next((text.removesuffix(end) for end in _ENDINGS if text.endswith(end)), text)
    return re.sub(r"^0*(\d+)([.,]0)?$", r"\1", text)


def _look_up(names: Sequence[str], cells: Collection[object]) -> list[list[int]]:
    """An exact match wins, so that Anna and ANNA can each have a row."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    wanted = set(names)
    for row, cell in enumerate(cells):
        if str(cell) in wanted:
            exact.setdefault(str(cell), []).append(row)
        else:
            path = (
                str(cell).replace("\\", "/").split("/")
            )  # A cell may give the file's folders too.
            for start in range(len(path)):
                loose.setdefault(comparable("/".join(path[start:])), []).append(row)
    return [exact.get(name, []) + loose.get(comparable(name), []) for name in names]


def _counts_rows(column: pd.Series) -> bool:
    """Whether a column could be the index that pandas or R writes, even after a shuffle."""
    return str(column.name).startswith(("unnamed ", "__index")) or (
        bool((np.diff(pd.to_numeric(column, errors="coerce")) == 1).all()) and len(column) > 2
    )


def labels_from_file(path: PathLike, names: Sequence[str], column: str | None) -> list[Any]:
    """Look up each cloud in a table of names and labels; None where it has no label."""
    sheet = Sheet.open(path)
    return labels_in(sheet, label_column(sheet, column), names)


def label_column(sheet: Sheet, asked: str | None) -> str:
    """The column that is asked for, or that its name or being the second of two marks as the label."""
    table = sheet.table
    if asked:
        return table.find(asked)
    likely = [name for name in table.names if _LABEL_COLUMN.search(key(name))]
    if len(likely) == 1 or len(table.names) == 2:
        return likely[0] if len(likely) == 1 else table.names[1]
    raise ValueError(
        f"say with `label` which column of {table.source} is the label: {listing(table.names)}"
    )


def labels_in(
    sheet: Sheet,
    column: str,
    names: Sequence[str],
    ids: Sequence[str] = (),
    not_on: Collection[str] = (),
) -> list[Any]:
    """Return each cloud's label, or None. The names may not come from a column in ``not_on``."""
    found, (first, *_) = sheet.join(names, ids=ids, besides=[column])
    if key(first) in map(key, not_on) and not first.startswith("unnamed "):
        raise ValueError(
            f"{sheet.table.source} goes by {first!r}, but the rows go by their number in the file; "
            f"pass `id={first!r}` in place of `rows`"
        )
    cells = sheet.table.get(column).to_numpy(object, na_value=None)
    labels = []
    for name, rows in zip(names, found, strict=True):
        given = {comparable(cells[row]): cells[row] for row in rows if cells[row] is not None}
        if len(given) > 1:
            raise ValueError(f"{sheet.table.source} gives {name!r} several labels; keep one")
        labels.append(next(iter(given.values()), None))
    return labels


def as_truth(
    labels: Sequence[Any], positive: str | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return which clouds are anomalous, and which have a label at all."""
    words = np.array([comparable(label) for label in labels])
    known = ~np.isin(words, ["", "none", "nan", "na", "<na>", "n/a", "unknown", "?", "-"])
    present = sorted(set(words[known]))
    if positive is not None:
        if comparable(positive) not in present:
            raise ValueError(f"no label is {positive!r}; the labels are {listing(present)}")
        return words == comparable(positive), known
    if not _NORMAL & set(present):
        raise ValueError(f"say with `positive` which label marks an anomaly: {listing(present)}")
    return known & ~np.isin(words, list(_NORMAL)), known
