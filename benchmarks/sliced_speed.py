"""All-pairs sliced distances at 50 slices, by CPU time, beside a loop over POT.

POT is timed on a random sample of the pairs, which also check our values, and scaled to all pairs.
It is timed twice: first, and again once large arrays have been freed, after which the allocator keeps
POT's temporaries mapped. "Peak" is one core's rate on a large float64 matrix product in the same run.
Last, large clouds of unequal size are timed beside as many of equal size.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import ot
from _tools import cpu_seconds, wall_seconds
from threadpoolctl import threadpool_limits

import wasserlab as wl
from wasserlab.datasets import synthetic_cohort, top_tagging
from wasserlab.transport import make_directions

SLICES = 50


def peak_flops():
    matrix = np.random.default_rng(0).random((1500, 1500))
    other = matrix.copy()
    return 2 * 1500**3 / cpu_seconds(lambda: matrix @ other, 5)[1]


def jets():
    return wl.align_jets(top_tagging(1818, 182).clouds)


def patients():
    return synthetic_cohort().clouds


@threadpool_limits.wrap(1)
def compare(name, make, sampled, flops_a_point):
    clouds = make()
    directions = make_directions(clouds.dim, SLICES, random_state=0)
    pairs = np.random.default_rng(0).integers(len(clouds), size=(sampled, 2))
    each = list(clouds)

    def pot():
        return [
            ot.sliced_wasserstein_distance(
                a.points, b.points, a.weights, b.weights, projections=directions.T
            )
            for a, b in ((each[i], each[j]) for i, j in pairs)
        ]

    def ours(n_jobs=1):
        return wl.sliced_distances(clouds, directions=directions, n_jobs=n_jobs)

    theirs, first = cpu_seconds(pot, 3)
    matrix, own = cpu_seconds(ours, 7)
    peak, again = peak_flops(), cpu_seconds(pot, 3)[1]
    upper = np.triu_indices(len(clouds), 1)
    error = np.abs(matrix[tuple(pairs.T)] ** 2 - np.square(theirs)).max()
    flops = flops_a_point * SLICES * np.minimum.outer(clouds.sizes, clouds.sizes)[upper].sum()
    gain = wall_seconds(ours, 5)[1] / wall_seconds(lambda: ours(2), 5)[1]
    ratios = [seconds / sampled * len(upper[0]) / own for seconds in (first, again)]
    return (
        f"{name}: {own:.3f} s, {ratios[0]:,.0f}× and {ratios[1]:,.0f}× POT, error in SW₂² {error:.0e}, "
        f"{flops / own / peak:.0%} of a {peak / 1e9:.0f} GFLOP/s peak, {gain:.2f}× on two cores"
    )


@threadpool_limits.wrap(1)
def unequal_over_equal():
    rng = np.random.default_rng(0)

    def seconds(sizes):
        clouds = wl.Clouds(rng.normal(rng.normal(0, 0.2, 7), size=(size, 7)) for size in sizes)
        return cpu_seconds(lambda: wl.sliced_distances(clouds, random_state=0, n_jobs=1), 2)[1]

    equal, unequal = seconds([30_000] * 80), seconds(rng.integers(25_000, 35_000, 80))
    return (
        f"80 clouds of about 30,000 points: {unequal:.1f} s, {unequal / equal:.2f}× the equal case"
    )


if __name__ == "__main__":
    cases = ("2,000 jets", jets, 1000, 4), ("359 clouds of 1,000 points in 7-D", patients, 100, 2)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in cases:
            print(pool.submit(compare, *case).result(), flush=True)
    print(unequal_over_equal())
