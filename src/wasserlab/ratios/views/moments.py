"""Views of means, spreads and correlations, on each column's normal scores.

A normal score is a value's rank, mapped onto a Gaussian, so heavy tails and units play no part.
All the moments are entries of one matrix, Σ a u uᵀ, where u holds 1, the scores and their sizes.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from ..._checks import Floats
from ..._normal_scores import NormalScores
from ..._screening.extremes import ordinary_range
from ...clouds import Clouds
from ...kernels.feature_map import row_blocks
from ..solvers.linear import weighted_gram
from .base import Encoded, Lead, Look, Sides, Varied, View, highest
from .contrast import Contrast
from .finding import Finding, Kind

#: With more columns than these, pairs are not viewed, or only through their correlation.
MOST_FOR_PAIRS, MOST_FOR_SIZES = 300, 40

MEAN, SPREAD = View("the mean of one column"), View("the spread of one column")
CORRELATION = View("the correlation of two columns")
DEPENDENCE = View("one column's spread against another", 0.5)
MEANS = View("all means together", largest=False)
COVARIANCES = View("all covariances together", 0.5, largest=False)
SUMMARY = View("the clouds' mean or spread in one column")
KINDS: dict[View, Kind] = {
    MEAN: "level",
    SPREAD: "spread",
    CORRELATION: "correlation",
    DEPENDENCE: "dependence",
}


class Moments(Encoded):
    """The largest change of a mean, a spread or a pair's dependence, and all changes together.

    What the ``varied`` references do to the moments is fitted to each contrast, and taken away.
    """

    def __init__(self, shaping: Floats, varied: Varied = (), *, pairs: bool = True) -> None:
        n, d = shaping.shape
        self._maps = [NormalScores.of([(column, np.ones(n))]) for column in shaping.T]
        self._centre, self._spread = np.zeros(d), np.ones(d)
        scores = self._scores(shaping)
        self._centre, self._spread = scores.mean(axis=0), np.maximum(scores.std(axis=0), 1e-3)
        scores = (scores - self._centre) / self._spread
        self._pairs = pairs and 1 < d <= MOST_FOR_PAIRS
        self._sizes = np.abs(scores).mean(axis=0) if self._pairs and d <= MOST_FOR_SIZES else None
        # The ridge keeps directions that few rows have measured from counting too much.
        variances, axes = np.linalg.eigh(scores.T @ scores / n)
        self._whitening = (axes / np.sqrt(np.maximum(variances, 0) + 0.01 + d / n)).astype(
            np.float32
        )
        self._places = self._entries(d)
        together = (MEANS, COVARIANCES) if self._pairs else (MEANS,)
        self.views = (*self._places, *together) if d > 1 else (*self._places,)
        self._effects = self._effects_of(varied)

    def _scores(self, table: Floats) -> Floats:
        """Return standardised normal scores, which stay level beyond the shaping rows' bulk."""
        columns = zip(table.T, self._maps, strict=True)
        scores = np.column_stack([np.interp(x, each.values, each.scores) for x, each in columns])
        return (scores - self._centre) / self._spread

    def _entries(self, d: int) -> dict[View, tuple[NDArray[Any], NDArray[Any]]]:
        """Return the rows and columns of the matrix at which each view looks."""
        each = 1 + np.arange(d)
        places = {MEAN: (0 * each, each), SPREAD: (each, each)}
        if self._pairs:
            first, second = np.triu_indices(d, 1)
            places[CORRELATION] = 1 + first, 1 + second
            if self._sizes is not None:
                size, other = np.r_[first, second, first], np.r_[second, first, second + d]
                places[DEPENDENCE] = 1 + d + size, 1 + other
        return places

    def encode(self, table: Floats) -> NDArray[Any]:
        scores = self._scores(table)
        parts = [np.ones((len(table), 1)), scores]
        if self._sizes is not None:
            parts.append(np.abs(scores) - self._sizes)
        return np.hstack(parts, dtype=np.float32)

    def _products(self, rows: NDArray[Any], weights: NDArray[Any]) -> Floats:
        """Return Σ w u uᵀ or, if pairs are not viewed, only its first row and its diagonal."""
        total = np.zeros((rows.shape[1] if self._pairs else 2, rows.shape[1]))
        single: NDArray[Any] = weights.astype(np.float32)
        for cut in row_blocks(len(rows), min(rows.shape[1], 128)):
            u, w = rows[cut], single[cut]
            total += weighted_gram(u, w) if self._pairs else np.array([w @ u, w @ u**2])
        return total

    def _scatter(self, rows: NDArray[Any], weights: NDArray[Any], sums: Floats) -> Floats:
        """Return Σ w (ψ − its mean)² for each entry ψ of u uᵀ, from the ``sums`` of w ψ."""
        squares = self._products(rows**2, weights)
        return squares + self._mean * (self._mean * weights.sum(dtype=np.float64) - 2 * sums)

    def summarise(self) -> None:
        total = float(self.weights[:, 0].sum(dtype=np.float64))
        sums = [self._products(self.rows, weights) for weights in self.weights.T]
        self._mean = sums[0] / total
        self._scatters = [self._scatter(self.rows, self.weights[:, k], sums[k]) for k in (0, 1)]
        self._least = np.abs(self._scatters[0]) / total / 3 + 1e-4  # A third of the usual variance.

    def _effects_of(self, varied: Varied) -> Floats:
        """Return each nuisance parameter's linear effect on the mean moments, then each quadratic."""
        means = np.array(
            [[self._products(self.encode(x), w / w.sum()) for x, w in three] for three in varied]
        )
        if not len(means):
            return means
        down, middle, up = means.swapaxes(0, 1)
        return np.concatenate([(up - down) / 2, (up + down) / 2 - middle])

    def _differences(self, contrast: Contrast) -> tuple[Floats, Floats]:
        """Return the difference of each moment, and its variance."""
        rows, (a, squares) = self.rows.take(contrast.rows, axis=0), contrast.values.T
        sums, b = self._products(rows, a), squares - contrast.skew * a
        difference = sums - a.sum() * self._mean
        if len(a) and not (np.ptp(a) or np.ptp(b)):  # Equal weights need no second product.
            variance = self._scatter(rows, b, sums * (b[0] / a[0]))
        else:
            variance = self._scatter(rows, b, self._products(rows, b))
        variance -= contrast.skew * contrast.scales[0] * self._scatters[0]
        variance += contrast.scales[1] * self._scatters[1]
        variance = np.maximum(variance, contrast.variance * self._least)
        if len(self._effects):
            difference = self._unexplained(difference, variance, contrast)
        return difference, variance

    def _unexplained(self, difference: Floats, variance: Floats, contrast: Contrast) -> Floats:
        """Add a toy's nuisance parameters ν, and fit them by least squares with their prior."""
        effects = contrast.size * self._effects.reshape(len(self._effects), -1)
        count = len(effects) // 2
        nu = contrast.truth[:count] if len(contrast.truth) else np.zeros(count)
        moved = difference.ravel() + np.append(nu, nu**2) @ effects
        weighted = effects / variance.ravel()
        prior = np.diag(np.repeat([1, 1 / 3], count))  # The mean square of ν² is 3.
        fitted = np.linalg.solve(weighted @ effects.T + prior, weighted @ moved)
        return (moved - fitted @ effects).reshape(difference.shape)

    def _at(self, matrix: Floats, view: View) -> Floats:
        first, second = self._places[view]
        return matrix[first if self._pairs else np.minimum(first, 1), second]

    def look(self, contrast: Contrast) -> Look:
        difference, variance = self._differences(contrast)
        squares, whitening = difference**2 / variance, self._whitening
        t = {view: self._at(squares, view).max() for view in self._places}
        t[MEANS] = np.sum((self._at(difference, MEAN) @ whitening) ** 2) / contrast.variance
        if COVARIANCES in self.views:
            scores = slice(1, 1 + len(whitening))
            whitened = whitening.T @ difference[scores, scores].astype(np.float32) @ whitening
            t[COVARIANCES] = np.sum(whitened**2) / (2 * contrast.variance)
        return Look([float(t[view]) for view in self.views], partial(self._leads, squares))

    def _leads(self, squares: Floats) -> Iterator[Lead]:
        d = len(self._whitening)
        for view, places in self._places.items():
            t = self._at(squares, view)
            for k in highest(t):
                columns = tuple(dict.fromkeys(int(at[k] - 1) % d for at in places if at[k]))
                yield Lead(view, t[k], columns, partial(measured, KINDS[view], columns))


def measured(kind: Kind, columns: tuple[int, ...], sides: Sides) -> Finding:
    """Describe a moment of these ``columns`` in the table's own units."""
    names = tuple(sides.names[j] for j in columns)
    if kind == "dependence":
        return Finding(kind, names, np.nan)
    if kind == "correlation":
        return Finding(kind, names, np.nan, *sides.each(partial(_correlation, columns=columns)))
    # The views are deaf to the size of a placeholder, so it must not set the numbers either.
    (j,) = columns
    both = sides.column(j)
    (low,), (high,) = ordinary_range(both[:, None])
    basis = ("with extreme values clipped",) if np.ptp(both) > high - low else ()

    def measure(x: Floats, weights: Floats) -> float:
        values = x[:, j].clip(low, high)
        mean = np.average(values, weights=weights)
        if kind == "level":
            return float(mean)
        return float(np.sqrt(abs(np.average((values - mean) ** 2, weights=weights))))

    return Finding(kind, names, np.nan, *sides.each(measure), basis=basis)


def _correlation(x: Floats, weights: Floats, columns: tuple[int, ...]) -> float:
    ranks = stats.rankdata(x[:, columns], axis=0)
    ranks -= np.average(ranks, axis=0, weights=weights)
    covariance = (ranks.T * weights) @ ranks
    return float(covariance[0, 1] / np.sqrt(abs(covariance[0, 0] * covariance[1, 1]) + 1e-12))


def summaries(clouds: Clouds) -> Floats:
    """Return a row for each cloud: the mean of each column, and then each standard deviation."""
    starts, weights = np.cumsum(clouds.sizes) - clouds.sizes, clouds.all_weights[:, None]
    means = np.add.reduceat(weights * clouds.all_points, starts)
    away = clouds.all_points - np.repeat(means, clouds.sizes, axis=0)
    return np.hstack([means, np.sqrt(np.add.reduceat(weights * away**2, starts))])


class Summaries(Moments):
    """The view of clouds: the largest change in one column of :func:`summaries`. It only says where."""

    def __init__(self, shaping: Floats, varied: Varied) -> None:
        super().__init__(shaping, varied, pairs=False)
        self.views, self._columns = (SUMMARY,), shaping.shape[1] // 2

    def look(self, contrast: Contrast) -> Look:
        difference, variance = self._differences(contrast)
        squares = self._at(difference**2 / variance, MEAN)
        return Look([float(squares.max())], partial(self._leads, squares))

    def _leads(self, squares: Floats) -> Iterator[Lead]:
        for k, t in enumerate(squares):
            yield Lead(SUMMARY, t, (k % self._columns,), partial(self._described, k))

    def _described(self, k: int, sides: Sides) -> Finding:
        kind: Kind = "level" if k < self._columns else "spread"
        values = sides.each(lambda x, weights: np.average(x[:, k], weights=weights))
        names = (sides.names[k % self._columns],)
        return Finding(kind, names, np.nan, *values, basis=("averaged over the clouds",))
