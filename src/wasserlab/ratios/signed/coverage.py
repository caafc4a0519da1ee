"""Regions where the target has events and the source has almost none. No weight can fill them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from ..._checks import Floats

#: A region is a gap if filling it would take weights this many times the usual one.
LARGEST_RATIO = 20
_CHANCE = 1e-8  # Of so few source events in one given region. The tree tries very many.
_REGIONS, _MOST_ROWS = 32, 100_000

Bounds = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Gap:
    """A box, the events of each sample in it, and its share of the target's Σw and of its Σ|w|.

    ``bounds`` gives (low, high] for each column that limits it. Where boxes overlap, an event is
    counted in one only.
    """

    bounds: Bounds
    source_events: int
    target_events: int
    target_share: float
    absolute_share: float

    def __str__(self) -> str:
        conditions = []
        for name, (low, high) in self.bounds.items():
            above = f"{low:.15g} < " if low > -np.inf else ""
            below = f" ≤ {high:.15g}" if high < np.inf else ""
            conditions.append(f"{above}{name}{below}")
        return " and ".join(conditions)


def gaps(
    source: pd.DataFrame, target: pd.DataFrame, target_weight: Floats, rng: np.random.Generator
) -> list[Gap]:
    """Find the gaps with a decision tree that separates the samples, the largest first.

    >>> rng = np.random.default_rng(0)
    >>> source, target = (pd.DataFrame({"x": rng.uniform(0, top, 2000)}) for top in (1, 2))
    >>> [(round(gap.bounds["x"][0], 2), round(gap.target_share, 1))
    ...  for gap in gaps(source, target, np.ones(2000), rng)]
    [(1.0, 0.5)]
    """
    some = [x.sample(min(len(x), _MOST_ROWS), random_state=rng) for x in (source, target)]
    # The tree works in single precision, in which ranks lose nothing, whatever a column's offset.
    both = pd.concat(some).to_numpy()
    ranks = stats.rankdata(both, "dense", axis=0) - 1
    levels = [np.unique(column) for column in both.T]
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=_REGIONS, class_weight="balanced", random_state=0
    ).fit(ranks, np.repeat([0, 1], [len(x) for x in some]))
    sizes, share = np.abs(target_weight), len(source) / (len(source) + len(target))

    columns = [{name: x[name].to_numpy() for name in x} for x in (source, target)]
    free = [np.ones(len(source), dtype=bool), np.ones(len(target), dtype=bool)]

    def inside(bounds: Bounds) -> list[Any]:
        """Mark each sample's rows in a box, except those of an earlier gap."""
        marks = [each.copy() for each in free]
        for name, (low, high) in bounds.items():
            for mark, x in zip(marks, columns, strict=True):
                mark &= (low < x[name]) & (x[name] <= high)
        return marks

    def is_gap(bounds: Bounds) -> bool:
        ours, theirs = inside(bounds)
        n, m = ours.sum(), theirs.sum()
        thin = LARGEST_RATIO * n / len(source) <= sizes[theirs].sum() / sizes.sum()
        return bool(thin and stats.binom.cdf(n, n + m, share) < _CHANCE)

    def search(node: int, bounds: Bounds) -> Iterator[Gap]:
        if is_gap(bounds):
            for name in list(bounds):  # The tree's earlier cuts may have nothing to do with it.
                wider = {other: limits for other, limits in bounds.items() if other != name}
                bounds = wider if is_gap(wider) else bounds
            ours, theirs = inside(bounds)
            free[0], free[1] = free[0] & ~ours, free[1] & ~theirs
            weight = float(target_weight[theirs].sum() / target_weight.sum())
            absolute = float(sizes[theirs].sum() / sizes.sum())
            yield Gap(bounds, int(ours.sum()), int(theirs.sum()), weight, absolute)
        elif (j := tree.tree_.feature[node]) >= 0:
            name, below = source.columns[j], int(tree.tree_.threshold[node])
            edge = _round_between(*levels[j][below : below + 2].tolist())
            low, high = bounds.get(name, (-np.inf, np.inf))
            yield from search(tree.tree_.children_left[node], bounds | {name: (low, edge)})
            yield from search(tree.tree_.children_right[node], bounds | {name: (edge, high)})

    return sorted(search(0, {}), key=lambda gap: -gap.absolute_share)


def _round_between(low: float, high: float) -> float:
    """Return the number with the fewest digits that lies well between two values.

    >>> _round_between(9.993, 10.004), _round_between(2, 3)
    (10.0, 2.5)
    """
    middle, reach = (low + high) / 2, 0.49 * (high - low)
    digits = -int(np.log10(max(abs(low), abs(high)))) - 1
    while abs(round(middle, digits) - middle) > reach:
        digits += 1
    return round(middle, digits) + 0.0
