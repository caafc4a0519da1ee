"""The one road from files to clouds or rows: open each file, and apply one recipe to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .._checks import Ints, Seed, integer_seed
from ..clouds import Clouds, with_recipe
from ..parallel import Progress, tracked
from .account import Account, Log, describe_cuts, look_alikes
from .compensation import read_spillover
from .files import list_files, name_of, paths_of
from .formats import NoRowsError, open_table, promised_cells
from .limits import check_clouds, check_points
from .matching import Matcher
from .missing import Losses
from .names import key, listing
from .options import InputOptions, Requirements, Source
from .points import Points
from .recipe import Recipe
from .saved import file_of
from .scaling import Rescale
from .steps import Origin
from .table import Table
from .table_file import TableFile
from .transforms import NORMAL_SCORES
from .weights import Weighing

#: What the members of an input are: *events*, one a row, with weights of either sign; *rows* that
#: stand for clouds of one point; clouds of *particles*; or clouds of other *points*, such as cells.
Kind: TypeAlias = Literal["events", "rows", "particles", "points"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One input as read."""

    points: Points
    kind: Kind
    recipe: Recipe
    account: Account

    @cached_property
    def clouds(self) -> Clouds:
        """The members as clouds."""
        return with_recipe(self.points.as_clouds(self.recipe.names), self.recipe, self.account)

    @property
    def sheet_names(self) -> list[str]:
        """The name by which a sheet or a label file knows each member: a clustered jet's event."""
        members = self.points.members
        return list(map(str, members["event" if "event" in members else "name"]))

    @property
    def events(self) -> pd.DataFrame:
        """The members as rows."""
        return pd.DataFrame(self.points.values, columns=self.recipe.names, copy=False)


def read(
    source: Source,
    how: InputOptions | Recipe,
    needs: Requirements,
    *,
    random_state: Seed = 0,
    progress: Progress = False,
) -> Dataset:
    """Read an input with a recipe, or with options, from which its first file settles one."""
    return _Reading(how, needs, random_state).dataset(source, progress)


def clouds_of(frame: pd.DataFrame) -> Clouds:
    """Take rows of a table from :func:`read_table` as clouds, with the default options."""
    reading = _Reading(InputOptions(), Requirements())
    reading.begin(file := reading.file(Table.of(frame)))
    columns = [each.column for each in reading.recipe.coordinates]
    return reading.points(file, columns).as_clouds(reading.recipe.names)


def on_one_scale(first: Dataset, second: Dataset) -> tuple[Dataset, Dataset]:
    """Learn the normal scores again from both inputs, if they have any.

    A permutation test needs a scale that would be the same if members changed sides. On a scale of
    their own making, the members of one side look tamer than those of the other.
    """
    recipe = first.recipe
    if not recipe.scores:
        return first, second
    both = Points.joined([first.points, second.points])
    for j, column in enumerate(both.values.T):
        both.values[:, j] = recipe.off_scale(column, j)
    shared = Rescale.learn(both, recipe.transforms, standardize=recipe.scale is not None)
    halves = np.split(both.values, [len(first.points.values)])
    first, second = (
        replace(each, points=replace(each.points, values=x), recipe=each.recipe.with_scale(shared))
        for each, x in zip((first, second), halves, strict=True)
    )
    return first, second


class _Reading:
    """The state of one call of :func:`read`. The first file settles what is declared here."""

    recipe: Recipe
    kind: Kind
    matcher: Matcher
    weighing: Weighing

    def __init__(self, how: InputOptions | Recipe, needs: Requirements, seed: Seed = 0) -> None:
        self.like = how if isinstance(how, Recipe) else None
        self.options = how.options if isinstance(how, Recipe) else how
        self.needs, self.rng, self.log = needs, np.random.default_rng(seed), Log()
        self.seed = integer_seed(self.rng) if self.options.subsample else 0
        self.spillover = self.like.spillover if self.like else None
        if self.options.spillover and not self.like:
            self.spillover = read_spillover(self.options.spillover, self.options)

    def dataset(self, source: Source, progress: Progress) -> Dataset:
        options, where = self.options, listing(paths_of(source), 6)
        files = list_files(
            source, self.log, [*self.needs.ignore, *filter(None, [options.spillover])]
        )
        if len(files) > 1:
            check_points(sum(min(promised_cells(f), options.subsample or 2**62) for f in files))
        points = Points.joined(self._each_file(files, progress))
        if not len(points.sizes):
            fault = "fails a cut or lacks a value" if self.options.cut else "lacks a value"
            raise ValueError(f"nothing is left of {where}, as every row {fault}")
        if self.needs.analysed:
            points.shuffle(self._unordered(points))
        self.weighing.finish(points, where)
        if self.kind == "events":
            self._subsample_events(points)
        else:
            check_clouds(len(points.sizes))
        acquisition = self.matcher.acquisition
        if self.like is None:
            self._learn_scale(points)
            acquisition.caution_among_themselves(self.log)
            settings = acquisition.settings or self.recipe.acquisition
            self.recipe = replace(self.recipe, panel=self.matcher.panel, acquisition=settings)
        else:
            acquisition.caution_against(self.like.acquisition, self.log)
        self._compare_losses(where)
        return Dataset(points, self.kind, self.recipe, self._account(where, points))

    def _each_file(self, paths: Sequence[Path], progress: Progress) -> Iterator[Points]:
        empty: list[str] = []
        for number, path in enumerate(tracked(paths, len(paths), "Reading", progress)):
            try:
                with open_table(
                    path, self.options, text=[*self.options.id, *self.needs.carry]
                ) as table:
                    file = self.file(table, name_of(path))
                    if number == len(empty):
                        self.begin(file, one_of_several=len(paths) > 1)
                    if columns := file.columns(self.matcher):
                        points = self.points(file, columns)
                        if len(paths) > 1:
                            _name_by_file(points.members, file.name)
                        yield points
            except NoRowsError:
                empty.append(path.name)
                if len(empty) == len(paths):
                    raise
        if empty:
            text = f"These files hold no events, and were left out: {listing(empty)}."
            self.log.caution("empty-files", text)
        self.matcher.finish()

    def _unordered(self, points: Points) -> Ints:
        """Number the groups of members whose order means nothing: samples, people, batches or files.

        Within such a group, events stay in their order, which may be that of time.
        """
        if self.kind == "points":
            return np.arange(len(points.sizes))
        named = {role: name for name, role in self.needs.roles.items() if name in points.carried}
        column = named.get("subject") or named.get("batch")
        labels = points.carried[column] if column else points.members["file"]
        return pd.factorize(labels, use_na_sentinel=False)[0]

    def file(self, table: Table, name: str = "") -> TableFile:
        """Take a table as the next file, and compensate it."""
        file = file_of(table, name, self.log)
        # Nothing is known of a reference without a recipe, so files meet it as they are.
        unasked = self.like is None or self.like.complete
        file.compensate(self.options, self.spillover, unasked=unasked)
        return file

    def begin(self, file: TableFile, *, one_of_several: bool = False) -> None:
        """Settle the recipe and the kind of data on the first file."""
        needs, table = self.needs, file.table
        if self.like is None:
            recipe = self._settle(file)
        else:
            recipe = file.fit(self.like, one_of_several=one_of_several)
        used = {column for each in recipe.coordinates for column in table.matches(each.asked)}
        for name, role in needs.roles.items():
            if used & set(table.matches(name)):
                raise ValueError(f"{name!r} is the {role}, so it cannot be a coordinate too")
        recipe = replace(recipe, spillover=self.spillover or recipe.spillover)
        self.recipe, self.options, self.spillover = recipe, recipe.options, recipe.spillover
        if recipe.options.rows:
            self.kind = "rows" if needs.members == "clouds" else "events"
        else:
            self.kind = "particles" if recipe.particles else "points"
        self.matcher = Matcher(recipe, self.log, sets_recipe=self.like is None, besides=needs.roles)
        usable, option = needs.weighs_clouds, None
        if self.kind == "events":
            usable, option = needs.weights != "unusable", needs.weight_option
        self.weighing = Weighing(recipe.options, self.log, usable, option, besides=needs.roles)

    def points(self, file: TableFile, columns: list[str]) -> Points:
        """Apply the recipe to one file, whose ``columns`` are the coordinates."""
        points = file.points(columns, self.recipe, self.needs, self.weighing)
        if self.kind == "events" and points.sizes.max(initial=0) > 1:
            raise ValueError(f"{file.table.source} holds clouds, where one event a row is needed")
        origin = Origin(
            table=file.table,
            columns=columns,
            names=self.recipe.names,
            sizes=pd.Series(points.sizes, points.members["row"]),
            weighted=file.has_weights(self.recipe),
            options=self.options,
            seed=self.seed,
            log=self.log,
        )
        for step in file.steps(columns, self.recipe):
            if len(points.sizes):
                step.apply(points, origin)
        if not len(points.sizes):
            points.values = np.empty((0, len(origin.names)))
        return points

    def _settle(self, file: TableFile) -> Recipe:
        options, members, log = self.options, self.needs.members, self.log
        if members == "events" or (members == "either" and not file.holds_clouds(options)):
            options = replace(options, rows=True)
        recipe = file.settle(options, self.needs)
        log.left_out.update({each.column: each.reason for each in recipe.left_out})
        if pairs := [f"{c.column} is {c.marker}" for c in recipe.coordinates if c.marker]:
            log.note("markers", f"Channels and markers: {listing(pairs, 60)}.")
        file.describe(recipe)
        if recipe.particles and not recipe.options.jets:
            log.note(
                "not-aligned",
                "The particles were not aligned; `jets=True` centres and turns each cloud.",
            )
        return recipe

    def _subsample_events(self, points: Points) -> None:
        most, n = self.options.subsample, len(points.sizes)
        if most is not None and most < n:
            points.keep_points(np.isin(np.arange(n), self.rng.permutation(n)[:most]))
            self.log.dropped["rows to keep a random subsample"] += points.drop(points.sizes == 0)

    def _compare_losses(self, where: str) -> None:
        losses, of_rows = (
            Losses(self.log.examined, tuple((+self.log.missing).items())),
            self.options.rows,
        )
        if self.like and (remark := losses.against(self.like.losses, where, of_rows=of_rows)):
            self.log.add(remark)
        self.recipe = replace(self.recipe, losses=losses)

    def _learn_scale(self, points: Points) -> None:
        """Learn the scale, unless the points were saved with one, and say what nobody asked for."""
        recipe, needs, standardize = self.recipe, self.needs, self.options.standardize
        if standardize is None:
            by_method = self.kind == "events" and needs.scales_events
            by_scores = set(recipe.transforms) == {NORMAL_SCORES}
            standardize = recipe.mixes_transforms and not by_method
            standardize |= self.kind == "rows" and needs.scales_rows and not by_scores
        if not recipe.rescale:
            learned = Rescale.learn(points, recipe.transforms, standardize=standardize)
            self.recipe = recipe = recipe.with_scale(learned)
        if recipe.scores and recipe.options.default_transform is None:
            which = "Channels" if all(recipe.scores) else "Channels with no transform of their own"
            self.log.note(
                "normal-scores",
                f"{which} were put on normal scores, which go by each value's rank among the pooled "
                "cells, so that no bright channel decides alone. For the files' own values, pass "
                "`transform='none'`.",
            )
        if recipe.scale and recipe.options.standardize is None:
            self.log.note(
                "standardised",
                "Columns were standardised to mean 0 and variance 1, so that the widest does not "
                "decide alone. To keep their ranges, pass `standardize=False`.",
            )

    def _account(self, where: str, points: Points) -> Account:
        recipe, log = self.recipe, self.log
        describe_cuts(points.members, where, log)
        if self.options.rows:
            log.note(
                "row-numbers",
                "Rows are numbered as in their file, from 0 below any header; skipped rows count.",
            )
        elif alike := look_alikes(map(str, points.members["name"])):
            log.caution(
                "spelling",
                "These names differ only in case, Unicode form or a final full stop, and were taken "
                f"for different clouds: {listing(' and '.join(map(repr, g)) for g in alike)}.",
            )
        for what, n in (+log.dropped).items():
            log.note("dropped", f"{where}: left out {n:,} {what}.")
        needed = set(map(key, self.needs.needed))
        return Account(
            source=f"{where}: {_extent(points, self.kind)}",
            columns=tuple(c.column for c in recipe.coordinates)
            if recipe.particles
            else recipe.names,
            left_out={name: why for name, why in log.left_out.items() if key(name) not in needed},
            remarks=tuple(log.remarks.values()),
            share_kept=log.share_kept,
            dropped=+log.dropped,
            members=points.members,
            kept=points.carried[list(dict.fromkeys(self.options.keep))],
        )


def _name_by_file(members: pd.DataFrame, file: str) -> None:
    """Put the file's name before those of its members, unless it is one cloud or one event."""
    whole = members["event"].unique() if "event" in members else members["name"]
    if whole.tolist() != [file]:
        for column in members.columns.intersection(["name", "event"]):
            members[column] = f"{file}/" + members[column].astype(str)


def _extent(points: Points, kind: Kind) -> str:
    n, low, high = len(points.sizes), points.sizes.min(), points.sizes.max()
    if high == 1:
        return f"{n:,} rows" if kind == "events" else f"{n:,} rows, each a cloud of one point"
    clouds = "1 cloud" if n == 1 else f"{n:,} clouds"
    sizes = f"{high:,}" if low == high else f"{low:,} to {high:,}"
    return f"{clouds} of {sizes} points"
