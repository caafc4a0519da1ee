"""Any supported file as one table, whose columns hold a number or a list in each row."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from .collider import read_lhe, read_root
from .columns import find_column, get_column, holds_lists, key, stem
from .delimited import read_delimited
from .fcs import read_fcs
from .limits import check_points
from .options import InputOptions, PathLike
from .padded import read_hdf, read_numpy

FORMATS = {
    "CSV": (".csv", ".tsv", ".txt", ".dat", ".csv.gz", ".tsv.gz", ".txt.gz"),
    "Parquet": (".parquet", ".pq"),
    "FCS": (".fcs", ".lmd"),
    "NumPy": (".npy", ".npz"),
    "HDF5": (".h5", ".hdf5", ".hdf"),
    "ROOT": (".root",),
    "LHE": (".lhe", ".lhe.gz"),
}


def read_table(
    path: PathLike,
    *,
    columns: Sequence[str] | None = None,
    tree: str | None = None,
    compensate: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, FCS, NumPy, HDF5, ROOT or LHE file, one event a row.

    ``columns`` keeps only those, in any letter case; ``"Jet_pt[0]"`` is the first value of each
    list. The other keywords are those of :func:`read_clouds`. Particles come as list columns.
    ``table.attrs["notes"]`` lists what the reader assumed.
    """
    options = InputOptions(
        columns=columns, tree=tree, compensate=compensate, decimal=decimal, encoding=encoding
    )
    if options.columns is None:
        return open_table(path, options)
    table = open_table(path, options, wanted=among(options.columns))
    chosen = pd.DataFrame({find_column(table, c): get_column(table, c) for c in options.columns})
    chosen.attrs = {k: v for k, v in table.attrs.items() if k != "all_columns"}
    return chosen


def among(names: Sequence[str | None]) -> Callable[[str], bool]:
    """A test for the columns that ``names`` refer to."""
    keys = {form(name) for name in names if name is not None for form in (key, stem)}
    return lambda column: key(column) in keys


def format_of(path: Path) -> str | None:
    """The format that a file's ending stands for."""
    return next((kind for kind, ends in FORMATS.items() if path.name.lower().endswith(ends)), None)


def open_table(
    path: PathLike,
    options: InputOptions,
    *,
    wanted: Callable[[str], bool] = lambda column: True,
    text: Collection[str | None] = (),
) -> pd.DataFrame:
    """Read a file. Formats that store columns apart skip those that are not ``wanted``."""
    path = Path(path)
    with blaming(path):
        if path.is_dir():
            raise ValueError("it is a folder, and one table is needed here")
        if not path.exists():
            raise ValueError("there is no such file or folder")
        kind = format_of(path)
        if options.compensate and kind != "FCS":
            raise ValueError("only FCS files carry a compensation matrix; drop --compensate")
        match kind:
            case "CSV":
                table = read_delimited(path, options, {key(name) for name in text if name})
            case "Parquet":
                table = _read_parquet(path, wanted)
            case "FCS":
                table = read_fcs(path, compensate=options.compensate)
            case "NumPy":
                table = read_numpy(path, options.tree)
            case "HDF5":
                table = read_hdf(path, options.tree)
            case "ROOT":
                table = read_root(path, options.tree, wanted)
            case "LHE":
                table = read_lhe(path)
            case _:
                known = " ".join(ends[0] for ends in FORMATS.values())
                raise ValueError(f"its ending names no known format; save it as one of {known}")
        if not len(table):
            raise ValueError("it has no rows")
    table.columns = pd.Index([str(column) for column in table.columns])
    table.attrs.update(source=path.name, notes=table.attrs.get("notes", []))
    return table


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in any error. Each library has its own exceptions for a damaged one."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        ours = type(error) is ValueError
        cause = str(error).strip().splitlines() or [type(error).__name__]
        said = " ".join(cause) if ours else f"not readable as {format_of(path)} ({cause[-1]})"
        raise ValueError(f"cannot read {path}: {said}") from error


def _read_parquet(path: Path, wanted: Callable[[str], bool]) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        check_points(file.metadata.num_rows)
        names = file.schema_arrow.names
        stored = file.read(list(filter(wanted, names)))
        table: pd.DataFrame = stored.to_pandas(
            ignore_metadata=True,
            types_mapper=lambda kind: pd.ArrowDtype(kind) if holds_lists(kind) else None,
        )
    table.attrs["all_columns"] = names
    return table
