"""No command loses a byte that a user wrote."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wasserlab.cli import main
from wasserlab.io.atomic import RECORD
from wasserlab.io.files import OUTPUTS
from wasserlab.workflows.outputs import Destination

TABLES = {"scan": "scores.csv", "compare": "events.csv", "reweight": "weights.csv"}
NAMES = [*OUTPUTS, "a.parquet", "00_primer.ipynb", RECORD, "results-2"]
SERIAL = count()


def start(command, folder):
    """Begin a command that writes a report, and return what finishes it."""
    text = str(next(SERIAL))
    table = pd.DataFrame({"name": [text], "score": 1, "p_value": 1, "rank": 1})
    report = SimpleNamespace(
        html=lambda: text, json=lambda _: text, tables={TABLES[command]: table}, command=""
    )
    names = [TABLES[command], "report.html", *([] if command == "scan" else ["result.json"])]
    destination = Destination(folder, names)
    return lambda: destination.write(report)


def simulate(folder):
    events = pd.DataFrame({"m": [next(SERIAL)]}), {"selection": ""}
    with patch("wasserlab.datasets.pythia.simulate", return_value=events):
        return main(["simulate", "dijets", "--events", "1", "--out", str(folder / "a.parquet")])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


STEPS = st.one_of(
    st.tuples(st.sampled_from(["run", "start"]), st.sampled_from(list(TABLES))),
    st.tuples(st.sampled_from(["finish", "simulate", "notebooks"]), st.none()),
    st.tuples(st.sampled_from(["append", "link", "delete"]), st.sampled_from(NAMES)),
    st.tuples(st.just("append"), st.sampled_from(["scores.csv", "report.html", "a.parquet"])),
)


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=4, max_size=12))
@example([("run", "scan"), ("append", "scores.csv"), ("run", "compare"), ("run", "scan")])
@example([("start", "compare"), ("append", "result.json"), ("finish", None)])
@example([("simulate", None), ("append", "a.parquet"), ("simulate", None)])
@example([("append", RECORD), ("run", "scan")])
def test_no_byte_that_a_user_wrote_is_lost(steps):
    with TemporaryDirectory() as top:
        folder, mine, links, running = Path(top, "out"), {}, set(), []
        folder.mkdir()
        for step, name in steps:
            path = folder / str(name)
            with suppress(ValueError, IsADirectoryError, FileExistsError):
                if step == "run":
                    start(name, folder)()
                elif step == "start":
                    running.append(start(name, folder))
                elif step == "finish" and running:
                    running.pop(0)()
                elif step == "simulate":
                    simulate(folder)
                elif step == "notebooks":
                    main(["notebooks", str(folder), "--no-launch"])
                elif step == "append":
                    with path.open("ab") as file:
                        file.write(b"\n")
                    mine[path] = path.read_bytes()
                elif step == "link":
                    path.symlink_to(Path(top, name))
                    links.add(path)
                elif step == "delete" and path.is_file():
                    path.unlink()
                    mine.pop(path, None)
                    links.discard(path)
            assert {path: path.read_bytes() for path in mine} == mine
            assert all(path.is_symlink() for path in links)


def test_later_runs_replace_earlier_ones_and_spare_the_rest(tmp_path):
    assert simulate(tmp_path) == simulate(tmp_path) == 0
    for command in ("scan", "scan", "compare", "scan"):
        start(command, tmp_path)()
    assert contents(tmp_path).keys() == {"a.parquet", "scores.csv", "report.html"}
    assert simulate(tmp_path) == 0


def test_files_that_no_record_vouches_for_are_all_named_before_any_work(tmp_path):
    start("scan", tmp_path)()
    (tmp_path / RECORD).unlink()
    with pytest.raises(ValueError, match=r"scores\.csv, .*report\.html .* move or delete them"):
        start("scan", tmp_path)
    for name in contents(tmp_path):
        (tmp_path / name).unlink()
    start("scan", tmp_path)()


def test_of_commands_that_overlap_one_succeeds_and_all_keep_their_results(tmp_path):
    finishes = [start(command, tmp_path) for command in TABLES]
    with ThreadPoolExecutor() as pool:
        errors = [future.exception() for future in list(map(pool.submit, finishes))]
    assert errors.count(None) == 1
    assert all("another command wrote" in str(error) for error in errors if error)
    assert sorted(path.name for path in tmp_path.rglob("*.csv")) == sorted(TABLES.values())


def test_another_simulation_in_the_folder_is_no_conflict(tmp_path):
    finish = start("scan", tmp_path)
    assert simulate(tmp_path) == 0
    assert finish() == ("scores.csv", "report.html")


KILLED = """
import os, sys
from pathlib import Path
from wasserlab.io.atomic import OutputFolder
replace = Path.replace
Path.replace = lambda old, new: os._exit(9) if new.name == "report.html" else replace(old, new)
write = lambda path: path.write_text("new")
OutputFolder(Path(sys.argv[1])).write({"scores.csv": write, "report.html": write})
"""


def test_a_run_that_is_killed_between_two_files_is_cleared_up(tmp_path):
    start("scan", tmp_path)()
    before = set(os.listdir(tmp_path))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == 9
    assert contents(tmp_path)["scores.csv"] == b"new" and set(os.listdir(tmp_path)) > before
    start("scan", tmp_path)()
    assert set(os.listdir(tmp_path)) == before
