"""What the spread between samples goes with, and whether batches could explain the result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._remarks import caution, objection
from ...anomaly.spread import PERMUTATIONS, as_measurement, spread_table
from ...clouds import Clouds
from ...io.names import listing, words_of
from ...plots.cytometry import coloured_map
from ...plots.style import PALETTE
from ..ranking import Map, Ranking
from ..report import Figure, Part
from ..study import Samples

_BATCH_WORDS = {"batch", "run", "plate", "date", "site", "instrument", "cytometer", "operator"}
_COLOURED_MAPS = 4


def analyse_sheet(
    groups: Sequence[Clouds], inputs: Sequence[Samples], seed: int, n_jobs: int | None
) -> pd.DataFrame | None:
    """Return the share of the spread that goes with each column of the sheet, if any varies."""
    if (sheet := _whole_sheet(inputs)).empty:
        return None
    subject: Any = getattr(inputs[0].subjects, "name", None)
    batch: Any = getattr(inputs[0].batches, "name", None)
    table = spread_table(groups, sheet, subject, batch, seed, n_jobs)
    return table if len(table) else None


def spread(table: pd.DataFrame | None, figures: Sequence[Figure] = ()) -> Part:
    """Explain and show the table of :func:`analyse_sheet`."""
    if table is None:
        return Part()
    words = (
        "The spread is the mean squared distance between samples. For each column of the sheet, the "
        "table gives the share of it that lies between that column's groups, or along its numbers. "
        f"The p-value is from {PERMUTATIONS} shuffles of the column, which keep each subject's "
        "samples together if subjects were named. Columns that go together, such as a batch that "
        "holds mostly patients, are credited with the same spread."
    )
    shown = pd.DataFrame(
        {
            "column": table["column"],
            "share of the spread": table["share"].map("{:.1%}".format),
            "95% interval": list(
                map("{:.1%} to {:.1%}".format, table["share_low"], table["share_high"])
            ),
            "share by chance": table["share_by_chance"].map("{:.1%}".format),
            "p-value": table["p_value"],
        }
    )
    return Part(
        "What the spread between samples goes with",
        [words, shown, list(figures)],
        numbers={"spread": table.to_dict("records")},
    )


def coloured_maps(
    table: pd.DataFrame | None, inputs: Sequence[Samples], ranking: Ranking, layout: Map | None
) -> list[Figure]:
    """Colour a scan's map by each of the first few columns that the table lists."""
    if table is None or layout is None:
        return []
    names = [*ranking.clouds.names, *(ranking.reference.names if ranking.reference else ())]
    shown = [*layout.members, *(len(ranking.clouds) + i for i in layout.reference_members)]
    positions, figures = np.vstack([layout.positions, layout.reference_positions]), []
    guide = "If the colours part on the map, this column of the sheet goes with how samples differ."
    for name, column in _whole_sheet(inputs).reindex(columns=table["column"]).iloc[shown].items():
        numbers = as_measurement(column)
        if numbers is not None or 1 < column.nunique(dropna=False) <= len(PALETTE):
            values = column.fillna("no value") if numbers is None else numbers.astype(np.float64)
            draw = partial(coloured_map, positions, [names[i] for i in shown], values, str(name))
            figures.append(Figure(draw, guide))
    return figures[:_COLOURED_MAPS]


def batches_in_a_scan(
    table: pd.DataFrame | None, inputs: Sequence[Samples], ranking: Ranking
) -> Part:
    """Object if a sample may be odd for its batch alone, since the scores do not allow for that."""
    own, normal = inputs[0].batches, inputs[-1].batches
    if own is None or normal is None:
        return undeclared_batches(table)
    share = _significant_shares(table, 0.05).get(str(own.name))
    if ranking.found is None:
        text = (
            f"Batches go with {share or 0:.0%} of the spread between samples. Check whether the "
            "oddest samples share a batch."
        )
        return Part(remarks=(caution("batch-effect", text),) if share else ())
    # With few references in its batch, a sample's neighbours lie in other batches. The p-values
    # allow for that only if the batch is as common in the reference as in the input.
    counts = own.value_counts()
    references = normal.value_counts().reindex(counts.index, fill_value=0)
    few = references <= (3 * ranking.settings["k"] if share else 0)
    rarer = references / len(normal) < 2 / 3 * counts / len(own)
    thin = sorted(set(counts.index[few & rarer]) & set(own[ranking.found.odd]))
    text = (
        f"The reference has too few samples from the batches {listing(thin)}, so "
        "samples from them may score high for their batch alone. Add normal samples from those "
        "batches; or if you know that batches make no difference, leave out `batch`."
    )
    return Part(remarks=(objection("new-batch", text),) if thin else ())


def undeclared_batches(table: pd.DataFrame | None) -> Part:
    """Name the sheet's columns that are called like a batch, and go with the spread."""
    remarks = tuple(
        caution(
            "undeclared-batch",
            f"The sheet's column {name!r} goes with {share:.0%} of the spread between samples, and "
            f"was not allowed for. If it names batches, pass `batch={name!r}`.",
        )
        for name, share in _significant_shares(table, 0.05).items()
        if _BATCH_WORDS.intersection(words_of(name))
    )
    return Part(remarks=remarks)


def _significant_shares(table: pd.DataFrame | None, level: float) -> dict[str, float]:
    if table is None:
        return {}
    return dict(table.loc[table["p_value"] <= level, ["column", "share"]].to_numpy())


def _whole_sheet(inputs: Sequence[Samples]) -> pd.DataFrame:
    return pd.concat([each.sheet for each in inputs], ignore_index=True)
