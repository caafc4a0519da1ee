"""The toys of a prepared reference as plain arrays, which a file can keep for later use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from importlib import metadata

import numpy as np

from ..._checks import Floats

#: Draws the toys with some numbers in batches, and says whether each batch's fits converged.
Draw = Callable[[range], Iterator[tuple[Floats, bool]]]

FINGERPRINT = 3


class ToyStore:
    """A cache of the toys' t, by a key that says how they were drawn.

    Toys are used only by the release that drew them, and only if the first few come out the same
    when they are drawn again. So no change of the statistics, the settings or the seed can leave
    data to be judged by the wrong toys. ``drew`` says whether any were missing.
    """

    def __init__(self) -> None:
        self._release, self.drew = f"{metadata.version('wasserlab')} ", False
        self._toys: dict[str, Floats] = {}

    def offer(self, contents: Mapping[str, Floats]) -> None:
        """Take the :meth:`contents` of an earlier store."""
        self._toys |= {key: t for key, t in contents.items() if key.startswith(self._release)}

    def contents(self) -> dict[str, Floats]:
        """Return all the toys that are kept."""
        return dict(self._toys)

    def batches(self, key: str, draw: Draw, numbers: range) -> Iterator[tuple[Floats, bool]]:
        """Yield the toys with these ``numbers``, and ``draw`` only those that are not kept."""
        key = self._release + key
        kept = self._toys.get(key, np.empty(0))
        batches = [(kept, True)] if len(kept) and _repeats(kept, draw) else []
        if missing := range(len(kept) if batches else 0, numbers.stop):
            batches += draw(missing)
            self.drew = True
        t, converged = np.concatenate([t for t, _ in batches]), all(ok for _, ok in batches)
        if converged:
            self._toys[key] = t
        yield t[numbers.start : numbers.stop], converged


def _repeats(kept: Floats, draw: Draw) -> bool:
    """The tolerance allows for sums in single precision, whose order depends on the machine."""
    first, again = kept[:FINGERPRINT], next(draw(range(FINGERPRINT)))[0]
    return first.shape == again.shape and np.allclose(first, again, rtol=2e-3, atol=0.02)
