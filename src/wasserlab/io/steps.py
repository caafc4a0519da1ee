"""The steps that a recipe does to one file's points. ``Recipe.steps`` puts them in order."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from .._checks import Floats
from .._normal_scores import NormalScores
from .._scale import Scale
from .account import Log
from .cuts import Cut
from .options import InputOptions
from .points import Points
from .table import Table, flatten
from .transforms import NORMAL_SCORES, transformed


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a step may need to know about the file that its points come from.

    ``columns`` are the table's names of the coordinates, and ``names`` are those in the result.
    ``sizes`` gives each member's size before any step, by its first row. The points are
    ``weighted`` if the file gave them weights.
    """

    table: Table
    columns: Sequence[str]
    names: Sequence[str]
    sizes: pd.Series
    weighted: bool
    options: InputOptions
    seed: int
    log: Log


class Step(ABC):
    """One thing that is done to a file's points. Equal steps do the same."""

    #: Whether the step makes sense only on values in the units of the original file.
    needs_file_units: ClassVar[bool] = False

    @property
    def setting(self) -> str | None:
        """The option that asked for a step whose effect is saved, and so must not be repeated."""
        return None

    @abstractmethod
    def apply(self, points: Points, origin: Origin) -> None:
        """Change the points in place, and tell the log what was done."""


@dataclass(frozen=True)
class WrapAngle(Step):
    """Bring an azimuth into the reference's range, from 0 or around 0, if it is in the other one.

    The angle is coordinate ``j``, and a full ``turn`` is 2π or 360.
    """

    j: int
    turn: float
    from_zero: bool
    needs_file_units = True

    @classmethod
    def of(cls, j: int, values: Floats) -> WrapAngle | None:
        """Return the step for a reference's values, if they fill most of one usual range."""
        for turn in 2 * np.pi, 360.0:
            for from_zero in True, False:
                if _within(values, turn, from_zero) and np.ptp(values) > 0.6 * turn:
                    return cls(j, turn, from_zero)
        return None

    def apply(self, points: Points, origin: Origin) -> None:
        angles, turn = points.values[:, self.j], self.turn
        known = angles[~np.isnan(angles)]
        if _within(known, turn, not self.from_zero) and not _within(known, turn, self.from_zero):
            low = 0 if self.from_zero else -turn / 2
            points.values[:, self.j] = (angles - low) % turn + low
            origin.log.note(
                "angle",
                f"The angle {origin.columns[self.j]!r} is not in one range in all files, and was "
                f"brought to the first one's, {low:.3g} to {low + turn:.3g}.",
            )


def _within(angles: Floats, turn: float, from_zero: bool) -> bool:
    middle = turn / 2 if from_zero else 0
    return bool(len(angles) and np.abs(angles - middle).max() <= 0.501 * turn)  # 3.142 is π.


@dataclass(frozen=True)
class Gate(Step):
    """Drop the points that fail one cut, and any member that has none left."""

    text: str
    needs_file_units = True

    @property
    def setting(self) -> str:
        return f"the cut {self.text}"

    def apply(self, points: Points, origin: Origin) -> None:
        cut, log = Cut.parse(self.text), origin.log
        columns = cut.columns(origin.table)
        first, *divisor = (_of_each_point(column, points, origin) for column in columns)
        with np.errstate(divide="ignore", invalid="ignore"):
            passed = cut.passes(first / divisor[0] if divisor else first)
        for column, values in zip(columns, (first, *divisor), strict=True):
            if origin.options.drop_missing and column in origin.columns:
                passed |= np.isnan(values)  # It is dropped later, and counted as missing.
        had_points = points.sizes > 0
        points.keep_points(passed)
        emptied = had_points & (points.sizes == 0)
        log.share_kept[origin.table.source] = len(points.values) / max(origin.sizes.sum(), 1)
        if not origin.options.rows:
            before = origin.sizes[points.members["row"]].to_numpy()
            points.members["share_kept"] = points.sizes / before.clip(1)
            log.cut_away += sorted(map(str, points.members["name"][emptied]))
        points.drop(emptied)


def _of_each_point(name: str, points: Points, origin: Origin) -> Floats:
    """Return a column's value at each point that is left."""
    if name in origin.columns:
        return points.values[:, origin.columns.index(name)]
    table, coordinate = origin.table, origin.columns[0]
    of_lists = coordinate in table.lists
    rows = np.repeat(points.members["row"], points.sizes) if of_lists else points.rows
    at = table.rows.get_indexer(pd.Index(rows))
    if not (of_lists and name in table.lists):
        return table.numbers([name], allow_missing=origin.options.drop_missing)[at, 0]
    values, sizes = flatten(table.get(table.usable(name)))
    if not np.array_equal(sizes[at], flatten(table.get(coordinate))[1][at]):
        raise ValueError(f"{table.source}: {name!r} does not have one value for each point")
    starts = np.cumsum(sizes) - sizes
    return values[starts[at] + points.rows].astype(np.float64)


class DropMissing(Step):
    """Count the points that lack a coordinate or their weight, and drop them if that is allowed."""

    def apply(self, points: Points, origin: Origin) -> None:
        log = origin.log
        log.examined += len(points.values)
        if not origin.options.drop_missing:
            return
        gaps, unweighted = np.isnan(points.values), np.isnan(points.weights)
        names = origin.names if len(origin.names) == len(origin.columns) else origin.columns
        for name, column, n in zip(names, origin.columns, gaps.sum(axis=0), strict=True):
            # To ask for Jet_pt[1] is to select the events that have two jets, in every input alike.
            if column in origin.table.names:
                log.missing[name] += int(n)
        log.missing["the weight"] += int(unweighted.sum())
        what = "rows" if origin.options.rows else "points"
        incomplete = gaps.any(axis=1) | unweighted
        log.dropped[f"{what} with a missing value"] += points.keep_points(~incomplete)


class DropEmpty(Step):
    """Drop the members that have no points, or refuse them."""

    def apply(self, points: Points, origin: Origin) -> None:
        empty = points.sizes == 0
        if empty.any() and not origin.options.drop_missing:
            raise ValueError(
                f"{origin.table.source}: cloud {str(points.members['name'][empty.argmax()])!r} is empty "
                f"({empty.sum():,} in all are); pass `drop_missing=True` to leave such clouds out"
            )
        dropped = points.drop(empty)
        if not origin.options.rows:  # A row was counted when its point was dropped.
            origin.log.dropped["empty clouds"] += dropped


@dataclass(frozen=True)
class Subsample(Step):
    """Keep at ``most`` so many random points of each cloud.

    Each cloud's draw is seeded by its own first point too, so it does not depend on other clouds.
    """

    most: int

    def apply(self, points: Points, origin: Origin) -> None:
        if points.sizes.max(initial=0) <= self.most:
            return
        kept = np.zeros(len(points.values), dtype=bool)
        for start, n in zip(np.cumsum(points.sizes) - points.sizes, points.sizes, strict=True):
            own_seed = zlib.crc32(np.sort(points.values[start]).tobytes())
            rng = np.random.default_rng([origin.seed, own_seed])
            kept[start + rng.choice(n, min(n, self.most), replace=False)] = True
        origin.log.dropped["points to keep a random subsample"] += points.keep_points(kept)


@dataclass(frozen=True)
class Transform(Step):
    """Put the coordinate ``name`` through a fixed function, such as arcsinh."""

    name: str
    form: str

    @property
    def setting(self) -> str:
        return self.form

    def apply(self, points: Points, origin: Origin) -> None:
        j, what = origin.names.index(self.name), f"{origin.table.source}: {self.name!r}"
        points.values[:, j] = transformed(points.values[:, j], self.form, what)


@dataclass(frozen=True)
class Rescale(Step):
    """Give coordinates their normal ``scores``, then apply each (mean, deviation) of ``scale``."""

    scores: tuple[NormalScores | None, ...] = ()
    scale: tuple[tuple[float, float], ...] | None = None

    @classmethod
    def learn(cls, points: Points, transforms: Sequence[str], *, standardize: bool) -> Rescale:
        """Learn the step from points that have no scale yet, and do it to them.

        Every cloud counts equally, and so does every row.
        """
        values = points.values
        if points.sizes.max() == 1:
            shares, starts = np.ones(len(values)), np.empty(0, np.int64)
        else:
            shares, starts = points.as_clouds(None).all_weights, np.cumsum(points.sizes)[:-1]
        scores: tuple[NormalScores | None, ...] = ()
        if NORMAL_SCORES in transforms:
            scores = tuple(
                NormalScores.of(zip(np.split(x, starts), np.split(shares, starts), strict=True))
                if form == NORMAL_SCORES
                else None
                for x, form in zip(values.T, transforms, strict=True)
            )
            cls(scores).put_on(values)
        if not standardize:
            return cls(scores)
        scale = Scale.of(values, shares)
        scale.apply(values, out=values)
        return cls(scores, tuple(zip(scale.mean.tolist(), scale.deviation.tolist(), strict=True)))

    def __bool__(self) -> bool:
        return bool(self.scores or self.scale)

    def apply(self, points: Points, origin: Origin) -> None:
        points.values = np.require(points.values, requirements="W")
        self.put_on(points.values)

    def put_on(self, values: Floats) -> None:
        """Put an (n, d) array on this scale, in place."""
        for j, scores in enumerate(self.scores):
            if scores is not None:
                values[:, j] = scores.apply(values[:, j])
        if self.scale is not None:
            Scale(*np.array(self.scale).T).apply(values, out=values)

    def take_off(self, values: Floats, j: int) -> Floats:
        """Undo :meth:`put_on` for values of coordinate j."""
        if self.scale is not None:
            mean, deviation = self.scale[j]
            values = values * deviation + mean
        scores = self.scores[j] if self.scores else None
        return values if scores is None else scores.undo(values)

    def undone(self, values: Floats) -> Floats:
        """Return an (n, d) array as it was before :meth:`put_on`."""
        return np.column_stack([self.take_off(x, j) for j, x in enumerate(values.T)])


@dataclass(frozen=True)
class Unscale(Step):
    """Take saved points off the scale that they were saved on."""

    scale: Rescale

    def apply(self, points: Points, origin: Origin) -> None:
        points.values = self.scale.undone(points.values)
