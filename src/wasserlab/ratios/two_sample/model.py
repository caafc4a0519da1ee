"""The model of a test: its space, its landmarks and widths, and the statistics built on them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._checks import Floats, Ints, count
from ...kernels.bandwidth import spanning_gammas, typical_distance
from ...kernels.landmarks import nearest_landmark
from ...parallel import parallel_map
from ..solvers.basis import resolve_landmarks
from .kernel import KernelStatistic
from .nuisances import Nuisances
from .null import Null
from .samples import EventSample, Space, join
from .settings import Settings
from .statistic import Statistic
from .variations import Uncertainties
from .viewing import Views

TEST_LANDMARKS = 120
DEFAULT_PENALTY = 0.25  # λn by default: before any data, f is about ±2 at each point.
#: The kernel weighs as much as so many views. In one column, where nothing blinds it, it weighs most.
KERNEL_WEIGHT, KERNEL_WEIGHT_IN_ONE_COLUMN = 2.0, 14.0
ROWS_FOR_GAP = 2000
#: The share of a reference that shapes a model of it alone, and that no toy draws on.
SHAPING_SHARE = 0.15


@dataclass(eq=False)
class Model:
    """Statistics on a set of rows, of which the first are the ``reference``.

    A *pooled* model also holds the data's rows, and is blind to which are which. Toys are drawn
    from the rows ``drawable``. For a reference that is tested again, ``nulls`` keeps the toys,
    and ``moved`` the latest models of the reference at other values of its nuisance parameters.
    """

    reference: EventSample
    declared: Uncertainties
    settings: Settings
    seed: int
    space: Space
    kernels: list[KernelStatistic]
    views: Views
    drawable: Ints
    nulls: dict[Hashable, dict[int, Null]] = field(default_factory=dict)
    moved: dict[bytes, Model] = field(default_factory=dict)

    @classmethod
    def pooled(
        cls,
        reference: EventSample,
        data: EventSample,
        declared: Uncertainties,
        settings: Settings,
        seed: int,
        rng: np.random.Generator,
    ) -> Model:
        """Build the model from both samples."""
        both = join(reference.members, data.members)
        space = Space.fit(both, data.form, settings, rng)
        x = space(both)
        kernels = _kernels(x, np.ones(len(x)), x, declared, space, settings, rng)
        table = space.table(both)
        views = _counted(Views(table, np.ones(len(x)), table), declared, space, settings)
        return cls(reference, declared, settings, seed, space, kernels, views, np.arange(len(x)))

    @classmethod
    def of_reference(
        cls,
        reference: EventSample,
        declared: Uncertainties,
        settings: Settings,
        seed: int,
        rng: np.random.Generator,
    ) -> Model:
        """Build the model from a part of the reference, and leave the rest for the toys."""
        n = len(reference)
        cut = int(SHAPING_SHARE * n) + 1
        if settings.landmarks is not None and not np.ndim(settings.landmarks):
            cut = max(cut, count(settings.landmarks, "landmarks", most=n // 2))
        shaping, drawable = map(np.sort, np.split(rng.permutation(n), [cut]))
        space = Space.fit(reference.members[shaping], reference.form, settings, rng)
        x = space(reference.members)
        kernels = _kernels(x, np.abs(reference.weights), x[shaping], declared, space, settings, rng)
        table = space.table(reference.members)
        weights = np.abs(reference.weights) / np.abs(reference.weights).mean()
        views = _counted(Views(table, weights, table[shaping]), declared, space, settings)
        return cls(reference, declared, settings, seed, space, kernels, views, drawable)

    @property
    def is_pooled(self) -> bool:
        return len(self.drawable) > len(self.reference)

    @property
    def statistics(self) -> Sequence[Statistic]:
        """All that is computed for the data and for each toy of events."""
        return [*self.kernels, self.views] if self.views.families else self.kernels

    def null_of(self, batches: Iterable[Floats], converged: bool = True) -> Null:
        """Return the distribution of toys whose t come in these batches of rows."""
        weight = KERNEL_WEIGHT if self.views.table.shape[1] > 1 else KERNEL_WEIGHT_IN_ONE_COLUMN
        return Null(batches, converged, self.views.views, weight)

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that are in use, whether they were given or not."""
        first = self.kernels[0]
        return {
            "gamma": [kernel.gamma for kernel in self.kernels],
            "landmarks": first.landmarks,
            "ridge": first.penalty / len(first.phi),
            "slices": self.space.slices,
            "views": [view.name for view in self.views.views],
        }

    @cached_property
    def without_uncertainties(self) -> Model:
        """The same model with nothing declared, and so with every view."""
        certain = Uncertainties({})
        views = _counted(self.views, certain, self.space, self.settings)
        return replace(self, declared=certain, views=views, nulls={}, moved={})

    @cached_property
    def locating(self) -> Model:
        """The model that says where a difference lies, when the kernel alone has found it."""
        views = self.views.given(self.declared, self.space, None)
        settings = replace(self.settings, store=None, progress=False)
        return replace(self, settings=settings, kernels=self.kernels[:1], views=views, nulls={})

    @cached_property
    def nuisances(self) -> Nuisances:
        """What the declared uncertainties do to the kernels' features."""
        return Nuisances(self.declared, self.space, self.kernels, self.seed)


def _has_views(space: Space, settings: Settings) -> bool:
    """Views gain nothing on clouds, and are no part of the published test."""
    return not (space.form.clouds or settings.kernel_alone)


def _counted(views: Views, declared: Uncertainties, space: Space, settings: Settings) -> Views:
    """Return the views that enter the p-value."""
    return views.given(declared, space, settings.expected) if _has_views(space, settings) else views


def _kernels(
    x: Floats,
    weights: Floats,
    shaping: Floats,
    declared: Uncertainties,
    space: Space,
    settings: Settings,
    rng: np.random.Generator,
) -> list[KernelStatistic]:
    """Return the statistic on ``x`` at each width. Only the ``shaping`` rows choose those."""
    typical = typical_distance(shaping, rng)
    wanted: Any = settings.landmarks
    if wanted is None:
        wanted = min(TEST_LANDMARKS, len(shaping))
    elif np.ndim(wanted):
        wanted = space(space.form.read(wanted, "the landmarks"))
    narrow = max(settings.gammas, default=8 / typical**2)
    landmarks = resolve_landmarks(wanted, shaping, settings.landmark_method, narrow, rng)
    if len(shaping) > ROWS_FOR_GAP:
        shaping = shaping[rng.choice(len(shaping), ROWS_FOR_GAP, replace=False)]
    gap = float(np.median(np.sqrt(nearest_landmark(shaping, landmarks)[1])))
    ridge = settings.ridge or DEFAULT_PENALTY / len(x)
    gammas = settings.gammas or spanning_gammas(typical, gap).tolist()
    if _has_views(space, settings) and x.shape[1] > 1 and not declared.names:
        # The views see all that the widest kernel does. In many columns, where the landmarks lie far
        # apart, they see more than the narrowest too. But the widest measures nuisance parameters best.
        gammas = gammas[1:] if gap < typical / 2 else gammas[1:-1]
    tasks = [(x, weights, landmarks, gamma, ridge, gap, settings.newton_steps) for gamma in gammas]
    return list(parallel_map(KernelStatistic, tasks, n_jobs=settings.n_jobs))
