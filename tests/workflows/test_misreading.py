"""Files that are easy to misread give the right answer, or say what is in doubt."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sample_files import patients

import wasserlab as wl
from wasserlab._remarks import codes
from wasserlab.cli import main
from wasserlab.io import read_clouds, save_clouds
from wasserlab.plots.clouds import histograms
from wasserlab.workflows.compare import compare
from wasserlab.workflows.scan import scan

QUICK = {"toys": 39, "landmarks": 15}
FLAGS = ["--toys", "39", "--landmarks", "15", "--quiet"]


@pytest.fixture(autouse=True)
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


def events(rng, n, **more):
    return pd.DataFrame({"pt": rng.gamma(3, 20, n), "eta": rng.normal(size=n), **more})


def test_our_own_files_are_compared_as_clouds(rng):
    for name, n in ("r.npz", 400), ("d.npz", 100):
        save_clouds(wl.Clouds(rng.normal(size=(n, 10, 2))), name)
    found = compare("r.npz", "d.npz", **QUICK)
    assert found.result.z < 2.5 and found.report.columns == ("x0", "x1")


@pytest.mark.parametrize(("shift", "share"), [(0, 0.05), (1.5, 0.05), (0, 0.9), (1.5, 0.9)])
def test_no_column_that_differs_is_passed_over(rng, capsys, shift, share):
    for name, n, late, tagged in ("r.csv", 2000, 0, 0.05), ("d.csv", 300, shift, share):
        others = {"btag": 1 * (rng.random(n) < tagged), "drift_time": rng.normal(late, size=n)}
        events(rng, n, event=rng.integers(n, 2 * n, n), **others).to_csv(name)
    status = main(["compare", "r.csv", "d.csv", "--out", "out", *FLAGS])
    if (shift, share) == (0, 0.9):
        assert status == 1 and "--columns pt eta drift_time btag" in capsys.readouterr().err
        return
    stored = json.loads(Path("out/result.json").read_text("utf-8"))
    assert set(stored["left_out"]) == {"unnamed 0", "event", "btag"}
    assert (stored["z"] > 5) == bool(shift)
    for text in capsys.readouterr().out, Path("out/report.html").read_text("utf-8"):
        assert ("between the samples: btag. If" in text) == (share == 0.9)


@pytest.mark.filterwarnings("ignore:The reference is too small")
def test_rows_keep_their_numbers_and_kept_columns_through_dropping_and_thinning(rng, undrawn):
    events(rng, 3000).to_csv("r.csv", index=False)
    data = events(
        rng, 1000, event=np.arange(1000) + 2**40, barcode=[f"{i:04}" for i in range(1000)]
    )
    data.loc[:299, "pt"] = np.nan
    data.loc[900:, "eta"] = 3 + data["eta"] / 10
    data.to_csv("d.csv", index=False)
    options = {"drop_missing": True, "subsample": 600, "keep": ["event", "barcode"]}
    found = compare("r.csv", "d.csv", "out", **options, **QUICK)
    top = pd.read_csv("out/events.csv", dtype={"barcode": str}).head(30)
    assert data["eta"][top["name"]].min() > 2.5 and (top["event"] - 2**40).equals(top["name"])
    assert top["barcode"].tolist() == [f"{row:04}" for row in top["name"]]
    assert "row-numbers" in codes(found.report.notes)
    assert "left out 300 rows with a missing value" in str(found.report)


def test_keeping_a_column_changes_no_score(rng):
    cells = patients().assign(size=lambda t: t["patient"].str[1:].astype(int) % 2)
    cells.to_csv("t.csv", index=False)
    kept = scan("t.csv", id="patient", keep=["size", "label"]).scores
    pd.testing.assert_frame_equal(kept.iloc[:, :-2], scan("t.csv", id="patient").scores)
    assert kept["size (input)"].tolist() == [int(name[1:]) % 2 for name in kept["name"]]
    with pytest.raises(ValueError, match="differ in 'CD3'"):
        scan("t.csv", id="patient", keep="CD3")


def test_no_input_is_overwritten_and_no_stale_output_stays(rng, undrawn):
    events(rng, 500).to_csv("sim.csv", index=False)
    events(rng, 50).to_csv("events.csv", index=False)
    before = Path("events.csv").read_bytes()
    os.symlink(".", "alias")
    for out in ".", "alias":
        with pytest.raises(ValueError, match=r"events\.csv is an input"):
            compare("sim.csv", "events.csv", out)
    compare("sim.csv", "events.csv", "out", **QUICK)
    for out in "out", ".":
        scan("sim.csv", out, rows=True, subsample=5, k=1, columns="pt")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["report.html", "scores.csv"]
    assert Path("events.csv").read_bytes() == before


def test_a_folder_that_cannot_be_written_is_refused_before_any_reading(monkeypatch):
    def refuse(dir):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("wasserlab.io.atomic.TemporaryFile", refuse)
    with pytest.raises(ValueError, match=r"cannot write in .*Permission denied"):
        scan("absent.csv", "out")


def test_a_folder_can_hold_its_own_results_and_a_broken_link_is_named():
    Path("pat").mkdir()
    for name, cells in patients(4).groupby("patient"):
        cells.to_csv(f"pat/{name}.csv", index=False)
    os.symlink("nowhere.csv", "pat/p9.csv")
    first, second = (scan("pat", "pat") for _ in range(2))
    pd.testing.assert_frame_equal(first.scores, second.scores)
    assert first.report.notes == second.report.notes
    assert "broken-links" in codes(second.cautions) and "p9.csv" in second.summary


@pytest.mark.parametrize("label", ["grade", None])
def test_the_label_files_column_is_no_coordinate_in_the_input(rng, label):
    grades = pd.DataFrame({"id": range(30), "grade": [7, 0, 0] * 10})
    grades.to_csv("f.csv", index=False)
    cells = grades.loc[grades.index.repeat(5)].assign(x=rng.normal(size=150))
    cells.to_csv("t.csv", index=False)
    assert scan("t.csv", id="id", label=label, label_file="f.csv").report.columns == ("x",)


def test_labels_are_joined_on_the_id_and_an_ambiguous_join_is_refused(rng):
    cells = patients().assign(patient=lambda t: t["patient"].str[1:])
    cells.drop(columns="label").to_csv("t.csv", index=False)
    labels = cells.groupby("patient")["label"].first().sample(frac=1, random_state=0).reset_index()
    labels.to_csv("f.csv")
    assert scan("t.csv", id="patient", label_file="f.csv").evaluation.auc == 1
    labels.rename(columns={"patient": "who"}).to_csv("f.csv")
    with pytest.raises(ValueError, match="could be those in 'unnamed 0' or in 'who'"):
        scan("t.csv", id="patient", label_file="f.csv")


def test_two_tubes_are_held_to_one_panel(shared_data):
    with pytest.raises(ValueError, match="measures 'IgG1-FITC' on 'FL1 Log'"):
        compare(shared_data / "aml/sample6.fcs", shared_data / "formats/flowcap_tube1.FCS")


def test_a_weighted_reference_is_drawn_with_its_weights():
    drawn = histograms({"r": [0.5, 1.5]}, [0, 1, 2], "x", weights={"r": [3, 1]})
    assert set(drawn.values()[0].dimension_values(1)) - {0} == {0.75, 0.25}


def test_events_that_share_a_number_across_runs_need_both_ids(rng, capsys):
    events(rng, 40, run=[1, 2] * 20, event=np.arange(40) // 8).to_csv("t.csv", index=False)
    assert main(["scan", "--id", "event", "t.csv", "--out", "out"]) == 1
    assert "pass --id run event" in capsys.readouterr().err
    assert main(["scan", "t.csv", "--id", "run", "event", "--out", "out"]) == 0
    assert "Caution" not in capsys.readouterr().out
    assert set(pd.read_csv("out/scores.csv")["name"]) == {
        f"{r}:{e}" for r in (1, 2) for e in range(5)
    }


def test_each_file_is_opened_once(rng, monkeypatch):
    events(rng, 300, w=rng.random(300)).to_parquet("r.parquet")
    events(rng, 50).to_csv("d.csv")
    opened = Counter()

    def counting(path, *rest, real=open, **more):
        opened[str(path)] += 1
        return real(path, *rest, **more)

    monkeypatch.setattr("builtins.open", counting)
    compare("r.parquet", "d.csv", weight="w", **QUICK)
    assert opened["r.parquet"] == opened["d.csv"] == 1


def test_an_error_spells_its_cure_for_the_front_end(capsys):
    Path("t.csv").write_text("x,y\n1,\n2,3\n")
    with pytest.raises(ValueError, match="pass `drop_missing=True`"):
        scan("t.csv", rows=True)
    assert main(["scan", "t.csv", "--rows", "--out", "out"]) == 1
    assert capsys.readouterr().err.endswith("or pass --drop-missing\n")


def test_output_that_cannot_hold_greek_stops_no_command(rng):
    events(rng, 500).to_csv("r.csv")
    (events(rng, 100) + 50).rename(columns={"eta": "η"}).assign(eta=5.0).to_csv("d.csv")
    code = f"from wasserlab.cli import main; main({['compare', 'r.csv', 'd.csv', '--out', 'o', *FLAGS]})"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"") and b"Wrote" in run.stdout


def test_what_is_dropped_is_no_deficit(rng):
    events(rng, 900).to_csv("r.csv")
    events(rng, 100).mask(lambda t: t > 80).to_csv("d.csv")
    with pytest.raises(ValueError, match="`subsample` changes the number of events"):
        compare("r.csv", "d.csv", expected=100, subsample=50, drop_missing=True)
    found = compare("r.csv", "d.csv", expected=100, drop_missing=True, **QUICK)
    assert "yield-after-cuts" in codes(found.cautions)


def test_event_numbers_in_a_label_file_are_not_taken_for_row_numbers(rng):
    events(rng, 30, event=range(1, 31)).to_csv("t.csv", index=False)
    pd.DataFrame({"event": range(1, 31), "label": [0, 1] * 15}).to_csv("f.csv", index=False)
    with pytest.raises(ValueError, match="pass `id='event'`"):
        scan("t.csv", rows=True, label_file="f.csv")


def test_a_column_that_only_the_first_file_rules_out_is_asked_about(rng):
    Path("z").mkdir()
    for name, counts in ("p0", 0), ("p1", rng.poisson(5, 30)):
        events(rng, 30, CD34=counts).to_csv(f"z/{name}.csv", index=False)
    with pytest.raises(ValueError, match=r"in p1\.csv it looks like a measurement"):
        read_clouds("z")


def test_kept_text_is_copied_as_written():
    Path("t.csv").write_text("x,code,run\n1.5,9007199254741001,1\n2.5,,2\n3.5,1.10,3\n")
    kept = read_clouds("t.csv", rows=True, columns="x", keep=["code", "run"]).account.kept
    assert kept.fillna("").to_dict("list") == {
        "code": ["9007199254741001", "", "1.10"],
        "run": [1, 2, 3],
    }
