"""How much of the spread between samples goes with each column of a sample sheet.

This is permutational analysis of variance on SW₂ distances, one column at a time. Anderson, "A new
method for non-parametric multivariate analysis of variance", 2001.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import stdtrit

from .._checks import Floats, Ints
from ..clouds import Clouds
from ..transport import sliced_distances

PERMUTATIONS = 999
_MOST_SAMPLES, _MOST_POINTS, _MOST_LEVELS = 600, 1000, 10
_JACKKNIFE_GROUPS = 20


def spread_table(
    groups: Sequence[Clouds],
    sheet: pd.DataFrame,
    subject: str | None,
    batch: str | None,
    seed: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Return the share of the spread, that by chance, a p-value and a 95% interval for each column.

    ``sheet`` has a row for each cloud of the ``groups``. ``subject`` and ``batch`` name its columns.
    """
    rng = np.random.default_rng(seed)
    # At one size, a small sample's noise cannot pass for an effect of whatever goes with size.
    small = np.quantile(np.concatenate([group.sizes for group in groups]), 0.1)
    size = int(np.clip(small, 1, _MOST_POINTS))
    clouds = Clouds.concatenate([group.subsample(size, random_state=rng) for group in groups])
    some = np.sort(rng.permutation(len(clouds))[:_MOST_SAMPLES])
    squares = sliced_distances(clouds[some], random_state=rng, n_jobs=n_jobs) ** 2
    people = np.arange(len(clouds)) if subject is None else sheet[subject].to_numpy()
    return analyse(squares, sheet.iloc[some], pd.factorize(people[some])[0], rng, [subject, batch])


def analyse(
    squares: Floats,
    sheet: pd.DataFrame,
    people: Ints,
    rng: np.random.Generator,
    categories: Collection[object] = (),
) -> pd.DataFrame:
    """Analyse a matrix of squared distances, given the number of each sample's person.

    The columns in ``categories`` name groups, even if they hold many numbers.
    """
    gram, rows, folds = _gram(squares), [], people % _JACKKNIFE_GROUPS
    for name, column in sheet.items():
        design = _design(column, name in categories)
        if design is None or not gram.trace() > 0:
            continue
        codes, seen = pd.factorize(column, use_na_sentinel=False)[0], _share(gram, design)
        by_chance = np.array(
            [_share(gram, design[order]) for order in _shuffles(codes, people, rng)]
        )
        p_value = (1 + np.sum(by_chance >= seen - 1e-12)) / (PERMUTATIONS + 1)
        # The jackknife leaves out each person in turn, or each group if the people are many.
        rests = [folds != fold for fold in range(folds.max() + 1)]
        margin = 1.0
        if (freedom := len(rests) - 1) > 1:
            without = [_share(_gram(squares[rest][:, rest]), design[rest]) for rest in rests]
            margin = stdtrit(freedom, 0.975) * np.sqrt(freedom * np.var(without))
        interval = max(seen - margin, 0), min(seen + margin, 1)
        rows.append((str(name), seen, by_chance.mean(), p_value, *interval))
    columns = ["column", "share", "share_by_chance", "p_value", "share_low", "share_high"]
    return pd.DataFrame(rows, columns=columns).sort_values(
        "share", ascending=False, ignore_index=True
    )


def _gram(squares: Floats) -> Floats:
    centred = squares - squares.mean(axis=0)
    return -0.5 * (centred - centred.mean(axis=1, keepdims=True))


def _share(gram: Floats, design: Floats) -> float:
    basis = orth(design - design.mean(axis=0))
    return float(np.sum(basis * (gram @ basis)) / (gram.trace() or 1))


def as_measurement(column: pd.Series) -> pd.Series | None:
    """Return a column of many different numbers, such as ages, as numbers; None for categories."""
    numbers = pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")
    return (
        numbers if numbers.count() == column.count() and column.nunique() > _MOST_LEVELS else None
    )


def _design(column: pd.Series, categorical: bool) -> Floats | None:
    """One column of numbers, or one for each category; None if it cannot explain anything."""
    numbers = None if categorical else as_measurement(column)
    if numbers is not None:
        return numbers.fillna(numbers.mean()).to_numpy(np.float64)[:, None]
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    return np.eye(len(levels))[codes] if 1 < len(levels) < len(column) else None


def _shuffles(codes: Ints, people: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Shuffle the people who have one value each as wholes, and the others' values within each."""
    first = np.unique(people, return_index=True)[1]
    constant = np.bincount(people, codes != codes[first][people]) == 0
    names_people = constant.all() and len(set(codes)) == len(first) < len(people)
    places = np.argsort(np.argsort(people, kind="stable"))
    for _ in range(PERMUTATIONS):
        if names_people:
            yield rng.permutation(len(codes))
            continue
        stand_ins = first.copy()
        stand_ins[constant] = rng.permutation(first[constant])
        within = np.lexsort((rng.random(len(people)), people))[places]
        yield np.where(constant[people], stand_ins[people], within)
