"""Undo spillover: the light of one dye that reaches the detectors of the others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from .._checks import Floats
from .._remarks import caution, note
from .formats import open_table
from .names import listing, raw_channel
from .options import InputOptions, PathLike
from .recipe import Spillover
from .table import Table

_MOST_SPILL = 5  # Beyond this, percentages have probably been mixed with fractions.
_CURE = "give another as `spillover`, or pass `compensate=False` to take the values as stored"
_NO_SPILL = (
    "the compensation matrix is the identity, so it changed nothing, here and perhaps in other "
    "files. If their values are not compensated already, give the real matrix as `spillover`."
)


def compensated(table: Table, matrix: Spillover | None = None) -> Table:
    """Apply a spillover matrix, or the file's own, unless its channels are compensated already."""
    if table.compensated:
        return table
    if matrix is None:
        channels, spill = _own_matrix(table)
    else:
        channels, spill = [table.find(name) for name in matrix.channels], np.array(matrix.rows)
    if np.linalg.matrix_rank(spill) < len(spill):
        raise ValueError(f"{table.source}: the compensation matrix cannot be inverted; {_CURE}")
    which = "each file's own" if matrix is None else "the given"
    # Each detector sees the true intensities times the spillover matrix.
    true = np.linalg.solve(spill.T, table.numbers(channels, allow_missing=True).T)
    columns = {name: pd.Series(x, table.rows) for name, x in zip(channels, true, strict=True)}
    remarks = [note("compensated", f"Compensated with {which} matrix: {listing(channels)}.")]
    if np.array_equal(spill, np.eye(len(spill))):
        remarks.append(caution("identity-matrix", _NO_SPILL))
    return replace(
        table,
        load=lambda name: columns[name] if name in columns else table.load(name),
        compensated=frozenset(channels),
        remarks=[*table.remarks, *remarks],
    )


def compensated_if_it_has_a_matrix(table: Table) -> Table:
    """Apply the file's own matrix, if it has one that there is a reason to apply."""
    if table.spillover is None or table.compensated:
        return table
    if _names_no_channels(table.spillover[1]):
        # In FCS 3.0 such a matrix records the compensation that was done during acquisition.
        remark = note(
            "unnamed-matrix",
            f"The matrix {table.spillover[0]} names no channels, and was not applied. "
            "To apply one, give `spillover`.",
        )
    elif np.array_equal(spill := _own_matrix(table)[1], np.eye(len(spill))):
        remark = note(
            "identity-matrix", "A compensation matrix is the identity, so it changed nothing."
        )
    else:
        return compensated(table)
    return replace(table, remarks=[*table.remarks, remark])


def read_spillover(path: PathLike, options: InputOptions) -> Spillover:
    """Read a square table of channels, in fractions or percent, with or without row names."""
    with open_table(
        path, InputOptions(encoding=options.encoding, decimal=options.decimal), text=None
    ) as table:
        cells = table.frame()
    if len(cells.columns) == len(cells) + 1:
        cells = cells.set_index(cells.columns[0]).rename(index=raw_channel)
    cells = cells.rename(columns=raw_channel)
    if set(cells.index) == set(cells.columns):
        cells = cells.reindex(cells.columns)
    # No entry reaches a thousand, so a comma can only be the decimal mark.
    numbers = cells.replace({"%": "", ",": "."}, regex=True).apply(pd.to_numeric, errors="coerce")
    spill = _as_fractions(numbers.to_numpy(np.float64))
    if fault := _fault(spill, list(cells.columns)):
        raise ValueError(
            f"{path} is not a spillover matrix: {fault}. It needs a header of channels, one row of "
            "numbers for each in the same order, and either fractions with 1 along the diagonal or "
            "percentages with 100"
        )
    return Spillover(tuple(cells.columns), tuple(map(tuple, spill.tolist())))


def _fault(spill: Floats, channels: list[str]) -> str:
    if spill.shape[0] != spill.shape[1]:
        return f"it has {spill.shape[0]} rows and {spill.shape[1]} columns"
    faults = {
        "is not a number": np.isnan(spill),
        "is on the diagonal, but unlike 1 or 100": np.diag(~np.isclose(np.diag(spill), 1)),
        f"is over {_MOST_SPILL} times the diagonal": np.abs(spill) > _MOST_SPILL,
    }
    for fault, at in faults.items():
        for row, column in np.argwhere(at)[:1]:
            return f"the entry in row {row + 1} under {channels[column]!r} {fault}"
    return ""


def _as_fractions(spill: Floats) -> Floats:
    return spill / 100 if np.allclose(np.diag(spill), 100) else spill


def _size_and_fields(text: str) -> tuple[int, list[str]]:
    size, *fields = (field.strip() for field in text.rstrip(", ").split(","))
    return int(size) if size.isdecimal() else 0, fields


def _names_no_channels(text: str) -> bool:
    n, fields = _size_and_fields(text)
    return len(fields) == n * n


def _own_matrix(table: Table) -> tuple[list[str], Floats]:
    if table.spillover is None:
        raise ValueError(
            f"{table.source}: it has no compensation matrix ($SPILLOVER, SPILL or $COMP of an FCS "
            "file); give one as `spillover`, or leave out `compensate` if that has been done"
        )
    keyword, text = table.spillover
    n, fields = _size_and_fields(text)
    if _names_no_channels(text):
        raise ValueError(
            f"{table.source}: its matrix {keyword} names no channels, and instruments differ in "
            "what such a matrix means; give the matrix as `spillover`"
        )
    by_number = {str(j): name for j, name in enumerate(table.names, 1)}
    channels = [name if name in table.names else by_number.get(name, name) for name in fields[:n]]
    spill = pd.to_numeric(np.array(fields[n:]), errors="coerce").astype(np.float64)
    fits = n and len(spill) == n * n and np.isfinite(spill).all()
    if not fits or not all(map(table.matches, channels)):
        raise ValueError(
            f"{table.source}: its matrix {keyword} does not match its channels; {_CURE}"
        )
    return [table.find(name) for name in channels], _as_fractions(spill.reshape(n, n))
