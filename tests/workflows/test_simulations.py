"""`compare` on files with signed weights and systematic variations."""

import json

import numpy as np
import pytest
from signed_events import simulation

import wasserlab as wl
from wasserlab.cli import main
from wasserlab.io import read_table
from wasserlab.plots.spectra import Spectrum
from wasserlab.workflows.compare import compare

pytestmark = pytest.mark.filterwarnings("ignore::wasserlab.ratios.SmallReferenceWarning")

QUICK = {"toys": 39, "landmarks": 15, "n_jobs": 1}
FLAGS = " --toys 39 --landmarks 15 --jobs 1 --quiet --out out"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(**tables):
    for name, table in tables.items():
        table.to_parquet(f"{name}.parquet", index=False)


def result():
    with open("out/result.json", encoding="utf-8") as file:
        return json.load(file)


def test_variation_files_and_data_weights_get_the_cuts_and_transforms_of_the_reference(capsys):
    reference, data = simulation(3000, 0), simulation(1500, 1, 1.02)
    data.loc[:59, "m"] = np.linspace(118, 122, 60)
    down, up = (reference.assign(m=reference.m * by) for by in (0.98, 1.02))
    save(r=reference, d=data.rename(columns={"gen": "own"}), down=down, up=up[["gen", "m"]])
    words = (
        "compare r.parquet d.parquet --weight gen --data-weight own --cut m>80 --transform m=log"
    )
    assert main(f"{words} --vary scale down.parquet up.parquet{FLAGS}".split()) == 0
    (x, v), (y, w), *sides = (
        (np.log(kept[["m"]]), kept.gen)
        for kept in (t[t.m > 80] for t in (reference, data, down, up))
    )
    weights = {"reference_weight": v, "data_weight": w}
    direct = wl.two_sample_test(
        x, y, variations={"scale": sides}, random_state=0, **weights, **QUICK
    )
    found = result()
    assert found["columns"] == ["m"] and found["asymptotic"]
    assert found["statistic"] == pytest.approx(direct.statistic, rel=1e-4)
    assert found["pulls"] == pytest.approx(direct.pulls, rel=1e-4)
    assert found["pulls"] == {"scale": pytest.approx(1, abs=0.5)}
    assert found["effective_sizes"]["data"] == pytest.approx(w.sum() ** 2 / (w @ w))
    picked = found["picked"]
    assert picked["data"] == w[direct.log_ratio >= picked["log_ratio"]].sum() > picked["reference"]
    assert "without them, Z =" in capsys.readouterr().out


def test_weight_columns_may_be_whole_weights_or_factors_and_are_never_coordinates():
    reference = simulation(2000, 0)
    down, up = ((reference.m / 90) ** power for power in (-1, 1))
    lists = np.c_[down, up].tolist()
    save(
        whole=reference.assign(lo=down * reference.gen, hi=up * reference.gen),
        nano=reference.assign(LHEScaleWeight=lists),
        d=simulation(600, 1, 1.01)[["m"]],
    )
    options = {"weight": "gen", "cut": "m>80", **QUICK}
    whole = compare("whole.parquet", "d.parquet", vary={"s": ("lo", "hi")}, **options)
    factors = {"s": ("LHEScaleWeight[0]", "factor:LHEScaleWeight[1]")}
    nano = compare("nano.parquet", "d.parquet", vary=factors, **options)
    assert whole.report.columns == nano.report.columns == ("m",)
    assert whole.result.pulls == pytest.approx(nano.result.pulls) and whole.result.pulls["s"] > 0
    assert "'LHEScaleWeight[0]' was taken as a factor" in str(nano.report)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--weight gen --vary a lo hi --columns m lo", "'lo' is the weight"),
        ("--vary a lo hi --columns m", "name the nominal weights with --weight"),
        ("--weight near --vary a other other --columns m", "write weight:other or factor:other"),
        ("--weight gen --vary a lo absent", "no column 'absent'"),
        ("--weight gen --vary a no.csv no.csv --columns m", "no such file"),
        ("--weight gen --vary a d.parquet d.parquet --columns m", "no column 'gen'"),
        ("--vary a lo hi --vary a lo hi", "the same name"),
        ("--columns m --data-weight gen", "no column 'gen'"),
        ("--columns m --expected-uncertainty 0.1", "--expected-uncertainty needs --expected"),
        ("--columns m --id jet --data-weight m2", "clouds are being compared"),
        ("--columns m --vary a near near --subject jet", "subjects and batches"),
    ],
)
def test_compare_refuses_with_the_cure(words, message, capsys):
    reference = simulation(400, 0).eval("lo = 0.9 * gen").eval("hi = 1.1 * gen")
    near, other = np.random.default_rng(0).normal(1, 0.1, (2, 400))
    reference = reference.assign(near=near, other=1 + 3 * (other - 1), jet=np.arange(400) // 4)
    save(r=reference, d=reference[["m", "jet"]])
    assert main(f"compare r.parquet d.parquet {words}{FLAGS}".split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "block",
    ["<rwgt><wgt id='1001'>{}</wgt><wgt id='muR=2'>{}</wgt></rwgt>", "<weights>{} {}</weights>"],
)
def test_further_lhe_weights_are_columns(block, tmp_path):
    head = (
        '<LesHouchesEvents version="3.0">\n<header><initrwgt><weightgroup name="scale">'
        '<weight id="1001">a</weight><weight id="muR=2">b</weight></weightgroup></initrwgt></header>'
        "\n<init>\n2212 2212 1 1 0 0 0 0 -4 1\n1 1 1 1\n</init>\n"
    )
    event = "<event>\n1 1 2 91 0.1 0.1\n13 1 1 1 0 0 3 4 0 5 0 0 9\n{}</event>\n"
    blocks = block.format(1.5, "-2.5D+00"), block.format(3, 4), ""
    (tmp_path / "a.lhe").write_text(
        f"{head}{''.join(map(event.format, blocks))}</LesHouchesEvents>"
    )
    table = read_table("a.lhe", columns=["weight", "weight_1001", "weight_muR=2"])
    np.testing.assert_equal(table.to_numpy(), [[2, 1.5, -2.5], [2, 3, 4], [2, np.nan, np.nan]])
    assert not any("weight" in name for name in wl.read_clouds("a.lhe", rows=True).columns)


def test_the_band_adds_statistics_and_variations_in_quadrature():
    x = [0.5] * 4
    varied = {"a": ((x, 1.5), (x, 2.75))}
    found = Spectrum.of((x, 2), (x, [1, 1, 1, -1]), [0, 1], varied, {"a": 1.0})
    assert (found.data, found.error, found.reference, found.band, found.fitted) == (2, 2, 8, 5, 11)


@pytest.mark.parametrize(("given", "cure"), [("weight", "data_weight"), ("data_weight", "`weight")])
def test_weights_that_both_files_have_cannot_be_used_for_one_alone(given, cure):
    save(r=simulation(400, 0), d=simulation(300, 1))
    with pytest.raises(ValueError, match=f"{cure}='gen'"):
        compare("r.parquet", "d.parquet", columns=["m"], **{given: "gen"}, **QUICK)


def test_a_cut_may_begin_with_a_minus_sign():
    table = simulation(600, 0).eval("m = m - 90")
    save(r=table[:400], d=table[400:])
    assert main(f"compare r.parquet d.parquet --columns m --cut -5<m<5{FLAGS}".split()) == 0
    assert result()["data_events"] == table[400:].m.between(-5, 5).sum()
