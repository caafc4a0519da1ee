"""Choose a few vectors to stand for many.

"uniform" is the cheapest. "k-means++" spreads landmarks out, "cholesky" puts them where the kernel
is still badly approximated, and "lloyd" moves them to the centroids of their Voronoi cells.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans, kmeans_plusplus

from .._checks import Floats, Ints, Seed, affordable, as_rows, choice, count, integer_seed, positive
from .._scale import pulled_in
from ..parallel import blocks
from .bandwidth import SAMPLE_FOR_GAMMA, median_gamma, row_distances
from .gaussian import gaussian_gram, squared_distances

LANDMARK_METHODS = ("uniform", "k-means++", "lloyd", "cholesky")
# Landmarks are chosen within a random sample of this many rows, or of 20 a landmark if that is more.
SAMPLE_ROWS = 20_000
LLOYD_STEPS = 30  # Later steps hardly lower a kernel's approximation error.


def check_landmarks(landmarks: int, n: int) -> int:
    """Return the number of landmarks if it fits in memory and among n items."""
    m = count(landmarks, "landmarks")
    affordable(3 * m * m, f"the kernel matrices of {m:,} landmarks", "use fewer landmarks")
    if m > n:
        raise ValueError(f"{m:,} landmarks cannot be chosen among {n:,} items; use at most {n:,}")
    return m


def choose_landmarks(
    x: ArrayLike,
    k: int,
    *,
    method: str = "lloyd",
    gamma: float | None = None,
    random_state: Seed = None,
) -> Floats:
    """Return k landmarks, of shape (k, d), for the rows of ``x``.

    All methods but "lloyd" return rows of ``x``. Only "cholesky" uses ``gamma``, which defaults to
    1/(2·median distance²). For clouds, use :class:`Nystroem`, or embed them first.

    "k-means++" is `wasserlab.plain.kmeans_plus_plus`, but keeps the best of several draws at each
    turn. Among many rows, the landmarks are chosen within a random sample.

    References
    ----------
    Arthur and Vassilvitskii, "k-means++: The Advantages of Careful Seeding", 2007. Chen, Epperly,
    Tropp and Webber, "Randomly pivoted Cholesky", 2022.
    """
    rows, rng = as_rows(x, "x"), np.random.default_rng(random_state)
    if choice(method, "method", LANDMARK_METHODS) != "lloyd":
        return rows[_among_rows(rows, k, method, gamma, rng)]
    sample = rows[_sample(len(rows), check_landmarks(k, len(rows)), rng)]
    return lloyd(sample, sample[_spread_out(sample, k, rng)], LLOYD_STEPS)[0]


def landmark_indices(
    x: ArrayLike,
    k: int,
    *,
    method: str = "lloyd",
    gamma: float | None = None,
    random_state: Seed = None,
) -> Ints:
    """Return the rows of ``x`` to use as landmarks; "lloyd" gives the row nearest each centroid."""
    rows, rng = as_rows(x, "x"), np.random.default_rng(random_state)
    if choice(method, "method", LANDMARK_METHODS) == "lloyd":
        centroids = choose_landmarks(rows, k, random_state=rng)
        return nearest_landmark(centroids, rows)[0]
    return _among_rows(rows, k, method, gamma, rng)


def _among_rows(
    rows: Floats, k: int, method: str, gamma: float | None, rng: np.random.Generator
) -> Ints:
    sample = _sample(len(rows), check_landmarks(k, len(rows)), rng)
    if method == "uniform":
        return sample[:k]
    rows = rows[sample]
    if method == "k-means++":
        return sample[_spread_out(rows, k, rng)]
    if gamma is None:
        gamma = median_gamma(row_distances(rows[:SAMPLE_FOR_GAMMA]))
    width = positive(gamma, "gamma")
    ones = np.ones(len(rows))
    return sample[
        cholesky_pivots(lambda i: gaussian_gram(rows, rows[[i]], width)[:, 0], ones, k, rng)
    ]


def cholesky_pivots(
    column: Callable[[int], Floats], diagonal: Floats, k: int, rng: np.random.Generator
) -> Ints:
    """Draw k pivots, each in proportion to the diagonal that the earlier ones leave unexplained."""
    affordable(k * len(diagonal), f"pivoting on {k:,} landmarks", "use fewer landmarks")
    factor, left = np.zeros((k, len(diagonal))), diagonal.copy()
    unused = np.ones(len(diagonal), dtype=bool)
    floor = 1e-12 * diagonal.max()  # Once the matrix is explained, the draws become uniform.
    pivots = np.empty(k, dtype=np.int64)
    for step in range(k):
        chances = np.maximum(left, floor) * unused
        pivot = pivots[step] = int(rng.choice(len(left), p=chances / chances.sum()))
        unused[pivot] = False
        if left[pivot] > floor:
            explained = factor[:step, pivot] @ factor[:step]
            factor[step] = (column(pivot) - explained) / np.sqrt(left[pivot])
            left -= factor[step] ** 2
    return pivots


def nearest_landmark(x: Floats, landmarks: Floats) -> tuple[Ints, Floats]:
    """Return each row's Voronoi cell, and its squared distance to that cell's landmark."""
    cells = np.concatenate(
        [
            squared_distances(x[rows], landmarks).argmin(axis=1)
            for rows in blocks(len(x), max(1, 2**18 // len(landmarks)))
        ]
    )
    return cells, ((x - landmarks[cells]) ** 2).sum(axis=1)


def lloyd(
    x: Floats, start: Floats, steps: int, weights: Floats | None = None
) -> tuple[Floats, bool]:
    """Move landmarks to their cells' centroids up to ``steps`` times; say whether they settled."""
    # KMeans expands its squared distances and measures its tolerance against the variance, so it
    # must not see a far row where that row really is.
    both, origin, far = pulled_in(np.concatenate([x, start]))
    if len(np.unique(both[len(x) :], axis=0)) < len(start):
        return start, True  # k-means++ repeats a row only when it has taken every distinct one.
    tol = 1e-6 * (both[~far].var(axis=0).sum() / both.var(axis=0).sum() if far.any() else 1)
    means = KMeans(len(start), init=both[len(x) :], n_init=1, max_iter=steps, tol=tol)
    means.fit(both[: len(x)], sample_weight=weights)
    centroids = means.cluster_centers_ + origin
    for cell in np.unique(means.labels_[far[: len(x)]]):
        own = means.labels_ == cell
        centroids[cell] = np.average(x[own], 0, None if weights is None else weights[own])
    return centroids, means.n_iter_ < steps


def _spread_out(x: Floats, k: int, rng: np.random.Generator) -> Ints:
    return kmeans_plusplus(pulled_in(x)[0], k, random_state=integer_seed(rng))[1]


def _sample(n: int, k: int, rng: np.random.Generator) -> Ints:
    return rng.choice(n, min(n, max(SAMPLE_ROWS, 20 * k)), replace=False)
