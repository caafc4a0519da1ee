"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from typing import IO

import pandas as pd

from ..._columns import default_names
from ..._remarks import note
from ..names import key, listing, numbered, repeated
from ..options import InputOptions
from ..table import Table
from .exports import as_export

_HEAD = 200  # The layout is judged on so many lines, below any comments and keywords.
_HEAD_CHARACTERS = 4 * 10**6
# A comma comes last because it may also be the decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # How .xlsx and .xls files begin.
_SPACES = r"\s+"
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NULL", "null", "None", "<NA>")
_TOTALS = ("total", "totals", "grand total", "sum")
_GAPS = "'’ \u00a0\u202f"  # These separate thousands whatever the decimal mark is.
_GROUPED = rf"[-+−]?[1-9]\d{{0,2}}([.,{_GAPS}]\d{{3}})+"
_EXPONENT = r"([eE][-+−]?\d+)?"
_NUMBER = re.compile(rf"[-+−]?(\d+[.,]?\d*|[.,]\d+){_EXPONENT}|{_GROUPED}([.,]\d+)?|nan|", re.I)
_DECIMAL_COMMA = re.compile(rf"[-+−]?(\d*|\d{{1,3}}([.{_GAPS}]\d{{3}})+),\d+{_EXPONENT}")
_DECIMAL_POINT = re.compile(rf"[-+−]?(\d*|\d{{1,3}}([,{_GAPS}]\d{{3}})+)\.\d+{_EXPONENT}")
_IN_DOUBT = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")
_FCS_KEYWORD = re.compile(r'"?\$(P\d+[A-Z]+|TOT|PAR|FIL|CYT|DATE)"?[,;\t]')


def read_delimited(stream: IO[bytes], options: InputOptions, text: Collection[str] | None) -> Table:
    """Read a text table. The columns in ``text``, or all if it is None, stay as written."""
    try:
        encoding = codecs.lookup(options.encoding).name
    except LookupError:
        raise ValueError(f"there is no encoding called {options.encoding!r}") from None
    if stream.read(4) in _WORKBOOKS:
        raise ValueError(
            "despite its name it is a spreadsheet or an archive; save the sheet as CSV"
        )
    stream.seek(0)
    try:
        with io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding) as file:
            return _read(file, options, text)
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding} text; save it as UTF-8, or name its encoding, "
            "such as `encoding='cp1252'` or `encoding='utf-16'`"
        ) from None


def _read(file: IO[str], options: InputOptions, text: Collection[str] | None) -> Table:
    lines = _head(file)
    lead = _preamble(lines)
    separator, rows, start = _layout(lines[lead : lead + _HEAD])
    notes = []
    titles = [" ".join(filter(None, row)) for row in rows[:start] if any(row)]
    if skipped := [*filter(str.strip, lines[:lead]), *titles]:
        notes.append(note("lines-above", f"Skipped above the table: {listing(skipped, 3)}"))
    names = _header(rows[start])
    has_header = names is not None
    if names is None:
        names = list(default_names(len(rows[start])))
        notes.append(
            note("no-header", f"There is no header, so the columns are called x0 to {names[-1]}.")
        )
    else:
        start += 1
    twice, names = repeated(names), numbered(names)
    first_line = lead + start + 1
    verbatim = [name for name in names if text is None or key(name) in map(key, text)]
    if has_header and text is not None:
        _refuse_units(rows[start:], first_line)

    def parse(decimal: str, as_text: list[str]) -> pd.DataFrame:
        file.seek(0)
        for _ in range(lead):
            file.readline()
        return _parse(file, separator, decimal, names, rows, start, as_text, lead)

    cells = [c for r in rows[start:] for n, c in zip(names, r, strict=False) if n not in verbatim]
    mark = options.decimal or _decimal_mark(cells)
    in_doubt: dict[str, pd.Series] = {}
    if mark is None and separator == ";":
        # Semicolons come from places where a point separates thousands, so all rows must be asked.
        rest = parse(".", names).drop(columns=verbatim)
        marked = {n: c[c.str.contains("[.,]", na=False)].str.strip() for n, c in rest.items()}
        mark = _decimal_mark([cell for column in marked.values() for cell in column.unique()])
        if mark is None:
            dotted = {str(n): c[c.str.contains(".", regex=False)] for n, c in marked.items()}
            in_doubt = {n: c[c.str.fullmatch(_IN_DOUBT.pattern)] for n, c in dotted.items()}
    mark = mark or "."
    if mark == ",":
        notes.append(note("decimal-comma", "The decimal mark is a comma."))
    filled = parse(mark, verbatim).dropna(how="all")
    if len(filled) and (empty := filled.index[-1] + 1 - len(filled)):
        notes.append(note("empty-rows", f"Skipped {empty:,} empty rows."))
    frame = filled.drop(
        columns=[n for n in names if n.startswith("unnamed ") and filled[n].isna().all()]
    )
    if text is not None and any(_ends_in_total(column) for _, column in frame.items()):
        raise ValueError(
            f"line {first_line + frame.index[-1]} holds totals, not a point; delete it"
        )
    for name in frame.columns:
        if name in verbatim:
            frame[name] = (
                frame[name].str.replace(_NO_BREAK_SPACE.pattern, " ", regex=True).str.strip()
            )
        elif pd.api.types.is_string_dtype(frame[name]):
            frame[name] = _as_numbers(frame[name], mark, sure=bool(options.decimal))
    written = {}
    if kept := [name for name in names if key(name) in map(key, options.keep)]:
        # A kept column may be a coordinate too, so it is read again wherever 007 became 7.
        again = parse(mark, kept).loc[frame.index]
        written = {
            n: again[n] for n in kept if n in frame and not again[n].equals(frame[n].astype(str))
        }
    table = Table.of(
        frame,
        repeated=twice,
        remarks=notes,
        first_line=first_line,
        decimal=mark,
        written=written,
    )
    if any(map(_FCS_KEYWORD.match, lines[:lead])):
        table = as_export(table)

    def load(name: str) -> pd.Series:
        if len(doubts := in_doubt.get(name, pd.Series())):
            raise ValueError(
                f"in column {name!r}, line {first_line + doubts.index[0]}, the point in "
                f"{doubts.iloc[0]!r} may be a decimal mark or separate thousands; pass `decimal='.'` "
                "or `decimal=','`, or save the table with commas between its fields"
            )
        return table.load(name)

    return replace(table, load=load)


def _head(file: IO[str]) -> list[str]:
    """Return the file's first whole lines."""
    head = file.read(_HEAD_CHARACTERS)
    if "\0" in head:
        raise ValueError(
            "it holds zero bytes, which text does not; if it is UTF-16, pass `encoding='utf-16'`, "
            "and otherwise export it again"
        )
    lines = io.StringIO(head).readlines()
    if len(head) == _HEAD_CHARACTERS and len(lines) < 3:
        raise ValueError(
            f"its lines are longer than {_HEAD_CHARACTERS // 2:,} characters; save one point a line"
        )
    return lines[:-1] if len(head) == _HEAD_CHARACTERS else lines


def _preamble(lines: list[str]) -> int:
    """Count the comments and FCS keywords above the table, of which there may be any number."""
    keywords = [i for i, line in enumerate(lines) if _FCS_KEYWORD.match(line)]
    if not keywords:  # The last comment may be the header.
        return max(0, len(list(takewhile(lambda line: line.startswith("#"), lines))) - 1)
    # Other keywords may follow, and each begins with its name.
    below = range(keywords[-1] + 1, len(lines) - 1)
    return next((i for i in below if re.match(r'"?[-+−]?\d', lines[i + 1])), below.start)


def _decimal_mark(cells: list[str]) -> str | None:
    """Return the mark, if any cell shows it. Neither 1,234 nor 1.234 does."""
    telling = [cell for cell in cells if not _IN_DOUBT.fullmatch(cell)]
    if any(map(_DECIMAL_COMMA.fullmatch, telling)):
        return ","
    return "." if any(map(_DECIMAL_POINT.fullmatch, telling)) else None


def _ends_in_total(column: pd.Series) -> bool:
    """A word that the column also holds further up, such as a gate called Total, is a value."""
    if not len(column) or key(last := column.iloc[-1]) not in _TOTALS:
        return False
    return bool((column == last).sum() == 1)


def _parse(
    file: IO[str],
    separator: str,
    decimal: str,
    names: list[str],
    head: list[list[str]],
    start: int,
    verbatim: list[str],
    lead: int,
) -> pd.DataFrame:
    # pandas refuses a long row further down, but would cut one short at the top and only warn.
    surplus = [f"surplus {j}" for j in range(len(names), max(map(len, head[start:]), default=0))]
    uneven = (
        f"its rows do not all have the header's {len(names)} fields ({{}}); "
        "if commas are also decimal marks, separate the fields with semicolons"
    )
    try:
        frame = pd.read_csv(
            file,
            sep=separator,
            decimal=decimal,
            names=[*names, *surplus],
            skiprows=start,
            dtype=dict.fromkeys(verbatim, str),
            keep_default_na=False,
            na_values={name: [""] if name in verbatim else _MISSING for name in names + surplus},
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        said = str(error).split("C error:")[-1].strip()
        if "EOF inside string" in said:
            raise ValueError(
                "a quotation mark opens a cell and is never closed; close it"
            ) from None
        said = re.sub(r"(?<=line )\d+", lambda line: str(lead + int(line[0])), said)
        raise ValueError(uneven.format(said)) from None
    if (long := frame.iloc[:, len(names) :].notna().any(axis=1)).any():
        raise ValueError(uneven.format(f"line {lead + start + 1 + long.argmax()} has more"))
    return frame.iloc[:, : len(names)]


def _as_numbers(column: pd.Series, decimal: str, *, sure: bool) -> pd.Series:
    """Read 1,550.29 and −0.75. A column with nothing but the likes of 1,550 stays in doubt."""
    separator = f"[{',' if decimal == '.' else '.'}{_GAPS}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+)"
    number = rf"[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"
    cells = column.str.strip()
    if not cells.dropna().str.fullmatch(number).all():
        return column
    grouped = cells[cells.str.contains(separator, na=False)]
    if len(grouped) and not sure and grouped.str.fullmatch(_IN_DOUBT.pattern).all():
        return column
    plain = cells.str.replace(separator, "", regex=True).str.replace(",", ".")
    return pd.to_numeric(plain.str.replace("−", "-"))


def _refuse_units(rows: list[list[str]], line: int) -> None:
    """Under the header, a row with only text above the numbers would spoil every column."""
    first, *below = [row for row in rows[:20] if any(row)] or [[]]
    above_numbers, above_text = [], []
    for cell, *column in zip(first, *below, strict=False):
        if any(column) and all(_NUMBER.fullmatch(c) or c in _MISSING for c in column):
            above_numbers.append(cell)
        elif cell:
            above_text.append(cell)
    # A value such as >89 is no unit, and nor is one word in a row that has its own name.
    words = [c for c in above_numbers if c not in _MISSING and not re.match(r"\W*\d", c)]
    numbers = [c for c in above_numbers if _NUMBER.fullmatch(c) and c not in ("", "1")]
    if len(words) > bool(above_text) and not numbers:
        raise ValueError(
            f"line {line + rows.index(first)} holds {listing(words, 4)} where numbers belong, as a "
            "row of units under the header would; delete it, or if it is the header, the title above it"
        )


def _layout(lines: list[str]) -> tuple[str, list[list[str]], int]:
    """Return the separator, the rows split by it, and the first row that is part of the table."""
    for separator in (*_SEPARATORS, _SPACES):
        rows = _split(lines, separator)
        widths = Counter(len(row) for row in reversed(rows) if any(row))
        if not widths:
            raise ValueError("it is empty")
        width = widths.most_common(1)[0][0]
        if width > 1:
            break
    else:
        separator, width = "\t", 1
        rows = [[" ".join(row)] for row in _split(lines, separator)]
    filled = max(sum(map(bool, row)) for row in rows)
    first_data = next((i for i, row in enumerate(rows) if _is_data(row, width)), len(rows))
    # The header is the first well-filled row above the numbers; titles come before it.
    above = [i for i in range(first_data) if sum(map(bool, rows[i])) > filled / 2]
    # Above a column of row names, the header's first cell is often empty.
    full = [i for i in above if sum(map(bool, rows[i])) + (not rows[i][0]) >= filled] or above
    if first_data == len(rows):
        return separator, rows, full[0]
    headers = [i for i in full if not rows[i][0].startswith("#")] or full[-1:]
    if (
        not headers
        and separator == ","
        and first_data
        and "".join(rows[first_data - 1])[:1].isalpha()
    ):
        # Not a title: a header that decimal commas in the rows have outgrown.
        headers = [first_data - 1]
    start = headers[-1] if width == 1 and headers else headers[0] if headers else first_data
    if rows[start][0].startswith("#"):  # As NumPy's savetxt writes a header.
        bare = rows[start][0].lstrip("# ")
        uncommented = [bare, *rows[start][1:]] if bare else rows[start][1:]
        rows[start] = uncommented if len(uncommented) == width else rows[start]
    return separator, rows, start


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """A quoted cell may hold a line break, so there may be fewer rows than lines."""
    if separator == _SPACES:
        lines, separator = [line.strip().replace("\t", " ") for line in lines], " "
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _is_data(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
    counts_up = len(filled) > 1 and filled == [str(j) for j in range(len(filled))]
    return len(row) >= width and numbers > 0 and 2 * numbers >= len(filled) and not counts_up


def _header(row: list[str]) -> list[str] | None:
    """Return the column names, or None if this row is already data."""
    filled = [cell for cell in row if cell]
    numbers = [cell for cell in filled if _NUMBER.fullmatch(cell)]
    # Beside text, whole numbers may be names, such as wavelengths; other numbers are not.
    if _is_data(row, 1) and (numbers == filled or not all(map(str.isdecimal, numbers))):
        return None
    spaced = (_NO_BREAK_SPACE.sub(" ", " ".join(cell.splitlines())) for cell in row)
    return [name or f"unnamed {j}" for j, name in enumerate(spaced)]
