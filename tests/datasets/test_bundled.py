import numpy as np
import pytest

from wasserlab._paths import DATA
from wasserlab.datasets import (
    dijets,
    dimuon_interference,
    dimuons,
    pythia,
    quark_gluon,
    simulate,
    top_tagging,
)
from wasserlab.io.store import read_settings


def test_the_bundle_is_whole_small_and_says_how_it_was_made():
    files = [path for path in DATA.iterdir() if path.suffix != ".md"]
    assert sum(path.stat().st_size for path in files) < 25e6
    assert {read_settings(path)["sample"] for path in files} == set(pythia.SAMPLES)
    assert np.bincount(top_tagging().labels).tolist() == [10_000, 1000]
    assert np.bincount(dijets().signal).tolist() == [300_000, 30_000]
    assert len(quark_gluon()) == 100_000


def test_the_zprime_peaks_at_its_mass_and_interferes_destructively_below_it():
    pairs, signed = dimuons(), dimuon_interference()
    assert np.bincount(pairs.signal).tolist() == [120_000, 10_000]
    assert pairs.mass.min() == pytest.approx(150, abs=1.5)
    assert pairs.mass[pairs.signal].median() == pytest.approx(300, abs=1)

    # Between the two peaks, the Z′ amplitude over the Z's is nearly proportional to m²/(m² − 300²).
    edges, standard = np.arange(150, 261, 10), pairs.mass[~pairs.signal]
    weight = read_settings(DATA / "dimuons.parquet")["cross_section_pb"] / len(standard)
    ratio = np.histogram(signed.mass, edges, weights=signed.weight)[0] / (
        weight * np.histogram(standard, edges)[0]
    )
    squared = (edges[1:] - 5) ** 2
    strength = (ratio - 1) * (squared - 300**2) / squared
    assert 0.5 < strength.min() < strength.max() < 1
    assert np.array_equal(ratio < 0, edges[1:] > 230)


def test_a_seed_chooses_other_jets_and_keeps_their_labels():
    sample = top_tagging(5, 2, random_state=1)
    assert [name.startswith("top") for name in sample.clouds.names] == sample.labels.tolist()
    assert sample.clouds.names != top_tagging(5, 2).clouds.names
    with pytest.raises(ValueError, match="at most 1,000"):
        top_tagging(5, 1001)


@pytest.mark.parametrize("sample", [name for name in pythia.SAMPLES if "zprime" not in name])
def test_simulation_is_seeded_and_passes_its_own_selection(sample):
    pytest.importorskip("pythia8mc")
    events = 1 if sample == "quark-gluon" else 4  # Few of its events pass the selection.
    (first, settings), (again, _), (other, _) = (
        simulate(sample, events, random_state=s) for s in (0, 0, 1)
    )
    values = [np.asarray(getattr(d, "totals", d), dtype=float) for d in (first, again, other)]
    assert np.array_equal(values[0], values[1])
    assert not np.array_equal(values[0], values[2])
    assert (len(first), settings["seed"]) == (events, 0)
    if sample in ("dijets", "resonance"):
        assert (first.pt1 >= 1200).all()
