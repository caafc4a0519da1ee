"""Every distance and estimator, on swapped columns and on numbers that strain double precision."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import wasserlab as wl
from wasserlab import jets, transport
from wasserlab.anomaly import TsneMap
from wasserlab.kernels import KERNELS, Nystroem, make_kernel, sliced_kernel_trials, tessellate
from wasserlab.workflows.ranking import rank_clouds

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, 6, 12, 2)) * [1, 0.3]
AXES = [[1.0, 0.0], [0.6, 0.8]]
SEED = {"random_state": 0}


def pair(function, field=None, **options):
    def call(a, b):
        result = function(a[0], b[0], **options)
        return result if field is None else getattr(result, field)

    return call


def fitted(estimator, method):
    return lambda a, b: getattr(estimator.fit(a), method)(b)


DISTANCES = {
    "sliced_distances": partial(wl.sliced_distances, **SEED),
    "sliced_neighbours": lambda a, b: transport.sliced_neighbours(a, b, 2, **SEED).distances,
    "exact_distances": wl.exact_distances,
    "exact_transport": pair(transport.exact_transport, "cost"),
    "exact_neighbours": lambda a, b: (
        transport.exact_neighbours(wl.Clouds.concatenate([a, b]), 2).distances
    ),
    "sinkhorn": pair(transport.sinkhorn, "objective", epsilon=0.1),
    "sinkhorn_divergence": pair(transport.sinkhorn_divergence, epsilon=0.1),
    "energy_movers_distance": pair(transport.energy_movers_distance),
    "energy_movers_distances": transport.energy_movers_distances,
    "line_transport": pair(transport.line_transport, "cost", direction=AXES[1]),
    "slice_costs": pair(transport.slice_costs, directions=AXES),
    "multilevel_costs": pair(transport.multilevel_costs, **SEED),
    "level_differences": pair(transport.level_differences, n=4, trials=2, **SEED),
    "sliced_kernel": pair(wl.sliced_kernel, "value", **SEED),
    "sliced_kernel_trials": pair(sliced_kernel_trials, "values", trials=2, **SEED),
    "total_variation": pair(transport.total_variation, bin_width=1),
    "kl_divergence": pair(transport.kl_divergence, bin_width=8),
    **{f"{name} gram": make_kernel(name, **SEED).gram for name in KERNELS},
    **{f"{name} pair": pair(make_kernel(name, **SEED).pair) for name in KERNELS},
}
ESTIMATORS = {
    "KnnLPE": fitted(wl.KnnLPE(**SEED), "anomaly_score"),
    "KnnLPE approximate": fitted(wl.KnnLPE(approximate=True, **SEED), "anomaly_score"),
    "KnnLPE p-values": fitted(wl.KnnLPE(**SEED), "p_values"),
    "SVM": fitted(wl.OneClassMeasureSVM(**SEED), "anomaly_score"),
    "SVM landmarks": fitted(wl.OneClassMeasureSVM(landmarks=4, **SEED), "anomaly_score"),
    "TsneMap": fitted(TsneMap(**SEED), "transform"),
    "QuantileEmbedding": fitted(transport.QuantileEmbedding(**SEED), "transform"),
    "Nystroem": fitted(Nystroem(3, **SEED), "transform"),
    "Nystroem exact": fitted(Nystroem(3, kernel=make_kernel("exact"), **SEED), "transform"),
    "rank_clouds": lambda a, b: rank_clouds(a, b).scores,
}
ON_CLOUDS = DISTANCES | ESTIMATORS
ON_ROWS = {
    "KnnLPE": fitted(wl.KnnLPE(metric="euclidean"), "anomaly_score"),
    "SVM": fitted(wl.OneClassMeasureSVM(metric="euclidean"), "anomaly_score"),
    "SVM landmarks": fitted(
        wl.OneClassMeasureSVM(metric="euclidean", landmarks=4, **SEED), "anomaly_score"
    ),
    "TsneMap": fitted(TsneMap(metric="euclidean", **SEED), "transform"),
    "Nystroem": fitted(Nystroem(3, **SEED), "transform"),
    "tessellate": lambda a, b: tessellate(a, b).energy,
    "one cloud a frame": lambda a, b: transport.exact_transport(a, b).cost,
    "a list of frames": lambda a, b: wl.sliced_distances([a, b], **SEED),
}


def clouds(values, columns=None):
    return wl.Clouds(values, columns=columns)


def frame(values, columns=None):
    return pd.DataFrame(values[0], columns=columns and list(columns))


@pytest.mark.parametrize(
    ("call", "make"),
    [pytest.param(call, clouds, id=name) for name, call in ON_CLOUDS.items()]
    + [pytest.param(call, frame, id=f"rows: {name}") for name, call in ON_ROWS.items()],
)
def test_columns_are_matched_by_name(call, make):
    first = make(A, "uv")
    expected = call(first, make(B, "uv"))
    np.testing.assert_allclose(call(first, make(B[..., ::-1], "vu")), expected, atol=1e-9)
    np.testing.assert_allclose(call(first, make(B)), expected, atol=1e-9)
    with pytest.raises(ValueError, match="'w'"):
        call(first, make(B, "uw"))


@pytest.mark.parametrize(
    "call",
    [
        jets.jet_mass,
        partial(jets.n_subjettiness, n=2),
        lambda c: wl.align_jets(c).all_points,
        lambda c: transport.energy_movers_distances(c, R=9),
    ],
)
def test_a_jet_s_phi_is_known_by_its_name(call):
    wide = 3 * A[..., ::-1]
    straight, swapped = clouds(wide, ["eta", "phi"]), clouds(wide[..., ::-1], ["phi", "eta"])
    np.testing.assert_allclose(call(swapped), call(straight))


def with_point(values, at, weight):
    points = np.insert(values, 0, at, axis=1)
    return wl.Clouds(points, [[weight] + [1] * values.shape[1]] * len(values))


@pytest.mark.parametrize("name", ON_CLOUDS)
def test_a_weightless_far_point_changes_nothing(name):
    call = ON_CLOUDS[name]
    found = call(with_point(A, 1e16, 0), with_point(B, -1e16, 0))
    np.testing.assert_allclose(found, call(clouds(A), clouds(B)), atol=1e-9)


# Some methods seed each cloud's subsample with its values, and an angle cannot be offset.
UNSEEDED = [n for n in DISTANCES if not any(w in n for w in ("level", "boot", "energy", "kl_"))]


@pytest.mark.parametrize("name", [*UNSEEDED, "KnnLPE", "KnnLPE approximate", "SVM"])
def test_an_offset_of_one_column_changes_nothing(name):
    call, offset = ON_CLOUDS[name], np.array([1e9, 0])
    found = call(clouds(A + offset), clouds(B + offset))
    np.testing.assert_allclose(found, call(clouds(A), clouds(B)), atol=1e-4)


@pytest.mark.parametrize("at", [1e5, 1e9, 1e16])
@pytest.mark.parametrize("weight", [1, 0.3])
@pytest.mark.parametrize(
    ("name", "power"),
    [("sliced_distances", 2), ("sliced_neighbours", 2), ("exact_distances", 2)]
    + [(name, 1) for name in ("exact_transport", "line_transport", "slice_costs")],
)
def test_a_far_point_that_both_clouds_hold_costs_nothing(name, power, weight, at):
    call = DISTANCES[name]
    found = call(with_point(A, [at, 0], weight), with_point(B, [at, 0], weight)) ** power
    expected = call(clouds(A), clouds(B)) ** power * 12 / (12 + weight)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_huge_constant_column_and_one_far_cloud_leave_the_rest_exact():
    flat, far = A * [0, 1], np.concatenate([A, A[:1] + 1e18])
    distances = partial(wl.sliced_distances, directions=AXES)
    np.testing.assert_allclose(distances(flat + np.array([1e20, 0])), distances(flat), atol=1e-12)
    np.testing.assert_allclose(distances(far)[:6, :6], distances(A), atol=1e-12)


def test_copies_of_a_cloud_are_at_distance_zero():
    uneven = wl.Clouds([A[0], A[1, :7]] * 2)
    assert np.array_equal(wl.sliced_distances(uneven) == 0, np.tile(np.eye(2), (2, 2)))


def test_ranges_beyond_double_precision_are_refused():
    with pytest.raises(ValueError, match="row 0 of cloud '0' has only"):
        wl.sliced_distances(with_point(A, 1e16, 1e-30), clouds(B))
    with pytest.raises(ValueError, match="double precision"):
        transport.sinkhorn(with_point(A, 1e9, 1)[0], with_point(B, 1e9, 1)[0], epsilon=0.1)


@pytest.mark.parametrize(
    "solve", [transport.exact_transport, partial(transport.sinkhorn, epsilon=0.01)]
)
def test_a_weightless_point_keeps_its_place_in_the_plan(solve):
    a, b = with_point(A, 3, 0)[0], with_point(B, -2, 0)[0]
    result, plain = solve(a, b), solve(A[0], B[0])
    np.testing.assert_allclose(result.plan, np.pad(plain.plan, (1, 0)), atol=1e-9)
    slack = ((a.points[:, None] - b.points) ** 2).sum(axis=2) - result.f[:, None] - result.g
    assert abs(slack[0, 1:].min()) < 0.05 and abs(slack[1:, 0].min()) < 0.05


def test_a_cloud_made_by_hand_goes_by_position():
    named = clouds(A, "uv")[0]
    assert transport.exact_transport(named, replace(named, columns=())).cost == 0


def test_a_numpy_integer_seeds_a_kernel_as_the_same_plain_integer_does():
    values = [make_kernel("unbiased", random_state=s).pair(A[0], B[0]) for s in (3, np.int64(3))]
    assert values[0] == values[1]


def test_compiled_code_is_imported_where_numba_has_nowhere_to_cache():
    # With this locator alone, Numba finds no place for its cache, as in a read-only install.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import wasserlab.jets.subjettiness as o; print(o._kt_axes.stats.cache_path)"
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.stdout.strip() == "None", done.stderr
