"""What the detectors share: scores become p-values by their rank."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._checks import Floats, Ints


class Detector(BaseEstimator, ABC):
    """A fitted detector has ``anomaly_scores_``, each item judged by the others; higher is odder."""

    anomaly_scores_: Floats

    @abstractmethod
    def anomaly_score(self, new: Any) -> Floats:
        """Score items that were not in the fit."""

    def p_values(self, new: Any) -> Floats:
        """Return (1 + fitted leave-one-out scores at least as high)/(n + 1) for new items.

        This is a calibrated p-value for the claim that an item comes from the same population as
        the fitted sample. It cannot fall below 1/(n + 1).
        """
        return self.p_values_from_scores(self.anomaly_score(new))

    def p_values_from_scores(self, scores: Floats) -> Floats:
        """Return :meth:`p_values` from scores that :meth:`anomaly_score` has already given."""
        return (1 + _at_least(self.anomaly_scores_, scores)) / (len(self.anomaly_scores_) + 1)

    @property
    def p_values_(self) -> Floats:
        """The share of the fitted sample that scores at least as high as each of its items.

        These are ranks. Some item always gets 1/n, so they are no evidence of an anomaly.
        """
        return _at_least(self.anomaly_scores_, self.anomaly_scores_) / len(self.anomaly_scores_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.get_params()["metric"] == "precomputed"
        return tags


def _at_least(reference: Floats, scores: Floats) -> Ints:
    # Scores that differ by rounding alone are ties.
    slack = 1e-9 * np.abs(reference).max()
    return len(reference) - np.searchsorted(np.sort(reference), scores - slack)
