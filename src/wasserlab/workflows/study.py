"""Who and what each sample is: the sample sheet, subjects and batches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .._checks import Ints
from .._remarks import caution
from ..clouds import Clouds
from ..io.account import look_alikes
from ..io.dataset import Dataset
from ..io.files import paths_of
from ..io.names import listing
from ..io.options import PathLike, Source
from ..io.sheet import Sheet
from .options import StudyOptions
from .report import Part

_DISTINCTIVE_POINTS = 20  # Smaller clouds of discrete values can be equal by chance.


@dataclass(frozen=True, eq=False)
class Samples:
    """One input, and what is known of each member: its row of the ``sheet``, subject and batch."""

    dataset: Dataset
    sheet: pd.DataFrame
    subjects: pd.Series | None
    batches: pd.Series | None

    @property
    def people(self) -> Ints:
        """Each member's person, numbered from 0. With no subjects, each is a person."""
        alone = np.arange(len(self.sheet))
        return alone if self.subjects is None else pd.factorize(self.subjects)[0]

    def match_sizes(self, asked: bool | None) -> bool | None:
        """A jet's number of particles is part of what it is, and no accident of sampling."""
        return False if asked is None and self.dataset.kind == "particles" else asked


@dataclass(frozen=True)
class Study:
    """The options that describe a study. Subject and batch are in the sheet, or else the input."""

    path: PathLike | None
    sheet: Sheet | None
    subject: str | None
    batch: str | None
    encoding: str

    @classmethod
    def open(cls, asked: StudyOptions, encoding: str) -> Study:
        """Read the sample sheet, if there is one."""
        sheet = None if asked.samples is None else Sheet.open(asked.samples, encoding)
        return cls(asked.samples, sheet, asked.subject, asked.batch, encoding)

    @property
    def roles(self) -> dict[str, str]:
        """The part that each named column plays, which keeps it from being a coordinate."""
        return {name: role for role in ("subject", "batch") if (name := getattr(self, role))}

    def has(self, column: str) -> bool:
        """Whether the sheet has this column."""
        return self.sheet is not None and bool(self.sheet.table.matches(column))

    @property
    def carried(self) -> list[str]:
        """The columns that must come from the input itself."""
        names = [name for name in self.roles if not self.has(name)]
        if names and self.sheet is not None:
            self.sheet.table.find(names[0])  # This raises, and lists the sheet's columns.
        return names

    def describe(
        self, inputs: Sequence[tuple[Source, Dataset]], *, by_event: bool = True
    ) -> list[Samples]:
        """Look up the members of each input.

        If no subject is named, and ``by_event`` is true, clustered jets have their event as one.
        """
        datasets = [dataset for _, dataset in inputs]
        sheets = [dataset.points.carried[self.carried] for dataset in datasets]
        if self.sheet is not None:
            joined = self._joined(self.sheet, inputs)
            ends = np.cumsum([len(each) for each in sheets])
            sheets = [
                joined[end - len(s) : end].reset_index(drop=True)
                for s, end in zip(sheets, ends, strict=True)
            ]
        described = []
        for number, (sheet, dataset) in enumerate(zip(sheets, datasets, strict=True)):
            subjects, members = self._column(self.subject, sheet, dataset), dataset.points.members
            if subjects is None and by_event and "event" in members:
                # Each input numbers its events anew.
                subjects = (f"{number}/" + members["event"]).rename(None)
            batches = self._column(self.batch, sheet, dataset)
            described.append(Samples(dataset, sheet, subjects, batches))
        return described

    def _joined(self, sheet: Sheet, inputs: Sequence[tuple[Source, Dataset]]) -> pd.DataFrame:
        if any(dataset.kind == "events" for _, dataset in inputs):
            raise ValueError(
                "`samples` describes clouds, and these are rows; give folders, or an `id`"
            )
        named = [(source, name) for source, d in inputs for name in d.sheet_names]
        times = Counter(name for _, d in inputs for name in set(d.sheet_names))
        # A name that occurs in both inputs is told apart by its folder or file: healthy/tube1.
        names = [n if times[n] == 1 else f"{_holder(source)}/{n}" for source, n in named]
        rows, keys = sheet.join(names, ids=inputs[0][1].recipe.options.id)
        for fault, wrong in (
            ("no row", [0]),
            ("more than one row", range(2, len(sheet.table.rows) + 1)),
        ):
            if at := [name for name, found in zip(names, rows, strict=True) if len(found) in wrong]:
                raise ValueError(
                    f"{sheet.table.source} has {fault} for {listing(sorted(at))}; give each sample one"
                )
        keys = [
            name
            for name in keys
            if not any(name in sheet.table.matches(role) for role in self.roles)
        ]
        others = [
            name
            for name in sheet.table.names
            if name not in keys and not name.startswith("unnamed ")
        ]
        return sheet.table.frame(others).iloc[[found[0] for found in rows]].reset_index(drop=True)

    def _column(self, name: str | None, sheet: pd.DataFrame, dataset: Dataset) -> pd.Series | None:
        if name is None:
            return None
        column = sheet[self.sheet.table.find(name) if self.sheet else name]
        if (missing := column.isna() | (column.astype(str) == "")).any():
            where = listing(sorted(dataset.points.members["name"][missing]), 4)
            raise ValueError(f"column {name!r} has no value for {where}; fill it in")
        return column.astype(str)


def units_of_evidence(inputs: Sequence[Samples], subject: str | None) -> Part:
    """Say what was taken for one person, and name subjects or batches that are spelled in two ways."""
    remarks, first = [], inputs[0]
    for role in ("subjects", "batches"):
        if getattr(first, role) is None:
            continue
        labels = [label for each in inputs for label in getattr(each, role)]
        if alike := [" and ".join(map(repr, g)) for g in look_alikes(labels, numbers=True)]:
            text = f"These {role} were taken to be different: {listing(alike)}."
            remarks.append(caution(f"spelling-of-{role}", f"{text} If not, spell them alike."))
    sentence = ""
    if subject is not None:
        sentence = f"All samples with the same {subject!r} counted as one unit of evidence."
    elif first.subjects is not None:
        sentence = "The two jets of an event counted as one unit of evidence."
    elif first.dataset.recipe.options.cluster:
        sentence = "Weights and variations need the two jets of an event to count as independent."
    elif first.dataset.kind == "points":
        sentence = (
            "Every cloud was taken for a different person or independent source; if some share "
            "one, say who is who with `subject`."
        )
    return Part(sentence=sentence, remarks=tuple(remarks))


def in_both(clouds: Clouds, others: Clouds) -> dict[int, int]:
    """Return, for each of the clouds that has a copy among the others, the position of that."""
    large = np.flatnonzero(others.sizes >= _DISTINCTIVE_POINTS)
    places = {hash(others[j].points.tobytes()): int(j) for j in large}
    own = np.flatnonzero(np.isin(clouds.sizes, others.sizes[large]))
    return {
        int(i): j for i in own if (j := places.get(hash(clouds[i].points.tobytes()))) is not None
    }


def _holder(source: Source) -> str:
    """The name of the folder or table in which an input's clouds lie."""
    first, *others = paths_of(source)
    path: Path = first.absolute()
    return path.name if first.is_dir() else path.parent.name if others else path.stem
