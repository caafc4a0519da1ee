"""Newton's first step for a whole batch of toys, without forming any toy's Hessian.

The pool's features φ are rotated so that the mean Hessian of all toys is diagonal. Each toy's is
close to that, so conjugate gradients need only about five passes over the toy's own rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from ..._compiled import REORDER_SUMS, compiled

#: Conjugate gradients stop at this relative residual, which leaves about five digits of t exact.
RESIDUAL = 1e-4
_BLOCK_ROWS = 512  # Their features stay in the cache while every toy takes its share of them.


def conjugate_gradients(times: Callable[[Floats], Floats], right: Floats, usual: Floats) -> Floats:
    """Solve Hβ = ``right`` for each row, where ``times`` multiplies each row by its own H.

    The preconditioner is a ``usual`` diagonal. A row that has converged is left as it is.
    """
    beta, residual, direction = np.zeros_like(right), right.copy(), right / usual
    first = size = np.vecdot(residual, direction)
    for _ in range(10 * right.shape[1]):
        going = size > RESIDUAL**2 * first
        if not going.any():
            break
        product = times(direction)
        step = (going * size / np.where(going, np.vecdot(direction, product), 1))[:, None]
        beta += step * direction
        residual -= step * product
        before, size = np.where(going, size, np.inf), np.vecdot(residual, residual / usual)
        direction = residual / usual + (size / before)[:, None] * direction
    return beta


@compiled(fastmath=REORDER_SUMS)
def row_sums(
    phi: NDArray[Any],
    weights: NDArray[Any],
    rows: Ints,
    starts: Ints,
    ends: Ints,
    scales: Floats,
    vectors: NDArray[Any] | None = None,
) -> Floats:
    """Return each toy's Σ (1 + scale × weight) φ, with a further factor φ·v if it has a vector v.

    A toy's part of the ``rows`` runs from its start to its end, in ascending order.
    """
    sums, part = np.zeros((len(ends), phi.shape[1])), np.zeros(phi.shape[1], np.float32)
    reached = starts.copy()

    def row(block: NDArray[Any], toy: int, k: int) -> tuple[NDArray[Any], Any]:
        """Return a row's features and factor, which is 0 beyond the toy's share of the block."""
        i = np.uint64(rows[min(k, reached[toy] - 1)])
        factor = 1 + scales[toy] * weights[i] if k < reached[toy] else 0
        return block[i % np.uint64(_BLOCK_ROWS)], np.float32(factor)

    for first in range(0, len(phi), _BLOCK_ROWS):
        block = phi[first : first + _BLOCK_ROWS]
        if len(rows) > len(phi):  # Most rows are needed, and memory is read fastest in order.
            block = block.copy()
        for toy in range(len(ends)):
            start = stop = reached[toy]
            while stop < ends[toy] and rows[stop] < first + _BLOCK_ROWS:
                stop += 1
            reached[toy] = stop
            for k in range(start, stop, 4):  # Four rows at a time share their loads and stores.
                (a, wa), (b, wb) = row(block, toy, k), row(block, toy, k + 1)
                (c, wc), (d, wd) = row(block, toy, k + 2), row(block, toy, k + 3)
                if vectors is not None:
                    va = vb = vc = vd = np.float32(0)
                    for j in range(len(part)):
                        va += vectors[toy, j] * a[j]
                        vb += vectors[toy, j] * b[j]
                        vc += vectors[toy, j] * c[j]
                        vd += vectors[toy, j] * d[j]
                    wa, wb, wc, wd = wa * va, wb * vb, wc * vc, wd * vd
                for j in range(len(part)):
                    part[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
            for j in range(len(part)):
                sums[toy, j] += part[j]
                part[j] = 0
    return sums
