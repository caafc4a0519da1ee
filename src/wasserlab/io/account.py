"""The account: what was used, guessed, left out and dropped on the way from files to numbers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .._remarks import Remark, Remarked, Remarks, caution, note, objection
from .names import key, listing

_FALSE_ALARM = 0.01  # The chance of an objection to inputs that lose values at one rate.
_FEWEST_POINTS = 5  # A smaller excess of lost points, at the smaller input's size, is let pass.
_LEAST_SHARE_OF_CLOUDS = 0.005  # So is a smaller share of the points of clouds.


@dataclass(frozen=True, kw_only=True, eq=False)
class Account(Remarked):
    """How one input was read. Printing it gives what a report says.

    Attributes
    ----------
    source, columns
        The files and how much they held, and the columns that were used.
    left_out
        The reason why each other column was not.
    remarks
        What was assumed or dropped, as sentences that have a ``code`` and a ``level``. ``cautions``
        are those that could change a verdict, and ``notes`` are the others.
    share_kept
        The share of each file's points that passed the cuts.
    dropped
        How many rows, points or clouds were left out, by the reason.
    members
        Each cloud's or row's ``name``, its ``file``, and its first ``row`` there, counted from 0.
        After cuts, each cloud's ``share_kept`` too. Jets have their ``mass`` and ``pt``, and if
        they were clustered, their ``event`` and their place in it, ``jet``.
    kept
        The columns asked for with ``keep``, in the order of ``members``.
    """

    source: str
    columns: tuple[str, ...]
    left_out: Mapping[str, str]
    remarks: Remarks
    share_kept: Mapping[str, float]
    dropped: Mapping[str, int]
    members: pd.DataFrame = field(repr=False)
    kept: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        lines = [self.source, f"Columns: {', '.join(self.columns)}", *left_out_lines(self.left_out)]
        return "\n".join([*lines, *self.notes, *(f"Caution: {text}" for text in self.cautions)])


@dataclass
class Log:
    """The parts of an account that grow while files are read. Each remark is kept once."""

    left_out: dict[str, str] = field(default_factory=dict)
    remarks: dict[tuple[str, str], Remark] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    examined: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    share_kept: dict[str, float] = field(default_factory=dict)
    cut_away: list[str] = field(default_factory=list)

    def add(self, remark: Remark, about: str = "") -> None:
        """Keep the first remark of its code ``about`` one thing, so one file speaks for a folder."""
        self.remarks.setdefault((remark.code, about), remark)

    def note(self, code: str, text: str) -> None:
        """Record what was assumed or done."""
        self.add(note(code, text), about=text)

    def caution(self, code: str, text: str, about: str = "") -> None:
        """Record what could change a verdict."""
        self.add(caution(code, text), about)


@dataclass(frozen=True)
class Losses:
    """How many points of an input were ``examined``, and in how many each column was ``missing``.

    A value is often missing because of what it was, such as too bright to record. If two inputs lose
    unequal shares, what is left can differ where they do not, or agree where they differ. Nothing in
    the files tells which values were lost, so no correction is sound, and the account objects.
    """

    examined: int = 0
    missing: tuple[tuple[str, int], ...] = ()

    def against(self, reference: Losses, where: str, *, of_rows: bool) -> Remark | None:
        """Object to the columns whose share of missing values fails Fisher's exact test."""
        n, m = self.examined, reference.examined
        if not (n and m):
            return None
        here, there = dict(self.missing), dict(reference.missing)
        least = max(_FEWEST_POINTS / min(n, m), 0 if of_rows else _LEAST_SHARE_OF_CLOUDS)
        unequal, names = [], sorted({*here, *there})
        for name in names:
            a, b = here.get(name, 0), there.get(name, 0)
            if abs(a / n - b / m) < least:
                continue
            from scipy.stats import fisher_exact  # It loads more slowly than most files do.

            if fisher_exact([[a, n - a], [b, m - b]]).pvalue < _FALSE_ALARM / len(names):
                unequal.append(f"{name} ({a / n:.2%} against {b / m:.2%})")
        if not unequal:
            return None
        return objection(
            "unequal-losses",
            f"{where} and the reference lack unequal shares of {listing(unequal, 4)}. Dropping what "
            "is incomplete can then fake a difference or hide one. Restore the values, or name only "
            "complete columns with `columns`.",
        )


def describe_cuts(members: pd.DataFrame, where: str, log: Log) -> None:
    """Say how much of each file the cuts kept, and caution where that is unusually little."""
    if not log.share_kept:
        return
    each = (f"{share:.1%} of {file}" for file, share in log.share_kept.items())
    low, high = min(log.share_kept.values()), max(log.share_kept.values())
    kept = listing(each) if len(log.share_kept) <= 6 else f"{low:.1%} to {high:.1%} of each file"
    log.note("share-kept", f"{where}: the cuts kept {kept}.")
    if log.cut_away:
        log.caution(
            "cut-away",
            f"The cuts left nothing of these clouds of {where}: {listing(log.cut_away)}.",
        )
    shares = log.share_kept
    if "share_kept" in members:
        shares = dict(zip(members["name"], members["share_kept"], strict=True))
    usual = np.median(list(shares.values()))
    if few := [
        f"{name} ({share:.1%})" for name, share in shares.items() if share < max(usual / 2, 0.01)
    ]:
        log.caution(
            "cuts",
            f"The cuts kept little of {listing(few)}; the median in {where} is "
            f"{usual:.1%}. Check that they suit those samples.",
        )


def left_out_lines(left_out: Mapping[str, str]) -> list[str]:
    """One sentence for each reason why columns were not used."""
    by_reason = defaultdict(list)
    for column, reason in left_out.items():
        by_reason[reason].append(column)
    return [f"Not used ({reason}): {listing(names, 20)}." for reason, names in by_reason.items()]


def look_alikes(names: Iterable[str], *, numbers: bool = False) -> list[Sequence[str]]:
    """Group the names that differ only in case, spacing, Unicode form or a final full stop.

    With ``numbers``, also group whole numbers that differ only in leading zeros.
    """
    groups = defaultdict(list)
    for name in dict.fromkeys(names):
        if not name.isdecimal():
            groups["word", key(name).rstrip(". ")].append(name)
        elif numbers:
            groups["number", name.lstrip("0")].append(name)
    return [group for group in groups.values() if len(group) > 1]
