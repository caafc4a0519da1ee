"""Falkon: kernel ridge and kernel logistic regression for more rows than a Gram matrix can hold.

Both fit f(x) = Σ_j α_j k(x, c_j) on M landmarks c_j by minimising (1/n) Σ_i w_i ℓ(f(x_i), y_i)
+ (λ/2)‖f‖². See Rudi, Carratino and Rosasco, "FALKON: an optimal large scale kernel method" (2017),
and Meanti, Carratino, Rosasco and Rudi, "Kernel methods through the roof" (2020).
"""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import Floats, Seed, choice, count, positive
from .._columns import Columns, default_names
from ..kernels.bandwidth import typical_distance
from .solvers.basis import resolve_landmarks
from .solvers.device import named_device
from .solvers.kernel_matrix import KernelMatrix, RowKernel
from .solvers.linear import DirectSolver, FalkonSolver, sketch_rows
from .solvers.newton import MAX_STEPS, logistic_loss, minimise
from .weights import event_weights

Solver = DirectSolver | FalkonSolver

_CHECKED_ROWS = 2000


class _Falkon(BaseEstimator):
    def __init__(
        self,
        *,
        kernel: str = "gaussian",
        gamma: float | None = None,
        degree: int = 3,
        ridge: float = 1e-6,
        landmarks: int | ArrayLike | None = None,
        landmark_method: str = "uniform",
        solver: str = "falkon",
        tol: float = 1e-5,
        max_iter: int = 500,
        dtype: str = "float64",
        device: str = "cpu",
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.ridge = ridge
        self.landmarks = landmarks
        self.landmark_method = landmark_method
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.dtype = dtype
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, x: Floats, y: Floats, weights: ArrayLike | None) -> Self:
        given = None if weights is None else np.asarray(weights)
        w = event_weights(given, len(x), "sample_weight", refuse="Falkon")
        solver, projection = self._solver(x)
        beta, steps, failure = self._minimise(solver, y, w)
        self._alpha, self.converged_ = projection @ beta, not failure
        self.dtype_, self.residuals_ = solver.dtype, np.array(solver.residuals)
        self.n_iter_ = len(self.residuals_) or steps
        if self.dtype_ != self.dtype:
            message = (
                "float32 is too coarse for these landmarks and this ridge, so float64 was used"
            )
            warnings.warn(message, stacklevel=3)
        if failure:
            message = f"Falkon did not converge in {failure}; raise `max_iter`, `tol` or `ridge`"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _minimise(self, solver: Solver, y: Floats, w: Floats) -> tuple[Floats, int, str]:
        """Return β, the number of Newton steps, and the limit that was hit, if one was."""
        raise NotImplementedError

    def _solver(self, x: Floats) -> tuple[Solver, Floats]:
        """Choose the kernel and the landmarks; return a solver, and the matrix that maps β to α."""
        penalty = positive(self.ridge, "ridge") * len(x)
        positive(self.tol, "tol")
        count(self.max_iter, "max_iter")
        choice(self.solver, "solver", ("falkon", "cg", "direct"))
        choice(self.dtype, "dtype", ("float64", "float32"))
        device, rng = named_device(self.device), np.random.default_rng(self.random_state)
        if self.solver == "direct" and (self.device, self.dtype) != ("cpu", "float64"):
            raise ValueError("solver='direct' runs only in float64 on the CPU; use solver='falkon'")
        if self.gamma is not None:
            self.gamma_ = positive(self.gamma, "gamma")
        else:
            self.gamma_ = 2 / typical_distance(x, rng) ** 2 if self.kernel == "gaussian" else 1.0
        self._kernel = RowKernel(self.kernel, self.gamma_, self.degree)
        default = min(len(x), max(100, int(2 * np.sqrt(len(x)))))
        wanted: Any = default if self.landmarks is None else self.landmarks
        if np.ndim(wanted):
            wanted = self._columns().rows(wanted, "the landmarks")
        self.landmarks_ = resolve_landmarks(wanted, x, self.landmark_method, self.gamma_, rng)
        features = device.for_matrices(len(self.landmarks_)).features(self._kernel, self.landmarks_)
        self._centres = features.centres
        if self.solver == "direct":
            return DirectSolver(x, features, penalty), features.projection
        solver = FalkonSolver(
            x,
            self._kernel,
            features,
            penalty,
            partial(sketch_rows, x, self.landmarks_, rng) if self.solver == "falkon" else None,
            device=device,
            dtype=self.dtype,
            tolerance=self.tol,
            max_iterations=self.max_iter,
            n_jobs=self.n_jobs,
        )
        return solver, features.projection

    def _values(self, x: Floats) -> Floats:
        matrix = KernelMatrix(
            self._kernel, x, self._centres, named_device(self.device), self.n_jobs
        )
        return matrix.matvec(self._alpha)

    def _columns(self) -> Columns:
        names = getattr(self, "feature_names_in_", default_names(self.n_features_in_))
        return Columns(tuple(names))

    def _evaluate(self, X: Any) -> Floats:
        check_is_fitted(self, "converged_")
        if hasattr(X, "columns") and (order := self._columns().order(X, "X")):
            X = X[[X.columns[j] for j in order]]
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return self._values(x)


class FalkonRegressor(RegressorMixin, _Falkon):
    """Kernel ridge regression on M landmarks, for more rows than a Gram matrix can hold.

    It solves (K_nMᵀ K_nM + λn K_MM) α = K_nMᵀ y, where K_nM is the kernel between the n rows and
    the landmarks, and K_MM that among the landmarks. Columns are used in their own units, and those
    of a data frame are matched by name. It adds to `plain.falkon` weights, a stopping rule, stable
    Cholesky factors, and rows in blocks, so that K_nM is never held whole.

    >>> x = np.linspace(0, 6, 2000)[:, None]
    >>> model = FalkonRegressor(gamma=1.0, landmarks=40, random_state=0).fit(x, np.sin(x[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])

    Parameters
    ----------
    kernel : "gaussian", "linear" or "polynomial"
        exp(−γ‖x − y‖²), x·y or (γ x·y + 1)^degree. There is no separate intercept.
    gamma : float, optional
        By default the Gaussian's width is half the 90th percentile of distances between rows, and
        the polynomial's γ is 1.
    ridge : float
        The penalty λ. scikit-learn's ``KernelRidge`` calls λn ``alpha``.
    landmarks : int or (M, d) array, optional
        How many centres, or the centres themselves. By default 2√n, and at least 100.
    landmark_method : "uniform", "k-means++", "lloyd" or "cholesky"
        The preconditioner works best with uniform ones, which follow the density of the rows.
    solver : "falkon", "cg" or "direct"
        Conjugate gradients with or without the preconditioner, or the M × M system itself.
    tol, max_iter
        Conjugate gradients stop at this relative residual, or after this many iterations. For the
        classifier, ``tol`` is that of the whole fit, and ``max_iter`` holds for each Newton step.
    dtype : "float64" or "float32"
        The precision of the iterations. Float32 is faster, and its answer is refined until it meets
        ``tol`` in float64. If float32 is too coarse for that, as it tends to be in few columns,
        float64 is used and a warning says so.
    device : "cpu", "cuda" or "torch"
        Where to fit and predict: with NumPy, or with PyTorch on a GPU or on the CPU. A fitted model
        holds only NumPy arrays, so ``set_params(device="cpu")`` lets it predict on any machine.

    Attributes
    ----------
    gamma_, landmarks_, dtype_, converged_
        The γ, the centres and the precision that were used, and whether the solver reached ``tol``.
    n_iter_, residuals_
        The number of conjugate-gradient iterations, and the relative residual after each.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit n rows of ``X`` to n numbers ``y``."""
        x, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        values = values.astype(np.float64)
        self._fit(x, values, sample_weight)
        spread, some = values.std(), slice(None, None, 1 + len(x) // _CHECKED_ROWS)
        offset = abs(values.mean()) > 10 * spread > 0
        if offset and np.mean((self._values(x[some]) - values[some]) ** 2) > spread**2:
            warnings.warn(
                "the fit is worse than a constant, because the targets lie far from zero and there is "
                "no intercept; subtract their mean first",
                stacklevel=2,
            )
        return self

    def _minimise(self, solver: Solver, y: Floats, w: Floats) -> tuple[Floats, int, str]:
        beta = solver.least_squares(y, w)
        return beta, 1, "" if solver.converged else f"max_iter={self.max_iter} iterations"

    def predict(self, X: ArrayLike) -> Floats:
        """Return f at each row."""
        return self._evaluate(X)


class FalkonClassifier(ClassifierMixin, _Falkon):
    """Weighted kernel logistic regression of two classes, by Newton steps that Falkon solves.

    It takes the parameters of :class:`FalkonRegressor`. ``decision_function`` estimates the log of
    the second class's weighted density over the first's. It adds to `plain.logistic_fit` a line
    search and a stopping rule.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit n rows of ``X`` to n labels ``y`` of two kinds."""
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes; "
                "give two, or wrap this in OneVsRestClassifier"
            )
        return self._fit(x, codes.astype(np.float64), sample_weight)

    def _minimise(self, solver: Solver, y: Floats, w: Floats) -> tuple[Floats, int, str]:
        loss, tolerance = partial(logistic_loss, y=y, w=w), self.tol**2 * w.sum()
        found = minimise(solver, loss, np.zeros(len(y)), steps=None, tolerance=tolerance)
        return found.beta, found.steps, "" if found.converged else f"{MAX_STEPS} Newton steps"

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the log-odds f of the second class at each row."""
        return self._evaluate(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each class at each row."""
        return expit(np.outer(self._evaluate(X), [-1, 1]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likelier class at each row."""
        second = self._evaluate(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
