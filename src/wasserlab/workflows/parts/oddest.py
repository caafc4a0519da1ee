"""The oddest clouds of a scan and the reasons for each, its map, and the distances between all."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...anomaly.discoveries import LEVEL, Discoveries
from ...anomaly.explain import Explanation
from ...clouds import Clouds
from ...parallel import Progress, tracked
from ...plots import explain as plots
from ...plots.anomalies import score_distributions
from ...transport import sliced_distances
from ..ranking import Map, Ranking
from ..report import Figure, Part
from ..study import Samples
from .cells import CellsOfScan

_LISTED, _DRAWN = 10, 3
JET_AXES = ("long axis", "short axis")
_ITEM_WORDS = {
    "cloud": "A cloud is a set of points that belong together, such as one patient's cells or one "
    "jet's particles.",
    "row": "Each row is ranked alone, as a cloud of one point.",
}
_METHOD_WORDS = {
    "knn": "The score is the sliced Wasserstein distance SW₂ from a {item} to its k-th nearest "
    "neighbour, with k = {k}. SW₂ is how far points must move to turn one cloud into the other, "
    "as a root mean square over directions.",
    "svm": "The score is how far a {item} lies outside the boundary of a one-class support vector "
    "machine on the kernel exp(−γ SW₂²), where SW₂ is the sliced Wasserstein distance.",
}


def headline(ranking: Ranking, sample: Samples, *, inconclusive: bool) -> Part:
    """Say how many clouds are odd, and what the p-values mean."""
    found, m = ranking.found, ranking.references
    if inconclusive:
        return Part(sentence="Inconclusive: the ranking may mislead, for the reason given below.")
    if found is None:
        return Part(
            sentence=f"Of {len(ranking.clouds):,} {ranking.item}s, {_highest(ranking, 'row')} With no "
            "reference, each p-value is only a rank within this sample: it is not calibrated, and is no "
            "evidence that anything is anomalous."
        )
    alone = not sample.people.any()
    finding = _of_one(ranking, found, sample) if alone else _of_many(ranking, found, sample)
    references = "references" if m == len(ranking.reference or ()) else "independent references"
    reach = ""
    if found.fewest is None:
        if m < 19:
            reach = ", which is too large to show that anything is odd; 19 references give 1/20"
    elif found.fewest > 1 and not found.odd.any():
        what = "ones" if sample.subjects is None else "subjects"
        reach = f", so fewer than {found.fewest:,} odd {what} cannot be told from chance"
    return Part(
        sentence=f"{finding} The p-values are calibrated against the reference. With {m:,} "
        f"{references} the smallest possible p-value is 1/{m + 1:,}{reach}.",
        columns={"q_value": found.q_values, "odd": found.odd.astype(int)},
    )


def _of_many(ranking: Ranking, found: Discoveries, sample: Samples) -> str:
    count, total = int(found.odd.sum()), f"the {len(ranking.clouds):,} {ranking.item}s"
    rate = f"a false-discovery rate of {found.rate:.0%}"
    if count:
        whose, people = "", sample.people
        if sample.subjects is not None and sample.subjects.name:
            whose = f", from {len(set(people[found.odd])):,} of {people.max() + 1:,} subjects"
        return (
            f"Of {total}, {count:,} {'is' if count == 1 else 'are'} odd{whose} "
            f"(p ≤ {ranking.p_values[found.odd].max():.2g}), at {rate}: on average, no more than "
            f"that share of such a list is normal. {_highest(ranking)}"
        )
    if found.p_value <= LEVEL:
        return (
            f"More of {total} score high than chance explains (p = {found.p_value:.1g}), but none "
            f"can be singled out at {rate}. {_highest(ranking)}"
        )
    return f"None of {total} can be shown to be odd at {rate}. {_highest(ranking)}"


def _of_one(ranking: Ranking, found: Discoveries, sample: Samples) -> str:
    first, m, p = ranking.order[0], ranking.references, f"p = {found.p_value:.2g}"
    name = ranking.clouds.names[first]
    if sample.subjects is not None and sample.subjects.name:
        name = sample.subjects[first]
    if found.odd.any():
        finding = f"“{name}” is unlike the reference ({p})."
    elif ranking.p_values[first] <= 1 / m:
        finding = (
            f"“{name}” is odder than all references, but so is 1 normal case in {m + 1:,} ({p})."
        )
    else:
        return f"There is no evidence that “{name}” is unlike the reference ({p})."
    how = ranking.explain(first).in_words()
    return f"{finding} It lies {_how_far(ranking)}: {how}."


def _highest(ranking: Ranking, row: str = "Row") -> str:
    name = ranking.clouds.names[ranking.order[0]]
    who = f"{row} {name}" if ranking.item == "row" else f"“{name}”"
    return f"{who} scores highest, {_how_far(ranking)}."


def _how_far(ranking: Ranking) -> str:
    times = ranking.relative_distances[ranking.order[0]]
    words = f"{times:,.1f}" if times < 1000 else "over 1,000"
    return f"at {words} times the usual distance from its neighbours"


def oddest(
    ranking: Ranking, labels: list[Any] | None, cells: CellsOfScan | None, progress: Progress
) -> Part:
    """List the oddest clouds with the reasons, and draw the first few."""
    listed = ranking.order[:_LISTED]
    reasons = [ranking.explain(i) for i in tracked(listed, len(listed), "Reasons", progress)]
    table = ranking.table().head(_LISTED)[["rank", "name", "score", "p_value"]]
    if labels is not None:
        table["label"] = [labels[i] for i in listed]
    table["how it differs from its neighbours"] = [each.in_words() for each in reasons]
    if cells is not None and cells.marked:
        table["marked cells"] = [str(cells.marked.get(i, "–")) for i in listed]
    table["strongest direction"] = [each.direction_in_words() for each in reasons]
    table["nearest"] = [each.neighbours[0].name for each in reasons]
    item = ranking.item
    how = (
        f"{_ITEM_WORDS[item]} "
        f"{_METHOD_WORDS[ranking.settings['method']].format(item=item, **ranking.settings)} To see "
        f"why a {item} is odd, it is compared with its {ranking.neighbours.shape[1]} nearest "
        f"{'neighbours' if ranking.reference is None else f'reference {item}s'} one coordinate at a "
        "time. The strongest direction is the mix of coordinates along which it differs most."
    )
    if item == "cloud":
        how += (
            " Each coordinate is measured against its own noise, which is how far ordinary clouds lie "
            "from their neighbours in it, and the percentages share out what exceeds that noise."
        )
    if ranking.clouds.columns == JET_AXES:
        how += " Each jet is centred and turned so that its principal axis is the long axis."
    if ranking.reference is None:
        table = table.rename(columns={"p_value": "p_value (a rank)"})
    return Part(
        f"The oddest {item}s, and why",
        [how, table, *(_figures(why, item) for why in reasons[:_DRAWN])],
        remarks=ranking.remarks,
        close_up=partial(_reasons_for, ranking),
    )


def _reasons_for(ranking: Ranking, cloud: int) -> Part:
    return Part(blocks=[_figures(ranking.explain(cloud), ranking.item)])


def _figures(why: Explanation, item: str) -> list[Figure]:
    in_normal_scores = why.cloud.recipe and why.cloud.recipe.scores
    if len(why.columns) == 2 and not in_normal_scores:
        coordinates = Figure(
            partial(plots.beside, why.cloud, why.neighbours[0], why.columns, item),
            f"The circled {item}, beside its nearest neighbour.",
        )
    else:
        coordinates = Figure(
            partial(plots.shares, why.shares, why.columns, why.cloud.name),
            f"Which coordinates set the circled {item} apart from its nearest neighbours.",
        )
    label = why.direction_in_words()
    if in_normal_scores:
        label += "\n(normal scores)"
    direction = Figure(
        partial(plots.along, why.cloud, why.neighbours, why.direction, label, item),
        f"The circled {item} and its neighbours, along the direction where they differ most.",
    )
    return [coordinates, direction]


def overview(ranking: Ranking, layout: Map | None, circled: int | None = None) -> Part:
    """Show the map and the scores' histogram."""
    item = ranking.item
    scores = Figure(
        partial(score_distributions, ranking.scores, show_legend=False),
        f"The histogram of all scores. The odd {item}s are on the right.",
    )
    if layout is None:
        return Part("All scores", [f"There are too few {item}s for a map.", [scores]])
    words = f"On the t-SNE map, near points are similar {item}s; larger distances mean nothing."
    if len(layout.members) < len(ranking.clouds):
        words += (
            f" It shows {len(layout.members):,} {item}s: the highest scores and a random sample."
        )
    if ranking.reference is not None:
        words += f" Grey crosses are reference {item}s."
    draw = partial(
        plots.ranked_map,
        layout.positions,
        ranking.scores[layout.members],
        [ranking.clouds.names[i] for i in layout.members],
        layout.reference_positions,
        None if circled is None else int(np.searchsorted(layout.members, circled)),
        item,
    )
    guide = (
        f"Each dot is one {item}, darker the odder it is, and crosses are the reference. Similar "
        f"{item}s lie close together. Click a dot to see why it is odd."
    )
    figures = [Figure(draw, guide, is_map=True), scores]
    return Part(
        "The map and all scores", [words, figures], close_up=partial(overview, ranking, layout)
    )


def distances(
    ranking: Ranking,
    inputs: list[Samples],
    slices: int | None,
    n_jobs: int | None,
    progress: Progress,
) -> Part:
    """Tabulate SW₂ between all clouds in the order of their files, the reference's last."""
    clouds, names = ranking.clouds, list(ranking.clouds.names)
    if ranking.reference is not None:
        clouds = Clouds.concatenate([clouds, ranking.reference])
        names += [
            f"reference/{name}" if name in names else name for name in ranking.reference.names
        ]
    matrix = sliced_distances(
        clouds, slices=slices, random_state=ranking.seed, n_jobs=n_jobs, progress=progress
    )
    places = np.concatenate([each.dataset.points.members["place"] for each in inputs])
    order = np.lexsort((places, np.arange(len(clouds)) >= len(ranking.clouds)))
    table = pd.DataFrame(matrix, pd.Index(names, name="SW2 between"), names).iloc[order, order]
    return Part(tables={"distances.csv": table.reset_index()})
