"""Les Houches event files.

They are not read as XML, since generators put run cards, logs and random seeds around the events as
they are. Only the events and the names of their weights have to be well formed.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import IO

import numpy as np
import pandas as pd

from ..._checks import Floats
from ..._remarks import caution
from ...jets import invariant_mass
from ..limits import check_points
from ..names import numbered
from ..table import Table, list_column

_CHARGED_LEPTONS = (11, 13, 15)
_CHUNK_BYTES, _MOST_BYTES_TO_AN_EVENT = 8 * 10**6, 64 * 10**6
_COMMENT = re.compile(r"<!--.*?-->|<!--.*", re.DOTALL)
_EVENT = re.compile(r"<event(?:\s[^<>]*)?>")
_END_OF_INIT = re.compile(r"</init\s*>")
_ID = r"""\s(?:[^<>]*?\s)??(?:id|name)\s*=\s*["']?((?<=["'])[^"'<>]*|[^\s"'<>]+)[^<>]*>"""
_DECLARED, _WEIGHT = re.compile(f"<weight(?:info)?{_ID}"), re.compile(f"<wgt{_ID}([^<]*)")
_WEIGHTS = re.compile(r"<weights(?:\s[^<>]*)?>([^<]*)")
_UNCLOSED = caution(
    "unclosed", "it has no closing tag, so it may have been cut off after an event."
)


@dataclass
class _File:
    """Reading the ``events`` also finds the weights' ``declared`` ids, and if the file is ``closed``."""

    stream: IO[bytes]
    declared: list[str] = field(default_factory=list)
    closed: bool = False

    def events(self) -> Iterator[str]:
        """Yield the text of each event. Files that were joined end to end are read as one."""
        self.stream.seek(0)
        rest, started, number = "", False, 0
        while chunk := self.stream.read(_CHUNK_BYTES):
            *blocks, rest = (rest + chunk.decode("latin-1")).split("</event>")
            if len(rest) > _MOST_BYTES_TO_AN_EVENT:
                raise ValueError(
                    f"no event ends within {_MOST_BYTES_TO_AN_EVENT // 10**6} MB of it"
                )
            for block in blocks:
                *header, body = _END_OF_INIT.split(block)
                if header:
                    if started:
                        _refuse_unfinished(header[0].partition("<LesHouchesEvents")[0], number)
                    started, self.declared = True, _DECLARED.findall("".join(header))
                if not started:
                    continue
                number += 1
                _, *events = _EVENT.split(_COMMENT.sub("", body))
                if len(events) != 1:
                    raise ValueError(
                        f"event {number:,} is not well-formed: one of its tags is broken"
                    )
                yield events[0]
        self.closed = "</LesHouchesEvents" in rest
        if started:
            _refuse_unfinished(_END_OF_INIT.split(rest)[-1], number)


def _refuse_unfinished(text: str, finished: int) -> None:
    if _EVENT.search(text.partition("</LesHouchesEvents")[0]):
        raise ValueError(f"it is truncated in event {finished + 1:,}; delete that event")


def read_lhe(stream: IO[bytes]) -> Table:
    """Read one event a row: its signed weight, summaries, and lists of its outgoing particles.

    Each further weight, such as a scale variation with the id 1001, is a column ``weight_1001``.
    """
    file = _File(stream)
    table, particles = _parse(file)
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
    plain = Table.of(table, native_weight="weight", remarks=[] if file.closed else [_UNCLOSED])
    ids = list(_weights_in(next(file.events()), file.declared))
    further = cache(lambda: _further_weights(file, ids))  # There may be a thousand.
    return replace(
        plain,
        names=(*plain.names, *ids),
        load=lambda name: plain.load(name) if name in table else further()[name],
    )


def _further_weights(file: _File, names: list[str]) -> pd.DataFrame:
    values = array("d")
    for event in file.events():
        found = _weights_in(event, file.declared)
        values.extend(_number(found.get(name, "")) for name in names)
        check_points(len(values) // 6)
    return pd.DataFrame(np.array(values).reshape(-1, len(names)), columns=names)


def _weights_in(event: str, declared: list[str]) -> dict[str, str]:
    """Return an event's <wgt id="…"> values, or its <weights> in the order of the header's ids."""
    listed = _WEIGHTS.search(event)
    pairs = _WEIGHT.findall(event)
    if listed and not pairs:
        pairs = list(zip(declared, listed[1].split(), strict=False))
    names = numbered(f"weight_{name.strip()}" for name, _ in pairs)
    return dict(zip(names, (text for _, text in pairs), strict=True))


def _number(text: str) -> float:
    """Fortran may write 1.0D+02, and 1.0-102 if the exponent has three digits."""
    try:
        return float(text)
    except ValueError:
        parts = re.fullmatch(
            r"([-+]?\d*\.\d+|[-+]?\d+\.?)(?:[dD]|(?=[-+]))([-+]?\d+)", text.strip()
        )
        return float(f"{parts[1]}e{parts[2]}") if parts else np.nan


def _parse(file: _File) -> tuple[pd.DataFrame, Floats]:
    """Return the events, and their outgoing particles end to end, each event's by falling pT."""
    events, particles = [], array("d")
    for number, text in enumerate(file.events(), 1):
        lines = (line.split() for line in text.partition("<")[0].splitlines())
        head, *rows = [line for line in lines if line and line[0][0] != "#"] or [[]]
        size = int(head[0]) if len(head) >= 6 and head[0].isdecimal() else -1
        if sum(len(row) >= 13 for row in rows[:size]) != size:
            raise ValueError(
                f"event {number:,} is damaged: it needs a line of 6 numbers, "
                "and then a line of 13 for each particle"
            )
        final = [
            [_number(row[j]) for j in (9, 6, 7, 8, 10, 0)] for row in rows[:size] if row[1] == "1"
        ]
        if np.isnan(sum(map(sum, final))):
            raise ValueError(f"event {number:,} is damaged: a particle's momentum is no number")
        events.append((_number(head[2]), _number(head[1]), _number(head[3]), len(final)))
        for particle in sorted(final, key=lambda p: -(p[1] ** 2 + p[2] ** 2)):
            particles.extend(particle)
        check_points(len(particles) // 6)
    if not particles:
        raise ValueError("it holds no <init> block followed by events with outgoing particles")
    table = pd.DataFrame(events, columns=["weight", "process", "scale", "multiplicity"])
    if table["process"].notna().all():
        table["process"] = table["process"].astype(np.int64)
    return table, np.array(particles).reshape(-1, 6)
