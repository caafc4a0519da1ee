"""Check what a detector or a map is given: clouds, rows, or a matrix of distances."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats, as_rows, choice
from .._columns import Columns
from ..clouds import Clouds, as_clouds
from ..kernels.gram import against_fitted, as_symmetric
from ..transport.support import on_supports
from .strays import winsorised

METRICS = ("sliced", "euclidean", "precomputed")


@dataclass(frozen=True)
class ItemForm:
    """The form of the fitted items, which new ones must share."""

    metric: str
    columns: Columns

    def accept(self, new: Any) -> Clouds | Floats:
        """Check new items, and put their columns in the order of the fit."""
        if self.metric == "sliced":
            return winsorised(on_supports(as_clouds(new, self.columns, "the new clouds")))
        if self.metric == "euclidean":
            return self.columns.rows(new, "the new rows")
        return _as_distances(against_fitted(new, len(self.columns)))


def as_items(data: Any, metric: str) -> tuple[Clouds | Floats, ItemForm]:
    """Check the data to fit on, and return them with their form."""
    items: Clouds | Floats
    if choice(metric, "metric", METRICS) == "sliced":
        if isinstance(data, np.ndarray | pd.DataFrame) and data.ndim == 2:
            raise ValueError(
                f"the data are one table, of shape {data.shape}; to take each row as an item, pass "
                '`metric="euclidean"`, and for clouds, give a list of (n, d) arrays'
            )
        items = winsorised(on_supports(as_clouds(data)))
    elif metric == "euclidean":
        items = as_rows(data, "data").copy()
    else:
        items = _as_distances(as_symmetric(data, "the distance matrix"))
        if items.diagonal().max() > 1e-6 * items.max():
            raise ValueError("the distance matrix must be 0 on its diagonal; is it a Gram matrix?")
    if len(items) < 2:
        raise ValueError("at least two items are needed, since each is compared with the others")
    return items, ItemForm(metric, Columns.of(data if metric == "euclidean" else items))


def points_of(items: Clouds | Floats) -> Floats:
    """Return all points of clouds, or the rows of a table, as one array."""
    return items.all_points if isinstance(items, Clouds) else items


def _as_distances(matrix: Floats) -> Floats:
    if matrix.min() < 0:
        raise ValueError(f"distances must be 0 or more, but one is {matrix.min():g}")
    return matrix
