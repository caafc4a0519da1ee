"""Find a recipe's coordinates in each file, and check that they mean the same there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .account import Log
from .cuts import Cut
from .guessing import looks_measured, unread_columns, why_not
from .names import COMPENSATED, antigen, key, listing
from .particles import in_role_order
from .recipe import Coordinate, Recipe, Settings
from .table import Table

_DRIFT = 0.02  # A voltage may differ by this share without a caution.
_EFFECT = "That can move all cells of a sample, so check that it does not explain the result."


@dataclass
class Matcher:
    """Holds the files of one input to a recipe.

    If ``sets_recipe``, this input is the reference, and a measurement that only some of its files
    have is an error. In any other input such a column is only listed.
    """

    recipe: Recipe
    log: Log
    sets_recipe: bool
    besides: Collection[str]
    _files: list[str] = field(default_factory=list)
    _having: dict[str, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        #: The recipe's ``panel``, with what the files so far have added to it.
        self.panel = dict(self.recipe.panel)
        self.acquisition = Acquisition(self.recipe)

    def find(self, table: Table) -> list[str] | None:
        """Return the table's own name of each coordinate; None once any file has lacked one."""
        if table.stored is not None and self.recipe.particles and table.stored.dim == 2:
            return in_role_order(table.names[1:-1])  # They are (rapidity, φ) already.
        self._files.append(table.source)
        found = {}
        for each in self.recipe.coordinates:
            having = self._having.setdefault(each.asked, set())
            if column := self._find(table, each):
                having.add(table.source)
                found[each] = column
        self.acquisition.add(table, {each.column: column for each, column in found.items()})
        columns = [found[each] for each in self.recipe.coordinates if each in found]
        if table.stored is None:
            self._list_new_columns(table, columns)
            self._check_gates(table)
        return None if self._lacking() else columns

    def finish(self) -> None:
        """Once all files have been seen, say which columns are missing from which."""
        gaps = [
            f"{name!r} from {listing((f for f in self._files if f not in self._having[name]), 4)}"
            for name in self._lacking()
        ]
        if gaps:
            raise ValueError(
                f"the files differ in their columns; missing are {'; '.join(gaps[:8])}"
                f"{'; and more' if len(gaps) > 8 else ''}. Choose shared ones with `columns`"
            )

    def _lacking(self) -> list[str]:
        return [name for name, having in self._having.items() if len(having) < len(self._files)]

    def _find(self, table: Table, wanted: Coordinate) -> str | None:
        names = filter(None, (wanted.asked, wanted.column, wanted.marker))
        name = next((name for name in names if table.matches(name)), None)
        if name is None:
            if any(key(column) == key(wanted.asked) for column in table.unread):
                table.find(wanted.asked)  # This raises, with the column's type.
            return None
        column = table.find(name)
        marker, has = wanted.marker, table.marker(column)
        if has and not marker:
            marker = self.panel.setdefault(wanted.asked, has)
        if marker and has and key(marker) != key(has):
            fault = f"{table.source} measures {has!r} on {column!r}, and other files {marker!r}"
            if name != wanted.asked or not self.recipe.options.columns:
                raise ValueError(
                    f"{fault}; choose the markers or channels to compare with `columns`"
                )
            self.log.caution("markers-differ", f"{fault}. They were compared as one.", wanted.asked)
        # A name such as Comp-PE-A means the same in any file, whatever else is known of the file.
        named_alike = column == wanted.column and COMPENSATED.match(column)
        differs = wanted.compensated != (column in table.compensated)
        if self.recipe.complete and differs and not named_alike:
            self._refuse_other_state(table, column, wanted)
        return column

    def _refuse_other_state(self, table: Table, column: str, wanted: Coordinate) -> None:
        """One of a column and the recipe's coordinate is compensated, and the other is not."""
        if table.markers is None and not table.compensated:
            self.log.caution(
                "compensation",
                f"{table.source} does not say whether it is compensated, and other files are. "
                "If it is not, give the matrix as `spillover`.",
            )
            return
        state = "not compensated" if wanted.compensated else "compensated"
        if self.recipe.options.compensate is False:
            cure = "pass `compensate=True` to compensate the raw files, or export all files alike"
        else:
            cure = (
                "the uncompensated ones have no matrix to apply, so give one as `spillover`; or, "
                "if no file is a compensated export, pass `compensate=False`"
            )
        raise ValueError(
            f"{table.source}: {column!r} is {state}, unlike {wanted.column!r} in other files; {cure}"
        )

    def _check_gates(self, table: Table) -> None:
        for text in () if table.markers is None else self.recipe.options.cut:
            for j, column in enumerate(Cut.parse(text).columns(table)):
                if (has := table.marker(column)) is None:
                    continue
                marker = self.panel.setdefault(f"column {j} of {text}", has)
                if antigen(marker) != antigen(has):
                    self.log.caution(
                        "cut-on-other-marker",
                        f"The cut {text} acts on {has!r} in {table.source}, and on {marker!r} in "
                        "other files. Name the marker in the cut, and not its channel.",
                        about=text,
                    )

    def _list_new_columns(self, table: Table, found: Sequence[str]) -> None:
        options = self.recipe.options
        left_out = [each.column for each in self.recipe.left_out]
        known = {*found, *table.meant_by([*options.id, options.weight, *self.besides, *left_out])}
        known |= {name.rpartition("[")[0] for name in found}
        guessed = not (options.columns or self.recipe.particles)
        among_lists = any(column in table.lists for column in found)
        settled_on_this = self.sets_recipe and len(self._files) == 1
        for each in self.recipe.left_out if guessed and not settled_on_this else ():
            own = table.matches(each.column)
            if (
                len(own) == 1
                and (own[0] in table.lists) == among_lists
                and looks_measured(table, own[0], options)
            ):
                doubt = (
                    f"{each.column!r} was left out for its values in the first file "
                    f"({each.reason}), but in {table.source} it looks like a measurement"
                )
                if self.sets_recipe:
                    raise ValueError(f"{doubt}; name the columns to use with `columns`")
                self.log.caution(
                    "left-out-measurement",
                    f"{doubt}. If it is, name all columns with `columns`.",
                    about=each.column,
                )
        for name in table.names:
            if name in known:
                continue
            reason = why_not(table, name, among_lists, options) if guessed else None
            if guessed and self.sets_recipe and reason is None:
                self._having.setdefault(name, set()).add(table.source)
            words = (
                reason.reason if reason else "not in the reference" if guessed else "not asked for"
            )
            self.log.left_out.setdefault(name, words)
        for each in unread_columns(table, options):
            self.log.left_out.setdefault(each.column, each.reason)


class Acquisition:
    """Whether an input's files were measured on one cytometer, and at the same voltages."""

    def __init__(self, recipe: Recipe) -> None:
        # Settings are stored by channel, and shown by the names that the results use.
        pairs = zip(recipe.coordinates, recipe.names, strict=False)
        self._called = {f"voltage of {each.column}": f"voltage of {name}" for each, name in pairs}
        self._files: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def add(self, table: Table, channels: Mapping[str, str]) -> None:
        """Record a file. ``channels`` maps each coordinate's name to the file's name for it."""
        wanted = {"instrument": "instrument", "serial number": "serial number"}
        wanted |= {f"voltage of {name}": f"voltage of {own}" for name, own in channels.items()}
        for setting, own in wanted.items():
            if value := table.acquisition.get(own):
                self._files[setting][value].append(table.source)

    @property
    def settings(self) -> Settings:
        """What the files so far have had."""
        return tuple((name, tuple(sorted(seen))) for name, seen in sorted(self._files.items()))

    def caution_among_themselves(self, log: Log) -> None:
        """Name the settings that are not the same in all files."""
        varied = [
            f"{self._called.get(name, name)} ({_shown(name, seen)})"
            for name, seen in self.settings
            if any(_is_new(name, value, seen[:1]) for value in seen)
        ]
        if varied:
            files = {file for seen in self._files.values() for own in seen.values() for file in own}
            log.caution(
                "acquisition",
                f"The files {listing(sorted(files), 2)} differ in {listing(varied, 4)}. {_EFFECT}",
            )

    def caution_against(self, reference: Settings, log: Log) -> None:
        """Name the instruments that the reference lacks, and voltages outside its range."""
        found, files = [], set[str]()
        for name, usual in sorted(reference, key=lambda each: each[0].startswith("voltage")):
            if new := [value for value in self._files.get(name, ()) if _is_new(name, value, usual)]:
                values = f"{_shown(name, new)} against {_shown(name, usual)}"
                found.append(f"{self._called.get(name, name)} ({values})")
                files.update(file for value in new for file in self._files[name][value])
        if found:
            log.caution(
                "acquisition",
                f"Files that differ from the reference in {listing(found, 4)}: "
                f"{listing(sorted(files), 6)}. {_EFFECT}",
            )


def _is_new(setting: str, value: str, usual: Sequence[str]) -> bool:
    if setting.startswith("voltage"):
        volts = [float(each) for each in usual]
        return not (1 - _DRIFT) * min(volts) <= float(value) <= (1 + _DRIFT) * max(volts)
    return value not in usual


def _shown(setting: str, values: Sequence[str]) -> str:
    if setting.startswith("voltage") and len(values) > 1:
        return f"{min(values, key=float)} to {max(values, key=float)}"
    return " and ".join(sorted(values))
