"""Which of many equally good factorizations to report, and when none can be trusted.

For any invertible T, the topics P T with the mixing T⁻¹ F T⁻ᵀ give the same matrix. The choice made
here is the *mutually irreducible* one: each topic has an *anchor*, a range of bins where the others
vanish. Data cannot confirm that the true topics have anchors. If they do not, the topics found are
the true ones with part of the others subtracted.
"""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from .._checks import Floats
from .solvers import TINY, product, unit_sum

_CAUTION = 3.0  # Standard errors added to a range's impurity, so that luck cannot make an anchor.
_LEAST_CORRELATION = 0.03  # Below this, slight failures of factorization outweigh the topics.
_POOLED_SHARE = 0.005


class IdentifiabilityWarning(UserWarning):
    """The data do not determine the topics or their fractions."""


def jet_fractions(counts: Floats, mixing: Floats) -> Floats:
    """Return the share of all jets that belongs to each topic."""
    return counts.sum((1, 2)) @ (mixing.sum(1) + mixing.sum(2)) / (2 * counts.sum())


def correlations(counts: Floats) -> tuple[Floats, float]:
    """Return how strongly a jet's bin is tied to its partner's bin and group, and the noise level.

    These are canonical correlations, largest first. With k topics and mixing matrices of full
    rank, k − 1 of them lie above the level that counting noise reaches.
    """
    jets = counts.sum((0, 1)) + counts.sum((0, 2))
    # One event alone in its bins would be a perfect correlation, so sparse bins are pooled.
    least = max(_POOLED_SHARE * jets.sum(), 20 * len(counts))
    starts, held, left = [0], 0.0, jets.sum()
    for i, size in enumerate(jets, 1):
        held, left = held + size, left - size
        if min(held, left) >= least:
            starts.append(i)
            held = 0.0
    pooled = np.add.reduceat(np.add.reduceat(counts, starts, 1), starts, 2)
    # Once jet order is ignored, every transposed matrix is already there, and adds no noise.
    wide = np.hstack([*pooled, *pooled.mT])
    distinct = len({matrix.tobytes() for matrix in (*pooled, *pooled.mT)})
    values = np.linalg.svd(wide / np.sqrt(np.outer(wide.sum(1), wide.sum(0)) + TINY), False, False)
    return values[1:], float((1 + np.sqrt(distinct)) * np.sqrt(len(starts) / jets.sum()))


def supported_topics(counts: Floats) -> int:
    """Return how many topics the data can tell apart."""
    values, noise = correlations(counts)
    return 1 + int((values > max(1.2 * noise, _LEAST_CORRELATION)).sum())


def make_irreducible(
    counts: Floats, topics: Floats, mixing: Floats
) -> tuple[Floats, Floats, Floats]:
    """Subtract from each topic as much of the others as their anchors show it to hold.

    Returns the topics, the mixing, and the standard error that the anchors' noise leaves on each
    topic's fraction. That error is infinite, and nothing changes, if there are no distinct anchors.
    """
    k = topics.shape[1]
    new_topics, new_mixing = topics, mixing
    for _ in range(3):  # Purer topics can point to better anchors.
        inside, variance = _anchors(counts, new_topics, new_mixing)
        if np.linalg.cond(inside / inside.sum(1, keepdims=True)) > 1e6:
            return topics, mixing, np.full(k, np.inf)
        sums = np.linalg.inv(inside).sum(0)
        if (sums <= 0).any():
            return topics, mixing, np.full(k, np.inf)
        undo = sums[:, None] * inside
        new_topics, new_mixing = new_topics @ np.linalg.inv(undo), undo @ new_mixing @ undo.T
    # Mistaking topic b's content in a's anchor by δ moves δ/P_a(anchor) of b's jets over to a.
    moved = variance * np.square(np.outer(1 / np.diag(inside), jet_fractions(counts, new_mixing)))
    np.fill_diagonal(moved, 0)
    new_topics = np.maximum(new_topics, 0)
    errors = np.sqrt(moved.sum(0) + moved.sum(1))
    return new_topics / new_topics.sum(0), unit_sum(np.maximum(new_mixing, 0) + TINY), errors


def _anchors(counts: Floats, topics: Floats, mixing: Floats) -> tuple[Floats, Floats]:
    """Find each topic's surely purest range of bins; return P[range of a, b] and its variance."""
    bins, k = topics.shape
    start, stop = np.triu_indices(bins + 1, 1)

    def over_ranges(per_bin: Floats) -> Floats:
        running = np.insert(per_bin.cumsum(0), 0, 0, axis=0)
        return running[stop] - running[start]

    inside, covariance = over_ranges(topics), over_ranges(_covariance(counts, topics, mixing))
    jets = 2 * counts.sum() * jet_fractions(counts, mixing)
    others = jets * (1 - np.eye(k))
    error = np.sqrt(np.einsum("ab,rbc,ac->ra", others, covariance, others).clip(0) + 1)
    total = (inside @ jets)[:, None]
    bound = (inside @ others.T + _CAUTION * error) / np.maximum(total, 1)
    bound = np.where(total >= 1, bound, np.inf)
    # Ranges within an error of the best are averaged, or the anchor would jump among them by luck.
    width = (error / np.maximum(total, 1))[bound.argmin(0), np.arange(k)]
    weights = softmax(-2 * bound / width, axis=0) / np.maximum(total, 1)
    weights /= weights.sum(0)
    errors = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2).clip(0))
    return weights.T @ inside, (weights.T @ errors) ** 2


def _covariance(counts: Floats, topics: Floats, mixing: Floats) -> Floats:
    """Return the (bins, k, k) covariance of each row of P, from its Poisson information."""
    totals = counts.sum((1, 2), keepdims=True)
    model = np.maximum(product(topics, mixing), 0)
    # A zero that the fit owes to luck would otherwise count as infinitely well measured.
    floor = model.sum(2, keepdims=True) * model.sum(1, keepdims=True) / 2
    weight = totals / (np.maximum(model, floor) + 1e-3 / totals)
    information = np.zeros((len(topics), topics.shape[1] ** 2))
    for w, partner in ((weight, topics @ mixing.mT), (weight.mT, topics @ mixing)):
        outer = partner[..., :, None] * partner[..., None, :]
        information += (w @ outer.reshape(*w.shape[:2], -1)).sum(0)
    identity = np.eye(topics.shape[1])
    return np.asarray(np.linalg.inv(information.reshape(-1, *identity.shape) + identity), float)
