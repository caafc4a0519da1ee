import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wasserlab._remarks import codes
from wasserlab.datasets import dijets
from wasserlab.topics import resonance_search
from wasserlab.topics.mjj import WIDTH, global_log_p, local_z_needed, mass_windows

pytestmark = pytest.mark.filterwarnings("error")


def events(signal=0, seed=0, at=3400, size=8000):
    """Synthetic dijets: masses, pT and a falling dijet mass."""
    rng = np.random.default_rng(seed)
    pt = (1200 + rng.exponential(300, (size, 1))) * rng.uniform(0.9, 1, (size, 2))
    pairs, mjj = pt * rng.gamma(3, 0.04, pt.shape), 2500 + rng.exponential(400, size)
    pairs[:signal], mjj[:signal] = (
        rng.normal([120, 300], 8, (signal, 2)),
        rng.normal(at, 60, signal),
    )
    return pairs, pt, mjj


def search(pairs, pt, mjj=None):
    return resonance_search(pairs, pt, mjj, bins=25)


@pytest.fixture(scope="module")
def found():
    return search(*events(60))


def test_the_scan_finds_what_all_events_together_hide_and_pays_for_it(found):
    scan, plain = found.mjj_scan, search(*events(60)[:2])
    assert plain.verdict == "no evidence" and plain.mjj_window is None
    assert scan.inclusive_z == plain.z
    assert found.z > 4 and found.mjj_window[0] < 3400 < found.mjj_window[1]
    assert found.peaks == pytest.approx((120, 300), abs=12)
    assert found.p_value == pytest.approx(scan.trials * stats.norm.sf(scan.local_z.max()), rel=1e-3)
    assert found.histogram.sum() == scan.events[scan.best]
    assert all(f"Z = {z:.1f}" in str(found) for z in (found.count_z, scan.best_z, found.z))


def test_no_unit_is_assumed(found):
    in_tev = search(*(values / 1024 for values in events(60)))
    assert in_tev.z == pytest.approx(found.z)
    assert np.multiply(in_tev.mjj_window, 1024) == pytest.approx(found.mjj_window)


def test_the_score_falls_away_from_the_best_window(found):
    centre = found.mjj_scan.centres[found.mjj_scan.best]
    scores = found.score([[120, 300]] * 3, [centre, centre * WIDTH**0.5, -999])
    assert scores[:2] - found.score([[120, 300]]) == pytest.approx([0, -np.log(2)])
    assert -np.inf < scores[2] < scores[1]


def test_a_resonance_that_is_wide_in_the_dijet_mass_is_found_in_all_events():
    pairs, pt, mjj = events(400)
    wide = search(pairs, pt, np.random.default_rng(1).permutation(mjj))
    assert wide.verdict == "strong evidence" and wide.mjj_scan.best is None
    assert wide.mjj_window == (mjj.min(), mjj.max())


def test_simulated_background_gives_nothing_even_at_the_threshold():
    qcd = dijets()[:40_000]
    quiet = search(qcd[["m1", "m2"]], qcd[["pt1", "pt2"]], qcd["mjj"])
    assert quiet.verdict == "no evidence" and quiet.mjj_scan.local_z.max() < 3


@pytest.mark.parametrize("everywhere", [True, False])
def test_a_cut_on_both_masses_is_inconclusive_even_if_it_acts_in_one_window(everywhere):
    pairs, pt, mjj = events(size=12_000)
    kept = (pairs.max(1) > 200) | ((mjj < 3300) & (not everywhere))
    result = search(pairs[kept], pt[kept], mjj[kept])
    assert result.verdict == "inconclusive" and codes(result.cautions) == {"misfit"}


def test_placeholders_and_duplicates_are_named_and_hide_nothing():
    pairs, pt, mjj = events(90)
    mjj[-300:], mjj[-310:-300], pairs[1000:1030] = -999, 1e9, -999
    result = search(*(np.concatenate([values, values[2000:4000]]) for values in (pairs, pt, mjj)))
    assert (
        result.z > 4 and result.mjj_scan.windows.min() > 0 and result.mjj_scan.windows.max() < 1e4
    )
    assert [note.code for note in result.notes] == ["extreme-values", "copies", "extreme-values"]
    assert "310 of 7,970" in result.notes[2] and not result.cautions


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda mjj: mjj[1:], "each of the 1,000 events"),
        (lambda mjj: np.append(mjj[1:], np.nan), "row 999"),
        (lambda mjj: -mjj, "not above zero"),
        (lambda mjj: np.log(mjj), "logarithm"),
        (lambda mjj: mjj**8, "too few to scan"),
    ],
)
def test_a_useless_dijet_mass_is_refused(spoil, message):
    pairs, pt, mjj = events(size=1000)
    with pytest.raises(ValueError, match=message):
        search(pairs, pt, spoil(mjj))


@given(st.integers(0, 10**6), st.floats(0.05, 0.4))
def test_every_event_lies_in_a_window(seed, width):
    mjj = np.random.default_rng(seed).lognormal(1, width, 20_000)
    windows, centres, notes = mass_windows(mjj)
    assert ((windows[:, :1] <= mjj) & (mjj <= windows[:, 1:])).any(0).all() and not notes
    assert ((windows[:, 0] <= centres) & (centres <= windows[:, 1])).all()


@given(st.floats(-2, 12), st.integers(1, 100))
def test_the_local_z_needed_gives_the_global_z(z, trials):
    log_p = global_log_p(stats.norm.logsf(local_z_needed(z, trials)), trials)
    assert log_p == pytest.approx(stats.norm.logsf(z), rel=1e-6)
