"""The three topic solvers on planted topics, and the resonance search on a million events."""

import numpy as np
import pandas as pd
from _tools import cpu_seconds

from wasserlab.topics import DijetTopics, planted_dijets, resonance_search
from wasserlab.topics.solvers import SOLVERS, product, random_start, solve

BINS, EVENTS, SEEDS = 50, 1_000_000, range(100, 105)


def planted(k, rng):
    """Overlapping bumps, each with one bin to itself."""
    x = np.linspace(0, 1, BINS - k)[:, None]
    bumps = np.exp(-0.5 * ((x - np.linspace(0.3, 0.7, k)) / rng.uniform(0.1, 0.2, k)) ** 2)
    mixing = np.diag(np.arange(k, 0.0, -1)) + 0.5
    return np.vstack([0.03 * np.eye(k), 0.97 * bumps / bumps.sum(0)]), mixing / mixing.sum()


def race(k, seed):
    """Time each solver from one start, and score its matrix against the planted one."""
    rng = np.random.default_rng(seed)
    topics, mixing = planted(k, rng)
    pairs = planted_dijets(topics, mixing, EVENTS, random_state=rng)
    rows = []
    for solver in SOLVERS:
        model = DijetTopics(k, solver=solver, restarts=1, warn=False, random_state=seed)
        _, whole = cpu_seconds(lambda: model.fit(pairs))  # noqa: B023
        counts = model.histogram_[None]
        start = random_start(counts, k, np.random.default_rng(seed))
        fit, seconds = cpu_seconds(lambda: solve(solver, counts, start, 2000, 1e-6))  # noqa: B023
        error = np.linalg.norm(product(fit.topics, fit.mixing) - product(topics, mixing))
        rows.append(
            {
                "topics": k,
                "solver": solver,
                "solver, s": seconds,
                "with binning, s": whole,
                "matrix error": error / np.linalg.norm(product(topics, mixing)),
                "deviance": min(model.report_.deviance, 1e6),
                "topic error (TV)": np.abs(model.topics_ - topics).sum(0).max() / 2,
                "F error": np.abs(model.mixing_ - mixing).max(),
            }
        )
    return [row | {"times faster": rows[-1]["solver, s"] / row["solver, s"]} for row in rows]


if __name__ == "__main__":
    race(2, 0)  # Imports cvxpy, which is not timed.
    table = pd.DataFrame([row for k in (2, 3) for seed in SEEDS for row in race(k, seed)])
    print(f"{EVENTS:,} planted events, {BINS} bins; CPU time; medians of {len(SEEDS)} seeds")
    print(table.groupby(["topics", "solver"], sort=False).median().round(4).to_string())

    rng = np.random.default_rng(0)
    pt = (1200 + rng.exponential(250, (EVENTS, 1))) * rng.uniform(0.8, 1, (EVENTS, 2))
    masses = pt * rng.gamma(2, 0.07, pt.shape)
    _, seconds = cpu_seconds(lambda: resonance_search(masses, pt, random_state=0), 3)
    print(f"Search over {EVENTS:,} synthetic events: {seconds:.2f} s")
