"""Clouds from a file, a folder or several files."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats, Seed
from ..clouds import Clouds
from ..jets import align_jets
from ..parallel import Progress, blocks, tracked
from . import columns as col
from .fcs import count_events
from .grouping import ROW, Plan, Points, group, make_plan
from .limits import check_clouds, check_points
from .options import InputOptions, Source
from .particles import role_of
from .tables import among, blaming, format_of, open_table

_BLOCK = 2**16


def read_clouds(
    path: Source, *, random_state: Seed = 0, progress: Progress = False, **options: Any
) -> Clouds:
    """Read clouds from a file, a folder or a list of files.

    A table holds one point a row, or one cloud a row as lists. A folder holds one cloud a file,
    named by the file's stem. Error messages spell these keywords as flags, such as ``--columns``.

    Parameters
    ----------
    id : str
        The column that says which cloud a row belongs to.
    rows : bool
        Take each row as a cloud of one point, named by its position.
    weight : str
        The column of the points' weights.
    columns : list of str
        The coordinates, by name, or by marker in FCS files. By default, all numeric columns
        except times, counters and labels; or, for lists of particles, (rapidity, φ) weighted by pT.
    jets : bool
        Take ``columns`` as (y, φ), (pT, y, φ) or (E, px, py, pz), and align each jet.
    arcsinh : float
        Replace each coordinate x by arcsinh(x / this cofactor).
    standardize : bool
        Give each coordinate mean 0 and variance 1, with every cloud counting equally.
    compensate : bool
        Apply each FCS file's own spillover matrix.
    subsample : int
        Keep at most this many points of each cloud, drawn with ``random_state``.
    drop_missing : bool
        Leave out points with an empty cell, and empty clouds, instead of refusing them.
    tree : str
        The ROOT tree, HDF5 key or NumPy array, if a file has several.
    decimal, encoding : str
        The decimal mark, if the file leaves it in doubt, and the encoding of a text table.
    """
    settings = InputOptions(**options)
    return read_sample(path, settings, random_state=random_state, progress=progress).clouds


@dataclass(frozen=True)
class Scale:
    """The mean and standard deviation of each coordinate."""

    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, values: Floats, shares: Floats) -> Scale:
        """Measure rows whose ``shares`` sum to 1. A constant column keeps its unit."""
        rows = blocks(len(values), _BLOCK)
        mean = values[0] + sum(shares[r] @ (values[r] - values[0]) for r in rows)
        deviation = np.sqrt(sum(shares[r] @ (values[r] - mean) ** 2 for r in rows))
        return cls(mean, np.where(deviation > 0, deviation, 1.0))

    def apply(self, values: Floats) -> None:
        """Standardise ``values`` in place."""
        values -= self.mean
        values /= self.deviation


@dataclass(frozen=True)
class Sample:
    """Clouds as read, with their labels kept apart and all that a report says about the reading."""

    clouds: Clouds
    labels: list[Any] | None
    notes: tuple[str, ...]
    plan: Plan
    scale: Scale | None
    markers: dict[str, str]


def read_sample(
    source: Source,
    options: InputOptions,
    *,
    like: Sample | None = None,
    label: str | None = None,
    avoid: str | None = None,
    ignore: Collection[Path] = (),
    random_state: Seed = 0,
    progress: Progress = False,
) -> Sample:
    """Read clouds. With ``like``, take that sample's columns and standardise by its scale.

    ``label`` is a column to return apart. ``avoid`` is one that, if present, is no coordinate.
    """
    files, notes = list_files(source, ignore)
    if like is not None:
        scale, markers = like.scale, like.markers
        plan: Plan | None = replace(like.plan, label=label)
    else:
        scale, markers, plan = None, {}, None
    reader = _Reader(options, label, avoid, plan, markers, np.random.default_rng(random_state))
    points = reader.read(files, progress)
    assert reader.plan is not None
    if options.arcsinh is not None:
        points.values /= options.arcsinh
        np.arcsinh(points.values, out=points.values)
    clouds = points.as_clouds()
    if options.jets:
        clouds = align_jets(clouds)
    elif reader.plan.particles:
        notes.append("The particles were not aligned; --jets centres and turns each cloud.")
    if options.standardize:
        if options.jets:
            points.values = clouds.all_points.copy()
        scale = scale or Scale.of(points.values, clouds.all_weights / len(clouds))
        scale.apply(points.values)
        clouds = points.as_clouds()
    notes = [*notes, *reader.notes, *points.notes]
    return Sample(clouds, points.labels, tuple(notes), reader.plan, scale, reader.markers)


def list_files(source: Source, ignore: Collection[Path] = ()) -> tuple[list[Path], list[str]]:
    """Return the data files that ``source`` stands for, and a note on any that were passed over."""
    given = [source] if isinstance(source, str | os.PathLike) else source
    files, notes = [], []
    for path in map(Path, given):
        if not path.is_dir():
            files.append(path)
            continue
        inside = [p for p in path.iterdir() if p.is_file() and not p.name.startswith((".", "~$"))]
        inside = [p for p in inside if p.resolve() not in {file.resolve() for file in ignore}]
        kinds = Counter(format_of(p) for p in inside if format_of(p))
        if not kinds:
            raise ValueError(f"the folder {path} holds no FCS files or tables")
        # Beside FCS files, a table is a list of patients and not a patient.
        wanted = {"FCS"} if "FCS" in kinds else set(kinds)
        data = [p for p in inside if format_of(p) in wanted and name_of(p).lower() != "readme"]
        files += sorted(data, key=_natural_order)
        if others := sorted(p.name for p in set(inside) - set(data)):
            notes.append(f"Not read from the folder: {col.listing(others)}.")
    if not files:
        raise ValueError("no files were given; give at least one")
    check_clouds(len(files))
    if repeated := [name for name, n in Counter(map(name_of, files)).items() if n > 1]:
        raise ValueError(f"several files are called {col.listing(repeated)}; rename them")
    return files, notes


def name_of(path: Path) -> str:
    """A file's name without its ending."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _natural_order(path: Path) -> list[Any]:
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", path.name))]


@dataclass
class _Reader:
    """Reads files one after another, holding each to the columns of the first."""

    options: InputOptions
    label: str | None
    avoid: str | None
    plan: Plan | None
    markers: dict[str, str]
    rng: np.random.Generator
    notes: list[str] = field(default_factory=list)
    # The files read so far, and for each column that matters, those of them that have it.
    _seen: list[str] = field(default_factory=list)
    _found: dict[str, set[str]] = field(default_factory=dict)
    _first_columns: set[str] | None = None

    def read(self, files: Sequence[Path], progress: Progress) -> Points:
        self._check_size(files)
        everything = None
        for path in tracked(files, len(files), "Reading", progress):
            text = (self.options.id, self.label)
            table = open_table(path, self.options, wanted=self._wanted(), text=text)
            points = self._clouds_of(table, name_of(path), several=len(files) > 1)
            if points is None:
                continue
            if everything is None:
                everything = replace(
                    points, values=points.values.copy(), weights=points.weights.copy()
                )
            else:
                everything.extend(points)
        if gaps := self._gaps():
            raise ValueError(
                f"the files differ in their columns; missing are {'; '.join(gaps[:8])}"
                f"{'; and more' * (len(gaps) > 8)}. Choose shared ones with --columns"
            )
        assert everything is not None
        return everything

    def _check_size(self, files: Sequence[Path]) -> None:
        cells = 0
        for path in files:
            if format_of(path) == "FCS" and path.is_file():
                with blaming(path):
                    cells += min(count_events(path), self.options.subsample or 2**62)
        check_points(cells)

    def _wanted(self) -> Callable[[str], bool]:
        options = self.options
        named = among([*(options.columns or ()), options.id, options.weight, self.label])
        if options.jets:
            return lambda column: named(column) or role_of(column)[1] is not None
        return named if options.columns else lambda column: True

    def _clouds_of(self, table: pd.DataFrame, name: str, *, several: bool) -> Points | None:
        if self.plan is None:
            present = self.avoid if self.avoid and col.matches(table, self.avoid) else None
            plan = make_plan(table, self.options, self.label or present)
            self.plan = replace(plan, label=self.label)
            self._describe(table, self.plan)
        if not self._agrees(table, self.plan):
            return None
        if self.options.rows:
            table[ROW] = table.index
        points = group(table, self.plan, name, drop_missing=self.options.drop_missing)
        if several and points.names != [name]:
            points.names = [f"{name}/{inner}" for inner in points.names]
        most = self.options.subsample
        if most is not None and points.sizes.max(initial=0) > most:
            kept = np.zeros(len(points.values), dtype=bool)
            for start, n in zip(np.cumsum(points.sizes) - points.sizes, points.sizes, strict=True):
                kept[start + self.rng.choice(n, min(n, most), replace=False)] = True
            points.keep(kept)
        return points

    def _describe(self, table: pd.DataFrame, plan: Plan) -> None:
        self._first_columns = {col.key(name) for name in table.columns}
        used = [col.find_column(table, name) for name in plan.columns]
        markers = table.attrs.get("markers", {})
        self.markers = {name: markers[name] for name in used if name in markers}
        if pairs := [f"{name} is {m}" for name, m in self.markers.items() if m != name]:
            self.notes.append(f"Channels and markers: {col.listing(pairs, 60)}.")
        if plan.particles:
            weight = plan.weight or ("pT" if len(used) > 2 else "nothing, as there is no pT column")
            self.notes.append(f"Particles are from {col.listing(used)}, weighted by {weight}.")
        elif self.options.columns is None:
            named = (None if self.options.rows else plan.id, plan.weight, plan.label)
            roles = [col.find_column(table, n) for n in named if n]
            if unused := [name for name in table.columns if name not in (*used, *roles)]:
                self.notes.append(f"Not used as coordinates: {col.listing(unused)}.")

    def _agrees(self, table: pd.DataFrame, plan: Plan) -> bool:
        """Note which columns this file has, and say whether all files so far have the same."""
        file = col.source_of(table)
        self._seen.append(file)
        automatic = self.options.columns is None and not plan.particles
        names = list(plan.columns)
        if automatic and self._first_columns is not None:
            new = (name for name in table.columns if col.key(name) not in self._first_columns)
            names += [n for n in new if not col.is_bookkeeping(n) and col.is_numeric(table[n])]
        for name in names:
            has = col.matches(table, name) or col.matches(table, col.stem(name))
            self._found.setdefault(name, set()).update([file] if has else [])
        for name, marker in table.attrs.get("markers", {}).items():
            if automatic and col.key(self.markers.get(name, marker)) != col.key(marker):
                raise ValueError(
                    f"{file} measures {marker!r} on {name!r}, where other files measure "
                    f"{self.markers[name]!r}; choose markers or channels with --columns"
                )
        return all(len(files) == len(self._seen) for files in self._found.values())

    def _gaps(self) -> list[str]:
        lacking = {n: [f for f in self._seen if f not in has] for n, has in self._found.items()}
        return [f"{name!r} from {col.listing(at, 4)}" for name, at in lacking.items() if at]
