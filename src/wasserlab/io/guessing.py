"""Settle a recipe from the options and one table. Every guess about columns is made here."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from .._checks import Floats
from .names import MASS_CHANNEL, channel_of, key, listing, raw_channel, words_of
from .options import InputOptions, Requirements
from .particles import in_role_order, particle_columns, role_of, unnamed_particles
from .recipe import Coordinate, LeftOut, Recipe
from .steps import WrapAngle
from .table import Table, as_floats, is_numeric


def _made_of(core: str, others: str) -> re.Pattern[str]:
    """A name that has one of the ``core`` words, and nothing else but ``others`` and numbers."""
    word = rf"({core}|{others}|\d+)"
    return re.compile(rf"(?=(.* )?({core})( |$)){word}( {word})*")


_LABEL_WORDS = (
    "labels?|class|target|signal|anomaly|process|condition|diagnosis|disease|outcome|category|truth|"
    "pid|pdgid"
)
_TIME_WORDS = "time|timestamp|date"
# These are matched with the whole name, as its words in lower case.
_IDENTIFIER = _made_of(
    "events?|evt|eventnumber|entry|run|lumi|luminosityblock|block|id|index|idx|unnamed|"
    "patient|subject|donor|sample|file|fileno|tube|batch|plate",
    "number|num|nr|no|name|luminosity|level|jet|cloud",
)
_LABEL = _made_of(f"{_LABEL_WORDS}|ttv|group|cluster", "is|true|new|mc|id|code|name")
_NEVER_MEASURED = {"is", "label", "labels", "class", "target", "truth", "outcome"}
_KINDS = ("label", "class", "truth", "true", "diagnosis", "type", "status")
_CLOCK = _made_of(_TIME_WORDS, "stamp|s|sec|ms|min|utc|unix|msw|lsw|event|hdr")
_WEIGHT = _made_of(
    "weights?|genweight|psweight|wgt",
    "event|evt|gen|generator|mc|lhe|sample|total|final|nominal|nom|s|scale|pdf|pu|pileup|up|down|"
    "n|size|lhescale|lhepdf|lhereweighting",
)
_TELLING_WORD = re.compile(
    rf"\b({_LABEL_WORDS}|{_TIME_WORDS}|is|true|type|status|weights?|id|idx|index|number|no|nr)\b"
)
_AZIMUTH = re.compile(r"\w*(phi|φ)\w?\d*|azimuth\w*")
_FEW_VALUES = 20  # A column of more values than this is no label.
_CD_MARKER = re.compile(r"(?<![A-Za-z])CD\d")
_MOST_TRANSFORMED = 50  # No logarithm or arcsinh of an intensity is this large.
_PULSE_SHAPE = {"event_length", "cell_length", "center", "offset", "width", "residual", "amplitude"}
_ENOUGH_ROWS = 20  # In fewer, values count up or are all 0 and 1 by chance.


class Unsure(LeftOut):
    """A column of which the user must say whether it is a coordinate."""


def settle(table: Table, options: InputOptions, needs: Requirements) -> Recipe:
    """Fill in whatever the options leave open."""
    roles = [*options.id, *filter(None, [options.weight])]
    taken = {*map(table.find, roles), *table.meant_by(needs.roles)}
    free = [name for name in table.names if name not in taken]
    lists = [] if options.rows else [name for name in free if name in table.lists]
    names, particles = list(options.columns), options.jets
    if not names and (options.jets or (lists and options.weight is None)):
        names = particle_columns(lists or free) or []
        if options.jets and not names:
            names = unnamed_particles(table, lists)
        particles = particles or bool(names)
    if names:
        left_out = [
            LeftOut(name, "not asked for" if options.columns else "not needed") for name in free
        ]
    else:
        left_out = list(filter(None, (why_not(table, n, bool(lists), options) for n in free)))
        names = _remaining(table, free, left_out)
    if particles:
        names = in_role_order(names)
        if len(names) == 2 and options.weight is None:
            beside = (n for n in table.names if role_of(n) == (role_of(names[0])[0], "pt"))
            options = replace(options, weight=next(beside, None))
    used = {*map(table.find, names), *table.meant_by([options.weight])}
    used |= {name.rpartition("[")[0] for name in used}
    left_out += unread_columns(table, options)
    coordinates = coordinates_in(table, names, options)
    # A method that takes only events reports on their values, and scales them by itself.
    may_be_cells = needs.members != "events" and not particles
    return Recipe(
        options=options,
        coordinates=coordinates,
        particles=particles,
        angles=() if options.jets else _angles(table, names, particles),
        left_out=tuple(each for each in left_out if each.column not in used),
        of_cells=may_be_cells and _are_intensities(table, coordinates, options),
    )


def holds_clouds(table: Table, options: InputOptions) -> bool:
    """Whether a file that may be either is clouds, and not one event a row."""
    if table.stored is not None:
        return not table.stored.recipe.options.rows
    if options.id or options.jets:
        return True
    if options.columns:
        return table.find(options.columns[0]) in table.lists
    return bool(table.lists) and all(why_not(table, name) for name in table.names)


def fitted(like: Recipe, table: Table, *, one_of_several: bool) -> Recipe:
    """Fit another input's recipe to a table that may be laid out otherwise."""
    options = like.options
    if (one_of_several or table.markers is not None) and not table.meant_by(options.id):
        options = replace(options, id=())  # The file is one cloud.
    renamed = options.columns and set(options.columns) != {c.asked for c in like.coordinates}
    if options.jets and (renamed or not like.complete):
        return replace(settle(table, options, Requirements()), scale=like.scale)
    return replace(like, options=options)


def unread_columns(table: Table, options: InputOptions) -> list[LeftOut]:
    """The columns of a type that cannot be used. To someone who named others, that is no news."""
    return [
        LeftOut(name, "not asked for" if options.columns else f"holds {kind}")
        for name, kind in table.unread.items()
    ]


def _angles(table: Table, names: list[str], particles: bool) -> tuple[WrapAngle, ...]:
    """Aligned jets need none of these, since alignment takes φ as periodic."""
    found = []
    for j, name in enumerate(map(table.find, names)):
        if any(map(_AZIMUTH.fullmatch, words_of(name))):
            # A particle's φ is its last column, whether or not a file also has one for pT.
            found.append(WrapAngle.of(-1 if particles else j, _numbers(table.flat(name))))
    return tuple(filter(None, found))


def why_not(
    table: Table, name: str, among_lists: bool = False, options: InputOptions | None = None
) -> LeftOut | None:
    """Say why a column is no coordinate unless it is asked for, or return None if it is one.

    The ``options`` tell which rows make a cloud.
    """
    if (name in table.lists) != among_lists:
        return LeftOut(name, "one value a cloud" if among_lists else "holds lists")
    if table.markers is not None and (reason := _of_the_instrument(table, name)):
        return LeftOut(name, reason)
    if table.native_weight == "weight" and name.startswith("weight_"):
        return LeftOut(name, "a weight")  # An LHE file's, which are slow to read.
    if table.native_weight == "weight" and name == "scale":
        return LeftOut(name, "the generator's setting, and no observable")
    if _names_a_weight(name, table):
        return LeftOut(name, "the number of weights" if name in _lengths(table) else "a weight")
    if f"{name}_size" in table.names and name in _lengths(table):
        return LeftOut(name, "a list's length, which is stored twice")
    column = table.flat(name)
    if found := _by_whole_name(name, column) or _by_word(name, column):
        is_code = not among_lists and _is_particle_code(name, column)
        return LeftOut(name, "a label, or a particle's code", doubtful=True) if is_code else found
    if among_lists:
        return None
    if found := _by_values(name, column):
        return found
    if options is not None and _constant_in_clouds(table, column, options):
        return LeftOut(name, "the same throughout each cloud")
    return None


def _are_intensities(
    table: Table, coordinates: Iterable[Coordinate], options: InputOptions
) -> bool:
    """Whether the values are a cytometer's, or stand under its markers' names untransformed."""
    if table.markers is not None:
        return True
    columns = [each.column for each in coordinates if each.column not in table.lists]
    if options.rows or sum(map(bool, map(_CD_MARKER.search, columns))) < 3:
        return False
    return any(_numbers(table.get(name)).max(initial=0) > _MOST_TRANSFORMED for name in columns)


def weight_columns(table: Table) -> list[str]:
    """The columns whose whole name says that they hold the rows' weights."""
    others = table.lists | _lengths(table)
    return [name for name in table.names if name not in others and _names_a_weight(name, table)]


def _lengths(table: Table) -> set[str]:
    """The names under which lists' lengths are kept: nJet in NanoAOD, Jet and Jet_size in Delphes."""
    collections = {name.partition(".")[0] for name in table.lists}
    return {name for c in collections for name in (f"n{c}", c, f"{c}_size")} - table.lists


def looks_measured(table: Table, name: str, options: InputOptions | None = None) -> bool:
    """Whether a column that the first file's values ruled out is like a measurement in this one."""
    enough = len(table.rows) >= _ENOUGH_ROWS
    return enough and why_not(table, name, name in table.lists, options) is None


def _of_the_instrument(table: Table, name: str) -> str | None:
    channel = channel_of(name)
    if key(channel) in _PULSE_SHAPE and any(map(MASS_CHANNEL.match, table.names)):
        return "describes the mass cytometer's pulse"
    if name not in table.compensated and channel in map(raw_channel, table.compensated):
        return "its compensated copy is used"
    if _CLOCK.fullmatch(" ".join(words_of(channel))):
        return "a clock"
    values = table.get(name).to_numpy()
    if values.dtype.kind not in "fiu" or len(values) < _ENOUGH_ROWS or len(table.names) == 1:
        return None
    return "a clock" if values[-1] > values[0] and (values[1:] >= values[:-1]).all() else None


def _names_a_weight(name: str, table: Table) -> bool:
    """A column w may also be the third of u, v and w, but weights are mostly positive."""
    if key(name) == "w":
        values = _numbers(table.flat(name))
        return bool(values.sum() >= np.abs(values).sum() / 3)
    return bool(_WEIGHT.fullmatch(" ".join(words_of(name))))


def _by_whole_name(name: str, column: pd.Series) -> LeftOut | None:
    whole = " ".join(words_of(name))
    if _IDENTIFIER.fullmatch(whole) or whole in ("jet", "cloud"):
        return LeftOut(name, "a counter or an identifier")
    if _CLOCK.fullmatch(whole):
        # The time of a detector's hit is a measurement, but so a clock looks in a shuffled table.
        return LeftOut(name, "a time", doubtful=not _runs_like_a_clock(_numbers(column)))
    if _LABEL.fullmatch(whole) or re.fullmatch(r"gluon\d", whole):
        # A signal or an anomaly may also be what was measured.
        values = _numbers(column)
        coded = whole != "signal" and (values % 1 == 0).all()
        if coded or _has_few_values(values) or _NEVER_MEASURED & set(whole.split()):
            return LeftOut(name, "a label")
    return None


def _by_word(name: str, column: pd.Series) -> LeftOut | None:
    """One word of a name, as in drift_time, counts only if the values bear it out."""
    words = [word for word in words_of(name) if not word.isdecimal()]
    if not _TELLING_WORD.search(" ".join(words)) or not len(values := _numbers(column)):
        return None
    last, few, whole = words[-1], _has_few_values(values), (values % 1 == 0).all()
    if whole and last in ("id", "idx", "pid", "pdgid"):
        return LeftOut(name, "a counter or an identifier")
    if (whole and last == "label") or (few and (words[0] == "is" or last in _KINDS)):
        return LeftOut(name, "a label")
    if re.search(rf"\b({_TIME_WORDS})\b", " ".join(words)) and _runs_like_a_clock(values):
        return LeftOut(name, "runs like a clock", doubtful=True)
    if {"weight", "weights"} & set(words) and (few or values.min() <= 0 or np.median(values) < 2):
        return Unsure(name, "may be a weight")
    if {"label", "truth"} & set(words) or (few and any(map(_LABEL.fullmatch, words))):
        return Unsure(name, "may be a label")
    if whole and last in ("index", "number", "no", "nr") and any(map(_IDENTIFIER.fullmatch, words)):
        return Unsure(name, "may be an identifier")
    return None


def _is_particle_code(name: str, column: pd.Series) -> bool:
    words = words_of(name)
    if list(words) == ["id"]:
        return 1 < column.nunique() <= min(_FEW_VALUES, len(column) / _ENOUGH_ROWS)
    return bool({"pdg", "pdgid", "pid", "particle"} & set(words))


def _numbers(column: pd.Series) -> Floats:
    """Return the finite numbers among a column's values."""
    values = as_floats(column.dropna())
    return values[np.isfinite(values)]


def _has_few_values(values: Floats) -> bool:
    distinct = pd.unique(values)
    repeated = len(values) >= _ENOUGH_ROWS * len(distinct)
    return len(distinct) <= _FEW_VALUES and (repeated or bool((distinct % 1 == 0).all()))


def _runs_like_a_clock(values: Floats) -> bool:
    """Whether values are seconds since 1970, or rise nearly always: a clock restarts in each tube."""
    if not len(values) or values.min() > 5e8:
        return True
    steps = np.diff(values)
    return len(values) >= _ENOUGH_ROWS and bool(np.sum(steps < 0) < np.sum(steps > 0) / 10)


def _constant_in_clouds(table: Table, column: pd.Series, options: InputOptions) -> bool:
    """Such a column describes the cloud, as a patient's age or a file's number does."""
    if options.rows:
        return False
    # A saved recipe may name an id that this file lacks. Then the file is one cloud.
    ids = [table.single(name) for name in options.id if table.matches(name)]
    clouds = column.groupby(ids or np.zeros(len(column)))
    return len(column) - clouds.ngroups >= _ENOUGH_ROWS and bool(clouds.nunique().max() == 1)


def _by_values(name: str, column: pd.Series) -> LeftOut | None:
    """Catch a row number or a 0/1 label whose name gives nothing away."""
    if pd.api.types.is_bool_dtype(column):
        return LeftOut(name, "holds only true and false", doubtful=True)
    if column.isna().all():
        return LeftOut(name, "is empty")
    if not is_numeric(column):
        is_text = pd.api.types.is_string_dtype(column.dtype) or column.dtype == "category"
        kind = "text" if is_text else f"{column.dtype} values"
        return LeftOut(name, f"holds {kind}", doubtful=is_text and column.nunique() <= 10)
    if len(column) < _ENOUGH_ROWS or not pd.api.types.is_numeric_dtype(column):
        return None
    values = column.dropna().to_numpy(dtype=np.float64)
    if ((values == 0) | (values == 1)).all():
        return LeftOut(name, "holds only 0 and 1, like a label", doubtful=True)
    return LeftOut(name, "counts up by one") if (np.diff(values) == 1).all() else None


def _remaining(table: Table, free: Iterable[str], left_out: Collection[LeftOut]) -> list[str]:
    reasons = {each.column: each.reason for each in left_out}
    chosen = [name for name in free if name not in reasons]
    if unsure := [each for each in left_out if isinstance(each, Unsure)]:
        example = f", such as `columns={chosen}`" if 0 < len(chosen) <= 30 else " with `columns`"
        raise ValueError(
            f"in {table.source}, {listing(f'{each.column!r} {each.reason}' for each in unsure)}, "
            f"or else a measurement; name the columns to use{example}"
        )
    if chosen:
        return chosen
    raise ValueError(
        f"{table.source} has no column that looks like a coordinate; choose with `columns` "
        f"from {listing(f'{name} ({reason})' for name, reason in reasons.items())}"
    )


def coordinates_in(
    table: Table, names: Iterable[str], options: InputOptions
) -> tuple[Coordinate, ...]:
    """Describe the named columns of a table as coordinates."""
    found = [(name, table.find(name)) for name in names]
    transforms: dict[str, str] = {}
    for name, form in options.transforms:
        if transforms.setdefault(column := table.find(name), form) != form:
            raise ValueError(f"`transform` gives {column!r} two different transforms; keep one")
    if others := set(transforms) - {column for _, column in found}:
        raise ValueError(
            f"`transform` names {listing(others)}, which is no coordinate; add it to `columns`"
        )
    return tuple(
        Coordinate(
            name, column, table.marker(column), column in table.compensated, transforms.get(column)
        )
        for name, column in found
    )
