"""The Estimators page: thousands of estimates of one kernel value, against the truth."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import param

from .._checks import Floats
from ..clouds import Clouds
from ..datasets import synthetic_cohort
from ..kernels import KernelTrials, Series, sliced_kernel_trials
from ..plots import estimators as plots
from ..plots.estimators import PLUG_IN
from ..plots.transport import pair
from ..transport import Gaussian, make_directions, slice_costs
from .base import Explorer, Frame
from .controls import Steps, log_steps

TRIALS, FIRST_TRIALS = 4000, 200
_geometric = partial(Series, truncation="geometric", p="heuristic")
# The name in a URL: the label, and the switches.
_ESTIMATORS: dict[str, tuple[str, Series | None]] = {
    "tail": ("fixed plus tail", Series()),
    PLUG_IN: (PLUG_IN, None),
    "geometric": ("geometric", _geometric(products="plain", centre="none")),
    "shuffled": ("geometric, shuffled", _geometric(products="shuffled", centre="none")),
    "symmetric": ("geometric, symmetric", _geometric(centre="none")),
    "same": ("self-centred", _geometric(centre="same")),
    "pilot": ("pilot-centred", _geometric(centre="pilot")),
}


@cache
def _clouds(data: str) -> Clouds:
    if data == "patients":
        cohort = synthetic_cohort(2, 1, cells=50).clouds
        return cohort.with_points(3 * cohort.all_points)  # So that both pairs suit the same γ.
    rng = np.random.default_rng(0)
    return Clouds([Gaussian([0, 0], [1, 0.09])(rng, 50), Gaussian([1.6, 0], [0.09, 1])(rng, 50)])


@cache
def _true_cost(data: str) -> float:
    a, b = clouds = _clouds(data)
    return float(slice_costs(a, b, make_directions(clouds.dim, 2**16, random_state=0)).mean())


def _picture(data: str) -> Any:
    clouds = _clouds(data)
    if data == "gaussians":
        return pair(clouds[0], clouds[1], "Only the slices change between trials")
    shown = clouds.with_points(clouds.all_points[:, [2, 6]])
    x, y = (f"{clouds.columns[j]} (arbitrary units)" for j in (2, 6))
    title = "Synthetic patients: 2 of 7 dimensions"
    return pair(shown[0], shown[1], title, labels=("healthy", "ill"), xlabel=x, ylabel=y)


@lru_cache(maxsize=256)
def _trials(
    data: str, estimator: str, directions: str, slices: int, gamma: float, trials: int
) -> KernelTrials:
    series = _ESTIMATORS[estimator][1]
    return sliced_kernel_trials(
        *_clouds(data),
        trials=trials,
        gamma=gamma,
        slices=slices,
        directions=directions,
        estimator=PLUG_IN if series is None else "unbiased",
        series=series,
        random_state=1,
    )


def _verdict(name: str, values: Floats, truth: float) -> str:
    bias, spread = values.mean() - truth, values.std(ddof=1)
    error = spread / np.sqrt(len(values))
    seen = "" if abs(bias) > 3 * error else " (none seen)"
    return f"{name.capitalize()}: bias {bias:+.2g} ± {error:.1g}{seen}, spread {spread:.2g}."


class EstimatorsExplorer(Explorer):
    """One estimator of the sliced kernel beside the plug-in."""

    title = "Estimators"
    question = "Can a few random slices give the kernel with no bias and little noise?"
    formula = (
        r"\text{From slice costs } s_i \text{, plug-in: } e^{-\gamma \bar{s}} \quad \text{others: } "
        r"e^{-\gamma c} \sum_{k \leq K} \frac{\text{product of } k \text{ of the } \gamma (c - s_i)}"
        r"{k!\, P(K \geq k)}"
    )
    presets: ClassVar = {
        "Unbiased, but useless": {"estimator": "geometric"},
        "The centring trap": {"estimator": "same"},
        "Even angles end the argument": {"directions": "auto", "slices": 32},
    }
    grid = (("spread", "means"), ("clouds", "jensen"))

    data = param.Selector(
        objects={"Gaussian samples, 2-D": "gaussians", "synthetic patients, 7-D": "patients"},
        label="Clouds",
    )
    estimator = param.Selector(
        objects={label: name for name, (label, _) in _ESTIMATORS.items()}, label="Estimator"
    )
    directions = param.Selector(
        objects={"independent": "iid", "orthonormal frames": "frames", "evenly spread": "auto"},
        label="Directions",
    )
    gamma = Steps(default=1, objects=log_steps(0.1, 10), label="γ")
    slices = Steps(default=4, objects=[1, 2, 4, 8, 10, 16, 32, 50], label="Slices")

    def compute(self, state: Any) -> Iterator[Frame]:
        settings = state.directions, state.slices, state.gamma
        for trials in (FIRST_TRIALS, TRIALS):
            plug_in = _trials(state.data, PLUG_IN, *settings, trials)
            if trials == TRIALS:
                yield Frame(progress=(f"{TRIALS:,} trials", 0.5))
            yield self._frame(
                state, plug_in, _trials(state.data, state.estimator, *settings, trials)
            )

    @classmethod
    def warm_up(cls) -> None:
        for slices in cls.param.slices.objects:
            _trials("patients", "tail", "auto", slices, 1, FIRST_TRIALS)  # Optimises the designs.
        _true_cost("patients")
        super().warm_up()

    @staticmethod
    def _frame(state: Any, plug_in: KernelTrials, chosen: KernelTrials) -> Frame:
        cost, label = _true_cost(state.data), _ESTIMATORS[state.estimator][0]
        truth, trials = float(np.exp(-state.gamma * cost)), len(chosen.values)
        values = {PLUG_IN: plug_in.values, label: chosen.values}
        outside = np.mean((chosen.values < 0) | (chosen.values > 1))
        reading = [
            f"The true kernel is {truth:.3g}.",
            *(_verdict(name, v, truth) for name, v in values.items()),
            f"It takes {chosen.slices_used.mean():.3g} slices a trial",
        ]
        ending = (
            f", and {100 * outside:.2g}% of its estimates fall outside [0, 1]." if outside else "."
        )
        costs = -np.log(plug_in.values) / state.gamma
        return Frame(
            {
                "spread": partial(plots.histograms, values, truth, f"Spread: {trials:,} trials"),
                "means": partial(
                    plots.running_means,
                    values,
                    truth,
                    "Bias: what averaging cannot remove",
                    xlim=(30, TRIALS),
                ),
                "clouds": partial(_picture, state.data),
                "jensen": partial(
                    plots.jensen,
                    costs,
                    cost,
                    state.gamma,
                    "The curve bends up, so the mean is high",
                ),
            },
            " ".join(reading) + ending,
            None if trials == TRIALS else (f"{TRIALS:,} trials", trials / TRIALS),
        )
