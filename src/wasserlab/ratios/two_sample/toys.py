"""Toys: pretend data with no signal. They are made of events here, or are Gaussian."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from ..._checks import Floats, Ints
from ...parallel import blocks, parallel_map
from .copies import Inflation
from .model import Model
from .nuisances import Nuisances
from .null import Null
from .profile import Profile
from .statistic import Fit, Split, Statistic
from .viewing import Seen

#: A batch of toys shares one pass over the reference, so it is larger if there are many.
BATCH, LARGE_BATCH, MANY_TOYS = 20, 48, 400
#: No row may be in more than this share of the toys, or they would hardly differ.
MAX_CHANCE = 0.75


class Toys(ABC):
    """The data's statistics, and the null distribution by which they are judged.

    A toy depends on the seed and on its own number alone, so more can be added later.
    """

    model: Model
    #: The data's fit at each kernel width, and the data as the views see them.
    observed: list[Fit]
    seen: Seen
    #: The number of unweighted events that the data should be worth.
    size: float
    #: The nulls that have been computed, by their number of toys.
    known: dict[int, Null]

    def t(self, inflation: Inflation) -> list[float]:
        """Return the data's t at each kernel width and in each view, less an ``inflation``."""
        of_kernels = [fit.t / inflation.overall for fit in self.observed]
        return of_kernels + self.seen.deflated(inflation.local).statistics()

    @cached_property
    def profiles(self) -> list[Profile]:
        """The data's fit of the nuisance parameters at each kernel width."""
        return [fit.profile for fit in self.observed if fit.profile is not None]

    @abstractmethod
    def batches(self, numbers: range) -> Iterator[tuple[Floats, bool]]:
        """Yield the toys' t, of shape (some toys, statistics), and whether their fits converged."""

    def null(self, toys: int) -> Null:
        """Return the distribution of so many toys. No toy is computed twice."""
        if toys not in self.known:
            done = max((count for count in self.known if count < toys), default=0)
            batches = [(self.known[done].t, self.known[done].converged)] if done else []
            batches += self.batches(range(done, toys))
            t, converged = [t for t, _ in batches], all(ok for _, ok in batches)
            self.known[toys] = self.model.null_of(t, converged)
        return self.known[toys]


class Sampler(Protocol):
    """Chooses the rows that play the data."""

    @property
    def size(self) -> float:
        """The mean number of rows in a toy."""

    def draw(self, rng: np.random.Generator) -> Split:
        """Return one toy."""


@dataclass(frozen=True, eq=False)
class RandomRows:
    """Draws ``size`` of the ``rows`` without replacement, or a Poisson number with that mean.

    ``chances`` are each row's probability of being drawn, when they are not all the same.
    """

    rows: Ints
    size: float
    poisson: bool
    chances: Floats | None = None

    def draw(self, rng: np.random.Generator) -> Split:
        n = min(int(rng.poisson(self.size) if self.poisson else self.size), len(self.rows) - 1)
        if self.chances is None:
            # In order, they are quicker to fetch.
            drawn = np.sort(rng.choice(len(self.rows), n, replace=False, shuffle=False))
        else:
            # Systematic sampling: each row is drawn with probability proportional to its weight.
            order = rng.permutation(len(self.rows))
            edges = np.cumsum(self.chances[order])
            positions = (rng.random() + np.arange(n)) * edges[-1] / max(n, 1)
            drawn = np.flatnonzero(np.bincount(order[np.searchsorted(edges, positions)]))
        return Split(self.rows[drawn], self.size if self.poisson else len(drawn))


@dataclass(frozen=True, eq=False)
class WithNuisances:
    """Gives each toy of a ``sampler`` its own nuisance parameters, and a yield of this ``precision``."""

    sampler: Sampler
    nuisances: Nuisances
    precision: float

    @property
    def size(self) -> float:
        return self.sampler.size

    def draw(self, rng: np.random.Generator) -> Split:
        rows = self.sampler.draw(rng)
        return Split(rows.removed, rows.expected, outcome=self.nuisances.draw(rng, self.precision))


class SampledToys(Toys):
    """Toys in which some of the model's rows, chosen by a ``sampler``, play the data."""

    def __init__(self, model: Model, sampler: Sampler) -> None:
        self.model, self.sampler = model, sampler
        self.known = model.nulls.setdefault((type(sampler), sampler.size), {})

    def batches(self, numbers: range) -> Iterator[tuple[Floats, bool]]:
        model, store = self.model, self.model.settings.store
        draw = partial(run_toys, model, self.sampler)
        if store is None:
            return draw(numbers)
        moved = model.declared.anchors.ravel().tolist()
        key = f"{self.sampler.size:g} of {len(model.reference.points)} at {moved}"
        return store.batches(key, draw, numbers)


class EventToys(SampledToys):
    """The ``data``, as a split of the model's rows, beside toys that are split alike."""

    def __init__(self, model: Model, data: Split, sampler: Sampler, size: float) -> None:
        super().__init__(model, sampler)
        self.size, self._data = size, data
        self.observed = [kernel.fit([data])[0] for kernel in model.kernels]
        self.seen = model.views.of_split(data)

    @cached_property
    def profiles(self) -> list[Profile]:
        if self._data.data is None:
            return super().profiles
        # The rows that leave a weighted reference are its heavier ones, which would bias the pulls.
        whole = replace(self._data, removed=self._data.removed[:0])
        fits = [kernel.fit([whole])[0] for kernel in self.model.kernels]
        return [fit.profile for fit in fits if fit.profile is not None]


class InterpolatedToys(EventToys):
    """Toys for data whose number of ``events`` lies between the sizes of two ``samplers``.

    Each statistic's quantiles are interpolated in the logarithm of the size, as cube roots, which
    for a χ² are nearly Gaussian. The toys of the nearer size lend their ranks, and with those the
    dependence between the statistics.
    """

    def __init__(
        self, model: Model, data: Split, samplers: Sequence[Sampler], events: int, size: float
    ) -> None:
        near, far = sorted(samplers, key=lambda each: abs(np.log(each.size / events)))
        super().__init__(model, data, near, size)
        self._far = SampledToys(model, far)
        self._share = np.log(events / near.size) / np.log(far.size / near.size)

    def null(self, toys: int) -> Null:
        near, far = super().null(toys), self._far.null(toys)
        ranks = np.argsort(np.argsort(near.t, axis=0, kind="stable"), axis=0)
        matching = np.take_along_axis(np.sort(far.t, axis=0), ranks, axis=0)
        roots = (1 - self._share) * np.cbrt(near.t) + self._share * np.cbrt(matching)
        return self.model.null_of([roots**3], near.converged and far.converged)


def run_toys(model: Model, sampler: Sampler, numbers: range) -> Iterator[tuple[Floats, bool]]:
    """Yield the toys with these ``numbers`` in batches, as :meth:`Toys.batches` does."""
    seeds, settings = [[model.seed, toy] for toy in numbers], model.settings
    cuts = blocks(len(seeds), BATCH if len(seeds) < MANY_TOYS else LARGE_BATCH)
    tasks = [(model.statistics, sampler, seeds[cut]) for cut in cuts]
    return parallel_map(
        _run_batch, tasks, n_jobs=settings.n_jobs, label="toys", progress=settings.progress
    )


def _run_batch(
    statistics: Sequence[Statistic], sampler: Sampler, seeds: list[list[int]]
) -> tuple[Floats, bool]:
    splits = [sampler.draw(np.random.default_rng(seed)) for seed in seeds]
    t, converged = zip(*(statistic.measure(splits) for statistic in statistics), strict=True)
    return np.hstack(t), all(converged)
