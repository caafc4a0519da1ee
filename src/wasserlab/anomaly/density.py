"""The ratio of two densities at each cell, from the distances to its nearest neighbours."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats, Ints
from .._compiled import compiled
from ..parallel import blocks

_NEIGHBOURHOOD = 0.01  # Densities are measured over this share of a sample, or five cells.
_JUMP = 1.0  # Noise seldom makes the scores from two neighbourhoods differ by more.
_GROUP = 8


def log_density_ratio(at: Floats, own: Floats, normal: Floats, *, shared: int = 0) -> Floats:
    """Estimate ln(density of ``own`` / density of ``normal``) ``at`` standardised cells.

    The first ``shared`` of those are the first of ``own``, where a cell is not its own neighbour.
    """
    cells = _untied(np.vstack([normal, own, at[shared:]]))
    normal, own, rest = np.split(cells, np.cumsum([len(normal), len(own)]))
    at = np.vstack([own[:shared], rest])
    share = max(_NEIGHBOURHOOD, 5 / min(len(own), len(normal)))

    def estimate(share: float, rows: Ints) -> Floats:
        near, far = (int(np.clip(round(share * len(x)), 1, len(x) - 1)) for x in (own, normal))
        inside, outside = at[rows[rows < shared]], at[rows[rows >= shared]]
        to_own = np.r_[_kth_distance(inside, own, near + 1), _kth_distance(outside, own, near)]
        # Cells that lie very close together are not infinitely dense.
        least = 0.1 * np.median(_kth_distance(normal[:500], normal, far + 1)) or 1e-2
        return at.shape[1] * np.log(
            (_kth_distance(at[rows], normal, far) + least) / (to_own + least)
        )

    scores = estimate(share, np.arange(len(at)))
    # In an isolated population of about that share, chance lets one sample's last neighbour lie
    # inside and the other's across the gap. Half as many neighbours lie inside in both.
    large = np.flatnonzero(np.abs(scores) > _JUMP)
    closer = estimate(share / 2, large)
    jumped = np.sign(scores[large]) * (scores[large] - closer) > _JUMP
    scores[large[jumped]] = closer[jumped]
    return scores


def _untied(cells: Floats) -> Floats:
    """Spread equal values of a standardised column at random, since distances between them jump.

    Rounded values and counts fill the gap to the next value. A pile, such as a detector's zeros,
    becomes about as dense as the centre of a Gaussian. No value moves by more than ½.
    """
    spread = cells.copy()
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, cells.shape)
    for column, shift in zip(spread.T, shifts.T, strict=True):
        values, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        gaps = np.diff(values, prepend=-np.inf, append=np.inf)
        widths = np.maximum(np.minimum(gaps[:-1], gaps[1:]), 2.5 * counts / len(cells))
        column += shift * np.where(counts > 1, np.minimum(widths, 1), 0)[which]
    return spread


def _kth_distance(cells: Floats, others: Floats, k: int) -> Floats:
    """Return each cell's distance to its k-th nearest of the others, in single precision."""
    x, y = (each.clip(-1e12, 1e12).astype(np.float32) for each in (cells, others))
    y = np.pad(y, [(0, -len(y) % _GROUP), (0, 0)], constant_values=1e14)
    # ‖x − y‖² is the product of (x, 1, ‖x‖²) and (−2y, ‖y‖², 1).
    left = np.c_[x, np.ones_like(x[:, 0]), np.sum(x**2, axis=1)]
    right = np.c_[-2 * y, np.sum(y**2, axis=1), np.ones_like(y[:, 0])].T.copy()
    squares = np.empty(len(x), np.float32)
    for part in blocks(len(x), 32):
        # Positive floats have the order of their bits, read as integers.
        bits = (left[part] @ right).view(np.int32).reshape(-1, _GROUP, len(y) // _GROUP)
        _kth_smallest(bits, k, squares[part].view(np.int32))
    return np.sqrt(squares, dtype=np.float64)


@compiled()
def _kth_smallest(tables: NDArray[np.int32], k: int, result: NDArray[np.int32]) -> None:
    """Find the k-th smallest entry of each table, or 0 if that is negative.

    It lies in one of the k columns whose minima are smallest, so only those are searched.
    """
    minima, columns = np.empty(tables.shape[2], np.int32), np.empty(tables.shape[2], np.uint32)
    entries = np.empty(tables[0].size, np.int32)
    for i, table in enumerate(tables):
        for j in range(len(minima)):
            least = table[0, j]
            for row in range(1, _GROUP):
                least = min(least, table[row, j])
            minima[j] = least
        bound, chosen, kept = _bound_of(minima, k), np.uint64(0), np.uint64(0)
        for j in range(len(minima)):
            columns[chosen] = j
            chosen += np.uint64(minima[j] <= bound)
        for j in columns[:chosen]:
            for row in range(_GROUP):
                entries[kept] = table[row, j]
                kept += np.uint64(table[row, j] <= bound)
        bound, result[i] = _bound_of(entries[:kept], k), 0
        for entry in entries[:kept]:
            result[i] = max(result[i], entry if entry <= bound else 0)


@compiled()
def _bound_of(values: NDArray[np.int32], k: int) -> np.int32:
    """Bisect for a bound of 0 or more that only the k smallest values meet, and their ties."""
    low, high = 0, 2**31 - 1
    while low < high:
        middle, count = np.int32((low + high) // 2), np.int32(0)
        for j in range(len(values)):
            count = np.int32(count + (values[j] <= middle))
        if count == k:
            return middle
        low, high = (int(middle) + 1, high) if count < k else (low, int(middle))
    return np.int32(high)
