"""The ``wasserlab`` command.

Each command is a module here with ``configure(parser)`` and ``run(args)``. Only the chosen one is
imported, and it leaves its heavy imports to ``run``, so that help answers at once.
"""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextvars import copy_context
from functools import partial
from importlib import import_module
from typing import NoReturn

from .. import __version__
from .._spelling import SPELLING, as_flags
from .options import workers

__all__ = ["main"]

COMMANDS = {
    "app": "serve the dashboard",
    "notebooks": "copy the notebooks to a folder and open JupyterLab",
    "project": "make a data set for each student's blind search, and a private key",
    "scan": "rank jets, patients or other clouds by how unusual they are",
    "compare": "test whether data differ from a reference",
    "monitor": "test many runs against one reference, or rank generative models",
    "reweight": "weight one sample so that it looks like another",
    "topics": "split dijet events into topics and search for a resonance",
    "simulate": "simulate jets, dijets or muon pairs with Pythia",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its status: 1 for bad input, 2 for bad usage, 130 for Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, the output has no γ or ≤, which must not stop a command.
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:
        argv = sys.argv[1:]
        if argv[:1] not in (["app"], ["notebooks"]):
            # The libraries make a million lasting objects as they load. Searching those for garbage
            # again and again, and once more at exit, would take a fifth of a small command's time.
            gc.set_threshold(1_000_000)
            atexit.register(gc.freeze)
            # Bokeh's check of a finished report only logs advice for whoever wrote the figures.
            os.environ.setdefault("BOKEH_VALIDATE_DOC", "false")
            os.environ["WASSERLAB_OWN_PROCESS"] = "1"  # For _compiled.py, here and in the workers.
    return copy_context().run(_run, list(argv))


def _run(words: list[str]) -> int:
    parser = _Parser(prog="wasserlab", description="Find anomalies with optimal transport.")
    parser.add_argument("--version", action="version", version=f"wasserlab {__version__}")
    parser.set_defaults(words=words)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    try:
        for name, purpose in COMMANDS.items():
            command = commands.add_parser(name, help=purpose, description=f"wasserlab: {purpose}.")
            if words[:1] == [name]:
                module = import_module(f".{name}", __name__)
                module.configure(command)
                flags = re.findall(r"--[\w-]+", command.format_usage())
                SPELLING.set(partial(as_flags, flags=flags))
        args = _parse(parser, _with_cuts_attached(words))
        with workers(getattr(args, "scheduler", None)):
            return module.run(args) or 0
    except KeyboardInterrupt:
        return _fail("interrupted; earlier outputs are as they were", 130)
    except MemoryError:
        return _fail("out of memory; use fewer points (--subsample) or fewer --jobs")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}")
    except ValueError as error:
        return _fail(str(error))


def _with_cuts_attached(words: list[str]) -> list[str]:
    """Join --cut to a value such as "-2.5<eta<2.5", which argparse would take for an option."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--cut"] and re.match(r"-[\d.]", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Let --id take several columns, although in "--id jet jets.csv" it must take only one."""
    while True:
        spare = parser.parse_known_args(words)[1]
        at = next(
            (
                i + 2
                for i, word in enumerate(words)
                if word == "--id" and spare and words[i + 2 : i + 3] == spare[:1]
            ),
            None,
        )
        if at is None or words[at].startswith("-"):
            return parser.parse_args(words)
        words = [*words[:at], "--id", *words[at:]]


def _fail(message: str, status: int = 1) -> int:
    # joblib would add a warning about the tasks that were cut short.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    print("wasserlab: error:", *SPELLING.get()(message).split(), file=sys.stderr)
    return status
