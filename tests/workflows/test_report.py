import csv
import errno
import io
import json
from contextvars import copy_context
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import wasserlab
from wasserlab._remarks import caution, note
from wasserlab.plots.style import styled
from wasserlab.workflows.outputs import Destination, csv_text
from wasserlab.workflows.report import COMMAND, Figure, Part, Report, or_automatic

ODD = "</script><b>x</b>"


SAID_TWICE = caution("twice", "Said twice.")
ACCOUNT = SimpleNamespace(
    source=ODD, columns=[ODD], left_out={}, share_kept={}, remarks=[SAID_TWICE]
)


def report(*parts, seed=7):
    return Report(ODD, {"Input": ACCOUNT}, [Part(sentence=ODD), *parts], {"k": np.int64(3)}, seed)


def write(folder, *parts, seed=7):
    return Destination(folder, ["result.json"]).write(report(*parts, seed=seed))


def test_one_part_reaches_the_terminal_the_files_and_the_page(tmp_path):
    figure = Figure(partial(styled, hv.Curve([1, 2]), "Its title"), "Its guide")
    part = Part(
        "Its heading",
        ["Its words", [figure]],
        sentence="Its sentence.",
        highlights=["Its highlight."],
        remarks=(SAID_TWICE, note("own", "Its note.")),
        numbers={"its_number": 4},
        tables={"events.csv": pd.DataFrame({"a": [1]})},
    )
    assert write(tmp_path, part) == ("events.csv", "result.json", "report.html")
    said = ["Its note.", f"{ODD} Its sentence.", "Caution: Said twice.", "Its highlight."]
    assert str(report(part)).splitlines()[2:] == said
    stored = json.loads((tmp_path / "result.json").read_text())
    assert (stored["its_number"], stored["cautions"]) == (4, [SAID_TWICE])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(f"Its {x}" in page for x in ("heading", "words", "title", "sentence", "note"))
    text = [("Its heading", [("paragraph", "Its words")])]
    assert report(part).on_page() == (["Its highlight."], [figure], text)


def test_text_stays_text_and_figures_draw_with_no_other_file(tmp_path, browser):
    figure = Figure(partial(styled, hv.Curve([1, 2]), ODD), ODD)
    write(tmp_path, Part(ODD, [ODD, {ODD: ODD}, pd.DataFrame({ODD: [ODD]}), [figure, figure]]))
    page, seen = browser.new_page(offline=True), []
    page.on("request", lambda request: seen.append(request.url))
    page.on("pageerror", seen.append)
    page.goto((tmp_path / "report.html").as_uri())
    page.locator(".bk-Figure").nth(1).wait_for()
    seen = [each for each in seen if not str(each).startswith("blob:")]  # Made within the page.
    assert seen == [(tmp_path / "report.html").as_uri()]
    assert page.locator("b").count() == 0
    assert page.locator("td").inner_text() == ODD
    page.close()


def test_provenance_is_in_both_files_and_json_is_strict(tmp_path):
    write(tmp_path, Part(numbers={"z": np.inf, "t": np.arange(2)}))
    stored = json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)
    assert (stored["version"], stored["z"], stored["t"], stored["seed"]) == (1, None, [0, 1], 7)
    page = (tmp_path / "report.html").read_text()
    assert f"wasserlab {wasserlab.__version__}" in page and "k = 3" in page and "<b>" not in page


def test_a_command_records_itself_and_speaks_before_it_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    for name in "a.csv", "runs/b.csv", "runs/notes.pdf":
        Path(name).write_text("abc")
    heard = []
    figure = Figure(lambda: heard.append(capsys.readouterr().out) or hv.Curve([1, 2]), "")
    settings = or_automatic({"k": 3, "gamma": None}, {"k": 4, "gamma": 0.5})

    def command():
        COMMAND.set("wasserlab compare a.csv runs")
        found = Report("", {"Input": ACCOUNT}, [Part("H", [[figure]], "Verdict.")], settings, 0)
        Destination("out", ["result.json"], ["a.csv", "runs"]).write(found)

    copy_context().run(command)
    assert "Verdict." in heard[0]
    stored = json.loads(Path("out/result.json").read_text())
    assert (stored["settings"], stored["automatic"]) == ({"k": 3, "gamma": None}, {"gamma": 0.5})
    assert stored["command"] == "wasserlab compare a.csv runs"
    abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # From FIPS 180.
    assert stored["sha256"] == {"a.csv": abc, str(Path("runs/b.csv")): abc}


def test_formulas_stay_text_in_a_spreadsheet():
    table = pd.DataFrame({"name": ["=1+1", "@x", "-2+3", "-5", "a=b"], "score": -1.5})
    names = [line.split(",")[0] for line in csv_text(table).split()[1:]]
    assert names == ["'=1+1", "'@x", "'-2+3", "-5", "a=b"]


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_on_the_last_file_leaves_all_earlier_outputs(tmp_path, monkeypatch, fault):
    write(tmp_path, Part(numbers={"z": 1}))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    write_text = Path.write_text

    def failing(path, data, **options):
        write_text(path, data[:10], **options)
        if path.name == "result.json":
            raise fault

    monkeypatch.setattr(Path, "write_text", failing)
    with pytest.raises(type(fault)):
        write(tmp_path, Part(numbers={"z": 2}), seed=8)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_carriage_return_stays_in_its_cell_and_a_header_is_text_too():
    written = csv_text(pd.DataFrame({"=name": ["x\r=3+3", "y"], "score": [1.5, 2]}))
    rows = list(csv.reader(io.StringIO(written, newline="")))
    assert rows == [["'=name", "score"], ["x\r=3+3", "1.5"], ["y", "2.0"]]
