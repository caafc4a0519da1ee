"""HDF5 files: tables written by pandas, and plain arrays written by h5py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._remarks import note
from ..limits import check_points
from ..names import key
from ..particles import particle_columns
from ..table import Table, list_column
from .arrays import array_table, only_one, unpadded
from .hdf_nodes import Nodes, check_size
from .hdf_pandas import StoredFrame, stored_frame

_TOP_TAGGING = ("E", "PX", "PY", "PZ")
_ROWS_AT_ONCE = 20_000


def read_hdf(path: Path, name: str | None, columns: Sequence[str]) -> Table:
    """Read one table or array. Arrays of one length, side by side, are a table too."""
    import h5py
    import hdf5plugin  # noqa: F401  It gives h5py the Blosc compression.

    name = name and name.strip("/")
    with h5py.File(path, "r") as file:
        nodes = Nodes(file)
        frames = [at for at, group in nodes.groups.items() if "pandas_type" in group.attrs]
        frames = [at for at in frames if "/meta/" not in at]  # pandas' lists of categories.
        if frames:
            stored = stored_frame(nodes, only_one(name, frames, "tables written by pandas"))
            return Table.of(_frame(stored), unread=stored.unread)
        arrays, unread = _inside(name, nodes.arrays), _inside(name, nodes.unread)
        shapes = {array.shape for array in arrays.values()}
        if len(arrays) > 1 and len(shapes) == 1 and len(shape := tuple(shapes.pop() or ())) == 1:
            check_points(shape[0])
            check_size(*arrays.values())
            fields = [(field, array.dtype) for field, array in arrays.items()]
            records = np.rec.fromarrays(list(arrays.values()), dtype=fields)
            return replace(array_table(records), unread=unread)
        if coordinates := _coordinates(arrays, columns):
            return _one_array_a_quantity(arrays, coordinates, unread)
        array = nodes.array(only_one(name, [*nodes.arrays, *nodes.unread], "arrays"))
        check_size(array)
        return array_table(array)


def _inside(group: str | None, nodes: Mapping[str, Any]) -> dict[str, Any]:
    prefix = f"{group}/" if group else ""
    return {at.removeprefix(prefix): node for at, node in nodes.items() if at.startswith(prefix)}


def _coordinates(arrays: Mapping[str, Any], columns: Sequence[str]) -> list[str]:
    """The matrices that each hold one quantity, for one cloud a row.

    Only names can tell these from tables of equal size, such as a training and a test set.
    """
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    asked = {key(column.partition("[")[0]) for column in columns}
    return [name for name in matrices if key(name) in asked] or particle_columns(matrices) or []


def _one_array_a_quantity(
    arrays: Mapping[str, Any], coordinates: list[str], unread: dict[str, str]
) -> Table:
    """Matrices become list columns, without the places at which all ``coordinates`` are zero."""
    shape = arrays[coordinates[0]].shape
    usable = {}
    for name, array in arrays.items():
        if array.shape == shape[:1] or (array.shape == shape and array.dtype.kind in "fiub"):
            usable[name] = array
        else:
            unread[name] = f"{array.dtype} values of shape {array.shape}, unlike {coordinates[0]}"
    check_size(*usable.values())
    values = {name: np.asarray(a, a.dtype.newbyteorder("=")) for name, a in usable.items()}
    real = np.zeros(shape, bool)
    for name in values.keys() & coordinates:
        real |= values[name] != 0
    sizes = real.sum(axis=1)
    check_points(sizes.sum())
    frame = pd.DataFrame(index=range(len(sizes)))
    for name, array in values.items():
        if array.ndim == 2:
            frame[name] = list_column(array[real], sizes)
        else:
            frame[name] = array if array.dtype.kind in "fiub" else np.char.decode(array.astype("S"))
    said = "Points that are zero in every coordinate are padding, and were left out."
    return Table.of(frame, unread=unread, remarks=[note("padding", said)])


def _frame(stored: StoredFrame) -> pd.DataFrame:
    """Read in pieces, because padding is most of a file of jets."""
    index = stored.index
    if not len(index):
        return pd.DataFrame()
    check_size(*stored.arrays, rows=_ROWS_AT_ONCE)
    parts = []
    for start in range(0, len(index), _ROWS_AT_ONCE):
        parts.append(_particle_lists(stored.rows(slice(start, start + _ROWS_AT_ONCE))))
        if parts[-1].shape[1] == len(stored.columns) - len(stored.unread):  # It has no padding.
            check_size(*stored.arrays)
    frame = pd.concat(parts, ignore_index=True)
    # An index that only counts the rows says nothing. Any other, such as (run, event), is data.
    counts = index.names == [None] and index.equals(frame.index)
    repeats_columns = set(index.names) <= set(frame.columns)
    return frame if counts or repeats_columns else frame.set_axis(index).reset_index()


def _particle_lists(table: pd.DataFrame) -> pd.DataFrame:
    """Recognise the top-tagging and LHC Olympics layouts."""
    width = table.shape[1]
    if all(f"{part}_0" in table for part in _TOP_TAGGING):
        slots = sum(f"E_{i}" in table for i in range(width))
        padded: list[Any] = [f"{part}_{i}" for i in range(slots) for part in _TOP_TAGGING]
        names: Sequence[str] = ("E", "px", "py", "pz")
    elif width in (2100, 2101) and list(table.columns) == list(range(width)):
        slots, padded, names = 700, list(range(2100)), ("pt", "eta", "phi")
        table = table.rename(columns={2100: "label"})
    else:
        return table
    array = table[padded].to_numpy().reshape(len(table), slots, len(names))
    return pd.concat([unpadded(array, names), table.drop(columns=padded)], axis=1)
