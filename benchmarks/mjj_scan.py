"""What a blind scan of the dijet mass gains, and its false alarms.

    python benchmarks/mjj_scan.py [TABLE]

With no argument it uses the bundled sample. TABLE holds LHC Olympics events, in the columns
mass_1, mass_2, pt_1, pt_2, mjj and label. The windows' width was chosen on seeds below 100.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import kl_div
from sklearn.ensemble import HistGradientBoostingClassifier

from wasserlab.datasets import dijets
from wasserlab.topics import InjectionStudy, resonance_search

SEEDS = range(100, 115)
RUNS = 20


def load():
    """Return rows of (m1, m2, pt1, pt2, mjj), their labels, and the values of S/B to try."""
    if len(sys.argv) > 1:
        events = pd.read_parquet(sys.argv[1])
        rows = events[["mass_1", "mass_2", "pt_1", "pt_2", "mjj"]]
        return rows.to_numpy(float), events["label"].to_numpy(), (0.01, 0.005, 0.004, 0.003, 0.002)
    events = dijets()
    rows = events[["m1", "m2", "pt1", "pt2", "mjj"]]
    return rows.to_numpy(float), events["signal"].to_numpy(), (0.003, 0.002, 0.0015, 0.001)


def scan(rows, pt=True):
    return resonance_search(rows[:, :2], rows[:, 2:4] if pt else None, rows[:, 4])


def sensitivity(rows, labels, ratios):
    studies = {s: InjectionStudy(rows[:, :2], rows[:, 2:], labels, random_state=s) for s in SEEDS}
    table = {}
    for ratio in ratios:
        runs = []
        for study in studies.values():
            found = scan(np.hstack(study.sample(ratio / (1 + ratio))))
            runs.append(
                {
                    "no scan": found.mjj_scan.inclusive_z,
                    "local Z": found.mjj_scan.best_z,
                    "global Z": found.z,
                    "from": found.mjj_window[0],
                    "to": found.mjj_window[1],
                    "searches": found.mjj_scan.trials,
                    "found": found.verdict in ("evidence", "strong evidence"),
                }
            )
        frame = pd.DataFrame(runs)
        table[f"{ratio:.2%}"] = {**frame.median(), "found": frame["found"].sum()}
    background = len(study.sample(0)[0])
    print(f"S/B over {background:,} background events; medians of {len(SEEDS)} seeds")
    print(pd.DataFrame(table).T.round(1).to_string(), flush=True)
    ceiling(rows[:, [0, 1, 4]], labels.astype(bool), background)


def ceiling(features, signal, background, ratio=0.001):
    """The expected Z of a test that knows the signal's and background's shapes, and tries once."""
    train = np.arange(len(signal)) % 2 == 0
    trees = HistGradientBoostingClassifier(random_state=0).fit(features[train], signal[train])
    scores, signal = trees.decision_function(features[~train]), signal[~train]
    edges = np.quantile(scores[signal], np.linspace(0, 1, 11)[1:-1])
    s, b = (np.bincount(np.searchsorted(edges, scores[m])) / m.sum() for m in (signal, ~signal))
    z = np.sqrt(2 * kl_div(background * (b + ratio * s), background * b).sum())
    print(f"Trained with labels on (m1, m2, mjj), the expected Z at {ratio:.1%} is {z:.1f}")


def summarize(name, runs):
    z, lowest = [run.z for run in runs], [run.mjj_scan.local_z[:6].max() for run in runs]
    print(
        f"{name:46} largest global Z {max(z):5.2f}; p ≤ 0.05 in "
        f"{sum(run.p_value <= 0.05 for run in runs)} and inconclusive in "
        f"{sum(run.verdict == 'inconclusive' for run in runs)} of {len(runs)}; "
        f"largest local Z in the six lowest windows {max(lowest):.2f}",
        flush=True,
    )


def false_alarms(rows):
    rng = np.random.default_rng(SEEDS[0])
    print("\nNo signal")
    parts = np.array_split(rng.permutation(rows), RUNS)
    summarize(f"disjoint samples of {len(parts[0]):,}", [scan(part) for part in parts])
    summarize(f"all {len(rows):,} events, with and without pT", [scan(rows), scan(rows, pt=False)])
    summarize("synthetic samples of 50,000", [scan(redrawn(rows, rng)) for _ in range(100)])


def redrawn(rows, rng, events=50_000):
    """Draw mass/pT independently of all else, and compute mjj anew for back-to-back jets.

    The jets' masses then add to mjj as they really do, so a window at the threshold cuts on both.
    """

    def transverse(masses, pt):
        return (masses**2).sum(1) + 2 * pt.prod(1), 2 * np.hypot(masses, pt).prod(1)

    chosen = rows[rng.integers(len(rows), size=events)]
    rest, product = transverse(chosen[:, :2], chosen[:, 2:4])
    cosh_rapidity_gap = np.maximum((chosen[:, 4] ** 2 - rest) / product, 1)
    pt = chosen[:, 2:4] * rng.normal(1, 0.01, (events, 2))
    shapes = rows[:, :2] / rows[:, 2:4]
    masses = pt * np.take_along_axis(shapes, rng.integers(len(rows), size=(events, 2)), 0)
    rest, product = transverse(masses, pt)
    return np.column_stack([masses, pt, np.sqrt(rest + product * cosh_rapidity_gap)])


if __name__ == "__main__":
    rows, labels, ratios = load()
    sensitivity(rows, labels, ratios)
    false_alarms(rows[labels == 0])
