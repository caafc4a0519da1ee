"""The whitened views: what is left of a column once the others have predicted it.

Between nearly collinear columns, a difference can be many times the scatter and still be invisible
in each column alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np

from ..._checks import Floats, Ints
from ..._screening.extremes import extremes
from .base import Family, Lead, Look, Sides, View
from .contrast import Contrast
from .finding import Finding
from .moments import MEAN, SPREAD, Moments
from .regions import RANGE, Regions

MOST_RESIDUALS, MOST_ROWS, ROWS_A_COLUMN = 8, 5000, 5
#: A column has a residual if the others leave less than this share of its variance.
UNEXPLAINED = 0.25
#: Residuals are rounded to this share of their column's spread, so that an exact relation leaves
#: zeros, and not the rounding errors of whatever wrote the file.
RESOLUTION = 1e-3
MOVED_Z = 3.0

VIEWS = {
    MEAN: View("the mean of one column, given the others", 0.5),
    SPREAD: View("the spread of one column, given the others", 0.5),
    RANGE: View("a range of one column, given the others", 0.5),
}


def residual_views(shaping: Floats, columns: Ints) -> list[Family]:
    """Find the ``columns`` that the others nearly fix, and return the views of their residuals."""
    rows = shaping[:: 1 + len(shaping) // MOST_ROWS]
    rows = rows[~extremes(rows).any(axis=1)] if len(columns) > 1 else rows[:0]
    if len(rows) <= ROWS_A_COLUMN * len(columns) + 20:
        return []
    centre, spread = rows.mean(axis=0), rows.std(axis=0)
    left = [j for j in columns if spread[j] > 1e-12 * abs(centre[j])]
    relations: list[Floats] = []
    while len(left) > 1 and len(relations) < MOST_RESIDUALS:
        precision = np.linalg.inv(np.corrcoef(rows[:, left].T) + 1e-10 * np.eye(len(left)))
        k = int(np.diag(precision).argmax())
        if precision[k, k] < 1 / UNEXPLAINED:
            break
        relations.append(np.zeros(rows.shape[1]))
        relations[-1][left] = precision[k] / precision[k, k] / spread[left]
        del left[k]
    if not relations:
        return []
    fit = Relations(centre, spread, np.transpose(relations))
    residuals = fit(shaping)
    inner = Moments(residuals, pairs=False), Regions(residuals, np.arange(len(relations)))
    return [Residuals(fit, family) for family in inner]


class Relations:
    """Linear relations among the columns, one in each column of ``coefficients``."""

    def __init__(self, centre: Floats, spread: Floats, coefficients: Floats) -> None:
        self.centre, self.spread, self.coefficients = centre, spread, coefficients

    def __call__(self, table: Floats) -> Floats:
        return np.round((table - self.centre) @ self.coefficients / RESOLUTION)

    def columns(self, relation: int) -> tuple[int, ...]:
        """Return the few columns that matter most in a relation."""
        sizes = np.abs(self.coefficients[:, relation] * self.spread)
        order = np.argsort(-sizes, kind="stable")[:4]
        return tuple(order[: max(2, np.sum(sizes[order] > 0.25 * sizes.max()))].tolist())


class Residuals(Family):
    """Another ``family``'s views of single columns, applied to the residuals of some ``relations``."""

    def __init__(self, relations: Relations, family: Family) -> None:
        self._relations, self._family = relations, family
        family.views = tuple(view for view in family.views if view in VIEWS)
        self.views = tuple(VIEWS[view] for view in family.views)

    def on(self, table: Floats, weights: Floats) -> Self:
        return type(self)(self._relations, self._family.on(self._relations(table), weights))

    def beside(self, table: Floats) -> Self:
        return type(self)(self._relations, self._family.beside(self._relations(table)))

    def look(self, contrast: Contrast) -> Look:
        inner = self._family.look(contrast)
        return Look(inner.t, partial(self._leads, inner))

    def _leads(self, inner: Look) -> Iterator[Lead]:
        for lead in inner.leads():
            if lead.view in VIEWS:
                columns = self._relations.columns(lead.columns[0])
                yield Lead(VIEWS[lead.view], lead.t, columns, partial(self._described, lead))

    def _described(self, lead: Lead, sides: Sides) -> Finding:
        """Lay the change to one column only if that has itself moved, and far more than the others."""
        fit, (relation,) = self._relations, lead.columns

        noise = np.sqrt(sum(sides.each(lambda _, w: w @ w / w.sum() ** 2)))

        moved = {}
        for j in fit.columns(relation):
            seen, usual = (np.average(x[:, j], weights=w) for x, w in (sides.data, sides.reference))
            moved[sides.names[j]] = (seen - usual) / fit.spread[j] / noise
        first, *others = sorted(moved, key=lambda name: abs(moved[name]), reverse=True)
        if abs(moved[first]) < max(MOVED_Z, 2 * abs(moved[others[0]])):
            return Finding("residual", tuple(n for n in sides.names if n in moved), np.nan)
        change = f"is {'higher' if moved[first] > 0 else 'lower'} than expected"
        return Finding("residual", (first, *others), np.nan, change=change)
