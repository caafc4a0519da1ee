"""Whatever is read like a reference is in the reference's units, by every road."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_files import patients, write_fcs
from sklearn.metrics import roc_auc_score

import wasserlab as wl
from wasserlab.io import load_clouds, read_clouds, save_clouds
from wasserlab.io.dataset import read
from wasserlab.io.options import InputOptions, Requirements
from wasserlab.workflows.scan import scan

CHANNELS = ["CD3", "CD4", "CD8"]
OPTIONS = {"id": "patient", "arcsinh": 2, "standardize": True}
HEALTHY, ILL = patients(shift=(0, 0, 0)), patients(shift=(9, 9, 9), seed=1)


@pytest.fixture
def reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HEALTHY.to_csv("healthy.csv")
    ILL.iloc[:, ::-1].to_parquet("ill.parquet")
    clouds = read_clouds("healthy.csv", **OPTIONS)
    save_clouds(clouds, "healthy.npz")
    return clouds


def in_units_of_the_healthy(table):
    healthy = np.arcsinh(HEALTHY[CHANNELS] / 2)
    return (np.arcsinh(table[CHANNELS] / 2) - healthy.mean()) / healthy.std(ddof=0)


def test_like_repeats_the_recipe_also_after_saving_and_indexing(reference):
    for like in reference, reference[:3], load_clouds("healthy.npz"), read_clouds("healthy.npz"):
        for again in {}, OPTIONS:
            ill = read_clouds("ill.parquet", like=like, **again)
            np.testing.assert_allclose(ill.all_points, in_units_of_the_healthy(ILL), atol=1e-12)


def test_a_saved_file_is_not_transformed_twice(reference):
    np.testing.assert_array_equal(read_clouds("healthy.npz").all_points, reference.all_points)
    again = read_clouds("healthy.npz", **OPTIONS)
    np.testing.assert_allclose(again.all_points, reference.all_points, atol=1e-12)
    with pytest.raises(ValueError, match=r"healthy\.npz was saved with arcsinh:2"):
        read_clouds("healthy.npz", arcsinh=5)


@pytest.mark.parametrize("steps", [{}, {"arcsinh": 2}, {"arcsinh": 2, "standardize": True}])
def test_saved_data_get_the_steps_that_they_lack_and_the_references_scale(reference, steps):
    save_clouds(read_clouds("ill.parquet", id="patient", **steps), "ill.npz")
    ill = read_clouds("ill.npz", like=reference)
    np.testing.assert_allclose(ill.all_points, in_units_of_the_healthy(ILL), atol=1e-12)


def test_a_saved_reference_serves_the_command_as_its_files_would(reference):
    direct = scan("ill.parquet", reference="healthy.csv", **OPTIONS).scores
    for again in {}, OPTIONS:
        saved = scan("ill.parquet", reference="healthy.npz", **again).scores
        pd.testing.assert_frame_equal(saved, direct)


def test_a_saved_reference_finds_markers_in_tomorrows_files(tmp_path):
    cells = np.random.default_rng(0).normal(size=(30, 2))
    write_fcs(tmp_path / "a.fcs", cells, ["FL1", "FL2"], ["CD3-FITC", "CD4-PE"])
    write_fcs(tmp_path / "b.fcs", cells[:, ::-1], ["FL1", "FL2"], ["CD4-PE", "CD3-FITC"])
    save_clouds(read_clouds(tmp_path / "a.fcs", arcsinh=5), tmp_path / "a.npz")
    with pytest.raises(ValueError, match="measures 'CD4-PE' on 'FL1'"):
        read_clouds(tmp_path / "b.fcs", like=load_clouds(tmp_path / "a.npz"))
    first = read_clouds(tmp_path / "a.npz", columns=["CD4", "CD3"])
    np.testing.assert_array_equal(
        read_clouds(tmp_path / "b.fcs", like=first).all_points, first.all_points
    )


def test_jets_saved_without_a_recipe_serve_as_a_reference_for_other_layouts(tmp_path):
    pt, y, phi = np.random.default_rng(0).uniform(0.1, 1, (3, 12))
    jets = wl.Clouds.from_flat(np.c_[y, phi], [4] * 3, weights=pt, columns=["rapidity", "phi"])
    save_clouds(jets, tmp_path / "r.npz")
    rows = pd.DataFrame({"jet": np.arange(12) // 4, "phi": phi, "eta": y, "pt": pt})
    rows.to_csv(tmp_path / "d.csv")
    for data, reference in ("d.csv", "r.npz"), ("r.npz", "d.csv"):
        found = scan(tmp_path / data, reference=tmp_path / reference, jets=True, id="jet", k=1)
        np.testing.assert_allclose(found.scores["score"], 0, atol=1e-7)


def test_what_cannot_be_repeated_is_refused_and_forgetting_like_is_repaired(reference):
    with pytest.raises(ValueError, match="`arcsinh`"):
        read_clouds("ill.parquet", like=reference, arcsinh=150)
    with pytest.raises(ValueError, match="no recipe"):
        read_clouds("ill.parquet", like=reference.with_points(2 * reference.all_points))
    apart, alike = (read_clouds("ill.parquet", **how) for how in (OPTIONS, {"like": reference}))
    detector = wl.KnnLPE().fit(reference)
    np.testing.assert_allclose(detector.anomaly_score(apart), detector.anomaly_score(alike))


def test_python_ranks_real_patients_with_no_options(shared_data):
    files = [shared_data / f"aml/sample{i}.fcs" for i in range(1, 21)]
    truth = pd.read_csv(shared_data / "aml/fcs_info.csv")["Label"] == "aml"
    detector, healthy = wl.KnnLPE(random_state=0), read_clouds(files[15:])
    alone = detector.fit(read_clouds(shared_data / "aml")).anomaly_scores_
    scores = detector.fit(healthy).anomaly_score(read_clouds(files[:15], like=healthy))
    assert min(roc_auc_score(truth, alone), roc_auc_score(truth[:15], scores)) >= 0.95


@given(st.randoms(), st.integers(1, 6), st.sampled_from(["csv", "parquet"]))
def test_every_point_remembers_its_row(tmp_path_factory, random, most, ending):

    ids = [random.choice("abc") for _ in range(15)]
    x = [np.nan if i and random.random() < 0.3 else i + 0.5 for i in range(15)]
    path = tmp_path_factory.mktemp("rows") / f"t.{ending}"
    getattr(pd.DataFrame({"id": ids, "x": x}), f"to_{ending}")(path, index=False)
    options = InputOptions(id="id", columns="x", subsample=most, drop_missing=True)
    points = read(path, options, Requirements()).points
    assert (points.values[:, 0] - 0.5).tolist() == points.rows.tolist()
    assert np.repeat(points.members["name"], points.sizes).tolist() == [ids[r] for r in points.rows]


def test_weights_are_never_applied_to_one_side_only(reference):
    HEALTHY.assign(w=HEALTHY["CD3"] ** 2).to_csv("weighted.csv")
    save_clouds(read_clouds("weighted.csv", weight="w", **OPTIONS), "weighted.npz")
    with pytest.raises(ValueError, match="`weight`"):
        read_clouds("weighted.csv", like=reference, weight="w")
    with pytest.raises(ValueError, match="saved without `weight`"):
        scan("weighted.csv", reference="healthy.npz", weight="w")
    with pytest.raises(ValueError, match="saved without `weight`"):
        read_clouds("healthy.npz", like=load_clouds("weighted.npz"))
    with pytest.raises(ValueError, match="saved with `weight`"):
        read_clouds("weighted.npz", like=reference)
    with pytest.raises(ValueError, match="saved without compensation"):
        read_clouds("healthy.npz", compensate=True)


def test_a_reference_without_a_recipe_is_not_trusted_in_silence(reference):
    save_clouds(reference.with_points(reference.all_points), "old.npz")
    old = load_clouds("old.npz")
    (caution,) = read_clouds("ill.parquet", like=old, id="patient").account.cautions
    assert caution.code == "unknown-recipe"
    with pytest.raises(ValueError, match="`arcsinh`"):
        read_clouds("ill.parquet", like=old, id="patient", arcsinh=2)


def test_a_reference_from_one_table_serves_a_folder(reference):
    Path("folder").mkdir()
    for name in "p0", "p1":
        ILL.loc[ILL["patient"] == name, CHANNELS].to_csv(f"folder/{name}.csv")
    clouds = read_clouds("folder", like=reference)
    np.testing.assert_allclose(clouds.all_points, in_units_of_the_healthy(ILL[:120]), atol=1e-12)


def test_saved_jets_serve_a_file_whose_columns_have_other_names(tmp_path):
    pt, y, phi = np.random.default_rng(0).uniform(0.1, 1, (3, 8))
    pd.DataFrame({"jet": np.arange(8) // 4, "pt": pt, "y": y, "phi": phi}).to_csv(
        tmp_path / "a.csv"
    )
    pd.DataFrame({"jet": np.arange(8) // 4, "c": phi, "b": y, "a": pt}).to_csv(tmp_path / "b.csv")
    first = read_clouds(tmp_path / "a.csv", id="jet", jets=True)
    second = read_clouds(tmp_path / "b.csv", like=first, columns=["a", "b", "c"])
    np.testing.assert_array_equal(second.all_points, first.all_points)
