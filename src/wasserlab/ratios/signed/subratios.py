"""Ordinary, positive ratios of two weighted samples: the parts of a signed one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..._checks import Floats, integer_seed
from ...kernels.feature_map import FeatureMap
from ..solvers.linear import DirectSolver
from ..solvers.newton import Solution, logistic_loss, minimise
from ..weights import effective_size

TRIAL_PENALTY = 0.1  # λn of the trial fits. Their quadratic loss says little of smaller ones.
PENALTIES = TRIAL_PENALTY * 2.0 ** np.arange(15)
RUNAWAY = 15.0  # An |f| beyond this is a classifier chasing negative weights.
HELD_OUT = 0.25
FEWEST_EVENTS = 10  # A part with fewer cannot have a shape of its own learned.
MAX_LOG_RATIO = 30.0


def odds(f: Floats) -> Floats:
    """Return the ratio eᶠ, kept finite."""
    return np.exp(np.clip(f, -MAX_LOG_RATIO, MAX_LOG_RATIO))


@dataclass(frozen=True, eq=False)
class Weighted:
    """Rows and their weights."""

    x: Floats
    w: Floats

    def part(self, sign: int) -> Weighted:
        """Return the rows whose weights have this sign, with |w|."""
        chosen = sign * self.w > 0
        return Weighted(self.x[chosen], sign * self.w[chosen])

    def parts(self) -> list[Weighted]:
        """Return p₊, and p₋ if there is one. A handful of negative events is taken to follow p₊."""
        plus, minus = self.part(+1), self.part(-1)
        if not len(minus.w):
            return [plus]
        return [plus, minus if len(minus.w) >= FEWEST_EVENTS else plus]

    @property
    def share(self) -> float:
        """c = Σw₊/Σw, which is 1 with no negative weights and more with them."""
        return float(self.w[self.w > 0].sum() / self.w.sum())


def balanced(below: Weighted, above: Weighted) -> tuple[Floats, Floats, Floats]:
    """Stack two samples as classes 0 and 1 of equal total weight, and return x, y and w.

    The weights are scaled so that Σw² = Σw. The loss then fluctuates as a log-likelihood does.
    """
    w = np.concatenate([below.w / below.w.sum(), above.w / above.w.sum()])
    y = np.repeat([0.0, 1.0], [len(below.w), len(above.w)])
    return np.concatenate([below.x, above.x]), y, w * (effective_size(w) / w.sum())


@dataclass(frozen=True, eq=False)
class KernelModel:
    """f(x) = β·φ(x) + offset, and the curvature of the loss that chose β."""

    gamma: float
    ridge: float
    features: FeatureMap
    beta: Floats
    hessian: Floats
    converged: bool
    offset: float = 0.0

    def __call__(self, x: Floats) -> Floats:
        return self.features.evaluate(x, self.beta) + self.offset


@dataclass(frozen=True, eq=False)
class KernelLearner:
    """Kernel regression under any loss, on features that all sub-ratios share.

    ``widths`` pairs each γ with its features, widest first. The width, and the ridge unless it is
    given, are chosen by Laplace's approximation of the evidence, so no rows are held out.
    """

    widths: Sequence[tuple[float, FeatureMap]]
    ridge: float | None

    def fit(self, x: Floats, y: Floats, w: Floats, loss: Callable[..., Any]) -> KernelModel:
        """Minimise the ``loss`` of rows with labels y and weights w."""
        width, solver, _ = self._choose(x, y, w, loss)
        return self._model(width, solver, _fit(solver, loss, y, w), w)

    def log_ratio(self, below: Weighted, above: Weighted) -> KernelModel:
        """Learn ln(above/below) by cross-entropy. That calibrates f, but for the ridge's pull on
        its level, which a free offset undoes."""
        x, y, w = balanced(below, above)
        # With negative weights the loss has no lower bound, and the fit that runs away furthest
        # would seem best. So the width is chosen on |w|, and the ridge grows until f is held.
        width, solver, trial = self._choose(x, y, np.abs(w), logistic_loss)
        while True:
            found = _fit(solver, logistic_loss, y, w, start=trial if w.min() >= 0 else None)
            excess = np.abs(found.f).max() / RUNAWAY
            if self.ridge is not None or w.min() >= 0 or excess < 1:
                offset = float(_platt(found.f, y, w, slope=False)[0])
                return replace(self._model(width, solver, found, w), offset=offset)
            solver.penalty *= np.clip(excess, 2, 30)

    def _model(self, width: int, solver: DirectSolver, found: Solution, w: Floats) -> KernelModel:
        gamma, features = self.widths[width]
        ridge = float(solver.penalty / w.sum())
        return KernelModel(gamma, ridge, features, found.beta, solver.hessian, found.converged)

    def _choose(
        self, x: Floats, y: Floats, w: Floats, loss: Callable[..., Any]
    ) -> tuple[int, DirectSolver, Solution | None]:
        """Narrow the kernel until the evidence falls.

        Return the best width, its solver with the best penalty, and its trial fit if one was made.
        """
        penalties = PENALTIES if self.ridge is None else np.array([self.ridge * w.sum()])
        trial, lowest = float(penalties[0]), np.inf
        for width, (_, features) in enumerate(self.widths):
            solver = DirectSolver(x, features, trial)
            if len(penalties) == len(self.widths) == 1:
                return width, solver, None
            found = _fit(solver, loss, y, w)
            # Near its minimum the loss is quadratic, so one fit gives the evidence at every penalty.
            curvatures, axes = np.linalg.eigh(solver.hessian)
            scores = (curvatures * (found.beta @ axes)) ** 2
            others = np.maximum(curvatures - trial, 0) + penalties[:, None]
            terms = scores / curvatures - scores / others + np.log(others / penalties[:, None])
            costs = found.objective + terms.sum(axis=1) / 2
            if costs.min() > lowest + 1:
                break
            if width == 0 or costs.min() < lowest:
                solver.penalty = float(penalties[costs.argmin()])
                best, lowest = (width, solver, found), costs.min()
        return best


def _fit(
    solver: DirectSolver,
    loss: Callable[..., Any],
    y: Floats,
    w: Floats,
    start: Solution | None = None,
) -> Solution:
    f, beta = (np.zeros(len(y)), None) if start is None else (start.f, start.beta)
    return minimise(solver, partial(loss, y=y, w=w), f, steps=None, tolerance=0.05, beta=beta)


class _Dense:
    """A linear model small enough to hold."""

    penalty = 1e-6

    def __init__(self, columns: Floats) -> None:
        self.columns = columns

    def matvec(self, beta: Floats) -> Floats:
        return self.columns @ beta

    def rmatvec(self, per_row: Floats) -> Floats:
        return per_row @ self.columns

    def solve(self, gradient: Floats, curvature: Floats) -> Floats:
        hessian = (self.columns.T * curvature) @ self.columns
        step = np.linalg.solve(hessian + self.penalty * np.eye(len(gradient)), gradient)
        return np.asarray(step, dtype=np.float64)


def _platt(score: Floats, y: Floats, w: Floats, *, slope: bool) -> Floats:
    """Return the a, or (a, b), for which a + score, or a + b·score, are the best log-odds."""
    columns = np.column_stack([np.ones_like(score), score][: 1 + slope])
    start = np.zeros_like(score) if slope else score
    loss = partial(logistic_loss, y=y, w=w)
    return minimise(_Dense(columns), loss, start, steps=None, tolerance=1e-6).beta


@dataclass(frozen=True, eq=False)
class ClassifierModel:
    """f(x) = offset + slope × the log-odds of a fitted scikit-learn classifier."""

    classifier: Any
    offset: float = 0.0
    slope: float = 1.0
    converged = True  # A classifier that does not converge warns for itself.

    def __call__(self, x: Floats) -> Floats:
        if hasattr(self.classifier, "decision_function"):
            score = self.classifier.decision_function(x)
        else:
            score = logit(np.clip(self.classifier.predict_proba(x)[:, 1], 1e-6, 1 - 1e-6))
        return self.offset + self.slope * score


@dataclass(frozen=True, eq=False)
class ClassifierLearner:
    """Any scikit-learn classifier, calibrated by Platt's method on rows that it has not seen."""

    classifier: Any
    seed: int

    def log_ratio(self, below: Weighted, above: Weighted) -> ClassifierModel:
        """Learn ln(above/below)."""
        rng = np.random.default_rng(self.seed)
        x, y, w = balanced(below, above)
        held = np.zeros(len(x), dtype=bool)
        for label in (0, 1):
            rows = np.flatnonzero(y == label)
            held[rng.choice(rows, int(np.ceil(HELD_OUT * len(rows))), replace=False)] = True
        model = ClassifierModel(self._train(x[~held], y[~held], w[~held], rng))
        _, y_held, w_held = balanced(
            *(Weighted(x[rows], w[rows]) for rows in (held & (y == 0), held & (y == 1)))
        )
        offset, slope = _platt(model(x[held]), y_held, w_held, slope=True)
        return replace(model, offset=float(offset), slope=float(slope))

    def _train(self, x: Floats, y: Floats, w: Floats, rng: np.random.Generator) -> Any:
        classifier = clone(self.classifier)
        unseeded = [
            name
            for name, value in classifier.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        classifier.set_params(**dict.fromkeys(unseeded, integer_seed(rng)))
        if has_fit_parameter(classifier, "sample_weight"):
            return classifier.fit(x, y.astype(int), sample_weight=w / np.abs(w).mean())
        if w.min() < 0:
            raise ValueError(
                f"{type(classifier).__name__} takes no sample_weight, so it cannot be trained on "
                "signed weights; use weights='absolute' or another learner"
            )
        # Calibration restores the balance of the classes, so only unequal weights need resampling.
        if any(np.ptp(w[y == label]) for label in (0, 1)):
            drawn = rng.choice(len(x), len(x), p=w / w.sum())
            x, y = x[drawn], y[drawn]
        return classifier.fit(x, y.astype(int))


Learner = KernelLearner | ClassifierLearner
