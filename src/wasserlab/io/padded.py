"""NumPy and HDF5 files, in which short jets are padded with zeros to a common length."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .columns import list_column, listing
from .limits import check_points
from .store import load_clouds, read_settings

_ENERGYFLOW = ("pt", "y", "phi", "pid")
_TOP_TAGGING = ("E", "PX", "PY", "PZ")
_HDF_ROWS = 20_000


def read_numpy(path: Path, name: str | None) -> pd.DataFrame:
    """Read an (n, d) array as rows, and a (clouds, points, d) array as list columns."""
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(stored, np.ndarray):
        return _from_array(stored)
    with stored:
        if "header" in stored and "sizes" in stored:
            return _from_own_file(path)
        name = name or ("X" if "X" in stored else None)
        name = only_one(name, stored.files, "arrays")
        array = stored[name]
        table = _from_array(array, _ENERGYFLOW if name == "X" else ())
        if name == "X" and "y" in stored and stored["y"].shape == (len(table),):
            table["label"] = stored["y"]
        return table


def only_one(name: str | None, present: Sequence[str], what: str) -> str:
    """Return the named tree, key or array of a file, or its only one."""
    if name is None and len(present) == 1:
        return present[0]
    if name is None or name not in present:
        asked = "" if name is None else f" and none called {name!r}"
        cure = f"; choose with --tree from {listing(present)}" if present else ""
        raise ValueError(f"it has {len(present)} {what}{asked}{cure}")
    return name


def _from_array(array: NDArray[Any], names: Sequence[str] = ()) -> pd.DataFrame:
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(np.array(array))
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3:
        raise ValueError(
            f"it holds {array.dtype} values of shape {array.shape}; "
            "save numbers of shape (rows, d) or (clouds, points, d)"
        )
    array = array[:, None] if array.ndim == 1 else array
    check_points(math.prod(array.shape[:-1]))
    if array.ndim == 2 or not 3 <= array.shape[-1] <= len(names):
        names = [f"x{j}" for j in range(array.shape[-1])]
    if array.ndim == 2:
        return pd.DataFrame(np.array(array, dtype=np.float64), columns=list(names))
    table = _unpadded(array, names)
    table.attrs["notes"] = ["Points that are zero in every column are padding, and were left out."]
    return table


def _unpadded(array: NDArray[Any], names: Sequence[str]) -> pd.DataFrame:
    real = (array != 0).any(axis=2)
    sizes = real.sum(axis=1)
    native = array.dtype.newbyteorder("=")
    return pd.DataFrame(
        {
            names[j]: list_column(array[:, :, j][real].astype(native, copy=False), sizes)
            for j in range(array.shape[2])
        }
    )


def _from_own_file(path: Path) -> pd.DataFrame:
    clouds = load_clouds(path)
    lists = {
        name: list_column(clouds.all_points[:, j], clouds.sizes)
        for j, name in enumerate(clouds.columns)
    }
    weights = list_column(clouds.all_masses, clouds.sizes)
    table = pd.DataFrame({"cloud name": clouds.names, **lists, "point weight": weights})
    if (settings := read_settings(path)).get("simulated"):
        table.attrs["notes"] = [f"{path.name} was simulated with {settings.get('generator')}."]
    table.attrs["roles"] = {"id": "cloud name", "weight": "point weight", "columns": clouds.columns}
    return table


def read_hdf(path: Path, name: str | None) -> pd.DataFrame:
    """Read a table written by pandas. It goes in pieces, because padding is most of a jet file."""
    parts: list[pd.DataFrame] = []
    with pd.HDFStore(path, mode="r") as store:
        present = [key.lstrip("/") for key in store if key != "/"]
        name = only_one(name and name.lstrip("/"), present, "tables written by pandas")
        for start in count(0, _HDF_ROWS):
            part = pd.DataFrame(store.select(name, start=start, stop=start + _HDF_ROWS))
            check_points(start + len(part))
            if len(part) or not parts:
                parts.append(_particle_lists(part.reset_index(drop=True)))
            if len(part) < _HDF_ROWS:
                break
    return pd.concat(parts, ignore_index=True)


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
    return pd.concat([_unpadded(array, names), table.drop(columns=padded)], axis=1)
