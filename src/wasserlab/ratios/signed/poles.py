"""Does the source's density cross zero, which would give the ratio a pole?

A background-subtracted density is near zero in its tails, and there its estimate dips below zero
by chance. So a crossing is believed only if events that the estimate has not seen confirm it.
"""

from __future__ import annotations

import numpy as np

from ..._checks import Floats
from ..._remarks import Remarks, caution
from .subratios import Learner, Weighted, odds

FOLDS = 3
CONFIRMED_Z = 2.5
#: A confirmed crossing under more than this share of the source's |w| is refused.
CROSSING_SHARE = 0.02


def source_margin(
    learner: Learner, source: Weighted, rng: np.random.Generator
) -> tuple[float, Remarks]:
    """Return the least :func:`_balance` at any event of the source, and a caution if it is ≤ 0."""
    balance = _balance(learner, source, source.x)
    crossed = balance <= 0
    if not crossed.any():
        return float(balance.min()), ()
    where = f"{crossed.sum():,} of {len(crossed):,} events"
    z = _negativity(learner, source, rng)
    if z < CONFIRMED_Z:
        return 0.0, (
            caution(
                "weights-cancel",
                f"At {where} the source's positive and negative weights cancel within their noise, so "
                "the ratio is poorly known there.",
            ),
        )
    message = (
        f"The source density crosses zero: it is estimated to be negative at {where}, and held-out "
        f"events confirm that at {z:.1f} standard deviations. The ratio has a pole there. Swap "
        "source and target, cut that region away, or use fewer columns."
    )
    if np.average(crossed, weights=np.abs(source.w)) > CROSSING_SHARE:
        raise ValueError(message)
    return 0.0, (caution("pole", message),)


def _balance(learner: Learner, sample: Weighted, x: Floats) -> Floats:
    """Estimate the density of w over that of |w| at the rows ``x``. It lies between −1 and 1."""
    parts = sample.parts()
    if len(parts) == 1:
        return np.ones(len(x))
    totals = [sample.part(sign).w.sum() for sign in (+1, -1)]
    negative = totals[1] / totals[0] * odds(learner.log_ratio(*parts)(x))
    return (1 - negative) / (1 + negative)


def _negativity(learner: Learner, source: Weighted, rng: np.random.Generator) -> float:
    """Return how many standard errors below zero the weight is where other folds predict that."""
    folds = np.lexsort([rng.random(len(source.w)), source.w > 0]).argsort() % FOLDS
    terms = np.empty(len(folds))
    for held in folds == np.arange(FOLDS)[:, None]:
        balance = _balance(learner, Weighted(source.x[~held], source.w[~held]), source.x[held])
        terms[held] = source.w[held] * np.minimum(balance, 0)
    return float(terms.sum() / np.linalg.norm(terms)) if terms.any() else 0.0
