import numpy as np
import pandas as pd
import pytest
from false_alarms import assert_rare
from sample_files import patients
from scipy.spatial.distance import cdist
from scipy.stats import false_discovery_control

from wasserlab import Clouds
from wasserlab._remarks import codes
from wasserlab.anomaly.discoveries import discoveries
from wasserlab.anomaly.evaluation import auc_interval
from wasserlab.anomaly.explain import explain
from wasserlab.io.sheet import as_truth, labels_from_file
from wasserlab.workflows.ranking import rank_clouds
from wasserlab.workflows.scan import scan


@pytest.fixture
def table(tmp_path):
    patients().to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_labels_add_an_evaluation_and_change_no_score(table, tmp_path):
    blind = scan(table, id="patient")
    assert set(blind.scores["name"][:2]) == {"p10", "p11"}
    assert blind.evaluation is None and blind.ranking.found is None
    (tmp_path / "l.csv").write_text("Diagnosis;who\nT;P10.fcs\nT;p11\nB;p0\nB;p1\n")
    for labels in ({"label": "label"}, {"label_file": tmp_path / "l.csv", "positive": "t"}):
        judged = scan(table, id="patient", **labels)
        pd.testing.assert_frame_equal(judged.scores, blind.scores)
        assert (judged.evaluation.auc, judged.evaluation.f1) == (1, 1)


def test_a_numeric_label_is_no_coordinate_in_the_reference_either(tmp_path):
    cells = patients()
    cells.assign(grade=3 * (cells["label"] == "ill")).to_csv(tmp_path / "t.csv")
    path = tmp_path / "t.csv"
    found = scan(path, reference=path, id="patient", label="grade")
    assert found.report.columns == ("CD3", "CD4", "CD8")
    with pytest.raises(ValueError, match="is the label, so it cannot be a coordinate"):
        scan(path, id="patient", label="grade", columns=["CD3", "grade"])


def test_single_rows_agree_with_brute_force(tmp_path):
    rng = np.random.default_rng(0)
    reference, data = rng.normal(size=(40, 3)), rng.normal(size=(9, 3))
    np.save(tmp_path / "r.npy", reference)
    np.save(tmp_path / "d.npy", data)
    rows = {"source": tmp_path / "d.npy", "reference": tmp_path / "r.npy", "rows": True, "k": 2}
    scaled = np.sort(cdist(data, reference, "seuclidean", V=reference.var(axis=0)))[:, 1]
    np.testing.assert_allclose(scan(**rows).ranking.scores, scaled / np.sqrt(3))
    unscaled = scan(**rows, standardize=False)
    *_, direction, on_map, _ = (each.draw() for each in unscaled.report.on_page(0)[1])
    assert [layer.label for layer in direction] == ["its neighbours", "this row"]
    assert on_map.opts.get(backend="bokeh").kwargs["title"] == "Map: click a row"
    found = unscaled.scores.sort_values("name")
    scores = np.sort(cdist(data, reference))[:, 1]
    left_out = np.sort(cdist(reference, reference))[:, 2]
    np.testing.assert_allclose(found["score"], scores / np.sqrt(3))
    np.testing.assert_allclose(found["p_value"], (1 + (left_out >= scores[:, None]).sum(1)) / 41)


def test_the_svm_finds_them_against_a_reference(table, tmp_path):
    patients(20, shift=(0, 0, 0), seed=1).to_csv(tmp_path / "r.csv")
    found = scan(table, reference=tmp_path / "r.csv", id="patient", label="label", method="svm")
    assert found.evaluation.auc == 1
    assert found.scores["p_value"][0] == pytest.approx(1 / 21)


def test_two_identical_clouds_still_get_a_report(tmp_path):
    (tmp_path / "t.csv").write_text("id,x\na,1\na,2\nb,1\nb,2\n")
    found = scan(tmp_path / "t.csv", tmp_path / "out", id="id")
    assert found.map is None and found.scores["score"].tolist() == [0, 0]
    assert "no single coordinate differs" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "is one cloud.*`id`"),
        ({"id": "patient", "k": 12}, "lower k"),
        ({"id": "patient", "gamma": 1.0}, "method='svm'"),
        ({"id": "patient", "method": "svm", "landmarks": 200_000}, "landmarks"),
        ({"id": "patient", "label": "CD3"}, "same throughout a cloud"),
        ({"id": "patient", "label": "patient"}, "`positive`"),
        ({"id": "patient", "label": "label", "positive": "sick"}, "labels are healthy, ill"),
    ],
)
def test_unusable_requests_name_the_cure(table, options, cause):
    with pytest.raises(ValueError, match=cause):
        scan(table, **options)


def test_labels_match_file_numbers_and_may_be_partial(tmp_path):
    (tmp_path / "l.csv").write_text("FCS file,Tube,Condition\n4,4,aml\n12,4,normal\n")
    labels = labels_from_file(tmp_path / "l.csv", ["0012", "0004", "0020"], None)
    assert [part.tolist() for part in as_truth(labels, None)] == [[0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("change", "words", "direction"),
    [
        (lambda x: x - [0, 2, 0], "b lower (100% of the difference)", [0, 1, 0]),
        (lambda x: x * [1, 1, 3], "c wider (100% of the difference)", [0, 0, 1]),
        (
            lambda x: x - [-3, 0, -4],
            "c higher (64% of the difference); a higher (36% of the difference)",
            [0.6, 0, 0.8],
        ),
    ],
)
def test_a_planted_change_is_named(change, words, direction):
    points = np.random.default_rng(0).normal(size=(500, 3))
    odd, normal = Clouds([change(points), points])
    why = explain(odd, [normal], "abc")
    assert why.in_words() == words
    assert why.direction @ direction > 0.98


@pytest.mark.parametrize("shifted", [0, 2])
def test_a_column_of_counts_is_blamed_only_when_it_is_at_fault(shifted):
    rng = np.random.default_rng(0)
    points = np.dstack([*rng.normal(size=(2, 36, 300)), 5 * rng.poisson(0.5, (36, 300))])
    points[:6, :, shifted] += 5 * rng.poisson(0.3, (6, 300)) if shifted else 0.5
    ranking = rank_clouds(Clouds(points[:6]), Clouds(points[6:]), slices=6, n_jobs=1)
    for why in map(ranking.explain, range(6)):
        assert why.clear and why.shares.argmax() == why.parts.argmax() == shifted


def shared_reference(rng, references, normal, odd=0, tubes=1):
    """Conformal p-values of people, the last of whom are shifted by 3 deviations."""
    scores = rng.normal(size=normal + odd) + 3 * (np.arange(normal + odd) >= normal)
    higher = (rng.normal(size=references) >= scores[:, None]).sum(axis=1)
    people = np.arange(normal + odd).repeat(tubes)
    return (1 + higher[people]) / (references + 1), references, people


@pytest.mark.parametrize(("references", "tubes"), [(5, 1), (41, 1), (41, 6), (300, 1)])
def test_normal_cohorts_rarely_get_an_odd_sample(references, tubes):
    rng = np.random.default_rng(0)
    runs = [discoveries(*shared_reference(rng, references, 30, tubes=tubes)) for _ in range(300)]
    assert_rare(sum(each.odd.any() for each in runs), len(runs))


@pytest.mark.parametrize(("references", "rate"), [(41, 0.25), (60, 0.2), (300, 0.1)])
def test_the_false_discovery_rate_holds_and_the_odd_are_found(references, rate):
    rng, false, found = np.random.default_rng(0), [], []
    for _ in range(100):
        p_values, *design = shared_reference(rng, references, 35, 20)
        result = discoveries(p_values, *design)
        false.append(result.odd[:35].sum() / max(result.odd.sum(), 1))
        found.append(result.odd[35:].mean())
    np.testing.assert_allclose(result.q_values, false_discovery_control(p_values))
    assert result.rate == rate and np.mean(false) <= rate and np.mean(found) > 0.8


@pytest.mark.parametrize("references", [5, 41, 300])
def test_the_fewest_odd_samples_are_just_enough(references):
    def on_top(count):
        p_values = np.where(np.arange(55) < count, 1 / (references + 1), 1)
        return discoveries(p_values, references, np.arange(55))

    fewest = on_top(0).fewest
    assert on_top(fewest).odd.sum() == fewest and not on_top(fewest - 1).odd.any()


def test_the_headline_counts_the_odd_and_one_patient_gets_a_sentence(tmp_path):
    cells, options = patients(46, shift=(0, 0, 0)), {"id": "patient", "slices": 6, "n_jobs": 1}
    number = cells["patient"].str[1:].astype(int)
    cells["CD4"] += 3 * (number >= 40)
    for name, part in {"r": number < 30, "all": number >= 30, "one": number == 45}.items():
        cells[part].to_csv(tmp_path / f"{name}.csv", index=False)
    many, one = (
        scan(tmp_path / n, reference=tmp_path / "r.csv", **options) for n in ("all.csv", "one.csv")
    )
    odd = set(many.scores.query("odd == 1")["name"])
    assert (
        odd >= {f"p{i}" for i in range(40, 46)} and f"16 clouds, {len(odd)} are odd" in many.summary
    )
    assert (
        "“p45” is unlike the reference (p = 0.032)" in one.summary and "CD4 higher" in one.summary
    )


def test_copies_do_not_vouch_for_each_other():
    tubes = np.random.default_rng(0).normal(size=(10, 30, 2))
    tubes[0] += 3
    ranking = rank_clouds(Clouds(tubes[[0] * 5 + [*range(1, 10)]]), n_jobs=1)
    assert set(ranking.order[:5]) == set(range(5)) and codes(ranking.remarks) == {"copies"}


def test_the_interval_of_an_auc_holds_the_truth():
    rng = np.random.default_rng(0)
    aucs = np.mean(rng.normal(1.5, 1, (200, 8, 1)) > rng.normal(size=(200, 1, 12)), axis=(1, 2))
    low, high = np.transpose([auc_interval(auc, 8, 12) for auc in aucs])
    truth = 0.8556  # Φ(1.5/√2)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93 and np.mean(high - low) < 0.4


def test_the_direction_finds_a_correlation_that_no_coordinate_shows():
    a, b = np.random.default_rng(0).normal(size=(2, 500))
    odd, normal = Clouds([np.column_stack([a, a, b]), np.column_stack([a, a[::-1], b])])
    why = explain(odd, [normal], "abc")
    assert not why.shares.any()
    assert abs(why.direction @ [1, -1, 0]) / np.sqrt(2) > 0.98
