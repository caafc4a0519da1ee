"""From two files, or two folders, to a p-value and a report of where they differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats, count
from ..clouds import Clouds
from ..io import columns as col
from ..io.options import InputOptions, PathLike, Source
from ..io.reading import Sample, list_files
from ..io.tables import among, open_table
from ..parallel import Progress
from ..plots import two_sample as plots
from ..plots.clouds import histograms
from ..ratios import TwoSampleResult, two_sample_test
from .inputs import Rows, chosen_options, describe, holds_clouds, read_pair, read_rows
from .report import Report, Section, write_outputs

_LISTED, _DRAWN, _BINS = 10, 2, 30


@dataclass(frozen=True, eq=False)
class Comparison:
    """What :func:`compare` found.

    ``events`` lists the data's clouds by name, or its rows from 0, by falling log-ratio.
    """

    result: TwoSampleResult
    events: pd.DataFrame
    summary: str
    report: Report


def compare(
    reference: Source,
    data: Source,
    out: PathLike | None = None,
    *,
    expected: float | None = None,
    toys: int = 300,
    gamma: float | Sequence[float] | None = None,
    landmarks: int | None = None,
    ridge: float | None = None,
    newton_steps: int | None = 1,
    slices: int | None = None,
    own_units: bool = False,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
    **input_options: Any,
) -> Comparison:
    """Test ``data`` against ``reference``; write result.json, events.csv and report.html to ``out``.

    Clouds are compared if the input is folders or has an ``id`` column, and rows otherwise. With
    rows, ``weight`` names the reference's event weights, and the data must be unweighted.
    ``own_units`` keeps a table's columns unscaled. The other arguments are those of
    :func:`two_sample_test` and :func:`read_clouds`.
    """
    options, seed = InputOptions(**input_options), count(random_state, "the seed", least=0)
    first, second = _read(reference, data, options, seed, progress)
    known, observed = _members(first), _members(second)
    weights = first.weights if isinstance(first, Rows) else None
    settings: dict[str, Any] = {
        "expected": expected,
        "toys": toys,
        "gamma": gamma,
        "landmarks": landmarks,
        "ridge": ridge,
        "newton_steps": newton_steps,
        "slices": slices,
    }
    result = two_sample_test(
        known,
        observed,
        reference_weight=weights,
        standardize=not own_units,
        random_state=seed,
        n_jobs=n_jobs,
        progress=progress,
        **settings,
    )
    events = _events(result, observed)
    summary = _summary(result, len(observed), expected)
    report = Report(
        title="Do the data differ from the reference?",
        summary=summary,
        sections=[_evidence(result), _location(result, known, observed, weights, expected, events)],
        inputs={"Reference": describe(reference, first), "Data": describe(data, second)},
        columns=list(result.columns),
        settings=settings | {"own_units": own_units} | chosen_options(options),
        seed=seed,
        notes=[*first.notes, *second.notes, *result.notes],
    )
    if out is not None:
        sizes = {"reference_events": len(known), "data_events": len(observed)}
        write_outputs(out, report, result=_numbers(result) | sizes, tables={"events.csv": events})
    return Comparison(result, events, summary, report)


def _read(
    reference: Source, data: Source, options: InputOptions, seed: int, progress: Progress
) -> tuple[Sample, Sample] | tuple[Rows, Rows]:
    """Read both alike, except that recorded rows need not have the simulation's weight column."""
    name = options.weight
    if name is None or holds_clouds(reference, options) or holds_clouds(data, options):
        return read_pair(reference, data, options, seed=seed, progress=progress)
    first = read_rows(reference, options, seed=seed)
    table = open_table(list_files(data)[0][0], options, wanted=among([name, *first.columns]))
    own = options if col.matches(table, name) else replace(options, weight=None)
    second = read_rows(data, own, like=first, seed=seed + 1)
    for role, rows in ("reference", first), ("data", second):
        if rows.weights is not None and rows.weights.min() < 0:
            raise ValueError(
                f"column {name!r} of the {role} has {np.sum(rows.weights < 0):,} negative weights, "
                "and compare does not accept signed weights; use SignedRatio and closure instead"
            )
    if second.weights is not None and np.ptp(second.weights):
        raise ValueError(
            f"the data have unequal weights in column {name!r}, but the test counts each event "
            "once; give the weighted sample as the reference, and unweighted data"
        )
    return first, second


def _members(read: Sample | Rows) -> pd.DataFrame | Clouds:
    if isinstance(read, Rows):
        return pd.DataFrame(read.values, columns=read.columns)
    return read.clouds


def _events(result: TwoSampleResult, data: pd.DataFrame | Clouds) -> pd.DataFrame:
    names = data.names if isinstance(data, Clouds) else range(len(data))
    table = pd.DataFrame({"name": names, "log_ratio": result.log_ratio})
    return table.sort_values("log_ratio", ascending=False, kind="stable")


def _summary(result: TwoSampleResult, size: int, expected: float | None) -> str:
    if result.z >= 3:
        finding = "The data differ from the reference"
    elif result.p_value <= 0.05:
        finding = "There is a hint that the data differ from the reference"
    else:
        finding = "No difference from the reference was found"
    tested = "Only the shape was tested, not the number of events."
    if expected is not None:
        tested = (
            f"Shape and yield were tested, with {size:,} events against {expected:,.6g} expected."
        )
    warning = "" if result.converged else " Some fits did not converge; raise the ridge."
    return f"{finding}: {result}. {tested}{warning}"


def _numbers(result: TwoSampleResult) -> dict[str, Any]:
    names = "statistic", "p_value", "z", "extrapolated", "resolution", "converged"
    widths = [{"gamma": w.gamma, "t": w.t, "z": w.z, "chi2": asdict(w.chi2)} for w in result.widths]
    rest = {"toys": len(result.toys), "widths": widths, "column_shares": result.columns}
    return {name: getattr(result, name) for name in names} | rest


def _evidence(result: TwoSampleResult) -> Section:
    best = result.best
    words = (
        "A kernel classifier learns f, the log of the data's density over the reference's. The "
        "statistic t is twice the log-likelihood that f gains. Toys repeat this on events known not "
        "to differ, and the p-value is the share of them that look as different as the data. Z is "
        "the same probability in standard deviations. Any difference counts, so a flaw in the "
        "reference is found just as a signal is: there are no systematic uncertainties."
    )
    columns = "γ", "t", "toys' mean t", "χ² degrees of freedom", "χ² scale", "χ² goodness (p)"
    table = pd.DataFrame(
        [(w.gamma, w.t, w.toys.mean(), *asdict(w.chi2).values(), w.z) for w in result.widths],
        columns=[*columns, "Z of this width alone"],
    )
    figures = [plots.verdict(result)]
    if len(result.widths) > 1:
        title = f"The most significant width, γ = {best.gamma:.3g}"
        figures.append(plots.null(best.toys, best.chi2, best.t, title))
    return Section("The evidence", [words, figures, table])


def _location(
    result: TwoSampleResult,
    reference: pd.DataFrame | Clouds,
    data: pd.DataFrame | Clouds,
    weights: Floats | None,
    expected: float | None,
    events: pd.DataFrame,
) -> Section:
    words = (
        "High f marks events that are more common in the data than in the reference. A column's "
        "share is how much f changes when that column is shuffled. The table lists the highest f."
    )
    if result.p_value > 0.05:
        words += " As no difference was found, what follows is probably noise."
    on_reference = result.score(reference)
    scores = {"reference": on_reference, "data": result.log_ratio}
    edges = np.histogram_bin_edges(np.concatenate(list(scores.values())), _BINS)
    title = "f on the events that it was fitted to"
    overview = [plots.column_shares(result), histograms(scores, edges, "log-ratio f", title)]
    listed = events.head(_LISTED)
    if isinstance(reference, Clouds) or isinstance(data, Clouds):
        return Section("Where they differ", [words, overview, listed])
    figures = []
    for name in sorted(result.columns, key=result.columns.__getitem__, reverse=True)[:_DRAWN]:
        both = np.concatenate([reference[name], data[name]])
        low, high = np.quantile(both, [0.001, 0.999])
        figures.append(
            plots.counts(
                reference[name],
                data[name],
                np.histogram_bin_edges(both, _BINS, (low, high)),
                name,
                expected=expected,
                weights=weights,
                log_ratio=on_reference,
            )
        )
    listed = pd.concat([listed.rename(columns={"name": "row"}), data.loc[listed.index]], axis=1)
    return Section("Where they differ", [words, overview, figures, listed])
