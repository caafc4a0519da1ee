"""Flow cytometry files, FCS 2.0 to 3.1, through FlowIO.

Spidlen et al., "Data File Standard for Flow Cytometry, version FCS 3.1", 2010.
"""

from __future__ import annotations

import re
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import Floats
from .columns import key, listing
from .limits import check_points


def read_fcs(path: Path, *, compensate: bool = False) -> pd.DataFrame:
    """Return a file's first data set, one cell a row, with gain and log amplification undone.

    Columns take the channels' names. ``attrs["markers"]`` maps those to their markers, and a
    marker, or its first word, finds its channel too.
    """
    data = _open(path, only_text=True)
    check_points(data.event_count)
    bits = {data.text.get(f"p{j}b", "").strip() for j in data.channels}
    if data.data_type.upper() == "I" and bits == {"24"}:
        data.events = _three_byte_integers(path, data)
    elif data.data_type.upper() == "I" and not bits <= {"8", "16", "32"}:
        raise ValueError(
            f"it holds integers of {listing(sorted(bits))} bits, which FlowIO cannot read; "
            "export it again as floating-point FCS or as CSV"
        )
    else:
        data = _open(path, only_text=False)
    if len(data.events) != data.event_count * data.channel_count:
        raise ValueError(
            f"$TOT promises {data.event_count:,} events, but it holds "
            f"{len(data.events) / data.channel_count:,.0f}; export it again"
        )
    names = [name.strip() for name in data.pnn_labels]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"two channels are called {listing(repeated)}; rename one")
    events = data.as_array(preprocess=True)
    notes = []
    if int(data.text.get("nextdata", 0)):
        notes.append("Of several data sets in a file, the first was read.")
    if compensate:
        channels, spill = _spillover(data.text, names)
        # Each detector sees the true intensities times the spillover matrix.
        events[:, channels] = np.linalg.solve(spill.T, events[:, channels].T).T
        notes.append(f"Compensated with the file's matrix: {listing(names[j] for j in channels)}.")
    table = pd.DataFrame(events, columns=names, copy=False)
    markers = {n: m.strip() for n, m in zip(names, data.pns_labels, strict=True) if m.strip()}
    table.attrs.update(notes=notes, markers=markers, aliases=_aliases(markers))
    return table


def count_events(path: Path) -> int:
    """The number of cells that a file's header promises."""
    return int(_open(path, only_text=True).event_count)


def _open(path: Path, *, only_text: bool) -> flowio.FlowData:
    with path.open("rb") as file, warnings.catch_warnings():
        if file.read(3) != b"FCS":
            raise ValueError("it does not begin as an FCS file does")
        # Coulter instruments put the end offset one byte too far. The count is checked instead.
        warnings.filterwarnings("ignore", "FCS file .* reported incorrect data offset")
        try:
            return flowio.FlowData(
                file, ignore_offset_error=True, nextdata_offset=0, only_text=only_text
            )
        except (flowio.exceptions.FCSParsingError, EOFError, KeyError, ValueError) as error:
            raise ValueError(f"it is truncated or damaged ({error}); copy it again") from None


def _three_byte_integers(path: Path, data: flowio.FlowData) -> NDArray[np.int64]:
    """Unpack the values of Cytek's older instruments, for which FlowIO returns nothing."""
    start = data.header["data_start"] or int(data.text["begindata"])
    stop = data.header["data_stop"] or int(data.text["enddata"])
    rows = (stop - start + 1) // (3 * data.channel_count)
    raw = np.fromfile(path, np.uint8, rows * data.channel_count * 3, offset=start)
    places = [1, 2**8, 2**16] if data.text["byteord"].startswith("1") else [2**16, 2**8, 1]
    # Bits above a channel's range are the instrument's own flags.
    ranges = 2 ** np.ceil(np.log2(data.pnr_values)).astype(np.int64)
    return (raw.reshape(rows, -1, 3) @ places % ranges).ravel()


def _aliases(markers: dict[str, str]) -> dict[str, list[str]]:
    whole, first_word = defaultdict(list), defaultdict(list)
    for name, marker in markers.items():
        whole[key(marker)].append(name)
        first_word[re.split(r"[-_ ]", key(marker))[0]].append(name)
    return {**first_word, **whole}


def _spillover(text: dict[str, str], names: list[str]) -> tuple[list[int], Floats]:
    stored = text.get("spillover") or text.get("spill")
    if stored is None:
        raise ValueError(
            "it has no compensation matrix ($SPILLOVER or SPILL); drop --compensate "
            "if the instrument has already compensated"
        )
    size, *fields = (field.strip() for field in stored.split(","))
    n = int(size)
    if len(fields) != n + n * n or not set(fields[:n]) <= set(names):
        raise ValueError("its compensation matrix does not match its channels; export it again")
    spill = np.array(fields[n:], dtype=np.float64).reshape(n, n)
    if np.linalg.matrix_rank(spill) < n:
        raise ValueError("its compensation matrix cannot be inverted; drop --compensate")
    return [names.index(name) for name in fields[:n]], spill
