"""The command that the Your data page stands for: a look at what it would read, and the run itself.

Both happen in a :class:`~.job.Job`, in the folder of a visitor's uploads.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._options import OPTIONS, Option, options_of
from .._spelling import SPELLING, as_flags
from ..io.formats import open_table
from ..io.options import InputOptions
from ..parallel import Progress
from ..workflows import compare, scan
from ..workflows.inputs import accounts
from ..workflows.options import CompareOptions, ScanOptions
from ..workflows.parts.cross_checks import cross_checks
from ..workflows.report import Outcome, Report

SCAN, COMPARE = "scan", "compare"
#: Every option of each task, by name.
TASK_OPTIONS: dict[str, dict[str, Option]] = {
    SCAN: OPTIONS | options_of(ScanOptions),
    COMPARE: OPTIONS | options_of(CompareOptions),
}
_WORKFLOWS: dict[str, Any] = {SCAN: scan, COMPARE: compare}
_HEAD_ROWS, _HEAD_COLUMNS, _HEAD_POINTS = 4, 30, 3


@dataclass(frozen=True)
class Preview:
    """What a call would read, or the ``fault`` for which it would be refused.

    ``columns`` has, for each file that was looked at, what to show for a column by its name. ``head``
    is the start of the first such file. ``used`` are the coordinates, and ``report`` the account.
    """

    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    head: Sequence[Sequence[str]] = ()
    used: Sequence[str] = ()
    report: Report | None = None
    fault: str = ""


class Call(NamedTuple):
    """The name of a workflow, and its arguments. Paths are relative to the folder of uploads."""

    task: str
    keywords: dict[str, Any]

    def code(self) -> str:
        """Return the call as Python."""
        arguments = "".join(f"    {name}={value!r},\n" for name, value in self.keywords.items())
        return (
            f"from wasserlab.workflows.{self.task} import {self.task}\n\n"
            f"found = {self.task}(\n{arguments})\nprint(found.report)\n"
        )

    def run(self, out: str, progress: Progress) -> Outcome:
        """Write the very files that the command writes, which name options by their flags."""
        names = [name.replace("_", "-") for name in TASK_OPTIONS[self.task]]
        flags = [f"--{negation}{name}" for name in names for negation in ("", "no-")]
        SPELLING.set(partial(as_flags, flags=flags))
        workflow = getattr(_WORKFLOWS[self.task], self.task)
        # One core, so that a large upload leaves the others to other visitors.
        return workflow(out=out, n_jobs=1, progress=progress, **self.keywords)

    def preview(self, files: Sequence[str], obstacle: str, progress: Progress) -> Preview:
        """List the columns of some ``files``. With no ``obstacle``, also read as a run does."""
        found = Preview()
        try:
            found = self._look_at(files)
            if obstacle:
                return replace(found, fault=obstacle)
            datasets = _WORKFLOWS[self.task].datasets_of(progress=progress, **self.keywords)
        except ValueError as error:
            return replace(found, fault=f"Not read: {error}.")
        used = [each.column for each in next(iter(datasets.values())).recipe.coordinates]
        report = Report("", accounts(datasets), [cross_checks(datasets)], {}, 0)
        return replace(found, used=used, report=report)

    def _look_at(self, files: Sequence[str]) -> Preview:
        given = {k: v for k, v in self.keywords.items() if k in ("encoding", "decimal", "tree")}
        columns = {}
        rows: list[Any] = []
        for path in files:
            with open_table(Path(path), InputOptions(**given)) as table:
                columns[path] = {name: table.shown(name) for name in table.names}
                if not rows:
                    head = table.frame(table.names[:_HEAD_COLUMNS]).head(_HEAD_ROWS)
                    rows = [[columns[path][name] for name in head], *head.itertuples(index=False)]
        return Preview(columns, [list(map(_short, row)) for row in rows])


def _short(value: Any) -> str:
    """Return a cell of the preview. One that holds a whole cloud shows how it starts."""
    if isinstance(value, list | np.ndarray):
        start = list(map(_short, value[:_HEAD_POINTS]))
        if len(value) > _HEAD_POINTS:
            start.append("…")
        return f"[{', '.join(start)}]"
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)[:40]
