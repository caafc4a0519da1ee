"""Our own files: NumPy archives and Parquet tables, each with a JSON header and no pickles."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike, NDArray

from .._checks import Floats
from ..clouds import Clouds, as_clouds, with_recipe
from .atomic import OutputFolder, whole_file
from .options import PathLike
from .recipe import Recipe

_PARQUET_KEY = b"wasserlab"
_USES = {
    "reference": "; a saved reference is for `wasserlab monitor`",
    "ratio": "; a saved ratio is for `wasserlab reweight --model`",
}
_DAMAGE = zipfile.BadZipFile, zlib.error, KeyError, EOFError, json.JSONDecodeError


@dataclass(frozen=True, eq=False)
class Archive:
    """What one of our .npz files holds. ``fields`` is its JSON header, with its ``version``."""

    fields: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    recipe: Recipe | None


@dataclass(frozen=True)
class Format:
    """A kind of file, such as "clouds", and the newest ``version`` of it, which is the one written."""

    kind: str
    version: int

    def save(
        self,
        path: PathLike,
        arrays: Mapping[str, ArrayLike],
        recipe: Recipe | None = None,
        **fields: Any,
    ) -> None:
        """Write an archive of ``arrays``, a ``recipe`` and JSON ``fields``, whole or not at all."""
        if recipe is not None:
            fields["recipe"] = asdict(recipe)
        stored: dict[str, Any] = {name: np.asarray(array) for name, array in arrays.items()}
        if objects := [name for name, array in stored.items() if array.dtype.hasobject]:
            raise TypeError(f"the arrays {objects} hold Python objects, which would be pickled")
        header = np.frombuffer(self.header(**fields), dtype=np.uint8)
        with whole_file(path) as file:
            np.savez_compressed(file, header=header, **stored)

    def load(self, path: PathLike, *, arrays: bool = True) -> Archive:
        """Read an archive that :meth:`save` wrote in this version or an earlier one."""
        try:
            with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
                fields = self.checked(archive["header"].tobytes(), path)
                stored = {n: archive[n] for n in archive.files if arrays and n != "header"}
            recipe = Recipe.from_json(fields.pop("recipe")) if "recipe" in fields else None
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or is not a wasserlab {self.kind} file ({error})"
            ) from None
        return Archive(fields, stored, recipe)

    def reserve(self, path: PathLike) -> None:
        """Refuse, before any work, to `save` over anything but an earlier file of this kind."""
        if Path(path).suffix.lower() != ".npz":
            raise ValueError(f"`save` writes a NumPy archive, so {path} must end in .npz")
        if os.path.lexists(path) and kind_of(path) != self.kind:
            raise ValueError(
                f"{path} exists and is no wasserlab {self.kind} file, so it is not replaced; "
                "give `save` another name"
            )
        OutputFolder(Path(path).parent)  # It refuses a folder that cannot be written.

    def header(self, **fields: Any) -> bytes:
        """Return the JSON header. NumPy's numbers and arrays among the fields become Python's."""
        fields = {"format": f"wasserlab.{self.kind}", "version": self.version, **fields}
        return json.dumps(fields, default=_listed).encode()

    def checked(self, stored: bytes, path: PathLike) -> dict[str, Any]:
        """Return the fields of a header, if it is of this kind and not too new."""
        header: dict[str, Any] = json.loads(stored)
        if (kind := _kind(header)) is None:
            raise ValueError(f"{path} was not written by wasserlab")
        if kind != self.kind:
            raise ValueError(
                f"{path} is a wasserlab {kind} file, and a {self.kind} file is needed"
                f"{_USES.get(kind, '')}"
            )
        if header["version"] > self.version:
            raise ValueError(
                f"{path} has format version {header['version']}, and this wasserlab reads up to "
                f"{self.version}; upgrade wasserlab"
            )
        return header


#: Version 2 adds the recipe to a clouds file, and version 3 adds normal scores to the recipe. Files
#: without a recipe are still written as version 1.
CLOUDS, EVENTS = Format("clouds", 3), Format("events", 1)


def save_clouds(
    clouds: Clouds, path: PathLike, *, settings: Mapping[str, Any] | None = None
) -> None:
    """Write ``clouds`` without loss, with any JSON ``settings`` that say how they were made.

    Clouds from :func:`read_clouds` are stored with their recipe, so that the file can serve as the
    reference for files that are read later.
    """
    clouds = as_clouds(clouds)
    recipe = None if clouds.recipe == Recipe.of_columns(clouds.columns) else clouds.recipe
    arrays = {"points": narrowed(clouds.all_points), "weights": narrowed(clouds.all_masses)}
    CLOUDS.save(
        path,
        arrays | {"sizes": clouds.sizes} | _measured(clouds),
        recipe,
        version=CLOUDS.version if recipe else 1,
        settings=dict(settings or {}),
        names=clouds.names,
        columns=clouds.columns,
    )


def _measured(clouds: Clouds) -> dict[str, Any]:
    """Aligning a jet changes its mass, so the mass and pT that it was read with are stored too."""
    if clouds.account is None or "mass" not in (members := clouds.account.members):
        return {}
    known = members[["mass", "pt"]].set_axis(members["name"].astype(str))
    if tuple(known.index) == clouds.names:
        return {"jets": known.to_numpy()}
    return {"jets": known.loc[list(clouds.names)].to_numpy()} if known.index.is_unique else {}


def load_clouds(path: PathLike) -> Clouds:
    """Read a file written by :func:`save_clouds`."""
    return clouds_in(CLOUDS.load(path))


def clouds_in(archive: Archive) -> Clouds:
    """Return the clouds in an archive of that kind."""
    points, sizes, weights = (archive.arrays[key] for key in ("points", "sizes", "weights"))
    names, columns = archive.fields["names"], archive.fields["columns"]
    clouds = Clouds.from_flat(
        points, sizes, weights=weights, names=names, columns=columns, copy=False
    )
    return with_recipe(clouds, archive.recipe or Recipe.of_columns(columns))


def save_events(
    events: pd.DataFrame, path: PathLike, *, settings: Mapping[str, Any] | None = None
) -> None:
    """Write a table with one event a row, as Parquet that any other program reads too."""
    table = pa.Table.from_pandas(events, preserve_index=False)
    header = EVENTS.header(settings=dict(settings or {}))
    table = table.replace_schema_metadata({_PARQUET_KEY: header})
    with whole_file(path) as file:
        pq.write_table(table, file, compression="zstd", compression_level=15)


def read_settings(path: PathLike) -> dict[str, Any]:
    """Return the settings stored by :func:`save_clouds` or :func:`save_events`."""
    if zipfile.is_zipfile(path):
        return dict(CLOUDS.load(path, arrays=False).fields["settings"])
    stored = (pq.read_schema(path).metadata or {}).get(_PARQUET_KEY, b"{}")
    return dict(EVENTS.checked(stored, path)["settings"])


def kind_of(path: PathLike) -> str | None:
    """Return the kind of one of our archives, such as "clouds", and None for any other path."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return _kind(json.loads(archive["header"].tobytes()))
    except (OSError, ValueError, *_DAMAGE):
        return None


def _kind(header: Any) -> str | None:
    name = str(header.get("format")) if isinstance(header, dict) else ""
    return name.removeprefix("wasserlab.") if name.startswith("wasserlab.") else None


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"{type(value).__name__} cannot be stored as JSON")
    return value.tolist()


def narrowed(array: Floats) -> np.ndarray:
    """Halve the file where single precision loses nothing."""
    with np.errstate(over="ignore"):
        single = array.astype(np.float32)
    return single if np.array_equal(single, array) else array
