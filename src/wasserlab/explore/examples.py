"""Synthetic files for a visitor who has brought none, and the lines that make them again."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..datasets import synthetic_cohort

_IMPORTS = """\
from pathlib import Path

import numpy as np
import pandas as pd
from wasserlab.datasets import synthetic_cohort
"""


class Example(NamedTuple):
    """A function that writes files, in a folder for each area, and the parts that columns play."""

    write: Callable[[Path], None]
    choices: dict[str, str]

    @property
    def code(self) -> str:
        """Lines that write the files in the working folder."""
        return f"{_IMPORTS}\n{inspect.getsource(self.write)}\n{self.write.__name__}(Path())\n\n"

    def files(self) -> dict[tuple[str, str], bytes]:
        """Return the content of each (area, name)."""
        with TemporaryDirectory() as folder:
            self.write(Path(folder))
            return {(p.parent.name, p.name): p.read_bytes() for p in Path(folder).glob("*/*")}


def write_table(folder: Path) -> None:
    cohort = synthetic_cohort(120, 12, cells=200)
    table = pd.DataFrame(cohort.clouds.all_points.round(3), columns=cohort.clouds.columns)
    table.insert(0, "patient", np.repeat(cohort.clouds.names, cohort.clouds.sizes))
    table["label"] = np.repeat(np.where(cohort.labels, "ill", "healthy"), cohort.clouds.sizes)
    (folder / "data").mkdir(exist_ok=True)
    table.to_parquet(folder / "data/synthetic_patients.parquet")


def write_study(folder: Path) -> None:
    cohort = synthetic_cohort(70, 10, cells=200, tubes=2, batches=["monday", "tuesday"] * 35)
    table = pd.DataFrame(cohort.clouds.all_points.round(3), columns=cohort.clouds.columns)
    table.insert(0, "sample", np.repeat(cohort.clouds.names, cohort.clouds.sizes))
    ill = np.repeat(cohort.labels, cohort.clouds.sizes)
    for area in "data", "reference", "sheet":
        (folder / area).mkdir(exist_ok=True)
    table[ill].to_parquet(folder / "data/synthetic_ill.parquet", index=False)
    table[~ill].to_parquet(folder / "reference/synthetic_healthy.parquet", index=False)
    pd.DataFrame(cohort.sheet).to_csv(folder / "sheet/synthetic_sheet.csv", index=False)


#: By the label of their button.
EXAMPLES = {
    "Try a synthetic table": Example(write_table, {"id": "patient", "label": "label"}),
    "Try a synthetic study": Example(
        write_study, {"id": "sample", "subject": "person", "batch": "batch"}
    ),
}
