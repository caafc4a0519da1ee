"""A ratio in a file, with the recipe that makes its input from a table in the user's units."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats
from .._remarks import Remark, Remarked, Remarks, caution
from ..io.dataset import Dataset, read
from ..io.names import listing
from ..io.options import InputOptions, PathLike, Requirements
from ..io.recipe import Recipe
from ..io.store import Format
from ..ratios import SignedRatio
from ..ratios.signed.stored import put_together, taken_apart
from ..ratios.weights import ROUNDING

RATIO = Format("ratio", 1)
ROWS = Requirements(members="events", scales_events=True)
# An event is beyond the fit if it lies outside a column's fitted range by this share of that range.
# A few such events pass, more get a caution, and most are refused.
_MARGIN, _FEW, _MOST = 0.05, 0.01, 0.5


@dataclass(frozen=True, eq=False)
class SavedRatio(Remarked):
    """A ratio from :func:`load_ratio`. Its ``cautions`` are the doubts that its fit raised."""

    recipe: Recipe
    remarks: Remarks
    _ratio: Callable[[Floats], Floats]
    _range: Floats

    def predict(self, events: PathLike | pd.DataFrame) -> pd.Series:
        """Return the ratio for a file, or for a data frame in the units of the fitted files.

        The stored cuts and transforms are applied first. The index is each event's row from 0, and
        lacks the rows that were cut. Any caution about these events is given as a warning.
        """
        dataset = self.read(events, InputOptions(), replace(ROWS, weights="optional"))
        ratio, said = self.of(dataset)
        for remark in (*dataset.account.cautions, *said):
            warnings.warn(remark, stacklevel=2)
        return pd.Series(ratio, dataset.account.members["row"], name="ratio")

    def read(self, events: Any, given: InputOptions, needs: Requirements, **how: Any) -> Dataset:
        """Put events through the recipe. Options that would change their values are refused."""
        try:
            return read(events, self.recipe.for_input(given, "the saved ratio"), needs, **how)
        except ValueError as error:
            if not str(error).endswith("with `columns`"):
                raise
            needed = listing(each.asked for each in self.recipe.coordinates)
            raise ValueError(f"{error} in a new fit, as the saved ratio needs {needed}") from None

    def of(self, dataset: Dataset) -> tuple[Floats, Remarks]:
        """Return the ratio of events from :meth:`read`, and a caution if some are out of its range."""
        x, (low, high), names = dataset.points.values, self._range, self.recipe.names
        margin = _MARGIN * (high - low) + ROUNDING * np.abs(high)
        beyond = np.mean((x < low - margin) | (x > high + margin), axis=0)
        shares = listing(f"{beyond[j]:.0%} in {names[j]}" for j in np.flatnonzero(beyond > _FEW))
        if beyond.max() > _MOST:
            raise ValueError(
                f"most events lie beyond all that the ratio was fitted on ({shares}); give them in "
                "the units of the fitted files, with no transform, or fit a new ratio"
            )
        text = (
            f"Some events lie beyond all that the ratio was fitted on ({shares}), and their weights "
            "mean nothing. Cut them away, or fit a new ratio."
        )
        return self._ratio(x), (caution("beyond-the-fit", text),) if beyond.max() > _FEW else ()


def save_ratio(
    path: PathLike, model: SignedRatio, fitted_on: Floats, recipe: Recipe, doubts: Remarks
) -> None:
    """Store a ratio whose rows came through ``recipe``."""
    arrays, fields = taken_apart(model)
    arrays["range"] = np.array([fitted_on.min(axis=0), fitted_on.max(axis=0)])
    recipe = replace(recipe, options=replace(recipe.options, subsample=None))
    remarks = [(each, each.code, each.level) for each in doubts]
    RATIO.save(path, arrays, recipe, remarks=remarks, **fields)


def load_ratio(path: PathLike) -> SavedRatio:
    """Open a file that ``wasserlab reweight --save`` wrote."""
    archive = RATIO.load(path)
    try:
        if archive.recipe is None:
            raise KeyError("recipe")
        remarks = tuple(Remark(*each) for each in archive.fields["remarks"])
        ratio = put_together(archive.arrays, archive.fields)
        return SavedRatio(archive.recipe, remarks, ratio, archive.arrays["range"])
    except KeyError as error:
        raise ValueError(f"{path} is damaged, as it lacks {error}") from None
