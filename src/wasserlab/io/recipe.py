"""The recipe: which column plays which part, and what is done to the values.

It is settled once, from the options and the first file of the reference, and then applied to every
input, whether clouds or rows. Our own clouds files store it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._checks import Floats
from .._normal_scores import NormalScores
from .._options import OPTIONS
from ..clouds import Clouds, with_recipe
from ..jets.kinematics import JET_COLUMNS
from .account import Losses
from .options import InputOptions
from .particles import (
    Align,
    CheckWidth,
    Cluster,
    FinalParticles,
    Measure,
    NameEvents,
    ToRapidityPhi,
)
from .steps import DropEmpty, DropMissing, Gate, Rescale, Step, Subsample, Transform, WrapAngle
from .transforms import NORMAL_SCORES, untransformed

#: Each setting, such as "voltage of FL1", with the values that it has in some files.
Settings = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class Coordinate:
    """The name by which a coordinate is ``asked`` for in each file, and what it is in the first.

    Its ``transform`` is None unless it has one of its own.
    """

    asked: str
    column: str
    marker: str | None = None
    compensated: bool = False
    transform: str | None = None


@dataclass(frozen=True)
class Spillover:
    """The share of each channel's dye (a row) that each channel's detector (a column) sees."""

    channels: tuple[str, ...]
    rows: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class LeftOut:
    """A column that was not used, and why. If ``doubtful``, it may be a measurement after all."""

    column: str
    reason: str
    doubtful: bool = False


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a table becomes clouds or rows.

    Attributes
    ----------
    options
        As given, except that ``weight`` may have been found by name.
    coordinates
        The columns to read. With ``particles``, they become (rapidity, φ) weighted by pT.
    left_out
        The first file's other columns.
    angles
        The range that each azimuth among the coordinates has in the first file.
    of_cells
        Whether the values are a cytometer's, which get normal scores unless a transform is named.
    scores, scale
        What a reference has set: the normal scores of each coordinate that has them, and each
        coordinate's mean and standard deviation after that.
    acquisition
        The instruments and voltages of the reference.
    losses
        How many values were missing from the input that was last read with this recipe.
    spillover
        The matrix that the option of that name gave.
    panel
        Markers that ``coordinates`` lack: those of channels that the first file left unlabelled,
        and of channels that are cut on.
    complete
        False for clouds that were saved without a recipe, of which only the columns are known.
    """

    options: InputOptions
    coordinates: tuple[Coordinate, ...]
    particles: bool = False
    left_out: tuple[LeftOut, ...] = ()
    angles: tuple[WrapAngle, ...] = ()
    of_cells: bool = False
    scores: tuple[NormalScores | None, ...] = ()
    scale: tuple[tuple[float, float], ...] | None = None
    acquisition: Settings = ()
    losses: Losses = field(default=Losses(), compare=False)
    spillover: Spillover | None = None
    panel: tuple[tuple[str, str], ...] = ()
    complete: bool = True

    @classmethod
    def of_columns(cls, names: Sequence[str]) -> Recipe:
        """Return all that can be said of clouds with an unknown history."""
        coordinates = tuple(Coordinate(name, name) for name in names)
        return cls(options=InputOptions(), coordinates=coordinates, complete=False)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Recipe:
        """Rebuild a recipe that was stored as the JSON of ``dataclasses.asdict``.

        Version 2 of the clouds file lacks the fields that have a default here.
        """
        matrix, losses = stored["spillover"], stored.get("losses", {"examined": 0, "missing": ()})
        return cls(
            options=InputOptions(**stored["options"]),
            coordinates=tuple(Coordinate(**each) for each in stored["coordinates"]),
            particles=stored["particles"],
            left_out=tuple(LeftOut(**each) for each in stored["left_out"]),
            angles=tuple(WrapAngle(**each) for each in stored.get("angles", ())),
            of_cells=stored.get("of_cells", False),
            scores=tuple(
                each and NormalScores(tuple(each["values"]), tuple(each["scores"]))
                for each in stored.get("scores", ())
            ),
            acquisition=tuple((name, tuple(seen)) for name, seen in stored.get("acquisition", ())),
            losses=Losses(losses["examined"], tuple(map(tuple, losses["missing"]))),
            scale=stored["scale"] and tuple(map(tuple, stored["scale"])),
            spillover=matrix
            and Spillover(tuple(matrix["channels"]), tuple(map(tuple, matrix["rows"]))),
            panel=tuple(map(tuple, stored["panel"])),
            complete=stored["complete"],
        )

    @property
    def names(self) -> tuple[str, ...]:
        """What the resulting coordinates are called: by their markers, if those tell them apart."""
        if self.particles:
            return JET_COLUMNS
        shown = tuple(each.marker or each.column for each in self.coordinates)
        return shown if len(set(shown)) == len(shown) else tuple(c.column for c in self.coordinates)

    @property
    def doubtful(self) -> list[str]:
        """The columns that were left out, and may be measurements after all."""
        return [each.column for each in self.left_out if each.doubtful]

    @property
    def transforms(self) -> tuple[str, ...]:
        """The transform of each resulting coordinate."""
        default = self.options.default_transform or (NORMAL_SCORES if self.of_cells else "none")
        own = [None] * 2 if self.particles else [each.transform for each in self.coordinates]
        return tuple(form or default for form in own)

    @property
    def steps(self) -> list[Step]:
        """What is done to each file's points, in order."""
        options = self.options
        steps: list[Step] = [*self.angles, *map(Gate, options.cut)]
        if options.cluster:
            steps.append(FinalParticles())
        steps.append(DropMissing())
        if self.particles:
            steps.append(ToRapidityPhi())
        steps.append(DropEmpty())
        if options.cluster:
            steps += [Cluster(options.cluster), NameEvents()]
        elif self.particles:
            steps.append(CheckWidth())
        if options.jets:
            steps.append(Measure())
        if options.subsample:
            steps.append(Subsample(options.subsample))
        for name, form in zip(self.names, self.transforms, strict=True):
            if form not in ("none", NORMAL_SCORES):
                steps.append(Transform(name, form))
        if options.jets:
            steps.append(Align())
        if self.rescale:
            steps.append(self.rescale)
        return steps

    @property
    def rescale(self) -> Rescale:
        """The last step, which is false until a scale has been learned."""
        return Rescale(self.scores, self.scale)

    def with_scale(self, learned: Rescale) -> Recipe:
        """Return this recipe with another last step."""
        return replace(self, scores=learned.scores, scale=learned.scale)

    @property
    def leaves_stored_values(self) -> bool:
        """Whether clouds get no scale though nobody chose that, as with a reference saved long ago."""
        options = self.options
        chosen = options.default_transform or options.standardize or options.rows or self.particles
        return not chosen and set(self.transforms) == {"none"}

    def off_scale(self, values: Floats, j: int) -> Floats:
        """Return values of coordinate j as they were before normal scores and standardising."""
        return self.rescale.take_off(values, j)

    def in_file_units(self, values: Floats, j: int) -> Floats:
        """Return values of coordinate j as a cut sees them."""
        return untransformed(self.off_scale(values, j), self.transforms[j])

    def adopt(self, clouds: Clouds) -> Clouds:
        """Move clouds to this scale if they differ only in one that they learned by themselves."""
        own: Recipe = clouds.recipe
        learned = own.scores or (own.scale and (self.scale or not own.options.standardize))
        plain = (replace(each, of_cells=False, scores=(), scale=None).units for each in (self, own))
        if not learned or own.units == self.units or len(set(plain)) > 1:
            return clouds
        order = map(own.names.index, self.names)
        values = np.column_stack([own.off_scale(clouds.all_points[:, j], j) for j in order])
        self.rescale.put_on(values)
        return with_recipe(clouds.with_points(values, columns=self.names), self, clouds.account)

    @property
    def units(self) -> object:
        """A value that is equal for two recipes whose results can be compared; None if unknown."""
        if not self.complete:
            return None
        return (
            frozenset(self.names),
            frozenset(step for step in self.steps if step.setting),
            frozenset(zip(self.names, self.scores, strict=False)),
            frozenset(zip(self.names, self.scale or (), strict=False)),
            any(each.compensated for each in self.coordinates),
            self.particles or bool(self.options.weight),
        )

    def merged(self, given: InputOptions) -> InputOptions:
        """Return this recipe's options for another file, overridden by those ``given``."""
        grouping: dict[str, Any] = {"id": (), "rows": False} if given.id or given.rows else {}
        forgotten = {name: each.default for name, each in OPTIONS.items() if each.of_one_file}
        return replace(self.options, **forgotten | grouping | given.chosen())

    def for_input(self, given: InputOptions, owner: str = "the reference") -> Recipe:
        """Return this recipe for another input, whose options may not change what values mean."""
        options = self.merged(given)
        free = set()
        if self.particles:
            free |= {"columns"}  # Their roles are found anew.
        if self.particles or self.options.weight or not self.complete:
            free |= {"weight"}  # The column may have any name.
        if any(each.compensated for each in self.coordinates):
            free |= {"compensate"}
        elif options.compensate is False and self.options.compensate is None:
            free |= {"compensate"}  # The reference had no matrix to apply.
        if given.standardize == (self.scale is not None):
            free |= {"standardize"}
        if options.transforms == self.options.transforms and (
            replace(self, options=options).transforms == self.transforms
        ):
            free |= {"transform"}  # It only spells out the default.
        for name, option in OPTIONS.items():
            differs = getattr(options, name) != getattr(self.options, name)
            if differs and option.changes_values and name not in free:
                raise ValueError(
                    f"{owner} was made without this setting of `{name}`, so the values could not "
                    f"be compared; leave it out, or make {owner} again with it"
                )
        return replace(self, options=options)
