"""The parts of a result, and the one report that shows them on every front end."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata, resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from .._remarks import Remarked, Remarks
from .._spelling import SPELLING
from ..io.account import Account, left_out_lines

RESULT_VERSION = 1
#: The command line that is running, as a shell would take it. It is None in Python and on the page.
COMMAND: ContextVar[str | None] = ContextVar("command", default=None)


@dataclass(frozen=True)
class Automatic:
    """The ``value`` of a setting that the user left to the program."""

    value: Any


def or_automatic(given: Mapping[str, Any], used: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``given`` settings, and for any that is None or absent, the value that was ``used``.

    >>> or_automatic({"k": 3, "gamma": None}, {"k": 3, "gamma": 0.5})
    {'k': 3, 'gamma': Automatic(value=0.5)}
    """
    return {**given, **{k: Automatic(v) for k, v in used.items() if given.get(k) is None}}


@dataclass(frozen=True)
class Figure:
    """A HoloViews figure that is made only when it is shown, and a ``guide`` on how to read it.

    On the page, a visitor chooses a cloud by clicking the figure that ``is_map``.
    """

    draw: partial[Any]
    guide: str
    is_map: bool = False


@dataclass(frozen=True, eq=False)
class Part:
    """One thing that a command found.

    Attributes
    ----------
    heading, blocks
        Its section of the report. A block is a paragraph (str), a list of facts (dict), a table
        (DataFrame), or a list of figures to show side by side. Text is never read as HTML.
    sentence
        What it adds to the summary.
    highlights
        Lines that follow the summary on the terminal and the page, to say what the section shows.
    remarks
        Its notes and cautions.
    numbers
        What it adds to result.json.
    tables
        Its CSV files, by name.
    columns
        What it adds to a scan's scores.csv: a value for each cloud, by the column's name.
    inputs
        The files that it read besides the data, by their role.
    close_up
        Gives the highlights and figures of one cloud, which the page shows in place of the part's.
    """

    heading: str = ""
    blocks: Sequence[Any] = ()
    sentence: str = ""
    highlights: Sequence[str] = ()
    remarks: Remarks = ()
    numbers: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    close_up: Callable[[int], Part] | None = None

    @property
    def figures(self) -> list[Figure]:
        """The figures among the blocks."""
        return [figure for block in self.blocks if isinstance(block, list) for figure in block]


class Report(Remarked):
    """A command's ``parts``, and all that is needed to repeat it.

    ``accounts`` says how each input was read, by its role, such as "Reference". Any of the ``settings``
    may be :class:`Automatic`. Printing the report gives the terminal's text.
    """

    def __init__(
        self,
        title: str,
        accounts: Mapping[str, Account],
        parts: Sequence[Part],
        settings: Mapping[str, Any],
        seed: int,
    ) -> None:
        self.title, self.parts, self.seed, self.command = title, parts, seed, COMMAND.get()
        self.automatic = {k: v.value for k, v in settings.items() if isinstance(v, Automatic)}
        self.settings = {**settings, **dict.fromkeys(self.automatic)}
        each = list(accounts.values())
        sources = {role: account.source for role, account in accounts.items()}
        self.inputs = sources | _merged(part.inputs for part in parts)
        self.columns = each[0].columns
        self.left_out = _merged(account.left_out for account in reversed(each))
        self.share_kept = {role: a.share_kept for role, a in accounts.items() if a.share_kept}
        self.summary = " ".join(part.sentence for part in parts if part.sentence)
        self.sections = [part for part in parts if part.heading]
        self.numbers = _merged(part.numbers for part in parts)
        self.tables = _merged(part.tables for part in parts)
        # Inputs that are read alike get the same remarks, and each is said once.
        said = [remark for account in each for remark in account.remarks]
        said += [remark for part in parts for remark in part.remarks]
        self.remarks = tuple(dict.fromkeys(said))

    @property
    def account(self) -> list[str]:
        """What was left out and assumed, one sentence each."""
        return _spelled([*left_out_lines(self.left_out), *self.notes])

    @property
    def conclusion(self) -> str:
        """The summary, followed by its cautions."""
        cautions = (f"Caution: {text}" for text in self.cautions)
        return "\n".join(_spelled([self.summary, *cautions]))

    def __str__(self) -> str:
        inputs = [f"{role}: {description}" for role, description in self.inputs.items()]
        columns = f"Columns: {', '.join(self.columns)}"
        highlights = _spelled(line for part in self.parts for line in part.highlights)
        return "\n".join([*inputs, columns, *self.account, self.conclusion, *highlights])

    def on_page(self, cloud: int | None = None) -> tuple[list[str], list[Figure], list[Any]]:
        """Return the highlights, the figures and the sections' text, with a close-up of ``cloud``."""
        shown = [
            part.close_up(cloud) if part.close_up and cloud is not None else part
            for part in self.parts
        ]
        text = [
            (part.heading, [_prepared(b) for b in part.blocks if not isinstance(b, list)])
            for part in self.sections
        ]
        highlights = [line for part in shown for line in part.highlights]
        return highlights, [figure for part in shown for figure in part.figures], text

    def html(self) -> str:
        """Return one page that needs no network and no other file."""
        figures = [each for part in self.sections for each in part.figures]
        script, divs, library = _drawn(figures) if figures else ("", [], [])
        source = resources.files(__package__).joinpath("report.html.j2").read_text("utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(
            title=self.title,
            summary=SPELLING.get()(self.summary),
            cautions=_spelled(self.cautions),
            sections=[
                (part.heading, list(map(_prepared, part.blocks)))
                for part in (*self.sections, self._provenance())
            ],
            next_figure=iter(divs).__next__,
            script=script,
            library=library,
        )

    def json(self, checksums: Mapping[str, str] | None = None) -> str:
        """Return the parts' numbers as strict JSON, with a version and this report's provenance."""
        fields = {
            "format": "wasserlab.result",
            "version": RESULT_VERSION,
            **self.numbers,
            "wasserlab": metadata.version("wasserlab"),
            "inputs": self.inputs,
            "columns": self.columns,
            "settings": self.settings,
            "seed": self.seed,
            "notes": _spelled(self.notes),
            "left_out": self.left_out,
            "cautions": _spelled(self.cautions),
            "share_kept": self.share_kept,
            "automatic": self.automatic,
            "command": self.command,
            "sha256": checksums or {},
        }
        return json.dumps(_plain(fields), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def _provenance(self) -> Part:
        given = {k: v for k, v in self.settings.items() if k not in self.automatic}
        facts = {
            "Command": self.command,
            **self.inputs,
            "Columns": self.columns,
            "Settings": _assignments(given) or "none",
            "Chosen automatically": _assignments(self.automatic),
            "Seed": str(self.seed),
            "Version": f"wasserlab {metadata.version('wasserlab')}",
        }
        return Part("How this was made", [{k: v for k, v in facts.items() if v}, *self.account])


@dataclass(frozen=True, eq=False)
class Outcome:
    """What every command returns: its ``report``, and the names of the ``files`` that it wrote."""

    report: Report
    files: tuple[str, ...]

    @property
    def summary(self) -> str:
        """The finding in words, and then any cautions."""
        return self.report.conclusion

    @property
    def cautions(self) -> Remarks:
        """Sentences on whatever could change the result. The ``code`` of each names its cause."""
        return self.report.cautions


def _drawn(figures: Sequence[Figure]) -> tuple[str, Sequence[str], list[str]]:
    """Return the script that shows the figures, the place of each in the page, and Bokeh's code."""
    from bokeh.document import Document
    from bokeh.embed import components
    from bokeh.resources import Resources
    from holoviews.core.data import disable_pipeline

    from ..plots.style import to_bokeh

    document = Document()
    # HoloViews would record every call on every layer, and Bokeh would list the parts of all
    # earlier figures again for each new one.
    with disable_pipeline(), document.models.freeze():
        for each in figures:
            document.add_root(to_bokeh(each.draw()))
    # Not render_js: once Panel is imported, that also links to files on its server.
    library = Resources(mode="inline", components=["bokeh", "bokeh-gl"]).js_raw
    return *components(document.roots), library


def _merged(mappings: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {name: value for mapping in mappings for name, value in mapping.items()}


def _assignments(settings: Mapping[str, Any]) -> str:
    return "; ".join(f"{name} = {_text(value)}" for name, value in settings.items())


def _spelled(texts: Iterable[str]) -> list[str]:
    return list(map(SPELLING.get(), texts))


def _prepared(block: Any) -> tuple[str, Any]:
    """Return a block's kind, and its content as text. Of figures, only their number is needed."""
    if isinstance(block, str):
        return "paragraph", block
    if isinstance(block, Mapping):
        return "facts", [(name, _text(value)) for name, value in block.items()]
    if isinstance(block, pd.DataFrame):
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in block.dtypes]
        rows: list[Any] = [block.columns, *block.itertuples(index=False)]
        return "table", [list(zip(map(_text, row), numeric, strict=True)) for row in rows]
    return "figures", len(block)


def _text(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "–" if value is None or value is pd.NA else str(value)


def _plain(value: Any) -> Any:
    """Turn NumPy values into Python's, and numbers that JSON lacks into null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
