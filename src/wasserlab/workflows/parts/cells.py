"""The cells that make each odd sample of a scan odd."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ...anomaly.cells import LEAST_CELLS, LEAST_SHARE, MarkedCells, OddCells
from ...parallel import Progress, tracked
from ...plots.cytometry import telling_drawings
from ..inputs import axes_of
from ..ranking import Ranking
from ..report import Figure, Part
from ..study import Samples

_AT_MOST, _DRAWN = 30, 3
_NEXT_TO_NONE = 0.005  # A smaller share is printed as 0%.
_COLUMNS = ["name", "event", "score", "marked"]
_GUIDE = (
    "Grey cells are normal. A cell is marked where the circled sample has far more cells than is "
    "normal. The columns are those that set the marked cells apart most."
)


class CellsOfScan:
    """The cells of the odd samples, which are ``marked`` by each sample's place in the ranking's clouds.

    Normal cells are the reference's. Without one they come from the half of the samples that score
    lowest, less the other tubes of odd people. An ill patient's nearest neighbours are often ill too.
    """

    def __init__(self, ranking: Ranking, inputs: list[Samples], progress: Progress) -> None:
        self.ranking, self.dataset = ranking, inputs[0].dataset
        self._people = inputs[-1].people
        self._markers: dict[Any, OddCells | None] = {}
        self.marked: dict[int, MarkedCells] = {}
        odd = ranking.striking[:_AT_MOST]
        for index in tracked(odd, len(odd), "Cells", progress):
            if (cells := self.of(index)) and (self._is_odd(index) or cells.share >= LEAST_SHARE):
                self.marked[index] = cells

    def of(self, sample: int | str) -> MarkedCells | None:
        """Mark any sample's cells; None if it has too few, or too few people are normal.

        The sample is given by its name, or by its position in the ranking's ``clouds``.
        """
        index = self.ranking.clouds.names.index(sample) if isinstance(sample, str) else sample
        if index in self.marked:
            return self.marked[index]
        cloud = self.ranking.clouds[index]
        marker = self._marker(index) if len(cloud) >= LEAST_CELLS else None
        return marker.mark(cloud) if marker else None

    def close_up(self, index: int) -> Part:
        """Say which cells of one sample are marked, and draw them."""
        name = self.ranking.clouds.names[index]
        late = index in self.ranking.striking[_AT_MOST:]
        if (cells := self.of(index) if late else self.marked.get(index)) is None:
            return Part(highlights=[f"No cells are marked in “{name}”."])
        drawings = telling_drawings(cells, axes_of(self.dataset), name, "normal")
        figures = [Figure(draw, _GUIDE) for draw in drawings]
        line = f"Marked in “{name}”: {cells}."
        if self._is_inconclusive(index, cells):
            line = f"Inconclusive in “{name}”: {cells}. They may all be normal cells."
        return Part(blocks=[figures], highlights=[line])

    def part(self) -> Part:
        """Explain the marks, and show those of the oddest samples."""
        normal = (
            "the half of the samples that score lowest"
            if self.ranking.reference is None
            else "the reference"
        )
        words = (
            "Cells are marked only in samples that are odd, or that lie far from their neighbours. "
            f"A cell is marked if it lies where its sample has far more cells than {normal}, whether "
            "because a population is new or because it has grown. The threshold is set so that about "
            "nine in ten normal people have under 0.3% marked. The interval shows how much the "
            "share could change with other normal people. The words say in which columns "
            "the marked cells differ most from all normal cells. A sample that is shifted as a "
            "whole, as by staining, can have most of its cells marked."
        )
        shown = [self.close_up(index) for index in list(self.marked)[:_DRAWN]]
        lines = [line for each in shown for line in each.highlights]
        if more := list(self.marked.items())[_DRAWN:]:
            unsure = sum(self._is_inconclusive(index, cells) for index, cells in more)
            doubt = f" ({unsure} inconclusive)" if unsure else ""
            lines.append(f"Cells are marked in {len(more)} more{doubt}; scores.csv has the shares.")
        rows = {i: (cells.share, *cells.interval) for i, cells in self.marked.items()}
        shares = pd.DataFrame(rows, ["marked_share", "marked_low", "marked_high"], dtype=float).T
        return Part(
            "Which cells",
            [words, *(block for each in shown for block in (*each.highlights, each.figures))]
            if shown
            else [words, "No cells were marked."],
            highlights=lines,
            tables={"cells.csv": self.table()},
            columns=dict(shares.items()),
            close_up=self.close_up,
        )

    def table(self) -> pd.DataFrame:
        """Return the score of each cell of the odd samples, with its row in its file from 0."""
        offsets, parts = self.dataset.clouds.offsets, []
        for i, cells in self.marked.items():
            events = self.dataset.points.rows[offsets[i] : offsets[i + 1]]
            values = self.ranking.clouds.names[i], events, cells.scores.round(3), cells.marked * 1
            parts.append(pd.DataFrame(dict(zip(_COLUMNS, values, strict=True))))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)

    def _is_odd(self, index: int) -> bool:
        """Whether the test against a reference lists this sample."""
        return self.ranking.found is not None and bool(self.ranking.found.odd[index])

    def _is_inconclusive(self, index: int, cells: MarkedCells) -> bool:
        """Whether nothing but the threshold's own error may have marked these cells."""
        return not self._is_odd(index) and cells.interval[0] < _NEXT_TO_NONE

    def _marker(self, index: int) -> OddCells | None:
        """Learn from the normal samples, less any of this sample's own person."""
        ranking, people = self.ranking, self._people
        if ranking.reference is None:
            pool, normal, own = ranking.clouds, ranking.order[len(people) // 2 :], people[index]
            normal = normal[~np.isin(people[normal], people[ranking.striking])]
        else:
            pool, normal = ranking.reference, np.arange(len(people))
            own = people[ranking.twins[index]] if index in ranking.twins else None
        left_out = own if own in people[normal] else None
        if left_out not in self._markers:
            normal, self._markers[left_out] = normal[people[normal] != left_out], None
            if len(set(people[normal])) > 1:
                marker = OddCells(random_state=ranking.seed)
                self._markers[left_out] = marker.fit(pool[normal], subjects=people[normal])
        return self._markers[left_out]
