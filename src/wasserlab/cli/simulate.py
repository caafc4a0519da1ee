"""``wasserlab simulate``: jets or dijet events from Pythia."""

from __future__ import annotations

import argparse
from pathlib import Path

from .options import add_run_options, run_keywords


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sample",
        metavar="SAMPLE",
        help="qcd or top for jets with their particles (.npz); "
        "dijets, resonance or quark-gluon for one event a row (.parquet)",
    )
    parser.add_argument("--events", required=True, type=int, metavar="N", help="how many to keep")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the file to write")
    add_run_options(parser)


def run(args: argparse.Namespace) -> None:
    from .._checks import choice
    from ..clouds import Clouds
    from ..datasets.pythia import SAMPLES, simulate
    from ..io import save_clouds, save_events

    suffix = SAMPLES[choice(args.sample, "SAMPLE", SAMPLES)].suffix
    if args.out.suffix.lower() != suffix or args.out.is_dir():
        raise ValueError(f"--out must name a {suffix} file for the sample {args.sample}")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    data, settings = simulate(args.sample, args.events, **run_keywords(args))
    if isinstance(data, Clouds):
        save_clouds(data, args.out, settings=settings)
    else:
        save_events(data, args.out, settings=settings)
    print(f"Wrote {len(data):,} simulated events to {args.out}. {settings['selection']}.")
