"""From two files, or two folders, to a p-value and a report of where they differ."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._checks import count
from .._remarks import caution
from .._significance import EVIDENCE_Z
from ..anomaly.excess import Excess
from ..io.dataset import Dataset, on_one_scale, read
from ..io.files import is_one_file
from ..io.options import InputOptions, PathLike, Requirements, Source
from ..io.weights import are_unequal
from ..parallel import Progress
from ..ratios import SmallReferenceWarning, TwoSampleResult, two_sample_test
from .inputs import accounts, axes_of, has_cells, settings_of, with_kept
from .options import CompareOptions, separate, takes
from .outputs import Destination
from .parts.cross_checks import (
    cross_checks,
    objections,
    refuse_hidden_difference,
    refuse_shared_samples,
)
from .parts.excess import excess, find_excess
from .parts.findings import findings, has_lead
from .parts.spread import analyse_sheet, spread, undeclared_batches
from .parts.two_sample import evidence, picked, scope, uncertainties, verdict
from .prediction import Prediction
from .report import Outcome, Part, Report, or_automatic
from .study import Samples, Study, units_of_evidence
from .varied import (
    Sample,
    Vary,
    check_yield,
    read_other,
    refuse_unnamed_weights,
    weighted,
    weights_of,
)

_SETTINGS = "expected", "toys", "gamma", "landmarks", "ridge", "newton_steps", "slices"
_TWO_TUBES = (
    "Two single tubes were compared cell by cell. Any two tubes differ, even from one person, so "
    "this says nothing about illness or treatment. For that, compare folders of several people."
)


@dataclass(frozen=True, eq=False)
class Comparison(Outcome):
    """What :func:`compare` found.

    ``events`` lists the data's clouds by name, or its rows by their number in the file from 0, by
    falling log-ratio. Where groups of samples differ, ``excess.cells`` says in which cells.
    """

    result: TwoSampleResult
    events: pd.DataFrame
    excess: Excess | None


@takes(CompareOptions)
def compare(
    reference: Source,
    data: Source,
    out: PathLike | None = None,
    *,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
    **options: Any,
) -> Comparison:
    """Test ``data`` against ``reference``; write result.json, events.csv and report.html to ``out``.

    Clouds are compared if the input is folders or has an ``id`` column, and rows otherwise. With
    rows, ``weight`` names the reference's event weights, of either sign.

    Parameters
    ----------
    {options}
    **options
        As in :func:`read_clouds`.
    """
    asked, rest = separate(CompareOptions, options)
    reading, seed = InputOptions(**rest), count(random_state, "the seed", least=0)
    own_units = asked.own_units or reading.standardize is False
    asked = replace(asked, own_units=own_units, newton_steps=asked.newton_steps or None)
    varied = Vary(asked.vary or {})
    given = [reference, data, asked.samples, reading.spillover, *varied.files]
    destination = Destination(out, ["result.json", "events.csv", "report.html"], given)
    inputs = _read(reference, data, asked, reading, varied, seed, progress)
    first, second = (each.dataset for each in inputs)
    datasets = {"Reference": first, "Data": second}
    if has_cells(first, second):
        destination.reserve("people.csv")
    known, observed = weighted(first, second, asked.data_weight)

    result = _test(known, observed, inputs, varied, asked, seed, n_jobs, progress)
    result = replace(result, remarks=(*objections(datasets | varied.datasets), *result.remarks))
    if result.z < EVIDENCE_Z:
        refuse_hidden_difference(first, second)
    members, differ = _name_of_members(first, second), has_lead(result)
    # With no difference between the groups, marked cells would be one person's or mere noise.
    marked = find_excess(inputs, seed) if differ and members == "samples" else None
    shares = None
    if first.kind != "events":
        shares = analyse_sheet([first.clouds, second.clouds], inputs, seed, n_jobs)

    drawn = Prediction.of(known, observed, varied.sides, asked.expected, asked.expected_uncertainty)
    events, axes = _events(result, inputs[1]), axes_of(first)
    by_name = dict(zip(first.recipe.names, axes, strict=True))
    parts = [
        cross_checks(datasets),
        Part(remarks=tuple(varied.notes)),
        verdict(result, drawn),
        findings(result, drawn, by_name),
        scope(result, drawn, asked.expected, members),
        *excess(marked, axes),
        picked(result, drawn, events, members, by_name),
        evidence(result),
        uncertainties(result, drawn),
        Part(tables={"events.csv": events}),
        spread(shares),
        units_of_evidence(inputs, asked.subject),
        undeclared_batches(shares) if result.p_value <= 0.05 and asked.batch is None else Part(),
        _what_was_counted(second, asked, members),
    ]
    settings = _settings(asked, result) | settings_of(second) | asked.study
    settings |= _settings_of_weights(asked, reading) | varied.settings
    title = "Do the data differ from the reference?"
    report = Report(title, accounts(datasets | varied.datasets), parts, settings, seed)
    files = destination.write(report)
    return Comparison(report, files, result, events, marked[1] if marked else None)


def datasets_of(
    reference: Source, data: Source, progress: Progress = False, **options: Any
) -> dict[str, Dataset]:
    """Read the inputs as :func:`compare` does with the same options, and return them by their role."""
    asked, rest = separate(CompareOptions, options)
    varied = Vary(asked.vary or {})
    first, second = _read(reference, data, asked, InputOptions(**rest), varied, 0, progress)
    return {"Reference": first.dataset, "Data": second.dataset}


def _read(
    reference: Source,
    data: Source,
    asked: CompareOptions,
    options: InputOptions,
    varied: Vary,
    seed: int,
    progress: Progress,
) -> list[Samples]:
    """Read both alike, except that recorded rows need not have the simulation's weight columns."""
    how: dict[str, Any] = {"random_state": np.random.default_rng(seed), "progress": progress}
    study, data_weight = Study.open(asked, options.encoding), asked.data_weight
    needs = Requirements(
        members="either" if is_one_file(reference) and is_one_file(data) else "clouds",
        roles=study.roles | dict.fromkeys(filter(None, [data_weight, *varied.columns]), "weight"),
        needed=varied.columns,
        weighs_clouds=True,
        analysed=not varied.files,  # A variation's members are paired with these by their order.
        scales_events=not asked.own_units,
        carry=study.carried,
        ignore=[study.path] if study.path else [],
    )
    unnamed = [data_weight] if data_weight and not options.weight else []
    first = read(reference, replace(options, keep=()), replace(needs, wanted=unnamed), **how)
    if is_one_file(reference) and not is_one_file(data) and len(first.points.sizes) == 1:
        raise ValueError(
            "the reference is one sample and the data are a group, but a group can only be "
            "compared with another group. To test each file of a folder against the rows of one "
            "reference, run wasserlab monitor REFERENCE FOLDER"
        )
    recipe, needs = first.recipe.for_input(options), replace(needs, needed=())
    if first.kind == "events":
        second = read_other(data, recipe, needs, "data_weight", data_weight, **how)
    elif data_weight:
        raise ValueError(
            "`data_weight` weights rows, but clouds are being compared, and each counts once; "
            "leave it out, and name the weights of their points with `weight`"
        )
    else:
        second = read(data, recipe, replace(needs, members="clouds"), **how)
    first, second = on_one_scale(first, second)
    refuse_shared_samples(first, second)
    varied.read(first, options, needs, **how)
    if first.kind == "events":
        refuse_unnamed_weights(first, second, options.weight, data_weight)
    if asked.expected is not None:
        check_yield(first, second, varied)
    # Toys that swap whole subjects allow neither weights nor variations.
    plain = not varied.given and not any(are_unequal(weights_of(d)) for d in (first, second))
    return study.describe([(reference, first), (data, second)], by_event=plain)


def _test(
    known: Sample,
    observed: Sample,
    inputs: list[Samples],
    varied: Vary,
    asked: CompareOptions,
    seed: int,
    n_jobs: int | None,
    progress: Progress,
) -> TwoSampleResult:
    reference, data = inputs
    with warnings.catch_warnings(action="ignore", category=SmallReferenceWarning):  # It is a note.
        return two_sample_test(
            known[0],
            observed[0],
            reference_weight=known[1],
            data_weight=observed[1],
            variations=varied.variations,
            reference_subjects=reference.subjects,
            data_subjects=data.subjects,
            reference_batches=reference.batches,
            data_batches=data.batches,
            expected_uncertainty=asked.expected_uncertainty,
            standardize=not asked.own_units,
            max_toys=asked.max_toys,
            match_sizes=reference.match_sizes(asked.match_sizes),
            random_state=seed,
            n_jobs=n_jobs,
            progress=progress,
            **{name: getattr(asked, name) for name in _SETTINGS},
        )


def _name_of_members(first: Dataset, second: Dataset) -> str:
    if first.kind == "events":
        return "cells" if first.recipe.of_cells else "events"
    return "samples" if has_cells(first, second) else "clouds"


def _events(result: TwoSampleResult, data: Samples) -> pd.DataFrame:
    account = data.dataset.account
    events = pd.DataFrame({"name": account.members["name"], "log_ratio": result.log_ratio})
    events = with_kept(with_kept(events, data.sheet), account.kept)
    return events.sort_values("log_ratio", ascending=False, kind="stable")


def _what_was_counted(data: Dataset, asked: CompareOptions, members: str) -> Part:
    """Caution where the members that were tested may not be those that the user has in mind."""
    remarks = []
    if members == "cells":
        remarks.append(caution("two-tubes", _TWO_TUBES))
    lost = any(not what.startswith(("points", "particles")) for what in data.account.dropped)
    if asked.expected is not None and (lost or data.recipe.options.cut):
        text = (
            f"Some of the data's {members} were left out or cut, "
            "and `expected` must predict only those that remain."
        )
        remarks.append(caution("yield-after-cuts", text))
    return Part(remarks=tuple(remarks))


def _settings(asked: CompareOptions, result: TwoSampleResult) -> dict[str, Any]:
    settings = or_automatic({name: getattr(asked, name) for name in _SETTINGS}, result.chosen)
    return settings | {"toys": len(result.toys), "own_units": asked.own_units}


def _settings_of_weights(asked: CompareOptions, reading: InputOptions) -> dict[str, Any]:
    given = {"data_weight": asked.data_weight, "expected_uncertainty": asked.expected_uncertainty}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value}
    if asked.data_weight:  # The data's own recipe has that column in the place of `weight`.
        settings["weight"] = reading.weight
    return settings
