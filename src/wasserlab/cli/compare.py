"""``wasserlab compare``: test whether data differ from a reference."""

from __future__ import annotations

import argparse

from ..workflows.options import CompareOptions
from .options import add_input_options, add_out, add_run_options
from .workflow import add_own_options, name_variations, run_workflow


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reference", metavar="REFERENCE", help="what normal looks like: a table, or a folder")
    add("data", metavar="DATA", help="the sample to test, in the same form")
    add_out(parser, "result.json, events.csv and report.html")
    add_own_options(parser, CompareOptions)
    add_input_options(parser)
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..workflows.compare import compare

    name_variations(args)
    run_workflow(compare, CompareOptions, args, args.reference, args.data)
