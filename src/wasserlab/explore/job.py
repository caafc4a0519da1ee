"""Work on a visitor's files, in a process of its own.

A small compressed file can expand to more than the server's memory. So the server never opens one
itself, and ends a process that grows too large. Cancel can then also stop a run at once.
"""

from __future__ import annotations

import multiprocessing
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

MAX_MEMORY_BYTES = 2 * 10**9
_POLL_SECONDS = 0.05
# A fork server imports the package once, so that each job starts in milliseconds. Windows has none.
_PROCESSES: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
multiprocessing.set_forkserver_preload([f"{__package__}.forked"])


class Job:
    """Calls ``work(progress)`` in ``folder``. When ``done``, it has a ``result`` or an ``error``."""

    def __init__(self, work: Callable[..., Any], folder: Path) -> None:
        self.progress: tuple[str, float] = ("Starting", 0.0)
        self.result: Any = None
        self.error = "the work stopped unexpectedly; see the server's log"
        self.done, self._cancelled = threading.Event(), threading.Event()
        threading.Thread(target=self._supervise, args=(work, folder), daemon=True).start()

    def cancel(self) -> None:
        """Stop the work."""
        self._cancelled.set()

    def _supervise(self, work: Callable[..., Any], folder: Path) -> None:
        ours, theirs = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(target=_serve, args=(work, folder, theirs), daemon=True)
        try:
            # While a visitor types, most jobs are replaced before they have begun.
            if not self._cancelled.wait(_POLL_SECONDS):
                with theirs:
                    process.start()
                with suppress(EOFError, OSError):  # The pipe ends with the process.
                    self._listen(ours, process.pid)
                process.kill()
                process.join()
        finally:
            self.done.set()

    def _listen(self, pipe: Connection, pid: int) -> None:
        while not self._cancelled.is_set():
            if pipe.poll(_POLL_SECONDS):
                setattr(self, *pipe.recv())
            with suppress(psutil.Error):  # A process that has ended may have left a message.
                if psutil.Process(pid).memory_info().rss > MAX_MEMORY_BYTES:
                    self.error = (
                        f"these files need more than the {MAX_MEMORY_BYTES / 10**9:g} GB of memory "
                        "that a visitor may use; use the command line for that much"
                    )
                    return


def _serve(work: Callable[..., Any], folder: Path, pipe: Connection) -> None:
    def progress(label: str, done: int, total: int) -> None:
        pipe.send(("progress", (label, done / max(total, 1))))

    os.chdir(folder)
    try:
        pipe.send(("result", work(progress)))
    except ValueError as error:
        pipe.send(("error", str(error)))
