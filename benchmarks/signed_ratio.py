"""Signed ratios on the camel toy, and on simulated Z events with real negative weights.

python benchmarks/signed_ratio.py [camel | z | unseen | command] ...

"z" and "command" read the public data in the folder that WASSERLAB_TEST_DATA names.
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from wasserlab.datasets.signed import Camel
from wasserlab.io import read_table
from wasserlab.ratios import (
    PlainRatio,
    SignedRatio,
    SmallReferenceWarning,
    closure,
    two_sample_test,
)
from wasserlab.workflows.reweight import reweight
from wasserlab.workflows.saved_ratio import load_ratio

ESTIMATORS = {
    "signed mixture": SignedRatio(),
    "  + PARE, coefficients": SignedRatio(fine_tune="coefficients"),
    "  + PARE, all": SignedRatio(fine_tune="all"),
    "REVERT": SignedRatio(method="revert"),
    "plain, signed weights": PlainRatio(),
    "plain, |w|": PlainRatio(weights="absolute"),
}


def camel(n=60_000, seeds=5):
    two = {name: ESTIMATORS[name] for name in ("signed mixture", "REVERT")}
    cases = {
        "target as a signed mixture": (
            0.0,
            "mixture",
            ESTIMATORS,
        ),
        "target by accept-reject": (0.0, "accept-reject", two),
        "20% negative in the source too": (0.2, "mixture", two),
    }
    x = Camel.source().sample(50_000, random_state=99).x
    core = x[np.hypot(*x.T) <= 1]
    for case, (fraction, sampling, estimators) in cases.items():
        source = Camel.source(fraction)
        exact = Camel().ratio(x, source)
        # The test points are Gaussian, so weight them to the source.
        w = source.ratio(x, Camel.source())
        floor = np.sqrt(np.average(exact.clip(max=0) ** 2, weights=w))
        print(f"{case}; no non-negative estimator can beat {floor:.2f}")
        for name, model in estimators.items():
            errors, highest = [], []
            for seed in range(seeds):
                rng = np.random.default_rng(seed)
                below = source.sample(n, random_state=rng)
                above = Camel().sample(n, method=sampling, random_state=rng)
                model.set_params(random_state=seed).fit(
                    below.x, above.x, below.weights, above.weights
                )
                errors.append(np.sqrt(np.average((model.predict(x) - exact) ** 2, weights=w)))
                highest.append(model.predict(core).max())
            print(
                f"  {name:24} median RMSE {np.median(errors):.3f}, "
                f"largest r within radius 1 {max(highest):+.2f}",
                flush=True,
            )


def z_file(name):
    folder = Path(os.environ["WASSERLAB_TEST_DATA"], "negative-weights")
    return folder / f"pylhe-testfile-madgraph-2.2.1-Z-{name}.lhe.gz"


def z_events(name):
    table = read_table(z_file(name))
    pt = table.pt_leptons.where(table.pt_leptons > 1e-3, 0)  # Rounding in the file blurs pT = 0.
    x = np.column_stack([np.log1p(pt), table.y_leptons, table.m_leptons, table.multiplicity - 2])
    return x, table.weight.to_numpy()


def z(splits=5):
    """Fit on half of each sample and check on the other half."""
    (x0, w0), (x1, w1) = z_events("mlm"), z_events("fxfx")
    bins = {
        "log(1 + pT)": [0, 1e-6, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 8],
        "rapidity": 10,
        "mass": 10,
        "partons": np.arange(max(x0[:, 3].max(), x1[:, 3].max()) + 2) - 0.5,
    }
    print(
        f"{'held-out χ² per bin':24}" + "".join(f"{name:>13}" for name in bins), " effective size"
    )
    for name, model in ({"before": None} | ESTIMATORS).items():
        rows = []
        for seed in range(splits):
            rng = np.random.default_rng(seed)
            a, b = rng.random(len(x0)) < 0.5, rng.random(len(x1)) < 0.5
            if model is not None:
                model.set_params(random_state=seed).fit(x0[a], x1[b], w0[a], w1[b])
            r = None if model is None else model.predict(x0[~a])
            weights = {"ratio": r, "source_weight": w0[~a], "target_weight": w1[~b]}
            checks = [
                closure(x0[~a, j], x1[~b, j], bins=edges, **weights)
                for j, edges in enumerate(bins.values())
            ]
            rows.append([*(check.chi2_per_bin for check in checks), checks[0].effective_size])
        print(
            f"{name:24}" + "".join(f"{value:13.1f}" for value in np.median(rows, axis=0)),
            flush=True,
        )


def command():
    """The same files through `reweight`."""
    columns = ["pt_leptons", "y_leptons"]
    for more in [], ["multiplicity"]:
        options = {"columns": columns + more, "transform": "pt_leptons=arcsinh:1", "n_jobs": 1}
        found = [
            reweight(z_file("mlm"), z_file("fxfx"), random_state=s, **options) for s in range(3)
        ]
        z = np.median([(each.before.z, each.after.z) for each in found], axis=0)
        print(f"LO to NLO in {', '.join(columns + more)}: median Z from {z[0]:.1f} to {z[1]:.1f}")
        print(found[0].summary, flush=True)


def unseen(n=4000, runs=20):
    """The command's closure Z, beside that of its saved ratio on as many events that are new."""
    targets = {
        "no difference": lambda x: x,
        "shifted and narrower": lambda x: 0.85 * x + [0.3, 0.2, 0, 0],
        "a sharp peak in 8% of events": lambda x: np.where(
            np.arange(n)[:, None] < 0.08 * n, x * [0.05, 1, 1, 1], x
        ),
    }
    for name, change in targets.items():
        z = []
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            source, target, new_source, new_target = (
                pd.DataFrame(rng.permutation(each(rng.normal(size=(n, 4)))), columns=list("abcd"))
                for each in (np.asarray, change) * 2
            )
            with tempfile.TemporaryDirectory() as folder:
                files = [Path(folder, each) for each in ("s.parquet", "t.parquet", "r.npz")]
                source.to_parquet(files[0])
                target.to_parquet(files[1])
                how = {"toys": 100, "random_state": seed, "n_jobs": 1}
                found = reweight(*files[:2], save=files[2], folds=2, **how)
                ratio = load_ratio(files[2]).predict(new_source)
            new = two_sample_test(new_source, new_target, reference_weight=ratio.to_numpy(), **how)
            z.append((found.after.z, new.z))
        for what, each in zip(("held-out", "new"), np.transpose(z), strict=True):
            shares = f"p ≤ 0.05 in {np.mean(each > 1.64):.0%}, Z ≥ 3 in {np.mean(each >= 3):.0%}"
            print(f"{name:30}{what:9} Z = {each.mean():.1f} ± {each.std(ddof=1):.1f}, {shares}")
        print(f"  Kolmogorov–Smirnov p = {ks_2samp(*np.transpose(z)).pvalue:.2f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", SmallReferenceWarning)
    benchmarks = {"camel": camel, "z": z, "unseen": unseen, "command": command}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
