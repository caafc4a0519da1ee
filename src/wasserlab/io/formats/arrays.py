"""NumPy files, and plain arrays from any source. Short clouds are padded with zeros."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..._checks import affordable
from ..._columns import default_names
from ..._remarks import note
from ..limits import check_points
from ..names import listing
from ..store import CLOUDS, clouds_in, kind_of
from ..table import Table, list_column

_ENERGYFLOW = ("pt", "y", "phi", "pid")
_PHOTON = 22


def read_numpy(path: Path, name: str | None) -> Table:
    """Read one array of a NumPy file, or our own clouds file."""
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(stored, np.ndarray):
        return array_table(stored)
    with stored:
        if "header" in stored and ("sizes" in stored or kind_of(path)):
            return _own_file(path)
        name = only_one(name or ("X" if "X" in stored else None), stored.files, "arrays")
        array = _inflated(stored, name)
        labelled = name == "X" and "y" in stored and _shape(stored, "y") == array.shape[:1]
        names = _ENERGYFLOW if name == "X" and _ends_in_particle_codes(array) else ()
        return array_table(array, names, **({"label": _inflated(stored, "y")} if labelled else {}))


def _shape(archive: Any, name: str) -> tuple[int, ...]:
    with archive.zip.open(f"{name}.npy") as member:
        if npy.read_magic(member) == (1, 0):
            return npy.read_array_header_1_0(member)[0]
        return npy.read_array_header_2_0(member)[0]


def _inflated(archive: Any, name: str) -> NDArray[Any]:
    """A small archive may hold a huge array, so its size is checked before it is read."""
    _check_shape(_shape(archive, name))
    affordable(archive.zip.getinfo(f"{name}.npy").file_size / 8, f"the array {name!r}", "split it")
    return archive[name]


def _check_shape(shape: tuple[int, ...]) -> None:
    check_points(math.prod(shape[: max(1, len(shape) - 1)]))


def _ends_in_particle_codes(array: NDArray[Any]) -> bool:
    """EnergyFlow's jets end in each particle's PDG code, and every sample of jets has photons."""
    if array.ndim != 3 or array.shape[2] != len(_ENERGYFLOW) or array.dtype.kind != "f":
        return False
    return bool((array[..., 3] % 1 == 0).all() and (array[..., 3] == _PHOTON).any())


def only_one(name: str | None, present: Sequence[str], what: str) -> str:
    """Return the named tree, key or array of a file, or its only one."""
    if name is None and len(present) == 1:
        return present[0]
    if name is None or name not in present:
        asked = "" if name is None else f" and none called {name!r}"
        cure = f"; choose with `tree` from {listing(present)}" if present else ""
        raise ValueError(f"it has {len(present)} {what}{asked}{cure}")
    return name


def array_table(array: Any, names: Sequence[str] = (), **more_columns: Any) -> Table:
    """Take an (n, d) array as rows, and a (clouds, points, d) array as list columns."""
    _check_shape(array.shape)
    if array.dtype.names and array.ndim == 1:
        records = np.asarray(array, array.dtype.newbyteorder("="))
        return Table.of(pd.DataFrame({n: _field(records[n]) for n in array.dtype.names}))
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3:
        raise ValueError(
            f"it holds {array.dtype} values of shape {array.shape}; "
            "save numbers of shape (rows, d) or (clouds, points, d)"
        )
    array = np.asarray(array)[:, None] if array.ndim == 1 else np.asarray(array)
    names = list(names or default_names(array.shape[-1]))
    if array.ndim == 2:
        return Table.of(
            pd.DataFrame(array.astype(np.float64), columns=names).assign(**more_columns)
        )
    said = "Points that are zero in every column are padding, and were left out."
    return Table.of(unpadded(array, names).assign(**more_columns), remarks=[note("padding", said)])


def _field(values: NDArray[Any]) -> Any:
    if values.ndim > 1:
        return list_column(values.ravel(), np.full(len(values), math.prod(values.shape[1:])))
    return np.char.decode(values) if values.dtype.kind == "S" else np.array(values)


def unpadded(array: NDArray[Any], names: Sequence[str]) -> pd.DataFrame:
    """Turn a (clouds, points, d) array into list columns, without its all-zero points."""
    real = (array != 0).any(axis=2)
    sizes, native = real.sum(axis=1), array.dtype.newbyteorder("=")
    columns = (array[:, :, j][real].astype(native, copy=False) for j in range(array.shape[2]))
    return pd.DataFrame({n: list_column(c, sizes) for n, c in zip(names, columns, strict=True)})


def _own_file(path: Path) -> Table:
    """The columns take the names and markers that they had in the files first read."""
    archive = CLOUDS.load(path)
    clouds, settings = clouds_in(archive), archive.fields["settings"]
    coordinates = () if clouds.recipe.particles else clouds.recipe.coordinates
    names = [each.column for each in coordinates] or clouds.columns
    lists = (list_column(values, clouds.sizes) for values in clouds.all_points.T)
    frame = pd.DataFrame({"cloud name": clouds.names, **dict(zip(names, lists, strict=True))})
    frame["point weight"] = list_column(clouds.all_masses, clouds.sizes)
    simulated = f"{path.name} was simulated with {settings.get('generator')}."
    return Table.of(
        frame,
        stored=clouds,
        stored_jets=archive.arrays.get("jets"),
        remarks=[note("simulated", simulated)] if settings.get("simulated") else [],
        markers={each.column: each.marker for each in coordinates if each.marker} or None,
        compensated=frozenset(each.column for each in coordinates if each.compensated),
    )
