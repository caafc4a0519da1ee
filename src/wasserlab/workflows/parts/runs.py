"""A series of runs: which raise an alarm, how far each is from the reference, and the trend."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ..._checks import Floats
from ..._remarks import Remark, Remarks, caution, note
from ..._significance import EVIDENCE_Z
from ..._spelling import SPELLING
from ...io.files import paths_of
from ...io.names import listing
from ...io.options import Source
from ...plots import runs as plots
from ..prediction import Prediction
from ..reference import Reference, Run
from ..report import Figure, Part
from ..varied import weighted
from .findings import as_json, findings

ALARM, HINT, QUIET, INCONCLUSIVE, UNJUDGED = plots.VERDICTS
#: The chance that a series of good runs raises any alarm is at most this.
LEVEL = 0.05
_DRAWN, _PRINTED, _LISTED = 3, 10, 50
_COLUMNS = "name", "events", "z", "p_value", "p_series", "distance", "distance_error", "columns"
_TUBES = (
    "Single tubes were compared cell by cell. Any two tubes differ, even from one person, so go by "
    "the distances and not by the alarms. To find odd samples among several normal ones, use scan."
)


def series_p_values(z: ArrayLike) -> Floats:
    """Return Bonferroni's bound on the chance that any run of a good series reaches each Z.

    All runs share the reference's fluctuations and one set of toys. The bound holds however they
    depend on each other. It starts from Z, since a counted p-value stops at 1/(toys + 1).

    >>> series_p_values([4.5] + [0.0] * 999)[:2].round(4)
    array([0.0034, 1.    ])
    """
    return np.minimum(np.size(z) * ndtr(-np.asarray(z, float)), 1)


def table(
    names: Sequence[str], judged: Mapping[str, Run], faults: Mapping[str, str]
) -> pd.DataFrame:
    """Return runs.csv. A run whose test is inconclusive gets no number that could be quoted."""
    series = series_p_values([run.result.z for run in judged.values()])
    rows: dict[str, Any] = {
        name: {"verdict": UNJUDGED, "problem": fault} for name, fault in faults.items()
    }
    rows |= {name: _row(run, p) for (name, run), p in zip(judged.items(), series, strict=True)}
    columns = [*_COLUMNS, "verdict", "extrapolated", "findings", "problem"]
    found = pd.DataFrame([{"name": name} | rows[name] for name in names], columns=columns)
    found = found.astype({"events": "Int64", "extrapolated": "boolean"})
    text = found[["columns", "findings", "problem"]].astype("string").fillna("").astype(object)
    return found.assign(**text.assign(problem=text["problem"].map(SPELLING.get())))


def _row(run: Run, p_series: float) -> dict[str, object]:
    result = run.result
    if result.verdict == "inconclusive":
        causes = [each for each in result.cautions if each.level == "objection"] or result.cautions
        return {"events": run.events, "verdict": INCONCLUSIVE, "problem": " ".join(causes)}
    verdict = QUIET
    if p_series <= LEVEL:
        verdict = HINT if result.verdict == "no evidence" else ALARM
    found = () if verdict == QUIET else run.findings  # Among many good runs, some would have one.
    return {
        "events": run.events,
        "z": result.z,
        "p_value": ndtr(-result.z),
        "p_series": p_series,
        "distance": run.distance,
        "distance_error": run.distance_error,
        "columns": "; ".join(dict.fromkeys(name for each in found for name in each.columns)),
        "verdict": verdict,
        "extrapolated": result.extrapolated,
        "findings": "; ".join(map(str, found)),
    }


def extent(source: Source, runs: pd.DataFrame) -> str:
    """Say which files were given, and how much they held."""
    low, high = runs["events"].min(), runs["events"].max()
    events = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    return f"{listing(paths_of(source), 6)}: {_runs(len(runs))} of {events} events"


def verdict(runs: pd.DataFrame, judged: Mapping[str, Run], reference: Reference) -> Part:
    """Say which runs raise an alarm, and what was tested."""
    named = {each: runs[runs["verdict"] == each] for each in plots.VERDICTS}
    alarms, tested = named[ALARM], runs.dropna(subset="z")
    some = f"{len(tested):,} of " if len(tested) < len(runs) else ""
    words = [f"No alarm in {some}{_runs(len(runs))}."] if len(tested) else []
    if len(alarms):
        words = [f"Alarm in {len(alarms):,} of {_runs(len(runs))}: {listing(alarms['name'])}."]
    for kind, said in (
        (HINT, "A hint of a difference, short of evidence, in"),
        (INCONCLUSIVE, "The test was inconclusive for"),
        (UNJUDGED, "Could not judge"),
    ):
        if len(named[kind]):
            words.append(f"{said} {listing(named[kind]['name'])}.")
    if len(alarms) > max(len(tested) / 2, 1):  # Then they are generators, or the reference is odd.
        # A small run must not win either title by its noise.
        near = tested.loc[(tested["distance"] + tested["distance_error"]).idxmin()]
        far = tested.loc[(tested["distance"] - tested["distance_error"]).idxmax()]
        words.append(
            f"The closest to the reference is {near['name']}, at a distance of {_distance(near)}, and "
            f"the farthest is {far['name']}, at {_distance(far)}."
        )
    expected = reference.asked.expected
    words.append(
        f"Each run's shape was tested, and its number of events against {expected:,.6g}."
        if expected
        else "Only the shape of each run was tested, not its number of events."
    )
    if reference.varied.sides:
        words.append(
            f"The test allows for {listing(reference.varied.sides)}; the distance does not."
        )
    lines = [
        f"{run.name}: Z = {run.z:.1f}, distance {_distance(run)}."
        + "".join(f" What differs most: {each}." for each in judged[run.name].findings[:1])
        for run in alarms.nlargest(_PRINTED, "z").itertuples()
    ]
    problems = runs[runs["problem"] != ""].head(_PRINTED)
    lines += [f"{run.name}: {run.problem.rstrip('.')}." for run in problems.itertuples()]
    numbers = {"alarms": list(alarms["name"]), "level": LEVEL, "alarm_z": _alarm_z(runs)}
    return Part(
        sentence=" ".join(words),
        highlights=lines,
        remarks=_remarks(runs, judged, reference),
        numbers=numbers | {"runs": _as_json(runs, judged)},
        tables={"runs.csv": runs},
    )


def trend(runs: pd.DataFrame) -> Part:
    """Draw each run's Z and distance, in the order of the files."""
    if runs["z"].isna().all():
        return Part()
    line = _alarm_z(runs)
    alarms = (
        "Z says how surely a run differs from the reference, in standard deviations. A run raises an "
        f"alarm from Z = {line:.1f}, the dashed line. The chance that as many good runs raise any "
        f"alarm is at most {LEVEL:.0%}. Beyond about 4, Z is an extrapolation."
    )
    if runs["z"].isna().any():
        alarms += " Runs without a verdict have no value, and are marked along the top."
    distances = (
        "The distance says how much it differs. It estimates the χ² divergence: 0.01 means that the "
        "run's density is typically 10% off the reference's. Unlike Z it does not grow with the "
        "number of events, so use it to rank runs. Good runs scatter around 0, to either side. "
        "The bars are standard errors."
    )
    figures = [
        Figure(partial(plots.significance, runs, line), alarms),
        Figure(partial(plots.distances, runs), distances),
    ]
    return Part("The trend", [alarms, distances, figures])


def ranking(runs: pd.DataFrame) -> Part:
    """List the runs by falling distance. Of many, those that raise an alarm come first."""
    tested = runs.dropna(subset="z")
    if tested.empty:
        return Part()
    shown = tested.nlargest(_LISTED, "z").sort_values("distance", ascending=False)
    listed = {
        "run": shown["name"],
        "verdict": shown["verdict"],
        "distance": list(map(_distance, shown.itertuples())),
        "events": shown["events"],
        "Z": [f"{z:z.1f}".replace("-", "−") for z in shown["z"]],
        "p for the series": [f"{p:.2g}" if p > 1e-4 else "< 0.0001" for p in shown["p_series"]],
    }
    words = (
        f"The p for the series is a run's own p-value times {_tests(runs):,}, the number of runs that "
        "were tested. That counts inconclusive runs, but not those that could not be judged."
    )
    if len(tested) > _LISTED:
        words += f" These are the {_LISTED} of highest Z; runs.csv has all."
    found = {run.name: f"{run.findings}." for run in shown.itertuples() if run.findings}
    return Part("The runs, farthest first", [words, pd.DataFrame(listed), found])


def worst(
    runs: pd.DataFrame, judged: Mapping[str, Run], reference: Reference, files: Mapping[str, Path]
) -> Iterator[Part]:
    """Draw what differs in the clearest alarms. Their files are read again, as no run is kept."""
    asked = reference.asked
    for name in runs[runs["verdict"] == ALARM].nlargest(_DRAWN, "z")["name"]:
        samples = weighted(reference.dataset, reference.read(files[name]), asked.data_weight)
        drawn = Prediction.of(
            *samples, reference.varied.sides, asked.expected, asked.expected_uncertainty
        )
        if blocks := findings(judged[name].result, drawn, reference.axes).blocks:
            yield Part(f"A closer look at {name}", blocks)


def unjudged(runs: pd.DataFrame) -> Part:
    """Say what is wrong with each run that got no verdict."""
    faulty = runs.loc[runs["problem"] != "", ["name", "verdict", "problem"]]
    if faulty.empty:
        return Part()
    return Part("Runs without a verdict", [faulty.rename(columns={"name": "run"})])


def new_toys(drawn: bool) -> Part:
    """Say so if a saved reference lacked the toys for some run."""
    text = (
        "The saved reference had no toys that suit these runs' lengths, these settings and this "
        "version, so new ones were drawn. To keep them for next time, name it again with `save`."
    )
    return Part(remarks=(note("new-toys", text),) if drawn else ())


def _tests(runs: pd.DataFrame) -> int:
    return int(np.sum(runs["verdict"] != UNJUDGED))


def _alarm_z(runs: pd.DataFrame) -> float:
    return max(EVIDENCE_Z, -float(ndtri(LEVEL / _tests(runs))))


def _as_json(runs: pd.DataFrame, judged: Mapping[str, Run]) -> list[dict[str, object]]:
    rows = runs.astype(object).where(runs.notna(), None).to_dict("records")
    for row in rows:
        run = judged.get(row["name"])
        found = run.findings if run and row["findings"] else ()
        row["columns"] = list(dict.fromkeys(name for each in found for name in each.columns))
        row |= {"findings": as_json(found), "pulls": run.result.pulls if run else {}}
        row["remarks"] = list(map(SPELLING.get(), run.remarks if run else ()))
    return rows


def _remarks(runs: pd.DataFrame, judged: Mapping[str, Run], reference: Reference) -> Remarks:
    """Say each kind of remark once, and name the runs that have it, unless all do alike."""
    first = reference.dataset
    known = set(first.account.remarks)
    by_code: dict[str, dict[str, Remark]] = defaultdict(dict)
    for name, verdict in zip(runs["name"], runs["verdict"], strict=True):
        if verdict in (INCONCLUSIVE, UNJUDGED):  # Their problems are listed.
            continue
        for remark in judged[name].remarks:
            idle = "row-numbers", "extreme-values" if verdict == QUIET else ""  # No row is named.
            if remark not in known and remark.code not in idle:
                by_code[remark.code].setdefault(name, remark)
    said = (
        [caution("two-tubes", _TUBES)] if first.kind == "events" and first.recipe.of_cells else []
    )
    for remarks in by_code.values():
        (name, remark), others = next(iter(remarks.items())), list(remarks)[1:]
        likewise = f" Likewise for {listing(others, 4)}." if others else ""
        text = f"In {name}: {remark}{likewise}"
        if len(remarks) == len(runs) and len(set(remarks.values())) == 1:
            text = remark
        said.append(Remark(text, remark.code, remark.level))
    return tuple(said)


def _runs(n: int) -> str:
    return "1 run" if n == 1 else f"{n:,} runs"


def _distance(run: Any) -> str:
    """Write a distance and its error to the error's second digit."""
    if not run.distance_error > 0:
        return f"{run.distance:.2g}"
    digits = max(0, 1 - int(np.floor(np.log10(run.distance_error))))
    return f"{run.distance:z.{digits}f} ± {run.distance_error:.{digits}f}".replace("-", "−")
