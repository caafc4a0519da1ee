import re

import pytest
from live import reading_for


def test_the_verdict_follows_the_signal_fraction():
    quick = {"bins": 40, "topics": 2}
    assert "No evidence" in reading_for("topics", fraction=0, **quick)
    reading = reading_for("topics", fraction=0.01, **quick)
    assert "Strong evidence" in reading
    peaks = re.search(r"peaks at (\d+) and (\d+)", reading).groups()
    assert [int(peak) for peak in peaks] == pytest.approx([100, 500], abs=20)
    assert "…" not in reading


def test_the_view_of_the_masses_gives_the_count_behind_the_same_z():
    reading = reading_for("topics", view="masses", fraction=0.005)
    assert "events where" in reading and reading in reading_for("topics", fraction=0.005)


def test_coarse_bins_lose_what_fine_ones_find():
    assert "Strong evidence" in reading_for("topics", fraction=0.005)
    assert "No evidence" in reading_for("topics", fraction=0.005, bins=10)


def test_the_scan_shows_what_the_window_buys_and_what_it_costs():
    reading = reading_for("topics", view="scan", fraction=0.003)
    plain, local, paid = map(float, re.findall(r"Z = (\d+\.\d)", reading))
    assert plain < paid < local < paid + 1


def test_paying_for_the_scan_lowers_the_z_of_all_events_if_no_window_beats_it():
    reading = reading_for("topics", view="scan", bins=20)
    plain, local, paid = map(float, re.findall(r"Z = (\d+\.\d)", reading))
    assert "No window does better" in reading and local < plain and plain - 1 < paid <= plain
