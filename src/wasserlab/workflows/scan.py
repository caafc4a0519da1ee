"""From files of clouds to a ranking, a map and a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._checks import affordable, count
from .._remarks import objects
from ..anomaly import Evaluation
from ..io.dataset import Dataset, read
from ..io.options import InputOptions, PathLike, Requirements, Source
from ..parallel import Progress
from .inputs import accounts, has_cells, settings_of, with_kept
from .options import ScanOptions, separate, takes
from .outputs import Destination
from .parts.cells import CellsOfScan
from .parts.cross_checks import cross_checks, objections
from .parts.labels import Labels, LabelSource
from .parts.oddest import JET_AXES, distances, headline, oddest, overview
from .parts.sculpting import JET_FACTS, REFERENCE_FILE, CutVariable, spectra_of
from .parts.spread import analyse_sheet, batches_in_a_scan, coloured_maps, spread
from .ranking import Map, Ranking, lay_out, rank_clouds
from .report import Outcome, Part, Report
from .study import Samples, Study, units_of_evidence

__all__ = ["Scan", "scan"]


@dataclass(frozen=True, eq=False)
class Scan(Outcome):
    """What :func:`scan` found.

    ``scores`` is the table of scores.csv, oddest first. ``evaluation`` is None without labels.
    ``summary`` says the result, what its p-values mean, and any ``cautions``. For samples of cells,
    ``cells.of(name)`` marks those of one sample. With a sample sheet, ``spread`` says how much of the
    spread between samples goes with each of its columns. ``files`` are the files that were written.
    """

    scores: pd.DataFrame
    evaluation: Evaluation | None
    ranking: Ranking
    map: Map | None
    cells: CellsOfScan | None
    spread: pd.DataFrame | None


@takes(ScanOptions)
def scan(
    source: Source,
    out: PathLike | None = None,
    *,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
    **options: Any,
) -> Scan:
    """Rank the clouds in ``source``, and write scores.csv and report.html to the folder ``out``.

    Parameters
    ----------
    {options}
    **options
        As in :func:`read_clouds`.
    """
    asked, rest = separate(ScanOptions, options)
    reading, seed = InputOptions(**rest), count(random_state, "the seed", least=0)
    given = [source, asked.reference, asked.label_file, asked.samples, reading.spillover]
    destination = Destination(out, ["scores.csv", "report.html"], given)
    inputs, labels = _read(source, asked, reading, seed, progress)
    spectra = spectra_of(inputs, asked.decorrelate)
    _check_outputs(destination, inputs, asked)

    ranking = _rank(inputs, asked, seed, n_jobs, progress)
    layout = lay_out(ranking, n_jobs=n_jobs, progress=progress)
    datasets = _by_role(inputs)
    cells = CellsOfScan(ranking, inputs, progress) if has_cells(*datasets.values()) else None
    cuts = [spectrum.part(ranking, inputs[-1].dataset) for spectrum in spectra]
    groups = list(filter(None, [ranking.clouds, ranking.reference]))
    shares = analyse_sheet(groups, inputs, seed, n_jobs)

    batches = batches_in_a_scan(shares, inputs, ranking)
    inconclusive = objects((*objections(datasets), *batches.remarks))
    parts = [
        headline(ranking, inputs[0], inconclusive=inconclusive),
        cross_checks(datasets),
        oddest(ranking, labels.values if labels else None, cells, progress),
        cells.part() if cells else Part(),
        overview(ranking, layout),
        *cuts,
        spread(shares, coloured_maps(shares, inputs, ranking, layout)),
        labels.part(ranking, cuts[0].columns.get("decorrelated") if cuts else None)
        if labels
        else Part(),
        units_of_evidence(inputs, asked.subject),
        batches,
        distances(ranking, inputs, asked.slices, n_jobs, progress) if asked.distances else Part(),
    ]
    scores = _scores(ranking, layout, parts, inputs[0], spectra)
    settings = ranking.settings | settings_of(inputs[0].dataset) | asked.study
    if asked.decorrelate:
        settings["decorrelate"] = spectra[0].name
    parts.insert(0, Part(tables={"scores.csv": scores}))
    report = Report(
        f"Scan for anomalous {ranking.item}s", accounts(datasets), parts, settings, seed
    )
    evaluation = labels.evaluate(ranking) if labels else None
    files = destination.write(report)
    return Scan(report, files, scores, evaluation, ranking, layout, cells, shares)


def datasets_of(source: Source, progress: Progress = False, **options: Any) -> dict[str, Dataset]:
    """Read the inputs as :func:`scan` does with the same options, and return them by their role."""
    asked, rest = separate(ScanOptions, options)
    return _by_role(_read(source, asked, InputOptions(**rest), 0, progress)[0])


def _read(
    source: Source, asked: ScanOptions, options: InputOptions, seed: int, progress: Progress
) -> tuple[list[Samples], Labels | None]:
    """Return the input and then any reference, which settles the recipe for both, and the labels."""
    if options.rows and options.weight:
        raise ValueError(
            "a scan cannot weight rows; leave out `weight`, and pass `event_weights=False` to count "
            "every row once"
        )
    study = Study.open(asked, options.encoding)
    labelled = LabelSource.open(asked, study)
    needs = Requirements(
        scales_rows=True,
        analysed=True,
        roles=study.roles | labelled.roles,
        carry=study.carried,
        wanted=[asked.decorrelate] if isinstance(asked.decorrelate, str) else [],
        ignore=[path for path in (labelled.path, study.path) if path is not None],
    )
    with_labels = replace(needs, carry=[*needs.carry, *labelled.carried])
    how: dict[str, Any] = {"random_state": seed, "progress": progress}
    if asked.reference is None:
        sources = [(source, read(source, options, with_labels, **how))]
    else:
        normal = read(asked.reference, replace(options, keep=()), needs, **how)
        sample = read(source, normal.recipe.for_input(options), with_labels, **how)
        sources = [(source, sample), (asked.reference, normal)]
    inputs = study.describe(sources)
    if len(inputs[-1].dataset.clouds) < 2:
        raise ValueError(
            f"the {'input' if asked.reference is None else 'reference'} is one cloud, and two or "
            "more are needed; say which cloud each row belongs to with `id`, rank single rows with "
            "`rows=True`, or give one file for each cloud"
        )
    return inputs, labelled.read(inputs[0], study, asked.positive)


def _by_role(inputs: Sequence[Samples]) -> dict[str, Dataset]:
    if len(inputs) == 1:
        return {"Input": inputs[0].dataset}
    return {"Reference": inputs[1].dataset, "Input": inputs[0].dataset}


def _check_outputs(destination: Destination, inputs: Sequence[Samples], asked: ScanOptions) -> None:
    """Refuse, before any work, a further table that could not be written."""
    if has_cells(*(each.dataset for each in inputs)):
        destination.reserve("cells.csv")
    if asked.decorrelate and asked.reference is not None:
        destination.reserve(REFERENCE_FILE)
    if asked.distances:
        destination.reserve("distances.csv")
        total = sum(len(each.dataset.clouds) for each in inputs)
        affordable(10 * total**2, "the table of distances", "leave out `distances`")


def _rank(
    inputs: Sequence[Samples], asked: ScanOptions, seed: int, n_jobs: int | None, progress: Progress
) -> Ranking:
    sample, normal = inputs[0], inputs[1] if len(inputs) > 1 else None
    clouds = [each.dataset.clouds for each in inputs]
    if sample.dataset.recipe.options.jets:  # They are turned, so the axes are not rapidity and φ.
        clouds = [each.with_points(each.all_points, columns=JET_AXES) for each in clouds]
    return rank_clouds(
        *clouds,
        subjects=sample.subjects,
        reference_subjects=normal.subjects if normal else None,
        method=asked.method,
        k=asked.k,
        slices=asked.slices,
        gamma=asked.gamma,
        landmarks=asked.landmarks,
        match_sizes=sample.match_sizes(asked.match_sizes),
        comparable=bool(asked.decorrelate),
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )


def _scores(
    ranking: Ranking,
    layout: Map | None,
    parts: Sequence[Part],
    sample: Samples,
    spectra: Sequence[CutVariable],
) -> pd.DataFrame:
    """The ranking, followed by what the parts found and by what was known of each cloud."""
    found = pd.DataFrame(np.nan, index=range(len(ranking.clouds)), columns=["map_x", "map_y"])
    if layout is not None:
        found.iloc[layout.members] = layout.positions
    for part in parts:
        found = found.assign(**part.columns)
    table, account = ranking.table(), sample.dataset.account
    facts = account.members.filter(["share_kept", *JET_FACTS])
    for columns in (found, facts, sample.sheet, account.kept):
        table = with_kept(table, columns.iloc[ranking.order])
    for spectrum in spectra:
        if spectrum.name not in table:
            table[spectrum.name] = spectrum.values[ranking.order]
    return table
