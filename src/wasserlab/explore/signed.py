"""The Negative weights page: a ratio that goes below zero, and who can learn it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import param

from .._checks import Floats
from .._spelling import as_labels
from ..datasets.signed import Camel, WeightedSample
from ..kernels.landmarks import choose_landmarks
from ..plots import signed as plots
from ..ratios import PlainRatio, SignedRatio, closure, effective_size
from .base import Explorer
from .controls import Slider, log_steps, percent_steps
from .figures import still_limits
from .scheduling import Frame

# A quick fit on few events answers the slider, and a second one refines it.
_QUICK, _FULL, _HELD_OUT = 1000, 15_000, 4000
_RADII, _EDGES = np.linspace(0, 6, 61), np.linspace(0, 6, 19)
_ANGLES = np.linspace(0, 2 * np.pi, 6, endpoint=False)
_RINGS = (_RADII[:, None, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])).reshape(
    -1, 2
)
_SOURCE = Camel.source()
# REVERT's one model must itself dip at the core, so it needs more freedom than the mixture's parts.
_REVERT_NARROWING, _REVERT_RIDGE = 5, 1e-6
_LABELS = {"gamma": "γ", "landmarks": "Landmarks M"}
_SHARED_TERMS = r"r_{\text{plain}} = e^{f} > 0"
_FORMULAS = {
    "mixture": r"\rho_1 = \omega\, \rho_+ + (1 - \omega)\, \rho_- \qquad "
    r"\omega = \frac{\sum w_+}{\sum w} \qquad "
    r"r_{\text{signed}} = \omega\, e^{f_+} + (1 - \omega)\, e^{f_-} \qquad " + _SHARED_TERMS,
    "revert": r"r_{\text{signed}} = \frac{1 - 2o}{o\,(1 - o)} \qquad "
    r"o = \text{a classifier's output, between 0 and 1} \qquad " + _SHARED_TERMS,
}
_ON_REVERT = (
    f"REVERT uses {_REVERT_NARROWING} times γ here: its one model must itself dip at the core, "
    "which a wide kernel cannot do, while the mixture only subtracts two smooth parts."
)

_CODE = """\
import numpy as np
import wasserlab as wl
from wasserlab.datasets.signed import Camel

source, target = Camel.source(), Camel({fraction})
old = lambda n: source.sample(n, random_state=np.random.default_rng([n, 1])).x
new = lambda n: target.sample(n, method={sampling!r}, random_state=np.random.default_rng([n, 0]))
train, test, x = new({full}), new({held_out}), old({held_out})
print(f"negative: {{np.mean(train.weights < 0):.1%}}")
print(f"worth: {{wl.ratios.effective_size(train.weights):,.0f}}")

landmarks = wl.kernels.choose_landmarks(old({quick}), {landmarks}, random_state=0)
kernel = dict(gamma={gamma}, landmarks=landmarks, standardize=False)
for model in [
    wl.SignedRatio(method={method!r}, **kernel{freer}),
    wl.ratios.PlainRatio(weights={baseline!r}, **kernel),
]:
    r = model.fit(old({full}), train.x, target_weight=train.weights).predict(x)
    error = np.sqrt(np.mean((r - target.ratio(x, source)) ** 2))
    radii, bins = (np.hypot(*x.T), np.hypot(*test.x.T)), np.linspace(0, 6, 19)
    check = wl.ratios.closure(*radii, ratio=r, target_weight=test.weights, bins=bins)
    print(f"error {{error:.2f}}, χ² per bin {{check.chi2_per_bin:.1f}}")
"""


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
) -> tuple[Floats, Floats, tuple[str, ...]]:
    """Return the ratio averaged around each ring and on held-out events, and any cautions."""
    below, above = _sample(_SOURCE, "mixture", n), _sample(target, sampling, n)
    shared: dict[str, Any] = {
        "gamma": gamma,
        "landmarks": _landmarks(landmarks),
        "standardize": False,
    }
    if method == "revert":
        shared |= {"gamma": _REVERT_NARROWING * gamma, "ridge": _REVERT_RIDGE}
    model = (
        PlainRatio(weights=method, **shared)
        if method in ("signed", "absolute")
        else SignedRatio(method=method, n_jobs=1, **shared)
    )
    model.fit_quietly(below.x, above.x, target_weight=above.weights)
    rings = model.predict(_RINGS).reshape(len(_RADII), -1).mean(axis=1)
    return rings, model.predict(_sample(_SOURCE, "mixture", _HELD_OUT).x), model.cautions_


class SignedExplorer(Explorer):
    """Reweight a Gaussian to the camel, with a signed estimator and with a plain classifier."""

    slug = "negative-weights"
    title = "Negative weights"
    question = "Can a classifier learn a ratio that goes below zero?"
    formula = _FORMULAS["mixture"]
    grid = (("ratio", "closure"), ("projection", "radius"))
    guides: ClassVar = {
        "ratio": "The weight that turns the source into the target, by distance from the centre. A "
        "good estimate follows the dashed line, even below zero.",
        "closure": "New source events, reweighted by each estimate. They should match the target's "
        "points within the error bars.",
        "projection": "The target's positive events, its negative ones, and their sum. Seen along "
        "one axis, the sum can stay positive although the density is not.",
        "radius": "The same by distance from the centre, where a negative core shows.",
    }

    fraction = Slider(
        default=0.33,
        objects=percent_steps(0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.33, 0.36, 0.4),
        label="Subtracted share",
        doc="The target is a wide Gaussian minus a narrow one. From about 26%, its core is negative.",
    )
    gamma = Slider(
        default=0.05,
        objects=log_steps(0.002, 2),
        label="γ (large is narrow)",
        doc="A narrow kernel can follow finer detail, and also follows noise.",
    )
    landmarks = Slider(
        default=24,
        objects=[2, 4, 8, 12, 16, 24, 32, 48],
        label="Landmarks M",
        doc="Each learned function is a sum of this many kernels.",
    )
    method = param.Selector(
        objects={"signed mixture": "mixture", "REVERT loss": "revert"},
        label="Signed estimator",
        doc="The mixture fits each sign's events apart. REVERT fits one model that may go negative.",
    )
    baseline = param.Selector(
        objects={"the signed weights": "signed", "|w|": "absolute"},
        label="Plain classifier uses",
        doc="An ordinary classifier, trained with the weights as they are or with signs dropped.",
    )
    sampling = param.Selector(
        objects={"a signed mixture": "mixture", "accept-reject": "accept-reject"},
        label="Target is drawn as",
        doc="A mixture gives every subtracted event −1; accept-reject, only those in the core.",
    )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"formula": _FORMULAS[self.method]}

    def code(self) -> str:
        freer = f' | {{"gamma": {_REVERT_NARROWING} * {self.gamma}, "ridge": {_REVERT_RIDGE}}}'
        sizes = {"quick": _QUICK, "full": _FULL, "held_out": _HELD_OUT}
        return _CODE.format(
            freer=freer if self.method == "revert" else "", **sizes, **vars(self.state())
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
        cautions: list[str] = []
        for name, method in ("signed", state.method), ("plain", state.baseline):
            fit = _ratio(method, target, state.sampling, n, state.gamma, state.landmarks)
            rings[name], r, _ = fit
            cautions += (as_labels(text, _LABELS) for text in fit[2])
            errors[name] = np.sqrt(np.mean((r - exact) ** 2))
            checks[name] = closure(
                np.hypot(*held.x.T),
                np.hypot(*wanted.x.T),
                ratio=r,
                target_weight=wanted.weights,
                bins=_EDGES,
            )
        shown = _sample(target, state.sampling, _FULL)
        weights = _sample(target, state.sampling, n).weights
        ratio_axis = still_limits(-2.6, 3.4, true, *rings.values())
        sums = [
            (c.source, c.target - c.target_error, c.target + c.target_error)
            for c in checks.values()
        ]
        closure_axis = still_limits(-0.08, 0.25, *sums)
        core = "negative in its core" if true[0] < 0 else "positive everywhere"
        return Frame(
            {
                "ratio": partial(
                    plots.ratios, _RADII, true, rings, "radius", "Learned ratios", ylim=ratio_axis
                ),
                "closure": partial(
                    plots.closures,
                    checks,
                    "radius",
                    "Closure: new source events × ratio",
                    ylim=closure_axis,
                ),
                "projection": partial(_projection, shown),
                "radius": partial(_radius, shown),
            },
            f"The true ratio is {core}. Of the target's {n:,} synthetic events, "
            f"{np.mean(weights < 0):.1%} are negative, and all are worth "
            f"{effective_size(weights):,.0f} unweighted ones. "
            f"Root-mean-square error of the ratio: signed {errors['signed']:.2f}, plain "
            f"{errors['plain']:.2f}. χ² per bin of the closure, where 1 is agreement: signed "
            f"{checks['signed'].chi2_per_bin:.1f}, plain {checks['plain'].chi2_per_bin:.1f}.",
            progress,
            list(dict.fromkeys(cautions)),
            notes=[_ON_REVERT] if state.method == "revert" else [],
        )


def _projection(sample: WeightedSample) -> Any:
    return _signs(sample.x[:, 0], sample.weights, np.linspace(-6, 6, 25), "x", "The target along x")


def _radius(sample: WeightedSample) -> Any:
    return _signs(np.hypot(*sample.x.T), sample.weights, _EDGES, "radius", "The target by radius")


def _signs(values: Floats, weights: Floats, edges: Floats, xlabel: str, title: str) -> Any:
    parts = weights.clip(min=0), weights.clip(max=0)
    shares = [np.histogram(values, edges, weights=part)[0] / weights.sum() for part in parts]
    return plots.signs(
        values, weights, edges, xlabel, title, ylim=still_limits(-0.36, 0.36, *shares)
    )
