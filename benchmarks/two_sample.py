"""The two-sample test on the published benchmark and on jets, and its extrapolated Z.

python benchmarks/two_sample.py [published | tail | tops | cms] ...

"cms" reads the public data in the folder that WASSERLAB_TEST_DATA names. calibration.py measures
the false alarms, and power.py the power on tables.
"""

import os
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import wasserlab as wl
from wasserlab.datasets import nplm, top_tagging
from wasserlab.ratios import PreparedReference, SmallReferenceWarning
from wasserlab.ratios.two_sample.conclusion import _enough

PUBLISHED = {"tail": 2.43, "bulk": 2.82, "excess": 3.04}


def published(references=5, toys=1000):
    """Each reference has its own 1,000 null toys, and a fifth of each signal's 1,000."""
    print("settings  mean of t  " + "  ".join(f"{s} ({z})" for s, z in PUBLISHED.items()))
    for name, settings in ("paper", nplm.PAPER_SETTINGS), ("default", {"expected": nplm.EXPECTED}):
        rng, means, z = np.random.default_rng(0), [], {signal: [] for signal in PUBLISHED}
        for _ in range(references):
            reference = nplm.benchmark_reference(random_state=rng)
            prepared = PreparedReference(reference, toys=toys, random_state=rng, **settings)
            for signal in [*PUBLISHED] * (toys // references):
                result = prepared.test(nplm.benchmark_data(signal, random_state=rng))
                z[signal].append(result.z)
            means.append(result.toys.mean() if len(result.widths) == 1 else np.nan)
        medians = "".join(f"{np.median(values):13.2f}" for values in z.values())
        print(f"{name:9} {np.mean(means):9.2f}{medians}", flush=True)


def tail(toys=100_000, repeats=20):
    """How often the extrapolated Z of a toy passes 3 and 4, when other toys are its null."""
    rng = np.random.default_rng(0)
    x = rng.standard_t(4, size=(700, 4))
    x[:, 1], x[:, 3] = (
        x[:, 0] + 0.1 * x[:, 1],
        rng.poisson(2, len(x)),
    )  # So that every view has a part.
    with (
        patch("wasserlab.ratios.two_sample.model.TEST_LANDMARKS", 20),
        patch("wasserlab.ratios.two_sample.conclusion._enough", wraps=_enough) as spy,
    ):
        wl.two_sample_test(x[100:], x[:100], toys=99, random_state=0, n_jobs=1)
    source = spy.call_args.args[0]
    whole = source.null(toys)
    # Only a toy that is among the top 1% of them all can reach Z = 3.
    t, high = whole.t, np.flatnonzero(whole.statistics > np.quantile(whole.statistics, 0.99))
    for n in 99, 300, 1000:
        z = []
        for _ in range(repeats):
            chosen = rng.choice(toys, n, replace=False)
            null = source.model.null_of([t[chosen]])
            z += [null.judge(t[i]).z for i in np.setdiff1d(high, chosen)]
        shares = [np.sum(np.array(z) >= level) / (repeats * (toys - n)) for level in (3, 4)]
        print(
            f"{n:4} toys: Z ≥ 3 in {shares[0]:.2%} (ideal 0.13%), Z ≥ 4 in {shares[1]:.4%} (0.0032%)"
        )


def tops(repeats=11):
    z = []
    for seed in range(repeats):
        jets = wl.align_jets(top_tagging(9900, 100, random_state=seed).clouds)
        z.append(wl.two_sample_test(jets[:8000], jets[8000:], toys=300, random_state=seed).z)
    print(
        f"5% tops among 2,000 jets: median Z {np.median(z):.1f}, from {min(z):.1f} to {max(z):.1f}"
    )


def cms(tests=100):
    """Recorded Z → μμ events, in random halves."""
    path = Path(os.environ["WASSERLAB_TEST_DATA"], "dimuon", "Zmumu_Run2011A_masses.csv")
    x, rng = (
        pd.read_csv(path)[["M", "pt1", "pt2", "eta1", "eta2"]].to_numpy(),
        np.random.default_rng(0),
    )
    halves = (np.array_split(rng.permutation(x), 2) for _ in range(tests))
    results = [wl.two_sample_test(*both, toys=39, random_state=rng) for both in halves]
    alarms, z = sum(result.p_value <= 0.05 for result in results), max(r.z for r in results)
    print(f"{alarms} of {tests} tests have p ≤ 0.05, and the largest Z is {z:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", SmallReferenceWarning)  # Halves are small on purpose.
    parts = {part.__name__: part for part in (published, tail, tops, cms)}
    for name in sys.argv[1:] or parts:
        parts[name]()
