"""Which cells make a sample odd: those that lie where normal samples have far fewer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from .._checks import Floats, Seed, group_codes, integer_seed
from .._columns import Columns
from .._scale import Scale
from ..clouds import CloudLike, Clouds, as_cloud, as_clouds
from ..transport.sizes import are_draws
from .density import log_density_ratio
from .evaluation import Z_95

#: With fewer cells in a sample, a population of a few percent cannot be told from chance.
LEAST_CELLS, LEAST_SHARE = 100, 0.01
_OWN_CELLS, _NORMAL_CELLS = 2000, 4000
_CHECKED_SAMPLES, _FALSE_SHARE = 10, 0.003
_CLEAR_SHIFT, _SIZE_STEP = 0.5, 0.8


@dataclass(frozen=True, eq=False)
class MarkedCells:
    """One sample's cells, beside some ``normal`` ones.

    A cell's score estimates the logarithm of the sample's density over the normal density where it
    lies. The ``share`` of the cells that are ``marked`` has an ``interval``, which holds the result of
    other cells and other normal people about four times in five.
    """

    points: Floats
    scores: Floats
    marked: NDArray[np.bool_]
    normal: Floats
    columns: tuple[str, ...]
    share: float
    interval: tuple[float, float]

    @cached_property
    def shifts(self) -> Floats:
        """How far the marked cells' median lies from the normal one, in standard deviations."""
        middle = _medians(self.points[self.marked] if self.marked.any() else self.normal)
        return (middle - _medians(self.normal)) / Scale.of(self.normal).deviation

    @property
    def telling(self) -> list[int]:
        """The columns' positions, those that set the marked cells apart most first.

        The first two are the pair in which a gate around the marked cells holds the fewest normal
        ones. The two largest shifts could describe a common population just as well.
        """
        order = [int(j) for j in np.argsort(-np.abs(self.shifts), kind="stable")]
        shifted = [j for j in order if abs(self.shifts[j]) >= _CLEAR_SHIFT]
        if len(shifted) <= 2:
            return order
        low, high = np.quantile(self.points[self.marked], [0.1, 0.9], axis=0)
        beyond = np.where(self.shifts > 0, self.normal >= low, self.normal <= high)
        pair = min(combinations(shifted, 2), key=lambda two: beyond[:, two].all(axis=1).sum())
        return [*pair, *(j for j in order if j not in pair)]

    @property
    def in_brief(self) -> str:
        """The share, and the one or two columns that set the marked cells apart."""
        if self.share < LEAST_SHARE:
            return "under 1% of cells"
        named = [j for j in self.telling[:2] if abs(self.shifts[j]) >= _CLEAR_SHIFT]
        traits = [f"{self.columns[j]} {'high' if self.shifts[j] > 0 else 'low'}" for j in named]
        return f"{self.share:.0%} of cells, {' and '.join(traits) or 'no one column stands out'}"

    def __str__(self) -> str:
        low, high = self.interval
        form = ".1%" if f"{low:.0%}" == f"{high:.0%}" else ".0%"
        interval = f" (interval {low:{form}} to {high:{form}})" if self.share >= LEAST_SHARE else ""
        return self.in_brief + interval


class OddCells:
    """Mark the cells of a sample that lie where normal samples have far fewer.

    Each cell has a distance to its nearest 1% of normal cells, and another to the nearest
    1% of its own sample. In d columns, d times the logarithm of their ratio estimates the logarithm
    of the ratio of densities. So a new population is found, and so is a normal one that has grown.
    Normal people differ too, so the threshold leaves nine in ten of them under 0.3% of cells marked.
    Scores are noisier in a small sample, so the threshold is found at each sample's own size.
    The share's interval allows for the sample's size, and for the few people who set the threshold.

    >>> rng = np.random.default_rng(0)
    >>> healthy = Clouds(rng.normal(size=(8, 500, 2)), columns=["CD45", "CD34"])
    >>> patient = np.vstack([rng.normal(size=(400, 2)), rng.normal([-4, 6], 0.5, (100, 2))])
    >>> print(OddCells(random_state=0).fit(healthy).mark(patient))
    20% of cells, CD34 high and CD45 low (interval 16% to 26%)

    References
    ----------
    Loftsgaarden and Quesenberry, "A nonparametric estimate of a multivariate density function", 1965.
    """

    def __init__(self, *, random_state: Seed = None) -> None:
        self.random_state = random_state

    def fit(self, normal: Clouds, *, subjects: ArrayLike | None = None) -> Self:
        """Learn from two or more normal people, given one label of ``subjects`` for each sample."""
        normal = as_clouds(normal)
        people = (
            np.arange(len(normal))
            if subjects is None
            else group_codes(subjects, len(normal), "`subjects`")
        )
        if not (people.max() and are_draws(normal)):
            raise ValueError("marking cells needs unweighted samples of two or more normal people")
        rng = np.random.default_rng(self.random_state)
        self._seed, self._columns = integer_seed(rng), Columns.of(normal)
        pool = pooled(normal, people, 2 * _NORMAL_CELLS, rng)
        self._scale, owners = Scale.of(pool.all_points), pool.spread(people)
        order = rng.permutation(len(owners))
        self._normal, self._owners = pool.all_points[order], owners[order]
        self._checked: dict[int, Floats] = {}
        self._thresholds: dict[int, tuple[float, float]] = {}
        for person in rng.permutation(people.max() + 1)[:_CHECKED_SAMPLES]:
            sample = normal[int(rng.choice(np.flatnonzero(people == person)))].points
            self._checked[person] = sample[rng.permutation(len(sample))[:_OWN_CELLS]]
        return self

    def _threshold(self, cells: int) -> tuple[float, float]:
        """Return the threshold for a sample of this size, and its margin of error.

        Each of some normal people is scored against the others, as that sample will be.
        """
        size = max(map(len, self._checked.values()))
        while size > cells:  # Samples of like size share a threshold.
            size = int(size * _SIZE_STEP)
        if size not in self._thresholds:
            scores = (
                self._scores(points[:size], self._normal[self._owners != person])
                for person, points in self._checked.items()
            )
            limits = [np.quantile(each, 1 - _FALSE_SHARE) for each in scores]
            threshold = float(np.quantile(limits, 0.9))
            # The 90th percentile of n Gaussian values has a standard error of about σ √(1.8/n). A
            # few people can be alike by chance, so half of the threshold is added to that margin.
            error = np.std(limits, ddof=1) * np.sqrt(1.8 / len(limits))
            margin = np.hypot(stdtrit(len(limits) - 1, 0.975) * error, threshold / 2)
            self._thresholds[size] = threshold, margin
        return self._thresholds[size]

    def mark(self, sample: CloudLike) -> MarkedCells:
        """Score and mark the cells of one sample, which is no part of the normal ones."""
        points = as_clouds(as_cloud(sample), self._columns, "the sample").all_points
        scores = self._scores(points, self._normal)
        threshold, margin = self._threshold(len(points))
        low, share, high = (float(np.mean(scores > threshold + m)) for m in (margin, 0, -margin))
        error = Z_95 * np.sqrt(share * (1 - share) / len(points))
        interval = (
            max(share - np.hypot(share - low, error), 0),
            min(share + np.hypot(high - share, error), 1),
        )
        marked, names = scores > threshold, self._columns.names
        return MarkedCells(points, scores, marked, self._normal, names, share, interval)

    def _scores(self, points: Floats, normal: Floats) -> Floats:
        order = np.random.default_rng(self._seed).permutation(len(points))
        cells, scores = self._scale.apply(points[order]), np.empty(len(points))
        own, normal = cells[:_OWN_CELLS], self._scale.apply(normal[:_NORMAL_CELLS])
        scores[order] = log_density_ratio(cells, own, normal, shared=len(own))
        return scores


def _medians(cells: Floats) -> Floats:
    """Return each column's median, interpolated so that among counts it does not jump by a step."""
    tallies = (np.unique(column, return_counts=True) for column in cells.T)
    return np.array([np.interp(len(cells) / 2, n.cumsum() - n / 2, at) for at, n in tallies])


def pooled(
    clouds: Clouds, people: NDArray[np.int64], cells: int, rng: np.random.Generator
) -> Clouds:
    """Thin clouds to about so many ``cells`` in all, with every person giving an equal part."""
    tubes = np.bincount(people)
    each = np.ceil(cells / np.count_nonzero(tubes) / tubes[people]).astype(np.int64)
    return clouds.subsample(each, random_state=rng)
