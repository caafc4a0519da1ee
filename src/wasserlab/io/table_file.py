"""One file of an input, from its table to points, and the steps that those still need."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._remarks import objection
from .account import Log
from .compensation import compensated, compensated_if_it_has_a_matrix
from .grouping import group
from .guessing import are_intensities, settle, why_not
from .matching import Matcher
from .names import listing
from .options import InputOptions, Requirements
from .points import Points
from .recipe import Recipe, Spillover
from .steps import Step
from .table import Table
from .weights import Weighing


@dataclass
class TableFile:
    """A file to which nothing has been done yet. ``saved.SavedFile`` is the other kind.

    If the whole file is one cloud, that is called ``name``.
    """

    table: Table
    name: str
    log: Log

    def compensate(self, options: InputOptions, matrix: Spillover | None, *, unasked: bool) -> None:
        """Apply the matrix that is asked for, or else, if it may be ``unasked``, the file's own."""
        if options.compensate or matrix:
            self.table = compensated(self.table, matrix)
        elif options.compensate is None and unasked:
            self.table = compensated_if_it_has_a_matrix(self.table)

    def holds_clouds(self, options: InputOptions) -> bool:
        """Whether a file that may be either is clouds, and not one event a row."""
        table = self.table
        if options.id or options.jets:
            return True
        if options.columns:
            return table.find(options.columns[0]) in table.lists
        return bool(table.lists) and all(why_not(table, name) for name in table.names)

    def settle(self, options: InputOptions, needs: Requirements) -> Recipe:
        """Return the recipe of an input that begins with this file."""
        recipe = settle(self.table, options, besides=needs.roles)
        # A method that takes only events reports on their values, and scales them by itself.
        if needs.members == "events" or recipe.particles:
            return recipe
        of_cells = self.table.markers is not None or are_intensities(self.table, recipe)
        return replace(recipe, of_cells=of_cells)

    def describe(self, recipe: Recipe) -> None:
        """Say where a recipe that this file settled came from."""
        if recipe.particles:
            used = [each.column for each in recipe.coordinates]
            pt = "pT" if len(used) > 2 else "nothing, as there is no pT column"
            weight = recipe.options.weight or pt
            self.log.note("particles", f"Particles are from {listing(used)}, weighted by {weight}.")

    def fit(self, like: Recipe, *, one_of_several: bool) -> Recipe:
        """Fit another input's recipe to this one, which may be laid out otherwise."""
        table, options = self.table, like.options
        may_be_one_cloud = one_of_several or table.markers is not None
        if may_be_one_cloud and not any(map(table.matches, options.id)):
            options = replace(options, id=())
        renamed = options.columns and set(options.columns) != {c.asked for c in like.coordinates}
        if options.jets and (renamed or not like.complete):
            return replace(settle(table, options), scale=like.scale)
        return replace(like, options=options)

    def columns(self, matcher: Matcher) -> list[str] | None:
        """Return the file's own name of each coordinate; None once any file has lacked one."""
        found = matcher.find(self.table)
        matcher.check_other_columns(self.table, found)
        return found if matcher.all_agree else None

    def has_weights(self, recipe: Recipe) -> bool:
        """Whether the points have weights before any step."""
        return bool(recipe.options.weight)

    def points(
        self, columns: Sequence[str], recipe: Recipe, needs: Requirements, weighing: Weighing
    ) -> Points:
        """Return the file's members, before any step."""
        weight = recipe.options.weight
        if weight and needs.weights == "optional" and not self.table.matches(weight):
            weight = None
        points = self._grouped(columns, weight, recipe, needs)
        weighing.apply(points, self.table, columns, weight)
        return points

    def steps(self, columns: Sequence[str], recipe: Recipe) -> list[Step]:
        """Return the steps that bring the points into the recipe's units."""
        if not (recipe.complete or recipe.options.jets):
            self._caution_of_unknown_units()
        elif self.table.markers is not None and leaves_stored_values(recipe):
            text = (
                "The reference keeps a cytometer's values as stored, on which the brightest channel "
                "decides every distance. Read it with `transform='normal-scores'`, or if that is "
                "meant, with `transform='none'`."
            )
            self.log.add(objection("stored-values", text))
        return recipe.steps

    def _grouped(
        self, columns: Sequence[str], weight: str | None, recipe: Recipe, needs: Requirements
    ) -> Points:
        table, weight = self.table, weight and self.table.find(weight)
        for remark in table.remarks:
            if remark.level == "note":
                self.log.note(remark.code, str(remark))
            else:
                without_numbers = re.sub(r"\d[\d,]*", "", remark)
                self.log.caution(remark.code, f"{table.source}: {remark}", about=without_numbers)
        of_members = set(table.names) - table.lists
        if recipe.particles:
            of_members -= {*columns, weight}
        wanted = [name for name in needs.wanted if of_members & set(table.matches(name))]
        doubtful = (each.column for each in recipe.left_out if each.doubtful)
        return group(
            table,
            columns,
            weight,
            recipe.options,
            self.log,
            name=self.name,
            carry=[*needs.carry, *recipe.options.keep, *wanted],
            needed=needs.needed,
            summarize=[column for column in doubtful if len(table.matches(column)) == 1],
        )

    def _caution_of_unknown_units(self) -> None:
        self.log.caution(
            "unknown-recipe",
            "The reference was saved without a recipe, so it may be in other units than "
            f"{self.table.source}, or weighted otherwise. To be sure, read its original files and "
            "save them again.",
        )


def leaves_stored_values(recipe: Recipe) -> bool:
    """Whether clouds get no scale though nobody chose that, as with a reference saved long ago."""
    options = recipe.options
    chosen = options.default_transform or options.standardize or options.rows or recipe.particles
    return not chosen and set(recipe.transforms) == {"none"}
