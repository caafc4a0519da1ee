"""Open any supported file as a :class:`Table`. A format decides nothing about the analysis."""

from __future__ import annotations

import gzip
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ..limits import check_text
from ..options import InputOptions, PathLike
from ..table import Table
from .arrays import read_numpy
from .delimited import read_delimited
from .exports import are_channels, as_export
from .fcs import count_cells, read_fcs
from .hdf import read_hdf
from .lhe import read_lhe
from .parquet import read_parquet
from .root import read_root

FORMATS = {
    "CSV": (".csv", ".tsv", ".txt", ".dat", ".csv.gz", ".tsv.gz", ".txt.gz"),
    "Parquet": (".parquet", ".pq"),
    "FCS": (".fcs", ".lmd"),
    "NumPy": (".npy", ".npz"),
    "HDF5": (".h5", ".hdf5", ".hdf"),
    "ROOT": (".root",),
    "LHE": (".lhe", ".lhe.gz"),
}
SPREADSHEETS = ".xlsx", ".xls", ".ods"


class NoRowsError(ValueError):
    """A file is whole but empty, as from a tube that ran dry."""


def format_of(path: Path) -> str | None:
    """The format that a file's ending stands for."""
    return next((kind for kind, ends in FORMATS.items() if path.name.lower().endswith(ends)), None)


@contextmanager
def open_table(
    path: PathLike | pd.DataFrame, options: InputOptions, *, text: Collection[str] | None = ()
) -> Iterator[Table]:
    """Open a file, or describe a data frame. Its columns can be asked for until the block ends.

    In a text table the columns named in ``text``, or all if it is None, stay as they are written,
    so that 007 is not 7.
    """
    with ExitStack() as stack:
        if isinstance(path, pd.DataFrame):
            table, where = Table.of(path.reset_index(drop=True), first_line=None), "the table"
        else:
            path, where = Path(path), os.fspath(path)
            with _blaming(path):
                table = _open(path, options, text, stack)
            table = replace(table, source=path.name, load=cache(_blaming(path)(table.load)))
        if not len(table.rows):
            raise NoRowsError(f"cannot read {where}: it has no rows")
        is_described = table.markers is not None or table.stored is not None
        yield as_export(table) if not is_described and are_channels(table.names) else table


def promised_cells(path: Path) -> int:
    """The number of cells in an FCS file, from its header alone; 0 for other formats."""
    if format_of(path) != "FCS" or not path.is_file():
        return 0
    with _blaming(path), path.open("rb") as stream:
        return count_cells(stream)


def _open(
    path: Path, options: InputOptions, text: Collection[str] | None, stack: ExitStack
) -> Table:
    def stream() -> IO[bytes]:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        opened: IO[bytes] = stack.enter_context(opener(path, "rb"))
        if format_of(path) in ("CSV", "LHE"):
            check_text(opened)
        return opened

    if path.is_dir():
        raise ValueError("it is a folder, and one table is needed here")
    if not path.exists():
        raise ValueError("there is no such file or folder")
    match format_of(path):
        case "CSV":
            return read_delimited(stream(), options, text)
        case "Parquet":
            return read_parquet(stream())
        case "FCS":
            return read_fcs(stream(), options.tree)
        case "NumPy":
            return read_numpy(path, options.tree)
        case "HDF5":
            return read_hdf(path, options.tree, options.columns or ())
        case "ROOT":
            return read_root(stream(), options.tree)
        case "LHE":
            return read_lhe(stream())
    if path.suffix.lower() in SPREADSHEETS:
        raise ValueError("it is a spreadsheet; save the sheet as CSV")
    known = " ".join(ends[0] for ends in FORMATS.values())
    raise ValueError(f"its ending names no known format; save it as one of {known}")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the file in any error. Each library has its own exceptions for a damaged one."""
    try:
        yield
    except MemoryError:
        raise
    except PermissionError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:
        ours = type(error) is ValueError
        cause = str(error).strip().splitlines() or [type(error).__name__]
        said = " ".join(cause) if ours else f"not readable as {format_of(path)} ({cause[-1]})"
        raise ValueError(f"cannot read {path}: {said}") from error
