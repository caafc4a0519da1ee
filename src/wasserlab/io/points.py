"""Clouds or rows while they are being read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import Floats, Ints
from ..clouds import Clouds
from .limits import check_points


@dataclass
class Points:
    """Members end to end, each a cloud or one row. Unlike ``Clouds``, they change in place.

    ``values``, ``weights`` and ``rows`` (the place in its file or list) have one entry a point.
    ``sizes``, ``members`` (name, file and first row) and ``carried``, the file's other columns that are
    wanted later, have one entry a member.
    """

    values: Floats
    weights: Floats
    rows: NDArray[np.int32]
    sizes: Ints
    members: pd.DataFrame
    carried: pd.DataFrame

    @classmethod
    def joined(cls, parts: Iterable[Points]) -> Points:
        """Put parts end to end. Growing in place, a large cohort is never in memory twice."""
        grown: list[NDArray[Any]] = []
        sizes, members, carried = [], [], []
        for part in parts:
            arrays: list[NDArray[Any]] = [part.values, part.weights, part.rows]
            grown = grown or [np.empty((0, *array.shape[1:]), array.dtype) for array in arrays]
            start = len(grown[0])
            check_points(start + len(part.values))
            for whole, array in zip(grown, arrays, strict=True):
                whole.resize((start + len(array), *array.shape[1:]), refcheck=False)
                whole[start:] = array
            sizes.append(part.sizes)
            members.append(part.members)
            carried.append(part.carried)
        values, weights, rows = grown
        frames = (pd.concat(each, ignore_index=True) for each in (members, carried))
        return cls(values, weights, rows, np.concatenate(sizes), *frames)

    def keep_points(self, kept: NDArray[np.bool_]) -> int:
        """Keep the points where ``kept`` is true, and return how many others there were."""
        if not kept.all():
            owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
            self.sizes = np.bincount(owner[kept], minlength=len(self.sizes))
            self.values, self.weights, self.rows = (
                self.values[kept],
                self.weights[kept],
                self.rows[kept],
            )
        return int(len(kept) - kept.sum())

    def drop(self, empty: NDArray[np.bool_]) -> int:
        """Forget the marked members, which have no points, and return how many there were."""
        self.sizes = self.sizes[~empty]
        self.members = self.members[~empty].reset_index(drop=True)
        self.carried = self.carried[~empty].reset_index(drop=True)
        return int(empty.sum())

    def shuffle(self, groups: Ints) -> None:
        """Put the numbered ``groups`` of members in an order that depends on their values alone.

        Groups are sorted by their sums, which rounding hardly moves, and then permuted in a fixed
        way, so that neighbours are not alike. The members' ``place`` keeps the order as read.
        """
        self.members["place"] = np.arange(len(groups))
        if not groups.any():
            return
        starts = np.cumsum(self.sizes) - self.sizes
        squares = np.einsum("ij,ij,i->i", self.values, self.values, self.weights)
        sums = (np.bincount(groups, np.add.reduceat(x, starts)) for x in (*self.values.T, squares))
        ranks = np.lexsort(list(sums)).argsort()
        order = np.random.default_rng(0).permutation(len(ranks))[ranks][groups].argsort(stable=True)
        self.sizes = self.sizes[order]
        rows = np.repeat(starts[order] - np.cumsum(self.sizes) + self.sizes, self.sizes)
        rows += np.arange(len(rows))
        for column in (*self.values.T, self.weights, self.rows):  # One at a time, to save memory.
            column[:] = column[rows]
        self.members = self.members.iloc[order].reset_index(drop=True)
        self.carried = self.carried.iloc[order].reset_index(drop=True)

    def as_clouds(self, columns: Sequence[str] | None) -> Clouds:
        """Check and wrap the arrays. Only views are frozen, so these can still be rescaled."""
        return Clouds.from_flat(
            self.values[:],
            self.sizes,
            weights=self.weights[:],
            names=self.members["name"].tolist(),
            columns=columns,
            copy=False,
        )
