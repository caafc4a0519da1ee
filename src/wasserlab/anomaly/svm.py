"""Anomalies as items outside a smooth boundary around the bulk."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.svm import OneClassSVM

from .._checks import Floats, Ints, Seed, positive
from .._remarks import Remarks, caution
from ..clouds import Clouds
from ..kernels.bandwidth import gamma_sample, local_gamma
from ..kernels.gram import check_gram
from ..kernels.nystrom import Nystroem
from ..transport.directions import make_directions
from ..transport.sliced import sliced_distances
from .base import Detector
from .items import as_items
from .smo import solve_on_features

EXACT_KERNEL_UP_TO = 5000
LANDMARKS_AT_SCALE = 256
_TOLERANCE = 1e-6
_OUT_OF_REACH = 1e-12  # A score cannot resolve a kernel sum below this share of ρ.


class OneClassMeasureSVM(Detector):
    """A one-class support vector machine on the kernel k = exp(−γ SW₂²).

    It minimises ½ αᵀKα subject to 0 ≤ α_i ≤ 1/(νn) and Σα_i = 1. The score of a cloud μ is
    ρ − Σ_i α_i k(μ, μ_i), which is above zero outside the boundary. A fitted cloud is scored
    without its own term, as a new one would be. With that term, every cloud on the boundary would
    tie at zero, and a narrow kernel puts most of the anomalies there.

    To `wasserlab.plain.svm_weights` it adds a faster solver, a default γ, landmarks and p-values.

    Parameters
    ----------
    nu : float, optional
        ν, about the share of the fitted items that lie outside the boundary. By default
        0.1, or 1/n for fewer than ten items.
    gamma : float, optional
        A larger γ makes the kernel narrower. By default 1/r², where 5% of all pairs lie within
        r of each other.
    landmarks : int, optional
        Work on Nyström features from this many random items. By default the kernel is exact up to
        5,000 items, and 256 landmarks are used above that.
    metric, slices, match_sizes
        As in :class:`KnnLPE`.
    indefinite : {"raise", "clip"}
        What to do when precomputed distances, such as exact W₂, give a negative eigenvalue.

    Attributes
    ----------
    anomaly_scores_, alpha_ : one value for each fitted item.
    nu_, gamma_, landmarks_, approximate_, match_sizes_ : the settings that were used.
    offset_ : 0, the value of ``score_samples`` on the boundary.
    converged_ : whether the solver met its tolerance.
    cautions_ : sentences on whatever in the fit could change the result.

    References
    ----------
    Schölkopf et al., "Estimating the Support of a High-Dimensional Distribution", 2001. Muandet and
    Schölkopf, "One-Class Support Measure Machines for Group Anomaly Detection", 2013.
    """

    def __init__(
        self,
        *,
        nu: float | None = None,
        gamma: float | None = None,
        landmarks: int | None = None,
        metric: str = "sliced",
        slices: int | None = None,
        indefinite: str = "raise",
        match_sizes: bool | None = None,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.nu = nu
        self.gamma = gamma
        self.landmarks = landmarks
        self.metric = metric
        self.slices = slices
        self.indefinite = indefinite
        self.match_sizes = match_sizes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, clouds: Any, y: None = None, *, subjects: ArrayLike | None = None) -> Self:
        """Find the boundary. ``y`` is ignored.

        ``subjects`` gives each item's person. Items are then scored without the others of their
        own subject, and a subject counts as one reference in a p-value.
        """
        sample, form = as_items(clouds, self.metric)
        n = len(sample)
        self.nu_ = max(0.1, 1 / n) if self.nu is None else _check_nu(self.nu, n)
        self.landmarks_ = self.landmarks
        if self.landmarks is None and n > EXACT_KERNEL_UP_TO:
            self.landmarks_ = LANDMARKS_AT_SCALE
        self.approximate_ = self.landmarks_ is not None
        rng = np.random.default_rng(self.random_state)
        if isinstance(sample, Clouds):
            self._directions = make_directions(sample.dim, self.slices, random_state=rng)
        self.gamma_ = self._choose_gamma(sample, rng)
        fit = self._fit_features if self.approximate_ else self._fit_exact
        self.alpha_, closeness = fit(sample, rng)
        self._support = None if self.metric == "precomputed" else sample[self.alpha_ > 0]
        # At the optimum, items with α below the cap lie on or inside the boundary.
        inside = self.alpha_ < (1 - 1e-9) / (self.nu_ * n)
        self._rho = closeness[inside].min(initial=closeness.max())
        self.anomaly_scores_, self.offset_ = self._rho - (closeness - self.alpha_), 0.0
        self._begin_calibration(sample, form, rng, subjects)
        if subjects is not None:
            self.anomaly_scores_ = self._held_out(sample, self._calibration.originals)
        return self

    @property
    def cautions_(self) -> Remarks:
        """Sentences on whatever in the fit could change the scores or the p-values."""
        cautions = super().cautions_
        tied = np.mean(self._rho - self.anomaly_scores_ <= _OUT_OF_REACH * self._rho)
        if tied > 0.05 + 1 / len(self.alpha_):
            cautions += (
                caution(
                    "tied-scores",
                    f"The kernel is so narrow that {tied:.0%} of the fitted items are out of reach of "
                    "all others. They tie at the highest score, so no p-value can be smaller than that "
                    "share; lower `gamma`, or use k-NN.",
                ),
            )
        if not self.converged_:
            cautions += (
                caution("not-converged", "The SVM's solver did not converge; try another `gamma`."),
            )
        return cautions

    def _score(self, items: Any) -> Floats:
        if self.approximate_:
            return self._rho - self._features(items) @ self._normal
        return self._rho - self._to_support(items) @ self.alpha_[self.alpha_ > 0]

    def _held_out(self, stand_ins: Any, originals: Ints) -> Floats:
        if stand_ins is None:  # The kernel between copies is 1.
            return (
                self.anomaly_scores_ + np.bincount(originals, self.alpha_)[originals] - self.alpha_
            )
        support = self.alpha_ > 0
        alpha, owners = self.alpha_[support], originals[support]
        if not self.approximate_:
            return (
                self._rho - (self._to_support(stand_ins) * (originals[:, None] != owners)) @ alpha
            )
        features = self._features(stand_ins)
        own = np.zeros_like(features)
        np.add.at(
            own,
            owners,
            alpha[:, None]
            * self._features(stand_ins[support] if self._support is None else self._support),
        )
        return self._rho - np.einsum("ij,ij->i", features, self._normal - own[originals])

    def _squared(self, scores: Floats) -> Floats:
        return -np.log(np.maximum(self._rho - scores, _OUT_OF_REACH * self._rho))

    def _squared_at(self, squares: Floats) -> Floats:
        return self._squared(self._rho - np.exp(-self.gamma_ * squares) @ self.alpha_)

    def _features(self, items: Any) -> Floats:
        return self._nystroem.transform(
            self._kernel(items) if self.metric == "precomputed" else items
        )

    def _to_support(self, items: Any) -> Floats:
        if self.metric == "precomputed":
            return self._kernel(items[:, self.alpha_ > 0])
        return self._kernel(self._distances(items, self._support))

    def _kernel(self, distances: Floats) -> Floats:
        return np.exp(-self.gamma_ * distances**2)

    def _choose_gamma(self, sample: Any, rng: np.random.Generator) -> float:
        if self.gamma is not None:
            return positive(self.gamma, "gamma")
        some = gamma_sample(len(sample), rng)
        if self.metric == "precomputed":
            return local_gamma(sample[np.ix_(some, some)])
        return local_gamma(self._distances(sample[some]))

    def _distances(self, data: Any, other: Any = None) -> Floats:
        if self.metric == "sliced":
            return sliced_distances(data, other, directions=self._directions, n_jobs=self.n_jobs)
        return cdist(data, data if other is None else other)

    def _fit_exact(self, sample: Any, rng: np.random.Generator) -> tuple[Floats, Floats]:
        distances = sample if self.metric == "precomputed" else self._distances(sample)
        gram = self._kernel(distances)
        convex = check_gram(gram, indefinite=self.indefinite) if distances is sample else gram
        tolerance = _TOLERANCE * self.nu_ * len(gram) * max(np.ptp(gram), 1e-6)
        solver = OneClassSVM(kernel="precomputed", nu=self.nu_, tol=tolerance).fit(convex)
        alpha = np.zeros(len(gram))
        alpha[solver.support_] = solver.dual_coef_[0] / solver.dual_coef_.sum()
        self.converged_ = solver.fit_status_ == 0
        return alpha, gram @ alpha

    def _fit_features(self, sample: Any, rng: np.random.Generator) -> tuple[Floats, Floats]:
        precomputed = self.metric == "precomputed"
        self._nystroem = Nystroem(
            self.landmarks_,
            kernel="precomputed" if precomputed else "gaussian",
            # Centroids lean towards the fitted items, which makes new items' p-values too small.
            method="uniform",
            gamma=self.gamma_,
            slices=self.slices,
            indefinite=self.indefinite,
            random_state=rng,
            n_jobs=self.n_jobs,
        ).set_output(transform="default")
        features = self._nystroem.fit_transform(self._kernel(sample) if precomputed else sample)
        alpha, closeness, self.converged_ = solve_on_features(features, self.nu_)
        self._normal = alpha @ features
        return alpha, closeness


def _check_nu(nu: float, n: int) -> float:
    if not positive(nu, "nu") < 1:
        raise ValueError(f"nu is a share of the sample and must be below 1, not {nu!r}")
    if nu * n < 1 - 1e-9:
        raise ValueError(
            f"nu={nu:g} leaves less than one of the {n} items outside the boundary; "
            f"use nu of at least {1 / n:.3g}, or leave it unset"
        )
    return float(nu)
