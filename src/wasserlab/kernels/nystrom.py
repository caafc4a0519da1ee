"""Nyström features: vectors whose inner products approximate a kernel, from a few landmarks."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import Floats, Ints, Seed, as_rows, choice
from .._columns import Columns
from ..clouds import Cloud, Clouds, as_clouds
from .gram import as_symmetric, spectrum
from .landmark_sets import LandmarkChooser
from .landmarks import LANDMARK_METHODS


def _are_clouds(data: Any) -> bool:
    """Tell clouds, in any accepted form, from a table of vectors."""
    if isinstance(data, list | tuple) and data:
        return isinstance(data[0], Cloud) or np.ndim(data[0]) == 2
    return isinstance(data, Clouds | Cloud) or getattr(data, "ndim", 2) == 3


class Nystroem(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn clouds or rows into M features each, whose inner products approximate a kernel.

    Only the kernel values to M chosen items, the landmarks, are computed. If A holds the values
    among the landmarks and B those from all items to them, the features Φ give ΦΦᵀ = B A⁺ Bᵀ.
    This is `wasserlab.plain.nystrom_features`, to which it adds the choice of landmarks, kernels
    between clouds, and a check for negative eigenvalues.

    Parameters
    ----------
    landmarks : int, optional
        The number M of landmarks. By default 128, or the number of items if that is less.
    kernel : "gaussian", "precomputed" or a kernel from :func:`make_kernel`
        "gaussian" is exp(−γ‖x − y‖²) on vectors and exp(−γ SW₂²) on clouds. With "precomputed",
        ``fit`` takes a Gram matrix and ``transform`` the kernel from new items to the fitted ones.
    method : {"lloyd", "uniform", "k-means++", "cholesky", "medoids"}
        How landmarks are chosen. "lloyd" uses k-means centroids, which for clouds are found in the
        :class:`QuantileEmbedding`. "medoids" uses the item nearest each centroid, and so does
        "lloyd" with any kernel but "gaussian". See :func:`choose_landmarks` for the others.
    gamma, slices
        For the "gaussian" kernel. γ defaults to 1/(2·median distance²).
    indefinite : {"raise", "clip"}
        No features can reproduce a negative eigenvalue, which exact, entropic and unbiased kernels
        can have. "clip" drops those directions.

    Attributes
    ----------
    indices_ : the landmarks' positions in the fitted data; for centroids, of the nearest items.
    gamma_ : the γ used by the "gaussian" kernel.

    References
    ----------
    Williams and Seeger, "Using the Nyström Method to Speed Up Kernel Machines", 2001.
    """

    indices_: Ints
    gamma_: float
    landmarks_: Any

    def __init__(
        self,
        landmarks: int | None = None,
        *,
        kernel: Any = "gaussian",
        method: str = "lloyd",
        gamma: float | None = None,
        slices: int | None = None,
        indefinite: str = "raise",
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.landmarks = landmarks
        self.kernel = kernel
        self.method = method
        self.gamma = gamma
        self.slices = slices
        self.indefinite = indefinite
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, data: Any, y: None = None) -> Self:
        """Choose landmarks among clouds, rows of an (n, d) array, or rows of a Gram matrix."""
        choice(self.method, "method", (*LANDMARK_METHODS, "medoids"))
        if not hasattr(self.kernel, "gram"):
            choice(self.kernel, "kernel", ("gaussian", "precomputed"))
        rng = np.random.default_rng(self.random_state)
        chooser = LandmarkChooser(self.landmarks, self.method, self.gamma, rng)
        if self.kernel == "precomputed":
            gram = as_symmetric(data, "the Gram matrix")
            chosen, self.n_features_in_ = chooser.in_gram(gram, self.indefinite), len(gram)
        elif self.kernel != "gaussian" or _are_clouds(data):
            chosen = chooser.among_clouds(as_clouds(data), self.kernel, self.slices, self.n_jobs)
        else:
            rows = as_rows(data, "data")
            chosen, self.n_features_in_ = chooser.among_rows(rows, Columns.of(data)), rows.shape[1]
        for name, value in chosen.attributes.items():
            setattr(self, name, value)
        self._kernel_to, self._n_features_out = chosen.kernel_to, len(chosen.among)
        values, vectors = spectrum(chosen.among, self.indefinite)
        kept = values > 1e-12 * values[-1]
        self.whitening_ = (vectors[:, kept] / np.sqrt(values[kept])) @ vectors[:, kept].T
        return self

    def transform(self, data: Any) -> Floats:
        """Return features of shape (len(data), M), for the fitted items or new ones."""
        check_is_fitted(self)
        return self._kernel_to(data) @ self.whitening_
