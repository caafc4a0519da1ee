"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import codecs
import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.common import get_handle

from .columns import key, listing
from .limits import MAX_TEXT_BYTES
from .options import InputOptions

_HEAD = 200
# A comma comes last because it may also be the decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_SPACES = r"\s+"
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "NULL", "null", "None", "<NA>")
_TOTALS = ("total", "totals", "grand total", "sum")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|nan|", re.IGNORECASE)
_WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_delimited(path: Path, options: InputOptions, text: Collection[str]) -> pd.DataFrame:
    """Read a text table. Columns whose key is in ``text`` stay text, so that 007 is not 7."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"text files are limited to {MAX_TEXT_BYTES // 10**9} GB; use Parquet")
    try:
        encoding = codecs.lookup(options.encoding).name
    except LookupError:
        raise ValueError(f"there is no encoding called {options.encoding!r}") from None
    try:
        return _read(path, "utf-8-sig" if encoding == "utf-8" else encoding, options.decimal, text)
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding} text; save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from None


def _read(path: Path, encoding: str, decimal: str | None, text: Collection[str]) -> pd.DataFrame:
    with get_handle(path, "r", encoding=encoding, compression="infer") as file:
        lines = list(islice(file.handle, _HEAD))
    if any("\0" in line for line in lines):
        raise UnicodeError
    separator, rows, start = _layout(lines)
    notes = []
    if skipped := [line.strip() for line in lines[:start] if re.search(r"\w", line)]:
        notes.append(f"Skipped above the table: {listing(skipped, 3)}")
    names = _header(rows[start])
    if names is None:
        names = [f"x{j}" for j in range(len(rows[start]))]
        notes.append(f"There is no header, so the columns are called x0 to {names[-1]}.")
    else:
        start += 1
    verbatim = [name for name in names if key(name) in text]
    if decimal is None:
        cells = (
            c for r in rows[start:] for n, c in zip(names, r, strict=False) if n not in verbatim
        )
        commas = any(_WITH_COMMA.fullmatch(c) and not _THOUSANDS.fullmatch(c) for c in cells)
        decimal = "," if commas else "."
    if decimal == ",":
        notes.append("The decimal mark is a comma.")
    settings: dict[str, Any] = {
        "sep": separator,
        "decimal": decimal,
        "encoding": encoding,
        "names": names,
        "skiprows": start,
        "dtype": dict.fromkeys(verbatim, str),
        "keep_default_na": False,
        "na_values": {name: [""] if name in verbatim else _MISSING for name in names},
    }
    with warnings.catch_warnings():
        # pandas would cut long rows short and only warn.
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            table = pd.read_csv(
                path,
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **settings,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise ValueError(
                f"its rows do not all have the header's {len(names)} fields "
                f"({str(error).split('C error:')[-1].strip()}); if commas are also decimal "
                "marks, separate the fields with semicolons"
            ) from None
    table = table.assign(**{name: table[name].str.strip() for name in verbatim}).dropna(how="all")
    if (table.iloc[-1:].map(key).isin(_TOTALS)).any(axis=None):
        raise ValueError(f"line {start + 1 + table.index[-1]} holds totals, not a point; delete it")
    unused = [n for n in names if n.startswith("unnamed ") and table[n].isna().all()]
    table = table.drop(columns=unused)
    table.attrs.update(notes=notes, first_line=start + 1, decimal=decimal)
    return table


def _layout(lines: list[str]) -> tuple[str, list[list[str]], int]:
    """Return the separator, the lines split by it, and the first line that is part of the table."""
    for separator in (*_SEPARATORS, _SPACES):
        rows = [_split(line, separator) for line in lines]
        widths = Counter(len(row) for row in reversed(rows) if any(row))
        if not widths:
            raise ValueError("it is empty")
        width = widths.most_common(1)[0][0]
        if width > 1:
            break
    else:
        separator, width = "\t", 1
        rows = [[line.strip().strip('"')] for line in lines]
    filled = max(sum(map(bool, row)) for row in rows)
    first_data = next((i for i, row in enumerate(rows) if _is_data(row, width)), len(rows))
    # The header is the last well-filled line above the numbers; titles come before it.
    above = [i for i in range(first_data) if sum(map(bool, rows[i])) > filled / 2]
    full = [i for i in above if sum(map(bool, rows[i])) == filled] or above
    if first_data == len(rows):
        return separator, rows, full[0]
    headers = [i for i in full if not lines[i].startswith("#")] or full[-1:]
    if not headers and separator == "," and first_data and lines[first_data - 1][0].isalpha():
        # Not a title: a header that decimal commas in the rows have outgrown.
        headers = [first_data - 1]
    start = headers[-1] if width == 1 and headers else headers[0] if headers else first_data
    if lines[start].startswith("#"):  # As NumPy's savetxt writes a header.
        rows[start] = _split(lines[start].lstrip("# ") or lines[start], separator)
        if len(rows[start]) != width:
            rows[start] = _split(lines[start], separator)
    return separator, rows, start


def _split(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line, separator = line.strip(), " "
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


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
    names = [cell or f"unnamed {j}" for j, cell in enumerate(row)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(
            f"the header names {listing(repeated)} twice; give each column its own name"
        )
    return names
