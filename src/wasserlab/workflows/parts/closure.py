"""Whether a reweighted source looks like its target, where it cannot, and its new weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from ..._checks import Floats
from ..._remarks import Remark, Remarks, caution, objects
from ..._significance import EVIDENCE_Z
from ...plots import two_sample as plots
from ...plots.axes import Axis
from ...plots.clouds import histograms
from ...plots.findings import column
from ...ratios import TwoSampleResult, closure, effective_size
from ...ratios.signed.coverage import Gap
from ..held_out import HeldOut
from ..prediction import WeightedEvents
from ..report import Figure, Part
from .findings import findings
from .two_sample import TOYS_GUIDE, numbers

_DRAWN = 6
_NAMES = ("target", "reweighted", "source")


def verdict(held: HeldOut, gaps: Sequence[Gap], target: WeightedEvents) -> Part:
    """Say whether the reweighting closes."""
    after = held.after
    return Part(
        sentence=_summary(held.before, after, gaps),
        numbers={
            "p_value": after.p_value,
            "z": after.z,
            "closes": after.p_value > 0.05 and not gaps and not objects(after.remarks),
            "target_events": len(target.weights),
            "held_out": {"source": len(held.old.weights), "target": len(held.target.weights)},
        },
    )


def _summary(before: TwoSampleResult, after: TwoSampleResult, gaps: Sequence[Gap]) -> str:
    if objects(after.remarks):
        return "Inconclusive: whether the reweighting closes cannot be judged. See the caution."
    if after.p_value > 0.05 and gaps:
        words = (
            "The source has gaps, although the test cannot tell it from the target once reweighted"
        )
    elif after.p_value > 0.05:
        words = "The reweighting closes: the test cannot tell the reweighted source from the target"
    elif round(after.z, 1) < EVIDENCE_Z:
        words = "The reweighting may not close: a small difference seems to remain"
    else:
        words = (
            "The reweighting does not close: the reweighted source still differs from the target"
        )
    bound = "≤" if after.p_value == after.resolution else "="
    return (
        f"{words} (p {bound} {after.p_value:.2g} from {len(after.toys):,} toys). On held-out events, "
        f"Z goes from {before.z:z.1f} before to {after.z:z.1f} after."
    )


def where_it_fails(held: HeldOut, axes: Mapping[str, Axis]) -> Part:
    """Say and draw where the reweighted source still differs from the target."""
    if not held.after.findings or objects(held.after.remarks):
        return Part(numbers={"findings": []})
    found = findings(held.after, held.predicted_by(held.new), axes)
    words = (
        "The data here are the held-out half of the target. The reference, which says what is "
        "expected, is that of the reweighted source. Its ratio was learned from half of the events. "
        "So a difference may be that fit's noise, which the weights in weights.csv need not share."
    )
    return replace(found, blocks=[words, *found.blocks])


def in_all_columns(held: HeldOut) -> Part:
    """Show the two-sample test of the target against the source, with its old and new weights."""
    method = (
        "A classifier learns the ratio of the target's density to the source's, and each source "
        "event's weight is multiplied by it. A fit follows the noise of its own events, which would "
        "flatter it. So closure is judged on a random half of each sample, with a ratio that was "
        "learned from the other half alone."
    )
    test = (
        "The two-sample test asks whether the target differs from the source in any way, in all "
        "columns together. Its p-value is the share of toys, pretend samples with no difference, that "
        "look at least as different, and Z is the same in standard deviations. The ratio's own "
        "noise counts as a difference, so even a good fit can fail, most of all on large samples."
    )
    both = {"before": held.before, "after": held.after}
    figures = []
    for when, each in both.items():
        z = "inconclusive" if objects(held.after.remarks) else f"Z = {each.z:z.1f}"
        figures.append(
            Figure(partial(plots.verdict, each, f"{when.capitalize()}: {z}"), TOYS_GUIDE)
        )
    return Part(
        "Closure in all columns together",
        [method, test, figures],
        numbers={when: numbers(each) for when, each in both.items()},
        remarks=held.after.cautions,
    )


def in_each_column(held: HeldOut, axes: Mapping[str, Axis]) -> Part:
    """Compare the histograms of each column, and draw those that differed most."""
    target = held.target
    chi2 = {
        name: {
            when: closure(
                x[name], target.members[name], source_weight=w, target_weight=target.weights
            ).chi2_per_bin
            for when, (x, w) in (("before", held.old), ("after", held.new))
        }
        for name in axes
    }
    table = pd.DataFrame(
        [(name, *each.values()) for name, each in chi2.items()],
        columns=["column", "χ² per bin before", "χ² per bin after"],
    )
    words = (
        "Each column of the held-out events is cut into up to 20 bins of about equal counts. χ² per "
        "bin is the mean squared difference between the samples over its error, which is near 1 when "
        "they agree. In the figures, each lower panel divides by the reweighted source, whose error "
        "is the blue band."
    )
    both = pd.concat([held.old.members, target.members])
    figures = [
        Figure(
            partial(column, name, both, axes[name], held.spectrum, names=_NAMES),
            "The reweighted source should follow the target.",
        )
        for name in sorted(chi2, key=lambda name: -max(chi2[name].values()))[:_DRAWN]
    ]
    blocks = [words, table.round(2), figures]
    return Part("Closure in each column", blocks, numbers={"chi2_per_bin": chi2})


def new_weights(table: pd.DataFrame, old: Floats, method: str) -> Part:
    """Describe the ``table`` of weights.csv, and caution if the total weight moved."""
    ratio, new = table["ratio"].to_numpy(), table["weight"].to_numpy()
    facts = {
        "Ratio, lowest and highest": [ratio.min(), ratio.max()],
        "Events with a negative ratio": int(np.sum(ratio < 0)),
        "Total weight before and after": [old.sum(), new.sum()],
    }
    edges, title = plots.bin_edges(ratio), "The learned ratio"
    draw = partial(histograms, {"source": ratio}, edges, "ratio", title, show_legend=False)
    figure = Figure(draw, "The factors by which the source's weights were multiplied.")
    change, noise = new.sum() / old.sum() - 1, np.linalg.norm(new - old) / old.sum()
    remarks: Remarks = ()
    if abs(change) > max(0.02, 3 * noise):
        text = (
            f"The new weights change the source's total by {change:+.1%}, where the exact ratio for "
            "this source would keep it. A closure test compares shapes only."
        )
        remarks = (caution("total-weight", text),)
    return Part(
        "The weights",
        [method, facts, [figure]],
        sentence=f"The source was worth {effective_size(old):,.0f} unweighted events, and is now "
        f"worth {effective_size(new):,.0f}.",
        remarks=remarks,
        numbers={
            "source_events": len(old),
            "total_weight": {"before": old.sum(), "after": new.sum()},
        },
        tables={"weights.csv": table},
    )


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
    return Part(heading, [words, table], numbers=numbers, remarks=(_caution_of(gaps),))


def _caution_of(gaps: Sequence[Gap]) -> Remark:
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
