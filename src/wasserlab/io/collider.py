"""ROOT trees through uproot, and Les Houches event files through pylhe."""

from __future__ import annotations

import re
import warnings
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats
from ..jets import invariant_mass
from .columns import list_column
from .limits import check_points
from .padded import only_one

_NUMBER = r"(bool|float|double|u?int\d+_t)"
_READABLE = re.compile(rf"{_NUMBER}(\[\d*\])?|(std::vector|ROOT::VecOps::RVec)<{_NUMBER}>")
_CHARGED_LEPTONS = (11, 13, 15)


def read_root(path: Path, name: str | None, wanted: Callable[[str], bool]) -> pd.DataFrame:
    """Read the ``wanted`` branches that hold a number, or a list of numbers, for each entry."""
    import awkward as ak
    import uproot

    # An open file, because uproot would read a colon or "://" in a name as an address.
    with path.open("rb") as stream, uproot.open(stream) as file:
        trees = file.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "ROOT::RNTuple"])
        tree = file[only_one(name, list(dict.fromkeys(trees)), "trees")]
        check_points(tree.num_entries)
        branches = {
            branch.name: branch
            for branch in tree.values(recursive=True)
            if _READABLE.fullmatch(branch.typename.replace("std::u", "u").replace("std::i", "i"))
            and not branch.name.endswith((".fBits", ".fUniqueID"))
        }
        columns: dict[str, Any] = {}
        for column in filter(wanted, branches):
            values = branches[column].array()
            columns[column] = (
                ak.to_numpy(values)
                if values.ndim == 1
                else list_column(ak.to_numpy(ak.flatten(values)), ak.to_numpy(ak.num(values)))
            )
        table = pd.DataFrame(columns, index=pd.RangeIndex(tree.num_entries))
    table.attrs["all_columns"] = list(branches)
    return table


def read_lhe(path: Path) -> pd.DataFrame:
    """Read one event a row: its signed weight, summaries, and lists of its outgoing particles."""
    table, particles = _parse_lhe(path)
    sizes = table["multiplicity"].to_numpy()
    owner = np.repeat(np.arange(len(table)), sizes)
    energy, px, py, pz, mass, pid = particles.T
    pt = np.hypot(px, py)
    table["ht"] = np.bincount(owner, pt, len(table))
    lepton = np.isin(np.abs(pid), _CHARGED_LEPTONS)
    if lepton.any():
        parts = [np.bincount(owner, part * lepton, len(table)) for part in (energy, px, py, pz)]
        system = np.column_stack(parts).astype(np.float64)
        system[system[:, 0] == 0] = np.nan
        table["m_leptons"] = invariant_mass(system)
        table["pt_leptons"] = np.hypot(system[:, 1], system[:, 2])
        table["y_leptons"] = np.arctanh(system[:, 3] / system[:, 0])
    # From the mass, because near the beam the file's digits do not tell E from |pz|.
    mt = np.hypot(pt, mass)
    y = np.arcsinh(np.divide(pz, mt, out=np.zeros_like(pz), where=mt > 0))
    lists = {"pt": pt, "y": y, "phi": np.arctan2(py, px), "E": energy, "px": px, "py": py, "pz": pz}
    for column, values in {**lists, "pid": pid.astype(np.int64)}.items():
        table[column] = list_column(values, sizes)
    return table


def _parse_lhe(path: Path) -> tuple[pd.DataFrame, Floats]:
    """Return the events, and their outgoing particles end to end, each event's by falling pT."""
    import pylhe

    events, particles = [], array("d")
    with warnings.catch_warnings():
        # At a broken tag pylhe stops and only warns, which would pass a part off as the whole.
        warnings.filterwarnings("error", "Parse Error", RuntimeWarning)
        try:
            for event in pylhe.LHEFile.fromfile(path, with_attributes=False).events:
                final = [p for p in event.particles if p.status == 1]
                info = event.eventinfo
                events.append((info.weight, info.pid, info.scale, len(final)))
                for p in sorted(final, key=lambda p: -(p.px**2 + p.py**2)):
                    particles.extend((p.e, p.px, p.py, p.pz, p.m, p.id))
                check_points(len(particles) // 6)
        except RuntimeWarning as error:
            raise ValueError(f"it is truncated or damaged ({error}); copy it again") from None
    if not particles:
        raise ValueError("it holds no events with outgoing particles")
    table = pd.DataFrame(events, columns=["weight", "process", "scale", "multiplicity"])
    return table, np.array(particles).reshape(-1, 6)
