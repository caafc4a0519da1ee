"""Calibration cells of the two-sample test. docs/calibration.md describes the samples."""

import warnings
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from _calibration_cell import BROKEN, CLEAN, REPAIRABLE, Cell, Outcome
from scipy.signal import lfilter

import wasserlab as wl
from wasserlab._remarks import objects
from wasserlab.datasets import nplm, top_tagging
from wasserlab.ratios import PreparedReference, SmallReferenceWarning, effective_size
from wasserlab.workflows.compare import compare

SETTINGS = {"toys": 19, "n_jobs": 1}
REFERENCE, DATA, SHIFT = 1200, 200, 0.35


def outcome(result):
    """So few toys would make any large Z inconclusive. Only an objection to the samples counts."""
    return Outcome(result.p_value, "inconclusive" if objects(result.remarks) else "")


# The default test runs, with all its views, but its kernel is made smaller to be quick.
fewer_landmarks = patch("wasserlab.ratios.two_sample.model.TEST_LANDMARKS", 20)


@fewer_landmarks
def pooled(reference, data, rng, **options):
    return outcome(wl.two_sample_test(reference, data, random_state=rng, **SETTINGS | options))


@fewer_landmarks
def prepared(reference, data, rng, **options):
    return outcome(PreparedReference(reference, random_state=rng, **SETTINGS | options).test(data))


def weighted(reference, data, rng, spread=0.5):
    return pooled(
        reference, data, rng, reference_weight=rng.uniform(1 - spread, 1 + spread, len(reference))
    )


def with_yield(reference, data, rng):
    return pooled(reference, data, rng, expected=DATA)


# Each mess changes a reference and data that were drawn from one Gaussian in two columns.


def clean(reference, data, rng):
    return reference, data


def alike(change):
    """Make a mess that treats both samples in the same way."""
    return lambda reference, data, rng: (change(reference, rng), change(data, rng))


def missing(x, rng, share=0.05):
    x[rng.random(len(x)) < share, 1] = -999
    return x


def some_twice(x, rng):
    return np.concatenate([x, x[rng.random(len(x)) < 0.2]])


def nearly_twice(x, rng):
    return np.repeat(x, 2, axis=0) + rng.normal(0, 1e-6, (2 * len(x), 2))


def one_gross_value(reference, data, rng, value=99999):
    reference[0, 0] = value
    return reference, data


def constant_column(reference, data, rng):
    return np.insert(reference, 2, 0.1, axis=1), np.insert(data, 2, 0.1, axis=1).astype("f4")


def rounded_and_single(reference, data, rng):
    return reference.round(1), data.round(1).astype("f4")


def unlike_columns(x, rng):
    """Add a near copy of a column, an exact sum, a code with rare values, a flag and a heavy tail."""
    n = len(x)
    twin, codes = x[:, 1] + rng.normal(0, 0.01, n), rng.zipf(2, n).clip(max=200)
    return np.c_[x, twin, x.sum(axis=1), codes, rng.random(n) < 0.02, rng.standard_cauchy(n)]


def memorised(reference, data, rng):
    return reference, rng.choice(reference, len(data), replace=False) + rng.normal(
        0, 1e-6, data.shape
    )


UNLIKE = "seven columns: collinear, codes, a flag, a heavy tail"
MESSES = {
    "clean": (clean, CLEAN),
    "each row twice": (alike(lambda x, rng: np.repeat(x, 2, axis=0)), REPAIRABLE),
    "each row twice, with a jitter of 1e-6": (alike(nearly_twice), REPAIRABLE),
    "rows sorted by a column": (alike(lambda x, rng: x[x[:, 0].argsort()]), CLEAN),
    "a fifth of the rows twice": (alike(some_twice), REPAIRABLE),
    "each data row three times": (lambda r, d, rng: (r, np.repeat(d[:100], 3, axis=0)), REPAIRABLE),
    "reference resampled from 150 rows": (
        lambda r, d, rng: (rng.choice(r[:150], len(r)), d),
        REPAIRABLE,
    ),
    "constant column, float64 against float32": (constant_column, CLEAN),
    "rounded to 0.1, float64 against float32": (rounded_and_single, CLEAN),
    "rounded to whole numbers": (alike(lambda x, rng: x.round()), CLEAN),
    "one reference value of 99999": (one_gross_value, CLEAN),
    "one reference value of 1e11": (partial(one_gross_value, value=1e11), CLEAN),
    "5% of one column at −999": (alike(missing), REPAIRABLE),
    "5% at −999 in the data alone": (lambda r, d, rng: (r, missing(d, rng)), BROKEN),
    "one column offset by 1e9": (alike(lambda x, rng: x + np.array([1e9, 0])), CLEAN),
    UNLIKE: (alike(unlike_columns), CLEAN),
    "data that repeat the reference's rows": (memorised, BROKEN),
    "lognormal columns": (alike(lambda x, rng: np.exp(1.5 * x)), CLEAN),
}
EVERY_FORM = [
    "clean",
    "each row twice",
    "constant column, float64 against float32",
    "one reference value of 99999",
    "5% of one column at −999",
    UNLIKE,
]


def shifted(data):
    return data + np.array([SHIFT, 0])


def some_far(data):
    data[: len(data) // 20] += 30
    return data


def run_rows(rng, test, mess, signal=None):
    size = rng.poisson(DATA) if test is with_yield else DATA
    reference, data = rng.normal(size=(REFERENCE, 2)), rng.normal(size=(size, 2))
    if test is with_yield and mess is MESSES["each row twice"][0]:
        data = data[: rng.poisson(DATA / 2)]  # The expected count includes the copies.
    with warnings.catch_warnings(action="ignore", category=SmallReferenceWarning):
        return test(*mess(reference, signal(data) if signal else data, rng), rng)


def rows_cell(name, test, words, mess, target, signal=shifted, quick_runs=0):
    run = partial(run_rows, test=test, mess=mess)
    return Cell(name, words, run, partial(run, signal=signal), target, quick_runs)


def importance_weighted(reference, data, rng):
    """The reference is drawn 1.4 times too wide, and weighted back."""
    weights = np.exp((1 - 1.4**2) / 2 * reference[:, 0] ** 2)
    return pooled(reference * [1.4, 1], data, rng, reference_weight=weights)


def very_uneven(reference, data, rng):
    weights = rng.lognormal(0, 1, len(reference))
    return pooled(reference, data[:50], rng, reference_weight=weights.clip(max=15))


def nearly_equal(reference, data, rng):
    return pooled(reference, data[:60], rng, data_weight=np.append(np.full(59, 0.3), 0.1 + 0.2))


def weighted_data(reference, data, rng):
    """The data are drawn 1.2 times too wide, and weighted back."""
    weights = np.exp((1 - 1.2**2) / 2 * data[:, 0] ** 2)
    return pooled(reference, data * [1.2, 1], rng, data_weight=weights)


def heavy(reference, data, rng):
    """The weights of the reference have a tail so long that a few events carry their variance."""
    more = np.concatenate([reference, rng.normal(size=(3000, 2))])
    while effective_size(weights := rng.lognormal(0, 1.6, len(more))) < 100:
        continue
    return pooled(more, data, rng, reference_weight=weights)


def signed(reference, data, rng):
    return pooled(
        reference, data, rng, reference_weight=rng.choice([1, 1, 1, 1, -1], len(reference))
    )


def in_subjects(reference, data, rng):
    """Each ten rows share an offset."""
    subjects = np.arange(len(reference) + len(data)) // 10
    both = np.concatenate([reference, data]) + rng.normal(0, 0.5, (subjects[-1] + 1, 2))[subjects]
    first, second = np.split(subjects, [len(reference)])
    x, y = np.split(both, [len(reference)])
    return pooled(x, y, rng, reference_subjects=first, data_subjects=second)


def in_batches(reference, data, rng):
    """The second batch is shifted, and holds most of the data."""
    first, second = rng.random(len(reference)) < 0.3, rng.random(len(data)) < 0.7
    x, y = reference + np.outer(first, [1, 1]), data + np.outer(second, [1, 1])
    return pooled(x, y, rng, reference_batches=first, data_batches=second)


def uncertain_scale(reference, data, rng, sigma=0.1):
    x, y = np.exp(reference / 2), np.exp(data / 2) * [1, rng.normal(1, sigma)]
    return pooled(x, y, rng, variations={"scale": (x * [1, 1 - sigma], x * [1, 1 + sigma])})


def uncertain_weights(reference, data, rng, sigma=0.2):
    """Weights that tilt a Gaussian shift its mean."""
    tilts = tuple(np.exp(side * sigma * reference[:, 1]) for side in (-1, 1))
    return pooled(
        reference, data + np.array([0, rng.normal(0, sigma)]), rng, variations={"tilt": tilts}
    )


@fewer_landmarks
def from_files(reference, data, rng, columns=("a", "b"), **options):
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("reference.csv", "data.csv")]
        for path, rows in zip(paths, (reference, data), strict=True):
            pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
        seed = int(rng.integers(2**31))
        return outcome(compare(*paths, random_state=seed, **SETTINGS, **options).result)


def blanked(reference, data, rng):
    data[data[:, 1] > 1.3, 1] = np.nan
    return reference, data


def two_conventions(reference, data, rng):
    reference[:, 1] = rng.uniform(-np.pi, np.pi, len(reference))
    data[:, 1] = rng.uniform(0, 2 * np.pi, len(data))
    return reference, data


def in_time(n, rng, correlation):
    noise = np.sqrt(1 - correlation**2) * rng.normal(size=(n + 100, 2))
    return lfilter([1], [1, -correlation], noise, axis=0)[100:]


def time_cell(name, test, words, in_reference=0.9):
    def run(rng, shift=0):
        data = in_time(1000, rng, 0.9) + np.array([shift, 0])
        with warnings.catch_warnings(action="ignore", category=SmallReferenceWarning):
            return test(in_time(5000, rng, in_reference), data, rng)

    return Cell(name, words, run, partial(run, shift=2 * SHIFT), REPAIRABLE)


def scale_cell(sigma):
    """The spectrum of the Two-sample page, with its scale drawn from the declared prior."""

    def run(rng, events=0):
        x = nplm.benchmark_reference(10_000, random_state=rng)
        data = nplm.benchmark_data("bulk", events=events, random_state=rng) * rng.normal(1, sigma)
        return pooled(
            x,
            data,
            rng,
            variations={"scale": (x * (1 - sigma), x * (1 + sigma))},
            expected=nplm.EXPECTED,
            gamma=100,
            landmarks=(np.arange(20) + 0.5) / 20,
            ridge=1e-5,
            standardize=False,
        )

    words = f"a declared scale uncertainty of {sigma:.0%}"
    return Cell(WITH_YIELD, words, run, partial(run, events=100), REPAIRABLE)


def run_tubes(rng, test, sizes, signal=False, counts=(60, 20), change=None, weights=False):
    """Tubes of cells from one Gaussian. ``sizes`` are the (least, most) cells on each side."""
    samples = []
    for count, (least, most), shift in zip(counts, sizes, (0, 0.12 * signal), strict=True):
        points = [rng.normal(shift, size=(n, 2)) for n in rng.integers(least, most + 1, count)]
        points = change(points, rng) if change else points
        masses = [rng.uniform(0.5, 1.5, len(each)) for each in points] if weights else None
        samples.append(wl.Clouds(points, masses))
    with warnings.catch_warnings(action="ignore", category=SmallReferenceWarning):
        return test(*samples, rng, slices=4)


def tubes_cell(name, words, target=CLEAN, quick_runs=0, test=pooled, **design):
    run = partial(run_tubes, test=test, **{"sizes": [(100, 100)] * 2} | design)
    return Cell(name, words, run, partial(run, signal=True), target, quick_runs)


def a_few_tiny(points, rng):
    """Only the data, which are the smaller sample, get tubes that nearly failed."""
    return [each[:5] if i < 4 and len(points) == 20 else each for i, each in enumerate(points)]


@cache
def jets():
    return wl.align_jets(top_tagging(10_000, 1000, random_state=0).clouds)


def run_jets(rng, tops=0):
    chosen = np.concatenate(
        [
            rng.choice(10_000, 500 - tops, replace=False),
            10_000 + rng.choice(1000, tops, replace=False),
        ]
    )
    return pooled(jets()[chosen[:400]], jets()[chosen[400:]], rng, slices=4)


ROWS, CLOUDS = "Two-sample test, rows", "Two-sample test, clouds"
WITH_YIELD = "Two-sample test, with the yield"
WEIGHTED, PREPARED = "Two-sample test, weighted reference", "Two-sample test, prepared reference"
GAUSSIAN, FILES = "Two-sample test, Gaussian toys", "Two-sample test, from files"
QUICK = {"each row twice": 40, "constant column, float64 against float32": 15}
SMALLER, FAR_SIGNAL = [(400, 400), (100, 100)], "clean; the signal is 5% of rows moved by 30σ"

CELLS = [
    *(
        rows_cell(ROWS, pooled, words, *MESSES[words], quick_runs=QUICK.get(words, 0))
        for words in MESSES
    ),
    time_cell(ROWS, pooled, "rows in time"),
    time_cell(ROWS, pooled, "rows in time, in the data alone", in_reference=0),
    rows_cell(ROWS, pooled, FAR_SIGNAL, clean, CLEAN, some_far),
    rows_cell(ROWS, nearly_equal, "60 weights that differ by a rounding error", clean, CLEAN),
    rows_cell(ROWS, in_subjects, "subjects of ten rows", clean, CLEAN),
    rows_cell(ROWS, in_batches, "two batches, unequally shared", clean, CLEAN),
    rows_cell(ROWS, uncertain_scale, "a declared scale uncertainty of 10%", clean, REPAIRABLE),
    rows_cell(ROWS, uncertain_weights, "a declared variation of the weights", clean, REPAIRABLE),
    rows_cell(GAUSSIAN, weighted_data, "data drawn too wide and weighted back", clean, CLEAN),
    rows_cell(GAUSSIAN, heavy, "a few very heavy events", clean, CLEAN),
    rows_cell(GAUSSIAN, signed, "a fifth of the reference's weights negative", clean, CLEAN),
    rows_cell(GAUSSIAN, signed, f"the same with {UNLIKE}", *MESSES[UNLIKE]),
    rows_cell(
        FILES,
        partial(from_files, drop_missing=True),
        "the data's high values blank",
        blanked,
        BROKEN,
    ),
    rows_cell(
        FILES,
        partial(from_files, columns=("a", "phi")),
        "φ from 0 against from −π",
        two_conventions,
        REPAIRABLE,
    ),
    *(rows_cell(WITH_YIELD, with_yield, words, *MESSES[words]) for words in EVERY_FORM),
    scale_cell(0.1),
    scale_cell(0.15),
    *(rows_cell(WEIGHTED, weighted, words, *MESSES[words]) for words in EVERY_FORM),
    rows_cell(WEIGHTED, importance_weighted, "drawn too wide and weighted back", clean, CLEAN),
    rows_cell(WEIGHTED, very_uneven, "lognormal weights, 50 data rows", clean, CLEAN),
    rows_cell(WEIGHTED, partial(weighted, spread=0.01), FAR_SIGNAL, clean, CLEAN, some_far),
    *(rows_cell(PREPARED, prepared, words, *MESSES[words]) for words in EVERY_FORM),
    rows_cell(PREPARED, prepared, "lognormal columns", *MESSES["lognormal columns"]),
    time_cell(PREPARED, prepared, "rows in time"),
    rows_cell(PREPARED, prepared, FAR_SIGNAL, clean, CLEAN, some_far),
    tubes_cell(CLOUDS, "clean"),
    tubes_cell(CLOUDS, "400 against 100 points a cloud", sizes=SMALLER, quick_runs=25),
    tubes_cell(CLOUDS, "100 against 400 points a cloud", sizes=SMALLER[::-1]),
    tubes_cell(CLOUDS, "50 to 800 against 20 to 200 points", sizes=[(50, 800), (20, 200)]),
    tubes_cell(CLOUDS, "four data clouds of five points", change=a_few_tiny),
    tubes_cell(CLOUDS, "weighted points, 400 against 100", sizes=SMALLER, weights=True),
    tubes_cell(CLOUDS, "ten clouds against ten", counts=(10, 10)),
    tubes_cell(CLOUDS, "each cloud twice", REPAIRABLE, change=lambda points, rng: points * 2),
    tubes_cell(
        CLOUDS,
        "1% of points at −999",
        REPAIRABLE,
        change=lambda points, rng: [missing(each, rng, 0.01) for each in points],
    ),
    tubes_cell(CLOUDS, "prepared reference, 400 against 100 points", test=prepared, sizes=SMALLER),
    Cell(
        CLOUDS, "simulated QCD jets; the signal is 20% tops", run_jets, partial(run_jets, tops=20)
    ),
]
