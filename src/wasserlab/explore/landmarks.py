"""The Landmarks page: Lloyd's algorithm and quadrature in the plane, and Nyström on jets."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import panel as pn
import param

from .._checks import Floats, Ints
from ..clouds import Clouds
from ..datasets import density_sample, top_tagging
from ..datasets.densities import DENSITIES
from ..jets import align_jets, jet_mass
from ..kernels import Nystroem, Tessellation, choose_landmarks, median_gamma, tessellate
from ..kernels.accuracy import best_errors, gram_error, quadrature_errors
from ..kernels.gaussian import gaussian_gram, squared_distances
from ..plots import landmarks as plots
from ..plots.style import curves
from ..transport import QuantileEmbedding
from .base import Explorer, Frame
from .controls import Steps, log_steps

_COUNTS = (4, 8, 16, 32, 64, 128)
_DIMENSIONS = (1, 2, 3, 4, 6, 8, 16)
_POINTS, _STEPS, _DRAWN_EVERY, _GALLERY = 4000, 30, 5, 12


@cache
def _points(density: str, dim: int = 2) -> Floats:
    return density_sample(density, _POINTS, dim)


@lru_cache(maxsize=256)
def _lloyd(density: str, start: str, k: int, step: int) -> Tessellation:
    if step:
        return tessellate(_points(density), _lloyd(density, start, k, step - 1).centroids)
    nodes = choose_landmarks(_points(density), k, method=start, random_state=0)
    return tessellate(_points(density), nodes)


@cache
def _errors(density: str, dim: int, k: int) -> dict[str, float]:
    return quadrature_errors(_points(density, dim), k, random_state=0)


def _error_by_count(density: str) -> Any:
    first = _errors(density, 2, _COUNTS[0])["cell masses"] * _COUNTS[0]
    errors = [_errors(density, 2, k) | {"∝ k^(−2/d)": first / k} for k in _COUNTS]
    return plots.quadrature_error(
        _COUNTS, errors, "landmarks k", "Error in the mean of ‖x‖², d = 2"
    )


def _error_by_dimension(density: str, k: int) -> Any:
    errors = [_errors(density, dim, k) for dim in _DIMENSIONS]
    return plots.quadrature_error(_DIMENSIONS, errors, "dimension d", f"The same error at k = {k}")


def _energy(*energies: float) -> Any:
    series = {"": (np.arange(len(energies)), energies)}
    look: dict[str, Any] = {
        "xlim": (-1, _STEPS + 1),
        "ylim": (0, 1.1 * energies[0]),
        "show_legend": False,
    }
    return curves(series, "Lloyd step", "mean distance²", "CVT energy", markers=True, **look)


def _plane_frames(state: Any) -> Iterator[Frame]:
    density, k = state.density, state.landmarks
    history = [_lloyd(density, state.start, k, step) for step in range(state.step + 1)]
    cells = history[-1]
    figures = {
        "a": partial(plots.voronoi, _points(density), cells.nodes, f"Cells at step {state.step}"),
        "b": partial(plots.cell_masses, cells),
        "c": partial(_energy, *(each.energy for each in history)),
    }
    errors = [_errors(density, 2, count) for count in _COUNTS][_COUNTS.index(k)]
    for dim in _DIMENSIONS:
        _errors(density, dim, k)
    figures |= {
        "d": partial(_error_by_count, density),
        "e": partial(_error_by_dimension, density, k),
    }
    yield Frame(
        figures,
        f"After {state.step} of Lloyd's steps on this synthetic density, the energy is "
        f"{cells.energy / history[0].energy:.0%} of its start. Once settled, {k} centroids give the "
        f"mean of ‖x‖² to {errors['cell masses']:.1%} when weighted by their cells' masses and to "
        f"{errors['weights 1/k']:.1%} when weighted equally; {k} random points give "
        f"{errors['Monte Carlo']:.1%}.",
    )


@cache
def _jets() -> Clouds:
    jets = top_tagging(540, 60).clouds
    return align_jets(jets[np.argsort(jet_mass(jets))])


@cache
def _vectors(slices: int) -> tuple[Floats, float]:
    vectors = QuantileEmbedding(slices=slices, components=32, random_state=0).fit_transform(_jets())
    return vectors, median_gamma(np.sqrt(squared_distances(vectors, vectors)))


@lru_cache(maxsize=16)
def _gram(slices: int, gamma: float) -> tuple[Floats, Floats]:
    """Return the Gram matrix, and the part of it that is drawn."""
    vectors, unit = _vectors(slices)
    gram = gaussian_gram(vectors, vectors, gamma * unit)
    return gram, gram[::_DRAWN_EVERY, ::_DRAWN_EVERY].copy()


@cache
def _best(slices: int, gamma: float) -> Floats:
    return best_errors(_gram(slices, gamma)[0], _COUNTS)


@lru_cache(maxsize=256)
def _nystrom(slices: int, gamma: float, method: str, m: int) -> tuple[float, Floats, Ints]:
    """Return the error, the drawn part of the approximation, and the landmark jets."""
    vectors, unit = _vectors(slices)
    nystroem = Nystroem(m, method=method, gamma=gamma * unit, random_state=0)
    features = nystroem.fit_transform(vectors)
    drawn = features[::_DRAWN_EVERY]
    return gram_error(_gram(slices, gamma)[0], features), drawn @ drawn.T, nystroem.indices_


def _error_by_landmarks(slices: int, gamma: float, method: str) -> Any:
    series = {
        name: (_COUNTS, [_nystrom(slices, gamma, chosen, m)[0] for m in _COUNTS])
        for name, chosen in (("your method", method), ("uniform", "uniform"))
    }
    series["best possible"] = _COUNTS, _best(slices, gamma).tolist()
    look: dict[str, Any] = {
        "logx": True,
        "logy": True,
        "xticks": list(_COUNTS),
        "legend_position": "bottom_left",
    }
    title = "Error of the approximation"
    return curves(series, "landmarks M", "relative error", title, dashed=["best possible"], **look)


def _gallery(*indices: int) -> Any:
    shown = np.sort(indices)[
        np.linspace(0, len(indices) - 1, min(_GALLERY, len(indices)), dtype=int)
    ]
    some = f"{len(shown)} of " * (len(shown) < len(indices))
    title = f"Jets at or nearest to {some}the {len(indices)} landmarks"
    return plots.jet_gallery(_jets()[shown], title)


def _jet_frames(state: Any) -> Iterator[Frame]:
    slices, gamma, m = state.slices, state.gamma, state.landmarks
    error, approximation, indices = _nystrom(slices, gamma, state.method, m)
    drawn = _gram(slices, gamma)[1]
    figures = {
        "a": partial(plots.gram, drawn, "Gram matrix K"),
        "b": partial(plots.gram, approximation, f"Nyström, M = {m}"),
        "c": partial(plots.residual, drawn - approximation),
        "e": partial(_gallery, *indices.tolist()),
    }
    reading = (
        f"{m} landmarks reproduce the Gram matrix of {len(_jets())} simulated jets with an error of "
        f"{error:.2%}; uniformly drawn ones give {_nystrom(slices, gamma, 'uniform', m)[0]:.2%}, and "
        f"no matrix of rank {m} can beat {_best(slices, gamma)[_COUNTS.index(m)]:.2%}. "
        "Every fifth jet is drawn."
    )
    yield Frame(figures, reading, ("Error curve", 0))
    for count in _COUNTS:
        for method in (state.method, "uniform"):
            _nystrom(slices, gamma, method, count)
    yield Frame({"d": partial(_error_by_landmarks, slices, gamma, state.method)})


class LandmarksExplorer(Explorer):
    """Where to put a few landmarks, and how much they can stand for."""

    title = "Landmarks"
    question = "How well can a few landmarks stand for all the data?"
    formula = (
        r"\mathbb{E} f(x) \approx \sum_j \text{mass}_j\, f(z_j) \qquad "
        r"K \approx B A^{+} B^\top, \quad "
        r"K_{ij} = e^{-\gamma\, \mathrm{SW}_2^2(\mu_i, \mu_j)}"
    )
    presets: ClassVar = {
        "Settled cells are not equal": {"landmarks": 64, "step": _STEPS},
        "Eight jets say most of it": {"view": "jets", "landmarks": 8},
        "A narrow kernel needs more": {"view": "jets", "landmarks": 8, "gamma": 20},
    }
    grid = (("a", "b", "c"), ("d", "e"))

    view = param.Selector(
        objects={"cells and quadrature": "plane", "Nyström on simulated jets": "jets"}, label="Show"
    )
    density = param.Selector(default="Gaussian", objects=list(DENSITIES), label="Density")
    start = param.Selector(objects=["uniform", "k-means++"], label="First landmarks")
    method = param.Selector(
        objects={
            "Lloyd centroids": "lloyd",
            "k-means++": "k-means++",
            "randomly pivoted Cholesky": "cholesky",
            "uniform": "uniform",
        },
        label="Your method",
    )
    landmarks = Steps(default=32, objects=list(_COUNTS), label="Landmarks")
    gamma = Steps(default=1, objects=log_steps(0.1, 50), label="γ × 2·median SW₂²")
    slices = Steps(default=16, objects=[2, 4, 8, 16, 32], label="Slices")
    step = param.Integer(0, bounds=(0, _STEPS), label="Lloyd step")

    def compute(self, state: Any) -> Iterator[Frame]:
        return (_plane_frames if state.view == "plane" else _jet_frames)(state)

    def hidden(self) -> set[str]:
        return (
            {"method", "gamma", "slices"} if self.view == "plane" else {"density", "start", "step"}
        )

    def extra_controls(self) -> list[Any]:
        player = pn.widgets.Player.from_param(
            self.param.step,
            label="",
            interval=500,
            width=230,
            height=70,
            show_loop_controls=False,
            show_value=False,
            visible_buttons=["first", "pause", "play", "next", "last"],
            visible=self.param.view.rx() == "plane",
        )
        return [player]

    @classmethod
    def warm_up(cls) -> None:
        for slices in cls.param.slices.objects:
            _vectors(slices)
        for density in DENSITIES:
            for dim in _DIMENSIONS:
                for k in _COUNTS:
                    _errors(density, dim, k)
        super().warm_up()
