"""What a command leaves behind: a report that opens offline, and the numbers beside it."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from ..io.atomic import staged
from ..io.options import PathLike

RESULT_VERSION = 1
# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = r"^(?=[=+\-@\t\r])(?![-+]?\d+(?:\.\d+)?$)"


@dataclass(frozen=True)
class Section:
    """A heading and its blocks.

    A block is a paragraph (str), a list of facts (dict), a table (DataFrame), a HoloViews figure,
    or a list of figures to show side by side. Text is never read as HTML.
    """

    heading: str
    blocks: Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class Report:
    """A result in words, its evidence, and all that is needed to repeat it.

    ``inputs`` maps a role such as "Reference" to a description, and ``notes`` are what the readers
    assumed.
    """

    title: str
    summary: str
    sections: Sequence[Section]
    inputs: Mapping[str, str]
    columns: Sequence[str]
    settings: Mapping[str, Any]
    seed: int
    notes: Sequence[str] = ()

    def html(self) -> str:
        """Return one page that needs no network and no other file."""
        from bokeh.embed import components
        from bokeh.resources import Resources

        figures: list[Any] = []
        sections = [
            (section.heading, [_prepared(block, figures) for block in section.blocks])
            for section in (*self.sections, self._provenance())
        ]
        script, divs, library = "", [], []
        if figures:
            script, divs = components(figures)
            # Not render_js: once Panel is imported, that also links to files on its server.
            library = Resources(mode="inline", components=["bokeh", "bokeh-gl"]).js_raw
        source = resources.files(__package__).joinpath("report.html.j2").read_text("utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(
            report=self, sections=sections, divs=divs, script=script, library=library
        )

    def json(self, result: Mapping[str, Any]) -> str:
        """Return ``result`` as strict JSON, with a version and this report's provenance."""
        provenance = {
            "wasserlab": metadata.version("wasserlab"),
            "inputs": self.inputs,
            "columns": self.columns,
            "settings": self.settings,
            "seed": self.seed,
            "notes": self.notes,
        }
        fields = {"format": "wasserlab.result", "version": RESULT_VERSION, **result, **provenance}
        return json.dumps(_plain(fields), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def _provenance(self) -> Section:
        facts = {
            **self.inputs,
            "Columns": self.columns,
            "Settings": "; ".join(f"{k} = {_text(v)}" for k, v in self.settings.items()) or "none",
            "Seed": str(self.seed),
            "Version": f"wasserlab {metadata.version('wasserlab')}",
        }
        return Section("How this was made", [facts, *dict.fromkeys(self.notes)])


def write_outputs(
    folder: PathLike,
    report: Report,
    *,
    result: Mapping[str, Any] | None = None,
    tables: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Write report.html, result.json and CSV ``tables`` by file name: all of them, or none."""
    files = {name: csv_text(table) for name, table in (tables or {}).items()}
    files["report.html"] = report.html()
    if result is not None:
        files["result.json"] = report.json(result)
    with staged(folder) as stage:
        for name, text in files.items():
            (stage / name).write_text(text, encoding="utf-8", newline="")


def csv_text(table: pd.DataFrame) -> str:
    """Return CSV in which a name such as =1+1 stays text, by a leading apostrophe."""
    text = [name for name in table.columns if pd.api.types.is_string_dtype(table[name])]
    safe = {
        name: table[name].astype(object).str.replace(_FORMULA, "'", regex=True) for name in text
    }
    return table.assign(**safe).to_csv(index=False, lineterminator="\n")


def _prepared(block: Any, figures: list[Any]) -> tuple[str, Any]:
    """Return a block's kind and what the template shows of it; figures are added to ``figures``."""
    if isinstance(block, str):
        return "paragraph", block
    if isinstance(block, Mapping):
        return "facts", [(name, _text(value)) for name, value in block.items()]
    if isinstance(block, pd.DataFrame):
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in block.dtypes]
        rows: list[Any] = [block.columns, *block.itertuples(index=False)]
        return "table", [list(zip(map(_text, row), numeric, strict=True)) for row in rows]
    import holoviews as hv

    start = len(figures)
    for figure in block if isinstance(block, list | tuple) else [block]:
        figures.append(hv.render(figure, backend="bokeh"))
    return "figures", range(start, len(figures))


def _text(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _plain(value: Any) -> Any:
    """Turn NumPy values into Python's, and numbers that JSON lacks into null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
