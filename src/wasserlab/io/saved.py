"""Our own clouds files as inputs: points, and the steps that were done before they were saved.

The missing steps can be added, and a scale can be undone. Anything else that differs from the
recipe cannot be mended, and is refused here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from .._checks import Floats
from ..clouds import Clouds
from ..jets.observables import jet_mass, jet_pt
from .account import Log
from .formats.exports import is_export
from .guessing import coordinates_in
from .matching import Matcher
from .missing import DropMissing
from .options import InputOptions, Requirements
from .particles import in_role_order
from .points import Points
from .recipe import Coordinate, LeftOut, Recipe, Spillover
from .scaling import Rescale
from .steps import Gate, Origin, Step, Transform, WrapAngle
from .table import Table
from .table_file import TableFile, leaves_stored_values
from .weights import Weighing


def file_of(table: Table, name: str, log: Log) -> TableFile:
    """Return a table as the kind of file that it is."""
    if table.stored is None:
        return TableFile(table, name, log)
    return SavedFile(table, name, log, table.stored, table.stored.recipe)


def _angles_among(recipe: Recipe, names: Sequence[str], table: Table) -> tuple[WrapAngle, ...]:
    """Return a recipe's angles by their places among the columns that are now asked for."""
    places = {table.find(name): j for j, name in enumerate(names)}
    columns = ((angle, recipe.coordinates[angle.j].column) for angle in recipe.angles)
    return tuple(replace(angle, j=places[column]) for angle, column in columns if column in places)


@dataclass(frozen=True)
class Unscale(Step):
    """Take saved points off the scale that they were saved on."""

    scale: Rescale

    def apply(self, points: Points, origin: Origin) -> None:
        points.values = self.scale.undone(points.values)


@dataclass
class SavedFile(TableFile):
    """A file of ``clouds`` that have been through the recipe ``done``.

    Its table has the clouds' names, then a column of lists for each coordinate, then the weights.
    """

    clouds: Clouds
    done: Recipe

    def compensate(self, options: InputOptions, matrix: Spillover | None, *, unasked: bool) -> None:
        """It is too late for that, and :meth:`steps` refuses a file that would have needed it."""

    def holds_clouds(self, options: InputOptions) -> bool:
        return not self.done.options.rows

    def settle(self, options: InputOptions, needs: Requirements) -> Recipe:
        """Take the stored recipe, with any steps that the options add."""
        table, recipe = self.table, replace(self.done, options=self.done.merged(options))
        if not recipe.particles and (options.columns or options.transform or options.jets):
            names = list(options.columns or (each.asked for each in recipe.coordinates))
            used = set(map(table.find, names))
            unused = [each.column for each in recipe.coordinates if each.column not in used]
            names = in_role_order(names) if options.jets else names
            recipe = replace(
                recipe,
                coordinates=coordinates_in(table, names, recipe.options),
                particles=options.jets,
                angles=() if options.jets else _angles_among(recipe, names, table),
                left_out=(*recipe.left_out, *(LeftOut(name, "not asked for") for name in unused)),
            )
        if needs.analysed and recipe.complete and leaves_stored_values(recipe):
            markers = any(each.marker for each in recipe.coordinates)
            channels = is_export(replace(table, markers=None, stored=None))
            recipe = replace(recipe, of_cells=markers or channels)
        # The stored scale may come from other clouds, so it is kept only while nothing else changes.
        if set(options.chosen()) & {"standardize", "columns", "arcsinh", "transform", "jets"}:
            return recipe.with_scale(Rescale())
        return recipe

    def describe(self, recipe: Recipe) -> None:
        if recipe.complete:
            self.log.note(
                "saved-recipe",
                f"{self.table.source} was saved with its recipe, which was applied to every input.",
            )

    def fit(self, like: Recipe, *, one_of_several: bool) -> Recipe:
        return like

    def columns(self, matcher: Matcher) -> list[str] | None:
        if matcher.recipe.particles and self.clouds.dim == 2:
            return in_role_order(self.table.names[1:-1])  # They are (rapidity, φ) already.
        found = matcher.find(self.table)
        return found if matcher.all_agree else None

    def has_weights(self, recipe: Recipe) -> bool:
        return not self.clouds.has_equal_weights

    def points(
        self, columns: Sequence[str], recipe: Recipe, needs: Requirements, weighing: Weighing
    ) -> Points:
        by_name = replace(recipe.options, id=self.table.names[0], rows=False)
        weight = self._named_weight(recipe) or self.table.names[-1]
        points = self._grouped(columns, weight, replace(recipe, options=by_name), needs)
        if recipe.options.jets and self.done.options.jets and self.has_weights(recipe):
            points.members[["mass", "pt"]] = self._masses_and_pts()
        return points

    def steps(self, columns: Sequence[str], recipe: Recipe) -> list[Step]:
        """Return the recipe's steps less those that were done, or refuse a file that does not fit."""
        before = self._done_to(columns, recipe)
        done = [step for step in before.steps if step.setting]
        steps = [step for step in recipe.steps if step not in done]
        if self.done.losses.examined:  # What was dropped before saving still counts.
            steps = [step for step in steps if not isinstance(step, DropMissing)]
            self.log.examined += self.done.losses.examined
            self.log.missing.update(dict(self.done.losses.missing))
        missing = [step for step in steps if step.setting]
        surplus = [step for step in done if step not in recipe.steps]
        if surplus and (recipe.complete or any(isinstance(step, Transform) for step in missing)):
            self._refuse(f"with {surplus[0].setting}")
        self._check_compensation_and_weights(recipe)
        scale, in_file_units = before.rescale, all(isinstance(step, Gate) for step in done)
        for step in missing:
            if step.needs_file_units and (scale or not in_file_units):
                raise ValueError(
                    f"{self.table.source} was transformed, aligned or scaled before it was saved, and "
                    f"{step.setting} needs the original units; read its original files again"
                )
        if scale and scale == recipe.rescale and not missing:
            # Values that need nothing are kept to the last digit.
            steps.remove(scale)
            in_file_units = False
        elif scale and (recipe.complete or recipe.options.standardize):
            steps.insert(0, Unscale(scale))
        elif scale or surplus:
            self._caution_of_unknown_units()
        return [step for step in steps if in_file_units or not step.needs_file_units]

    def _done_to(self, columns: Sequence[str], recipe: Recipe) -> Recipe:
        """The stored recipe for these columns alone, in the order and with the names of ``recipe``."""
        done, at = self.done, [self.table.names.index(column) - 1 for column in columns]
        names = columns if recipe.particles else recipe.names
        return replace(
            done,
            particles=False,
            coordinates=tuple(
                Coordinate(name, name, transform=done.transforms[j])
                for name, j in zip(names, at, strict=True)
            ),
            scores=done.scores and tuple(done.scores[j] for j in at),
            scale=done.scale and tuple(done.scale[j] for j in at),
        )

    def _named_weight(self, recipe: Recipe) -> str | None:
        """A saved coordinate may be asked for as the weight."""
        weight = recipe.options.weight
        return weight if weight and self.table.matches(weight) else None

    def _check_compensation_and_weights(self, recipe: Recipe) -> None:
        done, options = self.done, recipe.options
        compensated = self.table.compensated or done.options.compensate or done.options.spillover
        if (options.compensate or options.spillover) and done.complete and not compensated:
            self._refuse("without compensation")
        if recipe.particles or self._named_weight(recipe):
            return
        weighted = bool(done.options.weight) if done.complete else self.has_weights(recipe)
        if options.weight and not weighted:
            self._refuse("without `weight`")
        if weighted and not options.weight and recipe.complete and done.complete:
            self._refuse("with `weight`")

    def _refuse(self, how: str) -> NoReturn:
        raise ValueError(
            f"{self.table.source} was saved {how}, unlike what is asked or the other inputs; "
            "use one setting for all, or read its original files again"
        )

    def _masses_and_pts(self) -> Floats:
        if self.table.stored_jets is not None:
            return self.table.stored_jets
        self.log.note(
            "masses-after-alignment",
            f"The jets of {self.table.source} were saved after alignment and without their masses, "
            "so these can be off by a few percent.",
        )
        jets = self.clouds.with_points(self.done.rescale.undone(self.clouds.all_points))
        return np.column_stack([jet_mass(jets), jet_pt(jets)])
