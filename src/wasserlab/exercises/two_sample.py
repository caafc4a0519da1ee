"""Checks for notebook 6."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .. import plain
from ._judging import Attempt, Mistake, compare, numbers


def check_t_statistic(attempt: Attempt, rng: np.random.Generator) -> None:
    n_ref, n_data = rng.integers(30, 80), rng.integers(8, 20)
    expected = n_data * rng.uniform(0.5, 0.8)
    f_reference, f_data = rng.uniform(-0.2, 0.7, n_ref), rng.uniform(0.5, 1.5, n_data)
    right = plain.t_statistic(f_reference, f_data, expected)

    def with_weight(w: float) -> float:
        return plain.t_statistic(f_reference, f_data, w * n_ref)

    mistakes = {
        "This is the logarithm of the likelihood ratio. t is twice that.": right / 2,
        "The sign is reversed. An excess of data where f is high must raise t.": -right,
        "Only the extra events are charged for: subtract 1 from each e^f.": right - 2 * expected,
        "Each reference event needs the weight w = N/n_ref.": with_weight(1),
        "Each reference event has the weight w = N/n_ref, not N.": with_weight(expected),
        "The weight w is N over the number of reference events, not of data events.": with_weight(
            expected / n_data
        ),
        "The weight w comes from the expected count, not from the number of data events.": (
            with_weight(n_data / n_ref)
        ),
    }
    compare(attempt(f_reference, f_data, expected), right, mistakes, what="t")


def check_newton_step(attempt: Attempt, rng: np.random.Generator) -> None:
    n, M, ridge = rng.integers(20, 60), rng.integers(3, 8), rng.uniform(0.005, 0.05)
    # Landmarks about one kernel width apart keep the system well conditioned for any solver.
    x, landmarks = rng.uniform(0, M, n), np.arange(M) + rng.uniform(0.3, 0.7, M)
    K_nM, K_MM = (np.exp(-(np.subtract.outer(at, landmarks) ** 2)) for at in (x, landmarks))
    labels = rng.permutation(np.arange(n) < n / 3).astype(int)
    w = np.where(labels, 1, rng.uniform(0.1, 0.7, n))
    right = plain.newton_step(K_nM, K_MM, labels, w, ridge)

    mistakes = {
        "The sign is reversed. f must be high where the label is 1.": -right,
        "The loss has curvature w/4, not w.": (
            plain.newton_step(K_nM, K_MM, labels, 4 * w, ridge) / 4
        ),
        "The ridge is multiplied by n, the number of events.": plain.newton_step(
            K_nM, K_MM, labels, w, ridge / n
        ),
        "The ridge is multiplied by the number of events, not of landmarks.": plain.newton_step(
            K_nM, K_MM, labels, w, ridge * M / n
        ),
        "The norm of f is αᵀ K_MM α, so the ridge multiplies K_MM, not the identity.": (
            plain.newton_step(K_nM, np.eye(len(K_MM)), labels, w, ridge)
        ),
        "The right side needs the weights too.": plain.newton_step(
            K_nM, K_MM, (labels - 0.5) / w + 0.5, w, ridge
        ),
        "Subtract ½ from the labels on the right side.": plain.newton_step(
            K_nM, K_MM, labels + 0.5, w, ridge
        ),
    }
    compare(attempt(K_nM, K_MM, labels, w, ridge), right, mistakes, what="α")


def check_toy_p_value(attempt: Attempt, rng: np.random.Generator) -> None:
    # There are many right ways to shuffle, so the statistic records the deals that it is given, and
    # the answer is counted from those. An event is known by its first column. The statistic is 3 on
    # the real split and 0 to 4 on a toy, so that some toys tie with the data.
    n_ref, n_data, toys = rng.integers(60, 90), rng.integers(15, 25), int(rng.integers(80, 130))
    events = rng.random((n_ref + n_data, rng.integers(2, 5)))
    events[:, 0] = rng.permutation(len(events))
    reference, data = events[:n_ref], events[n_ref:]
    calls: list[tuple[np.ndarray, np.ndarray]] = []

    def statistic(toy_reference: np.ndarray, toy_data: np.ndarray) -> float:
        calls.append((np.array(toy_reference), np.array(toy_data)))
        return value(calls[-1][1].T[0])

    def value(deal: ArrayLike) -> float:
        return (np.sum(deal) - data[:, 0].sum() + 3) % 5

    def run(toys: int, seed: int) -> tuple[np.ndarray, set[tuple[float, ...]]]:
        calls.clear()
        found = numbers(attempt(statistic, reference, data, toys, np.random.default_rng(seed)), ())
        for dealt in calls:
            if any(part.shape[1:] != events.shape[1:] for part in dealt):
                raise Mistake("An event is a row with several columns. Keep the rows whole.")
            if len(dealt[1]) != n_data:
                raise Mistake(
                    "A toy's data, the second argument, must be as many as the real data."
                )
            if sorted(np.concatenate(dealt).tolist()) != sorted(events.tolist()):
                raise Mistake(
                    "Each event of both samples must be in a toy's reference or in its data, once. "
                    "Pool the samples, shuffle whole rows without replacement, and split them."
                )
        deals = {tuple(sorted(toy_data[:, 0])) for _, toy_data in calls}
        return found, deals - {tuple(sorted(data[:, 0]))}

    seed = int(rng.integers(2**32))
    found, deals = run(toys, seed)
    if len(deals) != toys:
        raise Mistake(
            f"{toys} different toys were asked for, and {len(deals)} made. Shuffle afresh for each."
        )
    signs = np.sign([value(deal) - 3 for deal in deals])
    above, tied, below = (np.sum(signs == sign) for sign in (1, 0, -1))
    mistakes = {
        "A p-value of 0 would claim certainty. Add 1 to the count, and 1 to the number of toys.": (
            (above + tied) / toys
        ),
        "A toy that ties with the data counts too: compare with >=.": (1 + above) / (1 + toys),
        "This counts the toys below the data. Count those at least as large.": (
            (1 + below + tied) / (1 + toys)
        ),
    }
    compare(found, (1 + above + tied) / (1 + toys), mistakes, what="The p-value")
    once, again, other = (run(3, each)[1] for each in (seed, seed, seed + 1))
    if once != again or once == other:
        raise Mistake("Shuffle with the given rng, so that its seed alone decides the toys.")


def check_largest_difference(attempt: Attempt, rng: np.random.Generator) -> None:
    n_ref, n_data, d = rng.integers(300, 400), rng.integers(100, 150), rng.integers(3, 7)
    # The narrowest column differs most for its spread, and it is lower in the data.
    scales, shifts = rng.uniform(4, 8, d), rng.uniform(0.3, 0.6, d)
    scales[column := rng.integers(d)], shifts[column] = 0.5, -2
    reference, data = rng.normal(0, scales, (n_ref, d)), rng.normal(shifts, 1, (n_data, d)) * scales
    pool, difference = np.concatenate([reference, data]), data.mean(axis=0) - reference.mean(axis=0)
    sizes = np.sqrt(1 / n_ref + 1 / n_data)
    z = difference / (pool.std(axis=0) * sizes)
    right = plain.largest_difference(reference, data)

    mistakes = {
        "A column that is lower in the data differs too: take absolute values.": z.max(),
        "This has a value for each column. Return the largest.": np.abs(z),
        "Divide by the standard error, which shrinks as the samples grow.": right * sizes,
        "The reference's mean is uncertain too: add 1/n_ref.": right * sizes * np.sqrt(n_data),
        "Each column has its own spread: pass `axis=0`.": (
            np.abs(difference).max() / (pool.std() * sizes)
        ),
        "Take the spread from both samples together.": (
            np.max(np.abs(difference) / reference.std(axis=0)) / sizes
        ),
    }
    # The tolerance admits a standard deviation with n − 1 in place of n.
    compare(attempt(reference, data), right, mistakes, what="The largest difference", rtol=2e-3)
