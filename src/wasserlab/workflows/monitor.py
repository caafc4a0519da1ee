"""From a reference and a series of runs to alarms, distances and a trend."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .._checks import count
from .._remarks import Remarks
from ..io.account import Log
from ..io.files import list_files, name_of, paths_of
from ..io.options import InputOptions, PathLike, Source
from ..io.store import kind_of
from ..parallel import Progress, tracked
from .inputs import settings_of
from .options import MonitorOptions, separate, takes
from .outputs import Destination
from .parts import runs as parts
from .reference import REFERENCE, TOYS, Reference, Run, load_reference, read_reference, with_options
from .report import Outcome, Part, Report, or_automatic
from .varied import Vary

__all__ = ["Monitoring", "Reference", "Run", "load_reference", "monitor"]


@dataclass(frozen=True, eq=False)
class Monitoring(Outcome):
    """What :func:`monitor` found.

    ``runs`` is the table of runs.csv, and ``judged`` has the :class:`Run` of each file that could be
    tested, by its name. The ``reference`` can judge further runs.
    """

    runs: pd.DataFrame
    judged: dict[str, Run]
    reference: Reference

    @property
    def alarms(self) -> list[str]:
        """The names of the runs that differ from the reference."""
        return list(self.runs["name"][self.runs["verdict"] == parts.ALARM])


@takes(MonitorOptions)
def monitor(
    reference: Source,
    runs: Source,
    out: PathLike | None = None,
    *,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
    **options: Any,
) -> Monitoring:
    """Test each of the ``runs`` against ``reference``; write runs.csv, result.json and report.html.

    Each file among ``runs``, or in a folder among them, is one run: a stretch of data taking, or a
    sample from a generative model. ``reference`` may be a file that ``save`` wrote.

    Parameters
    ----------
    {options}
    **options
        As in :func:`read_clouds`.
    """
    asked, rest = separate(MonitorOptions, options)
    reading, seed = InputOptions(**rest), count(random_state, "the seed", least=0)
    if reading.keep:
        raise ValueError(
            "runs.csv has one row for each file, so no column can be kept; omit `keep`"
        )
    others = [
        *paths_of(reference),
        *Vary(asked.vary or {}).files,
        *filter(None, [reading.spillover]),
    ]
    files, listed = _files(runs, ignore=others)
    destination = Destination(out, ["runs.csv", "result.json", "report.html"], [others, runs])
    if asked.save is not None:
        REFERENCE.reserve(asked.save)
    how: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}
    if kind_of(others[0]) == REFERENCE.kind and len(paths_of(reference)) == 1:
        known = with_options(load_reference(others[0], **how), asked, reading, seed)
    else:
        known = read_reference(reference, asked, reading, seed, **how)
    prepared = known.prepared  # A fault of the reference must not pass for a fault of each run.

    judged, faults = {}, {}
    for name, path in tracked(files.items(), len(files), "Runs", progress):
        try:
            judged[name] = known.judge(path)
        except ValueError as error:
            faults[name] = str(error)
    if not judged:
        name, fault = next(iter(faults.items()))
        raise ValueError(f"no run could be judged; {name}: {fault}")

    table = parts.table(list(files), judged, faults)
    found = [
        Part(remarks=listed, inputs={"Runs": parts.extent(runs, table)}),
        parts.verdict(table, judged, known),
        parts.trend(table),
        parts.ranking(table),
        *parts.worst(table, judged, known, files),
        parts.unjudged(table),
        parts.new_toys(prepared.store.drew and known.drawn is not None and not asked.save),
    ]
    accounts = {"Reference": known.dataset.account}
    report = Report("Do the runs follow the reference?", accounts, found, *_settings(known, judged))
    written = destination.write(report)
    if asked.save is not None:
        known.save(asked.save)
    return Monitoring(report, written, table, judged, known)


def _files(runs: Source, ignore: list[Any]) -> tuple[dict[str, Path], Remarks]:
    """Name each run by its file's stem, or by its path if that is not enough to tell it apart."""
    log = Log()
    listed = [path for given in paths_of(runs) for path in list_files(given, log, ignore)]
    paths = [path for path in dict.fromkeys(listed) if kind_of(path) != REFERENCE.kind]
    if not paths:
        raise ValueError("no runs were given; name the reference first, and then at least one run")
    times = Counter(map(name_of, paths))
    named = {name_of(path) if times[name_of(path)] == 1 else str(path): path for path in paths}
    return named, tuple(log.remarks.values())


def _settings(known: Reference, judged: dict[str, Run]) -> tuple[dict[str, Any], int]:
    """Return the report's settings and seed."""
    asked = known.asked
    given = {name: getattr(asked, name) for name in ("expected", "toys")}
    more = {"expected_uncertainty": asked.expected_uncertainty, "data_weight": asked.data_weight}
    given |= {name: value for name, value in more.items() if value} | known.varied.settings
    used = {"toys": TOYS, **next(iter(judged.values())).result.chosen}
    reading = settings_of(known.dataset) | known.reading.chosen()
    return or_automatic(given, used) | reading, known.seed
