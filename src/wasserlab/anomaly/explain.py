"""Why a cloud is odd: which coordinates and which direction set it apart from its neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .._checks import Floats
from ..clouds import Cloud
from ..transport.line import costs_along
from ..transport.sizes import thinned

MOST_POINTS = 2000
_TRIES = 48
_CLEAR = 3.0  # A coordinate's W₂² must be this many times its noise.
_STEPS = (1.0, 0.5, 0.25, 0.1)


@dataclass(frozen=True, eq=False)
class Explanation:
    """A cloud beside its neighbours.

    Each coordinate taken alone has a W₂², which is measured in units of that coordinate's noise.
    ``shares`` splits what exceeds the noise among the coordinates, and is ``clear`` unless noise can
    explain it all. ``changes`` says of each whether the cloud lies higher or lower, is wider or
    narrower, or differs in shape. Coordinates taken alone miss a changed correlation. ``direction``
    does not: it is the unit vector along which a random search found the largest W₂² for its noise,
    and ``parts`` says how much each coordinate gives to it.
    """

    cloud: Cloud
    neighbours: tuple[Cloud, ...]
    columns: tuple[str, ...]
    shares: Floats
    changes: tuple[str, ...]
    direction: Floats
    parts: Floats
    clear: bool

    def in_words(self) -> str:
        """The coordinates that carry most of the difference."""
        if not self.clear:
            return "no single coordinate differs by more than its noise"
        first, *others = np.argsort(-self.shares, kind="stable")[:3]
        main = [first, *(j for j in others if self.shares[j] >= 0.15)]
        return "; ".join(
            f"{self.columns[j]} {self.changes[j]} ({self.shares[j]:.0%} of the difference)"
            for j in main
        )

    def direction_in_words(self) -> str:
        """The direction as a sum of its largest terms."""
        sizes = self.parts
        main = [j for j in np.argsort(-sizes, kind="stable")[:3] if sizes[j] >= 0.3 * sizes.max()]
        signs = np.where(self.direction > 0, "+", "−")
        terms = [f"{signs[j]} {abs(self.direction[j]):.2g}·{self.columns[j]}" for j in main]
        more = ["+ …"] if (sizes[main] ** 2).sum() < 0.99 else []
        return " ".join(terms + more).removeprefix("+ ")


def noise_of(groups: Iterable[Sequence[Cloud]], size: int | None, seed: int) -> Floats:
    """Return each coordinate's mean W₂² from the first cloud of a group to its neighbours, the rest.

    It is far larger in a column of a few whole numbers, where a point cannot move by less than 1.
    The first clouds are cut down to ``size``, if that is given.
    """
    rng, costs = np.random.default_rng(seed), []
    for first, *near in groups:
        cloud, axes = thinned(first, size or MOST_POINTS, rng), np.eye(first.points.shape[1])
        costs += [costs_along(cloud, thinned(other, MOST_POINTS, rng), axes) for other in near]
    return np.mean(costs, axis=0)


def explain(
    cloud: Cloud,
    neighbours: Sequence[Cloud],
    columns: Sequence[str],
    noise: Floats | None = None,
    *,
    seed: int = 0,
) -> Explanation:
    """Compare ``cloud`` with each neighbour along every coordinate, and search for a direction.

    Without a ``noise`` from :func:`noise_of`, the coordinates are compared in their own units.
    """
    rng = np.random.default_rng(seed)
    cloud, *others = (thinned(each, MOST_POINTS, rng) for each in (cloud, *neighbours))

    def costs(directions: Floats) -> Floats:
        return np.mean([costs_along(cloud, other, directions) for other in others], axis=0)

    axes = np.eye(len(columns))
    alone = costs(axes)
    if noise is None:
        noise, unit = np.zeros(len(columns)), np.ones(len(columns))
    else:  # A coordinate in which normal clouds never differ has no noise to divide by.
        unit = np.sqrt(np.maximum(noise, 1e-4 * alone))
        unit[unit == 0] = 1
    mean, spread = _moments(cloud)
    shift, widening = np.mean([_moments(other) for other in others], axis=0)
    shift, widening = mean - shift, spread - widening
    tries = np.vstack([axes, shift / unit if shift.any() else axes[0]])
    for step in _STEPS:
        tries /= np.linalg.norm(tries, axis=1, keepdims=True)
        best = tries[costs(tries / unit).argmax()]
        moves = rng.standard_normal((_TRIES, len(columns))) / np.sqrt(len(columns))
        tries = np.vstack([best, best + step * moves])
    direction = best / unit * np.sign(best[np.abs(best).argmax()])
    beyond = np.maximum(alone - noise, 0)
    excess = beyond / unit**2
    return Explanation(
        cloud=cloud,
        neighbours=tuple(others),
        columns=tuple(columns),
        shares=excess / (excess.sum() or 1),
        changes=tuple(map(_change, beyond, shift, widening)),
        direction=direction / np.linalg.norm(direction),
        parts=np.abs(best),
        clear=bool(np.any(alone > _CLEAR * noise)),
    )


def _change(cost: float, shift: float, widening: float) -> str:
    """On a line, W₂² = (change of mean)² + (change of deviation)² + a part for shape."""
    if max(shift**2, widening**2) < 0.25 * cost:
        return "differs in shape"
    if shift**2 >= widening**2:
        return "higher" if shift > 0 else "lower"
    return "wider" if widening > 0 else "narrower"


def _moments(cloud: Cloud) -> tuple[Floats, Floats]:
    mean = cloud.weights @ cloud.points
    return mean, np.sqrt(cloud.weights @ (cloud.points - mean) ** 2)
