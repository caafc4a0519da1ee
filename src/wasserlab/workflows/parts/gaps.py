"""The regions of the target in which the source has no events to reweight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from ..._remarks import Remark, caution
from ...ratios.signed.coverage import Gap
from ..report import Part


def empty_regions(gaps: Sequence[Gap]) -> Part:
    """List the gaps, and caution that no ratio can fill them."""
    heading = "Where the source has no events"
    words = (
        "A weight cannot move events into an empty region. A decision tree looked for boxes where "
        "the source has under a twentieth of the target's share of events."
    )
    numbers = {"gaps": [asdict(gap) for gap in gaps]}
    if not gaps:
        words += " It found none, but it can miss a small or slanted one."
        return Part(heading, [words], numbers=numbers)
    table = pd.DataFrame(
        {
            "region": str(gap),
            "source events": gap.source_events,
            "target events": gap.target_events,
            "share of the target's weight": f"{gap.target_share:.2%}",
            "ignoring signs": f"{gap.absolute_share:.2%}",
        }
        for gap in gaps
    )
    return Part(heading, [words, table], numbers=numbers, remarks=(_caution(gaps),))


def _caution(gaps: Sequence[Gap]) -> Remark:
    where = str(gaps[0])
    if len(gaps) > 1:
        where += f", and in {len(gaps) - 1} more of the regions that the report lists"
    net, absolute = np.sum([(gap.target_share, gap.absolute_share) for gap in gaps], axis=0)
    share = f"{net:.1%} of its weight"
    if absolute > net + 1e-3:
        share += f", or {absolute:.1%} if signs are ignored"
    return caution(
        "gaps",
        f"The source has almost no events to reweight where {where}: "
        f"{sum(gap.source_events for gap in gaps):,} against the target's "
        f"{sum(gap.target_events for gap in gaps):,}, which hold {share}. No weights can fill that.",
    )
