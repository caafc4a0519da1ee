import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from wasserlab.cli import main
from wasserlab.workflows.compare import compare
from wasserlab.workflows.monitor import load_reference, monitor
from wasserlab.workflows.parts.runs import series_p_values

QUICK = {"toys": 99, "n_jobs": 1}
RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()


def events(n, seed, shift=0.0, path=None, **more):
    x = np.random.default_rng(seed).normal(size=(n, 2))
    table = pd.DataFrame({"mass": 100 * np.exp(x[:, 0] + shift), "eta": x[:, 1], **more})
    if path:
        table.to_csv(path, index=False)
    return table


def test_the_command_finds_the_faulty_run_and_reports_the_bad_files(capsys):
    events(2000, 0, path="runs/good.csv")
    for i, (n, shift) in enumerate([(110, 0), (195, 0), (150, 0.8)], 1):
        events(n, i, shift, f"runs/run{i}.csv")
    Path("runs/run4.parquet").write_bytes(b"PAR1")
    events(150, 5)[["eta"]].to_csv("runs/run5.csv", index=False)
    pd.read_csv("runs/good.csv")[:150].to_csv("runs/run10.csv", index=False)
    words = "monitor runs/good.csv runs --transform mass=log --toys 99 --jobs 1 --out out"
    assert main([*words.split(), "--save", "runs/saved.npz"]) == 0
    runs = pd.read_csv("out/runs.csv", index_col="name")
    assert " ".join(runs).startswith("events z p_value p_series distance distance_error columns")
    verdicts = ["no alarm", "no alarm", "alarm", "not judged", "not judged", "inconclusive"]
    assert list(runs["verdict"]) == verdicts
    assert runs["z"].notna().sum() == 3 and "mass" in runs["problem"]["run5"]
    assert runs["columns"].dropna().to_dict() == {"run3": "mass"}
    assert runs["p_series"]["run3"] == pytest.approx(4 * norm.sf(runs["z"]["run3"]))
    assert "Alarm in 1 of 6 runs: run3." in capsys.readouterr().out
    assert json.loads(Path("out/result.json").read_text())["alarms"] == ["run3"]

    # The saved file needs no options and no toys, and a run's numbers do not depend on the others.
    again = monitor("runs/saved.npz", "runs/run3.csv", n_jobs=1)
    assert again.runs["z"][0] == pytest.approx(runs["z"]["run3"])
    assert not again.reference.prepared.store.drew
    from_python = again.reference.judge(pd.read_csv("runs/run3.csv")[["eta", "mass"]])
    assert from_python.distance == pytest.approx(runs["distance"]["run3"], rel=1e-4)
    with pytest.raises(ValueError, match="without this setting"):
        monitor("runs/saved.npz", "runs/run1.csv", arcsinh=5)


def test_a_collapsed_generator_neither_passes_nor_is_ranked():
    events(1500, 0, path="real.csv")
    events(20, 1).sample(500, replace=True, random_state=0).to_csv("runs/stuck.csv", index=False)
    for i, shift in enumerate([0.5, 1], 2):
        events(300, i, shift, f"runs/poor{i}.csv")
    found = monitor("real.csv", "runs", toys=99, n_jobs=1)
    assert list(found.runs["verdict"]) == ["alarm", "alarm", "inconclusive"]
    assert "closest to the reference is poor2" in found.summary


def test_a_dead_channel_is_an_alarm_though_a_comparison_is_inconclusive():
    events(1000, 0, path="good.csv")
    run = events(200, 1)
    run.assign(eta=run["eta"].mask(run.index < 24, -999)).to_csv("dead.csv", index=False)
    found = monitor("good.csv", "dead.csv", **QUICK)
    assert found.alarms == ["dead"] and "`toys`" not in str(found.judged["dead"])
    assert found.runs["columns"][0] == "eta" and ": 24 events" in found.runs["findings"][0]
    compared = compare("good.csv", "dead.csv", "out", **QUICK)
    assert compared.summary.startswith("Inconclusive") and "24 events" not in str(compared.report)
    assert json.loads(Path("out/result.json").read_text())["findings"] == []


def test_a_runs_length_is_tested_only_on_request():
    events(1000, 0, path="good.csv")
    events(200, 1, path="runs/short.csv")
    assert monitor("good.csv", "runs", expected=300, **QUICK).alarms == ["short"]
    events(3000, 2, path="runs/longer than the reference.csv")
    assert list(monitor("good.csv", "runs", **QUICK).runs["verdict"]) == ["no alarm"] * 2


def test_a_folder_of_good_runs_is_one_reference_whatever_their_names():
    events(100, 9, path="a.csv", gain=1.0)
    found = []
    for names in "abc", "cab":
        for seed, name in enumerate(names):
            events(300, seed, path=f"runs/{name}.csv", gain=1.0)
        found.append(monitor("runs", "a.csv", **QUICK).runs)
    pd.testing.assert_frame_equal(*found)
    assert found[0]["verdict"][0] == "no alarm"


def test_stored_toys_that_another_statistic_made_are_dropped():
    events(1000, 0, path="good.csv")
    events(100, 1, 0.3, "a.csv")
    first = monitor("good.csv", "a.csv", **QUICK)
    store = first.reference.prepared.store
    store.offer({key: 3 * t for key, t in store.contents().items()})
    first.reference.save("saved.npz")
    again = monitor("saved.npz", "a.csv", n_jobs=1)
    assert again.runs["z"][0] == pytest.approx(first.runs["z"][0])
    assert "new-toys" in [each.code for each in again.report.notes]


def test_weights_and_variations_are_used_and_saved():
    source = events(3000, 0)
    x = np.log(source["mass"] / 100)
    shifts = {"w": 0.3, "down": -0.2, "up": 0.8}
    weights = {name: np.exp(shift * x - shift**2 / 2) for name, shift in shifts.items()}
    source.assign(**weights).to_csv("good.csv", index=False)
    events(200, 1, 0.8, "a.csv")
    options = {"weight": "w", "columns": ["mass", "eta"], "transform": "mass=log", **QUICK}
    assert monitor("good.csv", "a.csv", **options).alarms == ["a"]
    vary = {"scale": ("weight:down", "weight:up")}
    first = monitor("good.csv", "a.csv", vary=vary, save="saved.npz", **options)
    again = load_reference("saved.npz", n_jobs=1).judge("a.csv")
    assert not first.alarms and again.result.z == pytest.approx(first.runs["z"][0])
    assert again.result.pulls["scale"] == pytest.approx(1, abs=0.4)


def test_rows_in_time_raise_no_alarm_and_add_no_distance():
    rng = np.random.default_rng(0)
    for name, n in ("good", 20_000), ("runs/a", 2000), ("runs/b", 2000), ("runs/c", 2000):
        np.save(name, lfilter([1], [1, -0.8], rng.normal(size=(n, 2)), axis=0))
    found = monitor("good.npy", "runs", **QUICK)
    assert list(found.runs["verdict"]) == ["no alarm"] * 3
    assert (found.runs["distance"].abs() < 3 * found.runs["distance_error"]).all()


def test_the_series_p_value_fires_among_a_thousand_runs_and_holds_for_dependent_ones():
    assert series_p_values([4.0] + [0.0] * 999)[0] < 0.05
    rng = np.random.default_rng(0)
    z = (rng.normal(size=(2000, 40)) + rng.normal(size=(2000, 1))) / np.sqrt(2)
    assert np.mean([series_p_values(each).min() <= 0.05 for each in z]) < 0.05


def test_a_reference_of_the_first_version_still_judges():
    reference = load_reference(RELEASED / "reference_1.npz", n_jobs=1)
    assert reference.judge(events(100, 1)).result.verdict == "no evidence"
    shifted = reference.judge(events(100, 1).assign(eta=lambda table: table["eta"] + 1)).result
    assert (shifted.verdict, list(shifted.pulls)) == ("evidence", ["scale"])
