"""Judge scores against known labels, after the fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_curve

from .._checks import Floats, as_floats, count

# With fewer background items than this above a cut, ε_S/√ε_B is mostly noise.
_BACKGROUND_FOR_SIC = 10
#: A 95% interval reaches this many standard errors each way.
Z_95 = 1.96


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well scores separate signal from background.

    ``background_efficiency`` (ε_B) and ``signal_efficiency`` (ε_S) trace the ROC curve, and ``auc``
    is the area under it. ``precision``, ``recall`` and ``f1`` are for the items marked in
    ``flagged``. ``significance_improvement`` is ε_S/√ε_B along the curve: the factor by which a cut
    multiplies S/√B. It is NaN where fewer than ten background items pass.
    """

    auc: float
    precision: float
    recall: float
    f1: float
    flagged: NDArray[np.bool_]
    background_efficiency: Floats
    signal_efficiency: Floats
    significance_improvement: Floats

    @property
    def best_significance_improvement(self) -> float:
        """The largest ε_S/√ε_B of any cut, which is at least the 1 of no cut."""
        return float(np.nanmax(self.significance_improvement, initial=1))


def auc_interval(auc: float, first: int, second: int) -> tuple[float, float]:
    """Return a 95% interval for the AUC of two groups of these sizes, which has a width even at 1.

    It holds the true values from which this one lies within 1.96 standard errors. The variance is
    Hanley and McNeil's (1982), with both sizes replaced by their mean as in Newcombe (2006).
    """
    true = np.linspace(0, 1, 10_001)
    shape = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((first + second) / 2 - 1) * shape) / (first * second)
    inside = np.append(true[(auc - true) ** 2 <= Z_95**2 * variance], auc)
    return float(inside.min()), float(inside.max())


def evaluate(scores: ArrayLike, labels: ArrayLike, *, flag: int | None = None) -> Evaluation:
    """Compare ``scores`` (higher is more anomalous) with ``labels`` (1 for signal, else 0).

    The ``flag`` highest scores are called anomalous: by default as many as there are signal items,
    which makes precision, recall and F1 = 2/(1/precision + 1/recall) equal. The AUC is that of
    `wasserlab.plain.auc`, found by sorting.

    >>> result = evaluate([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    >>> result.auc, result.f1
    (0.75, 0.5)
    """
    values, truth = as_floats(scores, "scores"), as_floats(labels, "labels")
    if values.ndim != 1 or values.shape != truth.shape:
        raise ValueError(f"give one label a score, not shapes {truth.shape} and {values.shape}")
    if not np.array_equal(np.unique(truth), [0, 1]):
        raise ValueError("labels must be 1 for signal and 0 for background, with both present")
    signal = int(truth.sum())
    flag = signal if flag is None else count(flag, "flag", most=len(values))
    # Ties are broken in a fixed shuffled order, so that sorting a sample by label earns nothing.
    order = np.lexsort((np.random.default_rng(0).random(len(values)), -values))
    flagged = np.zeros(len(values), dtype=bool)
    flagged[order[:flag]] = True
    found = float(truth[flagged].sum())
    false, true, _ = roc_curve(truth, values)
    enough = false * (len(values) - signal) >= _BACKGROUND_FOR_SIC - 1e-9
    return Evaluation(
        auc=float(np.trapezoid(true, false)),
        precision=found / flag,
        recall=found / signal,
        f1=2 * found / (flag + signal),
        flagged=flagged,
        background_efficiency=false,
        signal_efficiency=true,
        significance_improvement=true / np.sqrt(np.where(enough, false, np.nan)),
    )
