"""The compiled loops of N-subjettiness. They stand apart, so that reading jets needs no Numba."""

from __future__ import annotations

import numpy as np

from .._checks import Floats, Ints
from .._compiled import compiled


@compiled()
def _kt_axes(points: Floats, shares: Floats, n: int) -> Floats:
    axes, pt = points.copy(), shares.copy()
    for left in range(len(pt), n, -1):
        best, keep, drop = np.inf, 0, 1
        for i in range(left):
            for j in range(i + 1, left):
                gap = (axes[i, 0] - axes[j, 0]) ** 2 + (axes[i, 1] - axes[j, 1]) ** 2
                distance = min(pt[i], pt[j]) ** 2 * gap
                if distance < best:
                    best, keep, drop = distance, i, j
        if pt[drop] > 0:
            axes[keep] += (axes[drop] - axes[keep]) * pt[drop] / (pt[keep] + pt[drop])
            pt[keep] += pt[drop]
        axes[drop], pt[drop] = axes[left - 1], pt[left - 1]
    return axes[:n]


@compiled()
def subjettiness(points: Floats, shares: Floats, offsets: Ints, n: int, beta: float) -> Floats:
    tau = np.zeros(len(offsets) - 1)
    for jet in range(len(tau)):
        start, stop = offsets[jet], offsets[jet + 1]
        axes = _kt_axes(points[start:stop], shares[start:stop], n)
        for i in range(start, stop):
            nearest = np.inf
            for axis in axes:
                nearest = min(nearest, np.hypot(points[i, 0] - axis[0], points[i, 1] - axis[1]))
            tau[jet] += shares[i] * nearest**beta
    return tau
