"""Parquet files, and any other columns that come as Arrow arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..limits import check_points
from ..names import numbered, repeated
from ..table import LIST_TYPES, Table, holds_numbers, lengths, list_column


def read_parquet(stream: IO[bytes]) -> Table:
    """Open a Parquet file without reading its columns."""
    file = pq.ParquetFile(stream)
    given = file.schema_arrow.names
    places = {name: j for j, name in enumerate(numbered(given))}

    def read(name: str) -> Any:
        j = places[name]
        return file.read([given[j]]).column(given[:j].count(given[j]))

    types = dict(zip(places, file.schema_arrow.types, strict=True))
    return arrow_table(types, read, file.metadata.num_rows, repeated=repeated(given))


def arrow_table(
    types: Mapping[str, pa.DataType], read: Callable[[str], Any], rows: int, **description: Any
) -> Table:
    """Describe columns that ``read`` returns on demand. A record's fields become ``record.field``."""
    check_points(rows)
    read = lru_cache(1)(read)
    paths, lists, unread = {}, set(), dict(description.pop("unread", {}))
    leaves = [leaf for top, kind in types.items() for leaf in _leaves((top,), 0, kind)]
    # A column called jet.pt may stand beside a record jet with the field pt.
    names = numbered(".".join(path) for path, _, _ in leaves)
    for name, (path, depth, kind) in zip(names, leaves, strict=True):
        if depth > 1 or (depth and not holds_numbers(kind)) or pa.types.is_nested(kind):
            unread[name] = "lists of " * depth + str(kind)
        else:
            paths[name] = path
            if depth:
                lists.add(name)

    def load(name: str) -> pd.Series:
        top, *fields = paths[name]
        values, sizes = read(top), None
        while fields or isinstance(values.type, LIST_TYPES):
            if isinstance(values.type, LIST_TYPES):
                values, sizes = pc.list_flatten(values), lengths(values)
            else:
                values = pc.struct_field(values, [fields.pop(0)])
        if sizes is not None:
            return pd.Series(list_column(values.to_numpy(zero_copy_only=False), sizes))
        if pa.types.is_integer(values.type) and values.null_count:
            return values.to_pandas(types_mapper=pd.ArrowDtype)  # Floats would merge long numbers.
        return (
            values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values
        ).to_pandas()

    return Table(
        names=tuple(paths),
        lists=frozenset(lists),
        load=load,
        rows=pd.RangeIndex(rows),
        unread=unread,
        **description,
    )


def _leaves(
    path: tuple[str, ...], depth: int, kind: pa.DataType
) -> Iterator[tuple[tuple[str, ...], int, pa.DataType]]:
    """Yield each innermost field's path, how many lists enclose it, and its type."""
    if isinstance(kind, LIST_TYPES):
        yield from _leaves(path, depth + 1, kind.value_type)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves((*path, field.name), depth, field.type)
    else:
        yield path, depth, kind
