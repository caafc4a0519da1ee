"""The cells of which one group of samples has more than another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._checks import Floats, Ints
from .._scale import Scale
from ..clouds import Clouds
from .cells import MarkedCells, pooled
from .density import log_density_ratio
from .evaluation import auc_interval

EXCESS, HALVINGS = 3.0, 8
GROUPS = ("reference", "data")
_GROUP_CELLS, _PERSON_CELLS = 3000, 500
_MANY_CELLS, _DOUBT = 50_000, 0.6


@dataclass(frozen=True, eq=False)
class Excess:
    """Where one group has at least three times the other's density of cells.

    That group is the ``richer`` one: 0 for the reference and 1 for the data. ``people`` has the
    ``share`` of cells there for each ``person``, ``group`` and ``batch``. ``numbers`` has each
    group's mean share, and as ``auc`` how often the richer group's is larger, each with a 95%
    interval. They are taken over the pairs of one person from each group that share a batch.
    """

    cells: MarkedCells
    richer: int
    people: pd.DataFrame
    numbers: dict[str, Any]


def excess_cells(
    groups: Sequence[Clouds], subjects: Sequence[Any], batches: Sequence[Any], seed: int
) -> tuple[Excess, Excess] | None:
    """Return the excess of the reference and that of the data; None if there are too few people.

    ``groups`` are the reference and the data. For each of the two, ``subjects`` and ``batches`` hold
    a label for every sample, or None. Each half of the people is scored on the other half, and the
    scores are averaged over several random halvings.
    """
    rng = np.random.default_rng(seed)
    points, people, owner = _pooled_cells(groups, subjects, batches, rng)
    in_data, batch = (people["group"] == "data").to_numpy(), pd.factorize(people["batch"])[0]
    scaled = Scale.of(points[~in_data[owner]]).apply(points)
    scores = np.empty((HALVINGS, len(points)))
    # Among many people, two halvings settle most cells. Some go on, to show how halvings differ.
    always = np.arange(len(points)) % (1 + len(points) // _MANY_CELLS) == 0
    wanted = np.ones(len(points), bool)
    for done, row in enumerate(scores):
        if done >= 2:
            row[:] = scores[:done].mean(axis=0)
            wanted = always | (np.abs(np.abs(row) - np.log(EXCESS)) < _DOUBT)
        first_half = _halved(people["identity"].to_numpy(), in_data, batch, rng)[owner]
        for half in (first_half, ~first_half):
            sides = _alike_in_batches(~half, in_data[owner], batch[owner], rng)
            if len(sides[0]) < _PERSON_CELLS / 10:
                return None
            reference, data = (scaled[side[:_GROUP_CELLS]] for side in sides)
            row[half & wanted] = log_density_ratio(scaled[half & wanted], data, reference)
    sides = _alike_in_batches(np.ones(len(points), bool), in_data[owner], batch[owner], rng)
    pairs = np.equal.outer(batch[~in_data], batch[in_data])
    followed = np.maximum(np.bincount(owner, always), 1)

    def excess(richer: int) -> Excess:
        # The first row is the mean of the halvings.
        signed = np.vstack([scores.mean(axis=0), scores]) * (1 if richer else -1)
        marked = signed > np.log(EXCESS)
        by_halving = [np.bincount(owner, each & always) / followed for each in marked[1:]]
        shares = np.array([np.bincount(owner, marked[0]) / np.bincount(owner), *by_halving])
        numbers = _numbers(shares[:, ~in_data], shares[:, in_data], pairs, richer)
        own, other, key = sides[richer], sides[1 - richer], f"{GROUPS[richer]}_share"
        cells = MarkedCells(
            points[own],
            signed[0, own],
            marked[0, own],
            points[other],
            groups[0].columns,
            numbers[key],
            numbers[f"{key}_interval"],
        )
        table = people.drop(columns="identity").assign(share=shares[0])
        return Excess(cells, richer, table, {"cells": str(cells), **numbers})

    return excess(0), excess(1)


def _numbers(
    reference: Floats, data: Floats, pairs: NDArray[np.bool_], richer: int
) -> dict[str, Any]:
    """Summarise the people's shares, which have a row for the result and one for each halving."""
    numbers, intervals, sizes = {}, {}, []
    for name, shares, counts in zip(
        GROUPS, (reference, data), (pairs.sum(1), pairs.sum(0)), strict=True
    ):
        weights, n = counts / counts.sum(), int(np.count_nonzero(counts))
        mean, *by_halving = shares @ weights
        # Other people would have other shares, and would also have chosen another region.
        variance = np.sum((weights * (shares[0] - mean)) ** 2) * n / max(n - 1, 1)
        margin = stdtrit(max(n - 1, 1), 0.975) * np.sqrt(variance + np.var(by_halving, ddof=1))
        numbers[f"{name}_share"] = mean
        intervals[f"{name}_share_interval"] = max(mean - margin, 0), min(mean + margin, 1)
        sizes.append(n)
    larger = np.sign(data[0] - reference[0, :, None])[pairs] * (1 if richer else -1)
    numbers["auc"] = np.mean(larger + 1) / 2
    return numbers | intervals | {"auc_interval": auc_interval(numbers["auc"], *sizes)}


def _pooled_cells(
    groups: Sequence[Clouds],
    subjects: Sequence[Any],
    batches: Sequence[Any],
    rng: np.random.Generator,
) -> tuple[Floats, pd.DataFrame, Ints]:
    """Return equally many cells of each person, a table of the people, and each cell's row in it.

    A person has a row for each group and batch that they are in, and one ``identity``.
    """
    pools, tables = [], []
    for group, clouds, who, batch in zip(GROUPS, groups, subjects, batches, strict=True):
        table = pd.DataFrame({"person": list(clouds.names if who is None else who), "group": group})
        table["batch"] = "" if batch is None else list(batch)
        table["identity"] = f"{group}/" + table["person"] if who is None else table["person"]
        people, names = pd.factorize(table["identity"])
        pools.append(pooled(clouds, people, _PERSON_CELLS * len(names), rng))
        tables.append(table)
    samples, pool = pd.concat(tables), Clouds.concatenate(pools)
    rows = samples.groupby(list(samples), sort=False).ngroup().to_numpy()
    return pool.all_points, samples.drop_duplicates(ignore_index=True), pool.spread(rows)


def _halved(
    identities: NDArray[Any], in_data: NDArray[np.bool_], batch: Ints, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Mark a random half of the people of each group and batch. A paired person is in one half."""
    person = pd.factorize(identities)[0]
    rows = rng.permutation(np.unique(person, return_index=True)[1])
    turns = pd.Series(rows).groupby([in_data[rows], batch[rows]]).cumcount() + batch[rows]
    return np.isin(person, person[rows[turns % 2 == 0]])


def _alike_in_batches(
    among: NDArray[np.bool_], in_data: NDArray[np.bool_], batch: Ints, rng: np.random.Generator
) -> list[Ints]:
    """Draw cells of the reference and of the data, equally many of both from each batch."""
    drawn = [np.empty((2, 0), np.int64)]
    for number in np.unique(batch[among]):
        own = among & (batch == number)
        both = [rng.permutation(np.flatnonzero(own & side)) for side in (~in_data, in_data)]
        drawn.append(np.array([cells[: min(map(len, both))] for cells in both]))
    return list(rng.permutation(np.hstack(drawn), axis=1))
