"""The monitor's time for one run, its false alarms, its toys between sizes, and its ranking.

python benchmarks/monitor.py [speed | alarms | thousand | sizes | generators] ...

`generators` reads the LHC Olympics dijets from the folder that WASSERLAB_TEST_DATA names.
"""

import os
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from _tools import cpu_seconds
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from wasserlab.datasets.nplm import drift_chamber
from wasserlab.ratios import PreparedReference
from wasserlab.ratios.two_sample.choice import choose_toys, random_rows
from wasserlab.ratios.two_sample.samples import EventSample
from wasserlab.ratios.two_sample.toys import run_toys
from wasserlab.workflows.monitor import load_reference, monitor
from wasserlab.workflows.parts.runs import LEVEL, series_p_values
from wasserlab.workflows.reference import TOYS


def speed():
    """The time includes reading the run's CSV file, its findings and its distance."""
    with TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)

        def written(events, **fault):
            path = folder / f"{events}.csv"
            drift_chamber(events, random_state=rng, **fault).to_csv(path, index=False)
            return path

        saved, first = folder / "saved.npz", [written(4900), written(5100, threshold=0.9)]
        good = written(200_000)
        seconds = cpu_seconds(lambda: monitor(good, first, save=saved, n_jobs=1))[1]
        print(f"preparing and saving: {seconds:.0f} s, {saved.stat().st_size / 1e6:.0f} MB")
        reference = load_reference(saved, n_jobs=1)
        print(f"opening: {cpu_seconds(lambda: list(map(reference.judge, first)))[1]:.1f} s")
        for kind, fault in ("good", {}), ("faulty", {"threshold": 0.9}):
            runs = [written(events, **fault) for events in rng.integers(4000, 6000, 10)]
            times = [cpu_seconds(lambda run=run: reference.judge(run))[1] for run in runs]
            print(f"a {kind} run: median {np.median(times):.3f} s, longest {max(times):.3f} s")
        assert not reference.prepared.store.drew


def _skewed(rng, events):
    """Two correlated columns with long tails, and a count."""
    x = rng.normal(size=(events, 2))
    return np.column_stack([np.exp(x[:, 0] / 2), x.sum(axis=1), rng.poisson(3, events)])


def _z_of_good_runs(rng, runs):
    prepared = PreparedReference(_skewed(rng, 2000), toys=TOYS, random_state=rng, n_jobs=1)
    return prepared, [prepared.test(_skewed(rng, n)).z for n in rng.integers(100, 200, runs)]


def alarms(series=200, runs=40):
    """Every series has a reference and toys of its own."""
    z = np.array([_z_of_good_runs(np.random.default_rng(s), runs)[1] for s in range(series)])
    raised = sum(series_p_values(each).min() <= LEVEL for each in z)
    print(f"{raised} of {series} series of {runs} good runs raise an alarm")
    print(
        f"mean Z {z.mean():.2f}; runs with p ≤ 0.05: {np.mean(z >= 1.645):.1%}; "
        f"with Z ≥ 3: {np.mean(z >= 3):.2%}"
    )


def thousand():
    rng = np.random.default_rng(0)
    prepared, z = _z_of_good_runs(rng, 999)
    z.append(prepared.test(_skewed(rng, 150) + np.array([0, 0.8, 0])).z)
    p = series_p_values(z)
    print(f"the shifted run of 1,000: Z = {z[-1]:.1f}, p for the series {p[-1]:.1g}")
    print(f"the 999 good runs: {np.sum(p[:-1] <= LEVEL)} alarms, highest Z = {max(z[:-1]):.1f}")


def sizes(toys=2000):
    """Judge toys of a run's exact size by the interpolated toys."""
    rng = np.random.default_rng(0)
    kinds = {"skewed": _skewed, "codes": lambda rng, n: rng.poisson([0.05, 1], (n, 2))}
    for name, events in [*product(kinds, (14, 70, 380)), ("skewed", 1750)]:
        prepared = PreparedReference(kinds[name](rng, 3000), random_state=rng, n_jobs=1)
        model, run = prepared._model, kinds[name](rng, events)
        between = choose_toys(model, EventSample.data(run, None, model.reference.form)).null(toys)
        drawn = run_toys(model, random_rows(model, events, None), range(toys, 2 * toys))
        z = np.array([between.judge(row).z for t, _ in drawn for row in t])
        print(
            f"{name}, {events:,} events: {np.mean(z >= 1.645):.1%} have p ≤ 0.05, "
            f"{np.mean(z >= 2.326):.1%} have p ≤ 0.01, and {np.mean(z >= 3):.2%} have Z ≥ 3"
        )


def generators(repeats=25):
    """The mixtures are fitted to events that the reference does not hold."""
    table = pd.read_parquet(Path(os.environ["WASSERLAB_TEST_DATA"], "lhco", "dijets_100k.parquet"))
    columns = [f"{name}_{jet}" for jet in (1, 2) for name in ("pt", "eta", "mass")]
    rng = np.random.default_rng(0)
    x = rng.permutation(table.loc[table["label"] == 0, columns].to_numpy(float))
    fitted, reference = np.split((x - x.mean(axis=0)) / x.std(axis=0), [20_000])
    prepared, found = PreparedReference(reference, random_state=0, n_jobs=1), {400: [], 4000: []}
    for components in 3, 12, 40:
        mixture = GaussianMixture(components, random_state=0).fit(fitted)
        for events, results in found.items():
            samples = rng.permutation(mixture.sample(repeats * events)[0]).reshape(repeats, -1, 6)
            values, errors = np.transpose([prepared.distance(each) for each in samples])
            results.append(values)
            print(
                f"{components} components, {events:,} events: mean distance {values.mean():.2f}, "
                f"scatter {values.std(ddof=1):.2f}, stated error {errors.mean():.2f}"
            )
    for events, (few, more, most) in found.items():
        print(f"{events:,} events: in order in {np.sum((few > more) & (more > most))} of {repeats}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, alarms, thousand, sizes, generators)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
