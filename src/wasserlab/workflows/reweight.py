"""From two files to weights that make the first look like the second, and a check that they do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._checks import MAX_TOYS, Floats, count
from .._remarks import Remarks, caution, note
from ..io.dataset import Dataset, read
from ..io.files import is_one_file
from ..io.options import InputOptions, PathLike
from ..parallel import Progress
from ..plots.axes import Axis
from ..ratios import SignedRatio, TwoSampleResult
from ..ratios.signed.coverage import Gap, gaps
from ..ratios.signed.estimators import RATIO_LANDMARKS
from ..ratios.signed.stored import of_each_part
from ..ratios.weights import event_weights
from .held_out import fitted, judged, out_of_fold, rows_of
from .inputs import accounts, axes_of, settings_of, with_kept
from .options import ReweightOptions, separate, takes
from .outputs import Destination
from .parts.closure import (
    empty_regions,
    in_all_columns,
    in_each_column,
    new_weights,
    verdict,
    where_it_fails,
)
from .parts.cross_checks import cross_checks, objections, refuse_hidden_difference
from .prediction import WeightedEvents
from .report import Outcome, Part, Report, or_automatic
from .saved_ratio import RATIO, ROWS, load_ratio, save_ratio
from .varied import read_other, weights_of

_FILES = ["weights.csv", "result.json", "report.html"]
_OF_THE_FIT = "method", "gamma", "landmarks", "ridge"


@dataclass(frozen=True, eq=False)
class Reweighting(Outcome):
    """What :func:`reweight` found.

    ``weights`` has the source's ``row`` in its file from 0, its ``ratio``, and its new ``weight``.
    ``before`` and ``after`` test the target against the source with its old and its new weights, on
    held-out events. ``gaps`` are regions of the target where the source has almost no events, in the
    files' units. These three are None with a saved ``model``.
    """

    weights: pd.DataFrame
    before: TwoSampleResult | None = None
    after: TwoSampleResult | None = None
    gaps: list[Gap] | None = None


@takes(ReweightOptions)
def reweight(
    source: PathLike,
    target: PathLike | None = None,
    out: PathLike | None = None,
    *,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = False,
    **options: Any,
) -> Reweighting:
    """Reweight the rows of ``source`` to ``target``; write weights.csv, result.json and report.html.

    The ratio is that of :class:`SignedRatio`. ``weight`` names the source's event weights, of either
    sign, and the target's if it has that column. LHE and NanoAOD need none.

    Parameters
    ----------
    {options}
    **options
        As in :func:`read_clouds`.
    """
    asked, rest = separate(ReweightOptions, options)
    reading, seed = InputOptions(**rest), count(random_state, "the seed", least=0)
    _check(source, target, asked, reading)
    destination = Destination(out, _FILES, [source, target, asked.model, reading.spillover])
    if target is None:
        return _by_saved_ratio(source, asked, reading, destination, seed, progress)
    rng = np.random.default_rng(seed)
    first, second = _read(source, target, reading, asked.target_weight, rng, progress)
    datasets = {"Source": first, "Target": second}
    axes = dict(zip(first.recipe.names, axes_of(first), strict=True))
    old, aim = _events(first, "source"), _events(second, "target")
    empty = _gaps(old, aim, axes, rng)

    given = {name: getattr(asked, name) for name in _OF_THE_FIT}
    model = SignedRatio(random_state=seed, n_jobs=n_jobs, **given)
    how = {"random_state": seed, "n_jobs": n_jobs, "progress": progress}
    held = judged(model, old, aim, empty, asked.toys, rng, how)
    after = replace(held.after, remarks=(*objections(datasets), *held.after.remarks))
    held = replace(held, after=after)
    if after.p_value > 0.05:
        refuse_hidden_difference(first, second)
    ratio, fits = out_of_fold(model, old, aim, asked.folds, rng, progress)

    method = (
        f"Both samples were cut into {asked.folds} parts, and the ratio for each part was learned "
        "from the others, so no event helps to set its own weight."
    )
    table, judgement = _table(first, ratio), verdict(held, empty, aim)
    # The folds say the same in other numbers.
    doubts = max((fit.cautions_ for fit in fits), key=len)
    parts = [
        cross_checks(datasets),
        Part(remarks=doubts),
        judgement,
        where_it_fails(held, axes),
        in_all_columns(held),
        in_each_column(held, axes),
        empty_regions(empty),
        new_weights(table, old.weights, method),
        Part(remarks=(*_unweighted_target(old, aim), *_missing_rows(first))),
    ]
    if asked.save:
        _save(asked.save, fitted(model, old, aim), first, second, judgement)
    settings = _settings(asked, fits, after) | settings_of(first)
    title = "Does the reweighted source look like the target?"
    report = Report(title, accounts(datasets), parts, settings, seed)
    return Reweighting(report, destination.write(report), table, held.before, after, empty)


def _by_saved_ratio(
    source: PathLike,
    asked: ReweightOptions,
    reading: InputOptions,
    destination: Destination,
    seed: int,
    progress: Progress,
) -> Reweighting:
    saved = load_ratio(path := str(asked.model))
    dataset = saved.read(source, reading, ROWS, random_state=seed, progress=progress)
    old = _events(dataset, "source")
    ratio, doubts = saved.of(dataset)
    table = _table(dataset, ratio)
    sentence = (
        f"The saved ratio has weighted {len(table):,} events. Closure was not tested on them."
    )
    remarks = (*saved.remarks, *doubts, *_missing_rows(dataset))
    parts = [
        Part(sentence=sentence, remarks=remarks, inputs={"Ratio": path}),
        new_weights(table, old.weights, "The ratio came with its columns, cuts and transforms."),
    ]
    title, datasets = "New weights from a saved ratio", {"Source": dataset}
    report = Report(title, accounts(datasets), parts, settings_of(dataset), seed)
    return Reweighting(report, destination.write(report), table)


def _check(
    source: PathLike, target: PathLike | None, asked: ReweightOptions, reading: InputOptions
) -> None:
    """Refuse, before any work, what could not be done."""
    if asked.model is None and target is None:
        raise ValueError("give a target to fit a ratio to, or a saved ratio with `model`")
    if asked.model is not None and (target or asked != ReweightOptions(model=asked.model)):
        raise ValueError(
            "with `model` nothing is fitted or tested, so leave out the target and the options of "
            "the fit and of the test"
        )
    if reading.id or reading.jets or not (is_one_file(source) and is_one_file(target or source)):
        raise ValueError("reweight takes files with one event a row, and no clouds or folders")
    count(asked.folds, "`folds`", least=2, most=20)
    if asked.toys is not None:  # With too few, p is always above 0.05 and anything would close.
        count(asked.toys, "`toys`", least=19, most=MAX_TOYS)
    if asked.save:
        RATIO.reserve(asked.save)


def _read(
    source: PathLike,
    target: PathLike,
    options: InputOptions,
    target_weight: str | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Dataset, Dataset]:
    how: dict[str, Any] = {"random_state": rng, "progress": progress}
    needs = replace(ROWS, roles={target_weight: "weight"} if target_weight else {})
    first = read(source, options, needs, **how)
    recipe = first.recipe.for_input(replace(options, keep=()))
    return first, read_other(target, recipe, needs, "target_weight", target_weight, **how)


def _events(dataset: Dataset, role: str) -> WeightedEvents:
    weights = weights_of(dataset)
    event_weights(weights, len(weights), f"the weights of the {role}")
    return WeightedEvents(dataset.events, weights)


def _gaps(
    source: WeightedEvents,
    target: WeightedEvents,
    axes: Mapping[str, Axis],
    rng: np.random.Generator,
) -> list[Gap]:
    """Find the gaps among the values as the files have them."""
    source, target = (rows_of(each, each.weights != 0) for each in (source, target))
    ours, theirs = (
        pd.DataFrame({name: axis.in_units(x[name].to_numpy()) for name, axis in axes.items()})
        for x in (source.members, target.members)
    )
    return gaps(ours, theirs, target.weights, rng)


def _save(
    path: PathLike, fit: SignedRatio, source: Dataset, target: Dataset, judgement: Part
) -> None:
    """Store the ratio. Whoever uses it is told if it did not close."""
    doubts = fit.cautions_
    if not judgement.numbers["closes"]:
        doubts += (caution("did-not-close", f"When this ratio was fitted: {judgement.sentence}"),)
    both = np.concatenate([source.points.values, target.points.values])
    save_ratio(path, fit, both, source.recipe, doubts)


def _settings(
    asked: ReweightOptions, fits: list[SignedRatio], after: TwoSampleResult
) -> dict[str, Any]:
    """Return the command's own settings. An automatic γ or ridge is listed by fold and sub-ratio."""
    given = {
        name: getattr(asked, name) for name in (*_OF_THE_FIT, "target_weight", "folds", "toys")
    }
    used = {name: [of_each_part(fit, name) for fit in fits] for name in ("gamma", "ridge")}
    return or_automatic(given, {**used, "landmarks": RATIO_LANDMARKS, "toys": len(after.toys)})


def _table(source: Dataset, ratio: Floats) -> pd.DataFrame:
    rows = source.account.members["row"]
    table = pd.DataFrame({"row": rows, "ratio": ratio, "weight": ratio * weights_of(source)})
    return with_kept(table, source.account.kept)


def _unweighted_target(source: WeightedEvents, target: WeightedEvents) -> Remarks:
    if np.ptp(source.weights) and not np.ptp(target.weights):
        return (note("unweighted-target", "The target's events all count the same."),)
    return ()


def _missing_rows(source: Dataset) -> Remarks:
    if not (any(source.account.dropped.values()) or source.recipe.options.cut):
        return ()
    text = (
        "Rows of the source that were cut or left out are not in weights.csv, so join it to the "
        "source by its column 'row', and not by position."
    )
    return (note("rows-without-weight", text),)
