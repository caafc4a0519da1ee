"""A quick, seeded part of benchmarks/calibration.py."""

from importlib import import_module

import calibration
import numpy as np
import pytest
from _calibration_cell import BROKEN, Cell, Outcome
from false_alarms import LEAST_RUNS, assert_calibrated, assert_rare, most_alarms
from scipy.stats import binom, norm


@pytest.mark.parametrize("family", ["detectors", "resonance", "two_sample"])
def test_false_alarms_are_rare(family):
    """One cell's few runs show only a gross fault. All of a family's together show a rate of 15%."""
    cells = [cell for cell in import_module(f"_calibration_{family}").CELLS if cell.quick_runs]
    alarms = 0
    for cell in cells:
        runs, title = cell.quick_runs, calibration.title(cell)
        rates = calibration.measure(cell, runs)
        assert rates.alarms <= most_alarms(runs) / runs, title
        assert rates.inconclusive <= most_alarms(runs, cell.most_inconclusive) / runs, title
        alarms += rates.alarms * runs
    assert_rare(alarms, sum(cell.quick_runs for cell in cells))


def test_the_checks_have_the_power_that_they_state():
    def share_failing(shift):
        failed = 0
        for z in np.random.default_rng(0).normal(shift, 1, (300, LEAST_RUNS)):
            try:
                assert_calibrated(norm.sf(z))
            except AssertionError:
                failed += 1
        return failed / 300

    power = [binom.sf(most_alarms(runs), runs, 0.15) for runs in (60, 100, 150)]
    assert power == pytest.approx([0.70, 0.84, 0.97], abs=0.005)
    sizes = np.arange(LEAST_RUNS, 1000)
    assert binom.sf(most_alarms(sizes), sizes, 0.15).min() > 0.5
    assert share_failing(0) < 0.04 and share_failing(norm.isf(0.05) - norm.isf(0.15)) > 0.97


def test_only_an_inconclusive_verdict_or_a_foreseen_refusal_withdraws_an_alarm():
    answers = [Outcome(0.01, "evidence"), Outcome([0.01, 0.9]), Outcome(0.05, "inconclusive")]

    def run(rng):
        if not answers:
            raise ValueError("Damp.")
        return answers.pop()

    rates = calibration.measure(Cell("Test", "Damp", run, run, BROKEN), 4)
    assert rates == calibration.Rates(alarms=1.5 / 4, inconclusive=2 / 4)
    with pytest.raises(ValueError, match="Damp"):
        calibration.measure(Cell("Test", "Cold", run, run), 1)
