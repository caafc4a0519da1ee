"""Toys for studies in which events are not independent: they come in subjects and batches.

A toy must be as likely as the data when the groups do not differ. So it moves all of a subject's
events together, and swaps two subjects only if they were measured in the same batches. A subject
with events on both sides is paired: a toy may swap that subject's two sides.

A subject with few events is a noisier witness than one with many. So if one group has more events a
subject than the other, some are left out, or that alone would make the groups differ.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from ..._checks import Ints, group_codes
from ...transport.sizes import sizes_like
from .statistic import Split


@dataclass(frozen=True, eq=False)
class Design:
    """Which subjects may change places. The events are the reference's, and then the data's.

    ``strata`` lists sets of subjects that may swap with each other, and ``pairs`` the subjects
    whose own two sides may. ``side`` is true for a subject whose events are all data; among
    paired subjects it tells the two orders of their batches apart.
    """

    subjects: Ints
    batches: Ints
    in_data: NDArray[np.bool_]
    side: NDArray[np.bool_]
    strata: tuple[Ints, ...]
    pairs: Ints
    left_out: int = 0

    @classmethod
    def of(
        cls,
        sizes: tuple[int, int],
        subjects: tuple[ArrayLike | None, ArrayLike | None],
        batches: tuple[ArrayLike | None, ArrayLike | None],
    ) -> Design | None:
        """Check the labels of the reference and the data; None if there are none."""
        who, where = _codes(subjects, sizes, "subjects"), _codes(batches, sizes, "batches")
        if who is None and where is None:
            return None
        in_data = np.repeat([False, True], sizes)
        who = np.arange(len(in_data)) if who is None else who
        where = np.zeros_like(who) if where is None else where
        # For each subject and side, a number that stands for how its events spread over batches.
        counts = pd.DataFrame({"who": who, "side": in_data, "where": where}).value_counts()
        shares = counts / counts.groupby(["who", "side"]).transform("sum")
        parts = pd.util.hash_pandas_object(shares.droplevel(["who", "side"])).set_axis(shares.index)
        spread = parts.groupby(["who", "side"]).sum().astype("UInt64").unstack("side")
        paired, side = spread.notna().all(axis=1).to_numpy(), spread[False].isna().to_numpy()
        before, after = spread.fillna(0).to_numpy(np.uint64).T
        # A paired subject whose sides lie in different batches can swap with one that has them reversed.
        side = np.where(paired, after > before, side)
        kinds = pd.DataFrame(np.sort([before, after], axis=0).T)[before != after]
        strata = [np.asarray(members) for members in kinds.groupby([0, 1]).groups.values()]
        swappable = tuple(s for s in strata if 0 < side[s].sum() < len(s))
        design = cls(who, where, in_data, side, swappable, np.flatnonzero(before == after))
        if design.strata or len(design.pairs):
            return design
        if not np.intersect1d(where[in_data], where[~in_data]).size:
            raise ValueError(
                "batch and group coincide: no batch holds subjects of both the reference and the "
                "data, so a difference between the groups cannot be told from one between the "
                "batches; measure some of each group together"
            )
        raise ValueError(
            "no subject can swap groups with another, because none is spread over the batches as one "
            "of the other group is; keep each subject's samples from one batch only"
        )

    def balanced(self, rng: np.random.Generator) -> tuple[Design, NDArray[np.bool_]]:
        """Give subjects that may swap like numbers of events. Also return which events remain."""
        counts = np.zeros((len(self.side), 2), dtype=np.int64)
        np.add.at(counts, (self.subjects, self.in_data * 1), 1)
        allowed = counts.copy()
        for members in self.strata:
            groups = members[~self.side[members]], members[self.side[members]]
            for own in (0, 1):
                sizes = counts[groups[own], own], counts[groups[1 - own], 1 - own]
                allowed[groups[own], own] = sizes_like(*sizes, rng)
        paired = counts.all(axis=1)
        allowed[paired] = counts[paired].min(axis=1, keepdims=True)
        # Each subject keeps random events, from each of its batches in proportion.
        events = pd.DataFrame({"who": self.subjects, "side": self.in_data, "where": self.batches})
        in_batch = events.assign(u=rng.random(len(events))).groupby(list(events))["u"]
        events["turn"] = (
            in_batch.rank(method="first") - rng.random(len(events))
        ) / in_batch.transform("size")
        turns = events.groupby(["who", "side"])["turn"].rank(method="first").to_numpy()
        kept = turns <= allowed[self.subjects, self.in_data * 1]
        remaining = {name: getattr(self, name)[kept] for name in ("subjects", "batches", "in_data")}
        return replace(self, left_out=int(np.sum(~kept)), **remaining), kept

    @property
    def mixes_batches(self) -> bool:
        """Whether the two groups are spread differently over the batches."""
        shares = pd.crosstab(self.batches, self.in_data, normalize="columns")
        return bool(np.ptp(shares.to_numpy(), axis=1).sum() > 0.1)

    @property
    def size(self) -> float:
        """The number of data events."""
        return float(self.in_data.sum())

    @property
    def has_replicates(self) -> bool:
        """Whether any subject has several events."""
        return len(self.side) < len(self.subjects)

    @property
    def log_splits(self) -> float:
        """The logarithm of the number of different toys."""
        n, m = np.array([(len(s), self.side[s].sum()) for s in self.strata]).reshape(-1, 2).T
        return float(
            np.sum(gammaln(n + 1) - gammaln(m + 1) - gammaln(n - m + 1))
            + len(self.pairs) * np.log(2)
        )

    def draw(self, rng: np.random.Generator) -> Split:
        """Return the rows that play the data in one toy."""
        flipped = np.zeros(len(self.side), dtype=bool)
        for members in self.strata:
            flipped[members] = rng.permutation(self.side[members]) != self.side[members]
        flipped[self.pairs] = rng.random(len(self.pairs)) < 0.5
        return self.split(self.in_data ^ flipped[self.subjects])

    def split(self, in_data: NDArray[np.bool_]) -> Split:
        """Return the comparison in which the marked rows are the data."""
        rows = np.flatnonzero(in_data)
        return Split(rows, len(rows), batches=self.batches if self.batches.any() else None)


def _codes(labels: tuple[ArrayLike | None, ...], sizes: tuple[int, int], what: str) -> Ints | None:
    if all(each is None for each in labels):
        return None
    if any(each is None for each in labels):
        raise ValueError(f"give both `reference_{what}` and `data_{what}`, or neither")
    for each, size, side in zip(labels, sizes, ("reference", "data"), strict=True):
        group_codes(each, size, f"`{side}_{what}`")
    both = np.concatenate([np.asarray(each, dtype=object) for each in labels])
    return group_codes(both, sum(sizes), what)
