"""A folder and a sample sheet, through the commands."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sample_files import write_fcs
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway

import wasserlab as wl
from wasserlab._remarks import codes
from wasserlab.anomaly.excess import excess_cells
from wasserlab.anomaly.spread import analyse
from wasserlab.cli import main
from wasserlab.datasets import synthetic_cohort
from wasserlab.io import read_table, save_clouds
from wasserlab.io.dataset import read
from wasserlab.io.options import InputOptions, Requirements
from wasserlab.workflows.compare import compare
from wasserlab.workflows.scan import scan

STUDY = ["--samples", "sheet.csv", "--subject", "person", "--batch", "batch", "--quiet"]
COHORT = synthetic_cohort(14, 0, cells=150, tubes=2, batches=["mon", "tue"] * 7)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """The last six people are ill: their last 40 cells of 150 are far brighter in CD34."""
    monkeypatch.chdir(tmp_path)
    for i, cloud in enumerate(COHORT.clouds):
        points = cloud.points + np.outer((np.arange(150) >= 110) & (i >= 16), [0] * 6 + [8])
        write_fcs(
            Path("ill" if i >= 16 else "healthy") / f"{cloud.name}.fcs", points, cloud.columns
        )
    sheet = COHORT.sheet.assign(
        name=lambda t: t["name"] + ".FCS", condition=["healthy"] * 16 + ["ill"] * 12
    )
    sheet.sample(frac=1, random_state=0).to_csv("sheet.csv", sep=";", index=False)


def test_scan_counts_people_and_hands_over_cells_and_distances():
    flags = ["--cut", "FS>-1", "--distances", "--out", "out"]
    assert main(["scan", "ill", "--reference", "healthy", *STUDY, *flags]) == 0
    scores = pd.read_csv("out/scores.csv", index_col="name")
    np.testing.assert_allclose(scores[["p_value", "q_value"]], 1 / 9)  # There are 8 references.
    assert scores["odd"].all() and scores.eval("marked_low < 40 / 150 < marked_high").sum() >= 8
    assert scores["person"].tolist() == [name[:-2] for name in scores.index]
    assert scores[["map_x", "map_y"]].notna().all(axis=None)
    np.testing.assert_allclose(scores["share_kept"], scores["size"] / 150)
    cells = pd.read_csv("out/cells.csv")
    assert np.mean(cells["marked"] == (cells["event"] >= 110)) > 0.97
    assert "of cells, CD34 high" in Path("out/report.html").read_text("utf-8")
    distances = pd.read_csv("out/distances.csv", index_col=0)
    clouds = wl.read_clouds(["ill", "healthy"], like=wl.read_clouds("healthy", cut="FS>-1"))
    assert tuple(distances.index) == tuple(distances.columns) == clouds.names
    np.testing.assert_allclose(distances, wl.sliced_distances(clouds, random_state=0), atol=1e-6)


def test_compare_swaps_people_and_says_which_cells():
    assert main(["compare", "healthy", "ill", *STUDY, "--toys", "99", "--out", "out"]) == 0
    found = json.loads(Path("out/result.json").read_text("utf-8"))
    assert found["p_value"] <= 0.02 and found["z"] <= 3.2  # There are 35 × 35 splits.
    assert found["excess"]["data_share"] == pytest.approx(40 / 150, rel=0.3)
    assert found["excess"]["auc"] == 1 and "CD34 high" in found["excess"]["cells"]
    assert {row["column"] for row in found["spread"]} == {"person", "batch", "condition"}
    people = pd.read_csv("out/people.csv").groupby("group")["excess_share"]
    assert people.size().to_dict() == {"data": 6, "reference": 8}
    assert people.mean()["data"] == pytest.approx(found["excess"]["data_share"])
    low, high = found["excess"]["data_share_interval"]
    assert 0.1 < low < 40 / 150 < high < 0.4


def test_no_result_depends_on_names_or_order():
    """Files differ in their size and their order of channels, and people in their number of tubes."""
    rng, results = np.random.default_rng(0), []
    sheet = pd.read_csv("sheet.csv", sep=";").sort_values("name")[1:]
    tubes = [
        read_table(next(Path().glob(f"*/{name[:-4]}.fcs"))).iloc[
            rng.integers(40) :, rng.permutation(7)
        ]
        for name in sheet["name"]
    ]
    for run in "a", "b":
        renamed = sheet.assign(name=[f"{run}{i}" for i in rng.permutation(len(sheet))])
        for column in "person", "batch":
            numbers, names = pd.factorize(sheet[column])
            renamed[column] = rng.permutation(len(names))[numbers]
        for tube, name, condition in zip(tubes, renamed["name"], sheet["condition"], strict=True):
            write_fcs(Path(run + condition, f"{name}.fcs"), tube, tube.columns)
        renamed.sample(frac=1, random_state=rng).to_csv(f"{run}.csv", index=False)
        study = {"samples": f"{run}.csv", "subject": "person", "slices": 7, "standardize": True}
        scanned = scan(f"{run}ill", reference=f"{run}healthy", method="svm", n_jobs=1, **study)
        tested = compare(f"{run}healthy", f"{run}ill", batch="batch", toys=39, n_jobs=1, **study)
        scores = scanned.scores[["score", "p_value", "map_x", "marked_share", "marked_low"]]
        spread = scanned.spread.drop(columns="column")
        results.append([scores, spread, tested.result.toys, tested.excess.people["share"]])
    for first, second in zip(*results, strict=True):
        np.testing.assert_allclose(first, second, rtol=1e-5)  # Toys are in single precision.


def test_a_subsample_of_rows_does_not_depend_on_the_order_of_people():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    rows["person"] = np.repeat(list("abcdef"), 10)
    needs = Requirements(
        members="events", analysed=True, roles={"person": "subject"}, carry=["person"]
    )
    first, second = (
        read(table, InputOptions(subsample=30), needs, random_state=0).points.values
        for table in (rows, rows.sort_values("person", ascending=False, kind="stable"))
    )
    np.testing.assert_array_equal(first, second)


def test_rows_are_called_rows():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"])
    rows.loc[2] += 20
    rows.to_csv("t.csv", index=False)
    assert scan("t.csv", rows=True, n_jobs=1).summary.startswith("Of 30 rows, row 2 scores highest")


def test_no_cells_are_marked_in_pure_noise():
    for i, tube in enumerate(np.random.default_rng(0).normal(size=(12, 200, 3))):
        write_fcs(Path("noise", f"{i}.fcs"), tube, ["FL1", "FL2", "FL3"])
    found = scan("noise", n_jobs=1)
    assert found.cells.table().empty and found.scores["marked_share"].isna().all()
    assert not any(
        part.close_up(0).figures for part in found.report.parts if "cells.csv" in part.tables
    )


def test_only_a_new_population_is_marked_without_doubt_and_unnamed_samples_are_counted():
    """Everyone has four tight populations, which each person shifts a little."""
    rng, said = np.random.default_rng(13), {}
    centres = np.array([[4, 4, 1, 1], [4, 1, 4, 1], [1, 1, 1, 4], [1, 1, 1, 1]])
    tubes = centres[rng.integers(4, size=(20, 1000))] + rng.normal(0, 0.35, (20, 1000, 4))
    tubes += rng.normal(0, 0.06, (20, 1, 4))
    for ill in 0, 4:
        tubes[:ill, :100] = rng.normal(7, 0.35, (ill, 100, 4))
        save_clouds(wl.Clouds(tubes), f"{ill}.npz")
        part = scan(f"{ill}.npz", n_jobs=1).cells.part()
        said[ill] = part.highlights
        assert part.highlights[0] in part.blocks  # The written report says it too.
    assert said[0] and all(line.startswith("Inconclusive in") for line in said[0])
    assert [line.split()[0] for line in said[4][:3]] == ["Marked"] * 3
    assert said[4][3].startswith("Cells are marked in 2 more (1 inconclusive)")


def test_an_empty_file_is_named_and_does_not_stop_its_folder():
    write_fcs(Path("ill/a.fcs"), np.empty((0, 7)), COHORT.clouds.columns, ENDDATA=0)
    clouds = wl.read_clouds("ill")
    assert len(clouds) == 12 and codes(clouds.account.cautions) == {"empty-files"}


def test_a_reference_saved_on_stored_values_gets_the_default_scale():
    markers = ["", "CD3", "CD4"]
    for i, tube in enumerate(np.random.default_rng(0).uniform(10, 800, (2, 4, 3))):
        write_fcs(Path("new", f"{i}.fcs"), tube, ["FSC-A", "FL1", "FL2"], markers)
    old = Path(__file__).parents[1] / "released/clouds_2_stored.npz"
    default, asked = (scan("new", reference=old, **o) for o in ({}, {"transform": "normal-scores"}))
    assert not default.cautions
    pd.testing.assert_frame_equal(default.scores, asked.scores)


def test_samples_from_a_batch_that_the_reference_lacks_are_inconclusive():
    sheet = pd.read_csv("sheet.csv", sep=";")
    sheet.assign(batch=sheet["condition"]).to_csv("sheet.csv", index=False)
    found = scan("ill", reference="healthy", samples="sheet.csv", batch="batch", slices=7, n_jobs=1)
    assert codes(found.cautions) == {"new-batch"} and found.summary.startswith("Inconclusive")
    assert "odd" not in found.scores


@pytest.mark.filterwarnings("ignore:The reference is too small")
def test_what_was_taken_for_independent_is_said():
    assert "different person" in compare("healthy", "ill", toys=10).summary
    tubes = (f"healthy/synthetic-001-{j}.fcs" for j in (1, 2))
    assert "two-tubes" in codes(compare(*tubes, toys=10, landmarks=10).cautions)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t[t["name"] != "synthetic-003-2.FCS"], "no row for synthetic-003-2"),
        (
            lambda t: pd.concat([t, t[t["name"] == "synthetic-009-1.FCS"]]),
            "than one row for synthetic-009-1",
        ),
        (
            lambda t: t.replace({"synthetic-004": ""}),
            "no value for synthetic-004-1, synthetic-004-2",
        ),
        (lambda t: t.rename(columns={"person": "donor"}), "no column 'person'; it has name, donor"),
        (lambda t: t.replace({"synthetic-009": "synthetic-001"}), "synthetic-001 are in both"),
    ],
)
def test_a_faulty_sheet_is_refused_by_name(spoil, cause):
    spoil(pd.read_csv("sheet.csv", sep=";")).to_csv("sheet.csv", index=False)
    with pytest.raises(ValueError, match=cause):
        scan("ill", reference="healthy", samples="sheet.csv", subject="person")


def test_batches_that_are_the_groups_are_refused():
    with pytest.raises(ValueError, match="batch and group coincide"):
        compare("healthy", "ill", samples="sheet.csv", subject="person", batch="condition")


def test_the_spread_of_one_number_is_an_analysis_of_variance():
    rng = np.random.default_rng(0)
    group = np.arange(30) % 3
    x = rng.normal(0.5 * group)[:, None]
    (row,) = analyse(cdist(x, x) ** 2, pd.DataFrame({"g": group}), np.arange(30), rng).itertuples()
    f, p = f_oneway(*(x[group == g, 0] for g in range(3)))
    assert row.share == pytest.approx(2 * f / (2 * f + 27)) and row.p_value == pytest.approx(
        p, abs=0.03
    )


def test_a_column_that_describes_people_is_shuffled_by_person():
    rng = np.random.default_rng(1)
    people = np.arange(8).repeat(10)
    x = (rng.normal(size=8)[people] + rng.normal(0, 0.1, 80))[:, None]
    squares, sheet = cdist(x, x) ** 2, pd.DataFrame({"sex": people % 2})
    by_person, by_tube = (
        analyse(squares, sheet, who, rng)["share_by_chance"][0] for who in (people, np.arange(80))
    )
    assert (by_person, by_tube) == pytest.approx((1 / 7, 1 / 79), rel=0.15)


def test_one_tube_rerun_on_another_day_does_not_hide_a_batch_effect():
    rng, people = np.random.default_rng(0), np.arange(20).repeat(2)
    day = np.r_[1, people[1:] % 2]
    x = (2 * day + rng.normal(size=20)[people])[:, None]
    assert analyse(cdist(x, x) ** 2, pd.DataFrame({"day": day}), people, rng)["p_value"][0] < 0.01


def test_cells_are_compared_within_batches_and_in_both_directions():
    """Patients lack the third of cells with b high. The second day, mostly theirs, shifts a."""
    rng, groups, batches = np.random.default_rng(0), [], []
    for ill, days in enumerate([np.repeat([0, 1], [6, 2]), np.repeat([0, 1, 2], [2, 6, 3])]):
        points = rng.normal(size=(len(days), 300, 2))
        points[..., 0] += 6 * days[:, None]
        points[:, :100, 1] += 6 * (not ill)
        groups.append(wl.Clouds(points, columns=["a", "b"]))
        batches.append(days)
    lack, excess = excess_cells(groups, [None, None], batches, 0)
    assert lack.cells.share == pytest.approx(1 / 3, abs=0.04) and "cells, b high" in str(lack.cells)
    assert lack.numbers["auc"] == 1 and lack.numbers["data_share"] < 0.03
    assert excess.cells.share < 0.1


def test_skipping_the_clear_cells_of_many_people_keeps_the_marks(monkeypatch):
    points = np.random.default_rng(0).normal(size=(2, 60, 100, 2))
    points[1, :, :30] += 2
    arguments = list(map(wl.Clouds, points)), [None, None], [None, None], 0
    expected = excess_cells(*arguments)
    monkeypatch.setattr("wasserlab.anomaly.excess._MANY_CELLS", 4000)
    for ours, theirs in zip(excess_cells(*arguments), expected, strict=True):
        assert np.mean(ours.cells.marked != theirs.cells.marked) < 0.002
        assert ours.cells.interval == pytest.approx(theirs.cells.interval, abs=0.005)


def test_cells_of_saved_clouds_are_numbered_within_their_cloud():
    save_clouds(wl.read_clouds("ill"), "ill.npz")
    cells = scan("ill.npz", reference="healthy").cells.table()
    assert np.mean(cells["marked"] == (cells["event"] >= 110)) > 0.97


def test_padded_ids_and_a_gate_that_suits_one_group_get_cautions():
    sheet = pd.read_csv("sheet.csv", sep=";")
    sheet["person"] = sheet["person"].str[-3:].replace({"002": "1"})
    sheet.to_csv("sheet.csv", index=False)
    for path in Path("ill").iterdir():
        write_fcs(path, wl.read_clouds(path).all_points - np.eye(7)[1], COHORT.clouds.columns)
    said = compare("healthy", "ill", samples="sheet.csv", subject="person", cut="SS>0", toys=19)
    assert {"spelling-of-subjects", "unequal-cuts"} <= codes(said.cautions)


def test_a_sample_on_both_sides_is_judged_by_the_others_or_refused():
    first, second, *_ = sorted(Path("ill").iterdir())
    options = {"transform": "none", "k": 1, "slices": 7, "n_jobs": 1}
    apart = scan(first, reference="healthy", **options)
    Path("healthy/copy.fcs").write_bytes(first.read_bytes())
    min(Path("healthy").glob("synthetic*")).rename(Path("healthy", second.name))  # A mere namesake.
    both = scan([first, second], reference="healthy", **options)
    (named,) = (each for each in both.report.notes if each.code == "on-both-sides")
    assert first.stem in named and second.stem not in named
    row = both.scores.set_index("name").loc[first.stem]
    assert row[["score", "p_value"]].tolist() == pytest.approx([apart.scores["score"][0], 1 / 17])
    assert both.cells.of(first.stem).share == pytest.approx(40 / 150, abs=0.03)
    with pytest.raises(ValueError, match=f"both hold {first.stem}; keep"):
        compare("healthy", "ill")


def test_a_batch_that_was_not_declared_stands_beside_the_verdict():
    sheet = pd.read_csv("sheet.csv", sep=";")
    sheet.assign(run_date=sheet["condition"].map({"ill": "3 May", "healthy": "9 May"})).to_csv(
        "sheet.csv"
    )
    found = compare("healthy", "ill", samples="sheet.csv", subject="person", toys=39, n_jobs=1)
    assert "undeclared-batch" in codes(found.cautions)


def test_an_events_csv_of_the_users_own_is_not_replaced():
    Path("events.csv").write_text("run,event\n1,2\n")
    with pytest.raises(ValueError, match="would replace your own events"):
        compare("healthy", "ill", ".")
    assert Path("events.csv").read_text() == "run,event\n1,2\n"
