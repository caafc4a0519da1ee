"""Messages name the option that cures them, and each front end spells that option its own way.

A message is written for Python, with the option between backticks: "pass `drop_missing=True`".
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar

_OPTION = re.compile(r"(pass )?`([a-z_]+)(?:=([^`]+))?`")
_FLAGS = {"random_state": "seed", "n_jobs": "jobs", "n_topics": "topics"}

#: How the front end that is running spells options. Reports follow it.
SPELLING: ContextVar[Callable[[str], str]] = ContextVar("spelling", default=str)


def as_flags(text: str, flags: Collection[str]) -> str:
    """Spell options as the command line does, where the command has such a flag.

    >>> as_flags("pass `drop_missing=True` or `columns=['a', 'b']`", ["--drop-missing", "--columns"])
    'pass --drop-missing or --columns a b'
    """

    def flag(option: re.Match[str]) -> str:
        verb, name, value = option.groups("")
        prefix = "--no-" if value == "False" else "--"
        spelled = prefix + _FLAGS.get(name, name).replace("_", "-")
        if spelled not in flags:
            return option[0]
        return f"{verb}{spelled} {_bare(value)}".rstrip()

    return _OPTION.sub(flag, text)


def as_labels(text: str, labels: Mapping[str, str]) -> str:
    """Spell options by the labels of a page's controls, which ``labels`` gives by keyword.

    >>> as_labels("pass `drop_missing=True`", {"drop_missing": "Drop incomplete rows"})
    'tick “Drop incomplete rows”'
    """

    def control(option: re.Match[str]) -> str:
        verb, name, value = option.groups("")
        if name not in labels:
            return f"{option[0]} (in Python; this page has no such control)"
        verb = verb and {"True": "tick ", "False": "untick "}.get(value, "set ")
        setting = _bare(value) and f" {'to' if verb else 'set to'} {_bare(value)}"
        return f"{verb}“{labels[name]}”{setting}"

    return _OPTION.sub(control, text)


def options_in(text: str) -> set[str]:
    """Return the options that a message names."""
    return {option[2] for option in _OPTION.finditer(text)}


def _bare(value: str) -> str:
    """A Python value as one types it elsewhere: no quotes or brackets, and nothing for a switch."""
    if value in ("True", "False"):
        return ""
    return " ".join(re.findall(r"""['"]([^'"]*)['"]""", value)) or value
