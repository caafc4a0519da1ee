"""What the histogram would be with no resonance: events mixed with others of like kinematics.

A harder collision makes both jets heavier, so QCD jets are not quite independent. Within a small
cell of kinematics they nearly are, and swapping second jets among the cell's events then changes
nothing. Means and variances over all such swaps have closed forms, so none is carried out.

What dependence remains, such as that between quark and gluon jets, changes slowly with the masses,
unlike a resonance. So a *trend*, a polynomial of low degree in each jet's bin, is not counted.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.special import gammainc, kl_div, log_ndtr, ndtri

from .._checks import Floats, Ints
from .._scale import Scale
from .histograms import bin_index, pair_counts
from .solvers import TINY

CELL_EVENTS = 128
_FITTING_STEPS = 8
_NO_VARIANCE = 1e-8  # Rounding leaves this much where no swap changes the count.


def kinematic_cells(kinematics: Floats) -> Ints:
    """Number the leaves of a k-d tree, which hold 64 to 128 events each unless values are tied.

    Cells shrink as the sample grows, and so does the correlation left inside them.
    """
    tree = cKDTree(Scale.of(kinematics).apply(kinematics), leafsize=CELL_EVENTS)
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


@dataclass(frozen=True)
class BinnedEvents:
    """Events as the search sees them: the (N, 2) bins of their jets, and their cells."""

    index: Ints
    cells: Ints
    edges: Floats
    #: The degree of the trend.
    degree: int

    @classmethod
    def of(cls, pairs: Floats, kinematics: Floats | None, edges: Floats) -> BinnedEvents:
        """Bin the pairs. With no kinematics all share one cell, and the trend has more to follow."""
        if kinematics is None:
            return cls(bin_index(pairs, edges), np.zeros(len(pairs), np.int64), edges, 3)
        return cls(bin_index(pairs, edges), kinematic_cells(kinematics), edges, 2)

    def mixed(self, rows: NDArray) -> MixedEvents:
        """Mix the chosen events with each other."""
        return MixedEvents(self.index[rows], self.cells[rows], len(self.edges) - 1, self.degree)


@dataclass(frozen=True)
class Count:
    """The events in some bins, and the mean and standard deviation that background would give."""

    observed: int
    expected: float
    spread: float

    @property
    def log_p(self) -> float:
        """ln P(background gives as many), from a Poisson law with this mean and spread.

        The law is shifted to fit both. It is more skewed than the exact one, which errs toward larger p.
        """
        rate = self.spread**2
        events = self.observed - self.expected + rate
        if events <= 0 or rate < _NO_VARIANCE:
            return 0.0
        if (tail := gammainc(events, rate)) > 1e-300:
            return float(np.log(tail))
        return float(log_ndtr(-np.sqrt(2 * kl_div(events, rate))))


class MixedEvents:
    """All ways to swap second jets within cells, for events given by their (N, 2) bins.

    ``counts`` is the events' histogram, ``mean`` its mean over swaps, and ``expected`` that mean
    with the events' own trend of the given ``degree``. The trend is a polynomial in the bins'
    positions, or with ``in_ranks`` in their normal scores, which no change of variable alters.

    Without the trend this is `plain.mixed_count` for every bin, and `plain.mixed_moments`, computed
    from each cell's two histograms and not from its events.
    """

    def __init__(
        self, index: Ints, cells: Ints, bins: int, degree: int = 0, *, in_ranks: bool = False
    ) -> None:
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
        self._polynomials = [_polynomials(shape, degree, in_ranks) for shape in shapes]
        trend = self._independent * self._smoothed(self.counts - self.mean)
        self.expected = np.maximum(self.mean + trend, self.mean / 4)

    def trends(self) -> Floats:
        """Return the (terms, bins, bins) tables of which every trend is a linear combination."""
        products = np.einsum("ia,jb->abij", *self._polynomials)
        return products.reshape(-1, *self.counts.shape) * self._independent

    def mean_within(self, allowed: NDArray[np.bool_]) -> Floats:
        """Return what replaces ``mean`` if events were kept only in the ``allowed`` bins.

        This is the model of quasi-independence, fitted in each cell by iterative proportional fitting.
        """
        second, mask = self._second, allowed.astype(np.float64)
        for _ in range(_FITTING_STEPS):
            first = self._first / (second @ mask.T + TINY)
            second = self._second / (first @ mask + TINY)
        return (first.T * self._sizes) @ second * mask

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

    def count(self, region: Floats) -> Count:
        """Compare the events in the bins where ``region`` is 1 with what mixing and the trend give."""
        # The count less its fitted trend is a sum over events with these weights.
        weights = region - self._smoothed(region * self._independent)
        _, variance = self.moments(weights)
        mixed, with_trend = (np.vdot(table, weights**2) for table in (self.mean, self.expected))
        return Count(
            round(np.vdot(region, self.counts)),
            float(np.vdot(region, self.expected)),
            float(np.sqrt(variance * max(with_trend / (mixed + TINY), 1))),
        )

    def _smoothed(self, table: Floats) -> Floats:
        first, second = self._polynomials
        return first @ (first.T @ table @ second) @ second.T


def _polynomials(shape: Floats, degree: int, in_ranks: bool) -> Floats:
    """Return, as columns, the polynomials of degree 1 and up that are orthonormal under ``shape``."""
    # Over few bins a polynomial could follow a peak.
    degree = min(degree, (int(np.count_nonzero(shape)) - 1) // 3)
    ranks = (shape.cumsum() - shape / 2).clip(1e-9, 1 - 1e-9)
    positions = ndtri(ranks) if in_ranks else np.linspace(-1, 1, len(shape))
    powers = np.vander(positions, degree + 1, increasing=True)
    basis = powers @ np.linalg.inv(np.linalg.qr(powers * np.sqrt(shape)[:, None], mode="r"))
    return basis[:, 1:]
