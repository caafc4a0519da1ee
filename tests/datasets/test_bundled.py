import numpy as np
import pytest

from wasserlab._paths import DATA
from wasserlab.datasets import dijets, pythia, quark_gluon, simulate, top_tagging
from wasserlab.io.store import read_settings


def test_the_bundle_is_whole_small_and_says_how_it_was_made():
    files = [path for path in DATA.iterdir() if path.suffix != ".md"]
    assert sum(path.stat().st_size for path in files) < 25e6
    assert {read_settings(path)["sample"] for path in files} == set(pythia.SAMPLES)
    assert np.bincount(top_tagging().labels).tolist() == [10_000, 1000]
    assert np.bincount(dijets().signal).tolist() == [300_000, 30_000]
    assert len(quark_gluon()) == 100_000


def test_a_seed_chooses_other_jets_and_keeps_their_labels():
    sample = top_tagging(5, 2, random_state=1)
    assert [name.startswith("top") for name in sample.clouds.names] == sample.labels.tolist()
    assert sample.clouds.names != top_tagging(5, 2).clouds.names
    with pytest.raises(ValueError, match="at most 1,000"):
        top_tagging(5, 1001)


@pytest.mark.parametrize("sample", pythia.SAMPLES)
def test_simulation_is_seeded_and_passes_its_own_selection(sample):
    pytest.importorskip("pythia8mc")
    (first, settings), (again, _), (other, _) = (
        simulate(sample, 4, random_state=s) for s in (0, 0, 1)
    )
    values = [np.asarray(getattr(d, "totals", d), dtype=float) for d in (first, again, other)]
    assert np.array_equal(values[0], values[1])
    assert not np.array_equal(values[0], values[2])
    assert (len(first), settings["seed"]) == (4, 0)
    if sample in ("dijets", "resonance"):
        assert (first.pt1 >= 1200).all()
