"""Write a command's files: all of them or none, and never over an input or a user's file."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ..io.account import Log
from ..io.atomic import OutputFolder, checksum
from ..io.files import OUTPUTS, is_output, list_files, paths_of
from ..io.options import PathLike, Source
from .report import Report

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = r"^(?=[=+\-@\t\r])(?![-+]?\d+(?:\.\d+)?$)"


class Destination:
    """The folder for a command's ``files``. Making one refuses, before any work, what would fail.

    If the folder is None, nothing is written.
    """

    def __init__(
        self, folder: PathLike | None, files: Collection[str], inputs: Iterable[Source | None] = ()
    ) -> None:
        self._folder = None if folder is None else OutputFolder(Path(folder))
        self._inputs = [p for source in inputs if source is not None for p in paths_of(source)]
        self._writes_numbers = "result.json" in files
        self.reserve(*files)

    def reserve(self, *names: str) -> None:
        """Refuse to replace an input, or a file of the user's that has the name of an output."""
        if self._folder is None:
            return
        for path in filter(self._is_input, (self._folder.path / name for name in names)):
            raise ValueError(
                f"{path} is an input, and the results would replace it; choose another `out`"
            )
        self._folder.reserve(names)

    def write(self, report: Report) -> tuple[str, ...]:
        """Write the report's tables, result.json and report.html, and return their names.

        What earlier commands left in the folder is removed, unless somebody has changed it. A
        command line gets the report's text first, since drawing the figures takes seconds.
        """
        if report.command:
            with suppress(BrokenPipeError):  # A reader who has left must not cost the files.
                print(report, flush=True)
        if self._folder is None:
            return ()
        files = {name: csv_text(table) for name, table in report.tables.items()}
        if self._writes_numbers:
            files["result.json"] = report.json(self._checksums())
        files["report.html"] = report.html()
        writers = {
            name: partial(
                Path.write_text, data=text, encoding="utf-8", errors="replace", newline=""
            )
            for name, text in files.items()
        }
        earlier = [name for name in OUTPUTS if not self._is_input(self._folder.path / name)]
        self._folder.write(writers, remove=earlier)
        return tuple(files)

    def _checksums(self) -> dict[str, str]:
        """Return the SHA-256 of each input file that can be read."""
        named, found = [path for path in self._inputs if path.is_file()], {}
        members = (list_files(path, Log(), named) for path in self._inputs if path.is_dir())
        for path in chain(named, *members):
            with suppress(PermissionError):
                found[str(path)] = checksum(path)
        return found

    def _is_input(self, path: Path) -> bool:
        """Whether a file was given, or would be read as a member of a folder that was given."""
        if not path.is_file():
            return False
        for given in filter(Path.exists, self._inputs):
            members = given.iterdir() if given.is_dir() else [given]
            same = (member for member in members if member.exists() and member.samefile(path))
            if any(member == given or not is_output(member) for member in same):
                return True
        return False


def csv_text(table: pd.DataFrame) -> str:
    """Return CSV in which a name such as =1+1 stays text, by a leading apostrophe."""

    def safe(cells: Any) -> Any:
        return cells.astype("string").astype(object).str.replace(_FORMULA, "'", regex=True)

    text = [
        n for n in table if table[n].dtype.kind == "O" or pd.api.types.is_string_dtype(table[n])
    ]
    table = table.assign(**{name: safe(table[name]) for name in text})
    table = table.set_axis(safe(table.columns), axis=1)
    written = table.to_csv(index=False, lineterminator="\n")
    if "\r" in written:  # Python quotes a cell for "\n" but not for "\r", which also ends a row.
        return table.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return written
