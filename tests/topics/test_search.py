import numpy as np
import pandas as pd
import pytest
from false_alarms import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wasserlab._remarks import codes
from wasserlab.plots import topics as plots
from wasserlab.topics import InjectionStudy, resonance_search
from wasserlab.topics.mixing import MixedEvents, kinematic_cells

pytestmark = pytest.mark.filterwarnings("error")


def qcd(events, rng):
    """Synthetic jets whose masses are independent given pT, and far from it otherwise."""
    pt = (1200 + rng.exponential(400, (events, 1))) * rng.uniform(0.9, 1, (events, 2))
    return pt * rng.gamma(3, 0.04, (events, 2)), pt


def with_signal(masses, seed=0, signal=300):
    rng = np.random.default_rng(seed)
    pairs, pt = qcd(20_000, rng)
    pairs[:signal] = rng.permuted(rng.normal(masses, 12, (signal, 2)), axis=1)
    return pairs, pt


@pytest.mark.parametrize("both", [12, 16, 22, 30])
def test_the_tail_is_close_to_and_above_fishers_exact_test(both):
    sizes = [both, 200 - both, 500 - both, 9300 + both]
    index = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], sizes, axis=0)
    log_p = MixedEvents(index, np.zeros(10_000, int), 2).count(np.diag([0.0, 1.0])).log_p
    exact = stats.hypergeom.logsf(both - 1, 10_000, 200, 500)
    assert exact - 0.01 <= log_p <= 0.95 * exact


def test_cells_are_small_and_local():
    pt = qcd(5000, np.random.default_rng(0))[1]
    cells = kinematic_cells(pt)
    assert 64 <= np.bincount(cells).min() <= np.bincount(cells).max() <= 128
    assert pd.Series(pt[:, 0]).groupby(cells).std().median() < 0.1 * pt[:, 0].std()


def test_p_values_of_independent_background_samples_are_not_too_small():
    rng = np.random.default_rng(0)
    results = [resonance_search(*qcd(2000, rng), bins=25) for _ in range(100)]
    assert_calibrated([result.p_value for result in results])
    # The best of 1,300 windows is high by luck, so it is the correction that keeps p large.
    assert np.median([result.count_z for result in results]) > 2


def test_a_narrow_correlation_that_the_kinematics_explain_is_no_evidence():
    rng = np.random.default_rng(0)
    pairs, pt = qcd(20_000, rng)
    pt[:400] += 5000
    pairs[:400] = rng.normal(400, 12, (400, 2))
    blind, told = resonance_search(pairs), resonance_search(pairs, pt)
    assert blind.z > 5 and blind.assumption != told.assumption
    assert told.z < 2 and codes(told.cautions) == {"hidden-by-kinematics"}
    assert told.verdict == "inconclusive"  # A resonance at that pT would look the same.


@pytest.mark.parametrize("scanned", [False, True])
def test_neither_the_seed_nor_the_order_of_rows_matters(scanned):
    pairs, pt = with_signal((100, 500), signal=60)
    rng = np.random.default_rng(0)
    rows = np.column_stack([pairs, pt.round(-1), pt.sum(1)])  # Rounding ties the kinematics.
    rows = np.vstack([rows, rows[pt[:, 0] > pt[:, 1] + 150][:, [1, 0, 3, 2, 4]]])  # Swapped copies.
    one, two = (
        resonance_search(x[:, :2], x[:, 2:4], x[:, 4] if scanned else None, random_state=seed)
        for seed, x in enumerate([rows, rng.permutation(rows)])
    )
    assert 1 < one.z == pytest.approx(two.z) and one.windows == two.windows


def test_z_follows_from_the_printed_numbers():
    pairs, pt = with_signal((120, 250), signal=300)
    result = resonance_search(pairs, pt)
    (a, b), (c, d) = result.windows
    lighter, heavier = np.sort(pairs).T
    assert result.observed == np.sum(
        (a <= lighter) & (lighter < b) & (c <= heavier) & (heavier < d)
    )
    gaussian = (result.observed - result.expected) / result.spread
    assert 0.85 * gaussian < result.count_z < gaussian
    assert result.p_value == pytest.approx(result.tries * stats.norm.sf(result.count_z), rel=1e-3)
    for number in (f"{result.observed} events", f"{result.spread:.1f}", f"{result.tries:,}"):
        assert number in str(result)
    for window, (low, high) in enumerate(result.windows):
        drawn = {curve.label: curve for curve in plots.masses(result, "m", window).values()[0]}
        x, y = drawn["background"].array()[::2].T
        assert y[(low <= x) & (x < high)].sum() == pytest.approx(result.expected)


@pytest.mark.parametrize("masses", [(100, 500), (250, 400), (350, 350)])
def test_peaks_are_found_wherever_they_are(masses):
    result = resonance_search(*with_signal(masses))
    assert result.verdict == "strong evidence"
    assert result.converged
    np.testing.assert_allclose(result.peaks, masses, atol=8)
    assert result.z == pytest.approx(stats.norm.isf(result.p_value))
    assert result.observed > result.expected
    assert result.score([masses, masses[::-1]]).min() > result.score([[180, 180], [-5, 1e6]]).max()


def test_z_stays_finite_when_p_underflows():
    result = resonance_search(*with_signal((100, 500), signal=8000))
    assert result.p_value == 0
    assert 38 < result.z < np.inf


def test_units_do_not_matter_and_the_input_is_left_alone():
    pairs, pt = with_signal((100, 500))
    pairs.flags.writeable = pt.flags.writeable = False
    gev, tev = (resonance_search(pairs / u, pt / u) for u in (1, 1024))
    assert gev.z == pytest.approx(tev.z)
    np.testing.assert_allclose(gev.score(pairs), tev.score(pairs / 1024))


@given(st.integers(0, 10**6), st.integers(3, 30), st.integers(4, 60), st.booleans())
def test_small_samples_of_tied_values_give_a_finite_answer(seed, levels, bins, kinematics):
    rng = np.random.default_rng(seed)
    pairs, pt = rng.geometric(1 / levels, (100, 2)), rng.integers(3, size=(100, 2))
    result = resonance_search(pairs, pt if kinematics else None, bins=bins)
    assert 1e-4 < result.p_value <= 1
    assert np.isfinite([result.z, *result.peaks, *result.score(pairs)]).all()


def test_bad_input_is_named():
    pairs, pt = qcd(500, np.random.default_rng(0))
    for arguments, message in [
        ((np.sort(pairs), pt), "sorted by the observable"),
        ((pairs, pt[1:]), "499 rows"),
        ((pairs, pt * 0), "same for every event"),
        ((pairs[:50],), "at least 100"),
    ]:
        with pytest.raises(ValueError, match=message):
            resonance_search(*arguments)


def test_a_study_keeps_its_test_events_out_of_every_sample():
    numbers = np.arange(2400.0).reshape(-1, 2)
    study = InjectionStudy(numbers, numbers, np.arange(1200) >= 1000, random_state=0)
    seen = []
    assert study.evaluate(lambda pairs: seen.append(pairs) or pairs[:, 0]).auc == 1
    pairs, kinematics = study.sample(0.1)
    assert np.mean(pairs[:, 0] >= 2000) == pytest.approx(0.1, abs=0.001)
    assert not np.isin(seen[0], pairs).any()
    np.testing.assert_array_equal(pairs, kinematics)
    with pytest.raises(ValueError, match="between 0 and"):
        study.sample(0.5)


def test_the_lhc_olympics_resonance_is_found_at_one_percent_and_not_at_zero(shared_data):
    events = pd.read_parquet(shared_data / "lhco" / "dijets_100k.parquet")
    columns = events[["mass_1", "mass_2"]], events[["pt_1", "pt_2"]], events.label
    study = InjectionStudy(*columns, random_state=0)
    found = resonance_search(*study.sample(0.01))
    assert found.z > 5
    assert (np.abs(np.subtract(found.peaks, [100, 500])) < [20, 30]).all()
    assert study.evaluate(found.score).auc > max(0.92, study.baseline.auc)
    pairs, pt = study.sample(0)
    assert resonance_search(pairs, pt).verdict == "no evidence"
    assert resonance_search(pairs).verdict == "no evidence"
