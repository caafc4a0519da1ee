"""Notebook 6: a kernel classifier, the two-sample test that it gives, and the Falkon solver."""

from collections.abc import Callable

import numpy as np


def t_statistic(f_reference: np.ndarray, f_data: np.ndarray, expected: float) -> float:
    """Return t, given f at each reference event, f at each data event, and N.

    The fast version is the `statistic` of `two_sample_test`.
    """
    w = expected / len(f_reference)
    return 2 * (f_data.sum() - w * (np.exp(f_reference) - 1).sum())


def newton_step(
    K_nM: np.ndarray, K_MM: np.ndarray, labels: np.ndarray, w: np.ndarray, ridge: float
) -> np.ndarray:
    """Return the M coefficients alpha. labels (0 or 1) and w have an entry for each of n events.

    This is the first step from f = 0. The fast version is the fit inside `two_sample_test`.
    """
    curvature = (K_nM.T * (w / 4)) @ K_nM + ridge * len(w) * K_MM
    return np.linalg.solve(curvature, K_nM.T @ (w * (labels - 0.5)))


def logistic_fit(
    K_nM: np.ndarray, K_MM: np.ndarray, labels: np.ndarray, w: np.ndarray, ridge: float, steps: int
) -> np.ndarray:
    """Return alpha after several Newton steps, of which `newton_step` is the first.

    The fast version is `ratios.FalkonClassifier`.
    """
    alpha, penalty = np.zeros(len(K_MM)), ridge * len(w) * K_MM
    for _ in range(steps):
        probability = 1 / (1 + np.exp(-K_nM @ alpha))
        slope = K_nM.T @ (w * (probability - labels)) + penalty @ alpha
        curvature = (K_nM.T * (w * probability * (1 - probability))) @ K_nM + penalty
        alpha -= np.linalg.solve(curvature, slope)
    return alpha


def toy_p_value(
    statistic: Callable,
    reference: np.ndarray,
    data: np.ndarray,
    toys: int,
    rng: np.random.Generator,
) -> float:
    """Return the p-value from this many toys, shuffled with the NumPy generator rng.

    reference and data have one row for each event. The fast version is `two_sample_test`.
    """
    observed = statistic(reference, data)
    pool = np.concatenate([reference, data])
    as_large = 0
    for _ in range(toys):
        dealt = rng.permutation(pool)
        as_large += statistic(dealt[len(data) :], dealt[: len(data)]) >= observed
    return (1 + as_large) / (1 + toys)


def largest_difference(reference: np.ndarray, data: np.ndarray) -> float:
    """Return the largest difference between the two samples' means of a column, in standard errors.

    The fast versions are the `views` of `two_sample_test`, which rank each column first.
    """
    spread = np.concatenate([reference, data]).std(axis=0)
    error = spread * np.sqrt(1 / len(reference) + 1 / len(data))
    return np.max(np.abs(data.mean(axis=0) - reference.mean(axis=0)) / error)


def falkon(
    K_nM: np.ndarray, K_MM: np.ndarray, targets: np.ndarray, ridge: float, iterations: int
) -> np.ndarray:
    """Return the alpha of kernel ridge regression, by preconditioned conjugate gradients.

    No product of two large matrices is formed. The fast version is `ratios.FalkonRegressor`.
    """
    n, M = K_nM.shape
    preconditioner = np.linalg.inv(n / M * K_MM @ K_MM + ridge * n * K_MM)
    alpha, residual = np.zeros(M), K_nM.T @ targets
    direction = preconditioner @ residual
    for _ in range(iterations):
        size = residual @ preconditioner @ residual
        product = K_nM.T @ (K_nM @ direction) + ridge * n * K_MM @ direction
        step = size / (direction @ product)
        alpha, residual = alpha + step * direction, residual - step * product
        downhill = preconditioner @ residual
        direction = downhill + (residual @ downhill) / size * direction
    return alpha
