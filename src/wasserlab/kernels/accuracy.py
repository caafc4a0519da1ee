"""Measure how well a few landmarks do, against what is possible and what is simplest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._checks import Floats, Seed
from .quadrature import cvt_quadrature

__all__ = ["best_errors", "gram_error", "quadrature_errors"]


def gram_error(gram: Floats, features: Floats) -> float:
    """Return the relative Frobenius error ‖K − ΦΦᵀ‖/‖K‖."""
    return float(np.linalg.norm(gram - features @ features.T) / np.linalg.norm(gram))


def best_errors(gram: Floats, ranks: Sequence[int]) -> Floats:
    """Return the least :func:`gram_error` of any matrix of each rank (Eckart and Young, 1936)."""
    squares = np.sort(np.linalg.eigvalsh(gram) ** 2)
    left_out = np.concatenate([np.cumsum(squares)[::-1], [0]])
    return np.sqrt(left_out[np.minimum(ranks, len(gram))] / squares.sum())


def quadrature_errors(points: Floats, k: int, *, random_state: Seed = None) -> dict[str, float]:
    """Return three k-node rules' relative errors in the mean of ‖x‖² over ``points``.

    Plain Monte Carlo's is the root mean square over all draws of k of the points.
    """
    values = (points**2).sum(axis=1)
    rule = cvt_quadrature(points, k, max_iter=60, random_state=random_state)
    rules = {"cell masses": rule, "weights 1/k": replace(rule, weights=np.full(k, 1 / k))}
    errors = {
        name: abs(each.integrate(lambda x: (x**2).sum(axis=1)) / values.mean() - 1)
        for name, each in rules.items()
    }
    return errors | {"Monte Carlo": values.std() / values.mean() / np.sqrt(k)}
