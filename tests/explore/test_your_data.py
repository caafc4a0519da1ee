import asyncio
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sample_files import patients, write_fcs

from wasserlab.explore import uploads
from wasserlab.explore.your_data import YourDataExplorer
from wasserlab.workflows.scan import scan

LOWEST_SCORE = """() => {
  const view = [...Bokeh.index.all_views()].find((v) => v.model.title?.text?.startsWith("Map"));
  const data = view.model.renderers.map((r) => r.data_source.data).find((d) => d.score);
  const i = data.score.indexOf(Math.min(...data.score)), box = view.el.getBoundingClientRect();
  return [box.x + view.frame.x_scale.compute(data.x[i]), box.y + view.frame.y_scale.compute(data.y[i])];
}"""


def finish(coroutine):
    """Run in another thread, because Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def test_uploads_stay_in_their_folder_and_within_the_limit(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10)
    store = uploads.Uploads()
    store.receive("../../a.csv", b"123", last=False)
    assert not store.files
    store.receive("../../a.csv", b"456", first=False)
    assert store.files["a.csv"].read_bytes() == b"123456"
    for name, cause in (("b.csv", "above"), ("b.h5", "only by wasserlab scan"), ("b.exe", "not a")):
        with pytest.raises(ValueError, match=cause):
            store.receive(name, b"12345", last=False)
        store.receive(name, b"1", first=False)
    assert list(store.path.iterdir()) == list(store.files.values()) == [store.path / "a.csv"]


def test_fcs_files_with_labels_and_a_reference_and_nothing_left_behind(tmp_path):
    page, cells = YourDataExplorer(standardize=True), patients()
    for name, part in cells.groupby("patient"):
        path = write_fcs(tmp_path / f"{name}.fcs", part.iloc[:, 1:4], ["A", "B", "C"])
        page.uploads.receive(path.name, path.read_bytes())
    labels = cells[["patient", "label"]].drop_duplicates()
    page.uploads.receive("info.csv", labels.to_csv(index=False).encode())
    finish(page.read_files())
    page.choices.widgets["reference"].value = ["p0.fcs", "p1.fcs", "p2.fcs"]
    finish(page.run())
    scores = pd.read_csv(page.download("scores.csv"))
    assert len(scores) == 9 and scores["p_value"].min() == 1 / 4
    report = page.download("report.html").read().decode()
    assert "AUC = 1.000" in report and str(page.uploads.path) not in report
    page.close()
    assert not page.uploads.path.exists()


def test_cancelling_stops_the_work(monkeypatch):
    started = threading.Event()

    def endless(files, progress, **_):
        while True:
            progress("Distances", 1, 2)
            started.set()

    async def run_then_cancel(page):
        await page.use_example()
        running = asyncio.create_task(page.run())
        await asyncio.to_thread(started.wait)
        job = page.stage
        page._cancel.clicks += 1
        await running
        return job

    monkeypatch.setattr(uploads, "scan", endless)
    page = YourDataExplorer()
    job = finish(run_then_cancel(page))
    assert job.error == "cancelled" and not page._run.disabled
    page.close()


def test_a_visitor_uploads_runs_explores_and_downloads_in_private(visit, tmp_path):
    from live import expect

    odd = "<b>x</b>"
    patients().replace({"p11": odd}).rename(columns={"CD8": odd}).to_csv(tmp_path / "t.csv")
    (tmp_path / "bad.csv").write_bytes(b"\xff\xfe")
    visitor, other = visit("your-data").settle(), visit("your-data").settle()
    page, reading = visitor.page, visitor.page.locator(".reading")
    other.page.locator("input[type=file]").set_input_files(tmp_path / "bad.csv")
    page.locator("input[type=file]").set_input_files(tmp_path / "t.csv")
    expect(reading).to_contain_text("t.csv has 720 rows and 6 columns")
    page.get_by_role("button", name="Run").click()
    expect(reading).to_contain_text("AUC = 1.000")
    with page.expect_download() as download:
        page.get_by_role("button", name="scores.csv").click()
    scores = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    expected = scan(tmp_path / "t.csv", id="patient").scores
    assert scores["name"].tolist() == expected["name"].tolist()
    np.testing.assert_allclose(scores["score"], expected["score"])
    assert page.locator("b").count() == other.page.locator("b").count()
    before = visitor.settle().plotted()
    visitor.page.mouse.click(*page.evaluate(LOWEST_SCORE))
    visitor.expect_redraw(before)
    assert other.reading().startswith("Not read: cannot read bad.csv: it is not utf-8")
