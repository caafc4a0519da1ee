"""Weighted point clouds of unequal size: checked once, then immutable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import Floats, Ints, Seed, as_floats, as_rows, count
from ._columns import Columns, default_names
from ._scale import middle


@dataclass(frozen=True, eq=False)
class Cloud:
    """One member of :class:`Clouds`.

    ``points`` has shape (n, d). ``weights`` sum to 1, and ``total`` is their sum as given: a jet's
    pT, or the number of points if no weights were given. ``recipe`` is that of the collection.
    """

    points: Floats
    weights: Floats
    total: float
    name: str
    columns: tuple[str, ...] = ()
    recipe: Any = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.points)


CloudLike: TypeAlias = "Cloud | Clouds | ArrayLike"


class Clouds:
    """A collection of weighted point clouds in one space, such as jets or patients.

    An integer index gives a :class:`Cloud`. A slice, mask or list of indices gives ``Clouds``.

    >>> clouds = Clouds([[[0, 0], [1, 0]], [[2, 2]]], weights=[[30, 10], [5]])
    >>> clouds[0].weights, clouds[0].total
    (array([0.75, 0.25]), 40.0)

    Parameters
    ----------
    points : sequence of (n_i, d) arrays
    weights : sequence of (n_i,) arrays, optional
        Non-negative, in any unit. Uniform by default.
    names : sequence of str, optional
        The positions by default.
    columns : sequence of str, optional
        Names of the d coordinates. Data frames bring their own. Every distance and estimator
        matches named columns by name, and unnamed ones by position.

    Attributes
    ----------
    all_points, all_masses, offsets
        Every cloud's points and weights as given, end to end. Cloud i has the rows from
        ``offsets[i]`` up to ``offsets[i + 1]``.
    recipe, account
        For clouds from :func:`read_clouds`, how they were read, and what was used, guessed and
        left out on the way; otherwise None. Indexing keeps both, and new points discard them.
    """

    all_points: Floats
    all_masses: Floats
    offsets: Ints
    names: tuple[str, ...]
    columns: tuple[str, ...]
    recipe: Any = None
    account: Any = None

    def __init__(
        self,
        points: Iterable[ArrayLike],
        weights: Iterable[ArrayLike] | None = None,
        names: Iterable[object] | None = None,
        *,
        columns: Iterable[object] | None = None,
    ) -> None:
        if isinstance(points, np.ndarray) and points.dtype != object and points.ndim < 3:
            raise ValueError(
                f"points has shape {points.shape}, but must be a list of (n, d) arrays; "
                "for one cloud, pass [points]"
            )
        given = list(points)
        labels = _labels(names, len(given), "names", "clouds")
        if not given:
            raise ValueError("no clouds were given; give at least one")
        whats = [f"cloud {name!r}" for name in labels]
        frames = _named_columns([p for p in given if hasattr(p, "columns")])
        if frames is not None:
            columns = frames.names if columns is None else tuple(map(str, columns))
            frames = Columns(columns) if sorted(columns) == sorted(frames.names) else frames
        arrays = list(map(as_rows if frames is None else frames.rows, given, whats))
        for array, name in zip(arrays, labels, strict=True):
            if array.shape[1] != arrays[0].shape[1]:
                raise ValueError(
                    f"cloud {name!r} has dimension {array.shape[1]} but cloud {labels[0]!r} has "
                    f"{arrays[0].shape[1]}; give every cloud the same columns"
                )
        masses = None if weights is None else _flat_weights(list(weights), arrays, labels)
        self._store(np.concatenate(arrays), masses, [len(a) for a in arrays], labels, columns)

    @classmethod
    def from_flat(
        cls,
        points: ArrayLike,
        sizes: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        names: Iterable[object] | None = None,
        columns: Iterable[object] | None = None,
        copy: bool = True,
    ) -> Clouds:
        """Make clouds from one (N, d) array that holds them end to end, and their sizes.

        With ``copy=False``, float64 arrays are taken over and made read-only, to save memory.
        """
        clouds = cls.__new__(cls)
        own = partial(np.array, dtype=np.float64, order="C", copy=copy or None)
        clouds._store(own(points), None if weights is None else own(weights), sizes, names, columns)
        return clouds

    def _store(
        self,
        points: Floats,
        masses: Floats | None,
        sizes: ArrayLike,
        names: Iterable[object] | None,
        columns: Iterable[object] | None,
    ) -> None:
        """Check arrays that are ours to keep, and freeze them."""
        lengths = np.asarray(sizes, dtype=np.int64)
        if lengths.ndim != 1 or not lengths.size:
            raise ValueError("no clouds were given; give at least one")
        labels = _labels(names, len(lengths), "names", "clouds")
        if lengths.min() < 1:
            raise ValueError(f"cloud {labels[lengths.argmin()]!r} is empty; drop it")
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        masses = np.ones(len(points)) if masses is None else masses
        if points.ndim != 2 or masses.shape != (offsets[-1],) or len(points) != offsets[-1]:
            raise ValueError(
                f"the sizes add up to {offsets[-1]}, but points has shape {points.shape} "
                f"and weights has shape {masses.shape}"
            )
        _check_values(points, masses, offsets, labels)
        axes = default_names(points.shape[1]) if columns is None else columns
        self.__dict__.update(
            all_points=_frozen(np.ascontiguousarray(points)),
            all_masses=_frozen(masses),
            offsets=_frozen(offsets),
            names=labels,
            columns=_labels(axes, points.shape[1], "column names", "coordinates"),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Clouds are immutable; make new ones, for example with with_points")

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return int(self.all_points.shape[1])

    @cached_property
    def sizes(self) -> Ints:
        """The number of points in each cloud."""
        return _frozen(np.diff(self.offsets))

    @cached_property
    def totals(self) -> Floats:
        """The sum of each cloud's weights as given."""
        return _frozen(self.sum(self.all_masses))

    @cached_property
    def all_weights(self) -> Floats:
        """Every cloud's weights end to end, each cloud's summing to 1."""
        return _frozen(self.all_masses / self.spread(self.totals))

    @cached_property
    def means(self) -> Floats:
        """The weighted mean of each cloud, of shape (len(self), d)."""
        # Measured from the middle of the data, so that a large offset costs no precision.
        origin = middle(self.weighted.all_points)
        shifted = (column - at for column, at in zip(self.all_points.T, origin, strict=True))
        return _frozen(origin + np.column_stack([self.sum(x * self.all_weights) for x in shifted]))

    @cached_property
    def has_equal_weights(self) -> bool:
        """Whether, within each cloud, all points weigh the same."""
        first = self.spread(self.all_masses[self.offsets[:-1]])
        return bool(np.array_equal(first, self.all_masses))

    @cached_property
    def is_uniform(self) -> bool:
        """Whether all clouds have one size and the points of each weigh the same."""
        return bool(np.ptp(self.sizes) == 0 and self.has_equal_weights)

    @property
    def weighted(self) -> Clouds:
        """The same clouds without their points of zero weight."""
        return self if self.all_masses.all() else self.keep_points(self.all_masses > 0)

    def keep_points(self, mask: NDArray[np.bool_]) -> Clouds:
        """Return the same clouds with only the rows of ``all_points`` that ``mask`` marks."""
        return self._rows(np.flatnonzero(mask), self.sum(mask.astype(np.int64)), self.names)

    def sum(self, per_point: NDArray[Any]) -> NDArray[Any]:
        """Add up, within each cloud, an array with one row a point."""
        return np.add.reduceat(per_point, self.offsets[:-1], axis=0)

    def spread(self, per_cloud: NDArray[Any]) -> NDArray[Any]:
        """Repeat an array with one row a cloud, so that it has one row a point."""
        return np.repeat(per_cloud, self.sizes, axis=0)

    def with_points(self, points: ArrayLike, *, columns: Iterable[object] | None = None) -> Clouds:
        """Return the same clouds with ``all_points`` replaced; names, weights and totals stay."""
        if columns is None and np.shape(points) == self.all_points.shape:
            columns = self.columns
        return Clouds.from_flat(
            points, self.sizes, weights=self.all_masses, names=self.names, columns=columns
        )

    def subsample(self, size: int | Ints, *, random_state: Seed = None) -> Clouds:
        """Keep at most ``size`` points of each cloud, drawn without replacement, with their weights.

        ``size`` is one number, or an array with one for each cloud. Points of zero weight are drawn
        only if a cloud has too few others.
        """
        count(np.min(size) if np.ndim(size) else size, "size")
        sizes, rng = np.minimum(self.sizes, size), np.random.default_rng(random_state)
        rows = []
        for start, stop, wanted in zip(self.offsets[:-1], self.offsets[1:], sizes, strict=True):
            empty = self.all_masses[start:stop] == 0
            pool = np.argsort(empty, kind="stable")[: max(wanted, len(empty) - empty.sum())]
            rows.append(start + np.sort(rng.choice(pool, wanted, replace=False)))
        return self._rows(np.concatenate(rows), sizes, self.names)

    @classmethod
    def concatenate(cls, parts: Sequence[Clouds]) -> Clouds:
        """Join collections end to end, matching their columns by name."""
        if len({part.dim for part in parts}) != 1:
            raise ValueError(f"cannot join clouds of dimensions {[part.dim for part in parts]}")
        columns = _named_columns(parts) or Columns.of(parts[0])
        parts = [as_clouds(part, columns) for part in parts]
        joined = cls.__new__(cls)
        joined._store(
            np.concatenate([part.all_points for part in parts]),
            np.concatenate([part.all_masses for part in parts]),
            np.concatenate([part.sizes for part in parts]),
            [name for part in parts for name in part.names],
            columns.names,
        )
        return with_recipe(joined, _shared_recipe(parts))

    def _rows(self, rows: Ints, sizes: Ints, names: Iterable[str]) -> Clouds:
        part = Clouds.__new__(Clouds)
        points = self.all_points.take(rows, axis=0)  # Several times as fast as indexing.
        part._store(points, self.all_masses[rows], sizes, names, self.columns)
        return with_recipe(part, self.recipe, self.account)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Cloud]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Cloud: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> Clouds: ...
    def __getitem__(self, index: Any) -> Cloud | Clouds:
        if isinstance(index, int | np.integer):
            i = range(len(self))[index]
            rows = slice(self.offsets[i], self.offsets[i + 1])
            points, weights = self.all_points[rows], self.all_weights[rows]
            total = float(self.totals[i])
            return Cloud(points, weights, total, self.names[i], self.columns, self.recipe)
        chosen = np.arange(len(self))[index]
        sizes = self.sizes[chosen]
        shift = np.repeat(self.offsets[chosen] - (np.cumsum(sizes) - sizes), sizes)
        return self._rows(np.arange(sizes.sum()) + shift, sizes, [self.names[i] for i in chosen])

    def __repr__(self) -> str:
        low, high = self.sizes.min(), self.sizes.max()
        size = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        return f"<{len(self):,} clouds of {size} points in ({', '.join(self.columns)})>"


def with_recipe(clouds: Clouds, recipe: Any, account: Any = None) -> Clouds:
    """Record on newly made clouds how they were read."""
    clouds.__dict__.update(recipe=recipe, account=account)
    return clouds


def as_cloud(cloud: CloudLike, name: str = "cloud") -> Cloud:
    """Accept one cloud in any form: a ``Cloud``, ``Clouds`` of length 1, or an (n, d) array."""
    if isinstance(cloud, Cloud):
        return cloud
    if isinstance(cloud, Clouds):
        if len(cloud) != 1:
            raise ValueError(f"{name} holds {len(cloud)} clouds; index it to choose one")
        return cloud[0]
    return Clouds([cloud], names=[name])[0]


def as_pair(a: CloudLike, b: CloudLike) -> tuple[Cloud, Cloud]:
    """Accept two single clouds in one space, and give ``b`` the column order and scale of ``a``."""
    first = as_cloud(a, "a")
    return first, _matched(as_cloud(b, "b"), Columns.of(first), "the second cloud")


def _matched(cloud: Cloud, columns: Columns, what: str) -> Cloud:
    """Do to one cloud what :func:`as_clouds` does to many."""
    if columns.recipe is not None and cloud.recipe not in (None, columns.recipe):
        cloud = columns.recipe.adopt(_gathered([cloud]))[0]
    order = columns.order(cloud, what)
    if order is None:
        return cloud
    return replace(cloud, points=cloud.points[:, order], columns=columns.names, recipe=None)


def as_clouds(
    clouds: Clouds | Cloud | Iterable[Cloud | ArrayLike],
    columns: Columns | None = None,
    what: str = "the clouds",
) -> Clouds:
    """Accept ``Clouds``, one ``Cloud``, or a list of ``Cloud`` objects, arrays or data frames.

    Given ``columns``, the coordinates are matched to those and put in their order. Clouds that
    were read apart, and so got scales of their own, are put on the scale of ``columns``.
    """
    if isinstance(clouds, np.ndarray):
        clouds = Clouds(clouds)
    elif not isinstance(clouds, Clouds):
        if hasattr(clouds, "iloc"):
            raise ValueError(f"{what} are one data frame; for one cloud, pass [frame]")
        given = [clouds] if isinstance(clouds, Cloud) else clouds
        clouds = _gathered([as_cloud(cloud, str(i)) for i, cloud in enumerate(given)])
    if columns is not None and columns.recipe is not None and clouds.recipe is not None:
        clouds = columns.recipe.adopt(clouds)
    order = None if columns is None else columns.order(clouds, what)
    if order is None:
        return clouds
    names = [clouds.columns[j] for j in order]
    return clouds.with_points(clouds.all_points[:, order], columns=names)


def _gathered(each: list[Cloud]) -> Clouds:
    columns = _named_columns(each)
    if columns is not None:
        each = [_matched(c, columns, f"cloud {c.name!r}") for c in each]
    clouds = Clouds(
        [c.points for c in each],
        [c.weights * c.total for c in each],
        [c.name for c in each],
        columns=None if columns is None else columns.names,
    )
    return with_recipe(clouds, _shared_recipe(each))


def _shared_recipe(parts: Sequence[Cloud | Clouds]) -> Any:
    recipes = [part.recipe for part in parts]
    return recipes[0] if recipes.count(recipes[0]) == len(recipes) else None


def _named_columns(members: Iterable[object]) -> Columns | None:
    """Return the columns of the first member that names them."""
    return next((columns for columns in map(Columns.of, members) if columns.named), None)


def check_same_dimension(first: int, second: int) -> None:
    """Refuse to compare clouds that live in different spaces."""
    if first != second:
        raise ValueError(
            f"cannot compare clouds of dimension {first} with clouds of dimension {second}; "
            "give both the same columns"
        )


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _labels(given: Iterable[object] | None, n: int, what: str, of: str) -> tuple[str, ...]:
    labels = tuple(map(str, range(n) if given is None else given))
    if len(labels) != n:
        raise ValueError(f"there are {len(labels)} {what} for {n} {of}; give one each")
    return labels


def _flat_weights(weights: list[ArrayLike], points: list[Floats], names: Sequence[str]) -> Floats:
    if len(weights) != len(points):
        raise ValueError(f"there are {len(weights)} weight arrays for {len(points)} clouds")
    checked = []
    for given, array, name in zip(weights, points, names, strict=True):
        masses = as_floats(given, f"weights of cloud {name!r}")
        if masses.shape != (len(array),):
            raise ValueError(
                f"cloud {name!r} has {len(array)} points but {masses.size} weights "
                f"(shape {masses.shape}); give one weight a point"
            )
        checked.append(masses)
    return np.concatenate(checked)


def _check_values(points: Floats, masses: Floats, offsets: Ints, names: Sequence[str]) -> None:
    try:
        as_floats([points.min(), points.max(), masses.max()], "extremes")
        if masses.min() >= 0 and np.add.reduceat(masses, offsets[:-1]).min() > 0:
            return
    except ValueError:
        pass  # The loop below finds which cloud is at fault.
    for name, start, stop in zip(names, offsets[:-1], offsets[1:], strict=True):
        as_rows(points[start:stop], f"cloud {name!r}")
        own = as_floats(masses[start:stop], f"weights of cloud {name!r}")
        if own.min() < 0:
            raise ValueError(
                f"cloud {name!r} has the negative weight {own.min():g} in row {own.argmin()}; "
                "transport needs weights of 0 or more"
            )
        if own.sum() == 0:
            raise ValueError(f"the weights of cloud {name!r} are all zero; drop that cloud")
