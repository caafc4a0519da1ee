"""What a cut on a scan's score does to the mass spectrum, and the score that leaves it alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from ..._checks import Floats
from ..._remarks import Remarks
from ...anomaly.decorrelate import LEAST_ITEMS, Decorrelator
from ...io.dataset import Dataset
from ...io.names import key, listing
from ...plots.anomalies import spectra
from ..ranking import Ranking
from ..report import Figure, Part
from ..study import Samples

#: The columns that the reader records for jets.
JET_FACTS = ("event", "jet", "mass", "pt")
REFERENCE_FILE = "reference_scores.csv"
_OF_SCORES = ("name", "score", "p_value", "rank", "size", "map_x", "map_y", "decorrelated", "odd")
_CUT = 0.8  # The report's cut keeps the highest fifth.
_MOSTLY = 0.7  # A rank correlation from here up explains half of the variance of the ranks.
_LEAST_FOR_CORRELATION = 20
_OF_JETS = {"mass": "jet mass", "pt": "jet pT"}


@dataclass(frozen=True, eq=False)
class CutVariable:
    """The jet mass or a named column, for each cloud of the input and of any reference."""

    name: str
    label: str
    values: Floats
    reference: Floats | None
    decorrelate: bool

    @classmethod
    def of(cls, inputs: Sequence[Samples], decorrelate: bool | str) -> CutVariable | None:
        """Find what ``decorrelate`` names in the input and the reference; by default, jet mass."""
        asked = decorrelate if isinstance(decorrelate, str) else None
        datasets = [each.dataset for each in inputs]
        own = [_own_column(asked, each) if asked else None for each in inputs]
        name = label = asked or "mass"
        if any(column is not None for column in own):
            if any(column is None for column in own):
                lacking = "input" if own[0] is None else "reference"
                raise ValueError(f"the {lacking} has no column {name!r} with one value a cloud")
            values = [_numbers(c, name, d) for c, d in zip(own, datasets, strict=True)]
            ours = {*_OF_SCORES, *datasets[0].account.members.filter(JET_FACTS)}
            if name in ours:
                name += " (input)"
        elif key(name) in _OF_JETS and all("mass" in d.account.members for d in datasets):
            name, label = key(name), _OF_JETS[key(name)]
            values = [dataset.account.members[name].to_numpy() for dataset in datasets]
        elif asked:
            fault = f"there is no column {asked!r} with one value a cloud to `decorrelate` from"
            if others := [*datasets[0].account.left_out, *inputs[0].sheet]:
                fault += f"; the other columns are {listing(others)}"
            raise ValueError(fault)
        elif decorrelate:
            raise ValueError(
                "`decorrelate` uses the jet mass, which needs `jets=True` and each particle's pT; "
                "for other data name a column, as in `decorrelate='age'`"
            )
        else:
            return None
        if decorrelate and (len(values[-1]) < LEAST_ITEMS or np.ptp(values[-1]) == 0):
            raise ValueError(
                f"`decorrelate` learns from the {'reference' if len(values) > 1 else 'input'}, which "
                f"needs at least {LEAST_ITEMS} clouds that differ in {label}"
            )
        return cls(
            name, label, values[0], values[1] if len(values) > 1 else None, bool(decorrelate)
        )

    def part(self, ranking: Ranking, reference: Dataset) -> Part:
        """Draw the spectrum before and after a cut, and beside the reference under the same cut."""
        values, label, scores = self.values, self.label, ranking.scores
        cuts = {"no cut": values, "cut on the score": values[scores >= np.quantile(scores, _CUT)]}
        words = [
            f"A search looks for a bump in {label}. If the score rises with {label}, a cut on it "
            "removes the low end, and what is left peaks even with no signal. This is called "
            "sculpting. The cut shown keeps the highest fifth of the scores."
        ]
        figures, columns, tables, flat = [], {}, {}, None
        remarks: Remarks = ()
        if self.decorrelate:
            flat, normal, remarks = self._decorrelated(ranking, reference)
            columns["decorrelated"] = flat
            passing = cuts[f"decorrelated > {_CUT}"] = values[flat > _CUT]
            words.append(
                f"The decorrelated score is the score's quantile among clouds of like {label}, so a "
                f"cut at {_CUT} keeps a fifth of the background everywhere."
            )
            if normal is None:
                words.append(
                    "With no reference it was learned on the input itself, where a signal that is "
                    f"common at its {label} raises the bar and partly hides itself."
                )
            else:
                expected = normal[self.name][normal["decorrelated"] > _CUT].to_numpy()
                both = {"reference": expected, "input": passing}
                draw = partial(spectra, both, label, f"Both with decorrelated > {_CUT}")
                figures.append(Figure(draw, "With no signal, the two spectra have one shape."))
                tables[REFERENCE_FILE] = normal
                words.append(
                    "A bump here is no evidence yet. For a p-value, compare the passing clouds of "
                    f"scores.csv with those of {REFERENCE_FILE}, under the same cut. Do not "
                    "compare them with the failing clouds: the reference's own fluctuations are "
                    "printed onto the share that passes."
                )
        table = pd.DataFrame(
            {
                "selection": list(cuts),
                "clouds": [len(kept) for kept in cuts.values()],
                f"median {label}": [np.median(v) if len(v) else np.nan for v in cuts.values()],
            }
        )
        before_and_after = Figure(
            partial(spectra, cuts, label, "Before and after a cut"),
            "A peak that appears only after the cut on the score was made by that cut.",
        )
        return Part(
            f"The spectrum of {label}",
            [" ".join(words), table, [before_and_after, *figures]],
            sentence=self._sentence(scores, flat),
            remarks=remarks,
            columns=columns,
            tables=tables,
        )

    def _decorrelated(
        self, ranking: Ranking, reference: Dataset
    ) -> tuple[Floats, pd.DataFrame | None, Remarks]:
        """Return the flat scores, a table of the reference that they were learned on, and cautions."""
        model, scores, table = Decorrelator(), ranking.scores, None
        if self.reference is None or ranking.comparable is None:
            model.fit(scores, self.values)
        else:
            scores, normal = ranking.comparable
            if len(normal) < LEAST_ITEMS:
                raise ValueError(
                    f"with the SVM, `decorrelate` learns from half of the reference, which must be "
                    f"{LEAST_ITEMS} clouds or more; give more, or pass `method='knn'`"
                )
            mass = self.reference[normal.index]
            members = reference.account.members.loc[normal.index]
            table = members[["name"]].assign(
                score=normal, decorrelated=model.fit_transform(normal, mass)
            )
            table = table.join(members.filter(JET_FACTS)).assign(**{self.name: mass})
        return model.transform(scores, self.values), table, model.cautions(self.values)

    def _sentence(self, scores: Floats, flat: Floats | None) -> str:
        """Say when the score is mostly mass, and what decorrelation left."""
        label, plain, said = self.label, self._correlation(scores), []
        if abs(plain) >= _MOSTLY:
            cure = "; pass `decorrelate=True` for one that does not"
            said.append(
                f"The score is mostly {label} (rank correlation {plain:.2f}), so a cut on it makes "
                f"a false bump in that spectrum{cure if flat is None else ''}."
            )
        if flat is not None:
            source = "the reference" if self.reference is not None else "the input itself"
            text = f"The decorrelated score was made flat in {label} on {source}"
            if not np.isnan(left := self._correlation(flat)):
                text += f"; its rank correlation is {left:z.2f}"
            said.append(f"{text}.")
        return " ".join(said)

    def _correlation(self, scores: Floats) -> float:
        values = self.values
        if len(values) < _LEAST_FOR_CORRELATION or not (np.ptp(values) and np.ptp(scores)):
            return np.nan
        return float(spearmanr(scores, values).statistic)


def spectra_of(inputs: Sequence[Samples], decorrelate: bool | str) -> list[CutVariable]:
    """Return the spectrum to decorrelate from, if any, and for jets always that of their mass."""
    found = filter(None, (CutVariable.of(inputs, each) for each in (decorrelate, False)))
    by_label: dict[str, CutVariable] = {}
    for spectrum in found:
        by_label.setdefault(spectrum.label, spectrum)
    return list(by_label.values())


def _own_column(name: str, known: Samples) -> Any:
    """Return the user's column of this name from the sheet or the input, or None."""
    for table in (known.sheet, known.dataset.points.carried):
        for column in table:
            if key(column) == key(name):
                return table[column]
    return None


def _numbers(column: Any, name: str, dataset: Dataset) -> Floats:
    values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (bad := ~np.isfinite(values)).any():
        lacking = dataset.account.members[bad]
        raise ValueError(
            f"`decorrelate` needs a number in {name!r} for every cloud, and there is none for "
            f"{listing(lacking['name'], 4)} of {lacking['file'].iloc[0]}; fill it in"
        )
    return values
