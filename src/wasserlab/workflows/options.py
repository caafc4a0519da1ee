"""Each command's own options, declared once for Python, the command line and the page.

Only the standard library is imported, so that a command's help is quick.
"""

# ruff: noqa: RUF009 (`option` returns a dataclass's field)

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from .._options import documented, option, options_of

if TYPE_CHECKING:
    from ..io.options import PathLike, Source

_Declared = TypeVar("_Declared")
_Command = TypeVar("_Command", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """What a scan and a comparison can both be told about their clouds."""

    samples: PathLike | None = option(
        None, "Sample sheet", "A table with one row for each cloud, joined by name.", value="SHEET"
    )
    subject: str | None = option(
        None,
        "Subject",
        "The column, of the sheet or else of the input, that says who each sample came from. All "
        "samples of one person are one unit of evidence.",
        value="COLUMN",
    )
    batch: str | None = option(
        None,
        "Batch",
        "The column with the day or run of each sample. A comparison allows for it.",
        value="COLUMN",
    )
    match_sizes: bool | None = option(
        None,
        "Match sizes",
        "Allow for the sampling noise of small clouds. It is the default for cells, but not for jets.",
        type=bool,
    )
    slices: int | None = option(
        None,
        "Slices",
        "The number of directions on which clouds are compared. The default suits their dimension.",
        type=int,
        value="T",
    )

    @property
    def study(self) -> dict[str, str]:
        """The sheet, subject and batch that were given, for a report's settings."""
        given = {"samples": self.samples, "subject": self.subject, "batch": self.batch}
        return {name: str(value) for name, value in given.items() if value}


@dataclass(frozen=True, kw_only=True)
class ScanOptions(StudyOptions):
    """The options of ``scan``."""

    reference: Source | None = option(
        None,
        "Reference",
        "Clouds known to be normal. Only with them are the p-values calibrated.",
        value="INPUT",
        several="words",
    )
    label: str | None = option(
        None,
        "Label",
        "The column of known answers. They add an ROC curve and F1, and change no score.",
        value="COLUMN",
    )
    label_file: PathLike | None = option(
        None, "Data", "A table of the clouds' names and labels.", value="FILE"
    )
    positive: str | None = option(
        None,
        "Label of an anomaly",
        "The label that marks an anomaly. By default, all do but 0, normal, healthy and the like.",
        value="VALUE",
    )
    method: str = option(
        "knn",
        "Detector",
        "The distance to the k-th nearest neighbour (the default), or a one-class SVM.",
        argparse={"choices": ("knn", "svm")},
    )
    k: int | None = option(
        None, "k", "The neighbour whose distance is the score. The default is up to 30.", type=int
    )
    gamma: float | None = option(
        None,
        "γ",
        "Of the SVM's kernel exp(-gamma * distance^2). The default is 1/r^2, where 5% of all pairs "
        "of clouds lie within r of each other.",
        type=float,
    )
    landmarks: int | None = option(
        None, "Landmarks", "The number of Nyström landmarks for the SVM.", type=int, value="M"
    )
    distances: bool = option(
        False,
        "Write all distances",
        "Also write the distances between all clouds, the reference's last, to distances.csv.",
        type=bool,
    )
    decorrelate: bool | str = option(
        False,
        "Decorrelate",
        "Add a score that is flat in jet mass, or in a named column, so that a cut on it makes no "
        "false bump. It is learned on any reference, whose own scores go to reference_scores.csv.",
        value="COLUMN",
        argparse={"nargs": "?", "const": True},
    )


@dataclass(frozen=True, kw_only=True)
class CompareOptions(StudyOptions):
    """The options of ``compare``."""

    expected: float | None = option(
        None,
        "Expected events",
        "How many events the reference predicts, or with weighted data, what total weight. Without "
        "it, only the shape is tested.",
        type=float,
        value="N",
    )
    expected_uncertainty: float = option(
        0.0,
        "Uncertainty of the yield",
        "The relative uncertainty of the expected number, such as 0.1.",
        type=float,
        value="FRACTION",
    )
    data_weight: str | None = option(
        None,
        "Weight of the data",
        "The column that says how much each row of the data counts, of either sign.",
        value="COLUMN",
    )
    vary: Mapping[str, tuple[PathLike, PathLike]] | None = option(
        None,
        "Variations",
        "For each named systematic uncertainty, the reference at -1 and +1 sigma: two files, or two "
        'of its weight columns, such as "LHEScaleWeight[0]" or weight_1002.',
        type=dict,
        several="repeated",
        argparse={"nargs": 3, "metavar": ("NAME", "DOWN", "UP")},
    )
    toys: int | None = option(
        None,
        "Toys",
        "The number of pretend data sets for the p-value. The default is 100, and more while the "
        "verdict is in doubt.",
        type=int,
        value="N",
    )
    max_toys: int | None = option(
        None,
        "Most toys",
        "The most that are drawn while the verdict is in doubt. The default is 3,000.",
        type=int,
        value="N",
    )
    gamma: float | Sequence[float] | None = option(
        None,
        "γ",
        "Of the kernel exp(-gamma * distance^2). By default, four widths are combined.",
        type=float,
        several="words",
    )
    landmarks: int | None = option(
        None, "Landmarks", "The number of kernel centres. The default is 120.", type=int, value="M"
    )
    ridge: float | None = option(
        None,
        "Ridge",
        "The penalty on the fit. The default is 0.25 over the number of events.",
        type=float,
    )
    newton_steps: int | None = option(
        1,
        "Newton steps",
        "The number of steps of each fit. The default is 1, and 0 runs until it converges.",
        type=int,
        value="N",
    )
    own_units: bool = option(
        False, "Own units", "Do not scale a table's columns to variance 1.", type=bool
    )


def _as_in_compare(name: str) -> Any:
    declared = options_of(CompareOptions)[name]
    return field(default=declared.default, metadata={"option": declared})


@dataclass(frozen=True, kw_only=True)
class MonitorOptions:
    """The options of ``monitor``."""

    save: PathLike | None = option(
        None,
        "Save the reference",
        "Store the reference with its recipe and toys, to be given as the reference next time.",
        value="FILE.npz",
    )
    expected: float | None = option(
        None,
        "Expected events",
        "How many events every run should have. Without it, a run's length is not tested.",
        type=float,
        value="N",
    )
    expected_uncertainty: float = _as_in_compare("expected_uncertainty")
    data_weight: str | None = _as_in_compare("data_weight")
    vary: Mapping[str, tuple[PathLike, PathLike]] | None = _as_in_compare("vary")
    toys: int | None = option(
        None,
        "Toys",
        "The number of pretend runs, which all runs share. The default is 500.",
        type=int,
        value="N",
    )


@dataclass(frozen=True, kw_only=True)
class ReweightOptions:
    """The options of ``reweight``."""

    target_weight: str | None = option(
        None,
        "Weight of the target",
        "The target's event weights, if their column is not named as the source's is.",
        value="COLUMN",
    )
    folds: int = option(
        5,
        "Folds",
        "The number of parts, each of which gets its ratio from a fit to the others. The default is 5.",
        type=int,
        value="K",
    )
    method: str = option(
        "mixture",
        "Method",
        "A signed mixture of ordinary ratios (the default), or one fit by the REVERT loss.",
        argparse={"choices": ("mixture", "revert")},
    )
    gamma: float | None = option(
        None, "γ", "Of the kernel exp(-gamma * distance^2). By default it is fitted.", type=float
    )
    landmarks: int | None = option(
        None, "Landmarks", "The number of kernel centres. The default is 150.", type=int, value="M"
    )
    ridge: float | None = option(
        None, "Ridge", "The penalty on the fit. By default it is fitted.", type=float
    )
    toys: int | None = option(
        None,
        "Toys",
        "The number of toys for the closure test. By default it is 100, and more while in doubt.",
        type=int,
        value="N",
    )
    save: PathLike | None = option(
        None,
        "Save the ratio",
        "Store the ratio with its columns, cuts and transforms, to weight other events later.",
        value="FILE.npz",
    )
    model: PathLike | None = option(
        None,
        "Saved ratio",
        "Weight the source by a ratio that was saved earlier. No target is then given.",
        value="FILE.npz",
    )


@dataclass(frozen=True, kw_only=True)
class TopicsOptions:
    """The options of ``topics``."""

    kinematics: Sequence[str] = option(
        (),
        "Kinematics",
        "The jets' pT, so that the p-value allows for the correlation that it causes.",
        several="words",
        argparse={"nargs": 2, "metavar": ("PT1", "PT2")},
    )
    mjj: str | None = option(
        None,
        "Dijet mass",
        "The column of the dijet mass. Windows of it are scanned, and events.csv is written.",
        value="COLUMN",
    )
    groups: str | Sequence[str] = option(
        (),
        "Groups",
        "What changes the topics' fractions, such as rapidity: one column, or one for each jet. A "
        "continuous one is cut into five groups of equal size.",
        value="COLUMN",
        several="words",
    )
    n_topics: int = option(
        2, "Topics", "The number of topics. The default is 2.", type=int, value="K", flag="--topics"
    )
    bins: int = option(
        50, "Bins", "The most bins for each jet. The default is 50.", type=int, value="N"
    )
    solver: str = option(
        "em",
        "Solver",
        "How the topics are fitted. The default is em, expectation maximisation.",
        argparse={"choices": ("em", "multiplicative", "cvxpy")},
    )
    bootstrap: int = option(
        30,
        "Bootstrap",
        "The number of fits to resampled events, for the bands. The default is 30.",
        type=int,
        value="N",
    )


def separate(
    declared: type[_Declared], keywords: Mapping[str, Any]
) -> tuple[_Declared, dict[str, Any]]:
    """Return a command's own options among its ``keywords``, and the rest, which are for reading."""
    names = options_of(declared)
    own = {name: value for name, value in keywords.items() if name in names}
    return declared(**own), {name: value for name, value in keywords.items() if name not in names}


def takes(declared: type) -> Callable[[_Command], _Command]:
    """List the ``declared`` options in a command's signature and docstring, for ``help`` to show."""

    def describe(command: Any) -> Any:
        options, signature = options_of(declared), inspect.signature(command)
        *named, rest = signature.parameters.values()
        own = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for name, each in options.items()
        ]
        command.__signature__ = signature.replace(parameters=[*named, *own, rest])
        command.__doc__ = (command.__doc__ or "").format(options=documented(options))
        return command

    return describe
