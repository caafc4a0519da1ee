"""Which columns are coordinates if none are named, and which rows make one cloud."""

import numpy as np
import pandas as pd
import pytest

from wasserlab.io import read_clouds
from wasserlab.io.guessing import settle
from wasserlab.io.options import InputOptions, Requirements
from wasserlab.io.table import Table

RNG = np.random.default_rng(0)
REAL, COUNTS, CLASSES = RNG.normal(50, 5, 60), RNG.integers(0, 4096, 60), RNG.integers(1, 4, 60)


def coordinates(given, **options):
    table = Table.of(pd.DataFrame({"x": RNG.normal(size=60)} | given))
    return settle(table, InputOptions(**(options or {"rows": True})), Requirements()).names


@pytest.mark.parametrize("values", [REAL, COUNTS + 1], ids=["real", "whole"])
def test_a_word_in_a_name_drops_no_measurement(values):
    names = "drift_time signal_intensity sample_mass run_length event_energy target_thickness"
    names = [*names.split(), "MHC Class II", "molecular_weight", "signal"]
    assert coordinates(dict.fromkeys(names, values)) == ("x", *names)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, CLASSES) for name in ("jet_label", "True Class", "is_top", "signal", "group")),
        *(
            (name, COUNTS)
            for name in ("jet_label", "track_id", "pdgId", "Event #", "FileNo", "sample_number")
        ),
        *((name, REAL) for name in ("Label", "target", "Time (s)", "mcEventWeight", "w")),
        ("acquisition_time", np.sort(REAL)),
        ("start_time", 1.7e9 + COUNTS),
    ],
)
def test_labels_and_bookkeeping_are_known_by_the_whole_name_or_the_values(name, values):
    assert coordinates({name: values}) == ("x",)


def test_the_third_of_u_v_and_w_is_no_weight():
    assert coordinates({"w": REAL - 50}) == ("x", "w")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("signal_region", CLASSES),
        ("signal_mass", (CLASSES > 2) * 3.5),
        ("truth_pt", REAL),
        ("trigger_weight", REAL / 50),
    ],
)
def test_a_column_in_doubt_is_asked_about_and_the_cure_works(name, values):
    with pytest.raises(ValueError, match=rf"'{name}' may be a .*`columns=\['x'\]`"):
        coordinates({name: values})
    assert coordinates({name: values}, rows=True, columns=["x", name]) == ("x", name)


def test_what_is_the_same_throughout_each_cloud_is_no_coordinate():
    columns = {"who": np.arange(60) // 10, "age": np.repeat(REAL[:6], 10)}
    assert coordinates(columns, id="who") == ("x",)
    assert coordinates({"age": 54.0}, rows=False) == ("x",)  # The file is one cloud.
    assert coordinates({"age": 54.0}, rows=True) == ("x", "age")


def test_event_numbers_that_start_again_are_refused_but_a_shuffled_table_groups(tmp_path):
    path = tmp_path / "t.csv"
    table = pd.DataFrame({"event": np.arange(240) // 8 % 15, "x": RNG.normal(size=240)})
    table.to_csv(path, index=False)
    with pytest.raises(ValueError, match="event 0 comes again at line 122"):
        read_clouds(path, id="event")
    table.assign(job=np.arange(240) // 120).to_csv(path, index=False)
    assert len(read_clouds(path, id=["job", "event"])) == 30
    table.rename(columns={"event": "patient"}).to_csv(path, index=False)  # Two tubes of each.
    assert len(read_clouds(path, id="patient")) == 15
    for seed in range(5):
        table.sample(frac=1, random_state=seed).to_csv(path, index=False)
        assert read_clouds(path, id="event").sizes.tolist() == [16] * 15
