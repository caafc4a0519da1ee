"""Write files so that neither a failed run nor a successful one damages what was there."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from filelock import FileLock

from .names import listing

RECORD, _LOCK, _STAGE = ".wasserlab.json", ".wasserlab.lock", ".wasserlab-unfinished"


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of ``path`` only once it has been written."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _naming(path), TemporaryDirectory(dir=path.parent, prefix=".wasserlab-") as stage:
        with Path(stage, path.name).open("wb") as file:
            yield file
        Path(stage, path.name).replace(path)


class _Entry(NamedTuple):
    """A file that a command wrote. ``run`` counts the commands that have written in its folder."""

    name: str
    sha256: str
    run: int


class OutputFolder:
    """A folder in which a command replaces only what a command wrote and nobody has changed since.

    A hidden record in the folder holds the checksum of each such file. Make this object before the
    work starts, so that :meth:`write` can tell what other commands have written in the meantime.
    ``copies`` gives contents that are ours without being recorded, by file name.
    """

    def __init__(self, path: Path, copies: Mapping[str, bytes] | None = None) -> None:
        self.path = path
        self._copies = {(n, hashlib.sha256(data).hexdigest()) for n, data in (copies or {}).items()}
        nearest = next(p for p in (path, *path.absolute().parents) if os.path.lexists(p))
        if not nearest.is_dir():
            raise ValueError(f"{nearest} is a file or a broken link, where a folder is needed")
        try:
            TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise ValueError(
                f"cannot write in {nearest} ({error.strerror}); choose another folder"
            ) from None
        self._seen = self._read_record()

    def reserve(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would replace anything that is not ours."""
        if taken := self._taken(names, self._read_record()):
            them = "them" if len(taken) > 1 else "it"
            raise ValueError(
                f"the results would replace your own {listing(taken)} (edited, or not written "
                f"there by this version of wasserlab); move or delete {them}, or choose another `out`"
            )

    def edited(self, names: Iterable[str]) -> list[str]:
        """Return those of these files that are present and not ours."""
        record = self._read_record()
        return [name for name in names if self._taken([name], record)]

    def write(
        self, writers: Mapping[str, Callable[[Path], object]], *, remove: Collection[str] = ()
    ) -> None:
        """Write all the files or none, and remove those named in ``remove`` that are ours.

        Each writer saves one file at the path that it is given.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        stage = self.path / _STAGE
        with FileLock(self.path / _LOCK, mode=0o666):  # Colleagues may share the folder.
            if stage.exists():  # The system frees the lock of a killed run, but not its files.
                shutil.rmtree(stage)
            stage.mkdir()
            try:
                for name, writer in writers.items():
                    with _naming(self.path / name):
                        writer(stage / name)
                self._move_in(stage, list(writers), [n for n in remove if n not in writers])
            finally:
                shutil.rmtree(stage, ignore_errors=True)

    def _move_in(self, stage: Path, names: list[str], remove: list[str]) -> None:
        record = self._read_record()
        run = 1 + max((entry.run for entry in record), default=0)
        new = {_Entry(name, checksum(stage / name), run) for name in names}
        touched = {*names, *remove}
        if any(entry.name in touched for entry in record - self._seen):
            raise self._set_aside(stage, f"another command wrote in {self.path}")
        if taken := self._taken(names, record):
            raise self._set_aside(stage, f"{listing(taken)} changed")
        # The record knows both the old and the new files until all have moved, in case of a kill.
        self._write_record(stage, record | new)
        for name in names:
            with _naming(self.path / name):
                (stage / name).replace(self.path / name)
        for name in remove:
            if self._is_ours(name, record):
                (self.path / name).unlink()
        self._write_record(stage, {entry for entry in record if entry.name not in touched} | new)
        self._seen |= new

    def _set_aside(self, stage: Path, cause: str) -> ValueError:
        """Keep finished results that cannot take their place, since they may have taken hours."""
        spare = next(p for n in count(2) if not os.path.lexists(p := self.path / f"results-{n}"))
        stage.rename(spare)
        return ValueError(
            f"{cause} while this command ran, so nothing was replaced; the results are in {spare}"
        )

    def _taken(self, names: Iterable[str], record: set[_Entry]) -> list[str]:
        present = [name for name in names if os.path.lexists(self.path / name)]
        return [str(self.path / name) for name in present if not self._is_ours(name, record)]

    def _is_ours(self, name: str, record: set[_Entry]) -> bool:
        path = self.path / name
        known = {entry[:2] for entry in record if entry.name == name} | self._copies
        if not known or path.is_symlink() or not path.is_file():
            return False
        return (name, checksum(path)) in known

    def _read_record(self) -> set[_Entry]:
        path = self.path / RECORD
        if not os.path.lexists(path):
            return set()
        stored = path.read_bytes() if path.is_file() else b""
        try:
            record = {_Entry(**entry) for entry in json.loads(stored)["files"]}
            if stored == _encoded(record):
                return record
        except (ValueError, KeyError, TypeError):
            pass
        raise ValueError(
            f"{path} should list the files that wasserlab wrote, but it was edited or is from a "
            "newer version; move or delete it, or choose another folder"
        )

    def _write_record(self, stage: Path, record: set[_Entry]) -> None:
        with _naming(self.path / RECORD):
            (stage / RECORD).write_bytes(_encoded(record))
            (stage / RECORD).replace(self.path / RECORD)


def _encoded(record: set[_Entry]) -> bytes:
    files = [entry._asdict() for entry in sorted(record)]
    fields = {"format": "wasserlab.written", "version": 1, "files": files}
    return f"{json.dumps(fields, indent=1)}\n".encode()


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A full disk names no file, and other errors name the temporary one."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, cause, str(path)) from None
