"""The same three jets in every layout, and every public sample file."""

from types import SimpleNamespace

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uproot

from wasserlab import Clouds, align_jets
from wasserlab.io import limits, read_clouds, read_table, save_clouds
from wasserlab.io.dataset import read
from wasserlab.io.formats import hdf
from wasserlab.io.formats.parquet import arrow_table
from wasserlab.io.formats.root import as_arrow, branch_type
from wasserlab.io.options import InputOptions, Requirements

RNG = np.random.default_rng(0)
SIZES = [4, 7, 5]
PT, Y, PHI = RNG.uniform(5, 50, 16), RNG.normal(0, 0.3, 16), RNG.normal(0, 0.3, 16)
CYLINDER = {"pt": PT, "y": Y, "phi": PHI}
MOMENTA = {
    "E": PT * np.cosh(Y),
    "px": PT * np.cos(PHI),
    "py": PT * np.sin(PHI),
    "pz": PT * np.sinh(Y),
}
JETS = Clouds.from_flat(np.column_stack([Y, PHI]), SIZES, weights=PT, columns=["rapidity", "phi"])
OWNER = np.repeat(range(3), SIZES)


def lists(columns, prefix=""):
    return {prefix + name: np.split(v, np.cumsum(SIZES)[:-1]) for name, v in columns.items()}


def zero_padded(columns, slots):
    array = np.zeros((3, slots, len(columns)))
    array[np.arange(slots) < np.array(SIZES)[:, None]] = np.column_stack(list(columns.values()))
    return array


def top_tagging(path):
    names = [f"{part}_{i}" for i in range(200) for part in ("E", "PX", "PY", "PZ")]
    table = pd.DataFrame(zero_padded(MOMENTA, 200).reshape(3, -1), columns=names)
    table.assign(truthE=0.0, is_signal_new=1).to_hdf(path, key="table", format="table")


def olympics(path):
    table = np.column_stack([zero_padded(CYLINDER, 700).reshape(3, -1), [0, 1, 0]])
    pd.DataFrame(table).to_hdf(path, key="df", complib="blosc", complevel=1)


def root(path, columns=CYLINDER, make="mktree"):
    with uproot.recreate(path) as file:
        jagged = {name: ak.Array(values) for name, values in lists(columns, "Track_").items()}
        getattr(file, make)("Events", jagged | {"genWeight": np.array([1.0, -1, 1])})


def lhe(path):
    text = (
        '<LesHouchesEvents version="3.0">\n<init>\n2212 2212 1 1 0 0 0 0 -4 1\n1 1 1 1\n</init>\n'
    )
    for i, weight in enumerate([2.5, -2.5, 2.5]):
        text += f"<event>\n{SIZES[i] + 1} 1 {weight} 91 0.1 0.1\n21 -1 0 0 0 0 0 0 9 9 0 0 9\n"
        for e, px, py, pz in np.column_stack(list(MOMENTA.values()))[i == OWNER]:
            text += f"13 1 1 1 0 0 {px} {py} {pz} {e} 0 0 9\n"
        text += "</event>\n"
    path.write_text(text + "</LesHouchesEvents>\n")


LAYOUTS = {
    "rows.csv": (lambda p: pd.DataFrame({"jet": OWNER} | CYLINDER).to_csv(p), {"id": "jet"}),
    "momenta.parquet": (
        lambda p: pd.DataFrame({"jet": OWNER} | MOMENTA).to_parquet(p),
        {"id": "jet"},
    ),
    "named.parquet": (
        lambda p: pd.DataFrame({"j": OWNER, "a": Y, "b": PHI, "c": PT}).to_parquet(p),
        {"id": "j", "columns": ["a", "b"], "weight": "c"},
    ),
    "lists.parquet": (lambda p: pd.DataFrame(lists(MOMENTA, "part_")).to_parquet(p), {}),
    "shuffled.parquet": (
        lambda p: pd.DataFrame(lists(MOMENTA)).to_parquet(p),
        {"columns": ["px", "py", "pz", "e"]},
    ),
    "energyflow.npz": (
        lambda p: np.savez(p, X=zero_padded(CYLINDER | {"pid": 0 * PT + 22}, 9), y=[0, 1, 0]),
        {},
    ),
    "bare.npy": (lambda p: np.save(p, zero_padded(CYLINDER, 9)), {}),
    "momenta.npy": (
        lambda p: np.save(p, zero_padded(MOMENTA, 9)),
        {"columns": ["x0", "x1", "x2", "x3"]},
    ),
    "own.npz": (lambda p: save_clouds(JETS, p), {}),
    "top.h5": (top_tagging, {}),
    "olympics.h5": (olympics, {}),
    "tree.root": (root, {"event_weights": False}),
    "rntuple.root": (lambda p: root(p, MOMENTA, "mkrntuple"), {"event_weights": False}),
    "events.lhe": (lhe, {"event_weights": False}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_jets(tmp_path, name, monkeypatch):
    monkeypatch.setattr(hdf, "_ROWS_AT_ONCE", 2)
    write, options = LAYOUTS[name]
    write(tmp_path / name)
    jets = read_clouds(tmp_path / name, jets=True, **options)
    assert jets.names == ("0", "1", "2")
    for got, wanted in zip(jets, align_jets(JETS), strict=True):
        assert got.total == pytest.approx(wanted.total)
        np.testing.assert_allclose(
            got.points[got.weights.argsort()], wanted.points[wanted.weights.argsort()], atol=1e-9
        )


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_truncated_file_is_refused_by_name(tmp_path, name):
    write, options = LAYOUTS[name]
    write(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for length in (0, 10, len(whole) // 20 if name.endswith("root") else len(whole) * 2 // 3):
        if not (length > 10 and name.endswith("csv")):
            (tmp_path / name).write_bytes(whole[:length])
            with pytest.raises(ValueError, match=name):
                read_clouds(tmp_path / name, jets=True, **options)


def test_lhe_keeps_signed_weights_and_sums_the_leptons(tmp_path):
    lhe(tmp_path / "a.lhe")
    table = read_table(tmp_path / "a.lhe", columns=["weight", "HT", "pt[0]", "m_leptons"])
    e, *p = (np.bincount(OWNER, part) for part in MOMENTA.values())
    hardest = [PT[i == OWNER].max() for i in range(3)]
    expected = [[2.5, -2.5, 2.5], JETS.totals, hardest, np.sqrt(e**2 - np.square(p).sum(axis=0))]
    np.testing.assert_allclose(table.to_numpy().T, expected)


def test_unnamed_four_momenta_are_not_taken_for_angles(tmp_path):
    np.save(tmp_path / "a.npy", zero_padded(MOMENTA, 9))
    with pytest.raises(ValueError, match="not φ in radians"):
        read_clouds(tmp_path / "a.npy", jets=True)


def test_lists_must_describe_the_same_points(tmp_path):
    pd.DataFrame({"a": [[1.0], [], [2.0]], "b": [[1.0, 2.0], [], [3.0]]}).to_parquet(
        tmp_path / "a.pq"
    )
    with pytest.raises(ValueError, match="'b' does not have one value for each of 'a'"):
        read_clouds(tmp_path / "a.pq")
    with pytest.raises(ValueError, match="cloud '1' is empty"):
        read_clouds(tmp_path / "a.pq", columns=["b"])
    assert read_clouds(tmp_path / "a.pq", columns=["b"], drop_missing=True).names == ("0", "2")


def test_a_choice_among_arrays_is_the_users(tmp_path):
    np.savez(tmp_path / "a.npz", train=np.ones((3, 2)), test=np.ones((4, 2)))
    with pytest.raises(ValueError, match="`tree` from train, test"):
        read_table(tmp_path / "a.npz")
    assert read_table(tmp_path / "a.npz", tree="test").shape == (4, 2)


def test_limits(tmp_path, monkeypatch):
    pd.DataFrame({"jet": OWNER} | CYLINDER).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "MAX_CLOUDS", 2)
    with pytest.raises(ValueError, match="3 clouds are above the limit of 2"):
        read_clouds(tmp_path / "a.parquet", id="jet")
    monkeypatch.setattr(limits, "MAX_POINTS", 15)
    with pytest.raises(ValueError, match="16 points are above the limit of 15"):
        read_table(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("name", "shape"),
    {
        "aml/sample1.fcs": (500, 7),
        "aml/fcs_info.csv": (20, 3),
        "dimuon/Zmumu_Run2011A_masses.csv": (10_851, 21),
        "formats/Cytek_xP5.fcs": (23_126, 8),
        "formats/G11.fcs": (5785, 12),
        "formats/JetClassII_example.parquet": (100, 54),
        "formats/coulter.lmd": (18_110, 8),
        "formats/data1.fcs": (13_367, 8),
        "formats/events_delphes_example.root": (10, 498),
        "formats/flowcap_tube1.FCS": (30_000, 7),
        "higgs/higgs_7000.tsv": (7000, 29),
        "lhco/dijets_100k.parquet": (100_000, 11),
        "lhco/events_anomalydetection_tiny.h5": (1000, 4),
        "negative-weights/nanoAOD_2015_CMS_Open_Data_ttbar.root": (200, 947),
        "negative-weights/pylhe-testfile-madgraph-2.2.1-Z-mlm.lhe.gz": (10_000, 16),
    }.items(),
)
def test_public_files_have_their_published_shapes(shared_data, name, shape):
    assert read_table(shared_data / name).shape == shape


@pytest.mark.parametrize(
    ("name", "column", "negative"),
    [
        ("pylhe-testfile-madgraph-2.2.1-Z-fxfx.lhe.gz", "weight", 1852),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "genWeight", 26),
    ],
)
def test_public_files_keep_their_negative_weights(shared_data, name, column, negative):
    table = read_table(shared_data / "negative-weights" / name, columns=[column])
    assert (table[column] < 0).sum() == negative


def test_jetclass_particles_add_up_to_the_stored_jets(shared_data):
    path = shared_data / "formats/JetClassII_example.parquet"
    jets, stored = read_clouds(path, jets=True), read_table(path)
    assert jets.sizes.tolist() == stored["jet_nparticles"].tolist()
    np.testing.assert_allclose(jets.totals, stored["jet_pt"], rtol=0.1)


def test_delphes_lengths_of_lists_are_no_weights_and_count_once(shared_data):
    path, events = (
        shared_data / "formats/events_delphes_example.root",
        Requirements(members="either"),
    )
    account = read(path, InputOptions(), events).account
    assert "Jet_size" in account.columns and not {"Jet", "Weight", "Weight_size"} & {
        *account.columns
    }


def test_delphes_positions_are_not_taken_for_rapidities(shared_data):
    with pytest.raises(ValueError, match=r"ParticleFlowCandidate\.PT ParticleFlowCandidate\.Eta"):
        read_clouds(shared_data / "formats/events_delphes_example.root", jets=True)


def test_columns_that_cannot_be_used_are_listed_with_their_type(tmp_path):
    nested = {"x": [1.5, 2.5], "hits": [[[1.0]], [[2.0]]], "tags": [["a"], ["b"]]}
    pd.DataFrame(nested).to_parquet(tmp_path / "a.pq")
    left_out = read_clouds(tmp_path / "a.pq").account.left_out
    assert left_out["hits"] == "holds lists of lists of double" and "string" in left_out["tags"]
    with pytest.raises(ValueError, match="'hits' holds lists of lists of double"):
        read_table(tmp_path / "a.pq", columns=["hits"])


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_the_index_of_an_hdf5_frame_is_data(tmp_path, layout):
    frame = pd.DataFrame({"run": [1, 1, 2], "event": [7, 7, 7], "x": [0.5, 1.5, 2.5]})
    frame.set_index(["run", "event"]).to_hdf(tmp_path / "a.h5", key="df", format=layout)
    clouds = read_clouds(tmp_path / "a.h5", id=["run", "event"])
    assert (clouds.names, clouds.sizes.tolist()) == (("1:7", "2:7"), [2, 1])


def test_hdf5_vectors_side_by_side_are_a_table(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"events/m": [1.5, 2.5], "events/n": [3, 4], "other": np.ones((3, 3))})
    table = read_table(tmp_path / "a.h5", tree="events")
    assert table.to_dict("list") == {"m": [1.5, 2.5], "n": [3, 4]}


def test_a_broken_tag_in_the_middle_of_an_lhe_file_is_refused(tmp_path):
    lhe(tmp_path / "a.lhe")
    head, _, tail = (tmp_path / "a.lhe").read_text().rpartition("<event>")
    (tmp_path / "a.lhe").write_text(f"{head}<event{tail}")
    with pytest.raises(ValueError, match="not well-formed"):
        read_table(tmp_path / "a.lhe")


@pytest.mark.parametrize(
    ("typename", "depth"),
    [("Float16_t", 0), ("Double32_t[]", 1), ("Float16_t[3]", 1), ("std::vector<std::uint8_t>", 1)],
)
def test_packed_root_floats_are_numbers(typename, depth):
    """uproot cannot write these, so a stand-in has the type name that it reports for them."""
    kind = branch_type(SimpleNamespace(typename=typename))
    assert kind == [pa.float64(), pa.list_(pa.float64())][depth]


def test_the_leaves_of_a_root_leaf_list_are_columns():
    records = np.array([(1.5, [1, 2]), (2.5, [3, 4])], dtype=[("x", "f4"), ("hits", "i4", 2)])
    reading = uproot.AsDtype(records.dtype.newbyteorder(">"))
    kind = branch_type(SimpleNamespace(typename=reading.typename, interpretation=reading))
    stored = as_arrow(ak.from_numpy(records))
    table = arrow_table({"b": kind}, lambda _: stored, 2)
    assert table.numbers(["b.x", "b.hits[1]"]).tolist() == [[1.5, 2], [2.5, 4]]


@pytest.mark.parametrize(
    ("name", "cure"), [("a.xlsx", "as CSV"), ("a.csv", "as CSV"), ("day1/a.csv", "name: .*day1")]
)
def test_a_folder_with_nothing_to_read_says_what_to_do(tmp_path, name, cure):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"PK\x03\x04\0\0")
    with pytest.raises(ValueError, match=cure):
        read_clouds(tmp_path)
