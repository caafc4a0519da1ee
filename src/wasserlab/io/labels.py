"""Known answers, for judging a result afterwards. They are read apart from the coordinates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import columns as col
from .options import InputOptions, PathLike
from .tables import FORMATS, open_table

_LABEL_COLUMN = re.compile(r"label|condition|diagnosis|class|signal|status|truth|anomal")
_NORMAL = {"0", "false", "no", "normal", "healthy", "control", "background", "bkg", "qcd"}
_ENDINGS = tuple(ending for endings in FORMATS.values() for ending in endings)


def labels_from_file(
    path: PathLike, names: Sequence[str], column: str | None, options: InputOptions | None = None
) -> list[Any]:
    """Look up each cloud in a table of names and labels; None where it has no label.

    The names are in whichever column matches most of them, with or without a file's ending.
    """
    encoding = (options or InputOptions()).encoding
    table = open_table(Path(path), InputOptions(encoding=encoding))
    label = col.find_column(table, column) if column else label_column(table)
    wanted = [_comparable(name) for name in names]
    keyed = {name: table[name].map(_comparable) for name in table.columns if name != label}
    keys = max(keyed.values(), key=lambda keys: len(set(keys) & set(wanted)), default=None)
    if keys is None or not set(keys) & set(wanted):
        raise ValueError(
            f"no column of {col.source_of(table)} holds the clouds' names, "
            f"which are {col.listing(names, 4)}"
        )
    answers = table[label].groupby(keys)
    if (mixed := answers.nunique().reindex(wanted) > 1).any():
        name = names[int(mixed.argmax())]
        raise ValueError(f"{col.source_of(table)} gives {name!r} several labels; keep one")
    known = answers.first().to_dict()
    return [known.get(name) for name in wanted]


def label_column(table: pd.DataFrame) -> str:
    """The column that its name, or being the second of two, marks as the label."""
    likely = [name for name in table.columns if _LABEL_COLUMN.search(col.key(name))]
    if len(likely) == 1 or table.shape[1] == 2:
        return likely[0] if len(likely) == 1 else table.columns[1]
    raise ValueError(
        f"say with --label which column of {col.source_of(table)} is the label: "
        f"{col.listing(table.columns)}"
    )


def _comparable(value: object) -> str:
    """Make 0004.FCS, 4 and 4.0 equal, and ignore case."""
    text = col.key(value)
    text = next((text.removesuffix(end) for end in _ENDINGS if text.endswith(end)), text)
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", text)


def as_truth(
    labels: Sequence[Any], positive: str | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return which clouds are anomalous, and which have a label at all."""
    words = np.array([_comparable(label) for label in labels])
    known = ~np.isin(words, ["none", "nan", "na", "<na>", "n/a"])
    present = sorted(set(words[known]))
    if positive is not None:
        if _comparable(positive) not in present:
            raise ValueError(f"no label is {positive!r}; the labels are {col.listing(present)}")
        return words == _comparable(positive), known
    if not _NORMAL & set(present):
        raise ValueError(
            f"say with --positive which label marks an anomaly: {col.listing(present)}"
        )
    return known & ~np.isin(words, list(_NORMAL)), known
