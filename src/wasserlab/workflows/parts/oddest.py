"""The oddest clouds of a scan and the reasons for each, its map, and the distances between all."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...clouds import Clouds
from ...parallel import Progress, tracked
from ...plots import explain as plots
from ...plots.anomalies import score_distributions
from ...transport import sliced_distances
from ..explain import Explanation
from ..ranking import Map, Ranking
from ..report import Figure, Part
from ..study import Samples
from .cells import CellsOfScan

_LISTED, _DRAWN = 10, 3
JET_AXES = ("long axis", "short axis")
_METHOD_WORDS = {
    "knn": "The score is the sliced Wasserstein distance SW₂ from a cloud to its k-th nearest "
    "neighbour, with k = {k}. SW₂ is how far points must move to turn one cloud into the other, "
    "as a root mean square over directions.",
    "svm": "The score is how far a cloud lies outside the boundary of a one-class support vector "
    "machine on the kernel exp(−γ SW₂²), where SW₂ is the sliced Wasserstein distance.",
}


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
    if cells is not None:
        table["marked cells"] = [cells.of(i) and str(cells.of(i)) for i in listed]
    table["strongest direction"] = [each.direction_in_words() for each in reasons]
    table["nearest"] = [each.neighbours[0].name for each in reasons]
    how = (
        "A cloud is a set of points that belong together, such as one patient's cells or one "
        "jet's particles. "
        f"{_METHOD_WORDS[ranking.settings['method']].format(**ranking.settings)} To see why a "
        f"cloud is odd, it is compared with its {ranking.neighbours.shape[1]} nearest "
        f"{'neighbours' if ranking.reference is None else 'reference clouds'} one coordinate at a "
        "time; the percentages are each coordinate's share of the squared distance found that way. "
        "The strongest direction is the mix of coordinates along which it differs most."
    )
    if ranking.clouds.columns == JET_AXES:
        how += " Each jet is centred and turned so that its principal axis is the long axis."
    if ranking.reference is None:
        table = table.rename(columns={"p_value": "p_value (a rank)"})
    return Part(
        "The oddest clouds, and why",
        [how, table, *map(_figures, reasons[:_DRAWN])],
        sentence=_summary(ranking),
        remarks=ranking.cautions,
        close_up=partial(_reasons_for, ranking),
    )


def _summary(ranking: Ranking) -> str:
    """Say the result, and what its p-values mean."""
    n, first = len(ranking.clouds), ranking.order[0]
    top = f"Of {n:,} clouds, “{ranking.clouds.names[first]}” scores highest."
    if ranking.reference is None:
        return (
            f"{top} With no reference, each p-value is only a rank within this sample: it is not "
            "calibrated, and is no evidence that anything is anomalous."
        )
    m = ranking.references
    references = "references" if m == len(ranking.reference) else "independent references"
    floor = f"With {m:,} {references} the smallest possible p-value is 1/{m + 1:,}."
    if n == 1:
        name, p = ranking.clouds.names[0], ranking.p_values[0]
        return f"Against the reference, “{name}” has p = {p:.2g}. {floor}"
    lowest = int(np.isclose(ranking.p_values, 1 / (m + 1)).sum())
    return (
        f"{top} The p-values are calibrated against the reference. {floor} "
        f"Of the {n:,} clouds, {lowest:,} "
        f"{'has' if lowest == 1 else 'have'} it, where chance alone gives {n / (m + 1):,.1f} on average."
    )


def _reasons_for(ranking: Ranking, cloud: int) -> Part:
    return Part(blocks=[_figures(ranking.explain(cloud))])


def _figures(why: Explanation) -> list[Figure]:
    if len(why.columns) == 2 and not why.in_normal_scores:
        coordinates = Figure(
            partial(plots.beside, why.cloud, why.neighbours[0], why.columns),
            "The circled cloud, beside its nearest neighbour.",
        )
    else:
        coordinates = Figure(
            partial(plots.shares, why.shares, why.columns, why.cloud.name),
            "Which coordinates set the circled cloud apart from its nearest neighbours.",
        )
    label = why.direction_in_words()
    if why.in_normal_scores:
        label += "\n(normal scores)"
    direction = Figure(
        partial(plots.along, why.cloud, why.neighbours, why.direction, label),
        "The circled cloud and its neighbours, along the direction where they differ most.",
    )
    return [coordinates, direction]


def overview(ranking: Ranking, layout: Map | None, circled: int | None = None) -> Part:
    """Show the map and the scores' histogram."""
    scores = Figure(
        partial(score_distributions, ranking.scores, show_legend=False),
        "The histogram of all scores. The odd clouds are on the right.",
    )
    if layout is None:
        return Part("All scores", ["There are too few clouds for a map.", [scores]])
    words = "On the t-SNE map, near points are similar clouds; larger distances mean nothing."
    if len(layout.members) < len(ranking.clouds):
        words += (
            f" It shows {len(layout.members):,} clouds: the highest scores and a random sample."
        )
    if ranking.reference is not None:
        words += " Grey crosses are reference clouds."
    draw = partial(
        plots.ranked_map,
        layout.positions,
        ranking.scores[layout.members],
        [ranking.clouds.names[i] for i in layout.members],
        layout.reference_positions,
        None if circled is None else int(np.searchsorted(layout.members, circled)),
    )
    guide = (
        "Each dot is one cloud, darker the odder it is, and crosses are the reference. Similar "
        "clouds lie close together. Click a dot to see why it is odd."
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
