"""Match columns by name, so that (v, u) is never taken for (u, v).

Whatever is fitted or given first sets the :class:`Columns`, and every later input is brought into
that order: tables by :meth:`Columns.rows`, and clouds by ``as_clouds(given, columns)``.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._checks import Floats, as_rows


def default_names(dim: int) -> tuple[str, ...]:
    """Return the names that stand in for those of unnamed columns."""
    return tuple(f"x{j}" for j in range(dim))


@dataclass(frozen=True)
class Columns:
    """The names of an input's columns. Those of a plain array are x0, x1 and so on.

    >>> import pandas as pd
    >>> fitted = Columns.of(pd.DataFrame({"u": [1.0], "v": [2.0]}))
    >>> fitted.rows(pd.DataFrame({"v": [4.0], "u": [3.0]}))
    array([[3., 4.]])
    """

    names: tuple[str, ...]
    #: For clouds read from files, what was done to the values. Two inputs must agree in it.
    recipe: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, given: Any) -> Columns:
        """Read the columns of ``Clouds``, a ``Cloud``, a data frame or an array of rows."""
        labels = list(getattr(given, "columns", ()))
        if not labels:
            shape = np.asarray(getattr(given, "points", given)).shape
            return cls(default_names(shape[1] if len(shape) > 1 else 1))
        if all(isinstance(label, int | np.integer) for label in labels):
            return cls(default_names(len(labels)))  # pandas numbers the columns that have no names.
        return cls(tuple(map(str, labels)), getattr(given, "recipe", None))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def named(self) -> bool:
        """Whether these are real names. Columns without them are matched by position."""
        return self.names != default_names(len(self))

    def order(self, given: Any, what: str = "the data") -> list[int] | None:
        """Return where each of these columns is in ``given``, or None if it is in place already."""
        if _in_other_units(self.recipe, getattr(given, "recipe", None)):
            warnings.warn(
                f"{what} were transformed or standardised differently from the clouds that they "
                "are compared with; read them with read_clouds(path, like=reference)",
                stacklevel=2,
            )
        if getattr(given, "columns", None) is self.names:
            return None
        own = Columns.of(given)
        if own == self:
            return None
        if len(getattr(given, "columns", ())) and sorted(own.names) == sorted(self.names):
            if len(set(own.names)) < len(own):
                raise ValueError(f"the columns of {what} repeat a name; give each its own")
            return [own.names.index(name) for name in self.names]
        if own.named and self.named:
            extra = [name for name in own.names if name not in self.names]
            missing = [name for name in self.names if name not in own.names]
            wrong = {"unexpected": extra, "missing": missing}
            faults = [f"{how} {_listed(names)}" for how, names in wrong.items() if names]
            raise ValueError(
                f"the columns of {what} do not match ({'; '.join(faults) or 'a name is repeated'}); "
                f"give the columns {_listed(self.names)}, in any order"
            )
        if len(own) != len(self):
            raise ValueError(
                f"expected dimension {len(self)} but found dimension {len(own)} in {what}; "
                "give both the same columns"
            )
        return None

    def rows(self, given: ArrayLike, what: str = "the data") -> Floats:
        """Check a table, and return it with its columns in this order. Never write to the result."""
        table = as_rows(given, what)
        order = self.order(given if hasattr(given, "columns") else table, what)
        return table if order is None else table[:, order]


def warn_of_other_order(table: Any, **beside: Any) -> None:
    """Values go with a table's rows by position. Warn if a pandas index says that they do not."""
    rows: Any = getattr(table, "index", None)
    for name, values in beside.items():
        own: Any = getattr(values, "index", None)
        if not (hasattr(rows, "equals") and hasattr(own, "equals")) or own.equals(rows):
            continue
        if len(own) == len(rows) and own.isin(rows).all():
            warnings.warn(
                f"{name} has the index of its events in another order, but was matched with them by "
                "position; reorder it with .loc[events.index], or pass .to_numpy() if that is right",
                stacklevel=3,
            )


def _in_other_units(first: Any, second: Any) -> bool:
    """Whether two recipes are known to give values that cannot be compared."""
    if first is second:
        return False
    units = [getattr(recipe, "units", None) for recipe in (first, second)]
    return None not in units and units[0] != units[1]


def jet_order(names: tuple[str, ...]) -> slice:
    """Return the slice that puts a jet's two columns in the order (rapidity, φ), by their names."""
    is_phi = ["phi" in name.lower() or "φ" in name for name in names]
    return slice(None, None, -1 if is_phi == [True, False] else 1)


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(repr, names))
