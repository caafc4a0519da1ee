"""What each declared uncertainty does to the kernels' features, measured on its two samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from ...kernels.feature_map import row_blocks
from .kernel import KernelStatistic
from .profile import Effects, Outcome
from .samples import EventSample, Space
from .variations import Uncertainties

REPLICAS = 48  # Of the multiplier bootstrap that measures the sampling noise of g and h.
NOISY = 0.2  # A variation is noisy if its variance is this share of the reference's own.


class Nuisances:
    """The effects of the declared uncertainties at each kernel width."""

    def __init__(
        self,
        declared: Uncertainties,
        space: Space,
        kernels: Sequence[KernelStatistic],
        seed: int,
    ) -> None:
        self.count, self.log_yield = len(declared.names), declared.log_yield
        self.centres, self.steps = declared.anchors
        variations = list(declared.variations.values())
        samples = [side for each in variations for side in (each.down, each.middle, each.up)]
        means = _all_mean_features(samples, space, kernels, seed)
        rate = np.zeros((2, self.count))
        rate[:, : len(variations)] = _differences(np.log([each.weights.sum() for each in samples]))
        rate[0, len(variations) :] = np.log1p(declared.normalisation)
        self.effects = {
            kernel.gamma: _effects(np.array([each[j] for each in means]), rate, kernel)
            for j, kernel in enumerate(kernels)
        }
        roughness = np.min([each.roughness for each in self.effects.values()], axis=0)
        #: The variations of other events, whose sampling noise is not small beside the reference's.
        self.noisy = [
            name
            for (name, each), rough in zip(declared.variations.items(), roughness, strict=False)
            if rough > NOISY and not each.is_paired
        ]

    def observed(self, weights: Floats, expected: float | None) -> Outcome:
        """Describe data with these ``weights``."""
        excess = precision = 0.0
        if expected is not None:
            total = weights.sum()
            excess = float(np.log(total / expected)) - self.log_yield
            precision = total**2 / (weights @ weights)
            if abs(excess) > 1e-6:  # This makes precision × excess² the Poisson deviance.
                precision *= 2 * (excess + np.expm1(-excess)) / excess**2
        truth, replicas = np.zeros(self.count), np.zeros(REPLICAS)
        return Outcome(self.effects, excess, precision, truth, replicas, self.steps, -self.centres)

    def draw(self, rng: np.random.Generator, precision: float) -> Outcome:
        """Draw a toy's nuisances from their priors, and its yield with this ``precision``."""
        truth, replicas = rng.normal(size=self.count), rng.normal(0, REPLICAS**-0.5, REPLICAS)
        excess = rng.normal(0, precision**-0.5) if precision else 0.0
        # The truth lies within a step or two, and the aim makes up the rest of the prior's width.
        aims = rng.normal(0, np.sqrt(1 - self.steps**2))
        return Outcome(self.effects, excess, precision, truth, replicas, self.steps, aims)


def _all_mean_features(
    samples: Sequence[EventSample], space: Space, kernels: Sequence[KernelStatistic], seed: int
) -> list[list[Floats]]:
    """Return :func:`_mean_features` of each sample."""
    if not samples:
        return []
    once = list(dict.fromkeys(samples))
    # An event that is in several samples gets one multiplier, so their shared noise cancels.
    codes, distinct = pd.factorize(np.concatenate([each.labels for each in once]))
    rng = np.random.default_rng([seed, 0, 4])
    signs = 2 * rng.integers(2, size=(len(distinct), REPLICAS), dtype=np.int8) - 1
    events = np.split(codes, np.cumsum([len(each) for each in once[:-1]]))
    means = {
        each: _mean_features(space(each.members), each.weights, rows, signs, kernels)
        for each, rows in zip(once, events, strict=True)
    }
    return [means[each] for each in samples]


def _mean_features(
    x: Floats,
    weights: Floats,
    events: Ints,
    signs: NDArray[Any],
    kernels: Sequence[KernelStatistic],
) -> list[Floats]:
    """Return for each kernel the mean features in a first row, and replicas of their noise below."""
    shares = weights / weights.sum()
    maps, totals = [kernel.features for kernel in kernels], np.zeros(REPLICAS + 1)
    sums = [np.zeros((REPLICAS + 1, len(each.projection))) for each in maps]
    for rows in row_blocks(len(x), len(maps[-1].centres)):
        w = shares[rows, None] * np.column_stack([np.ones(len(x[rows])), signs[events[rows]]])
        totals += w.sum(axis=0)
        for features, each in zip(maps, sums, strict=True):
            each += w.T @ features.kernel(x[rows], features.centres)
    for each in sums:
        each[1:] -= np.outer(totals[1:], each[0])
    return [each @ features.projection for features, each in zip(maps, sums, strict=True)]


def _differences(values: Floats) -> Floats:
    """Return each g and each h, from each variation's down, middle and up in turn."""
    down, middle, up = values[0::3], values[1::3], values[2::3]
    return np.array([(up - down) / 2, (up + down) / 2 - middle])


def _effects(means: Floats, rate: Floats, kernel: KernelStatistic) -> Effects:
    both, roughness = np.zeros((*rate.shape, REPLICAS + 1, kernel.features.rank)), 0 * rate[0]
    if varied := len(means) // 3:
        both[:, :varied] = _differences(means)
        metric = 1 / (np.append(kernel.variances, kernel.overflow_weight) + 2 * kernel.penalty)
        squares = both**2 @ metric
        size, noise = squares[..., 0], squares[..., 1:]
        roughness = noise[0].mean(axis=1) / max(np.mean(means[1, 1:] ** 2 @ metric), 1e-300)
        # Toys multiply h by ν², so an h that is mere noise would give them a long tail. It is
        # shrunk towards 0, as by James and Stein, and its remaining uncertainty with it.
        chance = noise[1].mean(axis=1) + 2 * noise[1].std(axis=1)
        real = np.maximum(1 - chance / np.maximum(size[1], 1e-300), 0)[:, None]
        both[1, :, 0] *= real
        both[1, :, 1:] *= np.sqrt(real)[..., None]
    both = both.reshape(rate.size, REPLICAS + 1, kernel.features.rank)
    return Effects(both[:, 0], both[:, 1:], rate.ravel(), roughness)
