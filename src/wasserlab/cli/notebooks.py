"""``wasserlab notebooks``: copy the notebooks somewhere, and open JupyterLab there."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

from .._paths import NOTEBOOKS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("wasserlab-notebooks"),
        metavar="DIR",
        help="where to put them (default: wasserlab-notebooks)",
    )
    parser.add_argument("--no-launch", action="store_true", help="copy them and stop")


def run(args: argparse.Namespace) -> None:
    args.folder.mkdir(parents=True, exist_ok=True)
    for notebook in sorted(NOTEBOOKS.glob("*.ipynb")):
        copy = args.folder / notebook.name
        if not copy.exists():
            shutil.copyfile(notebook, copy)
        elif copy.read_bytes() != notebook.read_bytes():
            print(f"Kept your {copy}; delete it to get a fresh copy.")
    print(f"The notebooks are in {args.folder}.", flush=True)
    if not args.no_launch:
        os.chdir(args.folder)
        os.execv(sys.executable, [sys.executable, "-m", "jupyterlab"])
