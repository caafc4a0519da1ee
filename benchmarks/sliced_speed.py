"""All-pairs sliced distances at 50 slices, by CPU time, beside a loop over POT.

POT is timed on a random sample of the pairs, which also check our values, and scaled to all pairs.
"Peak" is one core's rate on a large float64 matrix product in the same run.
"""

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


def compare(name, clouds, sampled, flops_a_point, peak):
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

    ours()
    theirs, seconds = cpu_seconds(pot, 3)
    matrix, own = cpu_seconds(ours, 5)
    upper = np.triu_indices(len(clouds), 1)
    error = np.abs(matrix[tuple(pairs.T)] ** 2 - np.square(theirs)).max()
    flops = flops_a_point * SLICES * np.minimum.outer(clouds.sizes, clouds.sizes)[upper].sum()
    gain = wall_seconds(ours, 5)[1] / wall_seconds(lambda: ours(2), 5)[1]
    print(
        f"{name}: {own:.3f} s, {seconds / sampled * len(upper[0]) / own:,.0f}× POT, "
        f"error in SW₂² {error:.0e}, {flops / own / peak:.0%} of peak, {gain:.2f}× on two cores",
        flush=True,
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        rate = peak_flops()
        print(f"peak: {rate / 1e9:.0f} GFLOP/s")
        compare("2,000 jets", wl.align_jets(top_tagging(1818, 182).clouds), 1000, 4, rate)
        compare("359 clouds of 1,000 points in 7-D", synthetic_cohort().clouds, 100, 2, rate)
