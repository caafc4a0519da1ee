"""The Transport page: a plan between two clouds, and the slices that stand in for it."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import holoviews as hv
import numpy as np
import param

from .._checks import Floats
from ..clouds import Cloud, Clouds
from ..datasets import top_tagging
from ..jets import align_jets, n_subjettiness
from ..plots import transport as plots
from ..transport import LineTransport, exact_transport, line_transport, sinkhorn, slice_costs
from .base import Explorer, Frame
from .controls import Steps, log_steps

POINTS, JETS = "points", "jets"
Places = tuple[tuple[float, float], ...]
# Eight points on a ring, then eight along an arch.
_START: Places = (
    *((-2 + np.cos(t), np.sin(t)) for t in 0.3 + np.arange(8) * np.pi / 4),
    *((x, 0.9 - 0.9 * (x - 1.7) ** 2) for x in np.linspace(0.3, 3, 8)),
)
_LOOKS: dict[str, dict[str, Any]] = {
    POINTS: {"box": (-3.6, -1.5, 3.6, 1.5)},
    JETS: {
        "box": (-0.6, -0.27, 0.6, 0.33),
        "labels": ("μ: QCD", "ν: top"),
        "xlabel": "along the jets' principal axis (ΔR)",
        "ylabel": "across it (ΔR)",
    },
}
# The unit of the shift, and of the blur's square root, so that both suit either picture.
_UNITS = {POINTS: 1.0, JETS: 0.2}
_GRAB_RADIUS = 0.6
_PAUSE = 0.04  # Seconds.


@cache
def _jets() -> Clouds:
    """Return a QCD jet, and the top jet with the clearest three prongs among a few."""
    jets = top_tagging(1, 20).clouds
    prongs = n_subjettiness(jets[1:], 2) - n_subjettiness(jets[1:], 3)
    return align_jets(jets[[0, 1 + int(prongs.argmax())]])


@lru_cache(maxsize=64)
def _pair(data: str, places: Places, shift: float) -> tuple[Cloud, Cloud]:
    clouds = _jets() if data == JETS else Clouds(np.reshape(places, (2, -1, 2)))
    offsets = clouds.spread(np.array([[0, 0], [shift * _UNITS[data], 0]]))
    moved = clouds.with_points(clouds.all_points + offsets)
    return moved[0], moved[1]


@lru_cache(maxsize=64)
def _plan(a: Cloud, b: Cloud, epsilon: float) -> tuple[Floats, float]:
    if not epsilon:
        exact = exact_transport(a, b)
        return exact.plan, exact.cost
    blurred = sinkhorn(a, b, epsilon=epsilon, tol=1e-5)
    if not blurred.converged:
        raise ValueError("Sinkhorn's iteration did not converge; raise ε")
    return blurred.plan, blurred.cost


def _towards(degrees: Any) -> Floats:
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


@lru_cache(maxsize=64)
def _slice(a: Cloud, b: Cloud, angle: int) -> tuple[Floats, LineTransport]:
    direction = _towards(angle)
    return direction, line_transport(a, b, direction=direction)


@lru_cache(maxsize=64)
def _even_slices(a: Cloud, b: Cloud, slices: int, first: int) -> tuple[Floats, Floats]:
    angles = (first + np.arange(slices) * 180 / slices) % 180
    return angles, slice_costs(a, b, _towards(angles))


class TransportExplorer(Explorer):
    """Drag points, run the plan, blur it, and turn a slice."""

    title = "Transport"
    question = "How much work does it take to move one cloud onto another?"
    formula = (
        r"W_2^2 = \min_P \sum_{ij} P_{ij} \|x_i - y_j\|^2 \qquad "
        r"\mathrm{SW}_2^2 = \text{mean over } \theta \text{ of } "
        r"\int_0^1 (X_\theta(u) - Y_\theta(u))^2\, du"
    )
    presets: ClassVar = {
        "A slice that sees nothing": {"angle": 90, "slices": 1},
        "One prong becomes three": {"data": JETS, "time": 0.5, "angle": 0},
        "Entropy blurs the plan": {"blur": 2, "time": 0.5},
    }
    grid = (("plan", "slice"), ("angles", "quantiles"))

    data = param.Selector(
        objects={"points to drag": POINTS, "two simulated jets": JETS}, label="Clouds"
    )
    time = param.Number(0.3, bounds=(0, 1), step=0.05, label="Move μ along the plan")
    blur = Steps(default=0, objects=[0, *log_steps(0.05, 10)], label="Entropic blur")
    shift = param.Number(0.0, bounds=(-4, 0.5), step=0.25, label="Shift ν sideways")
    angle = param.Integer(20, bounds=(0, 180), step=5, label="Angle θ of the slice (degrees)")
    slices = Steps(default=3, objects=[1, 2, 3, 4, 6, 8, 16], label="Slices")
    places = param.Tuple(_START, precedence=-1, doc="The points to drag: μ's, then ν's unshifted")

    _held: int | None = None
    _strokes = 0
    _wanted: Places | None = None
    _follower: asyncio.Task[None] | None = None

    def compute(self, state: Any) -> Iterator[Frame]:
        a, b = _pair(state.data, state.places, state.shift)
        look, epsilon = _LOOKS[state.data], state.blur * _UNITS[state.data] ** 2
        exact, (masses, cost) = _plan(a, b, 0)[1], _plan(a, b, epsilon)
        direction, solved = _slice(a, b, state.angle)
        every = _even_slices(a, b, 180, 0)[1]
        some = _even_slices(a, b, state.slices, state.angle)
        heading = f"Plan at ε = {epsilon:g}" if epsilon else "The cheapest plan"
        heading += ": drag any point" if state.data == POINTS else ", with pT as mass"
        blurred = f" (the blurred plan costs {cost:.3g})" if epsilon else ""
        few = "this slice alone gives" if state.slices == 1 else f"{state.slices} even slices give"
        yield Frame(
            {
                "plan": partial(plots.plan, a, b, masses, heading, time=state.time, **look),
                "slice": partial(plots.projections, a, b, direction, "Project on a slice", **look),
                "quantiles": partial(plots.quantiles, solved, "Sort: two quantile functions"),
                "angles": partial(
                    plots.cost_by_angle,
                    every,
                    some,
                    (state.angle, solved.cost),
                    "Every slice has its own cost",
                ),
            },
            f"Moving μ onto ν costs at least W₂² = {exact:.3g}{blurred}; green is the mass on its "
            f"way. On the slice at {state.angle}°, the mean squared gap between the quantile "
            f"functions is {solved.cost:.3g}. Its mean over all angles is SW₂² = {every.mean():.3g}"
            f", never above W₂²/2; {few} {some[1].mean():.3g}.",
        )

    def attach(self, name: str, figure: Any) -> None:
        if name == "plan":
            self._held, self._strokes = None, 0
            self.listen(hv.streams.Draw(source=figure), self.drag)

    def drag(self, x: float | None, y: float | None, stroke_count: int) -> None:
        """Move the point that a stroke began on. ``stroke_count`` rises as each stroke ends."""
        if self.data == POINTS and x is not None and y is not None:
            a, b = _pair(POINTS, self.places, self.shift)
            if self._held is None:
                gaps = np.hypot(*(np.vstack([a.points, b.points]) - [x, y]).T)
                self._held = int(gaps.argmin()) if gaps.min() < _GRAB_RADIUS else -1
            if self._held >= 0:
                box = _LOOKS[POINTS]["box"]
                x, y = np.clip([x, y], box[:2], box[2:]).tolist()
                places = list(self._wanted or self.places)
                places[self._held] = x - self.shift * (self._held >= len(a)), y
                self._move_to(tuple(places))
        if stroke_count != self._strokes:
            self._held, self._strokes = None, stroke_count

    def _move_to(self, places: Places) -> None:
        self._wanted = places
        if self._follower is None or self._follower.done():
            self._follower = asyncio.create_task(self._follow_pointer())

    async def _follow_pointer(self) -> None:
        """Redraw for the newest position only: a pointer reports far faster than figures draw."""
        while self._wanted is not None:
            await asyncio.sleep(_PAUSE)
            if not self._running:
                await asyncio.sleep(_PAUSE)  # Positions that queued during the redraw come in now.
                self.places, self._wanted = self._wanted, None
