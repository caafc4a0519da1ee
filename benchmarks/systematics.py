"""The two-sample test against references that are uncertain, or have signed weights.

python benchmarks/systematics.py [alarms | power | large | nlo | weights] ... [--runs N]

All but "weights" read the public data in the folder that WASSERLAB_TEST_DATA names.
"""

import argparse
import os
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import wasserlab as wl
from wasserlab.io import read_table
from wasserlab.ratios import SmallReferenceWarning

REFERENCE = 8000
QUICK = {"toys": 59, "n_jobs": 1}  # With 59 toys, p = 0.05 is a possible value.
ONE_COLUMN = {"toys": 39, "landmarks": 40}


def public(*parts):
    return Path(os.environ["WASSERLAB_TEST_DATA"], *parts)


@cache
def masses():
    return pd.read_csv(public("dimuon", "Zmumu_Run2011A_masses.csv"))[["M"]].to_numpy()


def dimuons(rng):
    """Split the recorded events at random into a reference and data."""
    return np.split(rng.permutation(masses()), [REFERENCE])


def scaled(x, sigma):
    return x * (1 - sigma), x * (1 + sigma)


def tilt(x, nu):
    """Weights that raise the high masses and lower the low ones, by 10% for each 10 GeV."""
    return np.exp(0.1 * nu * np.clip((x[:, 0] - 91) / 10, -2, 2))


def thinned(data, chances, rng):
    return data[rng.random(len(data)) < np.minimum(chances, 1)]


def scale_case(rng, sigma=0.005, nu=None, extra=0):
    reference, data = dimuons(rng)
    data = data * (1 + sigma * (rng.normal() if nu is None else nu))
    data = np.concatenate([data, rng.normal(108, 1.5, (extra, 1))])
    return reference, data, {"variations": {"scale": scaled(reference, sigma)}}


def normalisation_case(rng):
    reference, data = dimuons(rng)
    data = data[: rng.poisson(2000 * (1 + 0.1 * rng.normal()))]
    return reference, data, {"expected": 2000, "expected_uncertainty": 0.1}


def weights_case(rng):
    reference, data = dimuons(rng)
    chances = tilt(data, rng.normal())
    variations = {"tilt": (tilt(reference, -1), tilt(reference, 1))}
    return reference, thinned(data, chances / chances.max(), rng), {"variations": variations}


def three_case(rng):
    reference, data = dimuons(rng)
    chances = tilt(data, rng.normal())
    rate = 1500 * (1 + 0.1 * rng.normal()) * chances.mean()
    data = thinned(data, chances / chances.max(), rng)[: rng.poisson(rate)]
    variations = {
        "scale": scaled(reference, 0.005),
        "tilt": (tilt(reference, -1), tilt(reference, 1)),
    }
    options = {"variations": variations, "expected": 1500, "expected_uncertainty": 0.1}
    return reference, data * rng.normal(1, 0.005), options


def separate_case(rng):
    """The reference and its two variations share no event."""
    reference, down, up, data = np.split(rng.permutation(masses()), [3000, 6000, 9000])
    variations = {"scale": (down * 0.995, up * 1.005)}
    return reference, data * rng.normal(1, 0.005), {"variations": variations}


def repeat(case, runs, **settings):
    results = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        reference, data, options = case(rng)
        options |= QUICK | settings
        results.append(wl.two_sample_test(reference, data, random_state=rng, **options))
    return results


def report_alarms(name, results):
    p, z = np.array([(each.p_value, each.z) for each in results]).T
    line = f"{name:44} p ≤ 0.05 in {np.mean(p <= 0.05):5.1%} of {len(p)}, largest Z {z.max():.1f}"
    if results[0].pulls:
        ignored = np.array([each.z_without_uncertainties for each in results])
        line += f"; undeclared {np.mean(ignored > 1.64):5.1%}"  # That is p ≤ 0.05.
    print(f"{line}; cautions in {sum(bool(r.cautions) for r in results)}", flush=True)


def alarms(runs):
    for name, case in {
        "scale, 0.5%": scale_case,
        "normalisation, 10%": normalisation_case,
        "a tilt, given as weights": weights_case,
        "all three at once": three_case,
        "scale, from separate samples": separate_case,
    }.items():
        report_alarms(name, repeat(case, runs, **ONE_COLUMN))


def power(runs):
    runs = max(runs // 13, 3)
    found = repeat(lambda rng: scale_case(rng, nu=0, extra=60), runs, toys=300)
    z, plain = np.median([(each.z, each.z_without_uncertainties) for each in found], axis=0)
    print(f"60 events at 108 GeV: median Z {z:.1f}, against {plain:.1f} ({z / plain:.0%})")
    found = repeat(lambda rng: scale_case(rng, nu=5), runs)
    pulls = [each.pulls["scale"] for each in found]
    named = sum("pull 'scale'" in " ".join(each.cautions) for each in found)
    print(
        f"a shift of 5σ: pulls from {min(pulls):.1f} to {max(pulls):.1f}, a caution in {named} of "
        f"{runs}, median Z {np.median([each.z for each in found]):.1f}"
    )


def large(runs):
    for sigma in (0.01, 0.02):
        results = repeat(lambda rng, sigma=sigma: scale_case(rng, sigma), runs // 4, **ONE_COLUMN)
        report_alarms(f"scale, {sigma:.1%}", results)


@cache
def z_events(name):
    table = read_table(z_file(name))
    pt = table.pt_leptons.where(table.pt_leptons > 1e-3, 0)  # Rounding in the file blurs pT = 0.
    return pd.DataFrame({"log_pt": np.log1p(pt), "y": table.y_leptons, "weight": table.weight})


def z_file(name):
    return public("negative-weights", f"pylhe-testfile-madgraph-2.2.1-Z-{name}.lhe.gz")


def weighted(reference, data):
    options = {"reference_weight": reference.weight, "data_weight": data.weight}
    return reference[["log_pt", "y"]], data[["log_pt", "y"]], options


def nlo(runs):
    for size in (5000, 400):

        def split(rng, size=size):
            events = z_events("fxfx").sample(frac=1, random_state=rng)
            return weighted(events[size:], events[:size])

        report_alarms(f"NLO against itself, {size:,} as the data", repeat(split, runs))
    z = [r.z for r in repeat(lambda _: weighted(z_events("mlm"), z_events("fxfx")), 5, toys=1000)]
    print(f"NLO against LO: median Z {np.median(z):.1f}, from {min(z):.1f} to {max(z):.1f}")


def weights(runs):
    """Synthetic samples whose weights differ in kind, although their densities agree."""

    def plain(n, rng):
        return rng.exponential(size=(n, 2)), np.ones(n)

    def signed(n, rng):
        # Twice the density minus itself, with the negative events crowding at low values.
        x = rng.exponential(size=(n, 2))
        chance = 0.4 * np.exp(-x[:, 0])
        return x, np.where(rng.random(n) < chance, -1, 1) / (1 - 2 * chance)

    def sliced(n, rng):
        x = rng.exponential([3, 1], size=(n, 2))
        return x, np.exp(-x[:, 0] * 2 / 3)

    def heavy(n, rng):
        return rng.exponential(size=(n, 2)), rng.lognormal(0, 1, n)

    for first, n, second, m in (
        (signed, 10_000, plain, 100),
        (signed, 3000, plain, 3000),
        (signed, 1200, plain, 5000),
        (plain, 5000, sliced, 1000),
        (sliced, 3000, signed, 1000),
        (plain, 5000, heavy, 1000),
    ):

        def case(rng, first=first, n=n, second=second, m=m):
            (x, v), (y, w) = first(n, rng), second(m, rng)
            return x, y, {"reference_weight": v, "data_weight": w}

        name = f"{n:,} {first.__name__} against {m:,} {second.__name__}"
        report_alarms(name, repeat(case, runs, landmarks=60))


if __name__ == "__main__":
    warnings.simplefilter("ignore", SmallReferenceWarning)
    parts = {part.__name__: part for part in (alarms, power, large, nlo, weights)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args.runs)
