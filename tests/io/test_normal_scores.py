"""The scale that a cytometer's files get when no transform is named."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_files import write_fcs
from scipy.stats import norm, rankdata

import wasserlab as wl
from wasserlab._normal_scores import NormalScores
from wasserlab.io import load_clouds, read_clouds, read_table, save_clouds
from wasserlab.io.dataset import on_one_scale, read
from wasserlab.io.options import InputOptions, Requirements
from wasserlab.workflows.inputs import axes_of
from wasserlab.workflows.ranking import rank_clouds

NAMES = ["FSC-A", "FL1"]
TUBES = np.random.default_rng(0).lognormal(5, 1, (8, 300, 2)).astype(np.float32).astype(float)


def written(folder, tubes, names=NAMES):
    return [write_fcs(folder / f"{i}.fcs", tube, names) for i, tube in enumerate(tubes)]


def learned(samples):
    return NormalScores.of((np.array(x, float), np.ones(len(x))) for x in samples)


@pytest.fixture
def files(tmp_path):
    return written(tmp_path, TUBES)


def test_scores_are_gaussian_quantiles_of_pooled_middle_ranks(tmp_path):
    tubes = np.where(TUBES < [0, 150], 0, np.minimum(TUBES, [600, np.inf]))  # Zeros; saturation.
    files = written(tmp_path, tubes)
    exact = norm.ppf((rankdata(tubes.reshape(-1, 2), axis=0) - 0.5) / 2400)
    errors = (read_clouds(files).all_points - exact)[np.abs(exact) < 2]
    assert np.quantile(np.abs(errors), 0.95) < 0.02
    np.testing.assert_array_equal(read_table(files[0]), tubes[0])
    np.testing.assert_array_equal(read_clouds(files, transform="none")[0].points, tubes[0])


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=30), min_size=1, max_size=5))
def test_the_map_always_rises_and_can_be_undone_whatever_the_order_of_samples(samples):
    scale, x = learned(samples), np.r_[-1e6, np.linspace(-10, 10, 41), 1e3, 1e6]
    assert (np.diff(scale.apply(x)) > 0).all()
    np.testing.assert_allclose(scale.undo(scale.apply(x)), x, rtol=1e-9, atol=1e-9)
    again = learned([samples[-1] * 2, *samples[-2::-1]] if len(samples) > 1 else samples)
    np.testing.assert_allclose(again.apply(x), scale.apply(x), atol=1e-9)


def test_every_road_leads_to_the_references_scale(files, tmp_path):
    reference, saved, other = read_clouds(files[:5]), tmp_path / "r.npz", tmp_path / "d.npz"
    expected = np.column_stack(
        [learned(TUBES[:5, :, j]).apply(TUBES[5:, :, j].ravel()) for j in range(2)]
    )
    save_clouds(reference, saved)
    save_clouds(apart := read_clouds(files[5:]), other)
    for like in reference, load_clouds(saved), read_clouds(saved):
        for data in files[5:], other:
            np.testing.assert_allclose(read_clouds(data, like=like).all_points, expected)
    np.testing.assert_allclose(wl.Clouds.concatenate([reference, apart])[5:].all_points, expected)
    np.testing.assert_allclose(read_clouds(saved, arcsinh=5)[0].points, np.arcsinh(TUBES[0] / 5))
    with pytest.raises(ValueError, match="`transform`"):
        read_clouds(files[5:], like=reference, transform="none")


def test_single_clouds_that_were_read_apart_are_put_on_one_scale(tmp_path):
    files = written(tmp_path, [*TUBES[:5], *(3 * TUBES[5:])])
    reference, apart = read_clouds(files[:5]), read_clouds(files[5:])
    alike, detector = read_clouds(files[5:], like=reference), wl.KnnLPE(random_state=0)
    expected = detector.fit(reference).anomaly_score(alike)
    np.testing.assert_allclose(detector.anomaly_score(apart[0]), expected[:1])
    np.testing.assert_allclose(detector.anomaly_score(list(map(read_clouds, files[5:]))), expected)
    kernels = [wl.sliced_kernel(reference[0], c[0], random_state=0).value for c in (apart, alike)]
    assert kernels[0] == pytest.approx(kernels[1])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("names", "of_a_cytometer"),
    [
        (["FSC-A", "CD4"], True),
        (["FS Lin", "FL1 Log"], True),
        (["FSC.A", "ssc_h"], True),
        (["Nd142Di", "Y89Di"], True),
        (["SSC", "depth"], False),
        (["FL1", "FL2"], False),
    ],
)
def test_a_table_of_a_cytometers_channels_gets_their_scale(tmp_path, ending, names, of_a_cytometer):
    path = tmp_path / f"tube.{ending}"
    getattr(pd.DataFrame(TUBES[0], columns=names), f"to_{ending}")(path, index=False)
    scores = read_clouds(written(tmp_path, TUBES[:1])).all_points
    np.testing.assert_allclose(read_clouds(path).all_points, scores if of_a_cytometer else TUBES[0])


def test_columns_named_as_markers_get_the_scale_only_if_they_are_raw_cells(tmp_path):
    raw = pd.DataFrame(np.c_[TUBES[0], TUBES[1]], columns=["CD3", "CD4-PE", "89Y_CD45", "HLA-DR"])
    raw.to_csv(tmp_path / "raw.csv", index=False)
    np.log(raw).to_csv(tmp_path / "log.csv", index=False)
    assert read_clouds(tmp_path / "raw.csv").all_points.std(axis=0) == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(read_clouds(tmp_path / "log.csv").all_points, np.log(raw))
    np.testing.assert_allclose(read_clouds(tmp_path / "raw.csv", rows=True).all_points, raw)


def test_a_reference_that_leaves_stored_values_unasked_gets_an_objection(tmp_path):
    plain, tube = tmp_path / "plain.csv", write_fcs(tmp_path / "a.fcs", TUBES[0], ["CD3", "CD4"])
    read_table(tube).to_csv(plain, index=False)
    for transform, codes in (None, ["stored-values"]), ("none", []), ("normal-scores", []):
        account = read_clouds(tube, like=read_clouds(plain, transform=transform)).account
        assert [each.code for each in account.cautions] == codes


def test_flowjos_exports_get_the_scale_of_their_files_and_are_not_compensated_again(tmp_path):
    names, seen = ["FL1", "FL2"], TUBES[0] @ [[1, 0.25], [0, 1]]
    raw = write_fcs(tmp_path / "a.fcs", seen, names, ["CD3", "CD4"], SPILL="2,FL1,FL2,1,0.25,0,1")
    export, header = tmp_path / "b.csv", "Comp-FL1 :: CD3,Comp-FL2 :: CD4"
    np.savetxt(export, TUBES[0], delimiter=",", header=header, comments="")
    first = read_clouds(raw)
    for clouds in read_clouds(export), read_clouds(export, like=first):
        np.testing.assert_allclose(clouds.all_points, first.all_points, atol=1e-3)
    np.savetxt(export, seen, delimiter=",", header=header.replace("Comp-", ""), comments="")
    with pytest.raises(ValueError, match="is not compensated, unlike"):
        read_clouds(export, like=first)


def test_a_subsample_and_its_scores_do_not_depend_on_the_order_of_files(files, tmp_path):
    renamed = written(tmp_path / "other", TUBES[::-1])
    first, second = (read_clouds(each, subsample=100) for each in (files, renamed))
    np.testing.assert_allclose(first.all_points, second[::-1].all_points)


def test_a_comparison_gets_one_scale_whichever_side_a_tube_is_on(files):
    def values(split):
        first = read(files[:split], InputOptions(), Requirements())
        both = on_one_scale(first, read(files[split:], first.recipe, Requirements()))
        return np.vstack([each.points.values for each in both])

    np.testing.assert_allclose(values(2), values(6), atol=1e-9)


def test_a_reference_tube_is_judged_in_the_scale_of_the_others(tmp_path):
    files = written(tmp_path, [*TUBES[:4], 4 * TUBES[4]])
    detector, others = wl.KnnLPE(k=2, random_state=0), read_clouds(files[:4])
    as_new = detector.fit(others).anomaly_score(read_clouds(files[4], like=others)).item()
    assert detector.fit(read_clouds(files)).anomaly_scores_[4] < 0.9 * as_new
    assert detector.p_values_from_scores(as_new * np.array([0.95, 1.05])) * 6 == pytest.approx(
        [2, 1]
    )


@pytest.mark.parametrize("transform", [None, "logicle", "FL1=log"])
def test_axes_are_in_the_instruments_units(files, transform):
    dataset = read(files, InputOptions(transform=transform), Requirements())
    scatter, stain = axes_of(dataset)
    np.testing.assert_allclose(scatter.place(dataset.points.values[:300, 0]), TUBES[0, :, 0])
    ticks = {text: at for at, text in stain.options("x", (0, 9))["xticks"]}
    beyond = stain.place(dataset.points.values[:300, 1]) > ticks["10³"]
    np.testing.assert_array_equal(beyond, TUBES[0, :, 1] > 1000)


def test_a_few_far_brighter_cells_give_the_smallest_p_value(shared_data, tmp_path):
    table = read_table(shared_data / "formats/flowcap_tube1.FCS")
    draws = np.random.default_rng(0).permutation(table.to_numpy())[:12_000].reshape(12, 1000, 7)
    for channel in range(7):
        tubes = draws.copy()
        tubes[-1, :50, channel] *= 100
        files = written(tmp_path, tubes, list(table))
        reference = read_clouds(files[:9])
        against = rank_clouds(read_clouds(files[9:], like=reference), reference, n_jobs=1)
        assert against.p_values[-1] == 0.1 and against.order[0] == 2
        assert rank_clouds(read_clouds(files), n_jobs=1).order[0] == 11


@pytest.mark.parametrize("standardize", [False, True])
def test_one_stray_cell_counts_for_less_than_a_population(tmp_path, standardize):
    tubes = np.random.default_rng(1).lognormal(0, 1, (8, 500, 2))
    tubes[5:7] = tubes[7]
    tubes[5, 0] = 262_143, -5000
    tubes[6, :5, 1] += 1000
    files = written(tmp_path, tubes)
    reference = read_clouds(files[:5], standardize=standardize)
    detector = wl.KnnLPE(random_state=0).fit(reference)
    stray, population, plain = detector.anomaly_score(read_clouds(files[5:], like=reference))
    assert population > 4 * stray and stray < 1.5 * plain
