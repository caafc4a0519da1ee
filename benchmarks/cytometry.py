"""False alarms and discoveries, reasons, marked cells and their intervals, on synthetic cohorts.

Every run draws a cohort of its own, so the runs are independent.
"""

import argparse
import tempfile
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from wasserlab import Clouds, KnnLPE, two_sample_test
from wasserlab.anomaly import OddCells
from wasserlab.anomaly.excess import excess_cells
from wasserlab.datasets import synthetic_cohort
from wasserlab.io import read_clouds, save_clouds
from wasserlab.ratios import SmallReferenceWarning
from wasserlab.workflows.ranking import rank_clouds

PEOPLE = 12  # In each group.
UNEVEN = np.repeat([0, 1, 0, 1], [9, 3, 3, 9])
DESIGNS = {
    "six tubes a person": ({"tubes": 6}, "subjects", "person"),
    "one tube a person against three": ({"tubes": 3}, "subjects", "person"),
    "two batches, 9:3 against 3:9": ({"batches": UNEVEN}, "batches", "batch"),
}
# The numbers of references, of normal people and of shifted people, and the tubes of each.
STUDIES = [
    (8, 30, 0, 1),
    (8, 4, 8, 1),
    (41, 55, 0, 1),
    (41, 35, 20, 1),
    (20, 12, 0, 4),
    (20, 8, 4, 4),
    (200, 100, 0, 1),
    (200, 90, 10, 1),
]
PLANTED = {
    "new": ([2, -1, -2.5, 1, -1, 1, 0], (0.02, 0.05, 0.2)),
    "grown blasts": ([0.1, -0.9, -0.5, -0.9, 0.6, -1.1, 2.4], (0.05, 0.2, 0.4)),
}


def p_values(design, ill, seed):
    """Return the p-value without the design's labels, and with them."""
    options, keyword, column = design
    cohort = synthetic_cohort(2 * PEOPLE, PEOPLE * ill, cells=100, random_state=seed, **options)
    reference, data = np.split(np.arange(len(cohort.clouds)), 2)
    if options.get("tubes") == 3:
        reference = reference[::3]
    samples, labels = (cohort.clouds[reference], cohort.clouds[data]), cohort.sheet[column]
    declared = {f"reference_{keyword}": labels[reference], f"data_{keyword}": labels[data]}
    shared = {"toys": 39, "slices": 14, "random_state": seed, "n_jobs": 1}
    return [two_sample_test(*samples, **shared, **more).p_value for more in ({}, declared)]


def designs(runs):
    print("design | p ≤ 0.05 when healthy: undeclared, declared | when ill: declared")
    for name, design in DESIGNS.items():
        null = np.mean([np.less_equal(p_values(design, 0, s), 0.05) for s in range(runs)], axis=0)
        power = np.mean([p_values(design, 1, runs + s)[1] <= 0.05 for s in range(runs // 5)])
        print(f"{name} | {null[0]:.1%}, {null[1]:.1%} | {power:.0%}", flush=True)


def on_own_normal_scores(tubes, references):
    """Return the first tubes as a reference that set its own scale, and the others on that scale."""
    with tempfile.TemporaryDirectory() as folder:
        for name, part in ("reference", slice(references)), ("new", slice(references, None)):
            clouds = Clouds(tubes[part])
            save_clouds(clouds, f"{folder}/{name}.npz")
        reference = read_clouds(f"{folder}/reference.npz", transform="normal-scores")
        return reference, read_clouds(f"{folder}/new.npz", like=reference)


def scales(runs):
    print("references | smallest p-value | share of healthy tubes that have it")
    for references in 5, 19:
        rng, found = np.random.default_rng(references), []
        for _ in range(runs):
            centres = rng.normal(size=(references + 20, 1, 3))
            tubes = np.exp((centres + rng.normal(size=(len(centres), 150, 3))) / 2)
            reference, new = on_own_normal_scores(tubes, references)
            p = KnnLPE(slices=16, random_state=0, n_jobs=1).fit(reference).p_values(new)
            found.append(np.isclose(p, 1 / (references + 1)).mean())
        error = np.std(found) / np.sqrt(runs)
        print(f"{references} | {1 / (references + 1):.1%} | {np.mean(found):.1%} ± {error:.1%}")


def false_discoveries(runs):
    print("references, normal, shifted, tubes | rate | false share | any listed | shifted listed")
    for design in STUDIES:
        references, normal, shifted, tubes = design
        rng, found = np.random.default_rng(design), []
        people = np.arange(references + normal + shifted).repeat(tubes)
        new, ill = people >= references, people >= references + normal
        for _ in range(runs):
            centres = rng.normal(size=(people[-1] + 1, 1, 3))[people]
            centres[ill, :, 0] += 5
            clouds = Clouds(centres + rng.normal(size=(len(people), 20, 3)))
            who = {
                "subjects": pd.Series(people[new]),
                "reference_subjects": pd.Series(people[~new]),
            }
            listed = rank_clouds(clouds[new], clouds[~new], slices=6, n_jobs=1, **who).found
            false, true = listed.odd[~ill[new]].sum(), listed.odd[ill[new]].sum()
            found.append((false / max(false + true, 1), false + true > 0, true / max(ill.sum(), 1)))
        print(design, f"| {listed.rate:.0%} |", " | ".join(f"{x:.1%}" for x in np.mean(found, 0)))


def reasons(runs):
    """A sample is shifted by 0.4 deviations in one of five columns. The last holds counts."""
    for column in 0, 4:
        rng, right = np.random.default_rng(column), []
        for _ in range(runs // 4):
            points = rng.normal(size=(31, 200, 5))
            points[..., 4] = rng.poisson(0.5, (31, 200)) / np.sqrt(0.5)
            points[0, :, 0] += 0.4 * (column == 0)
            points[0, :, 4] += rng.poisson(0.2 * np.sqrt(2) * (column == 4), 200) / np.sqrt(0.5)
            why = rank_clouds(Clouds(points[:1]), Clouds(points[1:]), slices=10, n_jobs=1).explain(
                0
            )
            right.append(why.shares.argmax() == column)
        print(f"column {column} is shifted, and named first in {np.mean(right):.0%} of runs")


def intervals(runs):
    """How often an interval holds the mean result of all runs."""
    ill, found = synthetic_cohort(1, 1, cells=20_000, random_state=3).clouds.all_points, {}
    for seed in range(runs // 4):
        cohort = synthetic_cohort(16, 8, cells=200, random_state=seed).clouds
        cells = OddCells(random_state=seed).fit(cohort[:8]).mark(ill[400 * (seed % 50) :][:400])
        found.setdefault("one sample's share", []).append((cells.share, *cells.interval))
        numbers = excess_cells([cohort[:8], cohort[8:]], [None] * 2, [None] * 2, seed)[1].numbers
        for name in "data_share", "reference_share", "auc":
            found.setdefault(name, []).append((numbers[name], *numbers[f"{name}_interval"]))
    for name, each in found.items():
        value, low, high = np.transpose(each)
        held = np.mean((low <= value.mean()) & (value.mean() <= high))
        print(
            f"{name}: {value.mean():.1%}, {low.mean():.1%} to {high.mean():.1%}, held in {held:.0%}"
        )


def cells(_):
    healthy = synthetic_cohort(50, 0, cells=2000, random_state=1).clouds
    marker, rng = OddCells(random_state=0).fit(healthy[:30]), np.random.default_rng(0)
    shares = [marker.mark(sample).share for sample in healthy[30:]]
    print(f"healthy: median {np.median(shares):.2%} marked, at most {max(shares):.2%}")
    for name, (centre, fractions) in PLANTED.items():
        for fraction in fractions:
            planted, found = np.arange(2000) < 2000 * fraction, []
            for sample in healthy[30:37]:
                points = sample.points.copy()
                points[planted] = rng.normal(centre, 0.3, (planted.sum(), 7))
                marked = marker.mark(points)
                found.append((roc_auc_score(planted, marked.scores), marked.share))
            auc, share = np.quantile(found, [0, 0.5, 1], axis=0).T
            print(f"{name} {fraction:.0%}: AUC {auc.round(3)}, marked {share.round(3)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parts = {f.__name__: f for f in (scales, false_discoveries, reasons, intervals, cells, designs)}
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    warnings.simplefilter("ignore", SmallReferenceWarning)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.runs)
