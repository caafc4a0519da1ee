import json
import os
import resource
import signal
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import uproot
from sample_files import patients
from sklearn.metrics import roc_auc_score

from wasserlab.cli import COMMANDS, main, options
from wasserlab.io import read_clouds, read_settings

WASSERLAB = [sys.executable, "-m", "wasserlab"]


def run(*words):
    try:
        return main([str(word) for word in words])
    except SystemExit as stop:
        return stop.code


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().replace({"p11": "=1+1", "p10": "<b>x</b>"}).to_csv("t.csv", index=False)
    return tmp_path


def outputs(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


def test_help_loads_nothing_heavy():
    code = f"""
import contextlib, sys
from wasserlab.cli import main
for words in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
assert not {{"numpy", "panel", "bokeh", "cvxpy", "pythia8mc"}} & set(sys.modules)
"""
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert shown.count(b"usage: wasserlab") == len(COMMANDS) + 1


def test_no_verdict_waits_for_libraries_that_it_does_not_need():
    code = """
import importlib, sys
drawing = {"holoviews", "panel", "bokeh.models", "cvxpy", "ot"}
for modules, unused in (
    (["io"], {"sklearn", "scipy.stats", "numba"}),
    (["workflows.topics"], {"sklearn.metrics", "numba"}),
    ([f"workflows.{name}" for name in ("scan", "compare", "monitor", "reweight")], set()),
):
    for name in modules:
        importlib.import_module(f"wasserlab.{name}")
    assert not (loaded := (drawing | unused) & set(sys.modules)), (modules, loaded)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("call", "extended"), [("main()", False), ("main(['--version'])", True)])
def test_numba_skips_its_extensions_only_in_a_process_that_is_the_commands_own(call, extended):
    code = f"""
import contextlib, sys, numpy
from wasserlab.cli import main
with contextlib.suppress(SystemExit):
    {call}
from wasserlab._compiled import compiled
assert compiled()(lambda x: x.sum())(numpy.ones(3)) == 3
assert ("awkward" in sys.modules) == {extended}
"""
    subprocess.run([sys.executable, "-c", code, "--version"], check=True, capture_output=True)


def test_a_reader_who_leaves_after_the_verdict_costs_no_file_and_causes_no_error(folder):
    command = [
        sys.executable,
        "-m",
        "wasserlab",
        "scan",
        "t.csv",
        "--id",
        "patient",
        "--out",
        "out",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline()
        child.stdout.close()
        assert b"rror" not in child.stderr.read()
    assert child.returncode == 0 and (folder / "out" / "report.html").exists()


def test_scan_writes_scores_and_keeps_names_as_text(folder, capsys, monkeypatch):
    monkeypatch.setattr(options, "_LOG_SECONDS", 0)
    assert run("scan", "t.csv", "--id", "patient", "--out", "out") == 0
    said = capsys.readouterr()
    assert "Columns: CD3, CD4, CD8" in said.out and "Distances: 1 of 1" in said.err
    scores = pd.read_csv("out/scores.csv")
    assert list(scores)[:5] == ["name", "score", "p_value", "rank", "size"]
    assert set(scores["name"][:2]) == {"'=1+1", "<b>x</b>"}
    assert scores["rank"].tolist() == list(range(1, 13))
    page = (folder / "out/report.html").read_text()
    assert "<b>x</b>" not in page and "&lt;b&gt;x&lt;/b&gt;" in page and "CD4 higher" in page
    run("scan", "t.csv", "--id", "patient", "--out", "again", "--jobs", 1)
    assert (folder / "again/scores.csv").read_bytes() == outputs(folder)["scores.csv"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "COMMAND"),
        ("scan t.csv", "--out"),
        ("scan absent.csv --out out", "absent.csv: there is no such file"),
        ("scan t.csv --out t.csv/out", "is a file"),
        ("scan t.csv --out out --id patient --columns CD9", "no column 'CD9'"),
        ("scan t.csv --out out --id patient --arcsinh 0", "cofactor"),
        ("scan t.csv --out out --seed -1", "whole number"),
        ("scan t.csv --out out --jobs 0", "number of cores"),
        ("simulate gluinos --events 1 --out a.npz", "'qcd', 'top'"),
        ("simulate qcd --events 1 --out a.csv", ".npz"),
    ],
)
def test_errors_are_one_line_and_write_nothing(folder, capsys, words, cause):
    assert run(*words.split()) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in folder.iterdir()] == ["t.csv"]


def test_ctrl_c_leaves_earlier_outputs(folder, capsys, monkeypatch, undrawn):
    run("scan", "t.csv", "--id", "patient", "--out", "out")
    before = outputs(folder)
    scan = import_module("wasserlab.workflows.scan")
    monkeypatch.setattr(scan, "lay_out", lambda *_, **__: os.kill(os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert run("scan", "t.csv", "--id", "patient", "--out", "out", "--k", 1) == 130
    finally:
        signal.signal(signal.SIGINT, handler)
    assert "interrupted" in capsys.readouterr().err and outputs(folder) == before


def test_a_disk_that_takes_the_scores_but_not_the_report_leaves_earlier_outputs(folder, undrawn):
    run("scan", "t.csv", "--id", "patient", "--out", "out")
    before = outputs(folder)
    failed = subprocess.run(
        [*WASSERLAB, "scan", "t.csv", "--id", "patient", "--out", "out", "--k", "1", "--quiet"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, failed.stderr) == (
        1,
        "wasserlab: error: out/report.html: File too large\n",
    )
    assert outputs(folder) == before


def test_simulate_stores_its_settings_and_prints_one_line(folder):
    pytest.importorskip("pythia8mc")
    words = ["simulate", "top", "--events", "3", "--seed", "5", "--out", "new/top.npz", "--quiet"]
    said = subprocess.run([*WASSERLAB, *words], capture_output=True, text=True, check=True)
    assert len((said.stdout + said.stderr).splitlines()) == 1
    assert read_clouds("new/top.npz").names == ("top-0", "top-1", "top-2")
    assert read_settings("new/top.npz")["seed"] == 5


def test_five_normal_patients_rank_the_other_fifteen(shared_data, folder):
    files = [shared_data / f"aml/sample{i}.fcs" for i in range(1, 21)]
    truth = pd.read_csv(shared_data / "aml/fcs_info.csv", index_col=0)["Label"]
    for inputs in [shared_data / "aml"], [*files[:15], "--reference", *files[15:]]:
        assert run("scan", *inputs, "--out", "out") == 0
        scores = pd.read_csv("out/scores.csv")
        assert roc_auc_score(truth[scores["name"] + ".fcs"] == "aml", scores["score"]) >= 0.95
    assert scores["p_value"].min() == pytest.approx(1 / 6)
    assert (
        "5 references the smallest possible p-value is 1/6"
        in (folder / "out/report.html").read_text()
    )


@pytest.mark.parametrize("ending", ["tsv", "h5", "root"])
def test_the_readers_feed_compare_and_topics(folder, ending, undrawn):
    events = pd.DataFrame(np.random.default_rng(0).gamma(3, 60, (4400, 2)), columns=["m1", "m2"])
    events.iloc[-100:] = events.iloc[-100:] / 20 + [500, 100]
    for name, part in {"r": events[:4000], "d": events[4000:]}.items():
        if ending == "root":
            with uproot.recreate(f"{name}.root") as file:
                file.mktree("Events", {"m": part.to_numpy()})
        elif ending == "h5":
            part.to_hdf(f"{name}.h5", key="df")
        else:
            part.to_csv(f"{name}.tsv", sep="\t", decimal=",")
    columns = ["--columns", *(["m[0]", "m[1]"] if ending == "root" else ["M1", "M2"])]
    assert run("compare", f"r.{ending}", f"d.{ending}", *columns, "--toys", 20, "--out", "a") == 0
    assert json.loads((folder / "a/result.json").read_text())["p_value"] == pytest.approx(1 / 21)
    assert run("topics", f"r.{ending}", *columns, "--out", "b") == 0
    assert "4,000 rows" in (folder / "b/result.json").read_text()
