import numpy as np
import pandas as pd
import pytest
from sample_files import patients

from wasserlab.io import read_clouds
from wasserlab.io.dataset import read
from wasserlab.io.options import InputOptions, Requirements
from wasserlab.io.sheet import as_truth

CHANNELS = ["CD3", "CD4", "CD8"]
EVENTS = Requirements(members="events")


@pytest.mark.parametrize("id_", [None, "patient"])
def test_the_reference_alone_sets_the_columns_and_their_scale(tmp_path, id_):
    reference, data = patients(), patients(shift=(9, 9, 9), seed=1)
    reference.to_csv(tmp_path / "r.csv")
    data.iloc[:, ::-1].rename(columns=str.lower).to_parquet(tmp_path / "d.parquet")
    options = InputOptions(id=id_, standardize=True)
    either = Requirements(members="either")
    first = read(tmp_path / "r.csv", options, either)
    second = read(tmp_path / "d.parquet", first.recipe, either)
    assert first.kind == second.kind == ("points" if id_ else "events")
    expected = (data[CHANNELS] - reference[CHANNELS].mean()) / reference[CHANNELS].std(ddof=0)
    np.testing.assert_allclose(second.points.values, expected, atol=1e-12)


def test_every_cloud_counts_equally_in_the_scale_and_a_constant_survives(tmp_path):
    table = pd.DataFrame({"id": [0, 0, 0, 1], "a": [1.0, 1, 1, 5], "b": 0.1})
    table.to_csv(tmp_path / "t.csv", index=False)
    points = read_clouds(tmp_path / "t.csv", id="id", standardize=True).all_points
    np.testing.assert_allclose(points, [[-1, 0]] * 3 + [[1, 0]], atol=1e-12)


def test_bookkeeping_is_no_coordinate(tmp_path):
    names = [
        "Time",
        "eventNumber",
        "run",
        "is_signal",
        "Label",
        "genWeight",
        "m1",
        "lifetime_ps",
        "CD45",
    ]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 9)), columns=names)
    table.assign(n=range(30), y=[0, 1] * 15).to_csv(tmp_path / "t.csv")
    assert read(tmp_path / "t.csv", InputOptions(), EVENTS).recipe.names == (
        "m1",
        "lifetime_ps",
        "CD45",
    )


def test_rows_keep_signed_weights_and_stay_in_step_with_their_table(tmp_path):
    table = pd.DataFrame(
        {
            "pt": [[9.0, 3], [7.0], [5.0, 2], [4.0, 1]],
            "w": [1, 1, -1, 2],
            "g": ["a", "b", "c", None],
        }
    )
    table.to_parquet(tmp_path / "t.parquet")
    options = InputOptions(columns=["pt[0]", "pt[1]"], weight="w", drop_missing=True)
    rows = read(
        tmp_path / "t.parquet", options, Requirements(members="events", needed=["g"])
    ).points
    assert rows.values.tolist() == [[9, 3], [5, 2]]
    assert (rows.weights.tolist(), rows.carried["g"].tolist()) == ([1, -1], ["a", "c"])
    with pytest.raises(ValueError, match=r"column 'pt\[1\]', row 1: no value"):
        read(tmp_path / "t.parquet", InputOptions(columns=["pt[1]"]), EVENTS)


def test_a_data_frame_is_read_as_its_file_is(tmp_path):
    frame = pd.DataFrame({"FSC-A": [5.0, 1, 3, 8], "SSC-A": [2.0, 7, 4, 1], "tube": list("aabb")})
    frame.to_csv(tmp_path / "t.csv", index=False)
    from_file, from_frame = (
        read(source, InputOptions(id="tube", cut="FSC-A>2"), Requirements())
        for source in (tmp_path / "t.csv", frame.set_axis([9, 9, 4, 4]))
    )
    assert from_frame.recipe == from_file.recipe and from_frame.recipe.of_cells
    assert from_frame.events.equals(from_file.events)
    assert from_frame.points.rows.tolist() == [0, 2, 3]


def test_a_label_is_the_same_in_any_case_and_with_a_full_stop():
    anomalous, known = as_truth(["healthy", "Healthy.", "ill", "n/a."], None)
    assert (anomalous.tolist(), known.tolist()) == ([0, 0, 1, 0], [1, 1, 1, 0])
