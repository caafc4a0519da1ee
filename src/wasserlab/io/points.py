"""From a table to points: which rows belong together, and what each cloud is called."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import Floats, Ints
from ..clouds import Clouds
from .account import Log
from .limits import check_points
from .names import listing, words_of
from .options import Requirements
from .table import Table, as_floats, flatten, is_numeric

if TYPE_CHECKING:
    from .recipe import Recipe

_EVENT_WORDS = {"event", "evt", "eventnumber", "eventid", "evtid", "entry", "jet", "id", "index"}
_RUN_NAMES = ("run", "runnumber", "runid", "runnum", "runno")
_LASTING_WORDS = {"patient", "subject", "donor", "sample", "tube", "file", "well", "mouse"}


@dataclass
class Points:
    """Members end to end, each a cloud or one row. Unlike ``Clouds``, they change in place.

    ``values``, ``weights`` and ``rows`` (the place in its file or list) have one entry a point.
    ``sizes``, ``members`` (name, file and first row) and ``carried``, the file's other columns that are
    wanted later, have one entry a member.
    """

    values: Floats
    weights: Floats
    rows: NDArray[np.int32]
    sizes: Ints
    members: pd.DataFrame
    carried: pd.DataFrame

    @classmethod
    def joined(cls, parts: Iterable[Points]) -> Points:
        """Put parts end to end. Growing in place, a large cohort is never in memory twice."""
        grown: list[NDArray[Any]] = []
        sizes, members, carried = [], [], []
        for part in parts:
            arrays: list[NDArray[Any]] = [part.values, part.weights, part.rows]
            grown = grown or [np.empty((0, *array.shape[1:]), array.dtype) for array in arrays]
            start = len(grown[0])
            check_points(start + len(part.values))
            for whole, array in zip(grown, arrays, strict=True):
                whole.resize((start + len(array), *array.shape[1:]), refcheck=False)
                whole[start:] = array
            sizes.append(part.sizes)
            members.append(part.members)
            carried.append(part.carried)
        values, weights, rows = grown
        frames = (pd.concat(each, ignore_index=True) for each in (members, carried))
        return cls(values, weights, rows, np.concatenate(sizes), *frames)

    def keep_points(self, kept: NDArray[np.bool_]) -> int:
        """Keep the points where ``kept`` is true, and return how many others there were."""
        if not kept.all():
            owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
            self.sizes = np.bincount(owner[kept], minlength=len(self.sizes))
            self.take(kept)
        return int(len(kept) - kept.sum())

    def take(self, at: NDArray[Any]) -> None:
        """Keep the points at some places, and leave it to the caller to set ``sizes``."""
        self.values, self.weights, self.rows = self.values[at], self.weights[at], self.rows[at]

    def drop(self, empty: NDArray[np.bool_]) -> int:
        """Forget the marked members, which have no points, and return how many there were."""
        self.sizes = self.sizes[~empty]
        self.members = self.members[~empty].reset_index(drop=True)
        self.carried = self.carried[~empty].reset_index(drop=True)
        return int(empty.sum())

    def shuffle(self, groups: Ints) -> None:
        """Put the numbered ``groups`` of members in an order that depends on their values alone.

        Groups are sorted by their sums, which rounding hardly moves, and then permuted in a fixed
        way, so that neighbours are not alike. The members' ``place`` keeps the order as read.
        """
        self.members["place"] = np.arange(len(groups))
        if not groups.any():
            return
        starts = np.cumsum(self.sizes) - self.sizes
        squares = np.einsum("ij,ij,i->i", self.values, self.values, self.weights)
        sums = (np.bincount(groups, np.add.reduceat(x, starts)) for x in (*self.values.T, squares))
        ranks = np.lexsort(list(sums)).argsort()
        order = np.random.default_rng(0).permutation(len(ranks))[ranks][groups].argsort(stable=True)
        self.sizes = self.sizes[order]
        rows = np.repeat(starts[order] - np.cumsum(self.sizes) + self.sizes, self.sizes)
        rows += np.arange(len(rows))
        for column in (*self.values.T, self.weights, self.rows):  # One at a time, to save memory.
            column[:] = column[rows]
        self.members = self.members.iloc[order].reset_index(drop=True)
        self.carried = self.carried.iloc[order].reset_index(drop=True)

    def as_clouds(self, columns: Sequence[str] | None) -> Clouds:
        """Check and wrap the arrays. Only views are frozen, so these can still be rescaled."""
        return Clouds.from_flat(
            self.values[:],
            self.sizes,
            weights=self.weights[:],
            names=self.members["name"].tolist(),
            columns=columns,
            copy=False,
        )


def group(
    table: Table,
    columns: Sequence[str],
    weight: str | None,
    recipe: Recipe,
    needs: Requirements,
    log: Log,
    name: str,
) -> Points:
    """Return a table's members: its rows, its rows of lists, its rows by id, or itself as ``name``.

    Each column that is carried along must be the same throughout a member. Of the doubtful ones,
    a member gets the mean. Missing values are NaN if the options allow them, and then a row that
    lacks a needed column counts as having no values.
    """
    options, weight = recipe.options, weight and table.find(weight)
    numeric = list(dict.fromkeys([*columns, *filter(None, [weight])]))
    if len(set(columns)) < len(columns):
        raise ValueError(f"the columns {listing(columns)} name one column twice; name each once")
    ids = options.id
    owner, names = _owners(table, ids, options.drop_missing)
    if columns[0] in table.lists and not options.rows:
        values, sizes = _from_lists(table, numeric)
        names = names[owner] if ids else table.rows
        first = np.flatnonzero(owner >= 0)
        values, names, sizes = values[np.repeat(owner >= 0, sizes)], names[first], sizes[first]
        owner = np.where(owner >= 0, np.arange(len(owner)), -1)
        places = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    else:
        if options.rows:
            owner, names = np.arange(len(table.rows)), table.rows
        elif ids:
            _refuse_merged_events(table, ids, owner, names)
        else:
            names = pd.Index([name])
        rows = np.argsort(owner, kind="stable")[np.sum(owner < 0) :]
        values = table.numbers(numeric, allow_missing=options.drop_missing)
        for column in needs.needed:
            if is_numeric(table.single(column)):
                table.numbers([column], allow_missing=options.drop_missing)
            elif (empty := table.single(column).isna()).any() and not options.drop_missing:
                raise ValueError(
                    f"{table.source}, column {column!r}, {table.place(int(empty.argmax()))}: no label; "
                    "fill it in, or pass `drop_missing=True`"
                )
            values[table.single(column).isna().to_numpy() & options.drop_missing] = np.nan
        values = values[rows] if ids else values
        sizes = np.bincount(owner[rows])
        first, places = rows[np.cumsum(sizes) - sizes], table.rows.to_numpy()[rows]
    log.dropped["rows with no id"] += int(np.sum(owner < 0))
    of_members = set(table.names) - table.lists - set(numeric if recipe.particles else ())
    wanted = [c for c in needs.wanted if of_members & set(table.matches(c))]
    doubtful = [c for c in recipe.doubtful if len(table.matches(c)) == 1 and c not in table.lists]
    carried = {c: _summary(table.get(c), owner, first) for c in doubtful}
    for column in (*needs.carry, *options.keep, *wanted, *needs.needed):
        carried[column] = _constant(table, column, owner, first, names)
    return Points(
        values=np.ascontiguousarray(values[:, : len(columns)]),
        weights=values[:, numeric.index(weight)].copy() if weight else np.ones(len(values)),
        rows=places.astype(np.int32),
        sizes=sizes,
        members=pd.DataFrame({"name": names, "file": table.source, "row": table.rows[first]}),
        carried=pd.DataFrame(carried, index=pd.RangeIndex(len(sizes))),
    )


def _from_lists(table: Table, numeric: Sequence[str]) -> tuple[Floats, Ints]:
    sizes = flatten(table.get(numeric[0]))[1]
    check_points(int(sizes.sum()))
    values = np.empty((sizes.sum(), len(numeric)))
    for j, name in enumerate(numeric):
        flat, own_sizes = (
            flatten(table.get(table.usable(name))) if name in table.lists else (None, None)
        )
        if own_sizes is None or not np.array_equal(own_sizes, sizes):
            raise ValueError(
                f"{table.source}: {name!r} does not have one value for each of {numeric[0]!r}; "
                "choose `columns` and `weight` that describe the same points"
            )
        values[:, j] = flat
    return values, sizes


def _owners(table: Table, ids: Sequence[str], drop_missing: bool) -> tuple[Ints, pd.Index]:
    """Number each row by its id, or −1 if it has none, and return the ids as names."""
    if not ids:
        return np.zeros(len(table.rows), dtype=np.int64), pd.Index([])
    columns = [table.single(name) for name in ids]
    complete = np.ones(len(table.rows), dtype=bool)
    for column in columns:
        if (missing := column.isna().to_numpy()).any() and not drop_missing:
            raise ValueError(
                f"{table.source}, column {column.name!r}, {table.place(int(missing.argmax()))}: no "
                "value says which cloud this belongs to; fill it in, or pass `drop_missing=True`"
            )
        complete &= ~missing
    if not complete.any():
        raise ValueError(f"every row of {table.source} lacks one of {listing(ids)}")
    owner = np.full(len(complete), -1)
    keys = pd.MultiIndex.from_arrays([_without_point(column[complete]) for column in columns])
    owner[complete] = pd.factorize(np.ravel_multi_index(keys.codes, keys.levshape))[0]
    distinct = keys[np.unique(owner[complete], return_index=True)[1]]
    return owner, pd.Index([":".join(map(str, parts)) for parts in distinct])


def _without_point(column: pd.Series) -> pd.Series:
    """A column of whole numbers is stored as floats if it has a gap; 7.0 is the event 7."""
    known = column.dropna()
    whole = column.dtype.kind == "f" and ((known % 1 == 0) & (known.abs() < 2**53)).all()
    return column.astype("Int64") if whole else column


def _refuse_merged_events(table: Table, ids: Sequence[str], owner: Ints, names: pd.Index) -> None:
    """Event numbers start again in each run or job, so alone they may join unrelated events."""
    words = {word for name in ids for word in words_of(name)}
    if not words & _EVENT_WORDS or words & _LASTING_WORDS:
        return
    known = owner >= 0
    for name in table.names:
        is_run = name not in table.lists and "".join(words_of(name)) in _RUN_NAMES
        if is_run and (mixed := table.get(name)[known].groupby(owner[known]).nunique() > 1).any():
            raise ValueError(
                f"in {table.source}, the rows of {names[mixed.argmax()]!r} differ in {name!r}, so "
                f"they are not one event; pass `id={[name, *ids]}`"
            )
    rows, owner = np.flatnonzero(known), owner[known]
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    again = starts[pd.Index(owner[starts]).duplicated()]
    # In a shuffled table too an id comes again, but its rows are neighbours only by chance.
    together = 1 - len(starts) / len(owner)
    chance = np.sum((np.bincount(owner) / len(owner)) ** 2)
    are_numbers = names.str.fullmatch(r"[\d:]+").all()
    if (
        len(again)
        and are_numbers
        and together > max(1 / 3, chance + 4 * np.sqrt(chance / len(owner)))
    ):
        raise ValueError(
            f"in {table.source}, {listing(ids)} {names[owner[again[0]]]} comes again at "
            f"{table.place(rows[again[0]])}, as if the numbers started anew. Add a column that tells "
            f"the parts apart to `id`; or if such rows do belong together, sort them by {listing(ids)}"
        )


def _constant(table: Table, name: str, owner: Ints, first: Ints, names: pd.Index) -> pd.Series:
    column = table.written.get(table.find(name), table.single(name))
    if len(first) == np.sum(owner >= 0):
        return _without_point(column.iloc[first].reset_index(drop=True))
    by_member = column[owner >= 0].groupby(owner[owner >= 0])
    if (mixed := by_member.nunique() > 1).any():
        raise ValueError(
            f"{table.source}: the rows of cloud {names[mixed.argmax()]!r} differ in {name!r}; "
            "a label, subject, batch or kept column must be the same throughout a cloud"
        )
    return _without_point(by_member.first())


def _summary(column: pd.Series, owner: Ints, first: Ints) -> pd.Series:
    if len(first) == np.sum(owner >= 0) or not (is_numeric(column) or column.dtype == bool):
        return column.iloc[first].reset_index(drop=True)
    return pd.Series(as_floats(column[owner >= 0])).groupby(owner[owner >= 0]).mean()
