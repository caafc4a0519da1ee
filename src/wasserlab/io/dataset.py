"""The one road from files to clouds or rows: open each file, and apply one recipe to it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from .._checks import Ints, Seed, integer_seed
from .._options import OPTIONS, documented
from .._remarks import objection
from ..clouds import Clouds, with_recipe
from ..parallel import Progress, tracked
from .account import Account, Log, Losses, describe_cuts, look_alikes
from .compensation import compensated, compensated_if_it_has_a_matrix, read_spillover
from .files import list_files, name_of, paths_of
from .formats import NoRowsError, open_table, promised_cells
from .guessing import fitted, holds_clouds, settle
from .limits import check_clouds, check_points
from .matching import Matcher
from .names import key, listing
from .options import InputOptions, PathLike, Requirements, Source
from .points import Points, group
from .recipe import Recipe
from .saved import SavedFile, caution_of_unknown_units
from .steps import Origin, Rescale
from .table import Table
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


def read_clouds(
    path: Source,
    *,
    like: Clouds | None = None,
    random_state: Seed = 0,
    progress: Progress = False,
    **options: Any,
) -> Clouds:
    """Read clouds from a file, a folder or a list of files.

    A table holds one point a row, or one cloud a row as lists. A folder holds one cloud a file,
    named by the file's stem. ``print(clouds.account)`` says what was used, guessed and left out.
    Its ``kept`` holds the columns of ``keep``, and its ``members`` each jet's event, mass and pT.

    Parameters
    ----------
    like : Clouds
        Clouds read earlier, or loaded from our own file. Their columns, transforms and scale are
        used again, which is what makes the two comparable.
    random_state : int
        The seed of ``subsample``.
    {options}
    """
    given = InputOptions(**options)
    if like is not None and getattr(like, "recipe", None) is None:
        raise ValueError(
            "`like` must be clouds as read_clouds or load_clouds returned them, or a selection of "
            "those; clouds that were made or changed in Python have no recipe to repeat"
        )
    recipe = None if like is None else like.recipe.for_input(given)
    return read(
        path, recipe or given, Requirements(), random_state=random_state, progress=progress
    ).clouds


read_clouds.__doc__ = (read_clouds.__doc__ or "").format(options=documented(OPTIONS))


def read_table(
    path: PathLike,
    *,
    columns: Sequence[str] | None = None,
    tree: str | None = None,
    compensate: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, FCS, NumPy, HDF5, ROOT or LHE file, one event a row.

    The values are as stored: none is scaled, or compensated unless ``compensate`` is true.
    ``columns`` keeps only those, in any letter case; ``"Jet_pt[0]"`` is the first value of each
    list. The other keywords are those of :func:`read_clouds`. Particles come as list columns.
    ``table.attrs["notes"]`` lists what the reader assumed.
    """
    options = InputOptions(
        columns=columns or (), tree=tree, compensate=compensate, decimal=decimal, encoding=encoding
    )
    with open_table(path, options) as table:
        return (compensated(table) if compensate else table).frame(options.columns or None)


def read(
    source: Source | pd.DataFrame,
    how: InputOptions | Recipe,
    needs: Requirements,
    *,
    random_state: Seed = 0,
    progress: Progress = False,
) -> Dataset:
    """Read an input with a recipe, or with options, from which its first file settles one."""
    return _Reading(how, needs, random_state).dataset(source, progress)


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

    def __init__(self, how: InputOptions | Recipe, needs: Requirements, seed: Seed) -> None:
        self.like = how if isinstance(how, Recipe) else None
        self.options = how.options if isinstance(how, Recipe) else how
        self.needs, self.rng, self.log = needs, np.random.default_rng(seed), Log()
        self.seed = integer_seed(self.rng) if self.options.subsample else 0
        self.orders: set[tuple[int, ...]] = set()  # In which the files have the coordinates.
        self.spillover = self.like.spillover if self.like else None
        if self.options.spillover and not self.like:
            self.spillover = read_spillover(self.options.spillover, self.options)

    def dataset(self, source: Source | pd.DataFrame, progress: Progress) -> Dataset:
        options = self.options
        files: Sequence[Path | pd.DataFrame]
        if isinstance(source, pd.DataFrame):
            where, files = "the table", [source]
        else:
            where = listing(paths_of(source), 6)
            ignore = [*self.needs.ignore, *filter(None, [options.spillover])]
            files = paths = list_files(source, self.log, ignore)
            if len(paths) > 1:
                check_points(sum(min(promised_cells(p), options.subsample or 2**62) for p in paths))
        points = Points.joined(self._each_file(files, progress))
        if not len(points.sizes):
            fault = "fails a cut or lacks a value" if self.options.cut else "lacks a value"
            raise ValueError(f"nothing is left of {where}, as every row {fault}")
        self.weighing.finish(points, where)
        if self.kind == "events":
            self._subsample_events(points)
        else:
            check_clouds(len(points.sizes))
        acquisition = self.matcher.acquisition
        if self.like is None:
            if self.needs.analysed and len(self.orders) > 1:
                self._sort_coordinates(points)
            self._learn_scale(points)
            acquisition.caution_among_themselves(self.log)
            panel = tuple(self.matcher.panel.items())
            settings = acquisition.settings or self.recipe.acquisition
            self.recipe = replace(self.recipe, panel=panel, acquisition=settings)
        else:
            acquisition.caution_against(self.like.acquisition, self.log)
        if self.needs.analysed:  # After the scale, so that a saved copy gets the same order.
            points.shuffle(self._unordered(points))
        self._compare_losses(where)
        return Dataset(points, self.kind, self.recipe, self._account(where, points))

    def _each_file(
        self, files: Sequence[Path | pd.DataFrame], progress: Progress
    ) -> Iterator[Points]:
        empty: list[str] = []
        as_text = [*self.options.id, *self.needs.carry]
        for number, file in enumerate(tracked(files, len(files), "Reading", progress)):
            try:
                with open_table(file, self.options, text=as_text) as raw:
                    table = self._compensated(raw)
                    if number == len(empty):
                        self._begin(table, one_of_several=len(files) > 1)
                    if columns := self.matcher.find(table):
                        yield self._points(table, columns, one_of_several=len(files) > 1)
            except NoRowsError:
                empty.append(Path(str(file)).name)
                if len(empty) == len(files):
                    raise
        if empty:
            text = f"These files hold no events, and were left out: {listing(empty)}."
            self.log.caution("empty-files", text)
        self.matcher.finish()

    def _sort_coordinates(self, points: Points) -> None:
        """Where files disagree on the order of their columns, the first file must not decide it."""
        recipe, order = self.recipe, np.argsort(self.recipe.names).tolist()
        if not (recipe.particles or recipe.rescale or recipe.options.columns):
            points.values = points.values.take(order, axis=1)
            angles = tuple(replace(each, j=order.index(each.j)) for each in recipe.angles)
            coordinates = tuple(recipe.coordinates[j] for j in order)
            self.recipe = replace(recipe, coordinates=coordinates, angles=angles)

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

    def _compensated(self, table: Table) -> Table:
        """Apply the matrix that is asked for, or else the file's own."""
        if table.stored is not None:
            return table  # It is too late, and a file that would have needed it is refused.
        if self.options.compensate or self.spillover:
            return compensated(table, self.spillover)
        # Nothing is known of a reference without a recipe, so files meet it as they are.
        if self.options.compensate is None and (self.like is None or self.like.complete):
            return compensated_if_it_has_a_matrix(table)
        return table

    def _begin(self, table: Table, *, one_of_several: bool) -> None:
        """Settle the recipe and the kind of data on the first file."""
        needs, recipe = self.needs, self.like or self._settle(table)
        if self.like and table.stored is None:
            recipe = fitted(recipe, table, one_of_several=one_of_several)
        used = table.meant_by(each.asked for each in recipe.coordinates)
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

    def _settle(self, table: Table) -> Recipe:
        options, members, log = self.options, self.needs.members, self.log
        if members == "events" or (members == "either" and not holds_clouds(table, options)):
            options = replace(options, rows=True)
        if table.stored is None:
            recipe = settle(table, options, self.needs)
        else:
            recipe = SavedFile(table, table.stored, log).settle(options, self.needs)
        log.left_out.update({each.column: each.reason for each in recipe.left_out})
        if pairs := [f"{c.column} is {c.marker}" for c in recipe.coordinates if c.marker]:
            log.note("markers", f"Channels and markers: {listing(pairs, 60)}.")
        if table.stored is not None and recipe.complete:
            log.note(
                "saved-recipe",
                f"{table.source} was saved with its recipe, which was applied to every input.",
            )
        elif table.stored is None and recipe.particles:
            used = [each.column for each in recipe.coordinates]
            pt = "pT" if len(used) > 2 else "nothing, as there is no pT column"
            weight = recipe.options.weight or pt
            log.note("particles", f"Particles are from {listing(used)}, weighted by {weight}.")
        if recipe.particles and not recipe.options.jets:
            log.note(
                "not-aligned",
                "The particles were not aligned; `jets=True` centres and turns each cloud.",
            )
        return recipe

    def _points(self, table: Table, columns: list[str], *, one_of_several: bool) -> Points:
        """Apply the recipe to one file, whose ``columns`` are the coordinates."""
        recipe, options, weight = self.recipe, self.options, self.options.weight
        name = name_of(Path(table.source))
        self.orders.add(tuple(columns.index(c) for c in table.names if c in columns))
        if table.stored is None:
            if self.needs.weights == "optional" and not table.meant_by([weight]):
                weight = None
            points = self._grouped(table, columns, weight, options, name)
            self.weighing.apply(points, table, columns, weight)
            self._check_units(table)
            weighted, steps = bool(options.weight), recipe.steps
        else:
            saved = SavedFile(table, table.stored, self.log)
            weight = weight if table.meant_by([weight]) else table.names[-1]
            by_name = replace(options, id=table.names[0], rows=False)
            points = self._grouped(table, columns, weight, by_name, name)
            weighted = not table.stored.has_equal_weights
            if options.jets and saved.done.options.jets and weighted:
                points.members[["mass", "pt"]] = saved.masses_and_pts()
            steps = saved.steps(columns, recipe)
        if self.kind == "events" and points.sizes.max(initial=0) > 1:
            raise ValueError(f"{table.source} holds clouds, where one event a row is needed")
        origin = Origin(
            table=table,
            columns=columns,
            names=recipe.names,
            sizes=pd.Series(points.sizes, points.members["row"]),
            weighted=weighted,
            options=options,
            seed=self.seed,
            log=self.log,
        )
        for step in steps:
            if len(points.sizes):
                step.apply(points, origin)
        if not len(points.sizes):
            points.values = np.empty((0, len(origin.names)))
        if one_of_several:
            _name_by_file(points.members, name)
        return points

    def _grouped(
        self, table: Table, columns: list[str], weight: str | None, options: InputOptions, name: str
    ) -> Points:
        for remark in table.remarks:
            if remark.level == "note":
                self.log.note(remark.code, str(remark))
            else:
                without_numbers = re.sub(r"\d[\d,]*", "", remark)
                self.log.caution(remark.code, f"{table.source}: {remark}", about=without_numbers)
        recipe = replace(self.recipe, options=options)
        return group(table, columns, weight, recipe, self.needs, self.log, name)

    def _check_units(self, table: Table) -> None:
        if not (self.recipe.complete or self.options.jets):
            caution_of_unknown_units(table, self.log)
        elif table.markers is not None and self.recipe.leaves_stored_values:
            text = (
                "The reference keeps a cytometer's values as stored, on which the brightest channel "
                "decides every distance. Read it with `transform='normal-scores'`, or if that is "
                "meant, with `transform='none'`."
            )
            self.log.add(objection("stored-values", text))

    def _subsample_events(self, points: Points) -> None:
        most, n = self.options.subsample, len(points.sizes)
        if most is not None and most < n:
            if self.needs.analysed:  # The order of files or people must not decide the draw.
                points.shuffle(self._unordered(points))
            points.keep_points(np.isin(np.arange(n), self.rng.permutation(n)[:most]))
            self.log.dropped["rows to keep a random subsample"] += points.drop(points.sizes == 0)

    def _compare_losses(self, where: str) -> None:
        losses = Losses(self.log.examined, tuple((+self.log.missing).items()))
        of_rows = self.options.rows
        if self.like and (remark := losses.against(self.like.losses, where, of_rows=of_rows)):
            self.log.add(remark)
        self.recipe = replace(self.recipe, losses=losses)

    def _learn_scale(self, points: Points) -> None:
        """Learn the scale, unless the points were saved with one, and say what nobody asked for."""
        recipe, needs, standardize = self.recipe, self.needs, self.options.standardize
        if standardize is None:
            by_method = self.kind == "events" and needs.scales_events
            by_scores = set(recipe.transforms) == {NORMAL_SCORES}
            kinds = {form.partition(":")[0] for form in recipe.transforms}
            standardize = len(kinds) > 1 and not by_method  # Unlike transforms give unlike ranges.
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
