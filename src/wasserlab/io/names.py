"""How the names of columns and markers are compared, and how they are listed in messages."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

# FlowJo marks the channels that it has compensated: Comp-PE-A, FJComp-PE-A or <PE-A>.
COMPENSATED = re.compile(r"(FJ)?Comp-|^<(?=.+>$)|>$", re.IGNORECASE)
MASS_CHANNEL = re.compile(r"[A-Z][a-z]?\d{2,3}D[di]")
_ISOTOPE = re.compile(r"(89|1\d\d|20\d)[A-Z][a-z]?|[A-Z][a-z]?(89|1\d\d|20\d)(D[di])?")
# A word that continues an antigen's name, as in CD45-RA or Ki-67, where another would be its dye.
_ANTIGEN_GOES_ON = re.compile(r"r[a-co]|d[pqr]|abc?|gd|alpha|beta|gamma|[b-gi-vα-ω]|\d\d?[a-z]?")


def key(name: object) -> str:
    """A name without the case, spacing and Unicode form that people vary."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def words_of(name: str) -> list[str]:
    """Split a name at punctuation and capitals.

    >>> words_of("genWeight_up")
    ['gen', 'weight', 'up']
    """
    return key(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)).split()


def channel_of(name: str) -> str:
    """The channel of a column that FlowJo has exported.

    >>> channel_of("Comp-FITC-A :: CD4")
    'Comp-FITC-A'
    """
    return name.partition("::")[0].strip()


def raw_channel(name: object) -> str:
    """A column's channel, as it was called before any compensation.

    >>> raw_channel("Comp-FITC-A :: CD4")
    'FITC-A'
    """
    return COMPENSATED.sub("", channel_of(str(name)))


def antigen(marker: str) -> str:
    """What a cytometer's marker measures, without its dye or metal.

    >>> [antigen(marker) for marker in ("CD45-ECD", "89Y_CD45", "CD45-RA PE", "FITC CD3")]
    ['cd45', 'cd45', 'cd45ra', 'cd3']
    """
    parts = re.split(r"[-_ :]+", marker.strip())
    if len(parts) > 1 and _ISOTOPE.fullmatch(parts[0]):
        del parts[0]
    start = next((i for i, part in enumerate(parts) if re.match(r"CD\d", part)), 0)
    first, second, *_ = map(key, [*parts[start:], ""])
    return first + second if _ANTIGEN_GOES_ON.fullmatch(second) else first


def numbered(names: Iterable[str]) -> list[str]:
    """Tell repeated names apart, so that no column hides another.

    >>> numbered(["score", "pt", "score"])
    ['score', 'pt', 'score (2)']
    """
    given, times = list(names), Counter[str]()
    taken, distinct = set(given), []
    for name in given:
        times[name] += 1
        while times[name] > 1 and f"{name} ({times[name]})" in taken:
            times[name] += 1
        distinct.append(name if times[name] == 1 else f"{name} ({times[name]})")
    return distinct


def repeated(names: Sequence[str]) -> frozenset[str]:
    """Return what :func:`numbered` calls the names that occur more than once."""
    times = Counter(names)
    return frozenset(new for new, old in zip(numbered(names), names, strict=True) if times[old] > 1)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    shown = [" ".join(str(name).split()) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
