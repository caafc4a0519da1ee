"""Estimate the sliced Wasserstein kernel exp(−γ SW₂²) of one pair of clouds, once or many times.

The plug-in estimator exponentiates the mean cost of the slices, and is too high on average
(Jensen's inequality). The unbiased one feeds the slices to the series of :mod:`.series`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats, Ints, Seed, choice, count, positive
from ..clouds import Cloud, CloudLike, as_pair
from ..parallel import blocks
from ..transport.directions import MAX_SLICES, SCHEMES, direction_sets, even_split
from ..transport.gaussians import Gaussian
from ..transport.line import costs_along, slice_costs
from ..transport.support import on_support
from .series import Series, sum_series

ESTIMATORS = ("unbiased", "plug-in")
CENTRE_SLICES = 64  # Directions of the Gaussian centre's quadrature; no data is sorted for them.
SETS = 4  # Fewer would give no error bar, and more would waste the structure within a set.
_PILOTS = 4
_MOST_TERMS = 256  # The series costs the square of this.
_NUMBERS_A_BLOCK = 2**19


@dataclass(frozen=True)
class KernelEstimate:
    """An estimate, its standard error (infinite from a single slice), and the slices it took."""

    value: float
    stderr: float
    slices_used: int


@dataclass(frozen=True, eq=False)
class KernelTrials:
    """Independent estimates, as arrays with one entry a trial."""

    values: Floats
    stderrs: Floats
    slices_used: Ints


def sliced_kernel(
    a: CloudLike,
    b: CloudLike,
    *,
    gamma: float = 1.0,
    slices: int = 50,
    estimator: str = "unbiased",
    directions: str | ArrayLike = "auto",
    series: Series | None = None,
    random_state: Seed = None,
) -> KernelEstimate:
    """Estimate exp(−γ SW₂²) between two clouds, each a ``Cloud`` or an (n, d) array.

    To `wasserlab.plain.truncated_series` this adds what makes the series quiet: a centre, fixed
    first terms, the mean of all products, and evenly spread directions.

    Parameters
    ----------
    slices : int
        Structured directions are split into four independently rotated sets ("frames" rounds up to
        whole frames). The unbiased estimator's random tail comes on top.
    estimator : {"unbiased", "plug-in"}
        With few slices and a large γ·SW₂², an unbiased estimate can fall outside [0, 1].
    directions : {"auto", "iid", "even", "frames", "design"} or (T, d) array of unit vectors
        Given an array, SW₂² is taken to be the mean over exactly those directions, whatever
        ``slices`` and ``estimator`` are. ``stderr`` then treats them as independent draws.
    series : Series, optional
        The unbiased estimator's switches.

    >>> estimate = sliced_kernel([[0, 0], [1, 0]], [[0, 2], [1, 2]], random_state=0)
    >>> round(estimate.value, 6)  # A shift by 2 in the plane: exp(−2²/2).
    0.135335
    """
    if isinstance(directions, str):
        trial = sliced_kernel_trials(
            a,
            b,
            trials=1,
            gamma=gamma,
            slices=slices,
            estimator=estimator,
            directions=directions,
            series=series,
            random_state=random_state,
        )
        return KernelEstimate(
            float(trial.values[0]), float(trial.stderrs[0]), int(trial.slices_used[0])
        )
    choice(estimator, "estimator", ESTIMATORS)
    x = slice_costs(a, b, directions)
    _, value, stderr = _plug_in(x[None], np.array([len(x)]), positive(gamma, "gamma"))
    return KernelEstimate(float(value[0]), float(stderr[0]), len(x))


def sliced_kernel_trials(
    a: CloudLike,
    b: CloudLike,
    *,
    trials: int = 10_000,
    gamma: float = 1.0,
    slices: int = 50,
    estimator: str = "unbiased",
    directions: str = "auto",
    series: Series | None = None,
    random_state: Seed = None,
) -> KernelTrials:
    """Repeat :func:`sliced_kernel` with fresh directions, to see its bias and spread."""
    a, b = map(on_support, as_pair(a, b))
    trials, gamma = count(trials, "trials", most=10**8), positive(gamma, "gamma")
    dim, rng = a.points.shape[1], np.random.default_rng(random_state)
    sizes = set_sizes(dim, slices, directions)
    if choice(estimator, "estimator", ESTIMATORS) == "plug-in" and series is not None:
        raise ValueError("the plug-in estimator has no series; drop it, or use 'unbiased'")
    if not isinstance(series, Series | None):
        raise ValueError(f"series must be a wasserlab.kernels.Series, not {series!r}")

    def draw(sets: int, size: int) -> Floats:
        return costs_along(a, b, direction_sets(sets, size, dim, directions, rng)).mean(axis=1)

    guess = cache(lambda: gaussian_centre(a, b))
    if estimator == "unbiased":
        series = series or Series()
        centre = resolve_centre(series, dim, sizes, directions)
    parts = []
    for block in blocks(trials, 1 + _NUMBERS_A_BLOCK // (sum(sizes) * dim)):
        n = block.stop - block.start
        if series is None:
            x = _fixed_sets(draw, n, sizes)
            _, values, stderrs = _plug_in(x, np.full(n, len(sizes)), gamma)
            parts.append((values, stderrs, np.full(n, sum(sizes))))
        else:
            parts.append(_unbiased(draw, n, sizes, gamma, series, centre, guess, rng))
    return KernelTrials(*map(np.concatenate, zip(*parts, strict=True)))


def set_sizes(dim: int, slices: int, scheme: str) -> list[int]:
    """Cut ``slices`` into the independent sets whose mean costs are the series' s_i."""
    slices = count(slices, "slices", most=MAX_SLICES)
    if choice(scheme, "directions", SCHEMES) == "iid" and dim > 1:
        return even_split(slices, slices if slices <= _MOST_TERMS else _MOST_TERMS // 8)
    if scheme == "frames" and slices >= SETS * dim:
        return [dim * frames for frames in even_split(-(-slices // dim), SETS)]
    return even_split(slices, min(slices, SETS))


def tail_q(sizes: list[int]) -> float:
    """Return the chance of stopping at which a tail of whole sets costs one slice on average."""
    return sizes[-1] / (1 + sizes[-1])


def resolve_centre(series: Series, dim: int, sizes: list[int], scheme: str) -> str:
    """Replace "auto" by the centre that suits these sets."""
    if series.centre != "auto":
        return series.centre
    # A set that spans the space knows SW₂² far better than the Gaussian guess does for, say, a jet.
    precise = dim == 1 or (scheme != "iid" and sizes[-1] >= dim)
    return "held-out" if precise and series.truncation != "geometric" else "gaussian"


def gaussian_centre(a: Cloud, b: Cloud) -> float:
    """Return the SW₂² of the Gaussians with the clouds' means and covariances."""
    return Gaussian.like(a).sliced_cost(Gaussian.like(b), slices=CENTRE_SLICES)


def _fixed_sets(draw: Callable[[int, int], Floats], n: int, sizes: list[int]) -> Floats:
    groups = [draw(n * repeats, size).reshape(n, -1) for size, repeats in Counter(sizes).items()]
    return np.hstack([np.empty((n, 0)), *groups])


def _unbiased(
    draw: Callable[[int, int], Floats],
    n: int,
    sizes: list[int],
    gamma: float,
    series: Series,
    centre: str,
    guess: Callable[[], float],
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Ints]:
    fixed, size = sizes if series.truncation == "fixed-plus-tail" else [], sizes[-1]
    if isinstance(series.p, str):
        # Equal means and covariances would give q = 1, and a series that never starts.
        q = 1 / (1 + max(2 * gamma * guess(), 0.1))
    else:
        q = series.p or (tail_q(sizes) if fixed else 1 / (1 + len(sizes)))
    if q < 1 / (4 * _MOST_TERMS):
        raise ValueError(f"p = {q:.1g} asks for {1 / q:,.0f} terms; raise p, or lower gamma")
    extra = rng.geometric(q, n) - 1
    tail = np.zeros((n, extra.max()))
    if extra.any():
        tail[np.arange(extra.max()) < extra[:, None]] = draw(int(extra.sum()), size)
    x, counts = np.hstack([_fixed_sets(draw, n, fixed), tail]), len(fixed) + extra
    pilots = _PILOTS if centre == "pilot" else 0
    used = sum(fixed) + size * (extra + pilots)
    means, plug_in, stderrs = _plug_in(x, counts, gamma)
    if centre == "pilot":
        centres = draw(n * _PILOTS, size).reshape(n, -1).mean(axis=1)
    elif centre == "gaussian":
        centres = np.full(n, guess())
    else:
        centres = {"same": means, "none": np.zeros(n), "held-out": None}[centre]
    values = sum_series(
        x, counts, centres, gamma=gamma, fixed=len(fixed), q=q, products=series.products, rng=rng
    )
    # The two estimators agree to first order, so their gap measures the series' own noise.
    return values, np.hypot(stderrs, values - plug_in), used


def _plug_in(x: Floats, counts: Ints, gamma: float) -> tuple[Floats, Floats, Floats]:
    """Return each row's mean, exp(−γ·mean) and its first-order error; the padding is zero."""
    means = x.sum(axis=1) / np.maximum(counts, 1)
    squares = np.sum(
        (x - means[:, None]) ** 2, axis=1, where=np.arange(x.shape[1]) < counts[:, None]
    )
    values = np.exp(-gamma * means)
    stderrs = gamma * values * np.sqrt(squares / np.maximum(counts * (counts - 1), 1))
    return means, values, np.where(counts > 1, stderrs, np.inf)
