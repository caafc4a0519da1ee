"""The anomaly detectors' rows of the calibration table.

Each kind of data is a function of a generator and `signal` that returns a reference and new items.
With `signal`, all of the new items are anomalies.
"""

from functools import cache, partial

import numpy as np
from _calibration_cell import BROKEN, CLEAN, Cell, Outcome

import wasserlab as wl
from wasserlab._scale import Scale
from wasserlab.datasets import top_tagging

NEW = 20


def rows(rng, signal, n=199, columns=4):
    new = rng.normal(size=(NEW, columns))
    new[:, -1] += 4 * signal
    return rng.normal(size=(n, columns)), new


def lognormal_rows(rng, signal, n=19, columns=40):
    new = rng.normal(size=(NEW, columns))
    new[:, : columns // 4] += 2.5 * signal
    return rng.lognormal(size=(n, columns)), np.exp(new)


def counts(rng, signal):
    return rng.poisson(2, (199, 3)), rng.poisson([2, 2, 2 + 7 * signal], (NEW, 3))


def draws(rng, signal, sizes=250, new_sizes=250, spread=0.0, law="normal", shift=0.5):
    """Clouds in three columns. `spread` is the deviation of the clouds' own centres."""

    def clouds(n, size, shift):
        each = size(rng, n) if callable(size) else [size] * n
        centres = spread * rng.normal(size=(n, 3)) + [0, 0, shift]
        draw = getattr(rng, law)
        return wl.Clouds(draw(size=(m, 3)) + c for m, c in zip(each, centres, strict=True))

    return clouds(39, sizes, 0), clouds(NEW, new_sizes, (shift + 3 * spread) * signal)


def mixed_sizes(rng, n):
    return np.geomspace(20, 400, 1000).astype(int)[rng.integers(1000, size=n)]


def lognormal_centres(rng, signal):
    def clouds(centres):
        return wl.Clouds(centres[:, None] + 0.3 * rng.normal(size=(len(centres), 30, 12)))

    return tuple(map(clouds, lognormal_rows(rng, signal, columns=12)))


@cache
def _jets():
    sample = top_tagging()
    jets = wl.align_jets(sample.clouds)
    return jets[sample.labels == 0], jets[sample.labels == 1]


def jets(rng, signal):
    qcd, tops = _jets()
    chosen = rng.choice(len(qcd), 199 + NEW, replace=False)
    new = tops[rng.choice(len(tops), NEW, replace=False)] if signal else qcd[chosen[199:]]
    return qcd[chosen[:199]], new


def points(items):
    return items.all_points if isinstance(items, wl.Clouds) else items


def changed(items, values):
    return items.with_points(values) if isinstance(items, wl.Clouds) else values


def spoiled(source, spoil):
    return lambda rng, signal: spoil(rng, *source(rng, signal))


def standardised(rng, reference, new):
    scale = Scale.of(points(reference))
    return tuple(changed(each, scale.apply(points(each))) for each in (reference, new))


def standardised_apart(rng, reference, new):
    return tuple(standardised(rng, each, each)[0] for each in (reference, new))


def one_value(value, rng, reference, new):
    values = points(reference).copy()
    values[rng.integers(len(values)), 0] = value
    return changed(reference, values), new


def placeholders(rng, *samples):
    return tuple(np.where(rng.random(x.shape) < [0.02, 0, 0, 0], -999, x) for x in samples)


def offset(rng, *samples):
    return tuple(changed(x, points(x) + 1e9 * np.eye(points(x).shape[1])[0]) for x in samples)


def rounded_constant(rng, reference, new):
    reference[:, 0], new[:, 0] = 0.1, np.float32(0.1)
    return standardised(rng, reference, new)


def resampled(rng, reference, new):
    return reference[rng.integers(len(reference), size=len(reference))], new


def fivefold(rng, reference, new):
    return reference[np.arange(5 * 39) % 39], new


def weighted(rng, *samples):
    return tuple(
        wl.Clouds.from_flat(x.all_points, x.sizes, weights=rng.uniform(0.5, 1.5, x.sizes.sum()))
        for x in samples
    )


small, all_small = partial(draws, new_sizes=60), partial(draws, sizes=60, new_sizes=60)
REFUSED = "Each sample standardised by itself"
ROWS = [
    ("Clean", rows),
    ("Lognormal, 19 references in 40 columns", lognormal_rows),
    ("The same, standardised by the reference", spoiled(lognormal_rows, standardised)),
    (REFUSED, spoiled(rows, standardised_apart)),
    ("Small counts, with many ties", counts),
    ("Reference drawn with replacement", spoiled(rows, resampled)),
    ("39 references, five copies of each", spoiled(rows, fivefold)),
    ("One reference value of 99999", spoiled(rows, partial(one_value, 99999))),
    ("One reference value of 1e11", spoiled(rows, partial(one_value, 1e11))),
    ("2% of one column at −999", spoiled(rows, placeholders)),
    ("One of 16 columns offset by 1e9", spoiled(partial(rows, columns=16), offset)),
    ("A constant column, float64 against float32", spoiled(rows, rounded_constant)),
]
CLOUDS = [
    ("Clean, 250 points each", draws),
    ("Simulated jets", jets),
    ("250 points against 60", small),
    ("250 points against 60, lognormal", partial(small, law="lognormal", shift=2)),
    ("250 points against 85, subjects differ", partial(draws, new_sizes=85, spread=0.15)),
    ("60 points against 250", partial(draws, sizes=60)),
    ("20 to 400 points in both", partial(draws, sizes=mixed_sizes, new_sizes=mixed_sizes)),
    ("20 to 400 points against 25", partial(draws, sizes=mixed_sizes, new_sizes=25)),
    ("20 to 400 points against 400", partial(draws, sizes=mixed_sizes, new_sizes=400)),
    ("250 weighted points against 60", spoiled(small, weighted)),
    ("19 references that set the scale", spoiled(lognormal_centres, standardised)),
    ("Five copies of each reference", spoiled(all_small, fivefold)),
    ("One reference value of 1e11", spoiled(draws, partial(one_value, 1e11))),
    ("One column offset by 1e9", spoiled(draws, offset)),
]
QUICK = {"The same, standardised by the reference": 30, "250 points against 60": 12}


def run(detector, metric, source, signal, rng):
    reference, new = source(rng, signal)
    fitted = detector(metric=metric, slices=4, random_state=rng, n_jobs=1).fit(reference)
    return Outcome(fitted.p_values(new))


CELLS = [
    Cell(
        f"{name} on {items}",
        mess,
        partial(run, detector, metric, source, False),
        partial(run, detector, metric, source, True),
        most_inconclusive=BROKEN if mess == REFUSED else CLEAN,
        quick_runs=QUICK.get(mess, 0),
    )
    for items, metric, messes in (("rows", "euclidean", ROWS), ("clouds", "sliced", CLOUDS))
    for name, detector in (("k-NN", wl.KnnLPE), ("SVM", wl.OneClassMeasureSVM))
    for mess, source in messes
]
