"""The cells that the data have more of than the reference, and those that they have fewer of."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...anomaly.excess import EXCESS, GROUPS, HALVINGS, Excess, excess_cells
from ...plots import cytometry as plots
from ...plots.axes import Axis
from ..report import Figure, Part
from ..study import Samples


def find_excess(inputs: Sequence[Samples], seed: int) -> tuple[Excess, Excess] | None:
    """Return the excess of the reference and that of the data; None if there are too few people."""
    return excess_cells(
        [each.dataset.clouds for each in inputs],
        [each.subjects for each in inputs],
        [each.batches for each in inputs],
        seed,
    )


def excess(found: tuple[Excess, Excess] | None, axes: list[Axis]) -> list[Part]:
    """Say and show each whose effect is beyond its interval, the clearer first."""
    if found is None:
        return []
    lack, more = found
    people = more.people.rename(columns={"share": "excess_share"})
    people = people.assign(lack_share=lack.people["share"]).sort_values(["group", "person"])
    files = Part(
        numbers={"excess": more.numbers, "lack": lack.numbers}, tables={"people.csv": people}
    )
    clear = [each for each in found if each.numbers["auc_interval"][0] > 0.5]
    clear.sort(key=lambda each: -each.numbers["auc"])
    none = Part(highlights=["No kind of cell is clearly more or less common in the data."])
    return [files, *([_of_one_group(each, axes) for each in clear] or [none])]


def _of_one_group(found: Excess, axes: list[Axis]) -> Part:
    more, fewer = GROUPS[found.richer], GROUPS[1 - found.richer]

    def quoted(key: str, digits: int = 1) -> str:
        low, high = found.numbers[f"{key}_interval"]
        return f"{found.numbers[key]:.{digits}%} ({low:.{digits}%} to {high:.{digits}%})"

    words = (
        f"Marked are the {more}'s cells that lie where its density is at least {EXCESS:g} times "
        f"the {fewer}'s: {found.cells}. On average a person in the {fewer} has "
        f"{quoted(f'{fewer}_share')} of their cells there. As an effect size, the share is larger "
        f"in the {more} for {quoted('auc', 0)} of all pairs of one person from each group, where 50% "
        f"means no effect. The people were halved {HALVINGS} times, and each half was measured in "
        "a region that the other chose, so a population that only one person has is not marked. "
        "The file people.csv has each person's share."
    )
    if found.people["batch"].nunique() > 1:
        words += " Cells and people are compared within their batches."
    shares = (found.people["share"][found.people["group"] == g].to_numpy() for g in GROUPS)
    guide = (
        f"Grey cells are the {fewer}'s. A cell of the {more} is marked where those are far fewer."
    )
    drawings = plots.telling_drawings(found.cells, axes, f"the {more}", fewer)
    people = Figure(
        partial(plots.shares_by_group, *shares),
        "Each person's share of cells in the marked region, which was chosen on other people.",
    )
    heading = f"Which cells the data have {'more' if found.richer else 'fewer'} of"
    blocks = [words, [Figure(draw, guide) for draw in drawings], [people]]
    return Part(heading, blocks, highlights=[f"{heading}: in the {more}, {found.cells}."])
