"""What only shows when two inputs are set side by side, and the method itself would not see."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from ..._checks import Floats
from ..._remarks import Remark, Remarks, caution
from ...io.dataset import Dataset
from ...io.names import listing
from ...io.table import is_numeric
from ..report import Part
from ..study import in_both
from ..varied import weights_of

_FALSE_ALARM = 1e-3  # The chance that any of the left-out columns is named though none differs.
_MOST_BINS = 10
_LIKE_SHARE = 2 / 3


def cross_checks(datasets: Mapping[str, Dataset]) -> Part:
    """Check two inputs, which are given by their role, against each other."""
    return Part(remarks=tuple(_cautions(datasets)) if len(datasets) == 2 else ())


def objections(datasets: Mapping[str, Dataset]) -> Remarks:
    """Return what was found in reading that makes any verdict on these inputs inconclusive."""
    remarks = (remark for dataset in datasets.values() for remark in dataset.account.remarks)
    return tuple(remark for remark in remarks if remark.level == "objection")


def _cautions(datasets: Mapping[str, Dataset]) -> Iterator[Remark]:
    first, second = datasets.values()
    if differing := differing_left_out(first, second):
        yield caution(
            "left-out-differs",
            "These columns were left out by a guess, and they differ between the samples: "
            f"{listing(differing)}. If they are measurements, name all columns with `columns`.",
        )
    if unchecked := [name for name in first.recipe.doubtful if name not in first.points.carried]:
        yield caution(
            "left-out-unchecked",
            "These columns were left out by a guess when the reference was saved, so it is not "
            f"known whether they differ: {listing(unchecked)}.",
        )
    kept = {role: list(d.account.share_kept.values()) for role, d in datasets.items()}
    usual = {role: float(np.median(shares)) for role, shares in kept.items() if shares}
    if len(usual) == 2 and min(usual.values()) < _LIKE_SHARE * max(usual.values()):
        shares = " and ".join(f"{share:.0%} in the {role.lower()}" for role, share in usual.items())
        yield caution(
            "unequal-cuts",
            f"The cuts usually kept {shares}. So the two differ in what was cut away, which the "
            "result does not show. Check that the cuts suit both.",
        )


def refuse_shared_samples(first: Dataset, second: Dataset) -> None:
    """A sample that is compared with itself hides a difference, and its true group is unknown."""
    if first.kind == "points" and (shared := in_both(second.clouds, first.clouds)):
        names = listing(sorted(second.clouds.names[i] for i in shared))
        raise ValueError(f"the reference and the data both hold {names}; keep each on one side")


def differing_left_out(first: Dataset, second: Dataset) -> list[str]:
    """Name the columns that may be measurements, were left out, and differ between two inputs."""
    in_first = [name for name in first.recipe.doubtful if name in first.points.carried]
    shared = [name for name in in_first if name in second.points.carried]
    weights = [weights_of(first), weights_of(second)]
    columns = ([dataset.points.carried[name] for dataset in (first, second)] for name in shared)
    p_values = [_homogeneity(pair, weights) for pair in columns]
    return [
        name for name, p in zip(shared, p_values, strict=True) if p < _FALSE_ALARM / len(shared)
    ]


def refuse_hidden_difference(first: Dataset, second: Dataset) -> None:
    """No one may read "no evidence" while a column that could be a measurement differs."""
    carried = first.points.carried
    differing = differing_left_out(first, second)
    if names := [n for n in differing if is_numeric(carried[n]) or carried[n].dtype == bool]:
        used = [each.column for each in first.recipe.coordinates]
        raise ValueError(
            f"the samples differ in {listing(names)}, which may be a label or a measurement, and in "
            f"nothing else that was tested. Pass `columns={[*used, *names]}`, "
            "without those that are no measurements"
        )


def _homogeneity(columns: list[pd.Series], weights: list[Floats]) -> float:
    """The p-value of Pearson's χ² test that two columns share one distribution."""
    both = pd.concat(columns, ignore_index=True)
    sizes = [w.sum() ** 2 / (w @ w) for w in weights]  # Each side's effective number of rows.
    if both.nunique() > _MOST_BINS:
        bins = int(np.clip(min(sizes) / 10, 2, _MOST_BINS))
        both = np.ceil(pd.to_numeric(both, errors="coerce").rank(pct=True) * bins)
    codes, distinct = pd.factorize(both, use_na_sentinel=False)
    parts = np.split(codes, [len(columns[0])])
    shares = [
        np.bincount(c, w, len(distinct)) / w.sum() for c, w in zip(parts, weights, strict=True)
    ]
    counts = np.maximum(shares, 0) * np.array(sizes)[:, None]
    counts = counts[:, counts.any(axis=0)]
    return float(chi2_contingency(counts).pvalue) if counts.shape[1] > 1 else 1.0
