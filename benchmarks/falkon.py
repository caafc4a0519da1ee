"""Falkon beside scikit-learn, its gain from a second core, and its memory on a million rows.

python benchmarks/falkon.py [peer | cores | toy | million]
"""

import sys
from functools import partial

import numpy as np
from _tools import cpu_seconds, peak_gigabytes, wall_seconds
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from wasserlab.datasets.nplm import drift_chamber
from wasserlab.ratios import FalkonRegressor
from wasserlab.ratios.two_sample.kernel import KernelStatistic
from wasserlab.ratios.two_sample.statistic import Split


def toy(reference=200_000, size=5000, landmarks=50, gamma=1 / (2 * 4.84**2), ridge=1e-7):
    """The settings of the monitoring example in Letizia's slides."""
    rng = np.random.default_rng(0)
    x = drift_chamber(reference + size, random_state=rng).to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    centres = x[rng.choice(len(x), landmarks, replace=False)]

    def theirs(rows):
        y = np.isin(np.arange(len(x)), rows)
        w = np.where(y, 1, size / reference)
        phi = Nystroem(gamma=gamma, n_components=landmarks).fit(centres).transform(x)
        model = LogisticRegression(
            C=1 / (ridge * len(x)), fit_intercept=False, solver="newton-cholesky", tol=1e-6
        )
        f = model.fit(phi, y, sample_weight=w).decision_function(phi)
        return 2 * (f[y].sum() - w[~y] @ np.expm1(f[~y]))

    build = partial(KernelStatistic, x, np.ones(len(x)), centres, gamma, ridge)
    one_step, setup = cpu_seconds(build, 2)
    converged = build(newton_steps=None)
    print(f"features, once for all toys: {setup:.3f} s")
    print("toy  t (ours)  t (scikit-learn)  one step  converged  scikit-learn  ratio")
    ratios = []
    for i in range(5):
        split = Split(rng.choice(len(x), size, replace=False), size)
        _, step = cpu_seconds(lambda s=split: one_step.fit([s] * 20))
        (fit,), ours = cpu_seconds(lambda s=split: converged.fit([s]), 3)
        t, peer = cpu_seconds(lambda s=split: theirs(s.removed), 3)
        ratios.append(peer / ours)
        times = f"{step / 20:8.4f} s {ours:8.4f} s {peer:11.3f} s"
        print(f"{i:3} {fit.t:9.3f} {t:17.3f} {times} {ratios[-1]:5.1f}×")
    print(f"median: {np.median(ratios):.1f}× faster")


def regression(n):
    """Return n noisy rows in eight columns, and a function that gives a model's error on new rows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n + 10_000, 8))
    truth = np.sin(x[:, 0] + x[:, 1]) + x[:, 2] * x[:, 3] / 2
    y = truth[:n] + rng.normal(0, 0.3, n)
    return x[:n], y, lambda model: np.sqrt(np.mean((model.predict(x[n:]) - truth[n:]) ** 2))


def falkon(**options):
    return FalkonRegressor(gamma=0.05, ridge=1e-5, landmarks=2000, random_state=0, **options)


def peer(n=200_000):
    """Each model on one core, and the same landmarks for all."""
    x, y, error = regression(n)
    models = {
        f"{dtype}, tol={tol:g}": falkon(dtype=dtype, tol=tol, n_jobs=1)
        for tol in (1e-3, 1e-5)
        for dtype in ("float64", "float32")
    }
    FalkonRegressor(dtype="float32", ridge=0.1).fit(x[:100], y[:100])  # Compile before timing.
    with threadpool_limits(1):
        times = {name: cpu_seconds(lambda m=m: m.fit(x, y))[1] for name, m in models.items()}
        features = Nystroem(gamma=0.05, n_components=2000)
        ridge = Ridge(alpha=1e-5 * n, fit_intercept=False)
        landmarks = next(iter(models.values())).landmarks_
        _, times["scikit-learn"] = cpu_seconds(
            lambda: ridge.fit(features.fit(landmarks).transform(x), y)
        )
    for name, model in (models | {"scikit-learn": make_pipeline(features, ridge)}).items():
        speed = times["scikit-learn"] / times[name]
        print(f"{name:20} {times[name]:5.1f} CPU s {speed:4.1f}×  test RMSE {error(model):.5f}")


def cores(n=200_000):
    x, y, _ = regression(n)
    for dtype in ("float64", "float32"):
        with threadpool_limits(1):
            _, one = wall_seconds(lambda d=dtype: falkon(dtype=d, n_jobs=1).fit(x, y))
        _, two = wall_seconds(lambda d=dtype: falkon(dtype=d, n_jobs=2).fit(x, y))
        print(f"{dtype}: {one:.1f} s on one core, {two:.1f} s on two, a gain of {one / two:.2f}×")


def million(n=1_000_000):
    (x, y, error), model = regression(n), falkon()
    _, seconds = cpu_seconds(lambda: model.fit(x, y))
    print(
        f"{n:,} rows: {model.n_iter_} iterations, converged {model.converged_}, "
        f"{seconds:.0f} CPU s, peak {peak_gigabytes():.2f} GB, test RMSE {error(model):.3f}"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["million", "toy", "peer", "cores"]:
        {"toy": toy, "million": million, "peer": peer, "cores": cores}[name]()
