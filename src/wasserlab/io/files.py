"""Which files an input stands for, and which files are the outputs of our own commands."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .account import Log
from .formats import SPREADSHEETS, format_of
from .limits import check_clouds
from .names import listing
from .options import PathLike, Source

#: The files that commands write, and how each begins.
OUTPUTS = {
    "scores.csv": rb'"?name"?,"?score"?,"?p_value"?,"?rank',
    "reference_scores.csv": rb'"?name"?,"?score"?,.*decorrelated',
    "events.csv": rb'"?name"?,"?log_ratio',
    "cells.csv": rb'"?name"?,"?event"?,"?score"?,"?marked',
    "people.csv": rb'"?person"?,"?group"?,"?batch"?,"?excess_share',
    "runs.csv": rb'"?name"?,"?events"?,"?z"?,"?p_value',
    "weights.csv": rb'"?row"?,"?ratio"?,"?weight',
    "distances.csv": rb'"?SW2 between',
    "result.json": rb'\{\s*"format": "wasserlab.result"',
    "report.html": rb'<!DOCTYPE html>\s*<html lang="en">.*<link rel="icon" href="data:,">',
}


def is_output(path: Path) -> bool:
    """Whether a file is a command's table or report, perhaps edited since, and so is no data."""
    if path.name not in OUTPUTS or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(OUTPUTS[path.name], file.read(1000), re.DOTALL))


def paths_of(source: Source) -> list[Path]:
    """The files and folders that were given."""
    return [Path(path) for path in ([source] if isinstance(source, str | os.PathLike) else source)]


def is_one_file(source: Source) -> bool:
    """Whether an input is neither a folder nor a list, either of which holds one cloud a file."""
    return isinstance(source, str | os.PathLike) and not Path(source).is_dir()


def list_files(source: Source, log: Log, ignore: Collection[PathLike] = ()) -> list[Path]:
    """Return the data files of ``source``. Those in ``ignore`` play another part."""
    files, ignored = [], {Path(path).resolve() for path in ignore}
    for path in paths_of(source):
        files += _in_folder(path, log, ignored) if path.is_dir() else [path]
    if not files:
        raise ValueError("no files were given; give at least one")
    check_clouds(len(files))
    if garbled := [path for path in files if re.search("[\ud800-\udfff]", path.name)]:
        shown = [os.fsencode(path).decode(errors="backslashreplace") for path in garbled]
        raise ValueError(f"a file's name must be UTF-8 text; rename {listing(shown)}")
    if repeated := [name for name, n in Counter(map(name_of, files)).items() if n > 1]:
        raise ValueError(
            f"several files are called {listing(repeated)}; rename them, or give one folder as the "
            "input and the other as the reference"
        )
    return files


def name_of(path: Path) -> str:
    """A file's name without its ending."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _in_folder(folder: Path, log: Log, ignored: Collection[Path]) -> list[Path]:
    visible = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    if broken := sorted(path.name for path in visible if not path.exists()):
        log.caution(
            "broken-links",
            f"These links in {folder} lead nowhere, and were not read: {listing(broken)}.",
            about=str(folder),
        )
    inside = [p for p in visible if p.exists() and p.resolve() not in ignored and not is_output(p)]
    data = [p for p in inside if p.is_file() and format_of(p) and name_of(p).lower() != "readme"]
    # Beside FCS files, a table is a list of patients and not a patient.
    data = [path for path in data if format_of(path) == "FCS"] or data
    if not data:
        lost = f", except broken links: {listing(broken)}" if broken else ""
        raise ValueError(f"the folder {folder} holds no FCS files or tables{lost}{_cure(inside)}")
    if others := sorted(f"{p.name}/" if p.is_dir() else p.name for p in set(inside) - set(data)):
        log.note("files-not-read", f"Not read from {folder}: {listing(others)}.")
    return sorted(data, key=_natural_order)


def _cure(contents: list[Path]) -> str:
    """Say what to do with a folder in which nothing can be read."""
    if any(path.suffix.lower() in SPREADSHEETS for path in contents):
        return "; save its spreadsheets as CSV"
    if folders := sorted(path for path in contents if path.is_dir()):
        return f"; folders within it are not searched, so give them by name: {listing(folders, 4)}"
    return ""


def _natural_order(path: Path) -> list[Any]:
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", path.name))]
