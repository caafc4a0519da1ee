"""Our own clouds files as inputs: points, and the steps that were done before they were saved.

The missing steps can be added, and a scale can be undone. Anything else that differs from the
recipe cannot be mended, and is refused here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._checks import Floats
from ..clouds import Clouds
from ..jets.observables import jet_mass, jet_pt
from .account import Log
from .formats.exports import are_channels
from .guessing import coordinates_in
from .options import InputOptions, Requirements
from .particles import in_role_order
from .recipe import Coordinate, LeftOut, Recipe
from .steps import DropMissing, Gate, Rescale, Step, Transform, Unscale, WrapAngle
from .table import Table


class SavedFile:
    """A file of ``clouds`` that have been through the recipe ``done``.

    Its table has the clouds' names, then a column of lists for each coordinate, then the weights.
    """

    def __init__(self, table: Table, clouds: Clouds, log: Log) -> None:
        self.table, self.clouds, self.log = table, clouds, log
        self.done: Recipe = clouds.recipe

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
        if needs.analysed and recipe.complete and recipe.leaves_stored_values:
            markers = any(each.marker for each in recipe.coordinates)
            recipe = replace(recipe, of_cells=markers or are_channels(table.names))
        # The stored scale may come from other clouds, so it is kept only while nothing else changes.
        if set(options.chosen()) & {"standardize", "columns", "arcsinh", "transform", "jets"}:
            return recipe.with_scale(Rescale())
        return recipe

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
            raise self._refusal(f"with {surplus[0].setting}")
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
            caution_of_unknown_units(self.table, self.log)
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

    def _check_compensation_and_weights(self, recipe: Recipe) -> None:
        done, options = self.done, recipe.options
        compensated = self.table.compensated or done.options.compensate or done.options.spillover
        if (options.compensate or options.spillover) and done.complete and not compensated:
            raise self._refusal("without compensation")
        weight_is_a_coordinate = self.table.meant_by([options.weight])
        if recipe.particles or weight_is_a_coordinate:
            return
        weighted = bool(done.options.weight) if done.complete else not self.clouds.has_equal_weights
        if options.weight and not weighted:
            raise self._refusal("without `weight`")
        if weighted and not options.weight and recipe.complete and done.complete:
            raise self._refusal("with `weight`")

    def _refusal(self, how: str) -> ValueError:
        return ValueError(
            f"{self.table.source} was saved {how}, unlike what is asked or the other inputs; "
            "use one setting for all, or read its original files again"
        )

    def masses_and_pts(self) -> Floats:
        """Return what aligned jets measured before their alignment, as far as that is known."""
        if self.table.stored_jets is not None:
            return self.table.stored_jets
        self.log.note(
            "masses-after-alignment",
            f"The jets of {self.table.source} were saved after alignment and without their masses, "
            "so these can be off by a few percent.",
        )
        jets = self.clouds.with_points(self.done.rescale.undone(self.clouds.all_points))
        return np.column_stack([jet_mass(jets), jet_pt(jets)])


def _angles_among(recipe: Recipe, names: Sequence[str], table: Table) -> tuple[WrapAngle, ...]:
    """Return a recipe's angles by their places among the columns that are now asked for."""
    places = {table.find(name): j for j, name in enumerate(names)}
    columns = ((angle, recipe.coordinates[angle.j].column) for angle in recipe.angles)
    return tuple(replace(angle, j=places[column]) for angle, column in columns if column in places)


def caution_of_unknown_units(table: Table, log: Log) -> None:
    """Say that a table meets a reference of which only the columns are known."""
    log.caution(
        "unknown-recipe",
        "The reference was saved without a recipe, so it may be in other units than "
        f"{table.source}, or weighted otherwise. To be sure, read its original files and "
        "save them again.",
    )
