"""Checks on the p-values of samples with no signal, with enough runs to catch a fault.

Where runs are dear, pool those of several cases and check them together.
"""

import numpy as np
from scipy.stats import binom, norm

LEAST_RUNS = 60
CHANCE = 0.01  # A sound method fails each check at most this often.


def most_alarms(runs, share=0.05, chance=CHANCE):
    """Return the largest count in so many runs that is in keeping with a true `share`."""
    return binom.isf(chance, runs, share)


def assert_rare(alarms, runs):
    """Fail if too many of the runs had p ≤ 0.05.

    A true rate of 15% fails 70% of the time in 60 runs, 84% in 100, and 97% in 150. The limit is a
    whole number, so the power dips between these sizes, but it stays above one half.
    """
    assert runs >= LEAST_RUNS, f"{runs} runs would miss a 15% rate; pool {LEAST_RUNS} or more"
    assert alarms <= most_alarms(runs), f"{alarms:g} false alarms in {runs} runs"


def assert_calibrated(p_values):
    """Fail if too many p-values are at most 0.05, or if their mean is too low.

    The count has the power of `assert_rare`. The mean adds to it if all Z are too high: a shift that
    gives 15% of false alarms fails 98% of the time in 60 runs.
    """
    p = np.ravel(p_values)
    assert_rare(np.sum(p <= 0.05), len(p))
    assert p.mean() >= 0.5 - norm.isf(CHANCE) / np.sqrt(12 * len(p)), (
        f"the mean p is {p.mean():.2f}"
    )
