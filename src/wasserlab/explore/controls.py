"""Widgets for a page's parameters, and the same parameters as text in a URL."""

from __future__ import annotations

from typing import Any

import panel as pn
import param


class Steps(param.Selector):
    """A slider over listed numbers, such as a logarithmic scale. A dict gives them labels."""


def log_steps(low: float, high: float) -> list[float]:
    """Return 1, 2, 5, 10, … from ``low`` to ``high``, for a :class:`Steps` slider."""
    values = (float(f"{m}e{e}") for e in range(-15, 15) for m in (1, 2, 5))
    return [int(v) if v >= 1 else v for v in values if low <= v <= high]


def percent_steps(*fractions: float) -> dict[str, float]:
    """Label fractions as percentages, for a :class:`Steps` slider."""
    return {f"{100 * fraction:g}%": fraction for fraction in fractions}


def widget_for(parameter: param.Parameter) -> pn.widgets.Widget:
    """Return a labelled widget that reads and writes ``parameter``."""
    look: dict[str, Any] = {
        "sizing_mode": "stretch_width",
        "css_classes": [f"control-{parameter.name}"],
        "margin": (3, 10),
    }
    if isinstance(parameter, Steps):
        return pn.widgets.DiscreteSlider.from_param(parameter, **look)
    if isinstance(parameter, param.Selector):
        return pn.widgets.Select.from_param(parameter, description=None, **look)
    if isinstance(parameter, param.Boolean):
        return pn.widgets.Checkbox.from_param(parameter, **look)
    if isinstance(parameter, param.Integer):
        return pn.widgets.IntSlider.from_param(parameter, **look)
    return pn.widgets.FloatSlider.from_param(parameter, **look)


def in_url(parameter: param.Parameter) -> bool:
    """Say whether a parameter is simple enough to be written in a URL."""
    return isinstance(parameter, param.Selector | param.Boolean | param.Number)


def parse(parameter: param.Parameter, text: str) -> Any:
    """Return the value that ``text`` names, or raise ``ValueError`` with the values allowed."""
    if isinstance(parameter, param.Selector | param.Boolean):
        options = list(getattr(parameter, "objects", [False, True]))
        for option in options:
            if text.lower() == str(option).lower() or _number(text) == option:
                return option
        raise ValueError(f"it must be one of {', '.join(map(str, options))}")
    number, (low, high) = _number(text), parameter.bounds
    whole = isinstance(parameter, param.Integer)
    if not low <= number <= high or (whole and not number.is_integer()):
        raise ValueError(f"it must be a {'whole ' * whole}number from {low:g} to {high:g}")
    return int(number) if whole else number


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")
