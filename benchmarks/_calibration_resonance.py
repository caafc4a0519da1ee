"""Calibration cells of the resonance search, on the bundled simulated dijets."""

from functools import cache, partial

import numpy as np
from _calibration_cell import BROKEN, CLEAN, REPAIRABLE, Cell

from wasserlab.datasets import dijets
from wasserlab.topics import resonance_search

EVENTS = 20_000


@cache
def pools():
    """Return the background's and the signal's rows of (m1, m2, pt1, pt2, mjj)."""
    table = dijets()
    rows = table[["m1", "m2", "pt1", "pt2", "mjj"]].to_numpy(float)
    return rows[table.signal == 0], rows[table.signal == 1]


def simulated(rng, events, signal):
    sizes = zip(pools(), (events, signal), strict=True)
    return np.vstack([rng.choice(pool, size, replace=False) for pool, size in sizes])


def lognormal(correlation):
    """Draw a smooth synthetic background, with a Gaussian peak in each jet as the signal."""

    def draw(rng, events, signal):
        normal = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], events)
        return np.vstack([np.exp(normal), rng.normal([3, 8], 0.3, (signal, 2))])

    return draw


def cut(passes):
    return lambda rows, rng: rows[passes(rows[:, :2], rng.random(len(rows)))]


def overwritten(columns, value, share):
    def spoil(rows, rng):
        rows[np.ix_(rng.random(len(rows)) < share, columns)] = value
        return rows

    return spoil


def duplicated(share, order=(0, 1, 2, 3, 4), jitter=0.0):
    def spoil(rows, rng):
        copies = rows[rng.random(len(rows)) < share][:, order]
        return np.vstack([rows, copies * rng.normal(1, jitter, copies.shape)])

    return spoil


def rounded(step):
    return lambda rows, rng: np.round(rows / step) * step


def roughly_sorted(rows, rng):
    order = np.argsort(rows[:, :2] * rng.lognormal(0, 0.2, (len(rows), 2)))
    return np.take_along_axis(rows, np.hstack([order, order + 2]), 1)


def minimum_and_difference(rows, rng):
    return np.column_stack([rows[:, :2].min(1), np.ptp(rows[:, :2], axis=1), rows[:, 2:]])


def cell(
    mess, target, *steps, draw=simulated, events=EVENTS, share=0.015, pt=True, mjj=False, quick=0
):
    def run(rng, signal):
        rows = draw(rng, events, signal)
        for step in steps:
            rows = step(rows, rng)
        return resonance_search(
            rows[:, :2], rows[:, 2:4] if pt else None, rows[:, 4] if mjj else None
        )

    runs = partial(run, signal=0), partial(run, signal=round(share * events))
    return Cell("Resonance search", mess, *runs, target, quick)


def heavier_above(mass):
    return cut(lambda masses, luck: masses.max(1) > mass)


def correlated(correlation, **options):
    mess = f"Lognormal values with correlation {correlation}, no kinematics"
    return cell(mess, BROKEN, draw=lognormal(correlation), pt=False, **options)


CELLS = [
    cell("Clean", CLEAN, quick=5),
    cell("Clean, no kinematics", CLEAN, pt=False),
    cell("Clean, with a scan of the dijet mass", CLEAN, mjj=True),
    cell("Clean, 500 events", CLEAN, events=500, share=0.1, quick=40),
    cell("Rounded to 10 GeV, no kinematics", CLEAN, rounded(10), pt=False, quick=5),
    cell("Cut: larger mass above 60 GeV", BROKEN, heavier_above(60), quick=4),
    cell("Cut: larger mass above 200 GeV", BROKEN, heavier_above(200), quick=4),
    cell("Cut: sum of masses below 700 GeV", BROKEN, cut(lambda m, luck: m.sum(1) < 700)),
    cell(
        "Trigger that loses 30% where both masses are below 100 GeV",
        BROKEN,
        cut(lambda m, luck: (m.max(1) > 100) | (luck > 0.3)),
    ),
    cell("Jets roughly sorted by mass", BROKEN, roughly_sorted, quick=4),
    cell("Smaller mass and mass difference as the columns", BROKEN, minimum_and_difference),
    correlated(0.1),
    correlated(0.3, quick=4),
    correlated(0.8, events=3000, share=0.05),
    cell("0.1% at −999 in both jets", REPAIRABLE, overwritten([0, 1], -999, 0.001), quick=4),
    cell("0.2% at −9999 in the second jet", REPAIRABLE, overwritten([1], -9999, 0.002)),
    cell(
        "0.3% at 150 GeV in both jets, rounded to whole GeV",
        REPAIRABLE,
        overwritten([0, 1], 150, 0.003),
        rounded(1),
        quick=4,
    ),
    cell("5% at −999 in the kinematics", REPAIRABLE, overwritten([2, 3], -999, 0.05)),
    cell(
        "20% of events entered again with the jets swapped",
        REPAIRABLE,
        duplicated(0.2, (1, 0, 3, 2, 4)),
        quick=4,
    ),
    cell(
        "Every event twice, with a jitter of 1e-6", REPAIRABLE, duplicated(1, jitter=1e-6), quick=4
    ),
    cell("30% of events again, with a jitter of 0.1%", REPAIRABLE, duplicated(0.3, jitter=1e-3)),
    cell("Every event twice, rounded to 10 GeV", BROKEN, duplicated(1), rounded(10), pt=False),
]
