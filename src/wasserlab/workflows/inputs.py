"""The input of a command: clouds or rows, with or without a reference, and how it was read."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats
from ..io import columns as col
from ..io.options import InputOptions, Source
from ..io.reading import Sample, Scale, list_files, read_sample
from ..io.tables import among, format_of, open_table
from ..parallel import Progress


@dataclass(frozen=True)
class Rows:
    """Events as read. ``weights`` may be negative, and are None unless a column was named.

    ``table`` holds the same events untransformed, for columns that play other parts.
    """

    values: Floats
    weights: Floats | None
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    scale: Scale | None
    table: pd.DataFrame


def read_rows(
    source: Source,
    options: InputOptions,
    *,
    like: Rows | None = None,
    also: Sequence[str | None] = (),
    seed: int = 0,
) -> Rows:
    """Read one event a row. With ``like``, take its columns and standardise by its scale.

    The columns in ``also`` are kept in ``.table`` too, and count for ``drop_missing``.
    """
    files, notes = list_files(source)
    names = options.columns if like is None else like.columns
    others = [name for name in (options.weight, *also) if name is not None]
    wanted = among([*names, *others]) if names else lambda column: True
    tables = [open_table(path, options, wanted=wanted) for path in files]
    names = names or col.default_columns(tables[0], besides=others)
    numeric = [*names, options.weight] if options.weight else list(names)
    notes += dict.fromkeys(note for table in tables for note in table.attrs["notes"])
    if options.weight is None and format_of(files[0]) == "LHE":
        notes.append("The events' weights were not used; --weight weight uses them.")
    if options.drop_missing:
        before = sum(map(len, tables))
        tables = [_complete(table, [*numeric, *others]) for table in tables]
        notes.append(f"Left out {before - sum(map(len, tables)):,} rows with a missing value.")
    values = np.concatenate([col.numeric_columns(table, numeric) for table in tables])
    table = tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
    if options.subsample is not None and options.subsample < len(values):
        rows = np.sort(np.random.default_rng(seed).permutation(len(values))[: options.subsample])
        values, table = values[rows], table.iloc[rows]
    weights = values[:, -1].copy() if options.weight else None
    values = np.ascontiguousarray(values[:, : len(names)])
    if options.arcsinh is not None:
        values = np.arcsinh(values / options.arcsinh)
    scale = None if like is None else like.scale
    if options.standardize:
        scale = scale or Scale.of(values, np.full(len(values), 1 / len(values)))
        scale.apply(values)
    found = tuple(col.find_column(tables[0], name) for name in names)
    return Rows(values, weights, found, tuple(notes), scale, table)


def _complete(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    kept = table[np.all([col.get_column(table, name).notna() for name in names], axis=0)]
    if kept.empty:
        raise ValueError(f"every row of {col.source_of(table)} lacks one of {col.listing(names)}")
    return kept


def holds_clouds(source: Source, options: InputOptions) -> bool:
    """Whether the input is clouds: by ``id`` or ``jets``, as a folder, or as lists of points."""
    if options.id or options.jets or not isinstance(source, str | os.PathLike):
        return True
    if Path(source).is_dir():
        return True
    if format_of(Path(source)) not in ("Parquet", "ROOT", "NumPy", "HDF5"):
        return False
    if options.columns:
        table = open_table(source, options, wanted=among(options.columns))
        return col.is_list(col.get_column(table, options.columns[0]))
    table = open_table(source, options)
    plain = (name for name in table.columns if not col.is_bookkeeping(name))
    return not any(col.is_numeric(table[name]) for name in plain)


def read_against(
    reference: Source | None,
    data: Source,
    options: InputOptions,
    *,
    label: str | None = None,
    ignore: Collection[Path] = (),
    seed: int = 0,
    progress: Progress = False,
) -> tuple[Sample | None, Sample]:
    """Read clouds. If there is a reference, it alone sets the columns and the standardisation."""
    rng = np.random.default_rng(seed)
    shared: dict[str, Any] = {"ignore": ignore, "random_state": rng, "progress": progress}
    first = None if reference is None else read_sample(reference, options, avoid=label, **shared)
    return first, read_sample(data, options, like=first, label=label, **shared)


def read_pair(
    reference: Source,
    data: Source,
    options: InputOptions,
    *,
    seed: int = 0,
    progress: Progress = False,
) -> tuple[Sample, Sample] | tuple[Rows, Rows]:
    """Read a reference and data alike: as clouds if :func:`holds_clouds`, and as rows otherwise."""
    if holds_clouds(reference, options) or holds_clouds(data, options):
        first, second = read_against(reference, data, options, seed=seed, progress=progress)
        assert first is not None
        return first, second
    rows = read_rows(reference, options, seed=seed)
    return rows, read_rows(data, options, like=rows, seed=seed + 1)


def describe(source: Source, read: Sample | Rows) -> str:
    """One line for a report: which files, and how much was in them."""
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(read, Rows):
        return f"{col.listing(paths, 6)}: {len(read.values):,} rows"
    low, high = read.clouds.sizes.min(), read.clouds.sizes.max()
    if high == 1:
        return f"{col.listing(paths, 6)}: {len(read.clouds):,} rows, each a cloud of one point"
    size = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    return f"{col.listing(paths, 6)}: {len(read.clouds):,} clouds of {size} points"


def chosen_options(options: InputOptions) -> dict[str, Any]:
    """The input options that differ from their defaults, for a report's settings."""
    defaults = asdict(InputOptions())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}
