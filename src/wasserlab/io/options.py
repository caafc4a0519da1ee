"""What a user can say about how to read a file, and what a command requires of it."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from .._checks import choice, count, positive
from .._options import OPTIONS, Declared
from ..jets.clustering import jet_radius
from .cuts import Cut
from .transforms import standard_form

PathLike: TypeAlias = str | os.PathLike[str]
#: A file, a folder, or several files.
Source: TypeAlias = PathLike | Sequence[PathLike]


@dataclass(frozen=True, kw_only=True)
class InputOptions(Declared):
    """The keywords of :func:`read_clouds`, checked and in one spelling.

    One column's name may stand for a list of one, and None for an empty list. A switch that is
    None leaves the choice to the recipe.
    """

    def __post_init__(self) -> None:
        for name in (name for name, option in OPTIONS.items() if option.several):
            given = getattr(self, name)
            if isinstance(given, Mapping):
                given = [f"{column}={value}" for column, value in given.items()]
            names = () if given is None else [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(map(str, names)))
        for cut in self.cut:
            Cut.parse(cut)
        if self.spillover is not None:
            object.__setattr__(self, "spillover", os.fspath(self.spillover))
        if self.arcsinh is not None:
            object.__setattr__(self, "arcsinh", positive(self.arcsinh, "the arcsinh cofactor"))
        if self.cluster is not None:
            object.__setattr__(self, "cluster", jet_radius(self.cluster))
            object.__setattr__(self, "jets", True)
        if self.subsample is not None:
            object.__setattr__(self, "subsample", count(self.subsample, "`subsample`"))
        if self.decimal is not None:
            choice(self.decimal, "`decimal`", (".", ","))
        if self.rows and (self.id or self.jets):
            raise ValueError(
                "`rows=True` makes each row a cloud; leave out `id`, `jets` and `cluster`"
            )
        if self.spillover is not None and self.compensate is False:
            object.__setattr__(self, "compensate", None)  # A given matrix is always applied.
        transformed = self.default_transform not in (None, "none")
        if (self.transforms or transformed) and self.jets:
            raise ValueError(
                "`arcsinh` and `transform` are for intensities, and would bend a jet's angles"
            )

    @property
    def transforms(self) -> list[tuple[str, str]]:
        """The transform that is asked for each named column."""
        pairs = [text.rpartition("=") for text in self.transform]
        return [(column.strip(), standard_form(form)) for column, _, form in pairs if column]

    @property
    def default_transform(self) -> str | None:
        """The transform that is asked for all other columns, if one is."""
        forms = {standard_form(text) for text in self.transform if not text.rpartition("=")[0]}
        if self.arcsinh is not None:
            forms.add(standard_form(f"arcsinh:{self.arcsinh}"))
        if len(forms) > 1:
            raise ValueError(
                f"{' and '.join(sorted(forms))} are both asked for all columns; keep one, or say "
                "which column each is for, as in `transform='CD3=logicle'`"
            )
        return forms.pop() if forms else None

    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        chosen = {k: value for k, value in asdict(self).items() if value != OPTIONS[k].default}
        return chosen | ({"id": self.id[0]} if len(self.id) == 1 else {})


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """What a command needs of an input besides its coordinates.

    Attributes
    ----------
    members
        Whether the method takes clouds, events (one a row, with weights of either sign), or either.
    weights
        Whether the weight column is required once named, may be absent, or cannot be used.
    weight_option
        The keyword that names this input's weights.
    weighs_clouds
        Whether the method can give a whole cloud the weight of its event.
    scales_events
        Whether the method gives the columns of events one scale by itself.
    scales_rows
        Whether rows that are ranked as clouds are standardised unless the options say otherwise.
    analysed
        Whether the members go straight to a method. They then come in an order that their values
        fix, and a cytometer's values that were saved as stored get the default scale.
    roles
        Columns that play another part, such as "label", and so are no coordinates.
    carry, needed
        Columns to return with each member. A row that lacks a ``needed`` one is incomplete.
    wanted
        Columns to return with each member, if a file has them with one value a member.
    ignore
        Files of a folder that play another part.
    """

    members: Literal["clouds", "events", "either"] = "clouds"
    weights: Literal["required", "optional", "unusable"] = "required"
    weight_option: str = "weight"
    weighs_clouds: bool = False
    scales_events: bool = False
    scales_rows: bool = False
    analysed: bool = False
    roles: Mapping[str, str] = field(default_factory=dict)
    carry: Collection[str] = ()
    needed: Collection[str] = ()
    wanted: Collection[str] = ()
    ignore: Collection[PathLike] = ()
