"""From one table to clouds: which columns are coordinates, and which rows belong together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import Floats, Ints
from ..clouds import Clouds
from ..jets.kinematics import JET_COLUMNS
from . import columns as col
from .limits import check_clouds, check_points
from .options import InputOptions
from .particles import in_role_order, particle_columns, pt_beside, rapidity_phi

#: The column of positions that stands in for an id when each row is a cloud.
ROW = "row number"


@dataclass(frozen=True)
class Plan:
    """The columns to read. With ``particles``, they become (rapidity, φ) weighted by pT."""

    columns: tuple[str, ...]
    id: str | None
    weight: str | None
    label: str | None
    particles: bool


@dataclass
class Points:
    """Clouds end to end while they are being read. Unlike ``Clouds``, they change in place."""

    values: Floats
    weights: Floats
    sizes: Ints
    names: list[str]
    columns: tuple[str, ...]
    labels: list[Any] | None = None
    notes: list[str] = field(default_factory=list)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        """Keep the points where ``rows`` is true."""
        if not rows.all():
            owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
            self.sizes = np.bincount(owner[rows], minlength=len(self.sizes))
            self.values, self.weights = self.values[rows], self.weights[rows]

    def as_clouds(self) -> Clouds:
        """Check and wrap the arrays. Only views are frozen, so these can still be rescaled."""
        return Clouds.from_flat(
            self.values[:],
            self.sizes,
            weights=self.weights[:],
            names=self.names,
            columns=self.columns,
            copy=False,
        )

    def extend(self, more: Points) -> None:
        """Append clouds. Growing in place, a large cohort is never in memory twice."""
        start, stop = len(self.values), len(self.values) + len(more.values)
        check_points(stop)
        self.values.resize((stop, self.values.shape[1]), refcheck=False)
        self.weights.resize(stop, refcheck=False)
        self.values[start:], self.weights[start:] = more.values, more.weights
        self.sizes = np.concatenate([self.sizes, more.sizes])
        self.names += more.names
        check_clouds(len(self.names))
        if self.labels is not None and more.labels is not None:
            self.labels += more.labels
        self.notes += [note for note in more.notes if note not in self.notes]


def make_plan(table: pd.DataFrame, options: InputOptions, label: str | None) -> Plan:
    """Fill in whatever the options leave open, from the table's own column names."""
    roles = table.attrs.get("roles", {})
    id_, weight = options.id or roles.get("id"), options.weight or roles.get("weight")
    names = options.columns or roles.get("columns")
    taken = {col.find_column(table, name) for name in (id_, weight, label) if name}
    lists = [name for name in table.columns if col.is_list(table[name]) and not options.rows]
    particles = options.jets
    if names is None and (lists or options.jets):
        names = particle_columns(lists or table.columns)
        particles = particles or (names is not None and weight is None)
        if names is not None and not particles:
            names = None
    if names is None and lists:
        names = [name for name in lists if name not in taken and not col.is_bookkeeping(name)]
        if options.jets and names[:3] == ["x0", "x1", "x2"]:
            names = names[:3]  # EnergyFlow's order; a fourth is the particle's identity.
    names = names or col.default_columns(table, besides=taken)
    if label and col.find_column(table, label) in {col.find_column(table, n) for n in names}:
        raise ValueError(f"{label!r} is the label, so it cannot be a coordinate too")
    if particles:
        names = in_role_order(names)
        if len(names) == 2 and weight is None:
            weight = pt_beside(names[0], table.columns)
    return Plan(tuple(names), ROW if options.rows else id_, weight, label, particles)


def group(table: pd.DataFrame, plan: Plan, name: str, *, drop_missing: bool) -> Points:
    """Return the table's clouds. Without lists or an id, it is one cloud called ``name``."""
    numeric = list(plan.columns)
    if plan.weight and col.key(plan.weight) not in map(col.key, numeric):
        numeric.append(plan.weight)
    if col.is_list(col.get_column(table, numeric[0])):
        values, sizes, names, labels = _from_lists(table, plan, numeric)
    else:
        values, sizes, names, labels = _from_rows(table, plan, numeric, name, drop_missing)
    check_clouds(len(sizes))
    weights = np.ones(len(values))
    if plan.weight:
        weights = values[:, [*map(col.key, numeric)].index(col.key(plan.weight))].copy()
    markers = table.attrs.get("markers", {})
    found = [col.find_column(table, column) for column in plan.columns]
    shown = [markers.get(column, column) for column in found]
    columns = tuple(shown if len(set(shown)) == len(shown) else found)
    values = np.ascontiguousarray(values[:, : len(columns)])
    points = Points(values, weights, sizes, names, columns, labels, list(table.attrs["notes"]))
    complete = ~(np.isnan(values).any(axis=1) | np.isnan(weights))
    if drop_missing and not complete.all():
        points.keep(complete)
        points.notes.append(f"{name}: left out {(~complete).sum():,} points with a missing value.")
    if plan.particles:
        points.values, pt = rapidity_phi(points.values, plan.columns)
        points.columns = JET_COLUMNS
        if pt is not None and plan.weight is None:
            points.weights = pt.copy()
        points.keep(points.weights != 0 if pt is None else pt != 0)
    return _without_empty(points, name) if drop_missing else _refusing_empty(points, table)


def _from_lists(
    table: pd.DataFrame, plan: Plan, numeric: Sequence[str]
) -> tuple[Floats, Ints, list[str], list[Any] | None]:
    columns = [col.get_column(table, name) for name in numeric]
    sizes = col.flatten(columns[0])[1]
    check_points(int(sizes.sum()))
    values = np.empty((sizes.sum(), len(columns)))
    for j, column in enumerate(columns):
        flat, own_sizes = col.flatten(column) if col.is_list(column) else (None, None)
        if own_sizes is None or not np.array_equal(own_sizes, sizes):
            raise ValueError(
                f"{col.source_of(table)}: {column.name!r} does not have one value for each of "
                f"{columns[0].name!r}; choose --columns and --weight that describe the same points"
            )
        values[:, j] = flat
    names = _identifiers(table, plan.id).astype(str) if plan.id else table.index
    labels = _single_values(table, plan.label).tolist() if plan.label else None
    return values, sizes, [str(name) for name in names], labels


def _from_rows(
    table: pd.DataFrame, plan: Plan, numeric: Sequence[str], name: str, drop_missing: bool
) -> tuple[Floats, Ints, list[str], list[Any] | None]:
    if plan.id and drop_missing:
        table = table[_single_values(table, plan.id).notna()]
    values = col.numeric_columns(table, numeric, allow_missing=drop_missing)
    owner, names = np.zeros(len(table), dtype=np.int64), [name]
    if plan.id:
        owner, distinct = pd.factorize(_identifiers(table, plan.id))
        values, names = values[np.argsort(owner, kind="stable")], [str(n) for n in distinct]
    labels = None
    if plan.label:
        by_cloud = _single_values(table, plan.label).groupby(owner)
        if (mixed := by_cloud.nunique() > 1).any():
            raise ValueError(
                f"{col.source_of(table)}: the rows of cloud {names[mixed.argmax()]!r} differ in "
                f"{plan.label!r}; a label must be the same throughout a cloud"
            )
        labels = by_cloud.first().tolist()
    return values, np.bincount(owner), names, labels


def _single_values(table: pd.DataFrame, name: str) -> pd.Series:
    column = col.get_column(table, name)
    if col.is_list(column):
        raise ValueError(f"{col.source_of(table)}: {name!r} holds lists; write {name}[0]")
    return column


def _identifiers(table: pd.DataFrame, name: str) -> pd.Series:
    ids = _single_values(table, name)
    if (missing := ids.isna()).any():
        where = col.place(table, int(missing.argmax()))
        raise ValueError(
            f"{col.source_of(table)}, column {ids.name!r}, {where}: no value says which cloud "
            "this belongs to; fill it in, or pass --drop-missing"
        )
    whole = pd.api.types.is_float_dtype(ids) and ((ids % 1 == 0) & (ids.abs() < 2**53)).all()
    return ids.astype(np.int64) if whole else ids


def _refusing_empty(points: Points, table: pd.DataFrame) -> Points:
    if (empty := np.flatnonzero(points.sizes == 0)).size:
        raise ValueError(
            f"{col.source_of(table)}: cloud {points.names[empty[0]]!r} is empty "
            f"({empty.size:,} in all are); pass --drop-missing to leave such clouds out"
        )
    return points


def _without_empty(points: Points, name: str) -> Points:
    kept = np.flatnonzero(points.sizes)
    if dropped := len(points.sizes) - len(kept):
        points.notes.append(f"{name}: left out {dropped:,} empty clouds.")
    labels = None if points.labels is None else [points.labels[i] for i in kept]
    names = [points.names[i] for i in kept]
    return replace(points, sizes=points.sizes[kept], names=names, labels=labels)
