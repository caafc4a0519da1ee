import json

import numpy as np
import pandas as pd
import pytest

from wasserlab import resonance_search
from wasserlab.cli import main
from wasserlab.workflows.topics import topics

QUICK = ["--bootstrap", "3", "--bins", "30", "--quiet"]


@pytest.fixture
def events():
    rng = np.random.default_rng(0)
    pt = 1200 + rng.exponential(300, (6000, 2))
    masses = pt * rng.gamma(3, 0.04, pt.shape)
    masses[:300] = rng.normal([100, 500], 12, (300, 2))
    table = pd.DataFrame(np.hstack([masses, pt]), columns=["<b>m1</b>", "m2", "pt1", "pt2"])
    return table.assign(run=rng.choice(["</script>", "b"], len(pt)))


def run(table, folder, *flags):
    table.to_csv(folder / "events.csv", index=False)
    words = [
        "topics",
        folder / "events.csv",
        "--columns",
        "<b>m1</b>",
        "m2",
        "--out",
        folder / "out",
    ]
    return main([*map(str, words), *QUICK, *flags])


def result(folder):
    return json.loads((folder / "out" / "result.json").read_text())


def test_the_command_gives_the_librarys_answer_and_keeps_text_as_text(events, tmp_path, capsys):
    assert (
        run(events, tmp_path, "--kinematics", "pt1", "pt2", "--groups", "run", "--seed", "3") == 0
    )
    direct = resonance_search(events.iloc[:, :2], events.iloc[:, 2:4], bins=30)
    found = result(tmp_path)
    assert found["z"] == pytest.approx(direct.z)
    assert found["peaks"] == pytest.approx([100, 500], abs=15)
    assert found["topic_model"]["groups"] == ["</script>", "b"]
    assert "Strong evidence" in capsys.readouterr().out
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<b>m1</b>" not in page
    assert "&lt;b&gt;m1" in page


def test_background_alone_gives_no_evidence_and_says_what_was_assumed(events, tmp_path, capsys):
    assert run(events[300:], tmp_path, "--groups", "pt1", "pt2") == 0
    found = result(tmp_path)
    assert found["verdict"] == "no evidence"
    assert found["assumption"] in capsys.readouterr().out
    assert len(found["topic_model"]["group_fractions"]) == 5
    assert any("five equal groups" in note for note in found["notes"])


def test_no_share_is_quoted_that_could_pass_for_a_signal_fraction(events):
    found = topics(events[300:], columns=["<b>m1</b>", "m2"], bins=20, bootstrap=0, n_jobs=1)
    assert "%" not in str(found.report)
    assert not any(isinstance(b, pd.DataFrame) for part in found.report.parts for b in part.blocks)


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (None, ["--kinematics", "pt1", "pt3"], "pt3"),
        (None, ["--kinematics", "pt1", "m2"], "the observable itself"),
        (None, ["--topics", "1"], "at least 2"),
        ("pt2", ["--kinematics", "pt1", "pt2"], "pt2"),
        ("run", ["--groups", "run"], "no label"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(events, tmp_path, capsys, spoil, flags, message):
    if spoil:
        events.loc[7, spoil] = None
    assert run(events, tmp_path, *flags) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.fixture
def with_mjj(events):
    mjj = np.random.default_rng(1).lognormal(8, 0.1, len(events))
    mjj[:300] = np.random.default_rng(2).normal(3300, 60, 300)
    return events.assign(mjj=mjj, signal=events.index < 300)[240:].reset_index(drop=True)


def test_a_scan_of_the_dijet_mass_scores_each_event_that_passes_the_cuts(with_mjj, tmp_path):
    flags = ["--kinematics", "pt1", "pt2", "--mjj", "MJJ", "--cut", "pt1>1220"]
    assert run(with_mjj, tmp_path, *flags, "--keep", "signal", "mjj") == 0
    kept = with_mjj[with_mjj.pt1 > 1220]
    direct = resonance_search(kept.iloc[:, :2], kept.iloc[:, 2:4], kept.mjj, bins=30)
    found, scores = result(tmp_path), pd.read_csv(tmp_path / "out" / "events.csv")
    assert found["z"] == pytest.approx(direct.z) and found["local_z"] > found["z"] > 3
    assert found["mjj_window"] == pytest.approx(direct.mjj_window)
    assert list(scores) == ["name", "log_ratio", "in_mjj_window", "signal", "mjj"]
    assert sorted(scores.name) == list(kept.index)
    assert scores.mjj.to_numpy() == pytest.approx(with_mjj.mjj[scores.name])
    assert scores.in_mjj_window.equals(scores.mjj.between(*direct.mjj_window))
    assert scores.signal[:40].mean() > 0.8
    assert "The scan of the dijet mass" in (tmp_path / "out" / "report.html").read_text()

    assert run(with_mjj, tmp_path) == 0
    assert "mjj_window" not in result(tmp_path)
    assert not (tmp_path / "out" / "events.csv").exists()


def test_the_scores_never_replace_an_input_of_the_same_name(with_mjj, tmp_path, capsys):
    assert run(with_mjj, tmp_path, "--mjj", "mjj", "--out", str(tmp_path)) == 1
    assert "events.csv is an input" in capsys.readouterr().err
    assert run(with_mjj, tmp_path, "--mjj", "run") == 1
    assert "'run'" in capsys.readouterr().err
