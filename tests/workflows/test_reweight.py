"""`reweight`: its weights, its judgement of closure, and its saved ratios."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from signed_events import simulation

import wasserlab as wl
from wasserlab._remarks import codes
from wasserlab.cli import main
from wasserlab.ratios.signed.coverage import gaps
from wasserlab.workflows import held_out
from wasserlab.workflows.reweight import reweight
from wasserlab.workflows.saved_ratio import load_ratio

RELEASED = Path(__file__).parents[1] / "released"
QUICK = {"toys": 39, "landmarks": 15, "folds": 2, "n_jobs": 1}
FLAGS = " --toys 39 --landmarks 15 --folds 2 --jobs 1 --quiet --out out"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def true_ratio(m, scale=1.04):
    shift = np.log(scale) / 0.1
    return np.exp(shift * (np.log(np.asarray(m)) - 4.5) / 0.1 - shift**2 / 2)


def save(**tables):
    for name, table in tables.items():
        table.to_parquet(f"{name}.parquet", index=False)


def test_the_true_ratio_is_written_by_row_and_saved_for_other_events():
    source, new = (simulation(n, n).assign(event=np.arange(n) + 7) for n in (3000, 500))
    save(s=source, t=simulation(3000, 1, 1.04).rename(columns={"gen": "own"}), new=new)
    words = "reweight s.parquet t.parquet --weight gen --target-weight own --cut m>75 --keep event"
    assert main(f"{words} --transform m=log --save r.npz{FLAGS}".split()) == 0
    found = json.loads(Path("out/result.json").read_text("utf-8"))
    assert found["before"]["z"] > 4 and found["closes"] and found["gaps"] == []
    assert np.shape(found["automatic"]["gamma"]) == (2, 4) and found["settings"]["gamma"] is None
    assert main(["reweight", "new.parquet", "--model=r.npz", "--keep=event", "--out=again"]) == 0
    for events, folder in (source, "out"), (new, "again"):
        table = pd.read_csv(f"{folder}/weights.csv")
        assert list(table) == ["row", "ratio", "weight", "event"]
        assert table.row.tolist() == events.index[events.m > 75].tolist() == list(table.event - 7)
        kept = events.loc[table.row]
        np.testing.assert_allclose(table.weight, table.ratio * kept.gen.to_numpy())
        assert np.median(np.abs(table.ratio / true_ratio(kept.m) - 1)) < 0.1
    in_python = load_ratio("r.npz").predict(new[["m"]])
    np.testing.assert_allclose(in_python[table.row], table.ratio)


@pytest.mark.parametrize("method", ["mixture", "revert"])
def test_a_saved_ratio_is_the_fit_to_all_events_and_recalls_that_it_did_not_close(method):
    source, target = simulation(500, 0), simulation(500, 1, 1.1)
    save(s=source, t=target)
    useless = {"gamma": 1e-2, "ridge": 10, "landmarks": 5, "method": method}
    options = useless | {"columns": "m", "weight": "gen", "folds": 2, "n_jobs": 1}
    with pytest.raises(ValueError, match="at least 19"):
        reweight("s.parquet", "t.parquet", toys=18, **options)
    found = reweight("s.parquet", "t.parquet", toys=19, save="r.npz", **options)
    assert not found.report.numbers["closes"]
    model = wl.SignedRatio(random_state=0, **useless).fit(
        source.m, target.m, source.gen, target.gen
    )
    again = reweight("s.parquet", model="r.npz")
    np.testing.assert_allclose(again.weights.ratio, model.predict(source.m), rtol=1e-9)
    assert "did-not-close" in codes(again.cautions)


def test_a_ratio_of_version_1_gives_the_same_numbers_and_takes_only_the_files_units():
    saved, m = load_ratio(RELEASED / "ratio_1.npz"), np.array([70.0, 80, 90, 100, 110])
    ratio = saved.predict(pd.DataFrame({"other": 0, "m": m}))
    assert ratio.to_dict() == pytest.approx({1: 0.5786329, 2: 0.933758, 3: 1.3217748, 4: 1.8215997})
    np.testing.assert_allclose(ratio, true_ratio(m[1:]), rtol=0.15)
    with pytest.raises(ValueError, match="units of the fitted files"):
        saved.predict(pd.DataFrame({"m": m * 1000}))
    with pytest.raises(ValueError, match="in a new fit, as the saved ratio needs m"):
        saved.predict(pd.DataFrame({"mass": m}))
    with pytest.warns(UserWarning) as warned:
        saved.predict(pd.DataFrame({"m": [*m, 500]}))
    assert warned[0].message.args[0].code == "beyond-the-fit"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a target"),
        ({"model": RELEASED / "ratio_1.npz", "target": "t.parquet"}, "leave out the target"),
        ({"model": RELEASED / "ratio_1.npz", "gamma": 1}, "options of the fit"),
        ({"model": RELEASED / "ratio_1.npz", "transform": "m=none"}, "saved ratio.*`transform`"),
        ({"target": RELEASED / "ratio_1.npz"}, "is for `wasserlab reweight --model`"),
        ({"model": RELEASED / "clouds_1.npz"}, "a ratio file is needed"),
        ({"target": "t.parquet", "save": RELEASED / "clouds_1.npz"}, "not replaced"),
        ({"target": "t.parquet", "weight": "gen"}, "source is worth only"),
        ({"target": "t.parquet", "out": "."}, "would replace your own"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cure(options, message):
    save(s=simulation(240, 0), t=simulation(500, 1))
    Path("weights.csv").write_text("mine")
    with pytest.raises(ValueError, match=message):
        reweight("s.parquet", **options)


def test_no_event_is_weighted_or_judged_by_a_fit_that_saw_it(monkeypatch):
    rng = np.random.default_rng(0)
    save(**{name: pd.DataFrame({"a": rng.random(400)}) for name in "st"})
    fits, tested = [], []

    class Watched(wl.SignedRatio):
        def fit_quietly(self, source, target, *weights):
            fits.append({*source.a, *target.a})
            return super().fit_quietly(source, target, *weights)

        def predict(self, x):
            assert not fits[-1] & set(x.a)
            return super().predict(x)

    def test(source, target, **how):
        tested.append({*source.a, *target.a})
        return wl.two_sample_test(source, target, **how)

    monkeypatch.setattr("wasserlab.workflows.reweight.SignedRatio", Watched)
    monkeypatch.setattr(held_out, "two_sample_test", test)
    reweight("s.parquet", "t.parquet", **QUICK)
    assert len(fits) == 3 and tested[0] == tested[1]
    assert len(tested[1]) == 400 and not tested[1] & fits[0]


def test_a_gap_is_given_in_the_files_units_and_is_no_closure_though_its_weights_cancel():
    rng = np.random.default_rng(0)
    source = pd.DataFrame({"pt": rng.uniform(10, 50, 1000)})
    target = pd.DataFrame(
        {"pt": np.r_[rng.uniform(10, 50, 900), np.linspace(2, 9.99, 50).repeat(2)]}
    )
    save(s=source, t=target.assign(w=[1] * 900 + [1, -1] * 50))
    found = reweight("s.parquet", "t.parquet", target_weight="w", transform="pt=log", **QUICK)
    (gap,) = found.gaps
    assert gap.bounds["pt"] == pytest.approx((-np.inf, 10), abs=0.1) and len(str(gap)) <= 10
    assert (gap.target_share, gap.absolute_share) == pytest.approx((0, 0.1), abs=0.005)
    assert found.after.p_value > 0.05 and not found.report.numbers["closes"]
    assert "gaps" in codes(found.cautions)


def test_samples_that_overlap_have_no_gap_and_a_large_offset_hides_none():
    rng = np.random.default_rng(0)
    source, target = (pd.DataFrame(rng.normal(0, s, (4000, 3))).add_prefix("x") for s in (1.2, 1))
    assert gaps(source, target, np.ones(4000), rng) == []
    (gap,) = gaps(source[source.x1.abs() > 0.1] + 1e9, target + 1e9, np.ones(4000), rng)
    assert np.subtract(gap.bounds["x1"], 1e9) == pytest.approx([-0.1, 0.1], abs=0.01)


def test_electrons_that_became_muons_do_not_close():
    rng = np.random.default_rng(0)
    source, target = (
        pd.DataFrame(
            {"pt": rng.exponential(size=1500), "pdg": rng.choice([11, 13, 211, -211], 1500)}
        )
        for _ in range(2)
    )
    save(s=source, t=target.replace({"pdg": {11: 13}}).assign(w=1e4 + np.arange(1500)))
    found = reweight("s.parquet", "t.parquet", target_weight="w", **QUICK)
    assert not found.report.numbers["closes"] and found.after.z > 5
    first = found.after.findings[0]
    assert first.columns == ("pdg",) and first.expected == pytest.approx(750 / 4, rel=0.25)
