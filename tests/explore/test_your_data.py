import gzip
import io
import json
import re
from base64 import b64encode
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from live import expect
from sample_files import patients, write_fcs

from wasserlab.cli import main
from wasserlab.explore import job, uploads
from wasserlab.explore.choices import NO_TRANSFORM
from wasserlab.explore.examples import EXAMPLES
from wasserlab.explore.your_data import YourDataExplorer
from wasserlab.workflows.compare import compare
from wasserlab.workflows.scan import scan

LOWEST_SCORE = """() => {
  const view = [...Bokeh.index.all_views()].find((v) => v.model.title?.text?.startsWith("Map"));
  const data = view.model.renderers.map((r) => r.data_source.data).find((d) => d.score);
  const i = data.score.indexOf(Math.min(...data.score));
  return [data.item[i], data.x[i], data.y[i]];
}"""


@pytest.fixture
def page():
    opened = YourDataExplorer()
    yield opened
    opened.close()


def read(page):
    """Do what a server does after each change, and return the sentence."""
    page.shown = list(page.compute(page.state()))[-1]
    return page.shown.reading


def choose(page, **values):
    for name, value in values.items():
        page.receive({"set": name, "value": value})


def control(page, name):
    return next((each for each in page.controls() if each["name"] == name), None)


def drop(page, area, paths):
    for path in paths:
        page.add_file(area, path.name, path.read_bytes())


def tubes(folder, table):
    folder.mkdir()
    return [
        write_fcs(folder / f"tube{i}.fcs", cells.iloc[:, 1:4], ["A", "B", "C"])
        for i, (_, cells) in enumerate(table.groupby("patient"))
    ]


def test_uploads_stay_in_their_folder_and_within_the_limit(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10)
    store = uploads.Uploads()
    store.receive("data", "../../a.csv", b"123", last=False)
    assert not store.files("data")
    store.receive("data", "../../a.csv", b"456", first=False)
    refusals = {"b.csv": "above", "b.exe": "not a", "b.xlsx": "as CSV", "a.csv": "already"}
    for name, cause in refusals.items():
        with pytest.raises(ValueError, match=cause):
            store.receive("data", name, b"12345", last=False)
        store.receive("data", name, b"1", first=False)
    assert list(store.path.rglob("*.*")) == [store.path / "data" / "a.csv"]
    assert store.files("data")[0].path.read_bytes() == b"123456"


def test_every_refused_file_of_a_drop_is_named(page):
    piece = {"upload": "data", "data": "", "first": True, "last": True}
    for i, names in enumerate([["a.exe"], ["a.exe", "b.xlsx"], ["a.exe", "b.xlsx", "c.pdf"]]):
        with pytest.raises(ValueError, match=".*".join(names)):
            page.receive(piece | {"name": names[-1], "continued": i > 0})
    with pytest.raises(ValueError, match=r"^d\.exe"):
        page.receive(piece | {"name": "d.exe"})


@pytest.mark.parametrize("end", [{}, {"name": "c.exe"}, {"unreadable": "it has gone"}])
def test_a_drop_is_read_once_it_ends_however_it_ends(page, end):
    data = b64encode(b"x\n1\n2\n4\n").decode()
    piece = {"upload": "data", "name": "c.csv", "data": data, "first": True, "last": True}
    for name in ("a.csv", "b.csv"):
        page.receive(piece | {"name": name, "more": True})
    assert page.reading is None and ["Run", False] in page.describe()["actions"]
    with suppress(ValueError):
        page.receive(end if "unreadable" in end else piece | end)
    assert f"{2 if end else 3} clouds" in read(page)


def test_choices_outlast_a_new_file_and_a_preset_but_not_their_files(page, tmp_path):
    first, second, *_ = tubes(tmp_path / "in", patients())
    drop(page, "data", [first])
    choose(page, columns=["A", "B"], compensate="no")
    drop(page, "data", [second])
    page.use_preset("Why transform channels?")
    assert "2 clouds" in read(page) and page.shown.notes[0] == "Columns: A, B."
    page.param.update(arcsinh=NO_TRANSFORM, standardize="no", event_weights=False)
    given = ["compensate=False", "transform=['none']", "standardize=False", "event_weights=False"]
    assert all(each in page.code() for each in given)
    choose(page, columns=[])
    assert "Tick at least one" in read(page) and ["Run", False] in page.describe()["actions"]
    page.receive({"remove": "data", "names": [first.name, second.name]})
    drop(page, "data", [first, second])
    read(page)
    assert control(page, "columns")["value"] == ["A", "B", "C"]


def test_the_page_guesses_no_id_and_ticks_what_the_command_uses(page):
    rng = np.random.default_rng(0)
    for i in range(6):
        cells = {"Time": np.arange(90) // 3, "Run": np.arange(90) // 9, "CD4": rng.random(90)}
        page.add_file("data", f"export{i}.csv", pd.DataFrame(cells).to_csv(index=False).encode())
    assert read(page).startswith("Read data: 6 clouds of 90 points.")
    assert control(page, "columns")["value"] == ["CD4"] and control(page, "id")["value"] == ""


def test_an_option_gets_its_control_when_a_message_names_it(page):
    rows = pd.DataFrame({"x": np.arange(30) ** 2, "kind": ["u", "v"] * 15})
    page.add_file("data", "t.csv", rows.to_csv(index=False).encode())
    assert "“Cloud of a row”" in read(page) and control(page, "positive") is None
    choose(page, rows="True", label="kind")
    assert "“Label of an anomaly”" in read(page) and control(page, "positive")
    choose(page, positive="v", spillover="t.csv", label_file="t.csv")
    assert "30 rows" in read(page) and control(page, "positive")["value"] == "v"
    assert "spillover" not in page.code() and "label_file" not in page.code()


def test_a_small_file_that_expands_is_stopped_at_the_limit_of_memory(page, monkeypatch):
    monkeypatch.setattr(job, "MAX_MEMORY_BYTES", 5 * 10**8)
    zeros = gzip.compress(b"0,0,0,0,0,0,0,0\n" * 10**6)
    page.add_file("data", "t.csv.gz", gzip.compress(b"a,b,c,d,e,f,g,h\n") + zeros * 8)
    assert "more than the 0.5 GB of memory" in read(page) and not page.code()


def without_ids(report):
    """Bokeh numbers its models anew each time, so only a report's text and tables can be equal."""
    return re.sub(r'<script.*?</script>|<div id=".*?>', "", report, flags=re.DOTALL)


@pytest.mark.parametrize("words", ["scan data --reference reference", "compare reference data"])
def test_page_and_command_write_the_same_files(page, tmp_path, monkeypatch, words):
    """In the data, one population is missing. Some files are dropped out of their order."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for area, shift in (("data", 0), ("reference", 8)):
        (tmp_path / area).mkdir()
        for i in range(1, 21):
            cells = rng.normal(size=(120, 3))
            cells[:40, 1] += shift
            write_fcs(tmp_path / area / f"sample{i}.fcs", cells, ["A", "B", "C"])
        drop(page, area, sorted((tmp_path / area).iterdir()))
    task = words.split()[0]
    choose(page, task=task, cut="A>-2", toys="39")
    if task == "compare":
        words += " --toys 39"
    assert main([*words.split(), "--cut", "A>-2", "--out", "out", "--quiet", "--jobs", "1"]) == 0
    page.run()
    reading = read(page)
    written = {path.name: path.read_text("utf-8") for path in (tmp_path / "out").glob("[!.]*")}
    assert set(page.stage.result.files) == set(written)
    for name, text in written.items():
        text = re.sub("<dt>Command</dt><dd>.*?</dd>", "", text)  # The page has no command line.
        text = re.sub('"command": ".*"', '"command": null', text)
        assert without_ids(page.download(name)) == without_ids(text), name
    shown = page.describe()["sections"]
    assert [x for x, _ in shown] == re.findall("<h2>(.*)</h2>", written["report.html"])[:-1]
    assert len(page.shown.figures) == (
        6 if task == "scan" else written["report.html"].count("data-root-id=")
    )
    if task == "compare":
        assert re.search(r"have fewer of: in the reference, [23]\d% of cells, B high", reading)


def test_a_windows_table_is_read_once_its_encoding_is_chosen(page):
    page.add_file("data", "t.csv", "é,b\n1,2\n3,4\n".encode("cp1252"))
    assert "“Text encoding”" in read(page) and str(page.uploads.path) not in read(page)
    page.encoding = "cp1252"
    page.receive({"set": "rows", "value": "True"})
    assert "2 rows" in read(page) and page.shown.table[0] == ["é", "b"]


def test_hdf5_is_read(page, tmp_path):
    pd.DataFrame({"a": [1.5, 2.5], "b": ["u", "v"]}).to_hdf(tmp_path / "t.h5", key="df")
    page.add_file("data", "t.h5", (tmp_path / "t.h5").read_bytes())
    choose(page, rows="True")
    assert "2 rows" in read(page) and page.shown.table[0] == ["a", "b"]


def test_the_preview_shows_the_start_of_a_cloud_that_fills_one_row(page, tmp_path):
    np.save(tmp_path / "t.npy", np.arange(1, 41).reshape(2, 10, 2) / 3)
    drop(page, "data", [tmp_path / "t.npy"])
    assert "2 clouds" in read(page) and page.shown.table[1][0] == "[0.3333, 1, 1.667, …]"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_examples_code_writes_its_files(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name].code, {})
    for (area, file), content in EXAMPLES[name].files().items():
        table = pd.read_csv if file.endswith(".csv") else pd.read_parquet
        pd.testing.assert_frame_equal(table(tmp_path / area / file), table(io.BytesIO(content)))


def test_a_sheet_names_subjects_and_own_files_replace_every_synthetic_one(page):
    page.use_example("Try a synthetic study")
    read(page)
    assert "subject='person',\n    batch='batch'" in page.code() and "label=" not in page.code()
    choose(page, cut="FS>0; SS")
    assert "'SS'" in read(page) and not page.code()
    page.add_file("data", "t.csv", b"a,b\n1,2\n3,4\n")
    assert len(page.files) == 1 and not (page.reference or page.samples or page.choices)
    page.task = "compare"
    assert read(page).endswith("as the reference.") and not page.code()


def test_one_tube_beside_a_reference_of_tubes_is_one_sample(page, tmp_path):
    for area, path in zip(
        ["data", "reference", "reference"], tubes(tmp_path / "in", patients(3)), strict=True
    ):
        page.add_file(area, path.name, path.read_bytes())
    read(page)
    assert "source='data/tube0.fcs'" in page.code() and "rows" not in page.code()


@pytest.mark.parametrize("references", [0, 5])
def test_real_patients_are_ranked_with_nothing_ticked(page, shared_data, monkeypatch, references):
    for i in range(1, 21):
        path = shared_data / f"aml/sample{i}.fcs"
        page.add_file("reference" if i > 20 - references else "data", path.name, path.read_bytes())
    page.add_file("data", "labels.csv", (shared_data / "aml/fcs_info.csv").read_bytes())
    read(page)
    choose(page, label="Label")
    monkeypatch.chdir(page.uploads.path)
    exec(page.code(), ran := {})
    assert ran["found"].evaluation.auc >= 0.95


def test_cancel_stops_a_run_and_the_code_repeats_a_comparison_of_rows(page, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    simulated = pd.DataFrame({"x": rng.normal(size=900), "w": rng.uniform(1, 2, 900)})
    seen = pd.DataFrame({"x": rng.normal(1, size=200), "v": rng.uniform(1, 2, 200)})
    for area, table in (("data", seen), ("reference", simulated)):
        page.add_file(area, "t.csv", table.to_csv(index=False).encode())
    choose(page, task="compare", weight="w", data_weight="v")
    page.run()
    cancelled = page.stage
    page.receive({"act": "Cancel"})
    assert cancelled.done.wait(180) and cancelled.result is None
    assert read(page).startswith("The run was cancelled.")
    page.run()
    assert (
        "vidence that the data differ" in read(page) and "'w',\n    data_weight='v'" in page.code()
    )
    with monkeypatch.context() as patch:
        patch.chdir(page.uploads.path)
        exec(page.code(), {})
    assert page.shown.reading in capsys.readouterr().out
    assert str(page.uploads.path) not in page.download("report.html")
    page.close()
    assert not page.uploads.path.exists()


def downloaded(visitor, name):
    with visitor.page.expect_download() as download:
        visitor.press(name)
    return io.BytesIO(download.value.path().read_bytes())


def test_a_second_run_gives_the_new_settings_scores(visit, tmp_path):
    odd = "<b>x</b>"
    patients().replace({"p11": odd}).rename(columns={"CD8": odd}).to_csv(tmp_path / "t.csv")
    visitor = visit("your-data").settle()
    page, reading = visitor.page, visitor.page.locator(".reading")
    page.locator(".drop-data input").set_input_files(tmp_path / "t.csv")
    expect(reading).to_contain_text("the input is one cloud")
    for ticked, words in ((True, "720 rows"), (False, "the input is one cloud")):
        visitor.control("rows").click()
        assert words in visitor.settle().reading()
        assert visitor.control("rows").is_checked() == ticked
    visitor.control("id").select_option("patient")
    visitor.control("label").select_option("label")
    expect(reading).to_contain_text("12 clouds of 60 points")
    visitor.press("Run")
    expect(reading).to_contain_text("AUC = 1.000")
    visitor.control("standardize").select_option("yes")
    expect(reading).to_contain_text("then run")
    expect(page.locator("figure:visible")).to_have_count(0)
    visitor.press("Run")
    scores = pd.read_csv(downloaded(visitor, "scores.csv"))
    expected = scan(tmp_path / "t.csv", id="patient", standardize=True).scores
    assert scores["name"].tolist() == expected["name"].tolist()
    np.testing.assert_allclose(scores["score"], expected["score"])
    assert page.locator("b", has_text="x").count() == 0


def test_a_study_is_scanned_and_compared_after_another_visitor_has_left_in_mid_run(visit, tmp_path):
    gone = visit("your-data").settle()
    gone.press("Try a synthetic table")
    gone.settle().press("Run")
    expect(gone.page.locator(".reading")).to_contain_text("Running")
    gone.close()

    # Both areas hold files of the same names. Each person gave two tubes, and ten tubes are ill.
    table, rng = patients(20, 150, shift=(0, 0, 0)), np.random.default_rng(0)
    is_ill = table["patient"].str[1:].astype(int) >= 10
    table.loc[is_ill & (rng.random(len(table)) < 0.3), "CD4"] += 8
    files = {"data": tubes(tmp_path / "data", table[is_ill])}
    files["reference"] = tubes(tmp_path / "reference", table[~is_ill])
    names = [f"{area}/{path.name}" for area, paths in files.items() for path in paths]
    sheet = pd.DataFrame({"name": names, "donor": np.arange(20) // 2, "day": [1, 1, 2, 2] * 5})
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    visitor = visit("your-data").settle()
    page, reading = visitor.page, visitor.page.locator(".reading")
    for area, paths in (files | {"sheet": tmp_path / "sheet.csv"}).items():
        page.locator(f".drop-{area} input").set_input_files(paths)
        visitor.settle()
    expect(page.locator(".drop li")).to_have_count(21)
    visitor.control("subject").select_option("donor")
    visitor.control("batch").select_option("day")
    visitor.control("cut").press_sequentially("A>-2")
    visitor.settle().press("Run")
    expect(reading).to_contain_text("With 5 independent references")

    before = visitor.picture()
    name, *place = page.evaluate(LOWEST_SCORE)
    page.mouse.click(*visitor.on_screen("map", place))
    after = visitor.picture()
    assert re.search(rf"Marked in “{name}”: [23]\d% of cells, \w+ high", visitor.reading())
    assert all(name in after[f"figure-{each} title"] for each in (1, 2, 3))
    for part in ("map data 2", "1 data 0", "2 data 1", "3 data 2"):
        assert after[f"figure-{part}"] != before[f"figure-{part}"]

    visitor.control("task").select_option("compare")
    visitor.settle().press("Run")
    result = json.load(downloaded(visitor, "result.json"))
    study = {"samples": tmp_path / "sheet.csv", "subject": "donor", "batch": "day", "cut": "A>-2"}
    expected = compare(files["reference"], files["data"], n_jobs=1, **study)
    assert result["statistic"] == pytest.approx(expected.result.statistic)
    assert result["p_value"] == expected.result.p_value
    expect(reading).to_contain_text(f"more of: in the data, {expected.excess.cells}")
    expect(page.get_by_role("heading", name="Which cells the data have more of")).to_be_visible()
    expect(page.locator(".figure-map")).to_be_hidden()
    page.get_by_role("button", name="Remove all: Reference").click()
    expect(page.locator(".drop li")).to_have_count(11)
    expect(page.locator(".drop-data")).to_contain_text("10 files")
