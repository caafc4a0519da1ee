"""What a user can say about how to read a file. Each field is also a command-line flag."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .._checks import choice, count, positive

PathLike: TypeAlias = str | os.PathLike[str]
#: A file, a folder, or several files.
Source: TypeAlias = PathLike | Sequence[PathLike]


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """The keywords of :func:`read_clouds`, which describes them."""

    id: str | None = None
    rows: bool = False
    weight: str | None = None
    columns: Sequence[str] | None = None
    jets: bool = False
    arcsinh: float | None = None
    standardize: bool = False
    compensate: bool = False
    subsample: int | None = None
    drop_missing: bool = False
    tree: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.columns is not None:
            names = [self.columns] if isinstance(self.columns, str) else self.columns
            object.__setattr__(self, "columns", tuple(map(str, names)) or None)
        if self.arcsinh is not None:
            positive(self.arcsinh, "the arcsinh cofactor")
        if self.subsample is not None:
            count(self.subsample, "subsample")
        if self.decimal is not None:
            choice(self.decimal, "decimal", (".", ","))
        if self.rows and (self.id or self.jets):
            raise ValueError("--rows makes each row a cloud of its own; drop --id and --jets")
        if self.jets and self.arcsinh is not None:
            raise ValueError("--arcsinh is for intensities, and would bend a jet's angles; drop it")
