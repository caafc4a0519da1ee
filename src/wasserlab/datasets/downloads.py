"""Public data sets: fetched once, checked against their checksums, and kept in a cache.

Each function returns what its bundled counterpart does, so that one line switches a notebook from
simulated to public data. The cache is the folder named by WASSERLAB_DATA, or else the system's own.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from .. import __version__
from .._checks import Floats, Seed, count
from .._scale import Scale
from ..clouds import Clouds
from ..io import numeric_columns, read_clouds, read_table
from ..io.dataset import read
from ..io.options import InputOptions, PathLike, Requirements
from ..io.sheet import labels_from_file
from ..jets import invariant_mass
from .bundled import LabelledClouds

_CYTODX = (
    "https://raw.githubusercontent.com/hzc363/CytoDx/"
    "56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/"
)
_AML = {
    "fcs_info.csv": "19981ff08b72a42b4ab3f72f315ba42f",
    "sample1.fcs": "af9801ad6b16eded511129b68ae3dd04",
    "sample2.fcs": "6e2a372b184274e206ff8c642c865b17",
    "sample3.fcs": "cba71db5b98dea1e6987126f7f73cd1d",
    "sample4.fcs": "68f8bcaaeb1b3e36a2c2ae21b799906d",
    "sample5.fcs": "397ccb73eda06cc62fd1aac67ec1be2d",
    "sample6.fcs": "a8c99220984754d150297d5f4c747c31",
    "sample7.fcs": "0b37c783bdb940f01de04d13af6864a3",
    "sample8.fcs": "585f60812412d3a29c63db6c9c49418d",
    "sample9.fcs": "1d05bf213e46c00c95bed11dcc4974ce",
    "sample10.fcs": "1ceceff81ba442f5e94b59211bd22aaa",
    "sample11.fcs": "20cd2fcbb56065eac3b9ce6befde0bc2",
    "sample12.fcs": "ff3051537cf0051dc24c072b737010c5",
    "sample13.fcs": "f80cf1c92176ef39d9b82b70a64f4bc9",
    "sample14.fcs": "9dd146c39bfdea9e65c8ea314d7c951a",
    "sample15.fcs": "e15be310bf6f9a6d4c6680019b40c5d8",
    "sample16.fcs": "f75edc965c11e4ef2bb3ae3c3dc3c830",
    "sample17.fcs": "b6782097b1b08652c7edcb95d8a09a51",
    "sample18.fcs": "f5dd8a9033c87e5c9f714b738bbdb815",
    "sample19.fcs": "c8f48099a574dd6775db3da4fbaec56d",
    "sample20.fcs": "f2a997b758346b7b226757e88f562745",
}
#: Each file's place in the cache, its address and its MD5.
FILES = {
    "top_tagging/test.h5": (
        "https://zenodo.org/records/2603256/files/test.h5",
        "13163479dee30a5fe546e4536cc3d04d",
    ),
    "lhco/events_anomalydetection_v2.features.h5": (
        "https://zenodo.org/records/6466204/files/events_anomalydetection_v2.features.h5",
        "271cf5e71fc756b2a8d2b32730689bdb",
    ),
    "energyflow/QG_jets.npz": (
        "https://zenodo.org/record/3164691/files/QG_jets.npz",
        "f5d052f10a79c6e8b9382637aca0ef52",
    ),
    **{f"aml/{name}": (_CYTODX + name, md5) for name, md5 in _AML.items()},
}
_COFACTOR = 150
# The raw FlowCAP files start their four decades here, and the CytoDx copies at 1.
_RAW_LOG_START = 0.1024


def fetch(name: str) -> Path:
    """Return the cached copy of one of ``FILES``, downloading it if it is absent or damaged.

    A file that fails its checksum may have been edited, so it is kept under another name.
    """
    import pooch

    url, md5 = FILES[name]
    path = Path(os.environ.get("WASSERLAB_DATA") or pooch.os_cache("wasserlab")) / name
    if path.exists():
        if (found := pooch.file_hash(path, "md5")) == md5:
            return path
        if not os.path.lexists(kept := path.with_name(f"{path.name}.{found[:8]}.old")):
            shutil.copy2(path, kept)
    # Zenodo has refused the User-Agent that the requests library sends by default.
    downloader = pooch.HTTPDownloader(headers={"User-Agent": f"wasserlab/{__version__}"})
    try:
        pooch.retrieve(url, f"md5:{md5}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "the checksum differs" if type(error) is ValueError else type(error).__name__
        if (answer := getattr(error, "response", None)) is not None:
            cause = f"the server answered {answer.status_code} {answer.reason}"
        state = "fails its checksum" if path.exists() else "is not in the cache"
        siblings = sum(other.startswith(f"{path.parent.name}/") for other in FILES) - 1
        also = f", and likewise the {siblings} files beside it" if siblings else ""
        raise OSError(
            f"{path.name} {state}, and downloading it failed ({cause}). "
            f"Get {url} (MD5 {md5}) and save it as {path}{also}"
        ) from None
    return path


def top_tagging_reference(
    background: int = 10_000, signal: int = 1000, *, random_state: Seed = None
) -> LabelledClouds:
    """Return QCD jets and then top jets from the top-tagging reference's test set (348 MB).

    They are simulated at detector level and not aligned. With no ``random_state`` they are the
    first of each kind. Kasieczka, Plehn, Thompson and Russel, "Top Quark Tagging Reference
    Dataset", 2019; CC BY 4.0.
    """
    table = read_table(fetch("top_tagging/test.h5"))
    is_top = table["is_signal_new"].to_numpy() == 1
    description = "simulated jets of the top-tagging reference"
    return _choose_jets(table, is_top, background, signal, random_state, description)


def energyflow_quark_gluon(
    gluons: int = 10_000, quarks: int = 10_000, *, random_state: Seed = None
) -> LabelledClouds:
    """Return gluon jets and then quark jets, which are the signal, from EnergyFlow (106 MB).

    They are simulated and not aligned. Komiske, Metodiev and Thaler, "Pythia8 Quark and Gluon Jets
    for Energy Flow", 2019; CC BY 4.0.
    """
    table = read_table(fetch("energyflow/QG_jets.npz"))
    is_quark = table["label"].to_numpy() == 1
    description = "simulated gluon and quark jets from EnergyFlow"
    return _choose_jets(table, is_quark, gluons, quarks, random_state, description)


def _choose_jets(
    table: pd.DataFrame,
    is_signal: np.ndarray,
    background: int,
    signal: int,
    random_state: Seed,
    description: str,
) -> LabelledClouds:
    rng = np.random.default_rng(random_state)
    rows = []
    for kind, wanted in ((False, background), (True, signal)):
        pool = np.flatnonzero(is_signal == kind)
        wanted = count(wanted, "signal" if kind else "background", least=0, most=len(pool))
        rows.append((pool if random_state is None else rng.permutation(pool))[:wanted])
    chosen = np.concatenate(rows)
    numbered = table.iloc[chosen].assign(row=table.index[chosen])
    jets = read(numbered, InputOptions(id=["row"]), Requirements()).clouds
    return LabelledClouds(jets, is_signal[chosen], description)


def lhc_olympics() -> pd.DataFrame:
    """Return the LHC Olympics' 1,000,000 QCD dijets and then its 100,000 signal events (74 MB).

    They are simulated at detector level. The columns are those of :func:`dijets`. Kasieczka,
    Nachman and Shih, "R&D Dataset for LHC Olympics 2020 Anomaly Detection Challenge", 2019;
    CC BY 4.0.
    """
    table = read_table(fetch("lhco/events_anomalydetection_v2.features.h5"))
    table = table.sort_values("label", kind="stable")
    jets = [numeric_columns(table, [f"{p}j{j}" for p in ("px", "py", "pz", "m")]) for j in (1, 2)]
    both = np.stack(jets, axis=1)  # (events, jets, [px, py, pz, m])
    pt = np.hypot(both[..., 0], both[..., 1])
    order = np.argsort(-pt, axis=1, kind="stable")
    # Rounding left a few masses slightly negative.
    m1, m2 = np.take_along_axis(np.maximum(both[..., 3], 0), order, axis=1).T
    pt1, pt2 = np.take_along_axis(pt, order, axis=1).T
    energy = np.linalg.norm(both, axis=2).sum(axis=1)
    mjj = invariant_mass(np.column_stack([energy, both[..., :3].sum(axis=1)]))
    signal = table["label"].to_numpy() == 1
    return pd.DataFrame({"m1": m1, "m2": m2, "pt1": pt1, "pt2": pt2, "mjj": mjj, "signal": signal})


def aml_patients(
    folder: PathLike | None = None, *, tube: int = 4, cells: int = 1000, random_state: Seed = 0
) -> LabelledClouds:
    """Return real patients of FlowCAP-II, after arcsinh(x/150) and standardisation.

    By default these are the 20 subjects that Zicheng Hu's CytoDx package keeps, 10 with acute
    myeloid leukaemia, with 500 cells each of tube 4. For all 359, download FR-FCM-ZZYA from
    FlowRepository by hand and give its ``folder``; ``cells`` of each are drawn. Aghaeepour et al.,
    "Critical assessment of automated flow cytometry data analysis techniques", 2013.
    """
    if folder is None:
        if tube != 4:
            raise ValueError("the 20 subjects have only tube 4; give the whole set's folder")
        info, *files = (fetch(name) for name in FILES if name.startswith("aml/"))
    else:
        info, files = _whole_flowcap(Path(folder), count(tube, "tube", most=8))
    clouds = read_clouds(files, transform="none", subsample=cells, random_state=random_state)
    values: Floats = clouds.all_points.copy()
    if folder is not None:
        values[:, [name != "FS Lin" for name in clouds.columns]] /= _RAW_LOG_START
    values = np.arcsinh(values / _COFACTOR)
    Scale.of(values, clouds.all_weights).apply(values, out=values)
    labels = np.array(labels_from_file(info, clouds.names, None)) == "aml"
    patients: Clouds = clouds.with_points(values)
    return LabelledClouds(patients, labels, "FlowCAP-II patients")


def _whole_flowcap(folder: Path, tube: int) -> tuple[Path, list[Path]]:
    found = {path.name.upper(): path for path in folder.rglob("*")}
    if "AML.CSV" not in found:
        raise ValueError(
            f"{folder} has no AML.csv; download FR-FCM-ZZYA from FlowRepository, and put AML.csv "
            "and the files 0001.FCS to 2872.FCS there"
        )
    subjects = read_table(found["AML.CSV"])
    subjects = subjects[numeric_columns(subjects, ["Tube number"])[:, 0] == tube]
    numbers = 8 * (numeric_columns(subjects, ["Individual"])[:, 0].astype(int) - 1) + tube
    names = [f"{number:04}.FCS" for number in numbers]
    return found["AML.CSV"], [found.get(name, folder / name) for name in names]
