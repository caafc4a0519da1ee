"""How well a scan's ranking agrees with known answers. They take no part in the scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._checks import Floats, Ints
from ...anomaly.evaluation import Evaluation, auc_interval, evaluate
from ...io.names import listing
from ...io.options import PathLike
from ...io.sheet import Sheet, as_truth, label_column, labels_in
from ...plots import anomalies as plots
from ..options import ScanOptions
from ..ranking import Ranking
from ..report import Figure, Part
from ..study import Samples, Study


@dataclass(frozen=True)
class LabelSource:
    """The ``column`` of labels, if any. It is in the ``sheet`` at ``path``, or else in the input."""

    column: str | None
    path: PathLike | None
    sheet: Sheet | None

    @classmethod
    def open(cls, asked: ScanOptions, study: Study) -> LabelSource:
        """Find the labels in their own file, in the sample sheet, or else leave them to the input."""
        column, path = asked.label, asked.label_file
        if asked.positive is not None and column is None and path is None:
            raise ValueError("`positive` needs labels; give `label` or `label_file`")
        if path is None and column and study.has(column):
            path = study.path
        if path is None:
            return cls(column, None, None)
        sheet = Sheet.open(path, study.encoding)
        return cls(label_column(sheet, column), path, sheet)

    @property
    def roles(self) -> dict[str, str]:
        """The part that the column plays, which keeps it from being a coordinate."""
        return {self.column: "label"} if self.column else {}

    @property
    def carried(self) -> list[str]:
        """The columns that must come from the input itself."""
        return [] if self.sheet else list(self.roles)

    def read(self, sample: Samples, study: Study, positive: str | None) -> Labels | None:
        """Look up the label of each cloud."""
        dataset, options = sample.dataset, sample.dataset.recipe.options
        if not self.column:
            return None
        if self.sheet is None:
            values = dataset.points.carried[self.column].tolist()
        elif self.path is study.path:
            values = sample.sheet[self.column].tolist()
        else:
            own = [*dataset.account.columns, *dataset.account.left_out] if options.rows else []
            values = labels_in(self.sheet, self.column, dataset.sheet_names, options.id, own)
        origin = f"{self.path}, {self.column}" if self.path else self.column
        events = dataset.account.members.get("event")
        return Labels(origin, values, *as_truth(values, positive), events, sample.people)


@dataclass(frozen=True, eq=False)
class Labels:
    """Each cloud's label, whether that is ``anomalous``, and whether it is ``known`` at all.

    If the clouds are jets of ``events``, the labels are the events', and so is the judgement.
    """

    origin: str
    values: list[Any]
    anomalous: NDArray[np.bool_]
    known: NDArray[np.bool_]
    events: pd.Series | None
    people: Ints

    def evaluate(self, ranking: Ranking) -> Evaluation | None:
        """Judge the ranking; None if the labels are all of one kind."""
        truth = self._highest(self.anomalous)
        if truth.all() or not truth.any():
            return None
        # Where sizes were matched, the ranking is not quite that of the scores.
        by_rank = ranking.settings.get("sizes") == "matched"
        oddness = -ranking.order.argsort() if by_rank else ranking.scores
        return evaluate(self._highest(oddness), truth)

    def part(self, ranking: Ranking, decorrelated: Floats | None) -> Part:
        """Give the AUC and F1, and draw the ROC curve."""
        heading, inputs = "Against the labels", {"Labels": self.origin}
        if (result := self.evaluate(ranking)) is None:
            verdict = "The labels are all of one kind, so there is no ROC curve."
            return Part(heading, [verdict], sentence=verdict, inputs=inputs)
        scores, truth = self._highest(ranking.scores), self._highest(self.anomalous)
        items, total, how = f"{ranking.item}s", len(self.values), ""
        if self.events is not None:
            items, total = "events", self.events.nunique()
            how = " and with each event ranked by its odder jet"
        low, high = auc_interval(result.auc, *self._independent())
        verdict = (
            f"Against the labels{how}, AUC = {result.auc:.3f} (95% interval {low:.3f} to "
            f"{high:.3f}) and F1 = {result.f1:.2f}."
        )
        results = {"score": result}
        if decorrelated is not None:
            results["decorrelated"] = evaluate(self._highest(decorrelated), truth)
            verdict += f" The decorrelated score has AUC = {results['decorrelated'].auc:.3f}."
        if not self.known.all():
            verdict += f" Only {len(truth):,} of the {total:,} {items} have a label."
        kinds = {str(self.values[i]) for i in np.flatnonzero(self.anomalous & self.known)}
        if len(kinds) > 1:
            verdict += (
                f" All of {listing(sorted(kinds))} counted as anomalous; `positive` picks one."
            )
        words = (
            f"The labels took no part in the scores. Of {len(truth):,} labelled {items}, "
            f"{truth.sum():,} are anomalous; F1 is the share of anomalies among that many of the "
            "highest scores. The ROC curve shows the share of anomalies found against the share of "
            f"normal {items} flagged, as the threshold moves. AUC is the area under it: 1 is "
            "perfect, and guessing gets 0.5."
        )
        kinds_of_label = "normal", "anomalous"
        figures = [
            Figure(
                partial(plots.roc, results, show_legend=len(results) > 1),
                "The nearer the curve comes to the top left, the better the scores find the labels.",
            ),
            Figure(
                partial(
                    plots.score_distributions, scores, truth, kinds_of_label, "Scores by label"
                ),
                "The less the two histograms overlap, the better the scores separate the labels.",
            ),
        ]
        facts = {"AUC": result.auc, "F1": result.f1}
        return Part(heading, [words, facts, figures], sentence=verdict, inputs=inputs)

    def _independent(self) -> list[int]:
        """Count the anomalous and the normal people."""
        return [
            len(set(self.people[self.known & kind])) for kind in (self.anomalous, ~self.anomalous)
        ]

    def _highest(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the value of each labelled cloud, or the highest in each labelled event."""
        if self.events is None:
            return values[self.known]
        events = pd.factorize(self.events)[0]
        return pd.Series(values[self.known]).groupby(events[self.known]).max().to_numpy()
