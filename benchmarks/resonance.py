"""Sensitivity and false alarms of the resonance search.

    python benchmarks/resonance.py [TABLE]

With no argument it uses the bundled sample. TABLE holds LHC Olympics events, in the columns
mass_1, mass_2, pt_1, pt_2 and label.
The method's settings were chosen on samples with seeds below 100.
"""

import sys

import numpy as np
import pandas as pd

from wasserlab.datasets import dijets
from wasserlab.topics import InjectionStudy, resonance_search

SEEDS = range(100, 115)
RUNS = 20


def load():
    if len(sys.argv) > 1:
        events, names = pd.read_parquet(sys.argv[1]), ["mass_1", "mass_2", "pt_1", "pt_2", "label"]
    else:
        events, names = dijets(), ["m1", "m2", "pt1", "pt2", "signal"]
    table = events[names].to_numpy(float)
    return table[:, :2], table[:, 2:4], table[:, 4]


def sensitivity(pairs, pt, labels):
    studies = {seed: InjectionStudy(pairs, pt, labels, random_state=seed) for seed in SEEDS}
    rows = {}
    for ratio in (0.1, 0.01, 0.005, 0.004, 0.003, 0.002, 0.0015, 0.001, 0):
        runs = []
        for study in studies.values():
            sample = study.sample(ratio / (1 + ratio))
            found = resonance_search(*sample)
            run = {"AUC": study.evaluate(found.score).auc, "Z": found.z}
            run["inconclusive"] = found.verdict == "inconclusive"
            run |= {"lower peak": found.peaks[0], "upper peak": found.peaks[1]}
            runs.append(run)
        table = pd.DataFrame(runs)
        rows[f"{ratio:.2%}"] = {**table.median(), "inconclusive": table.inconclusive.sum()}
    print(f"S/B over {len(sample[0]):,} background events; medians of {len(SEEDS)} seeds")
    print(pd.DataFrame(rows).T.round(3).to_string())
    for name in ("ceiling", "baseline"):
        print(f"{name}: AUC {np.median([getattr(s, name).auc for s in studies.values()]):.3f}")


def false_alarms(pairs, pt):
    rng = np.random.default_rng(SEEDS[0])
    designs = {
        f"{RUNS} disjoint samples": np.array_split(rng.permutation(len(pairs)), RUNS),
        "all events": [np.arange(len(pairs))],
    }
    print("\nNo signal")
    for name, samples in designs.items():
        for known in (True, False):
            runs = [resonance_search(pairs[rows], pt[rows] if known else None) for rows in samples]
            unsure = sum(run.verdict == "inconclusive" for run in runs)
            line = f"{name}, {len(samples[0]):,} each, {'with' if known else 'without'} pT"
            print(f"{line:52} largest Z {max(run.z for run in runs):.2f}, {unsure} inconclusive")


def calibration(pairs, pt, runs=1000, events=20_000):
    """Draw as many independent samples as needed, with mass/pT independent of all else."""
    rng, shape, p = np.random.default_rng(SEEDS[0]), pairs / pt, []
    for _ in range(runs):
        momenta = pt[rng.integers(len(pt), size=events)] * rng.normal(1, 0.01, (events, 2))
        masses = momenta * np.take_along_axis(shape, rng.integers(len(pt), size=(events, 2)), 0)
        p.append(resonance_search(masses, momenta).p_value)
    shares = ", ".join(f"{np.mean(np.less(p, a)):.3f} below {a}" for a in (0.5, 0.1, 0.05, 0.01))
    print(f"p-values of {runs:,} independent synthetic samples of {events:,}: {shares}")


if __name__ == "__main__":
    pairs, pt, labels = load()
    sensitivity(pairs, pt, labels)
    false_alarms(pairs[labels == 0], pt[labels == 0])
    calibration(pairs[labels == 0], pt[labels == 0])
