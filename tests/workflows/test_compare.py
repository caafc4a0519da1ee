import json

import numpy as np
import pandas as pd
import pytest

import wasserlab as wl
from wasserlab.cli import main
from wasserlab.datasets.nplm import drift_chamber
from wasserlab.workflows.compare import compare

QUICK = ["--toys", "39", "--landmarks", "20", "--quiet"]


def run(folder, reference, data, *flags):
    reference.to_csv(folder / "reference.csv", index=False)
    data.to_parquet(folder / "data.parquet")
    paths = [folder / "reference.csv", folder / "data.parquet", "--out", folder / "out"]
    return main(["compare", *map(str, paths), *QUICK, *flags])


def result(folder):
    return json.loads((folder / "out" / "result.json").read_text())


def test_rows_give_what_the_function_gives_and_names_stay_text(tmp_path, capsys):
    names = {"hits": "<b>noise</b>"}
    reference = drift_chamber(3000, random_state=0).rename(columns=names)
    data = drift_chamber(400, threshold=0.8, random_state=1).rename(columns=names)
    assert run(tmp_path, reference, data[data.columns[::-1]], "--expected", "400") == 0
    found = result(tmp_path)
    direct = wl.two_sample_test(
        reference, data, expected=400, toys=39, landmarks=20, random_state=0
    )
    assert found["statistic"] == pytest.approx(direct.statistic, rel=1e-4)
    assert (found["version"], found["p_value"], found["extrapolated"]) == (1, 1 / 40, True)
    assert found["column_shares"]["<b>noise</b>"] > 0.5
    assert "raise --toys to at least 99" in capsys.readouterr().out
    assert "<b>noise" not in (tmp_path / "out" / "report.html").read_text()
    assert pd.read_csv(tmp_path / "out" / "events.csv").name[0] == direct.log_ratio.argmax()


def test_clouds_are_compared_by_id_and_a_small_reference_is_noted(tmp_path, capsys):
    rng = np.random.default_rng(0)
    reference, data = (
        pd.DataFrame(rng.normal(size=(20 * n, 2)) * scale, columns=["u", "v"]).assign(
            jet=np.repeat([f"=j{i}" for i in range(n)], 20)
        )
        for n, scale in ((100, 1), (50, [1, 1.6]))
    )
    assert run(tmp_path, reference, data, "--id", "jet") == 0
    assert result(tmp_path)["z"] > 3 and result(tmp_path)["data_events"] == 50
    assert "reference is too small" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out" / "events.csv").name.str.startswith("'=j").all()


def test_weights_belong_to_the_reference_unless_the_data_are_given_their_own(tmp_path, capsys):
    rng = np.random.default_rng(0)
    reference = pd.DataFrame({"x": rng.normal(size=5000)}).eval("w = exp(0.4 * x)")
    data = pd.DataFrame({"x": rng.normal(0.4, size=300)})
    assert run(tmp_path, reference, data, "--weight", "w") == 0
    before = result(tmp_path)
    assert before["p_value"] > 0.05 and before["columns"] == ["x"]
    assert run(tmp_path, reference, data.eval("w = x**2"), "--weight", "w") == 1
    assert "pass --data-weight w" in capsys.readouterr().err
    assert result(tmp_path) == before


def test_a_finding_is_said_in_the_files_units_and_nothing_is_named_without_a_hint(tmp_path, capsys):
    rows = pd.DataFrame(np.random.default_rng(0).lognormal(6, 0.5, (2400, 2)), columns=["m", "pt"])
    reference, data = rows[400:], rows[:400].copy()
    assert run(tmp_path, reference, data) == 0
    quiet, report = result(tmp_path), (tmp_path / "out" / "report.html").read_text()
    assert quiet["z"] < 2 and quiet["findings"] == [] and "picked" not in quiet
    assert "kernel picks" not in report and "lead" not in capsys.readouterr().out

    data.loc[:79, "m"] = np.linspace(690, 710, 80)
    assert run(tmp_path, reference, data, "--transform", "m=log", "--toys", "99") == 0
    first = result(tmp_path)["findings"][0]
    low, high = first["limits"][first["columns"].index("m")]
    assert 600 < low < 700 < high < 800 and first["observed"] == data.m.between(low, high).sum()
    assert f"The clearest difference: {first['sentence']}." in capsys.readouterr().out


def test_a_pure_excess_of_events_is_called_that(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1300, 2)), columns=["a", "b"])
    rows[300:].to_csv(reference := tmp_path / "reference.csv", index=False)
    rows[:300].to_csv(data := tmp_path / "data.csv", index=False)
    found = compare(reference, data, expected=200, toys=99, n_jobs=1)
    assert "The number of events differs: 300 against 200." in found.summary


def test_a_table_against_a_folder_is_sent_to_the_monitor(tmp_path, capsys):
    (runs := tmp_path / "runs").mkdir()
    for seed, path in enumerate([tmp_path / "r.csv", runs / "a.csv", runs / "b.csv"]):
        drift_chamber(50, random_state=seed).to_csv(path, index=False)
    assert main(["compare", str(tmp_path / "r.csv"), str(runs), "--out", str(tmp_path / "o")]) == 1
    assert "wasserlab monitor" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["pdgId", "pid", "id"])
def test_a_changed_particle_code_is_never_called_no_evidence(name, tmp_path):
    rng = np.random.default_rng(0)
    for file, lepton in ("a.csv", 11), ("b.csv", 13):
        table = pd.DataFrame({"pt": rng.gamma(3, size=300), name: rng.choice([lepton, 22], 300)})
        table.to_csv(tmp_path / file, index=False)
    with pytest.raises(ValueError, match=f"differ in {name}"):
        compare(tmp_path / "a.csv", tmp_path / "b.csv", toys=19, n_jobs=1)
