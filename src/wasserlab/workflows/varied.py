"""Weighted samples, and variations of a reference from other files or other columns of weights."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._checks import Floats
from .._remarks import Remark, note
from ..clouds import Clouds
from ..io.dataset import Dataset, read
from ..io.formats import format_of
from ..io.names import key, listing
from ..io.options import InputOptions, PathLike, Requirements, Source
from ..io.recipe import Recipe
from ..io.table import numeric_columns
from ..io.weights import are_unequal

_SIDES = ("−1σ", "+1σ")
_FAR = 0.9  # No variation changes the weights by so large a share of their total.
_KINDS = {"weight": "the whole weight", "factor": "a factor on the nominal weight"}
# NanoAOD's factors keep their names when they are saved in another format.
_FACTORS = re.compile(r"(LHE(Scale|Pdf|Reweighting)|PS)Weight(\[\d+\]|_\d+)", re.IGNORECASE)

#: Events and their weights. None stands for the reference's own events.
Varied = tuple[pd.DataFrame | Clouds | None, Floats]
#: Rows or clouds, and their weights unless all count the same.
Sample = tuple[Any, Floats | None]


def members_of(dataset: Dataset) -> pd.DataFrame | Clouds:
    """Return the clouds, or the rows by their number in the file, which a variation's rows share."""
    if dataset.kind != "events":
        return dataset.clouds
    return dataset.events.set_axis(dataset.account.members["row"].to_numpy())


def has_own_weights(dataset: Dataset) -> bool:
    """Whether the input's format declares event weights, and they are in use."""
    return "weight" in dataset.points.members


def weights_of(dataset: Dataset) -> Floats:
    """Return the weight of each event. Other clouds count once, whatever their points weigh."""
    if has_own_weights(dataset):
        return dataset.points.members["weight"].to_numpy()
    if dataset.kind == "events" and dataset.recipe.options.weight:
        return dataset.points.weights
    return np.ones(len(dataset.points.sizes))


def read_other(
    source: Source, recipe: Recipe, needs: Requirements, option: str, weight: str | None, **how: Any
) -> Dataset:
    """Read rows with the ``recipe`` of another sample, whose weight column they need not have.

    ``weight`` names a column of their own instead, and ``option`` is the keyword that gave it.
    """
    needs = replace(needs, members="events", weights="optional", weight_option=option)
    if weight:
        roles = {**needs.roles, **dict.fromkeys(filter(None, [recipe.options.weight]), "weight")}
        recipe = replace(recipe, options=replace(recipe.options, weight=weight))
        needs = replace(needs, weights="required", roles=roles)
    return read(source, recipe, needs, **how)


@dataclass
class Vary:
    """The option ``vary``: each name's two sides, as a path or as a column of the reference.

    After :meth:`read`, ``sides`` holds their events and weights, ``datasets`` the files that were
    read, by role, and ``notes`` what was assumed.
    """

    given: Mapping[str, tuple[PathLike, PathLike]]
    sides: dict[str, tuple[Varied, ...]] = field(default_factory=dict)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    notes: list[Remark] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, pair in self.given.items():
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(f"`vary` needs a pair (down, up) for {name!r}, not {pair!r}")

    @property
    def files(self) -> list[PathLike]:
        return [side for pair in self.given.values() for side in pair if _is_file(side)]

    @property
    def columns(self) -> list[str]:
        sides = (side for pair in self.given.values() for side in pair if not _is_file(side))
        return list(dict.fromkeys(_kind_and_column(side)[1] for side in sides))

    @property
    def settings(self) -> dict[str, Any]:
        listed = [" ".join(map(str, (name, *pair))) for name, pair in self.given.items()]
        return {"vary": listed} if listed else {}

    @property
    def variations(self) -> dict[str, Any]:
        """The sides, as :func:`two_sample_test` takes them."""
        return {
            name: tuple(w if events is None else (events, w) for events, w in pair)
            for name, pair in self.sides.items()
        }

    def read(
        self, reference: Dataset, options: InputOptions, needs: Requirements, **how: Any
    ) -> None:
        """Read each file with the recipe of the ``reference``, and take each column from it."""
        recipe = reference.recipe.for_input(replace(options, keep=()))
        members: Any = "events" if reference.kind == "events" else "clouds"
        needs = replace(needs, members=members, needed=())
        for name, pair in self.given.items():
            weights, found = self._weights(reference, [s for s in pair if not _is_file(s)]), []
            for side, label in zip(pair, _SIDES, strict=True):
                if _is_file(side):
                    dataset = read(side, recipe, needs, **how)
                    self.datasets[f"Variation {name!r} at {label}"] = dataset
                    found.append((members_of(dataset), weights_of(dataset)))
                else:
                    found.append((None, weights[side]))
            self.sides[name] = tuple(found)

    def _weights(self, reference: Dataset, sides: list[PathLike]) -> dict[PathLike, Floats]:
        """Return the weights that the columns of one variation stand for."""
        nominal, weights = weights_of(reference), {}
        given = {side: _kind_and_column(side) for side in sides}
        values = {
            c: numeric_columns(reference.points.carried, [c])[:, 0] for _, c in given.values()
        }
        # The nominal column itself, as the other side of a one-sided variation, tells nothing.
        others = {c: v for c, v in values.items() if not np.array_equal(v, nominal)}
        kinds = {c: kind or _kind_by_format(reference, c) for kind, c in given.values()}
        known = [kind for c in others if (kind := kinds[c])]
        for side, (stated, column) in given.items():
            kind = kinds[column]
            if kind is None and column not in others:
                kind = "weight"
            kind = kind or (known[0] if known else _kind_by_values(others, nominal))
            weights[side] = _as_kind(values[column], kind, nominal)
            if not stated and _change(weights[side], nominal) > _FAR:
                raise ValueError(
                    f"the variation {column!r} is far from the reference's weights; name the "
                    f"nominal weights with `weight`, or write {kind}:{column} to insist"
                )
            taken = f"The variation {column!r} was taken as {_KINDS[kind]}."
            self.notes.append(note("kind-of-variation", taken))
        return weights


def refuse_unnamed_weights(
    first: Dataset, second: Dataset, weight: str | None, data_weight: str | None
) -> None:
    """A column that is named as the weight of one side may not be ignored on the other."""
    if data_weight and not weight and not has_own_weights(first):
        for column, values in first.points.carried.items():
            if key(str(column)) == key(data_weight) and values.nunique() > 1:
                raise ValueError(
                    f"the reference has unequal weights in column {column!r}, which is named only "
                    f"for the data; to use them, pass `weight={column!r}`"
                )
    if not (data_weight or has_own_weights(second)) and are_unequal(second.points.weights):
        raise ValueError(
            f"the data have unequal weights in column {weight!r}, which is named only for "
            f"the reference; to use them, pass `data_weight={weight!r}`"
        )


def check_yield(first: Dataset, second: Dataset, varied: Vary) -> None:
    """Refuse to test the number of events where reading has changed it."""
    if first.recipe.options.cluster is not None:
        raise ValueError(
            "`expected` tests a count of independent events, but `cluster` gives two jets for each; "
            "leave it out, or scan both files and compare the rows of scores.csv with `cut='jet==1'`"
        )
    counted = (second, first, *varied.datasets.values()) if varied.datasets else (second,)
    if any("rows to keep a random subsample" in each.account.dropped for each in counted):
        raise ValueError(
            "`subsample` changes the number of events, which `expected` is to test; leave one out"
        )


def weighted(first: Dataset, second: Dataset, data_weight: str | None) -> tuple[Sample, Sample]:
    """Return the members of each side, and their weights or None."""
    known, observed = weights_of(first), weights_of(second)
    # Equal weights, as in a leading-order sample, leave `expected` a number of events.
    return (
        (members_of(first), known if (known != 1).any() else None),
        (members_of(second), observed if data_weight or are_unequal(observed) else None),
    )


def _kind_by_format(reference: Dataset, column: str) -> str | None:
    """LHE files hold whole weights, as Delphes's copies of them do, and NanoAOD holds factors."""
    if _FACTORS.fullmatch(column):
        return "factor"
    of_lhe = format_of(Path(reference.points.members["file"].iloc[0])) == "LHE"
    return "weight" if of_lhe or re.match(r"(lhef)?weight(lhef)?\.weight\[", key(column)) else None


def _kind_by_values(columns: Mapping[str, Floats], nominal: Floats) -> str:
    """Return the one reading that makes sense of all ``columns``, or ask."""

    def is_absurd(weights: Floats) -> bool:
        negative = nominal < 0
        turned = negative.any() and np.mean(weights[negative] > 0) > 0.9
        return bool(turned or _change(weights, nominal) > _FAR)

    possible = [
        kind
        for kind in _KINDS
        if not all(is_absurd(_as_kind(values, kind, nominal)) for values in columns.values())
    ]
    if len(possible) == 2 and not np.allclose(nominal, 1):
        column = next(iter(columns))
        raise ValueError(
            f"the file does not say whether {listing(columns)} hold whole weights or factors on "
            f"the nominal one; write weight:{column} or factor:{column}"
        )
    return possible[0] if possible else "weight"


def _as_kind(values: Floats, kind: str, nominal: Floats) -> Floats:
    return values * nominal if kind == "factor" else values


def _change(weights: Floats, nominal: Floats) -> float:
    return float(np.abs(weights - nominal).sum() / np.abs(nominal).sum())


def _kind_and_column(side: PathLike) -> tuple[str | None, str]:
    kind, colon, column = str(side).partition(":")
    return (kind, column) if colon and kind in _KINDS else (None, str(side))


def _is_file(side: PathLike) -> bool:
    """A name with a data file's ending is a file, so that a missing one is reported as such."""
    if not isinstance(side, str):
        return True
    return _kind_and_column(side)[0] is None and (
        Path(side).exists() or bool(format_of(Path(side)))
    )
