"""The Two-sample page: a signal on a falling spectrum, the ratio learned from it, and toys."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import param

from .._checks import Floats
from .._spelling import as_labels
from ..datasets import nplm
from ..plots import two_sample as plots
from ..ratios import PreparedReference, SmallReferenceWarning, TwoSampleResult
from . import noise_columns
from .controls import Slider, log_steps, percent_steps
from .figures import still_limit
from .scheduling import Frame
from .views import ExplorerOfViews, View

# The page shows it as a note, so it need not reach the server's log or a notebook's output.
warnings.filterwarnings("ignore", category=SmallReferenceWarning, module=__name__)

_LABELS = {"toys": "Toys", "ridge": "Ridge λ", "gamma": "γ", "landmarks": "Landmarks M"}
_EDGES, _GRID = np.linspace(0, 1, 41), np.linspace(0, 1, 251)

_CODE = """\
import numpy as np
import wasserlab as wl
from wasserlab.datasets import nplm

reference = nplm.benchmark_reference({reference}, random_state=0)
events = nplm.EXPECTED * {fraction} / (1 - {fraction})
data = nplm.benchmark_data({signal!r}, events=events, random_state={experiment}){shifted}

test = wl.ratios.PreparedReference(
    reference, expected=nplm.EXPECTED, toys={toys}, gamma={gamma}, ridge={ridge},
    landmarks=(np.arange({landmarks}) + 0.5) / {landmarks}, standardize=False, random_state=0,{varied}
)
result = test.test(data)
print(f"t = {{result.statistic:.1f}}, and the toys' mean is {{result.toys.mean():.1f}}")
print(result.headline, result.systematics)
"""


@cache
def _reference(size: int) -> Floats:
    return nplm.benchmark_reference(size, random_state=0)


@lru_cache(maxsize=256)
def _data(signal: str, events: float, experiment: int) -> Floats:
    return nplm.benchmark_data(signal, events=events, random_state=experiment)


@lru_cache(maxsize=24)
def _prepared(
    size: int, gamma: float, landmarks: int, ridge: float, toys: int, uncertainty: float
) -> PreparedReference:
    """Return all that the signal cannot change. It keeps its toys once they have been run."""
    reference = _reference(size)
    scale = reference * (1 - uncertainty), reference * (1 + uncertainty)
    return PreparedReference(
        reference,
        variations={"scale": scale} if uncertainty else None,
        expected=nplm.EXPECTED,
        toys=toys,
        gamma=gamma,
        landmarks=(np.arange(landmarks) + 0.5) / landmarks,
        ridge=ridge,
        standardize=False,
        random_state=0,
        n_jobs=1,
    )


def _stretched(scale: float, signal: str = "bulk", events: float = 0) -> Floats:
    """Return the density of data whose x is multiplied by ``scale``, over the reference's."""
    x = _GRID / scale
    return np.exp(8 * (_GRID - x)) / scale * nplm.benchmark_ratio(x, signal, events=events)


def _null(result: TwoSampleResult) -> Any:
    title = f"t = {result.statistic:.1f} among {len(result.toys):,} toys"
    # Beyond 300 the data are marked as off the scale, so that the toys stay visible.
    right = still_limit(80, 1.05 * max(result.toys.max(), min(result.statistic, 300)))
    return plots.null(result.toys, result.best.chi2, result.statistic, title, xlim=(0, right))


def _code(state: Any) -> str:
    shifted = f"\ndata = data * {1 + state.shift:g}" if state.shift else ""
    pair = f"reference * {1 - state.uncertainty:g}, reference * {1 + state.uncertainty:g}"
    varied = f'\n    variations={{"scale": ({pair})}},' if state.uncertainty else ""
    return _CODE.format(**vars(state), shifted=shifted, varied=varied)


def _compute(state: Any) -> Iterator[Frame]:
    events = nplm.EXPECTED * state.fraction / (1 - state.fraction)
    data = _data(state.signal, events, state.experiment) * (1 + state.shift)
    prepared = _prepared(
        state.reference,
        state.gamma,
        state.landmarks,
        state.ridge,
        state.toys,
        state.uncertainty,
    )
    (f,) = prepared.learn(data)
    reference, on_grid = _reference(state.reference), f(_GRID)
    # With an uncertainty, f is what remains once the reference is stretched to the fitted scale.
    scale = 1 + state.uncertainty * sum(f.pulls)
    fitted, by_scale = reference * scale, _stretched(scale)
    f_fitted, f_data = (np.interp(x[:, 0], _GRID, on_grid) for x in (fitted, data))
    learned = {"learned": np.exp(np.minimum(on_grid, 5)) * by_scale}
    f_reference = np.interp(reference[:, 0], _GRID, on_grid + np.log(by_scale))
    learned |= {"fitted scale": by_scale} if f.pulls else {}
    true = _stretched(1 + state.shift, state.signal, events)
    top = still_limit(60, f.t)
    # Noise where there are no events may go higher still, and must not flatten the rest.
    highest = max(true.max(), min(learned["learned"].max(), 24))
    figures: dict[str, partial[Any]] = {
        "data": partial(
            plots.counts,
            reference,
            data,
            _EDGES,
            title="Synthetic data against the reference",
            expected=nplm.EXPECTED,
            log_ratio=f_reference,
            logy=True,
            xlim=(0, 1),
            ylim=(0.1, 1000),
        ),
        "evidence": partial(
            plots.evidence,
            fitted,
            data,
            (f_fitted, f_data),
            _EDGES,
            nplm.EXPECTED,
            xlim=(0, 1),
            ylim=(-top / 4, top),
        ),
        "ratio": partial(
            plots.ratio,
            _GRID,
            learned,
            true,
            "The ratio r(x) learned by a classifier",
            xlim=(0, 1),
            ylim=(0, still_limit(3, highest)),
        ),
    }
    added = f"About {events:.0f} signal events are" if events else "No signal is"
    opening = f"{added} added to {nplm.EXPECTED:,} of background. The data give t = {f.t:.1f}."
    yield Frame(figures, f"{opening} Is that a lot? Toys will tell.", ("Running toys", 0.3))
    result = prepared.test(data)
    yield Frame(
        {"null": partial(_null, result)},
        f"{opening} Toys, which have no signal, give {result.toys.mean():.1f} on average. "
        f"{result.headline}. {result.systematics}".rstrip(),
        cautions=[as_labels(text, _LABELS) for text in result.cautions],
        notes=[as_labels(text, _LABELS) for text in result.notes],
    )


_VIEW = View(
    controls=(
        *("fraction", "signal", "shift", "uncertainty", "gamma"),
        *("landmarks", "ridge", "reference", "experiment", "toys"),
    ),
    compute=_compute,
    code=_code,
    formula=(
        r"f(x) = \sum_{j=1}^{M} \alpha_j\, e^{-\gamma (x - z_j)^2} \approx \ln r(x) \qquad "
        r"t = 2 \left[ \sum_{\text{data}} f - \sum_{\text{reference}} w\, (e^f - 1) \right]"
    ),
    guides={
        "data": "Orange points are the data, and blue is what the reference predicts. Green is the "
        "reference after the learned ratio has bent it towards the data.",
        "ratio": "Where the ratio exceeds 1, the data have more events than the reference. The "
        "dashed line is the truth, which the classifier never sees. On the right, where events are "
        "few, the estimate is mostly noise.",
        "null": "A toy is a pretend data set with no signal. The p-value is the share of toys that "
        "lie beyond the data's orange line.",
        "evidence": "What each bin adds to the statistic t. A peak shows where the data differ, "
        "beyond what a declared uncertainty explains.",
    },
)


class TwoSampleExplorer(ExplorerOfViews):
    """The benchmark of Letizia et al., with a smaller reference so that it keeps up with a slider."""

    slug = "two-sample"
    title = "Two-sample"
    question = "Do these data differ from the reference, in any way at all?"
    views: ClassVar = {"ratio": _VIEW, "noise": noise_columns.VIEW}
    grid = (("data", "ratio"), ("null", "evidence"))

    view = param.Selector(
        objects={"the learned ratio": "ratio", "columns of noise": "noise"},
        label="Show",
        doc="See how the kernel learns a ratio, or how it fares beside the test's other views.",
    )
    noise = Slider(
        default=10,
        objects=list(noise_columns.COUNTS),
        label="Columns of noise",
        doc="Further columns, which follow the same Gaussian in the data as in the reference.",
    )
    fraction = Slider(
        default=0.05,
        objects=percent_steps(0, 0.0025, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1),
        label="Signal fraction",
        doc="The share of the data that is signal, on average.",
    )
    signal = param.Selector(
        objects={"peak in the bulk": "bulk", "peak in the tail": "tail", "broad excess": "excess"},
        label="Synthetic signal",
        doc="The shape of what is added to the falling spectrum. The test is not told.",
    )
    shift = Slider(
        default=0,
        objects=percent_steps(-0.2, -0.15, -0.1, -0.05, 0, 0.05, 0.1, 0.15, 0.2, 0.3),
        label="True scale error",
        doc="The detector measures every x of the data too high by this much. It is no signal.",
    )
    uncertainty = Slider(
        default=0,
        objects=percent_steps(0, 0.02, 0.05, 0.1, 0.15),
        label="Declared scale uncertainty",
        doc="The σ of the scale that the test is told of. It then fits the scale, in the toys too.",
    )
    gamma = Slider(
        default=100,
        objects=log_steps(0.5, 2000),
        label="γ (large is narrow)",
        doc="The test is most sensitive when the kernel is about as wide as the signal.",
    )
    landmarks = Slider(
        default=50,
        objects=[2, 5, 10, 20, 50, 100],
        label="Landmarks M",
        doc="The learned function f is a sum of this many evenly spaced kernels.",
    )
    ridge = Slider(
        default=1e-5,
        objects={f"{10.0**e:.0e}".replace("e-0", "e-"): float(f"1e{e}") for e in range(-9, -1)},
        label="Ridge λ",
        doc="The penalty that keeps f small. A weak one lets f follow noise, in the toys as well.",
    )
    reference = Slider(
        default=20_000,
        objects={f"{n:,}": n for n in (4000, 8000, 20_000)},
        label="Reference events",
        doc="A small reference has noise of its own, which hides a signal.",
    )
    experiment = param.Integer(
        1,
        bounds=(1, 20),
        label="Repeat the experiment, no.",
        doc="Draws new data with the same settings, to show how much luck matters.",
    )
    toys = Slider(
        default=400,
        objects={f"{n:,}": n for n in (100, 400, 1000)},
        label="Toys",
        doc="With n toys, the smallest p-value that counting can give is 1/(n + 1).",
    )

    @classmethod
    def warm_up(cls) -> None:
        super().warm_up()
        for uncertainty in cls.param.uncertainty.objects:  # Each takes long to prepare.
            page = cls(uncertainty=uncertainty)
            list(page.compute(page.state()))

    def hidden(self) -> set[str]:
        return super().hidden() | (set() if self.fraction else {"signal"})
