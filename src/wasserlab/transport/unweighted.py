"""The sweep of :mod:`.sweep` for large clouds whose points weigh the same, such as cells.

A cloud of n such points has its steps at 0, 1/n, 2/n and so on, in every direction. So the steps of
all clouds are merged only once, no weights are sorted, and one sweep serves four directions.
"""

from __future__ import annotations

import numpy as np

from .._checks import Floats, Ints
from .._compiled import REORDER_SUMS, compiled
from ..parallel import blocks
from .part import Part
from .sweep import aligned_zeros, sorted_keys

AT_ONCE = 4
_LANES = 8
_FETCHED = 256  # Steps are fetched in batches, so that their waits for memory overlap.


def unweighted_block(left: Part, right: Part | None, directions: Floats) -> Floats:
    """Sum the centred W₂² over directions; with no ``right``, only the upper triangle is valid."""
    sides = [left] if right is None else [left, right]
    clouds = [(side.clouds, member) for side in sides for member in side.members]
    sizes = np.concatenate([side.sizes for side in sides])
    starts = np.cumsum(sizes) - sizes
    order, mask = sorted_keys(np.concatenate([np.arange(size) / size for size in sizes]))
    order = (order & mask).astype(np.uint32)
    owners = np.repeat(np.arange(len(sizes), dtype=np.uint16), sizes)[order]
    columns = len(right or left)
    products, squares = aligned_zeros(len(left), columns), np.zeros(len(sizes))
    drops, room = np.empty((len(order), AT_ONCE)), np.empty((AT_ONCE, sizes.max()))
    for few in blocks(len(directions), AT_ONCE):
        # Zero vectors fill up the last few directions, and add nothing.
        vectors = np.pad(directions[few], [(0, AT_ONCE - len(directions[few])), (0, 0)])
        for i, (side, member) in enumerate(clouds):
            points = side.all_points[side.offsets[member] : side.offsets[member + 1]]
            _project(points, side.means[member], vectors, room)
            room[:, : sizes[i]].sort()
            squares[i] += _find_drops(room, drops[starts[i] : starts[i] + sizes[i]])
        _sweep(drops, order, owners, starts, sizes, len(sizes) - columns, products)
    return np.add.outer(squares[: len(left)], squares[-columns:]) - 2 * products[:, :columns]


@compiled(fastmath={"contract"})
def _project(points: Floats, mean: Floats, vectors: Floats, values: Floats) -> None:
    for i in range(len(points)):
        a = b = c = d = 0.0
        for j in range(len(mean)):
            centred = points[i, j] - mean[j]
            a += centred * vectors[0, j]
            b += centred * vectors[1, j]
            c += centred * vectors[2, j]
            d += centred * vectors[3, j]
        values[0, i], values[1, i], values[2, i], values[3, i] = a, b, c, d


@compiled(fastmath=REORDER_SUMS)
def _find_drops(values: Floats, drops: Floats) -> float:
    """Write the steps of one cloud's quantile functions, which start from 0, and return Σ∫X²."""
    square = 0.0
    for i in range(len(drops)):
        for t in range(AT_ONCE):
            drops[i, t] = (values[t, i - 1] if i else 0.0) - values[t, i]
            square += values[t, i] ** 2
    return square / len(drops)


@compiled(fastmath=REORDER_SUMS)
def _sweep(
    drops: Floats,
    order: Ints,
    owners: Ints,
    starts: Ints,
    sizes: Ints,
    first_column: int,
    products: Floats,
) -> None:
    """Add Σ∫XY to ``products``. Its rows are the first clouds, and its columns the last."""
    width = np.uint64(products.shape[1])
    slope, intercept = aligned_zeros(AT_ONCE, width), aligned_zeros(AT_ONCE, width)
    batch = np.empty((_FETCHED, AT_ONCE))
    for begin in range(0, len(order), _FETCHED):
        count = min(_FETCHED, len(order) - begin)
        for k in range(count):
            for t in range(AT_ONCE):
                batch[k, t] = drops[order[begin + k], t]
        for k in range(count):
            cloud = owners[begin + k]
            at = (order[begin + k] - starts[cloud]) / sizes[cloud]
            a, b, c, d = batch[k, 0], batch[k, 1], batch[k, 2], batch[k, 3]
            if cloud < len(products):
                start = 0 if first_column else cloud // _LANES * _LANES
                for j in range(np.uint64(start), width):
                    products[cloud, j] += (
                        a * (slope[0, j] * at + intercept[0, j])
                        + b * (slope[1, j] * at + intercept[1, j])
                        + c * (slope[2, j] * at + intercept[2, j])
                        + d * (slope[3, j] * at + intercept[3, j])
                    )
            if cloud >= first_column:
                column = np.uint64(cloud - first_column)
                for t in range(AT_ONCE):
                    slope[t, column] -= batch[k, t]
                    intercept[t, column] += batch[k, t] * at
