"""What the commands ask of the inputs that they have read."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..io.account import Account
from ..io.dataset import Dataset
from ..io.recipe import Recipe
from ..io.transforms import NORMAL_SCORES
from ..plots.axes import Axis
from .report import or_automatic

_LINEAR = re.compile(r"(?!.*log)([FSB]SC?(?![a-z])|time)", re.IGNORECASE)


def accounts(datasets: Mapping[str, Dataset]) -> dict[str, Account]:
    """How each input was read, by its role."""
    return {role: dataset.account for role, dataset in datasets.items()}


def settings_of(dataset: Dataset) -> dict[str, Any]:
    """The input options that were in force, and what the recipe chose, for a report's settings."""
    recipe = dataset.recipe
    chosen, used = recipe.options.chosen(), dict[str, Any]()
    if dataset.kind == "events":
        chosen.pop("rows", None)
    if recipe.scores:
        used["transform"] = list(map("{}={}".format, recipe.names, recipe.transforms))
    if recipe.scale:
        used["standardize"] = True
    return or_automatic(chosen, used)


def with_kept(table: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """Append the user's own columns, row for row. Ours keep their names."""
    renamed = kept.rename(columns=lambda name: f"{name} (input)" if name in table else name)
    return pd.concat([table, renamed.set_axis(table.index)], axis=1)


def has_cells(*datasets: Dataset) -> bool:
    """Whether the members are large samples of unweighted points, as tubes of cells are."""
    from ..anomaly.cells import LEAST_CELLS  # Imported here, as `topics` needs neither part.
    from ..transport.sizes import are_draws

    if any(dataset.kind != "points" for dataset in datasets):
        return False
    clouds = [dataset.clouds for dataset in datasets]
    return are_draws(*clouds) and all(np.median(each.sizes) >= LEAST_CELLS for each in clouds)


def axis_labels(recipe: Recipe) -> list[str]:
    """Each coordinate's name, with what was done to it."""
    labels = []
    for name, form in zip(recipe.names, recipe.transforms, strict=True):
        steps = [] if form == "none" else [form.partition(":")[0]]
        if recipe.scale:
            steps.append("standardised")
        labels.append(f"{name} ({', '.join(steps)})" if steps else name)
    return labels


def axes_of(dataset: Dataset) -> list[Axis]:
    """Each coordinate's axis, in the file's units. It is biexponential for dyes and transforms."""
    recipe, values = dataset.recipe, dataset.points.values
    if recipe.particles:
        return [Axis(label) for label in axis_labels(recipe)]
    axes, some = [], values[:: 1 + len(values) // 20_000]
    for j, (name, each) in enumerate(zip(recipe.names, recipe.coordinates, strict=True)):
        in_units = partial(recipe.in_file_units, j=j)
        untransformed = recipe.transforms[j] in ("none", NORMAL_SCORES)
        linear = _LINEAR.match(each.column) if recipe.of_cells else untransformed
        axes.append(
            Axis(name, in_units) if linear else Axis.biexponential(name, in_units, some[:, j])
        )
    return axes
