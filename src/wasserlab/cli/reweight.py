"""``wasserlab reweight``: weight one sample so that it looks like another."""

from __future__ import annotations

import argparse

from .._options import OPTIONS
from ..workflows.options import ReweightOptions
from .options import add_file_options, add_option, add_out, add_run_options
from .workflow import add_own_options, run_workflow


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="the table to reweight, with one event a row")
    add("target", metavar="TARGET", nargs="?", help="the table that it should look like")
    add_out(parser, "weights.csv, result.json and report.html")
    add_own_options(parser, ReweightOptions)
    group = parser.add_argument_group("input")
    for name in ("weight", "columns", "keep", "transform"):
        add_option(group, name, OPTIONS[name])
    add_file_options(parser)
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..workflows.reweight import reweight

    run_workflow(reweight, ReweightOptions, args, args.source, args.target)
    if args.save:
        print(f"Saved the ratio in {args.save}")
