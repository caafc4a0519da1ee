"""The default two-sample test's time beside its kernel alone, and beside a permutation MMD test.

The peer is hyppo's test of maximum mean discrepancy (MMD); get it with `pip install hyppo`.

python benchmarks/two_sample_speed.py [views | mmd] ...
"""

import sys
import warnings
from functools import partial

import numpy as np
from _tools import cpu_seconds
from threadpoolctl import threadpool_limits

import wasserlab as wl

TOYS = 300
SHAPES = (400, 100, 6), (5000, 1000, 1), (5000, 1000, 6), (5000, 1000, 28), (5000, 1000, 200)
SHAPES += ((100_000, 10_000, 6),)


def samples(reference, data, columns):
    return np.split(np.random.default_rng(0).normal(size=(reference + data, columns)), [reference])


def seconds(shape, toys=TOYS, **settings):
    test = partial(wl.two_sample_test, toys=toys, random_state=0, n_jobs=1, **settings)
    return cpu_seconds(partial(test, *samples(*shape)))[1]


def views():
    for shape in SHAPES:
        default, alone = seconds(shape), seconds(shape, landmarks=120)
        print(
            f"{shape}: {default:.2f} CPU s, {default / alone:.2f} times the kernel alone",
            flush=True,
        )


def mmd(toys=39):
    """The peer's time grows as the square of the rows, and ours in proportion to them."""
    from hyppo.ksample import MMD

    warnings.filterwarnings("ignore", "The number of replications is low")
    peer = partial(MMD().test, *samples(*SHAPES[0]), reps=toys, auto=False, random_state=0)
    print(
        f"{SHAPES[0]}: {cpu_seconds(peer, 2)[1] / seconds(SHAPES[0], toys):.1f} times as fast as hyppo"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        seconds(SHAPES[0], toys=10)  # This loads the compiled code.
        for name in sys.argv[1:] or ["views", "mmd"]:
            {"views": views, "mmd": mmd}[name]()
