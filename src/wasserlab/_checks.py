"""Checks of the arguments that many methods share, so that each fault has one message."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None

MAX_ARRAY_BYTES = 8 * 10**9
# Upper bounds of counts, so that a slip of the finger is refused before it fills the memory.
MAX_TOYS = 10**7
MAX_REPEATS = 10**5
MAX_DRAWS = 10**8
# Distances square the coordinates and kernels square them again; beyond this, float64 overflows.
MAX_MAGNITUDE = 1e75


def as_floats(values: ArrayLike, what: str) -> Floats:
    """Return ``values`` as finite float64. The result may be the caller's array: never write to it."""
    try:
        if hasattr(values, "toarray"):
            raise TypeError("it is sparse, so pass its .toarray()")
        if np.iscomplexobj(np.asarray(values)):
            raise TypeError("complex numbers")
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a regular array of real numbers ({error})") from None
    if not -MAX_MAGNITUDE < array.min(initial=0) <= array.max(initial=0) < MAX_MAGNITUDE:
        where = np.unravel_index(np.argmin(np.abs(array) < MAX_MAGNITUDE), array.shape)
        place = "".join(f", {axis} {i}" for axis, i in zip(("row", "column"), where, strict=False))
        raise ValueError(f"{what}{place}: found {array[where]}; drop or replace that value")
    return array


def as_rows(values: ArrayLike, what: str) -> Floats:
    """Return a finite (n, d) array with at least one row; a vector is read as one column."""
    array = as_floats(values, what)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise ValueError(f"{what} must have shape (n, d), not {array.shape}")
    if array.size == 0:
        raise ValueError(f"{what} is empty; give at least one row and one column")
    return array


def count(value: Any, what: str, *, least: int = 1, most: int | None = None) -> int:
    """Return ``value`` if it is a whole number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{what} must be a whole number of at least {least}, not {value!r}")
    if most is not None and int(value) > most:
        raise ValueError(f"{what}={value} is too large; choose at most {most:,}")
    return int(value)


def positive(value: Any, what: str) -> float:
    """Return ``value`` if it is a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{what} must be a finite number above 0, not {value!r}")
    return float(value)


def choice(value: Any, what: str, options: Any) -> str:
    """Return ``value`` if it is one of the named ``options``."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def affordable(numbers: float, what: str, cure: str) -> None:
    """Refuse, before it is allocated, an array of this many float64 numbers if it is too large."""
    if 8 * numbers > MAX_ARRAY_BYTES:
        raise ValueError(
            f"{what} would need {8 * numbers / 1e9:,.0f} GB of memory, "
            f"above the limit of {MAX_ARRAY_BYTES / 1e9:.0f} GB; {cure}"
        )


def integer_seed(rng: np.random.Generator) -> int:
    """Draw a seed for libraries that do not take a NumPy generator."""
    return int(rng.integers(2**31 - 1))


def group_codes(labels: Any, n: int, what: str) -> Ints:
    """Number the distinct values among ``n`` labels, such as each sample's subject, from 0."""
    values = np.asarray(labels, dtype=object)
    if values.shape != (n,):
        raise ValueError(
            f"{what} must hold one label for each of the {n:,} items, not {values.size:,}"
        )
    texts = [str(value) for value in values]
    if missing := [i for i, text in enumerate(texts) if text in ("None", "nan", "<NA>", "")]:
        raise ValueError(f"{what} has no label for item {missing[0]}; give each one")
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)
