"""Directions to slice along."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, Seed, as_floats, choice, count

MAX_SLICES = 100_000


def default_slices(dim: int) -> int:
    """Return a number of structured slices that gives SW₂² to about 1% or better."""
    return 1 if dim == 1 else 16 if dim == 2 else dim * -(-64 // dim)


def make_directions(
    dim: int,
    slices: int | None = None,
    directions: str | ArrayLike = "auto",
    *,
    random_state: Seed = None,
) -> Floats:
    """Return unit vectors of shape (slices, dim), by a named scheme or as supplied."""
    if not isinstance(directions, str):
        return _supplied(directions, dim, slices)
    scheme = choice(directions, "directions", ("auto", "iid"))
    slices = default_slices(dim) if slices is None else count(slices, "slices", most=MAX_SLICES)
    rng = np.random.default_rng(random_state)
    if scheme == "iid" or dim == 1:
        normal = rng.standard_normal((slices, dim))
        return normal / np.linalg.norm(normal, axis=1, keepdims=True)
    if dim == 2:
        angles = np.pi * (np.arange(slices) + rng.random()) / slices
        return np.column_stack([np.cos(angles), np.sin(angles)])
    frames, _ = np.linalg.qr(rng.standard_normal((-(-slices // dim), dim, dim)))
    return frames.transpose(0, 2, 1).reshape(-1, dim)[:slices]


def _supplied(directions: ArrayLike, dim: int, slices: int | None) -> Floats:
    array = as_floats(directions, "directions")
    if array.ndim != 2 or array.shape[1] != dim or not len(array):
        raise ValueError(f"directions must have shape (T, {dim}), one a row, not {array.shape}")
    if slices is not None and slices != len(array):
        raise ValueError(f"slices={slices}, but {len(array)} directions were given; omit slices")
    lengths = np.linalg.norm(array, axis=1)
    worst = np.abs(lengths - 1).argmax()
    if abs(lengths[worst] - 1) > 1e-6:
        raise ValueError(f"direction {worst} has length {lengths[worst]:g}; give unit vectors")
    return array
