"""Likelihood ratios that may be negative, from samples with negative weights.

Use :class:`SignedRatio`. :class:`PlainRatio` is the ordinary classifier, kept as the baseline: its
ratio is an exponential, so it cannot go below zero.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..._checks import Floats, Seed, as_rows, choice, integer_seed, positive
from ..._columns import Columns, warn_of_other_order
from ..._remarks import caution
from ...kernels.bandwidth import halving_gammas, typical_distance
from ...kernels.feature_map import nystrom_features
from ...parallel import parallel_map
from ..solvers.basis import Coordinates, resolve_landmarks
from ..solvers.kernel_matrix import RowKernel
from ..solvers.newton import revert_loss, revert_ratio
from ..weights import event_weights, few_events_caution
from .mixture import PARE_LABELS, Mixture
from .poles import source_margin
from .subratios import (
    FEWEST_EVENTS,
    ClassifierLearner,
    KernelLearner,
    Learner,
    Weighted,
    balanced,
    odds,
)

RATIO_LANDMARKS = 150
#: Below this effective sample size, even a sample's total weight is uncertain by over 14%.
FEWEST_EFFECTIVE = 50
_WARNINGS = {
    "few-events": RuntimeWarning,
    "pole": RuntimeWarning,
    "not-converged": ConvergenceWarning,
}


class _Ratio(BaseEstimator):
    learner: Any
    gamma: float | None
    landmarks: int | ArrayLike | None
    ridge: float | None
    standardize: bool
    random_state: Seed

    def fit(
        self,
        source: ArrayLike,
        target: ArrayLike,
        source_weight: ArrayLike | None = None,
        target_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the target's density over the source's, from two (n, d) arrays or data frames.

        Weights may have any sign and unit. Named columns are matched by name.
        """
        warn_of_other_order(source, source_weight=source_weight)
        warn_of_other_order(target, target_weight=target_weight)
        self.fit_quietly(source, target, source_weight, target_weight)
        for doubt in self.cautions_:
            if doubt.code in _WARNINGS:
                warnings.warn(doubt, _WARNINGS[doubt.code], stacklevel=2)
        return self

    def fit_quietly(
        self,
        source: ArrayLike,
        target: ArrayLike,
        source_weight: ArrayLike | None = None,
        target_weight: ArrayLike | None = None,
    ) -> Self:
        """Do as :meth:`fit` but give no warnings, for a caller that shows ``cautions_`` itself."""
        x0, columns = as_rows(source, "source"), Columns.of(source)
        x1 = columns.rows(target, "target")
        columns = columns if columns.named else Columns.of(target)
        w0 = event_weights(source_weight, len(x0), "source_weight")
        w1 = event_weights(target_weight, len(x1), "target_weight")
        x0, w0, x1, w1 = x0[w0 != 0], w0[w0 != 0], x1[w1 != 0], w1[w1 != 0]
        if min(np.sum(w0 > 0), np.sum(w1 > 0)) < FEWEST_EVENTS:
            raise ValueError(
                f"source and target each need {FEWEST_EVENTS} events of positive weight"
            )
        noisy = "the ratio learned from it is mostly noise"
        doubts = few_events_caution(w0, "source", FEWEST_EFFECTIVE, noisy)
        doubts += few_events_caution(w1, "target", FEWEST_EFFECTIVE, noisy)
        self._columns, self.cautions_ = columns, doubts
        self._coordinates = Coordinates.of(np.concatenate([x0, x1]), self.standardize)
        x0, x1 = map(self._coordinates.transform, (x0, x1))
        rng = np.random.default_rng(self.random_state)
        learner = self._learner(np.concatenate([x0, x1]), rng)
        self._ratio, self.converged_ = self._learn(learner, Weighted(x0, w0), Weighted(x1, w1), rng)
        self.n_features_in_ = len(columns)
        if not self.converged_:
            message = f"{type(self).__name__} did not converge; raise `ridge` or lower `gamma`."
            self.cautions_ += (caution("not-converged", message),)
        return self

    def predict(self, x: ArrayLike) -> Floats:
        """Return the ratio at each row, with both densities normalised to a total weight of 1."""
        check_is_fitted(self, "n_features_in_")
        return self._ratio(self._vectors(x, "x"))

    def _vectors(self, given: ArrayLike, what: str) -> Floats:
        return self._coordinates.transform(self._columns.rows(given, what))

    def _learner(self, x: Floats, rng: np.random.Generator) -> Learner:
        if self.learner is not None:
            if not any(hasattr(self.learner, m) for m in ("predict_proba", "decision_function")):
                raise ValueError(
                    f"learner must be a scikit-learn classifier or None, not {self.learner!r}"
                )
            return ClassifierLearner(self.learner, integer_seed(rng))
        if self.gamma is None:
            gammas = halving_gammas(typical_distance(x, rng)).tolist()
        else:
            gammas = [positive(self.gamma, "gamma")]
        wanted: Any = min(RATIO_LANDMARKS, len(x)) if self.landmarks is None else self.landmarks
        if np.ndim(wanted):
            wanted = self._vectors(wanted, "the landmarks")
        landmarks = resolve_landmarks(wanted, x, "k-means++", gammas[0], rng)
        widths = [(g, nystrom_features(RowKernel("gaussian", g), landmarks, 1e-9)) for g in gammas]
        return KernelLearner(widths, None if self.ridge is None else positive(self.ridge, "ridge"))

    def _learn(
        self, learner: Learner, source: Weighted, target: Weighted, rng: np.random.Generator
    ) -> tuple[Callable[[Floats], Floats], bool]:
        raise NotImplementedError


class SignedRatio(_Ratio):
    """The ratio of two densities whose samples may have negative weights.

    Each sample is split by the sign of its weights into two ordinary densities, p₊ and p₋. Its own
    density is then q = c p₊ + (1 − c) p₋, where c = Σw₊/Σw. A classifier learns the ratio of each
    part of the target to each part of the source, and these *sub-ratios* are combined. With no
    negative weight there is only one, and the result is that of :class:`PlainRatio`.

    The formulas are `plain.signed_mixture` and `plain.four_ratio_mixture`. This class also learns
    the sub-ratios, and keeps their noise from bringing a denominator to zero.

    >>> rng = np.random.default_rng(0)
    >>> source = rng.normal(0, 2.5, 4000)
    >>> target = np.concatenate([rng.normal(0, 2, 4000), rng.normal(0, 0.5, 2000)])
    >>> weights = np.repeat([1, -1], [4000, 2000])
    >>> model = SignedRatio(random_state=0).fit(source, target, target_weight=weights)
    >>> np.sign(model.predict([0.0, 2.0]))
    array([-1.,  1.])

    Parameters
    ----------
    learner : scikit-learn classifier, optional
        Kernel logistic regression by default. Any other classifier is trained on three quarters of
        the events, and its odds are calibrated on the rest.
    method : "mixture" or "revert"
        "mixture" combines sub-ratios as above. "revert" fits one kernel model directly, by the
        REVERT loss, which allows a ratio of either sign.
    fine_tune : None, "coefficients" or "all"
        Whether the two coefficients c, or the kernel models as well, are then adjusted to lower the
        :func:`pare_loss` of the combined ratio.
    pare_labels : (y₀, y₁)
        The class labels of that loss.
    gamma, landmarks, ridge
        The kernel exp(−γ·distance²), its centres (a number, or rows) and the penalty λ. By default
        there are 150 centres, and each sub-ratio takes the γ and λ of highest marginal likelihood.
    standardize : bool
        Whether columns are scaled to unit variance. Extreme values do not set the scale.

    Attributes
    ----------
    coefficients_ : (c₀, c₁)
        The c of the source and of the target, after any fine-tuning.
    converged_ : bool
    cautions_ : tuple of str
        Sentences that name what makes the ratio unreliable: an effective sample size under 50, a
        source whose density comes near zero, or a fit that did not converge.

    References
    ----------
    Drnevich, Jiggins, Katzy and Cranmer, "Neural quasiprobabilistic likelihood ratio estimation
    with negatively weighted data", 2024.
    """

    def __init__(
        self,
        *,
        learner: Any = None,
        method: str = "mixture",
        fine_tune: str | None = None,
        pare_labels: tuple[float, float] = PARE_LABELS,
        gamma: float | None = None,
        landmarks: int | ArrayLike | None = None,
        ridge: float | None = None,
        standardize: bool = True,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.learner = learner
        self.method = method
        self.fine_tune = fine_tune
        self.pare_labels = pare_labels
        self.gamma = gamma
        self.landmarks = landmarks
        self.ridge = ridge
        self.standardize = standardize
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_options(self) -> None:
        choice(self.method, "method", ("mixture", "revert"))
        if self.fine_tune is not None:
            choice(self.fine_tune, "fine_tune", ("coefficients", "all"))
            if self.method == "revert":
                raise ValueError("fine_tune adjusts a mixture; with method='revert' leave it None")
        if self.learner is not None and (self.method == "revert" or self.fine_tune == "all"):
            raise ValueError(
                "method='revert' and fine_tune='all' need the gradients of the kernel learner; "
                "leave learner=None"
            )

    def _learn(
        self, learner: Learner, source: Weighted, target: Weighted, rng: np.random.Generator
    ) -> tuple[Callable[[Floats], Floats], bool]:
        self._check_options()
        margin, doubts = source_margin(learner, source, rng)
        self.cautions_ += doubts
        self.coefficients_ = (source.share, target.share)
        if self.method == "revert" and isinstance(learner, KernelLearner):
            model = learner.fit(*balanced(source, target), revert_loss)
            return _Through(revert_ratio, model), model.converged
        belows, aboves = source.parts(), target.parts()
        pairs = [(below, above) for above in aboves for below in belows]
        models: list[Any] = list(parallel_map(learner.log_ratio, pairs, n_jobs=self.n_jobs))
        parts = tuple(
            tuple(models[i : i + len(belows)]) for i in range(0, len(models), len(belows))
        )
        mixture = Mixture(parts, self.coefficients_, floor=max(margin / 2, 0.01))
        converged = all(model.converged for model in models)
        if self.fine_tune is not None:
            mixture, tuned = mixture.fine_tune(
                source, target, self.pare_labels, parts=self.fine_tune == "all"
            )
            self.coefficients_, converged = mixture.shares, converged and tuned
        return mixture, converged


class PlainRatio(_Ratio):
    """The ordinary estimate of a density ratio: the odds of a classifier trained by cross-entropy.

    With ``weights="signed"`` it trains on the weights as they are, which is right only where the
    target's density is positive. With ``weights="absolute"`` it trains on |w|, and so learns a
    different ratio. The other parameters and the attributes are those of :class:`SignedRatio`.
    `plain.reweight` shows how a classifier's probability becomes these odds.
    """

    def __init__(
        self,
        *,
        weights: str = "signed",
        learner: Any = None,
        gamma: float | None = None,
        landmarks: int | ArrayLike | None = None,
        ridge: float | None = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.weights = weights
        self.learner = learner
        self.gamma = gamma
        self.landmarks = landmarks
        self.ridge = ridge
        self.standardize = standardize
        self.random_state = random_state

    def _learn(
        self, learner: Learner, source: Weighted, target: Weighted, rng: np.random.Generator
    ) -> tuple[Callable[[Floats], Floats], bool]:
        if choice(self.weights, "weights", ("signed", "absolute")) == "absolute":
            source, target = (Weighted(s.x, np.abs(s.w)) for s in (source, target))
        model = learner.log_ratio(source, target)
        return _Through(odds, model), model.converged


class _Through:
    """A model followed by its link function; unlike a closure, it can be pickled."""

    def __init__(self, link: Callable[[Floats], Floats], model: Callable[[Floats], Floats]) -> None:
        self.link, self.model = link, model

    def __call__(self, x: Floats) -> Floats:
        return self.link(self.model(x))
