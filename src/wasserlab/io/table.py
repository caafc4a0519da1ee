"""An opened file: columns that are found by name, and what the format knows about them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from .._checks import MAX_MAGNITUDE, Floats, Ints
from .._remarks import Remark
from ..clouds import Clouds
from .names import COMPENSATED, antigen, channel_of, key, listing, raw_channel

LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_LOOKS_NUMERIC = r"\W{0,2}\d[\d\s.,'’]*([eEdD]\W?\d+)?\s*\S{0,3}"
_ELEMENT = re.compile(r"(.+)\[(\d+)\]")
# What a data frame from read_table keeps in its attrs, so that numeric_columns can use it.
_IN_ATTRS = ("source", "markers", "first_line", "decimal")


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """A file's columns, each of which holds one value or one list a row.

    Attributes
    ----------
    names, lists, load
        The columns, those of them that hold lists, and a function that returns one. Formats that
        store columns apart read each only when it is asked for.
    rows
        Each row's number in the file, from 0.
    unread
        The type of each column that cannot be used.
    repeated
        The columns that share their name with another. They may be passed over, but not used.
    remarks
        What the format had to assume, and what of that may be wrong.
    native_weight
        The column in which this format keeps an event's weight.
    first_line, decimal, written
        For text: the line of row 0, the decimal mark, and the columns to be kept, as written.
    markers, spillover, compensated
        For cytometry: what each channel measures, the keyword and text of the compensation matrix,
        and the channels that are compensated already. ``markers`` is None for other data.
    acquisition
        For cytometry: the "instrument", its "serial number", and the "voltage of" each channel.
    stored, stored_jets
        For our own clouds file, its clouds, and if they are aligned jets, each one's mass and pT.
    """

    names: tuple[str, ...]
    lists: frozenset[str]
    load: Callable[[str], pd.Series]
    rows: pd.Index
    source: str = "the table"
    unread: Mapping[str, str] = field(default_factory=dict)
    repeated: frozenset[str] = frozenset()
    remarks: Sequence[Remark] = ()
    native_weight: str | None = None
    first_line: int | None = None
    decimal: str = "."
    written: Mapping[str, pd.Series] = field(default_factory=dict)
    markers: Mapping[str, str] | None = None
    spillover: tuple[str, str] | None = None
    compensated: frozenset[str] = frozenset()
    acquisition: Mapping[str, str] = field(default_factory=dict)
    stored: Clouds | None = None
    stored_jets: Floats | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, **description: Any) -> Table:
        """Describe a data frame that is already in memory."""
        columns = {str(name): column for name, column in frame.items()}
        if len(columns) < frame.shape[1]:
            raise ValueError("two columns have the same name; give each its own")
        known = {name: frame.attrs[name] for name in _IN_ATTRS if name in frame.attrs}
        lists = frozenset(name for name, column in columns.items() if is_list(column))
        return cls(
            names=tuple(columns),
            lists=lists,
            load=columns.__getitem__,
            rows=frame.index,
            **known | description,
        )

    def frame(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """Return the named columns, or all, as a data frame."""
        found = self.names if names is None else map(self.usable, names)
        frame = pd.DataFrame({name: self.get(name) for name in found}, index=self.rows)
        known = {name: getattr(self, name) for name in _IN_ATTRS}
        notes = list(map(str, self.remarks))
        if skipped := [f"{name} ({kind})" for name, kind in self.unread.items() if not names]:
            notes.append(f"Skipped, because of their types: {listing(skipped)}.")
        frame.attrs = {k: v for k, v in known.items() if v is not None} | {"notes": notes}
        return frame

    def matches(self, name: str) -> list[str]:
        """The columns that ``name`` can mean. It may end in an index, as ``Jet_pt[0]`` does."""
        if name in self.names:
            return [name]
        if found := self._aliases.get(key(name)):
            return found
        if self.markers is not None and "::" in name:  # FlowJo's "FITC-A :: CD4" in another file.
            return self.matches(channel_of(name))
        element = _ELEMENT.fullmatch(name)
        return [f"{list_}[{element[2]}]" for list_ in self.matches(element[1])] if element else []

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        """Other spellings of each column. An earlier kind of spelling wins over a later one."""
        spellings = [{name: [key(name)] for name in self.names}]
        if self.markers is not None:
            bare = {name: key(raw_channel(name)) for name in self.names}
            spellings += [
                {name: [key(channel_of(name))] for name in self.names},
                {name: [b, f"comp-{b}", f"fjcomp-{b}", f"<{b}>"] for name, b in bare.items()},
                {name: [key(marker)] for name, marker in self.markers.items()},
                {name: _antigen_spellings(marker) for name, marker in self.markers.items()},
            ]
        aliases: dict[str, list[str]] = {}
        for kind in spellings:
            found: dict[str, list[str]] = {}
            for name, keys in kind.items():
                for alias in keys:
                    found.setdefault(alias, []).append(name)
            aliases = found | aliases
        return aliases

    def meant_by(self, names: Iterable[str | None]) -> set[str]:
        """The columns that any of the ``names`` can mean."""
        return {column for name in names if name for column in self.matches(name)}

    def find(self, name: str) -> str:
        """Return the table's own spelling of ``name``, or say why there is none."""
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{self.source}: {name!r} could be {listing(found)}; choose one")
        for column, kind in self.unread.items():
            if key(column) == key(name):
                raise ValueError(
                    f"{self.source}: column {column!r} holds {kind}, which cannot be used; "
                    "save it as numbers, or as one list of numbers a row"
                )
        close = get_close_matches(name, self.names, n=4) if len(self.names) > 12 else []
        has = listing(map(self.shown, dict.fromkeys([*close, *self.names])))
        raise ValueError(f"{self.source} has no column {name!r}; it has {has}")

    def usable(self, name: str) -> str:
        """As :meth:`find`, for a column whose values are to be used."""
        found = self.find(name)
        if self.repeated & {found, found.rpartition("[")[0]}:
            raise ValueError(
                f"{self.source} names {found.removesuffix(' (2)')} twice; give each column its own "
                "name, or do without it by naming the others with `columns`"
            )
        return found

    def marker(self, name: str) -> str | None:
        """What a channel measures, if the file says more than the channel's own name."""
        marker = (self.markers or {}).get(name, name)
        return (
            None if key(COMPENSATED.sub("", name)) == key(COMPENSATED.sub("", marker)) else marker
        )

    def shown(self, name: str) -> str:
        """A column's name, with its marker if it has one."""
        return f"{self.marker(name)} ({channel_of(name)})" if self.marker(name) else name

    def get(self, name: str) -> pd.Series:
        """Return a column. ``Jet_pt[0]`` gives each list's first value, missing if there is none."""
        name = self.find(name)
        element = _ELEMENT.fullmatch(name)
        if name in self.names or element is None:
            return self.load(name).rename(name)
        if element[1] not in self.lists:
            raise ValueError(f"{self.source}: {element[1]!r} holds no lists; drop the [index]")
        values, sizes = flatten(self.load(element[1]))
        long_enough = sizes > int(element[2])
        if len(sizes) > 1 and 0 < sizes.min() == sizes.max() <= int(element[2]):
            raise ValueError(
                f"{self.source} has no {name}: its lists hold {sizes[0]} values, "
                f"from {element[1]}[0] to {element[1]}[{sizes[0] - 1}]"
            )
        picked = np.full(len(self.rows), np.nan)
        picked[long_enough] = values[(np.cumsum(sizes) - sizes)[long_enough] + int(element[2])]
        return pd.Series(picked, index=self.rows, name=name)

    def flat(self, name: str) -> pd.Series:
        """Return a column's values, end to end if it holds lists."""
        return pd.Series(flatten(self.get(name))[0]) if name in self.lists else self.get(name)

    def single(self, name: str) -> pd.Series:
        """Return a column that must hold one value a row."""
        if (name := self.usable(name)) in self.lists:
            raise ValueError(
                f"{self.source}, column {name!r} holds a list in each row, where one value is "
                f"needed; write {name}[0] for the first of each list"
            )
        return self.get(name)

    def numbers(self, names: Sequence[str], *, allow_missing: bool = False) -> Floats:
        """Return columns as an (n, d) array, or say which cell is not a finite number."""
        found = [self.find(name) for name in names]
        if len(set(found)) < len(found):
            raise ValueError(f"the columns {listing(names)} name one column twice; name each once")
        numbers = np.empty((len(self.rows), len(found)))
        for j, name in enumerate(found):
            numbers[:, j] = self._numbers(self.single(name), allow_missing)
        return numbers

    def _numbers(self, column: pd.Series, allow_missing: bool) -> Floats:
        where = f"{self.source}, column {column.name!r}"
        if column.dtype.kind in "mMc":
            raise ValueError(f"{where} holds {column.dtype} values, not real numbers")
        cells = column
        if pd.api.types.is_string_dtype(column):
            cells = column.str.replace("−", "-")
            if self.decimal == ",":
                # Here a point separates thousands, or is a mistake; either way it must not parse.
                cells = cells.str.replace(".", "?").str.replace(",", ".")
        values = as_floats(cells)
        empty = column.isna().to_numpy()
        bad = ~(np.abs(values) < MAX_MAGNITUDE) & ~(empty & allow_missing)
        if not bad.any():
            return values
        row = int(bad.argmax())
        where += f", {self.place(row)}"
        if empty[row] and column.name not in self.names:
            name = str(column.name).rpartition("[")[0]
            sizes = flatten(self.load(name))[1]
            cure = "pass `drop_missing=True` to leave out such rows"
            if empty.all():
                cure = f"the longest list holds {sizes.max()}, and they are counted from 0"
            raise ValueError(f"{where}: no value in a list of {sizes[row]}; {cure}")
        if empty[row]:
            raise ValueError(f"{where}: no value (NaN); fill it in, or pass `drop_missing=True`")
        cell = str(column.iloc[row])
        cure = "correct it, or leave the column out with `columns`"
        if re.fullmatch(r"[-+]?[\d\s.,'’]*[\s.,'’][\d\s.,'’]*", cell):
            cure = "name the decimal mark with `decimal`, or remove any thousands separators"
        raise ValueError(f"{where}: {cell!r} is not a finite number; {cure}")

    def place(self, position: int) -> str:
        """Where a row is, as the file's owner would look for it."""
        row = self.rows[position]
        return f"row {row}" if self.first_line is None else f"line {self.first_line + row}"


def _antigen_spellings(marker: str) -> list[str]:
    """CD45-RA may be asked for as CD45RA or as CD45-RA."""
    name = antigen(marker)
    written = re.search("[-_ ]?".join(map(re.escape, name)), key(marker))
    return list({name, written[0] if written else name})


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to be numbers. A few bad cells must be reported, not skipped."""
    if is_list(column) or pd.api.types.is_bool_dtype(column) or column.dtype.kind == "c":
        return False
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    if not pd.api.types.is_string_dtype(column.dtype):
        return False
    cells = column.dropna().head(1000).astype(str).str.strip()
    return bool(len(cells) and cells.str.fullmatch(_LOOKS_NUMERIC).mean() >= 0.5)


def numeric_columns(
    table: pd.DataFrame, names: Sequence[str], *, allow_missing: bool = False
) -> Floats:
    """Return the named columns as an (n, d) array, or say which cell is not a finite number.

    With ``allow_missing``, empty cells become NaN. Text is always an error.
    """
    return Table.of(table).numbers(names, allow_missing=allow_missing)


def as_floats(column: pd.Series) -> Floats:
    """Return a column's numbers unchecked, with NaN for whatever is none."""
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def list_column(values: ArrayLike, sizes: ArrayLike) -> Any:
    """Make a column of lists from their values end to end and their lengths."""
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    return pd.arrays.ArrowExtensionArray(pa.LargeListArray.from_arrays(offsets, pa.array(values)))


def holds_numbers(kind: pa.DataType) -> bool:
    """Whether an Arrow type is a plain number or a truth value."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def is_list(column: pd.Series) -> bool:
    """Whether a column holds a list of numbers in each row."""
    kind = getattr(column.dtype, "pyarrow_dtype", None)
    return isinstance(kind, LIST_TYPES) and holds_numbers(kind.value_type)


def flatten(column: Any) -> tuple[NDArray[Any], Ints]:
    """Return a list column's values end to end, and the length of each list."""
    lists = pa.array(column)
    return np.asarray(pc.list_flatten(lists)), lengths(lists)


def lengths(lists: pa.Array) -> Ints:
    """Return the length of each Arrow list; a missing list is empty."""
    return np.asarray(pc.list_value_length(lists).fill_null(0), dtype=np.int64)
