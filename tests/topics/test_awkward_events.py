"""The search and the topic model on events as analysts have them. See also test_calibration.py."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wasserlab._remarks import codes
from wasserlab.datasets import dijets
from wasserlab.topics import DijetTopics, planted_dijets, resonance_search
from wasserlab.topics.histograms import bin_edges
from wasserlab.topics.mixing import MixedEvents
from wasserlab.topics.screening import screen

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def draw():
    table = dijets()
    background, signal = (table[table.signal == label] for label in (0, 1))

    def masses_and_pt(events=20_000, share=0.0):
        rows = pd.concat([background[:events], signal[: round(share * events)]])
        return np.array(rows[["m1", "m2"]], float), np.array(rows[["pt1", "pt2"]], float)

    return masses_and_pt


def test_an_emptied_region_is_located_and_no_peaks_are_claimed(draw):
    masses, pt = draw()
    kept = masses.max(1) > 100
    result = resonance_search(masses[kept], pt[kept])
    assert result.z > 5
    assert result.verdict == "inconclusive"
    assert codes(result.cautions) == {"misfit"}
    assert str(result).startswith("Inconclusive")
    assert result.cautions[0] in str(result)
    assert "peaks" not in str(result)


def test_a_veto_on_one_tagged_jet_is_not_taken_for_a_pair_of_particles(draw):
    masses, pt = draw()
    kept = (abs(masses - 175) < 25).sum(1) != 1
    result = resonance_search(masses[kept], pt[kept])
    assert result.z > 5 and result.verdict == "inconclusive"
    assert codes(result.cautions) == {"hole"}


def test_a_trigger_that_loses_some_light_events_gives_no_evidence(draw):
    masses, pt = draw()
    for seed in range(4):
        rng = np.random.default_rng(seed)
        kept = (masses.max(1) > 100) | (rng.random(len(masses)) > 0.4)
        assert resonance_search(masses[kept], pt[kept]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("share", "bins"), [(0.02, 50), (0.1, 50), (0.1, 10), (0.1, 100), (0.5, 50)]
)
def test_a_real_resonance_gets_no_caution_however_large(draw, share, bins):
    result = resonance_search(*draw(40_000, share), bins=bins)
    assert (result.verdict, result.remarks) == ("strong evidence", ())


@pytest.mark.parametrize("signal", [200, 2000])
def test_a_resonance_beyond_the_background_is_not_taken_for_a_trend(draw, signal):
    masses, pt = draw()
    masses[:signal] = np.random.default_rng(0).normal(900, 45, (signal, 2))
    result = resonance_search(masses, pt)
    assert result.verdict == "strong evidence"
    np.testing.assert_allclose(result.peaks, 900, atol=20)


def test_a_peak_beyond_the_last_bin_is_placed_where_its_jets_are(draw):
    masses, pt = draw(60_000)
    masses[:15] = np.random.default_rng(0).normal(2500, 30, (15, 2))
    result = resonance_search(masses, pt)
    assert result.edges[-1] < 2000
    np.testing.assert_allclose(result.peaks, 2500, atol=40)
    assert all(low < 2500 < high for low, high in result.windows)


def test_a_resonance_that_has_its_kinematics_to_itself_is_named(draw):
    masses, pt = draw()
    rng = np.random.default_rng(0)
    masses[:300], pt[:300] = rng.normal(800, 30, (300, 2)), rng.normal(6000, 100, (300, 2))
    result = resonance_search(masses, pt)
    assert result.verdict == "inconclusive"
    peaks = re.search(r"peaks at (\S+) and (\S+)\. ", str(result))
    np.testing.assert_allclose(np.array(peaks.groups(), float), 800, atol=20)


@pytest.mark.parametrize("seed", range(4))
def test_events_reused_with_small_changes_give_no_evidence(draw, seed):
    rng = np.random.default_rng(seed)
    events = np.repeat(rng.permutation(np.hstack(draw()))[:8000], 8, axis=0)
    events *= rng.normal(1, 0.005, events.shape)
    result = resonance_search(events[:, :2], events[:, 2:])
    assert result.verdict in ("inconclusive", "no evidence")


def test_a_clear_peak_beside_a_cut_is_inconclusive_but_pointed_out(draw):
    masses, pt = draw(share=0.03)
    kept = masses.max(1) > 70
    result = resonance_search(masses[kept], pt[kept])
    assert result.verdict == "inconclusive"
    assert codes(result.cautions) == {"misfit-beside-peak"}


@pytest.mark.parametrize(
    ("columns", "value"),
    [([1], -9999), ([0, 1], -999), ([0], 1e12), ([0, 1], -1), ([0, 1], [150.05, 160.05])],
)
def test_placeholders_are_named_and_give_the_result_of_the_other_events(draw, columns, value):
    masses, pt = draw(share=0.02)
    expected = resonance_search(masses[40:], pt[40:])
    masses[:40, columns] = value
    result = resonance_search(masses, pt)
    assert (result.z, result.peaks, result.verdict) == (
        expected.z,
        expected.peaks,
        "strong evidence",
    )
    assert "40 of 20,400" in result.notes[0] and f"{np.min(value):g}" in result.notes[0]
    assert not result.cautions


def test_placeholders_that_were_calibrated_like_masses_set_no_range(draw):
    masses, pt = draw()
    masses[:60, 1] = np.random.default_rng(0).normal(9999, 50, 60)
    result = resonance_search(masses, pt)
    assert result.edges[-1] < 1200
    assert "60 of 20,000" in result.notes[0]


def test_placeholders_hidden_among_coarse_values_are_no_peak(draw):
    masses, pt = draw()
    masses = np.round(masses / 20)
    masses[:60] = -1
    assert resonance_search(masses, pt).verdict == "inconclusive"


def test_placeholders_in_the_kinematics_are_named_and_hide_no_signal(draw):
    masses, pt = draw(share=0.02)
    pt[:20, 1] = 1e9
    result = resonance_search(masses, pd.DataFrame(pt, columns=["a", "b"]))
    assert result.verdict == "strong evidence"
    assert result.z == resonance_search(masses[20:], pt[20:]).z
    assert codes(result.remarks) == {"extreme-kinematics"} and "'b'" in result.notes[0]


def test_duplicates_count_once(draw):
    masses, pt = draw(5000)
    result = resonance_search(np.tile(masses, (3, 1)), np.tile(pt, (3, 1)))
    assert result.z == resonance_search(masses, pt).z
    assert codes(result.notes) == {"copies"} and "10,000 of 15,000" in result.notes[0]
    coarse = resonance_search(np.tile(masses.round(), (2, 1)))
    assert coarse.verdict == "inconclusive"
    assert "copies" in codes(coarse.cautions)


@pytest.mark.parametrize(("jitter", "with_pt"), [(1e-6, False), (1e-6, True), (1e-3, True)])
def test_near_copies_count_about_once(draw, jitter, with_pt):
    events = np.hstack(draw(5000))
    events = np.vstack(
        [events, events[:2000] * np.random.default_rng(0).normal(1, jitter, (2000, 4))]
    )
    screening = screen(events[:, :2], events[:, 2:] if with_pt else None)
    both_kept = screening.kept[:2000] & screening.kept[5000:]
    assert "near-copies" in codes(screening.remarks)
    assert both_kept.sum() < 400 and screening.kept.sum() > 4850


def test_too_few_usable_events_are_refused(draw):
    with pytest.raises(ValueError, match="60 events without placeholders and duplicates"):
        resonance_search(np.tile(draw(60)[0], (2, 1)))


@given(st.integers(0, 10**6), st.sampled_from([300, 3000, 30_000]), st.floats(-3, 1.5))
def test_rounding_and_long_tails_are_taken_for_neither_duplicates_nor_placeholders(seed, n, digits):
    step = 10**digits
    pairs = np.round(100 * np.random.default_rng(seed).lognormal(size=(n, 2)) / step) * step
    assert screen(pairs, None).remarks == ()


def test_a_few_placeholders_set_no_range_in_a_small_sample():
    values = np.random.default_rng(0).gamma(2, 100, (300, 2))
    values[:2] = -999
    assert bin_edges(values, 50)[0] > 0


def test_mixing_within_allowed_bins_recovers_independent_jets():
    shapes = np.outer([1, 2, 3, 4, 5], [3, 1, 2, 2, 1])
    allowed = ~np.eye(5, dtype=bool)
    index = np.repeat(np.argwhere(allowed), shapes[allowed], axis=0)
    mean = MixedEvents(index, np.zeros(len(index), int), 5).mean_within(allowed)
    np.testing.assert_allclose(mean, shapes * allowed, rtol=1e-4)


def test_the_topic_model_leaves_out_placeholders_and_names_a_pile():
    rng = np.random.default_rng(0)
    topics = np.array([[0.5, 0], [0.3, 0.1], [0.2, 0.3], [0, 0.6]])
    pairs = planted_dijets(topics, [[0.6, 0.1], [0.1, 0.2]], 20_000, random_state=0)
    pairs, groups = pairs + rng.random(pairs.shape), rng.integers(2, size=len(pairs))
    model = DijetTopics(bins=8, restarts=1, n_jobs=1, random_state=0)
    expected = model.fit(pairs[100:], groups[100:]).topics_
    pairs[:100] = -999
    with pytest.warns(UserWarning, match="100 of 20,000 events, with a jet at -999, were left out"):
        np.testing.assert_array_equal(model.fit(pairs, groups).topics_, expected)
    pairs[:100] = 0
    with pytest.warns(UserWarning, match="with a jet at 0, were kept"):
        assert model.fit(pairs).histogram_.sum() == 20_000


def test_scores_match_columns_by_name():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.gamma(2, 100, (3000, 2)), rng.normal([100, 500], 15, (300, 2))])
    table = pd.DataFrame(rows, columns=["u", "v"])
    model = DijetTopics(3, keep_order=True, restarts=1, warn=False, n_jobs=1, random_state=0)
    for score in (model.fit(table).anomaly_score, resonance_search(table).score):
        assert not np.allclose(score(rows[:, ::-1]), score(rows))
        np.testing.assert_array_equal(score(table[["v", "u"]]), score(rows))
        with pytest.raises(ValueError, match="'w'"):
            score(table.rename(columns={"v": "w"}))
