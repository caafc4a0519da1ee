"""Samples whose truth is known, to judge the methods by. Only this module ever sees a label."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._checks import MAX_DRAWS, Floats, Seed, as_floats, as_rows, count
from .histograms import as_pairs

if TYPE_CHECKING:
    from ..anomaly import Evaluation


def planted_dijets(
    topics: ArrayLike, mixing: ArrayLike, events: int, *, random_state: Seed = None
) -> Floats:
    """Draw (events, 2) synthetic bin numbers from P F Pᵀ, for P of shape (bins, k) and F (k, k)."""
    p, f = as_rows(topics, "topics"), as_rows(mixing, "mixing")
    if f.shape != (p.shape[1],) * 2:
        raise ValueError(f"mixing must have a row and a column for each topic, not shape {f.shape}")
    if min(p.min(), f.min()) < 0 or not np.allclose([*p.sum(0), f.sum()], 1):
        raise ValueError("each column of topics, and mixing as a whole, must be ≥ 0 and sum to 1")
    chances = (p @ f @ p.T).ravel()
    rng = np.random.default_rng(random_state)
    cells = rng.choice(
        len(chances), count(events, "events", most=MAX_DRAWS), p=chances / chances.sum()
    )
    return np.column_stack(np.divmod(cells, len(p))).astype(np.float64)


class InjectionStudy:
    """Hide a known share of signal in background, and judge scores on events kept aside.

    A fifth of the background and a tenth of the signal are kept aside at random, and enter no
    sample. Each sample holds all the other background events, or at most ``background``.
    """

    def __init__(
        self,
        pairs: ArrayLike,
        kinematics: ArrayLike,
        labels: ArrayLike,
        *,
        background: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self._pairs, self._kinematics = as_pairs(pairs), as_rows(kinematics, "kinematics")
        truth = as_floats(labels, "labels")
        if truth.shape != (len(self._pairs),) or len(self._kinematics) != len(truth):
            raise ValueError("pairs, kinematics and labels must have one row for each event")
        rng = np.random.default_rng(random_state)
        quiet, signal = (rng.permutation(np.flatnonzero(truth == label)) for label in (0, 1))
        if min(len(quiet), len(signal)) < 10 or len(quiet) + len(signal) < len(truth):
            raise ValueError(
                "labels must be 1 for signal and 0 for background, ten or more of each"
            )
        quiet_aside, self._all_background = np.split(quiet, [len(quiet) // 5])
        signal_aside, self._signal = np.split(signal, [len(signal) // 10])
        if background is not None:
            count(background, "background", most=MAX_DRAWS)
        self._background = self._all_background[:background]
        aside = np.concatenate([quiet_aside, signal_aside])
        self._test_pairs, self._test_labels = self._pairs[aside], truth[aside]

    def sample(self, fraction: float) -> tuple[Floats, Floats]:
        """Return shuffled pairs and kinematics, with no labels, at signal fraction S/(S + B)."""
        rows = np.sort(np.concatenate([self._background, self._injected(fraction)]))
        rows = np.random.default_rng(0).permutation(rows)
        return self._pairs[rows], self._kinematics[rows]

    def signal_events(self, fraction: float) -> int:
        """Return how many signal events the sample at this fraction holds."""
        return len(self._injected(fraction))

    def evaluate(self, score: Callable[[Floats], ArrayLike]) -> Evaluation:
        """Return the ROC curve and AUC of a function of pairs, on the events kept aside."""
        from ..anomaly import evaluate

        return evaluate(score(self._test_pairs), self._test_labels)

    @cached_property
    def baseline(self) -> Evaluation:
        """How well the heavier jet's mass does alone, with no fit."""
        return self.evaluate(lambda pairs: pairs.max(1))

    @cached_property
    def ceiling(self) -> Evaluation:
        """How well one can do with the labels: boosted trees trained on the events not kept aside."""
        # Imported here, so that no command waits for it.
        from sklearn.ensemble import HistGradientBoostingClassifier

        rows = np.concatenate([self._all_background, self._signal])
        labels = np.arange(len(rows)) >= len(self._all_background)
        trees = HistGradientBoostingClassifier(
            learning_rate=0.2, max_iter=40, early_stopping=False, random_state=0
        )
        return self.evaluate(trees.fit(self._pairs[rows], labels).decision_function)

    def _injected(self, fraction: float) -> np.ndarray:
        most = len(self._signal) / (len(self._signal) + len(self._background))
        if not 0 <= fraction <= most:
            raise ValueError(
                f"the signal fraction must lie between 0 and {most:.3g}, not {fraction}"
            )
        return self._signal[: round(len(self._background) * fraction / (1 - fraction))]
