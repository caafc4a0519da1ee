"""CPU time of the exact and entropic solvers beside POT's, and of each kernel's Gram matrix."""

from itertools import combinations

import numpy as np
import ot
from _tools import cpu_seconds
from threadpoolctl import threadpool_limits

import wasserlab as wl
from wasserlab.datasets import synthetic_cohort, top_tagging
from wasserlab.kernels import KERNELS, make_kernel, median_gamma
from wasserlab.transport import sinkhorn


def solvers(jets):
    pairs = list(combinations(jets, 2))

    def problem(a, b):
        return a.weights.copy(), b.weights.copy(), ot.dist(a.points, b.points)

    ours, seconds = cpu_seconds(lambda: wl.exact_distances(jets, n_jobs=1), 2)
    theirs, peer = cpu_seconds(lambda: [ot.emd2(*problem(*pair)) for pair in pairs], 2)
    rows = {"exact": (ours[np.triu_indices(len(jets), 1)] ** 2, seconds, theirs, peer)}
    for epsilon in (1e-2, 1e-3):
        few, options = pairs[::10], {"method": "sinkhorn_log", "stopThr": 1e-7, "numItermax": 10**5}
        rows[f"Sinkhorn, ε = {epsilon:g}"] = (
            *cpu_seconds(
                lambda e=epsilon, p=few: [sinkhorn(a, b, epsilon=e).cost for a, b in p], 2
            ),
            *cpu_seconds(
                lambda e=epsilon, p=few, o=options: [ot.sinkhorn2(*problem(*x), e, **o) for x in p]
            ),
        )
    print(f"{'simulated jets':22}{'ms a pair':>10}{'POT/ours':>10}{'largest gap':>13}")
    for name, (ours, seconds, theirs, peer) in rows.items():
        gap = np.abs(np.subtract(ours, theirs)).max()
        print(f"{name:22}{1e3 * seconds / len(ours):10.2f}{peer / seconds:10.1f}{gap:13.0e}")


def grams(samples):
    print(f"\n{'µs a pair':14}" + "".join(f"{name:>34}" for name in samples))
    gammas = [median_gamma(wl.sliced_distances(c[:100], random_state=0)) for c in samples.values()]
    for name in KERNELS:
        print(f"{name:14}", end="")
        for clouds, gamma in zip(samples.values(), gammas, strict=True):
            some = clouds[:40] if name in ("exact", "entropic", "mean-map") else clouds
            kernel = make_kernel(name, gamma=gamma, random_state=0)
            kernel.gram(some[:3])
            seconds = cpu_seconds(lambda k=kernel, c=some: k.gram(c, n_jobs=1))[1]
            print(f"{2e6 * seconds / len(some) / (len(some) - 1):34,.1f}", end="")
        print()


if __name__ == "__main__":
    jets = wl.align_jets(top_tagging(900, 100).clouds)
    with threadpool_limits(1):
        solvers(jets[::50])
        patients = synthetic_cohort(cells=100).clouds
        grams({"1,000 simulated jets": jets, "359 synthetic patients, 100 cells": patients})
