"""The Negative weights page: a ratio that goes below zero, and who can learn it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import param

from .._checks import Floats
from ..datasets.signed import Camel, WeightedSample
from ..kernels.landmarks import choose_landmarks
from ..plots import signed as plots
from ..ratios import PlainRatio, SignedRatio, closure, effective_size
from .base import Explorer, Frame
from .controls import Steps, log_steps, percent_steps

# A quick fit on few events answers the slider, and a second one refines it.
_QUICK, _FULL, _HELD_OUT = 1000, 15_000, 4000
_RADII, _EDGES = np.linspace(0, 6, 61), np.linspace(0, 6, 19)
_ANGLES = np.linspace(0, 2 * np.pi, 6, endpoint=False)
_RINGS = (_RADII[:, None, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])).reshape(
    -1, 2
)
_SOURCE = Camel.source()


@lru_cache(maxsize=64)
def _sample(density: Camel, sampling: str, n: int) -> WeightedSample:
    seed = [n, int(density is _SOURCE)]
    return density.sample(n, method=sampling, random_state=np.random.default_rng(seed))


@cache
def _landmarks(size: int) -> Floats:
    return choose_landmarks(_sample(_SOURCE, "mixture", _QUICK).x, size, random_state=0)


@lru_cache(maxsize=128)
def _ratio(
    method: str, target: Camel, sampling: str, n: int, gamma: float, landmarks: int
) -> tuple[Floats, Floats]:
    """Return the ratio averaged around each ring, and on the held-out source events."""
    below, above = _sample(_SOURCE, "mixture", n), _sample(target, sampling, n)
    shared: dict[str, Any] = {
        "gamma": gamma,
        "landmarks": _landmarks(landmarks),
        "standardize": False,
    }
    model = (
        PlainRatio(weights=method, **shared)
        if method in ("signed", "absolute")
        else SignedRatio(method=method, n_jobs=1, **shared)
    )
    model.fit(below.x, above.x, target_weight=above.weights)
    rings = model.predict(_RINGS).reshape(len(_RADII), -1).mean(axis=1)
    return rings, model.predict(_sample(_SOURCE, "mixture", _HELD_OUT).x)


class SignedExplorer(Explorer):
    """Reweight a Gaussian to the camel, with a signed estimator and with a plain classifier."""

    title = "Negative weights"
    question = "Can a classifier learn a ratio that goes below zero?"
    formula = (
        r"q = c\, p_+ + (1 - c)\, p_- \qquad c = \frac{\sum w_+}{\sum w} \qquad "
        r"r_{\text{signed}} = c\, e^{f_+} + (1 - c)\, e^{f_-} \qquad r_{\text{plain}} = e^{f} > 0"
    )
    presets: ClassVar = {
        "No negative weights": {"fraction": 0},
        "Negative weights, positive sum": {"fraction": 0.2},
        "Just drop the signs?": {"baseline": "absolute"},
    }
    grid = (("ratio", "closure"), ("projection", "radius"))

    fraction = Steps(
        default=0.33,
        objects=percent_steps(0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.33, 0.36, 0.4),
        label="Negative events in the target",
    )
    gamma = Steps(default=0.05, objects=log_steps(0.002, 2), label="γ (large is narrow)")
    landmarks = Steps(default=24, objects=[2, 4, 8, 12, 16, 24, 32, 48], label="Landmarks M")
    method = param.Selector(
        objects={"signed mixture": "mixture", "REVERT loss": "revert"}, label="Signed estimator"
    )
    baseline = param.Selector(
        objects={"the signed weights": "signed", "|w|": "absolute"}, label="Plain classifier uses"
    )
    sampling = param.Selector(
        objects={"a signed mixture": "mixture", "accept-reject": "accept-reject"},
        label="Target is drawn as",
    )

    def hidden(self) -> set[str]:
        return set() if self.fraction else {"baseline"}

    def compute(self, state: Any) -> Iterator[Frame]:
        target = Camel(state.fraction)
        yield self._frame(state, target, _QUICK, ("Refining", 0.3))
        yield self._frame(state, target, _FULL, None)

    @staticmethod
    def _frame(state: Any, target: Camel, n: int, progress: tuple[str, float] | None) -> Frame:
        held, wanted = (
            _sample(_SOURCE, "mixture", _HELD_OUT),
            _sample(target, state.sampling, _HELD_OUT),
        )
        exact, true = target.ratio(held.x, _SOURCE), target.ratio(_RINGS[:: len(_ANGLES)], _SOURCE)
        rings, checks, errors = {}, {}, {}
        for name, method in ("signed", state.method), ("plain", state.baseline):
            rings[name], r = _ratio(method, target, state.sampling, n, state.gamma, state.landmarks)
            errors[name] = np.sqrt(np.mean((r - exact) ** 2))
            checks[name] = closure(
                np.hypot(*held.x.T),
                np.hypot(*wanted.x.T),
                ratio=r,
                target_weight=wanted.weights,
                bins=_EDGES,
            )
        shown = _sample(target, state.sampling, _FULL)
        core = f"negative out to radius {_RADII[true < 0].max():.1f}" if true[0] < 0 else "positive"
        return Frame(
            {
                "ratio": partial(plots.ratios, _RADII, true, rings, "radius", "Learned ratios"),
                "closure": partial(
                    plots.closures, checks, "radius", "Closure: new source events × ratio"
                ),
                "projection": partial(_projection, shown),
                "radius": partial(_radius, shown),
            },
            f"The true ratio is {core}. The target's {n:,} synthetic events are worth "
            f"{effective_size(_sample(target, state.sampling, n).weights):,.0f} unweighted ones. "
            f"Root-mean-square error of the ratio: signed {errors['signed']:.2f}, plain "
            f"{errors['plain']:.2f}. χ² per bin of the closure, where 1 is agreement: signed "
            f"{checks['signed'].chi2_per_bin:.1f}, plain {checks['plain'].chi2_per_bin:.1f}.",
            progress,
        )


def _projection(sample: WeightedSample) -> Any:
    edges = np.linspace(-6, 6, 25)
    return plots.signs(sample.x[:, 0], sample.weights, edges, "x", "The target along x")


def _radius(sample: WeightedSample) -> Any:
    radius = np.hypot(*sample.x.T)
    return plots.signs(radius, sample.weights, _EDGES, "radius", "The target by radius")
