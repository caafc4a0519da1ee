"""Bias and spread of the kernel estimators, the multilevel rates, and the gain from directions.

With WASSERLAB_TEST_DATA set, the directions are also tried on the FlowCAP AML subjects.
"""

import os
from pathlib import Path

import numpy as np

import wasserlab as wl
from wasserlab.datasets import synthetic_cohort, top_tagging
from wasserlab.kernels import Series, sliced_kernel_trials
from wasserlab.transport import Gaussian, level_differences, make_directions, slice_costs

LAWS = Gaussian([0, 0], [1, 0.09]), Gaussian([1.6, 0], [0.09, 1])
THESIS = Series(truncation="geometric", p="heuristic", products="plain", centre="none")


def spreads(a, b):
    cost = slice_costs(a, b, make_directions(2, 4096, random_state=0)).mean()
    print(f"SW₂² = {cost:.3f}; 40,000 trials of iid slices; biases in standard errors")
    print("γ·SW₂²  slices  plug-in bias  default bias  sd/plug-in's  extra slices  thesis's sd/sd")
    for gamma in (1, 10 / cost):
        settings = {"gamma": gamma, "directions": "iid", "trials": 40_000, "random_state": 0}
        thesis = sliced_kernel_trials(a, b, series=THESIS, **settings).values
        for slices in (4, 10, 50):
            plug_in = sliced_kernel_trials(a, b, slices=slices, estimator="plug-in", **settings)
            ours = sliced_kernel_trials(a, b, slices=slices, **settings)
            z = [
                200 * (v.mean() - np.exp(-gamma * cost)) / v.std()
                for v in (plug_in.values, ours.values)
            ]
            print(
                f"{gamma * cost:6.2f}  {slices:6}  {z[0]:12.1f}  {z[1]:12.1f}  "
                f"{ours.values.std() / plug_in.values.std():12.2f}  "
                f"{ours.slices_used.mean() - slices:12.2f}  {thesis.std() / ours.values.std():14.3g}"
            )


def two_clusters(rng, n):
    return 0.3 * rng.standard_normal((n, 2)) + np.outer(rng.choice([-2, 2], n), [1, 0])


def rates():
    sizes = 2 ** np.arange(5, 12)
    print("\nLevel variance ∝ n^rate over n = 32…2,048, from 2,000 draws a level")
    for name, laws in {"Gaussians": LAWS, "two clusters": (two_clusters, two_clusters)}.items():
        for coupling in ("nested", "antithetic"):
            options = {"trials": 2000, "coupling": coupling, "slices": 8}
            variances = [
                level_differences(*laws, n=n, random_state=n, **options).var() for n in sizes
            ]
            print(
                f"{name:14}{coupling:12}{np.polyfit(np.log(sizes), np.log(variances), 1)[0]:6.2f}"
            )


def gains(samples):
    print("\nSlices that iid needs for the error of 32 structured ones, as a multiple of 32")
    print(f"{'':34}{'frames':>8}{'auto':>10}  (median over pairs, and auto's least)")
    for name, clouds in samples.items():
        rng, found = np.random.default_rng(0), []
        for a, b in zip(clouds[: len(clouds) // 2], clouds[len(clouds) // 2 :], strict=True):
            one = slice_costs(
                a, b, make_directions(clouds.dim, 4000, "iid", random_state=rng)
            ).var()
            found.append([one / 32 / _variance(a, b, scheme, rng) for scheme in ("frames", "auto")])
        frames, auto = np.median(found, axis=0)
        print(f"{name:34}{frames:8.1f}{auto:10,.0f}{np.min(found, axis=0)[1]:10,.0f}")


def _variance(a, b, scheme, rng):
    dim = a.points.shape[1]
    sets = [make_directions(dim, 32, scheme, random_state=rng) for _ in range(200)]
    return slice_costs(a, b, np.vstack(sets)).reshape(200, 32).mean(axis=1).var(ddof=1)


def aml_subjects(folder):
    clouds = wl.read_clouds(folder)
    points = np.arcsinh(clouds.all_points / 150)
    return clouds.with_points((points - points.mean(axis=0)) / points.std(axis=0))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    pair = wl.Clouds([law(rng, 50) for law in LAWS])
    spreads(*pair)
    rates()
    samples = {
        "2-D: the 50-point pair": pair,
        "2-D: simulated jets": wl.align_jets(top_tagging(15, 5).clouds),
        "7-D: synthetic patients": synthetic_cohort(20, 4).clouds,
        "7-D: the same, 50 cells each": synthetic_cohort(20, 4, cells=50).clouds,
    }
    if folder := os.environ.get("WASSERLAB_TEST_DATA"):
        samples["7-D: FlowCAP AML subjects"] = aml_subjects(Path(folder) / "aml")
    gains(samples)
