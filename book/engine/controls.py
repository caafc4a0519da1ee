"""The controls of a live figure. Each has a starting `value`, and writes its own HTML."""

import json
from html import escape

import numpy as np

from .axis import number
from .palette import VERMILION


class Slider:
    """A number from `low` to `high`. It is a whole number if all the arguments are.

    Positions lie `step` apart, or with `log` a factor of `step` apart. By default there are some
    forty. With `play`, a button runs through them.
    """

    def __init__(self, label, low, high, value, *, step=None, log=False, play=False):
        whole = all(isinstance(given, int) for given in (low, high, value, step or 1))
        if log:
            count = round(np.log(high / low) / np.log(step)) if step else 40
            digits = 6 if step else 2
            stops = [float(f"{x:.{digits}g}") for x in np.geomspace(low, high, count + 1)]
        else:
            step = step or (1 if whole else float(f"{(high - low) / 40:.1g}"))
            stops = np.arange(low, high, step).round(10).tolist()
        kind = round if whole else float
        self.label, self.value, self.play = label, kind(value), play
        self.options = sorted({kind(x) for x in (*stops, low, high, value)})

    def html(self, key, name, value):
        shown = [number(option) for option in self.options]
        index = int(np.abs(np.array(self.options) - value).argmin())
        play = '<button type="button" class="live-play">Play</button>' if self.play else ""
        return (
            f'<div class="live-slider"><label for="{key}-{name}">{escape(self.label)}</label>'
            f'<input type="range" id="{key}-{name}" name="{name}" max="{len(shown) - 1}" '
            f'value="{index}" autocomplete="off" data-options="{escape(json.dumps(self.options))}" '
            f'data-shown="{escape(json.dumps(shown))}"><span>{shown[index]}</span>{play}</div>'
        )

    def describe(self, value):
        return f"{self.label}: {number(value)}"

    def trials(self):
        """Values that a test of the figure should try."""
        return [x for x in (self.options[0], self.options[-1]) if x != self.value]


class Choice:
    """One of a few strings. It starts at `value`, or else at the first."""

    def __init__(self, label, options, value=None):
        self.label, self.options = label, list(options)
        self.value = value or self.options[0]

    def html(self, key, name, value):
        buttons = "".join(
            f'<label><input type="radio" name="{name}" value="{escape(option)}" autocomplete="off"'
            f"{' checked' if option == value else ''}>{escape(option)}</label>"
            for option in self.options
        )
        return (
            f'<div class="live-choice" role="radiogroup" aria-labelledby="{key}-{name}">'
            f'<span id="{key}-{name}">{escape(self.label)}</span>{buttons}</div>'
        )

    def describe(self, value):
        return f"{self.label}: {value}"

    def trials(self):
        return [option for option in self.options if option != self.value]


class Points:
    """An (n, 2) array of points, which the reader drags in the panel whose `drag` names them.

    With `along` set to "x" or "y", they move in that direction only.
    """

    def __init__(self, label, value, *, color=VERMILION, along="xy"):
        self.label, self.color, self.along = label, color, along
        self.value = np.array(value, dtype=float).reshape(-1, 2).tolist()

    def html(self, key, name, value):
        points = escape(json.dumps(value))
        return f'<input type="hidden" name="{name}" data-points="{points}">'

    def describe(self, value):
        return ""

    def trials(self):
        shift = [0.1 if axis in self.along else 0.0 for axis in "xy"]
        return [[np.add(self.value[0], shift).tolist(), *self.value[1:]]]
