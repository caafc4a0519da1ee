"""What the commands that run a workflow do alike."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

from .._options import options_of
from .options import add_option, input_keywords, run_keywords


def add_own_options(parser: argparse.ArgumentParser, declared: type) -> None:
    """Add a flag for each of the workflow's ``declared`` options."""
    group = parser.add_argument_group("analysis")
    for name, option in options_of(declared).items():
        add_option(group, name, option)


def name_variations(args: argparse.Namespace) -> None:
    """Turn the uses of --vary into the dictionary that a workflow takes."""
    variations = args.vary or ()
    args.vary = {name: (down, up) for name, down, up in variations}
    if len(args.vary) < len(variations):
        raise ValueError("two uses of --vary have the same name; give each its own")


def run_workflow(
    workflow: Callable[..., Any], declared: type, args: argparse.Namespace, *inputs: Any
) -> None:
    """Run a workflow on the ``inputs``, which prints its report, and say where its files are."""
    from ..workflows.report import COMMAND

    COMMAND.set(shlex.join(["wasserlab", *args.words]))
    own = {
        name: value for name in options_of(declared) if (value := getattr(args, name)) is not None
    }
    found = workflow(*inputs, args.out, **own, **input_keywords(args), **run_keywords(args))
    *others, last = found.files
    try:
        print(f"Wrote {', '.join(others)} and {last} in {args.out}", flush=True)
    except BrokenPipeError:  # The reader, such as `head`, has the verdict and has left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
