"""Where a two-sample test found the samples to differ: in words, as numbers and as figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd

from ..._remarks import objects
from ..._significance import EVIDENCE_Z, HINT_Z
from ...clouds import Clouds
from ...plots import findings as plots
from ...plots.axes import Axis
from ...ratios import TwoSampleResult
from ...ratios.views.finding import Finding
from ...ratios.views.moments import summaries
from ...ratios.views.total import TOTAL
from ..prediction import Prediction
from ..report import Figure, Part

_MOST_DRAWN = 4
SPECTRUM_GUIDE = (
    "A histogram shows the data against the reference's prediction, with their ratio below. The "
    "blue band is the prediction's error, with any declared uncertainties. A triangle points to a "
    "ratio beyond the panel, or to events where none are predicted."
)
_MAP_GUIDE = (
    "A map is red where the data have more events than predicted, and blue where they have fewer. "
    "Its dots are events of the data."
)
_REGION_GUIDE = (
    "A region is shaded or outlined, and its events beyond an axis count in the end bin. Its limits "
    "were chosen to make the difference large, so its counts overstate it; only Z allows for that "
    "choice."
)


def has_lead(result: TwoSampleResult) -> bool:
    """Whether there is at least a hint. Below that, any place or event that we named would be noise."""
    return round(result.z, 1) >= HINT_Z


def in_units(found: Sequence[Finding], axes: Mapping[str, Axis]) -> list[Finding]:
    """Return the findings in the units of the user's file."""
    return [each.in_units({name: axis.in_units for name, axis in axes.items()}) for each in found]


def as_json(found: Sequence[Finding]) -> list[dict[str, Any]]:
    """Return each finding's sentence and numbers, for result.json."""
    return [{"sentence": str(each)} | asdict(each) for each in found]


def _figure(
    found: Finding, drawn: Prediction, axes: Mapping[str, Axis], pulls: Mapping[str, float] | None
) -> Figure:
    """Draw one finding. It and the rows are on the scale that was tested."""
    if isinstance(drawn.data.members, Clouds):
        (name,) = found.columns
        place, axis = (
            list(axes).index(name),
            replace(axes[name], label=f"each one's mean of {name}"),
        )
        if found.kind == "spread":
            place, axis = len(axes) + place, Axis(f"each one's spread of {name}, as tested")
        drawn = drawn.mapped(lambda clouds: pd.DataFrame({name: summaries(clouds)[:, place]}))
        axes = {name: axis}
    given = drawn.reference.members, drawn.data.members, axes, partial(drawn.spectrum, pulls=pulls)
    return Figure(partial(plots.finding, found, *given), " ".join(_guides(found, drawn)))


def findings(result: TwoSampleResult, drawn: Prediction, axes: Mapping[str, Axis]) -> Part:
    """Say the strongest finding beside the verdict, and list and draw them all."""
    said = [] if objects(result.remarks) else in_units(result.findings, axes)
    numbers = {"findings": as_json(said)}
    sure = result.verdict in ("evidence", "strong evidence")
    doubt = "Any place, cell or event that is named here is only a lead, to be tested on new data."
    if not said:
        sentence = _without_a_place(result, drawn) if sure else doubt
        return _side_by_side(result, drawn, axes, sentence if has_lead(result) else "", numbers)
    words, table = [], pd.DataFrame({"what differs": map(str, said)})
    if result.verdict != "inconclusive":  # Otherwise no Z may be quoted.
        words.append(
            "Each Z allows for all the columns and ranges that were searched. It judges one simple "
            "difference alone, so it can be far below the test's Z, which draws on all at once."
        )
        table["Z"] = [round(each.z, 1) for each in said]
    shown = result.findings[:_MOST_DRAWN]
    guides = dict.fromkeys(text for each in shown for text in _guides(each, drawn))
    return Part(
        "Where they differ" if sure else "Where they may differ",
        [
            table,
            " ".join([*words, *guides]),
            [_figure(each, drawn, axes, result.pulls) for each in shown],
        ],
        sentence=f"The clearest difference: {said[0]}."
        if sure
        else f"The best lead: {said[0]}. {doubt}",
        highlights=[f"{'Also' if sure else 'Another lead'}: {each}." for each in said[1:]],
        numbers=numbers,
    )


def _without_a_place(result: TwoSampleResult, drawn: Prediction) -> str:
    if any(view.name == TOTAL.name and round(view.z, 1) >= EVIDENCE_Z for view in result.views):
        seen, usual = drawn.data.weights.sum(), drawn.reference.weights.sum()
        return f"The number of events differs: {seen:,.6g} against {usual:,.6g}."
    return "The difference could not be traced to particular columns or ranges."


def _guides(found: Finding, drawn: Prediction) -> list[str]:
    events = len(drawn.reference.weights) + len(drawn.data.weights)
    if len(found.columns) == 1 and events <= plots.MOST_SINGLY:
        return ["Each dot is one member of the reference or of the data."]
    is_map = len(found.columns) > 1 and found.kind != "residual"
    guides = [_MAP_GUIDE if is_map else SPECTRUM_GUIDE]
    if found.limits:
        guides.append(_REGION_GUIDE)
    if len(found.limits) > 2:
        guides.append(
            "Only events within its limits in the columns beyond the map's two are drawn."
        )
    return guides


def _side_by_side(
    result: TwoSampleResult,
    drawn: Prediction,
    axes: Mapping[str, Axis],
    sentence: str,
    numbers: Mapping[str, Any],
) -> Part:
    """With no finding to choose the columns, draw all of them if they are few."""
    if isinstance(drawn.data.members, Clouds) or len(axes) > _MOST_DRAWN:
        return Part(sentence=sentence, numbers=numbers)
    both = pd.concat([drawn.reference.members, drawn.data.members])
    histogram = partial(drawn.spectrum, pulls=result.pulls)
    each = [
        Figure(partial(plots.column, name, both, axis, histogram), SPECTRUM_GUIDE)
        for name, axis in axes.items()
    ]
    return Part("The samples side by side", [SPECTRUM_GUIDE, each], sentence, numbers=numbers)
