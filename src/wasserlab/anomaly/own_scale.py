"""Correct for a sample that set its own scale: its means and deviations, or its normal scores.

An outlying member of such a sample widened the very scale that it is measured in, and so looks
tamer than a new item with the same values. To be fair to new items, each member is scored in the
scale that the others alone would have given.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from .._checks import Floats, Ints
from .._normal_scores import NormalScores, quantiles
from .._screening.extremes import ordinary_range
from ..clouds import Clouds
from ..parallel import blocks
from ..transport.sliced import sliced_distances
from .items import points_of

_TOLERANCE = 1e-5  # Standardising in single precision is this exact.
_NEGLIGIBLE = 1.005
_RESCORED = 20  # Small p-values depend only on the oddest clouds.
_MANY = 1000  # Among more clouds than this, one hardly moves the normal scores.
_LEVELS = (np.arange(251) + 0.5) / 251

#: Yields each item's sums of 1, x and x², of shape (3, items), one column at a time to save memory.
Moments: TypeAlias = Callable[[], Iterator[Floats]]


def own_moments(sample: Clouds | Floats) -> Moments | None:
    """Return the sample's moments if it is standardised by itself, else None.

    The sign of that is a mean of 0 and one common deviation in all columns that vary.
    """
    for moments in _ways_to_count(sample):
        count, first, second = np.transpose([each.sum(axis=1) for each in moments()])
        mean, variance = first / count, second / count - (first / count) ** 2
        varies = variance > _TOLERANCE * variance.max()
        if varies.sum() < 2:
            continue
        noise = _TOLERANCE * np.sqrt(variance.max())
        centred = np.abs(mean).max() <= noise and np.ptp(np.sqrt(variance[varies])) <= noise
        # If each cloud was centred by itself, nothing was shared among them.
        if centred and any(np.abs(each[1]).max() > noise * each[0].max() for each in moments()):
            return moments
    return None


def _ways_to_count(sample: Clouds | Floats) -> Iterator[Moments]:
    """Yield the moments as this package takes them, and as other scalers do."""
    points = points_of(sample)
    if points.shape[1] < 2 or np.any(points.min(axis=0) > _TOLERANCE):
        return
    ranges = [ordinary_range(points), (points.min(axis=0), points.max(axis=0))]
    weightings: list[Floats | float] = [1.0]
    if isinstance(sample, Clouds) and not sample.is_uniform:
        weightings.insert(0, sample.all_weights)
    for low, high in ranges[: 1 if np.array_equal(ranges[0], ranges[1]) else 2]:
        for weights in weightings:
            yield partial(_moments, sample, weights, low, high)


def _moments(
    sample: Clouds | Floats, weights: Floats | float, low: Floats, high: Floats
) -> Iterator[Floats]:
    for j, column in enumerate(points_of(sample).T):
        x = np.ascontiguousarray(column)
        counted = weights * ((low[j] <= x) & (x <= high[j]))
        terms = counted, counted * x, counted * x * x
        yield np.array([sample.sum(t) for t in terms] if isinstance(sample, Clouds) else terms)


def inflation(
    sample: Clouds | Floats,
    moments: Moments,
    originals: Ints,
    squared: Callable[[Floats], Floats],
    n_jobs: int | None,
) -> Floats:
    """Return the factor by which each item's squared score grows in the scale of the others.

    ``squared`` takes squared distances to all fitted items. Between clouds, these are taken
    along the coordinate axes, where a change of scale has an exact effect.
    """
    gains = np.column_stack([_gains(each, originals) for each in moments()])
    affected = np.flatnonzero(gains.max(axis=1) > _NEGLIGIBLE**2)
    factors = np.ones(len(sample))
    for part in blocks(len(affected), 1 + 2**21 // len(sample)):
        members = affected[part]
        before = np.where(originals[members, None] == originals, np.inf, 0.0)
        after = before.copy()
        for j, squares in enumerate(_squares_by_axis(sample, members, n_jobs)):
            before += squares
            after += squares * gains[members, j, None]
        old, new = squared(before), squared(after)
        factors[members] = np.divide(new, old, out=np.ones_like(old), where=old > 0)
    return factors


def inflation_of_normal_scores(
    sample: Clouds | Floats,
    held_out: Floats,
    originals: Ints,
    squared: Callable[[Floats], Floats],
) -> Floats:
    """As :func:`inflation`, for clouds whose recipe has normal scores that were learned on them.

    ``held_out`` is each cloud's squared score before the correction.
    """
    factors = np.ones(len(sample))
    if not (isinstance(sample, Clouds) and len(sample) <= _MANY and _set_scores(sample)):
        return factors
    recipe, members = sample.recipe, np.argsort(held_out)[-_RESCORED:]
    apart = originals[members, None] != originals
    before, after = np.where(apart, 0.0, np.inf), np.where(apart, 0.0, np.inf)
    for j, scores in enumerate(recipe.scores):
        curves = np.array([quantiles(each.points[:, j], each.weights, _LEVELS) for each in sample])
        values = recipe.off_scale(curves, j)
        unit = recipe.scale[j][1] if recipe.scale else 1.0
        by_all = curves if scores is None else _scored(values, values) / unit
        for row, (i, others) in enumerate(zip(members, apart, strict=True)):
            by_others = curves if scores is None else _scored(values, values[others]) / unit
            before[row] += np.mean((by_all - by_all[i]) ** 2, axis=1) / sample.dim
            after[row] += np.mean((by_others - by_others[i]) ** 2, axis=1) / sample.dim
    old, new = squared(before), squared(after)
    factors[members] = np.divide(new, old, out=np.ones_like(old), where=old > 0)
    return factors


def _scored(values: Floats, learned_on: Floats) -> Floats:
    return NormalScores.of((row, np.ones(len(row))) for row in learned_on).apply(values)


def _set_scores(sample: Clouds) -> bool:
    """Whether these clouds, and no others, give the normal scores that they are in."""
    recipe = sample.recipe
    learned = [(j, each) for j, each in enumerate(recipe.scores if recipe else ()) if each]
    if not learned:
        return False
    j, scores = max(learned, key=lambda each: len(each[1].values))  # One column shows it.
    again = NormalScores.of((recipe.off_scale(c.points[:, j], j), c.weights) for c in sample)
    inner = np.abs(scores.scores) < 1.5  # Stray cells were pulled in, which can move the ends.
    gaps = again.apply(np.array(scores.values)) - scores.scores
    return bool(np.all(np.abs(gaps[inner]) <= _TOLERANCE))


def _gains(moments: Floats, originals: Ints) -> Floats:
    """Return, for each item, one column's variance over that of the other items."""
    own = np.array([np.bincount(originals, each) for each in moments])
    total = moments.sum(axis=1, keepdims=True)

    def variance(sums: Floats) -> Floats:
        count = np.maximum(sums[0], np.finfo(float).eps)
        return sums[2] / count - (sums[1] / count) ** 2

    whole, others = variance(total), variance(total - own[:, originals])
    # A column that is constant without the item would have kept a unit that is not known here.
    return np.divide(
        whole, others, out=np.ones_like(others), where=others > 1e-12 * max(whole[0], 1)
    )


def _squares_by_axis(
    sample: Clouds | Floats, members: Ints, n_jobs: int | None
) -> Iterator[Floats]:
    if not isinstance(sample, Clouds):
        for column in sample.T:
            yield np.subtract.outer(column[members], column) ** 2
        return
    some = sample[members]
    for axis in np.eye(sample.dim):
        yield sliced_distances(some, sample, directions=axis[None], n_jobs=n_jobs) ** 2 / sample.dim
