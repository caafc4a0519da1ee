from functools import partial

import flowio
import numpy as np
import pytest
from sample_files import write_fcs

from wasserlab import io
from wasserlab.io import limits, read_table

read_clouds = partial(io.read_clouds, transform="none")

NAMES, MARKERS = ["FSC-A", "FL1", "FL2", "Time"], ["", "CD3-FITC", "CD4-PE", ""]
CELLS = np.random.default_rng(0).integers(0, 1024, (50, 4))


@pytest.mark.parametrize(
    ("version", "bits"), [("2.0", 16), ("3.0", 24), ("3.1", 32), ("3.1", None)]
)
def test_log_amplification_and_gain_are_undone(tmp_path, version, bits):
    path = write_fcs(tmp_path / "a.fcs", CELLS, NAMES, bits=bits, version=version, P2E="4,1", P1G=2)
    expected = np.column_stack([CELLS[:, 0] / 2, 10 ** (4 * CELLS[:, 1] / 1024), CELLS[:, 2]])
    if bits is None:  # Floating-point values are linear, whatever the keyword says.
        expected[:, 1] = CELLS[:, 1]
    np.testing.assert_allclose(read_clouds(path).all_points, expected)


def test_channels_are_found_by_name_or_marker_and_time_only_on_request(tmp_path):
    path = write_fcs(tmp_path / "a.fcs", CELLS, NAMES, MARKERS)
    assert read_clouds(path).columns == ("FSC-A", "CD3-FITC", "CD4-PE")
    for names in (["fl2", "FL1", "time"], ["CD4-PE", "cd3", "Time"]):
        np.testing.assert_array_equal(
            read_clouds(path, columns=names).all_points, CELLS[:, [2, 1, 3]]
        )


def test_compensation_recovers_the_true_intensities(tmp_path):
    seen = CELLS.astype(float)
    seen[:, 2] += 0.25 * CELLS[:, 1]
    seen[:, 1] += 0.125 * CELLS[:, 2]
    path = write_fcs(tmp_path / "a.fcs", seen, NAMES, SPILLOVER="2,FL2,FL1,1,0.125,0.25,1")
    np.testing.assert_allclose(read_table(path, compensate=True), CELLS, atol=1e-9)
    np.testing.assert_allclose(read_table(path), seen)
    with pytest.raises(ValueError, match=r"b\.fcs: it has no compensation matrix"):
        read_table(write_fcs(tmp_path / "b.fcs", seen, NAMES), compensate=True)


def test_a_folder_is_matched_by_name_and_in_natural_order(tmp_path):
    write_fcs(tmp_path / "p10.FCS", CELLS[:, ::-1], NAMES[::-1], MARKERS[::-1])
    write_fcs(tmp_path / "p9.fcs", CELLS[:, :3], NAMES[:3], MARKERS[:3])
    (tmp_path / "patients.csv").write_text("name,label\np9,ill\n")
    (tmp_path / "._p9.fcs").write_text("left by macOS")
    clouds = io.read_clouds(tmp_path, arcsinh=150)
    assert clouds.names == ("p9", "p10")
    for cloud in clouds:
        np.testing.assert_allclose(cloud.points, np.arcsinh(CELLS[:, :3] / 150))


def test_differing_channels_are_listed(tmp_path):
    write_fcs(tmp_path / "a.fcs", CELLS[:, :2], ["FSC-A", "FL1"])
    write_fcs(tmp_path / "b.fcs", CELLS[:, :2], ["FSC-A", "FL2"])
    write_fcs(tmp_path / "c.fcs", CELLS[:, :1], ["FSC-A"])
    with pytest.raises(ValueError, match=r"'FL1' from b.fcs, c.fcs; 'FL2' from a.fcs, c.fcs"):
        read_clouds(tmp_path)
    assert len(read_clouds(tmp_path, columns=["FSC-A"])) == 3


def test_one_channel_with_two_markers_is_not_mixed_unasked(tmp_path):
    write_fcs(tmp_path / "a.fcs", CELLS, NAMES, MARKERS)
    write_fcs(tmp_path / "b.fcs", CELLS[:, [0, 2, 1, 3]], NAMES, ["", "CD4-PE", "CD3-FITC", ""])
    with pytest.raises(ValueError, match=r"b\.fcs measures 'CD4-PE' on 'FL1'"):
        read_clouds(tmp_path)
    a, b = read_clouds(tmp_path, columns=["CD3", "CD4"])
    np.testing.assert_array_equal(a.points, b.points)


def test_damaged_files_are_refused_by_name(tmp_path):
    whole = write_fcs(tmp_path / "cut.fcs", CELLS, NAMES).read_bytes()
    for length in (0, 30, 200, len(whole) - 16, len(whole) - 1):
        (tmp_path / "cut.fcs").write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cut\.fcs: it (is truncated|does not begin)"):
            read_clouds(tmp_path / "cut.fcs")
    with pytest.raises(ValueError, match=r"tot\.fcs: \$TOT promises 49 events, but it holds 50"):
        read_clouds(write_fcs(tmp_path / "tot.fcs", CELLS, NAMES, TOT=49))


def test_subsampling_is_seeded_and_without_replacement(tmp_path):
    path = write_fcs(tmp_path / "a.fcs", np.arange(100.0)[:, None] ** 2, ["FL1"])
    a, b, c = (read_clouds(path, subsample=30, random_state=s).all_points for s in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)
    assert len(np.unique(a)) == 30


def test_too_many_cells_are_refused_from_the_headers(tmp_path):
    for name in "abc":
        write_fcs(tmp_path / f"{name}.fcs", CELLS, NAMES, TOT=limits.MAX_POINTS // 2)
    with pytest.raises(ValueError, match="300,000,000 points are above the limit"):
        read_clouds(tmp_path)


@pytest.mark.filterwarnings("ignore:FCS file .* reported incorrect data offset")
@pytest.mark.parametrize(
    "name",
    [
        "aml/sample1.fcs",
        *(f"formats/{n}" for n in ("G11.fcs", "data1.fcs", "coulter.lmd", "flowcap_tube1.FCS")),
    ],
)
def test_real_files_read_as_flowio_reads_them(shared_data, name):
    peer = flowio.FlowData(shared_data / name, ignore_offset_error=True, nextdata_offset=0)
    table = read_table(shared_data / name)
    assert list(table) == peer.pnn_labels
    np.testing.assert_allclose(table, peer.as_array(preprocess=True), rtol=1e-12)


@pytest.mark.parametrize(
    "keywords",
    [
        {"P2R": "NA"},
        {"P2G": "", "P3G": "n/a", "COM": "", "SRC": ""},
        {"P1S": "", "FIL": "a||b||", "TIMESTEP": "x"},
        {"P2E": "0", "NEXTDATA": " ", "BEGINANALYSIS": "none"},
        {"ENDDATA": 4096 + CELLS.size * 4},
        {"ENDDATA": 4094 + CELLS.size * 4},
        {"BEGINDATA": 0, "ENDDATA": 0, "TOT": ""},
        {"SPILLOVER": "nonsense"},
    ],
)
def test_a_keyword_on_which_no_value_depends_does_no_harm(tmp_path, keywords):
    path = write_fcs(tmp_path / "a.fcs", CELLS, NAMES, **keywords)
    np.testing.assert_array_equal(read_table(path), CELLS)


def test_a_keyword_on_which_values_depend_is_named(tmp_path):
    path = write_fcs(tmp_path / "a.fcs", CELLS, NAMES, bits=16, P2E="4,1", P2R="NA")
    with pytest.raises(ValueError, match=r"depend on \$P2R, which is 'NA'"):
        read_table(path)


def test_comp_is_used_only_if_it_names_its_channels(tmp_path):
    names, seen = ["FL1", "FL2"], [[100, 60]]
    path = write_fcs(tmp_path / "a.fcs", seen, names, COMP="2,FL1,FL2,1,0.1,0,1")
    np.testing.assert_allclose(read_table(path, compensate=True), [[100, 50]])
    with pytest.raises(ValueError, match=r"\$COMP names no channels"):
        read_table(write_fcs(path, seen, names, COMP="2,1,0.1,0,1"), compensate=True)


@pytest.mark.parametrize("columns", [None, ["CD3", "CD4"]])
@pytest.mark.parametrize("raw", ["a", "c"])
def test_raw_and_compensated_files_are_brought_to_one_state_or_refused(tmp_path, columns, raw):
    shared = {"markers": ["CD3", "CD4"], "SPILLOVER": "2,FL1,FL2,1,0.1,0,1"}
    write_fcs(tmp_path / f"{raw}.fcs", [[100, 60]], ["FL1", "FL2"], **shared)
    write_fcs(tmp_path / "b.fcs", [[100, 50]], ["FJComp-FL1", "FJComp-FL2"], **shared)
    with pytest.raises(ValueError, match="pass `compensate=True`"):
        read_clouds(tmp_path, columns=columns, compensate=False)
    clouds = read_clouds(tmp_path, columns=columns)
    np.testing.assert_allclose(clouds.all_points, [[100, 50]] * 2)
    write_fcs(tmp_path / f"{raw}.fcs", [[100, 60]], ["FL1", "FL2"], shared["markers"])
    with pytest.raises(ValueError, match="no matrix to apply, so give one as `spillover`"):
        read_clouds(tmp_path, columns=columns)


def test_an_antigen_never_finds_a_longer_one(tmp_path):
    markers = ["CD45-RA", "CD45RO PE", "HLA-DR APC", "Ki-67"]
    path = write_fcs(tmp_path / "a.fcs", CELLS, ["A", "B", "C", "D"], markers)
    with pytest.raises(ValueError, match="no column 'CD45'"):
        read_clouds(path, columns=["CD45"])
    asked = ["Ki67", "HLA-DR", "CD45RO", "CD45RA"]
    np.testing.assert_array_equal(read_clouds(path, columns=asked).all_points, CELLS[:, ::-1])


def test_one_channel_with_two_markers_is_cautioned_when_asked_for(tmp_path):
    write_fcs(tmp_path / "a.fcs", CELLS, NAMES, MARKERS)
    write_fcs(tmp_path / "b.fcs", CELLS, NAMES, ["", "CD8-FITC", "CD4-PE", ""])
    (caution,) = read_clouds(tmp_path, columns=["FL1", "FL2"]).account.cautions
    assert "b.fcs measures 'CD8-FITC' on 'FL1'" in caution


@pytest.mark.parametrize("start", [100, 5000])
def test_of_two_offsets_the_possible_one_is_taken(tmp_path, start):
    offsets = {"BEGINDATA": start, "ENDDATA": start + CELLS.size * 4 - 1}
    path = write_fcs(tmp_path / "a.fcs", CELLS, NAMES, **offsets)
    np.testing.assert_array_equal(read_table(path), CELLS)


def test_an_odd_width_is_read_if_the_size_shows_its_padding(tmp_path):
    widths = {f"P{j}B": 10 for j in range(1, 5)}
    path = write_fcs(tmp_path / "a.fcs", CELLS, NAMES, bits=16, **widths)
    np.testing.assert_array_equal(read_table(path), CELLS)
    with pytest.raises(ValueError, match="integers of 10 bits"):
        read_table(write_fcs(path, CELLS % 256, NAMES, bits=8, **widths))


@pytest.mark.parametrize(
    ("stored", "read", "words"), [(1030, 1030, "They were kept"), (2**15 + 6, 6, "mask changed")]
)
def test_values_over_the_range_are_counted(tmp_path, stored, read, words):
    clouds = read_clouds(write_fcs(tmp_path / "a.fcs", [[5], [1000], [stored]], ["FL1"], bits=16))
    assert clouds.all_points[:, 0].tolist() == [5, 1000, read]
    assert "1 of 3 values" in clouds.account.cautions[0] and words in clouds.account.cautions[0]


def test_a_plate_names_its_wells_and_gives_the_one_asked_for(tmp_path):
    path, wells = tmp_path / "plate.fcs", []
    for i, step in enumerate([4096 + CELLS.size * 4] * 2 + [0]):
        wells.append(write_fcs(path, CELLS + i, NAMES, NEXTDATA=step, WELLID=f"B{i}").read_bytes())
    path.write_bytes(b"".join(wells))
    with pytest.raises(ValueError, match="3 data sets; choose with `tree` from B0, B1, B2"):
        read_clouds(path)
    for name in "b2", "3":
        np.testing.assert_array_equal(read_table(path, tree=name), CELLS + 2)
    path.write_bytes(wells[0])  # A pointer to nothing changes no value.
    np.testing.assert_array_equal(read_table(path), CELLS)


def test_the_account_names_gain_and_what_differs_from_the_reference(tmp_path):
    def tube(name, **keywords):
        return write_fcs(tmp_path / name, CELLS, NAMES, **{"CYT": "Aria", "P1G": 2} | keywords)

    healthy = read_clouds([tube("a.fcs", P2V=400), tube("b.fcs", P2V=410)])
    assert "$PnG: FSC-A by 2" in str(healthy.account)
    assert "voltage of FL1 (400 to 410)" in healthy.account.cautions[0]
    io.save_clouds(healthy, tmp_path / "saved.npz")
    like = io.load_clouds(tmp_path / "saved.npz")
    assert not read_clouds(tube("c.fcs", P2V=405.0, P4V=1), like=like).account.cautions
    (caution,) = read_clouds(tube("d.fcs", P2V=500, CYT="Canto"), like=like).account.cautions
    assert "(Canto against Aria), voltage of FL1 (500 against 400 to 410): d.fcs" in caution
    marked = read_clouds([tube("e.fcs", P2V=400, P2S="CD3"), tube("f.fcs", P2V=404, P2S="CD3")])
    assert not marked.account.cautions
    assert not read_clouds(tube("g.fcs", P2V=393, P2S="CD3"), like=marked).account.cautions
    (caution,) = read_clouds(tube("h.fcs", P2V=390, P2S="CD3"), like=marked).account.cautions
    assert "voltage of CD3 (390 against 400 to 404)" in caution


@pytest.mark.parametrize(
    ("keywords", "red"),
    [
        ({"SPILL": "2,FL1,FL2,1,0.1,0,1"}, 50),
        ({"COMP": "2,1,0.1,0,1"}, 60),
        ({"SPILLOVER": "0"}, 60),
    ],
)
def test_a_files_own_matrix_is_applied_once_unless_declined(tmp_path, keywords, red):
    path = write_fcs(tmp_path / "a.fcs", [[100, 60]], ["FL1", "FL2"], **keywords)
    io.save_clouds(first := read_clouds(path), tmp_path / "a.npz")
    for clouds in first, read_clouds(tmp_path / "a.npz"), read_clouds(path, like=first):
        np.testing.assert_allclose(clouds.all_points, [[100, red]])
    assert read_clouds(path, compensate=False).all_points.tolist() == [[100, 60]]
    with pytest.raises(ValueError, match="pass `compensate=False`"):
        read_clouds(write_fcs(path, [[100, 60]], ["FL1", "FL2"], SPILL="2,FL1,FL9,1,0.1,0,1"))
