"""From a table of dijet events to topics, a resonance search and a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import Floats
from .._remarks import Remarks, note
from ..io.dataset import Dataset, read
from ..io.names import key, listing
from ..io.options import InputOptions, PathLike, Requirements, Source
from ..io.table import is_numeric, numeric_columns
from ..parallel import Progress
from ..topics import DijetTopics, ResonanceResult, quantile_groups, resonance_search
from .inputs import settings_of, with_kept
from .options import TopicsOptions, separate, takes
from .outputs import Destination
from .parts.dijets import mass_scan, mass_scan_numbers, resonance, topic_model, verdict
from .report import Outcome, Part, Report

__all__ = ["Dijets", "topics"]

_MOST_LABELS = 12  # A numeric column with more values than this is taken to be continuous.


@dataclass(frozen=True, eq=False)
class Dijets(Outcome):
    """What :func:`topics` found: the ``search`` for a resonance, and the ``model`` of topics.

    ``events`` is the table of events.csv, if there is one. ``summary`` says the result and any
    ``cautions``, and ``files`` are the files that were written.
    """

    search: ResonanceResult
    model: DijetTopics
    events: pd.DataFrame | None


@takes(TopicsOptions)
def topics(
    source: Source,
    out: PathLike | None = None,
    *,
    columns: Sequence[str],
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
    **options: Any,
) -> Dijets:
    """Search a table's two ``columns`` for a resonance, fit topics, and write the report to ``out``.

    See :func:`wasserlab.resonance_search` and :class:`wasserlab.DijetTopics` for the methods.

    Parameters
    ----------
    {options}
    **options
        As in :func:`read_clouds`. With ``keep``, each event's score goes to events.csv.
    """
    asked, rest = separate(TopicsOptions, options)
    reading = InputOptions(columns=columns, **rest)
    kinematics, mjj = asked.kinematics, asked.mjj
    groups = [asked.groups] if isinstance(asked.groups, str) else asked.groups
    needed = [*kinematics, *groups, *filter(None, [mjj])]
    _check(reading, groups, needed)
    destination = Destination(out, ["result.json", "report.html"], [source])
    if mjj or reading.keep:
        destination.reserve("events.csv")
    needs = Requirements(members="events", weights="unusable", needed=needed)
    dataset = read(source, reading, needs, random_state=random_state, progress=progress)
    events, others, names = dataset.events, dataset.points.carried, dataset.recipe.names
    labels, notes = _labels(others, groups)
    masses = numeric_columns(others, [mjj])[:, 0] if mjj else None
    momenta = None
    if kinematics:
        momenta = pd.DataFrame(numeric_columns(others, kinematics), columns=kinematics)

    search = resonance_search(events, momenta, masses, bins=asked.bins, progress=progress)
    fit = {name: getattr(asked, name) for name in ("n_topics", "bins", "solver", "bootstrap")}
    model = DijetTopics(
        warn=False, n_jobs=n_jobs, random_state=random_state, progress=progress, **fit
    )
    model.fit(events, labels)

    table = _event_scores(search, dataset, masses) if mjj or reading.keep else None
    parts = [
        Part(remarks=notes, tables={} if table is None else {"events.csv": table}),
        verdict(search, len(events)),
        mass_scan(search, mjj or ""),
        resonance(search, names),
        topic_model(model, " or ".join(names), " or ".join(groups)),
        mass_scan_numbers(search),
    ]
    settings = {"kinematics": kinematics or None, "groups": groups or None, **fit}
    if mjj:
        settings["mjj"] = mjj
    settings |= {name: value for name, value in settings_of(dataset).items() if name != "columns"}
    title = "Dijet topics and resonance search"
    report = Report(title, {"Events": dataset.account}, parts, settings, random_state)
    return Dijets(report, destination.write(report), search, model, table)


def _check(options: InputOptions, groups: Sequence[str], needed: Sequence[str]) -> None:
    if len(options.columns) != 2 or len(groups) > 2:
        raise ValueError("name two columns, one for each jet, and at most two columns of groups")
    if twice := set(map(key, options.columns)) & set(map(key, needed)):
        raise ValueError(
            f"{listing(sorted(twice))} is the observable itself; "
            "kinematics, groups and mjj must be other columns, such as pT and rapidity"
        )
    if options.weight is not None:
        raise ValueError(
            "the p-value counts events, so they cannot have weights; leave out `weight`"
        )


def _event_scores(search: ResonanceResult, dataset: Dataset, mjj: Floats | None) -> pd.DataFrame:
    """Each event's row number and score, the most signal-like first."""
    names = dataset.account.members["name"]
    table = pd.DataFrame({"name": names, "log_ratio": search.score(dataset.events, mjj)})
    if mjj is not None and search.mjj_window is not None:
        table["in_mjj_window"] = (search.mjj_window[0] <= mjj) & (mjj <= search.mjj_window[1])
    table = with_kept(table, dataset.account.kept)
    return table.sort_values("log_ratio", ascending=False, kind="stable")


def _labels(table: pd.DataFrame, names: Sequence[str]) -> tuple[NDArray | None, Remarks]:
    """Return the group labels in the named columns, and a note if they had to be cut."""
    if not names:
        return None, ()
    found = [table[name] for name in names]
    notes: Remarks = ()
    labels: NDArray
    if all(map(is_numeric, found)):
        labels = numeric_columns(table, names)
        if len(np.unique(labels)) > _MOST_LABELS:
            labels = quantile_groups(labels)
            text = f"Cut {' and '.join(names)} into five equal groups, named by their means."
            notes = (note("groups-cut", text),)
    else:
        labels = np.column_stack([column.to_numpy(object, na_value=None) for column in found])
    return labels[:, 0] if len(names) == 1 else labels, notes
