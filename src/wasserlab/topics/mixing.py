"""What the histogram would be with no resonance: events mixed with others of like kinematics.

A harder collision makes both jets heavier, so QCD jets are not quite independent. Within a small
cell of kinematics they nearly are, and swapping second jets among the cell's events then changes
nothing. Means and variances over all such swaps have closed forms, so none is carried out.

What dependence remains, such as that between quark and gluon jets, changes slowly with the masses,
unlike a resonance. So a *trend*, a polynomial of low degree in each jet's bin, is not counted.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import gammainc, kl_div, log_ndtr

from .._checks import Floats, Ints
from .histograms import pair_counts

CELL_EVENTS = 128


def kinematic_cells(kinematics: Floats) -> Ints:
    """Number the leaves of a k-d tree, which hold 64 to 128 events each unless values are tied.

    Cells shrink as the sample grows, and so does the correlation left inside them.
    """
    spread = kinematics.std(0)
    tree = cKDTree(kinematics / np.where(spread > 0, spread, 1), leafsize=CELL_EVENTS)
    opens_cell = np.zeros(len(kinematics), np.int64)
    nodes: list[Any] = [tree.tree]
    while nodes:
        node = nodes.pop()
        if node.lesser is None:
            opens_cell[node.start_idx] = 1
        else:
            nodes += node.lesser, node.greater
    cells = np.empty_like(opens_cell)
    cells[tree.indices] = opens_cell.cumsum() - 1
    return cells


class MixedEvents:
    """All ways to swap second jets within cells, for events given by their (N, 2) bins.

    ``counts`` is the events' histogram, ``mean`` its mean over swaps, and ``expected`` that mean
    with the events' own trend of the given ``degree``.
    """

    def __init__(self, index: Ints, cells: Ints, bins: int, degree: int = 0) -> None:
        self._sizes = sizes = np.bincount(cells).astype(np.float64)
        self._first, self._second = (
            np.bincount(cells * bins + jet, minlength=len(sizes) * bins).reshape(-1, bins)
            / np.maximum(sizes, 1)[:, None]
            for jet in index.T
        )
        self.counts = pair_counts(index, bins)[0]
        self.mean = (self._first.T * sizes) @ self._second
        shapes = self.counts.sum(1) / len(index), self.counts.sum(0) / len(index)
        self._independent = np.outer(*shapes)
        self._kernels = [_polynomial_kernel(shape, degree) for shape in shapes]
        trend = self._independent * self._smoothed(self.counts - self.mean)
        self.expected = np.maximum(self.mean + trend, self.mean / 4)

    def moments(self, weights: Floats) -> tuple[float, float]:
        """Return the mean and variance over swaps of Σ_events weights[first bin, second bin]."""
        first, second, sizes = self._first, self._second, self._sizes
        given_first, given_second = second @ weights.T, first @ weights
        mean = (first * given_first).sum(1)
        # Hoeffding's formula: the variance of the weight, less what either jet explains alone.
        square = (first * (second @ weights.T**2)).sum(1)
        main = (first * given_first**2 + second * given_second**2).sum(1)
        variance = (square + mean**2 - main) @ (sizes**2 / np.maximum(sizes - 1, 1))
        return float(sizes @ mean), max(float(variance), 0.0)

    def log_p_value(self, weights: Floats) -> float:
        """Return ln P(a swapped sample's sum of weights ≥ the events' own), whatever the trend.

        The tail is that of a Poisson law, scaled to the size of the larger weights and moved to the
        exact mean and variance. It is the more skewed of the two, which errs toward larger p.
        """
        # Weights orthogonal to every trend have the same mean whether or not there is one.
        weights = weights - self._smoothed(weights * self._independent)
        mean, variance = self.moments(weights)
        squares = np.vdot(self.mean, weights**2)
        if variance <= 1e-9 * squares:
            return 0.0
        variance *= max(np.vdot(self.expected, weights**2) / squares, 1)
        unit = np.sqrt(np.vdot(self.mean, weights**4) / squares)
        rate = variance / unit**2
        events = (np.vdot(self.counts, weights) - mean) / unit + rate
        if events <= 0:
            return 0.0
        tail = gammainc(events, rate)
        if tail > 1e-300:
            return float(np.log(tail))
        return float(log_ndtr(-np.sqrt(2 * kl_div(events, rate))))

    def _smoothed(self, table: Floats) -> Floats:
        return self._kernels[0] @ table @ self._kernels[1]


def _polynomial_kernel(shape: Floats, degree: int) -> Floats:
    """Return Σ φ φᵀ over the polynomials of degree 1 and up that are orthonormal under ``shape``."""
    degree = min(
        degree, (int(np.count_nonzero(shape)) - 1) // 3
    )  # Over few bins, nothing is smooth.
    powers = np.vander(np.linspace(-1, 1, len(shape)), degree + 1, increasing=True)
    basis = powers @ np.linalg.inv(np.linalg.qr(powers * np.sqrt(shape)[:, None], mode="r"))
    return basis[:, 1:] @ basis[:, 1:].T
