"""A reference that judges runs: read from its files or opened from a saved one, with its recipe."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats
from .._remarks import Remark, Remarked, Remarks, caution, note
from .._significance import EVIDENCE_TOYS, EVIDENCE_Z
from ..clouds import Clouds
from ..io.account import Account
from ..io.dataset import Dataset, read
from ..io.options import InputOptions, PathLike, Requirements, Source
from ..io.points import Points
from ..io.recipe import Recipe
from ..io.store import Archive, Format, narrowed
from ..io.table import is_numeric
from ..parallel import Progress
from ..plots.axes import Axis
from ..ratios import Finding, PreparedReference, SmallReferenceWarning, TwoSampleResult
from .inputs import axes_of
from .options import MonitorOptions
from .parts.cross_checks import cross_checks, objections, refuse_hidden_difference
from .parts.findings import has_lead, in_units
from .varied import (
    Vary,
    check_yield,
    members_of,
    read_other,
    refuse_unnamed_weights,
    weighted,
    weights_of,
)

REFERENCE = Format("reference", 1)
TOYS, LEAST_EVENTS = 500, 10
#: The options that a saved reference keeps, and that a later command may override.
_KEPT = "expected", "expected_uncertainty", "data_weight", "toys"


@dataclass(frozen=True, eq=False)
class Run(Remarked):
    """One run against the reference. Print it to read the verdict on this run alone.

    ``result`` is its two-sample test, and ``findings`` are that test's, in the units of the file.
    ``distance`` estimates its χ² divergence from the reference, whatever its number of ``events``.
    """

    events: int
    result: TwoSampleResult
    findings: tuple[Finding, ...]
    distance: float
    distance_error: float
    remarks: Remarks

    def __str__(self) -> str:
        return str(replace(self.result, findings=self.findings))


@dataclass(frozen=True, eq=False)
class Reference:
    """What normal looks like, and how a run is to be read and tested. See :func:`load_reference`.

    ``roles`` are the columns of weights, which no run need have. ``drawn`` holds the toys of a file.
    """

    dataset: Dataset
    varied: Vary
    roles: Mapping[str, str]
    asked: MonitorOptions
    reading: InputOptions
    seed: int
    n_jobs: int | None = -1
    progress: Progress = False
    drawn: Mapping[str, Any] | None = None

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """Each coordinate's axis, in the units of the files."""
        return dict(zip(self.dataset.recipe.names, axes_of(self.dataset), strict=True))

    @cached_property
    def prepared(self) -> PreparedReference:
        """The test, which takes values that have been through the recipe."""
        weights = weights_of(self.dataset)
        prepared = PreparedReference(
            members_of(self.dataset),
            reference_weight=weights if (weights != 1).any() else None,
            variations=self.varied.variations,
            expected=self.asked.expected,
            expected_uncertainty=self.asked.expected_uncertainty,
            toys=TOYS if self.asked.toys is None else self.asked.toys,
            standardize=self.dataset.recipe.options.standardize is not False,
            random_state=self.seed,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )
        prepared.store.offer(self.drawn or {})
        return prepared

    def read(self, run: PathLike | pd.DataFrame) -> Dataset:
        """Put a run through the reference's recipe."""
        first, weight = self.dataset, self.asked.data_weight
        recipe, needs = first.recipe.for_input(self.reading), _needs(self.roles, self.varied)
        if first.kind != "events":
            return read(run, recipe, replace(needs, members="clouds"), random_state=self.seed)
        second = read_other(run, recipe, needs, "data_weight", weight, random_state=self.seed)
        refuse_unnamed_weights(first, second, recipe.options.weight, weight)
        return second

    def judge(self, run: PathLike | pd.DataFrame) -> Run:
        """Test a file, or a table in the file's units, and measure its distance."""
        first, second = self.dataset, self.read(run)
        if self.asked.expected is not None:
            check_yield(first, second, self.varied)
        elif (events := len(second.points.sizes)) < LEAST_EVENTS:
            raise ValueError(f"a run needs {LEAST_EVENTS} events or more, and this has {events}")
        members, weights = weighted(first, second, self.asked.data_weight)[1]
        tested, said = self._short_enough(members) if weights is None else (members, ())
        with warnings.catch_warnings(action="ignore", category=SmallReferenceWarning):  # A note.
            result = self.prepared.test(tested, data_weight=weights)
        if not has_lead(result):
            refuse_hidden_difference(first, second)
        datasets = {"Reference": first, "Run": second}
        result = replace(result, remarks=(*objections(datasets), *_on_a_run(result)))
        said += (*second.account.remarks, *cross_checks(datasets).remarks, *result.remarks)
        found = tuple(in_units(result.findings, self.axes))
        distance = self.prepared.distance(members, data_weight=weights)
        return Run(len(members), result, found, *distance, tuple(dict.fromkeys(said)))

    def _short_enough(self, members: Any) -> tuple[Any, Remarks]:
        """Toys are taken out of the reference, and the test is strongest when they are half of it."""
        weights = weights_of(self.dataset)
        half = len(weights) // 2
        if len(members) <= half or self.asked.expected or np.ptp(weights):
            return members, ()
        kept = np.sort(np.random.default_rng(self.seed).permutation(len(members))[:half])
        text = (
            f"Only {half:,} random events were tested, which is half as many as the reference has. "
            "The distance uses them all."
        )
        some = members[kept] if isinstance(members, Clouds) else members.iloc[kept]
        return some, (note("long-run", text),)

    def save(self, path: PathLike) -> None:
        """Write the reference, its recipe and its settings, with the toys that have been drawn."""
        REFERENCE.reserve(path)
        dataset, account = self.dataset, self.dataset.account
        arrays = _packed("", members_of(dataset), weights_of(dataset))
        for i, pair in enumerate(self.varied.sides.values()):
            arrays |= _packed(f"down{i}_", *pair[0]) | _packed(f"up{i}_", *pair[1])
        unused = dataset.points.carried.filter(dataset.recipe.doubtful)
        arrays |= {f"unused{j}": _as_array(unused[name]) for j, name in enumerate(unused)}
        REFERENCE.save(
            path,
            arrays | {f"toys {key}": t for key, t in self.prepared.store.contents().items()},
            dataset.recipe,
            kind=dataset.kind,
            weighted=bool((weights_of(dataset) != 1).any()),
            unused=list(unused),
            account={name: getattr(account, name) for name in _ACCOUNT},
            remarks=[(each, each.code, each.level) for each in account.remarks],
            vary={name: list(map(str, pair)) for name, pair in self.varied.given.items()},
            roles=self.roles,
            settings={name: getattr(self.asked, name) for name in _KEPT},
            seed=self.seed,
        )


def read_reference(
    source: Source, asked: MonitorOptions, reading: InputOptions, seed: int, **how: Any
) -> Reference:
    """Read a reference and its variations. Several files of rows are taken together."""
    varied, weight = Vary(asked.vary or {}), asked.data_weight
    roles = dict.fromkeys(filter(None, [weight, *varied.columns]), "weight")
    needs = replace(_needs(roles, varied), needed=varied.columns)
    drawing: dict[str, Any] = {"random_state": np.random.default_rng(seed)}
    unnamed = [weight] if weight and not reading.weight else []
    dataset = read(source, reading, replace(needs, wanted=unnamed), **drawing)
    if weight and dataset.kind != "events":
        raise ValueError(
            "`data_weight` weights rows, but the runs hold clouds, and each counts once; leave it out"
        )
    varied.read(dataset, reading, needs, **drawing)
    said = [*dataset.account.remarks, *varied.notes, *objections(varied.datasets)]
    said = [each for each in said if each.code != "row-numbers"]  # No output names a row.
    dataset = replace(dataset, account=replace(dataset.account, remarks=tuple(said)))
    return Reference(dataset, varied, roles, asked, reading, seed, **how)


def load_reference(
    path: PathLike, *, n_jobs: int | None = -1, progress: Progress = False
) -> Reference:
    """Open a file that ``wasserlab monitor --save`` wrote.

    Its ``judge`` takes a file or a data frame, applies the stored recipe, and returns a :class:`Run`.
    """
    archive = REFERENCE.load(path)
    fields, arrays, recipe = archive.fields, archive.arrays, archive.recipe
    if recipe is None:
        raise ValueError(f"{path} is damaged, as it lacks its recipe")
    try:
        dataset = _dataset(archive, recipe, path)
        varied = Vary({name: tuple(pair) for name, pair in fields["vary"].items()})
        for i, name in enumerate(varied.given):
            varied.sides[name] = tuple(
                _unpacked(f"{s}{i}_", archive, recipe) for s in ("down", "up")
            )
        asked = MonitorOptions(**fields["settings"])
        stored = dataset, varied, fields["roles"], asked, InputOptions(), fields["seed"]
    except KeyError as error:
        raise ValueError(f"{path} is damaged, as it lacks {error}") from None
    drawn = {name[5:]: t for name, t in arrays.items() if name.startswith("toys ")}
    return Reference(*stored, n_jobs, progress, drawn)


def with_options(
    saved: Reference, asked: MonitorOptions, reading: InputOptions, seed: int
) -> Reference:
    """Let the options that are given override the saved ones, or refuse those that cannot."""
    if asked.vary:
        raise ValueError(
            "a saved reference keeps the variations that it was saved with; leave out `vary`, or "
            "start from the reference's own file"
        )
    saved.dataset.recipe.for_input(reading)  # It refuses an option that would change the values.
    given = {name: value for name, value in asdict(asked).items() if value}
    roles = {**saved.roles, **dict.fromkeys(filter(None, [asked.data_weight]), "weight")}
    asked = replace(saved.asked, **given)
    return replace(saved, asked=asked, reading=reading, roles=roles, seed=seed or saved.seed)


_ACCOUNT = "source", "columns", "left_out", "share_kept", "dropped"


def _on_a_run(result: TwoSampleResult) -> Iterator[Remark]:
    """Return the test's remarks. Placeholders are a fault of a run, and no alarm is called strong."""
    for each in result.remarks:
        if each.code == "extreme-values" and round(result.z, 1) >= EVIDENCE_Z:
            yield caution(each.code, each)
        elif each.code != "few-toys" or len(result.toys) < EVIDENCE_TOYS:
            yield each


def _needs(roles: Mapping[str, str], varied: Vary) -> Requirements:
    # The members of a variation's file are paired with the reference's by their order.
    return Requirements(
        members="either",
        roles=roles,
        weighs_clouds=True,
        scales_events=True,
        analysed=not varied.given,
    )


def _packed(prefix: str, members: Any, weights: Any) -> dict[str, Any]:
    """Return weighted rows or clouds as named arrays. Variations of weights alone have no members."""
    arrays = {"weights": narrowed(weights)}
    if isinstance(members, Clouds):
        arrays |= {"points": narrowed(members.all_points), "masses": narrowed(members.all_masses)}
        arrays |= {"sizes": members.sizes, "names": np.array(members.names, str)}
    elif members is not None:
        arrays |= {"points": narrowed(members.to_numpy()), "rows": members.index.to_numpy()}
    return {prefix + name: array for name, array in arrays.items()}


def _unpacked(prefix: str, archive: Archive, recipe: Recipe) -> tuple[Any, Floats]:
    found = {n.removeprefix(prefix): a for n, a in archive.arrays.items() if n.startswith(prefix)}
    weights, columns = found["weights"].astype(np.float64), recipe.names
    if "sizes" in found:
        how = {"weights": found["masses"], "names": found["names"].tolist(), "columns": columns}
        return Clouds.from_flat(found["points"], found["sizes"], **how), weights
    if "points" in found:
        return pd.DataFrame(found["points"], found["rows"], columns, dtype=float), weights
    return None, weights


def _as_array(column: pd.Series) -> Any:
    if column.dtype == bool or is_numeric(column):
        return column.to_numpy(bool) if column.dtype == bool else column.to_numpy(float)
    return column.astype("string").fillna("").to_numpy(str)


def _dataset(archive: Archive, recipe: Recipe, path: PathLike) -> Dataset:
    """Rebuild as much of the reference as is needed to check runs against it."""
    fields, (members, weights) = archive.fields, _unpacked("", archive, recipe)
    if isinstance(members, Clouds):
        values, masses, sizes = members.all_points, members.all_masses, members.sizes
        facts = pd.DataFrame({"name": members.names})
    else:
        values, masses, sizes = members.to_numpy(), weights, np.ones(len(members), np.int64)
        facts = pd.DataFrame({"row": members.index})
    if fields["weighted"]:
        facts["weight"] = weights
    unused = {name: archive.arrays[f"unused{j}"] for j, name in enumerate(fields["unused"])}
    carried = pd.DataFrame(unused, index=facts.index)
    rows = np.zeros(len(values), np.int32)
    points = Points(values, masses, rows, sizes, facts, carried.mask(carried == ""))
    stated = fields["account"] | {"source": f"{path}, saved from {fields['account']['source']}"}
    remarks = tuple(Remark(*each) for each in fields["remarks"])
    account = Account(**stated, remarks=remarks, members=facts, kept=carried[[]])
    return Dataset(points, fields["kind"], recipe, account)
