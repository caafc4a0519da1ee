"""Find a table's columns by name, and turn them into checked numbers.

A table is a DataFrame whose columns hold one value or one list a row. Its ``attrs`` may hold
``source`` (the file, for messages), ``notes`` (what the reader assumed) and ``aliases``.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from .._checks import MAX_MAGNITUDE, Floats, Ints

# Whole words of a column's name that mark it as bookkeeping or as the answer.
_NOT_A_COORDINATE = re.compile(
    r"\b(time|timestamp|date|events?|evt|eventnumber|entry|run|lumi|luminosityblock|id|pid|pdgid"
    r"|index|idx|unnamed|labels?|class|target|truth\w*|signal|anomaly|is|ttv|process|condition"
    r"|diagnosis|patient|subject|sample|weights?)\b|^(gluon\d|w|jet|cloud)$"
)
_LOOKS_NUMERIC = r"\W{0,2}\d[\d\s.,'’]*([eEdD]\W?\d+)?\s*\S{0,3}"
_ELEMENT = re.compile(r"(.+)\[(\d+)\]")


def key(name: object) -> str:
    """A name without the case and spacing that people vary."""
    return " ".join(str(name).split()).casefold()


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    shown = [" ".join(str(name).split()) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def source_of(table: pd.DataFrame) -> str:
    """What to call the table in a message."""
    return str(table.attrs.get("source", "the table"))


def matches(table: pd.DataFrame, name: str) -> list[str]:
    """The columns that ``name`` can mean: exactly, in another case, or as an alias."""
    if name in table.columns:
        return [name]
    alike = [column for column in table.columns if key(column) == key(name)]
    return alike or list(table.attrs.get("aliases", {}).get(key(name), []))


def find_column(table: pd.DataFrame, name: str) -> str:
    """Return the table's own spelling of ``name``, which may end in an index: ``Jet_pt[0]``."""
    found = matches(table, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"{source_of(table)}: {name!r} could be {listing(found)}; choose one")
    if element := _ELEMENT.fullmatch(name):
        return f"{find_column(table, element[1])}[{element[2]}]"
    present = [str(column) for column in table.attrs.get("all_columns", table.columns)]
    close = get_close_matches(name, present, n=4) if len(present) > 12 else []
    has = listing([*close, *(column for column in present if column not in close)])
    raise ValueError(f"{source_of(table)} has no column {name!r}; it has {has}")


def stem(name: str) -> str:
    """The key of the column that a name refers to, without any index."""
    element = _ELEMENT.fullmatch(name)
    return key(element[1] if element else name)


def get_column(table: pd.DataFrame, name: str) -> pd.Series:
    """Return a column; ``Jet_pt[0]`` gives each list's first value, missing if there is none."""
    name = find_column(table, name)
    element = _ELEMENT.fullmatch(name)
    if name in table.columns or element is None:
        return table[name]
    if not is_list(table[element[1]]):
        raise ValueError(f"{source_of(table)}: {element[1]!r} holds no lists; drop the [index]")
    values, sizes = flatten(table[element[1]])
    long_enough = sizes > int(element[2])
    picked = np.full(len(table), np.nan)
    picked[long_enough] = values[(np.cumsum(sizes) - sizes)[long_enough] + int(element[2])]
    return pd.Series(picked, index=table.index, name=name)


def list_column(values: ArrayLike, sizes: ArrayLike) -> Any:
    """Make a column of lists from their values end to end and their lengths."""
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    return pd.arrays.ArrowExtensionArray(pa.LargeListArray.from_arrays(offsets, pa.array(values)))


def holds_lists(kind: pa.DataType) -> bool:
    """Whether an Arrow type is a list of plain numbers."""
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    return any(test(kind.value_type) for test in tests)


def is_list(column: pd.Series) -> bool:
    """Whether a column holds a list of numbers in each row."""
    return isinstance(column.dtype, pd.ArrowDtype) and holds_lists(column.dtype.pyarrow_dtype)


def flatten(column: pd.Series) -> tuple[NDArray[Any], Ints]:
    """Return a list column's values end to end, and the length of each list."""
    lists = pa.array(column)
    sizes = pc.list_value_length(lists).fill_null(0)
    return np.asarray(pc.list_flatten(lists)), np.asarray(sizes, dtype=np.int64)


def is_bookkeeping(name: str) -> bool:
    """Whether a name is that of a time, a counter, a weight or a label."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
    return bool(_NOT_A_COORDINATE.search(key(words)))


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to be numbers. A few bad cells must be reported, not skipped."""
    if is_list(column) or pd.api.types.is_bool_dtype(column):
        return False
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    if not pd.api.types.is_string_dtype(column.dtype):
        return False
    cells = column.dropna().head(1000).astype(str).str.strip()
    return bool(len(cells) and cells.str.fullmatch(_LOOKS_NUMERIC).mean() >= 0.5)


def default_columns(table: pd.DataFrame, *, besides: Iterable[str | None] = ()) -> list[str]:
    """The columns to use when none are named: numbers, except times, counters and labels."""
    taken = {find_column(table, name) for name in besides if name is not None}
    names = [name for name in table.columns if name not in taken and not is_bookkeeping(name)]
    chosen = [n for n in names if is_numeric(table[n]) and not _counts_or_flags(table[n])]
    if not chosen:
        raise ValueError(
            f"{source_of(table)} has no column that looks like a coordinate; "
            f"choose from {listing(table.columns)} with --columns"
        )
    return chosen


def _counts_or_flags(column: pd.Series) -> bool:
    """Catch a row number or a 0/1 label whose name gives nothing away."""
    if len(column) < 20 or not pd.api.types.is_numeric_dtype(column):
        return False
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return bool(((values == 0) | (values == 1)).all() or (np.diff(values) == 1).all())


def numeric_columns(
    table: pd.DataFrame, names: Sequence[str], *, allow_missing: bool = False
) -> Floats:
    """Return the named columns as an (n, d) array, or say which cell is not a finite number.

    With ``allow_missing``, empty cells become NaN. Text is always an error.
    """
    found = [find_column(table, name) for name in names]
    if len(set(found)) < len(found):
        raise ValueError(f"the columns {listing(names)} name one column twice; name each once")
    numbers = np.empty((len(table), len(found)))
    for j, name in enumerate(found):
        numbers[:, j] = _numbers(table, get_column(table, name), allow_missing)
    return numbers


def _numbers(table: pd.DataFrame, column: pd.Series, allow_missing: bool) -> Floats:
    where = f"{source_of(table)}, column {column.name!r}"
    if is_list(column):
        raise ValueError(
            f"{where} holds a list in each row, where one number is needed; "
            f"write {column.name}[0] for the first of each list"
        )
    if column.dtype.kind in "mMc":
        raise ValueError(f"{where} holds {column.dtype} values, not real numbers")
    cells = column
    if table.attrs.get("decimal") == "," and not pd.api.types.is_numeric_dtype(column):
        # Here a point separates thousands, or is a mistake; either way it must not parse.
        cells = column.str.replace(".", "?").str.replace(",", ".")
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    empty = column.isna().to_numpy()
    bad = ~(np.abs(values) < MAX_MAGNITUDE) & ~(empty & allow_missing)
    if not bad.any():
        return values
    row = int(bad.argmax())
    where += f", {place(table, row)}"
    if empty[row]:
        raise ValueError(f"{where}: no value (NaN); fill it in, or pass --drop-missing")
    cell = str(column.iloc[row])
    cure = "correct it, or leave the column out with --columns"
    if re.fullmatch(r"[-+]?[\d\s.,'’]*[\s.,'’][\d\s.,'’]*", cell):
        cure = "remove any thousands separators, and name the decimal mark with --decimal"
    raise ValueError(f"{where}: {cell!r} is not a finite number; {cure}")


def place(table: pd.DataFrame, row: int) -> str:
    """Where a row is, as the file's owner would look for it."""
    if "first_line" in table.attrs:
        return f"line {table.attrs['first_line'] + table.index[row]}"
    return f"row {table.index[row]}"
