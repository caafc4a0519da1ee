"""``wasserlab monitor``: test each of many runs against one reference."""

from __future__ import annotations

import argparse

from .._options import OPTIONS
from ..workflows.options import MonitorOptions
from .options import add_file_options, add_option, add_out, add_run_options
from .workflow import add_own_options, name_variations, run_workflow


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "reference", metavar="REFERENCE", help="a good run, a folder of them, or a file from --save"
    )
    add("runs", nargs="+", metavar="RUN", help="a file to judge, or a folder with one run a file")
    add_out(parser, "runs.csv, result.json and report.html")
    add_own_options(parser, MonitorOptions)
    group = parser.add_argument_group("input")
    for name, option in OPTIONS.items():
        if option.for_clouds and name not in ("rows", "keep"):
            add_option(group, name, option)
    add_file_options(parser)
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..workflows.monitor import monitor

    name_variations(args)
    run_workflow(monitor, MonitorOptions, args, args.reference, args.runs)
    if args.save:
        print(f"Saved the reference, with its recipe and toys, as {args.save}")
