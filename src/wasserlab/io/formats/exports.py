"""A cytometer's values in an ordinary table, known by the names of their columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..names import COMPENSATED, MASS_CHANNEL, channel_of
from ..table import Table

_FLOWJO_COLUMN = re.compile(r".+ :: .*|(FJ)?Comp-.+-[AHW]|<.+-[AHW]>|[FS]SC-[AHW]")
# Instruments write FSC-A, SS Log or FL1-H, and R and databases turn these into FSC.A or ss_log.
_MEASURE = r"[-._ ]+([AHW]|Area|Height|Width|Lin|Log|INT|PEAK)"
_CHANNEL = re.compile(rf"[FS]SC({_MEASURE})*|([FS]S|FL\d\d?)({_MEASURE})+", re.IGNORECASE)


def are_channels(names: Sequence[str]) -> bool:
    """Whether columns are named as a cytometer's channels are.

    FlowJo's names are unmistakable. Of the shorter ones, one alone may mean something else.
    """
    channels = [name for name in names if _CHANNEL.fullmatch(name) or MASS_CHANNEL.match(name)]
    return len(channels) > 1 or any(map(_FLOWJO_COLUMN.fullmatch, names))


def as_export(table: Table) -> Table:
    """Describe the columns as an FCS file would describe its channels."""
    names = table.names
    return replace(
        table,
        markers={name: stain for name in names if (stain := name.partition("::")[2].strip())},
        compensated=frozenset(name for name in names if COMPENSATED.match(channel_of(name))),
    )
