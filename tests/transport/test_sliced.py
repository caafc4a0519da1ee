import pickle

import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import wasserlab as wl
from wasserlab import plain
from wasserlab.datasets import top_tagging
from wasserlab.transport import (
    QuantileEmbedding,
    bins,
    exact_neighbours,
    graph,
    make_directions,
    sliced,
    sliced_neighbours,
)
from wasserlab.transport import embedding as embedding_module
from wasserlab.transport.line import costs_along


def ragged(seed, n=6, dim=2):
    """Clouds with tied points, zero weights and a single point."""
    rng = np.random.default_rng(seed)
    sizes = [1, *rng.integers(1, 12, n - 1)]
    points = [rng.normal(size=(size, dim)).round(rng.integers(0, 3)) for size in sizes]
    return wl.Clouds(points, [np.r_[1, rng.integers(0, 4, size - 1)] for size in sizes])


def by_pot(left, right, directions):
    def pair(a, b):
        return ot.sliced_wasserstein_distance(
            a.points.copy(), b.points.copy(), a.weights, b.weights, projections=directions.T
        )

    return np.array([[pair(a, b) for b in right] for a in left])


@pytest.fixture(scope="module")
def jets():
    return wl.align_jets(top_tagging(270, 30).clouds)


@pytest.fixture
def small_blocks(monkeypatch):
    for name, value in {"BLOCK_CLOUDS": 70, "TILE_CLOUDS": 16, "FEATURES_AT_ONCE": 500}.items():
        monkeypatch.setattr(sliced, name, value)


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_any_sizes_and_weights_agree_with_pot_on_seven_directions(seed, dim):
    a, b = ragged(seed, 4, dim), ragged(seed + 1, 3, dim)
    directions = make_directions(dim, 7, "iid", random_state=seed)
    for other, right in ((None, a), (b, b)):
        ours = wl.sliced_distances(a, other, directions=directions)
        np.testing.assert_allclose(ours**2, by_pot(a, right, directions) ** 2, atol=1e-9)


DRAWS = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 2)) * rng.uniform(1, 2),
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 2)),
    "two values": lambda rng, n: 1.0 * (rng.random((n, 2)) < 0.3),
    "offset": lambda rng, n: rng.lognormal(size=(n, 2)) + 1e7,
}


@given(st.sampled_from(list(DRAWS)), st.integers(1, 9), st.sampled_from([3, 512]))
def test_large_unweighted_clouds_agree_with_a_merge_of_each_pair(kind, slices, block):
    rng = np.random.default_rng([slices, block])
    points = [DRAWS[kind](rng, n) for n in (1, 200, 400, *rng.integers(100, 400, 8))]
    clouds, directions = wl.Clouds([*points, points[1]]), make_directions(2, slices, random_state=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sliced, "UNWEIGHTED_BLOCK_CLOUDS", block)
        patch.setattr(sliced, "_swept_block", None)
        matrix = wl.sliced_distances(clouds, directions=directions, n_jobs=1)
        across = wl.sliced_distances(clouds[:3], clouds, directions=directions, n_jobs=1)
    for i in 1, 10:
        expected = [costs_along(clouds[i], other, directions).mean() for other in clouds]
        np.testing.assert_allclose(matrix[i] ** 2, expected, rtol=1e-6)
    np.testing.assert_allclose(across, matrix[:3], rtol=1e-6)


@pytest.mark.parametrize("uniform", [False, True])
def test_blocks_and_tiles_agree_with_pot_at_any_n_jobs(jets, small_blocks, uniform):
    clouds = wl.Clouds(np.random.default_rng(0).normal(size=(300, 40, 7))) if uniform else jets
    directions = make_directions(clouds.dim, 9, random_state=0)
    matrix = wl.sliced_distances(clouds, directions=directions, n_jobs=2)
    expected = by_pot(clouds[::37], clouds[5::29], directions)
    np.testing.assert_allclose(matrix[::37, 5::29] ** 2, expected**2, atol=1e-9, rtol=0)
    across = wl.sliced_distances(clouds[::37], clouds, directions=directions)
    np.testing.assert_allclose(across**2, matrix[::37] ** 2, atol=1e-12)
    assert np.array_equal(matrix, wl.sliced_distances(clouds, directions=directions, n_jobs=1))
    assert np.array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()


@pytest.mark.parametrize("offset", [0, 2**7, 2**9, 2**20, 2**32])
@pytest.mark.parametrize("in_cache", [1, 2**15])
def test_equal_clouds_keep_their_digits_at_any_distance_from_the_origin(
    monkeypatch, offset, in_cache
):
    monkeypatch.setattr(sliced, "_IN_CACHE", in_cache)
    rng = np.random.default_rng(0)
    # Multiples of 2⁻¹⁴ can be moved without rounding, and the mean of 64 of them is exact.
    points = (
        np.round((rng.normal(size=(64, 3)) + 1e-3 * rng.normal(size=(5, 64, 3))) * 2**14) / 2**14
    )
    directions = make_directions(3, 9, random_state=0)
    expected = np.sqrt([[plain.sliced_cost(x, x2, directions) for x2 in points] for x in points])
    moved = wl.Clouds(np.concatenate([points, points + offset]))
    found = wl.sliced_distances(moved, directions=directions)
    np.testing.assert_allclose(found[:5, :5], expected, rtol=1e-7)
    np.testing.assert_allclose(found[5:, 5:], expected, rtol=1e-7)


def test_a_shift_gives_its_length_over_root_two_even_far_from_the_origin():
    cloud = ragged(1)[3]
    points = cloud.points + 1e6
    pair = wl.Clouds([points, points + np.array([3e-3, 4e-3])], [cloud.weights] * 2)
    assert wl.sliced_distances(pair, slices=8)[0, 1] == pytest.approx(5e-3 / np.sqrt(2), rel=1e-6)


def test_integers_and_unnormalised_single_precision_weights_change_nothing():
    points, weights = [[[0, 0], [4, 1]], [[1, 5], [2, 2], [7, 0]]], [[1, 3], [2, 2, 4]]
    rough = wl.Clouds(points, [np.float32(w) for w in weights])
    clean = wl.Clouds([np.float64(p) for p in points], [np.divide(w, sum(w)) for w in weights])
    distances = [wl.sliced_distances(c, random_state=0)[0, 1] for c in (rough, clean)]
    assert distances[0] == distances[1] > 0


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="dimension 2 but found dimension 3"):
        wl.sliced_distances(ragged(0), ragged(0, dim=3))
    with pytest.raises(ValueError, match="would need 80 GB"):
        wl.sliced_distances(wl.Clouds.from_flat(np.zeros((10**5, 1)), np.ones(10**5)))
    with pytest.raises(ValueError, match="k=6, but there are only 5"):
        sliced_neighbours(ragged(0), k=6)


def test_kept_neighbours_equal_those_of_the_whole_matrix(jets, small_blocks):
    matrix = wl.sliced_distances(jets, random_state=0)
    found = sliced_neighbours(jets, k=80, random_state=0)
    assert np.array_equal(found.indices, np.argsort(matrix, axis=1)[:, 1:81])
    np.testing.assert_allclose(found.distances, np.sort(matrix, axis=1)[:, 1:81])


@pytest.mark.parametrize("dim", [2, 3])
def test_the_pruned_exact_graph_equals_brute_force(jets, dim):
    clouds = jets[::5] if dim == 2 else ragged(2, 40, 3)
    costs = [
        [
            ot.emd2(a.weights.copy(), b.weights.copy(), cdist(a.points, b.points) ** 2)
            for b in clouds
        ]
        for a in clouds
    ]
    found = exact_neighbours(clouds, 4, random_state=0)
    np.testing.assert_allclose(found.distances**2, np.sort(costs)[:, 1:5], rtol=1e-8)
    np.testing.assert_allclose(
        np.take_along_axis(np.array(costs), found.indices, 1), found.distances**2
    )
    assert found.share_solved < (0.25 if dim == 2 else 0.6)


@pytest.mark.parametrize("components", [None, 20])
def test_the_embedding_is_a_close_lower_bound(jets, components):
    embedding = QuantileEmbedding(components=components, random_state=0).fit(jets)
    vectors, residuals = embedding.transform_with_residuals(jets)
    exact = wl.sliced_distances(jets, directions=embedding.directions_)
    approximate = cdist(vectors, vectors)
    assert (approximate <= exact + 1e-9).all()
    assert np.median(approximate / (exact + 1e-12)) > 0.95
    if components is None:  # A single point lies wholly within the embedding.
        point = wl.Clouds([[[0.1, 0.2]]])
        to_point = wl.sliced_distances(jets, point, directions=embedding.directions_)[:, 0]
        gaps = ((vectors - embedding.transform(point)) ** 2).sum(axis=1)
        np.testing.assert_allclose(gaps + residuals, to_point**2)


@pytest.mark.parametrize("weighted", [False, True])
def test_binning_by_cloud_equals_binning_by_direction(monkeypatch, weighted):
    rng = np.random.default_rng(0)
    points = [rng.normal(3, 1, (n, 3)) for n in (1, 17, 40)]
    clouds = wl.Clouds(points, [rng.random(len(each)) for each in points] if weighted else None)
    embedding = QuantileEmbedding(random_state=0).fit(clouds)
    expected = embedding.transform_with_residuals(clouds)
    monkeypatch.setattr(bins, "_VALUES_FOR_ONE_CALL", 0)
    for ours, theirs in zip(embedding.transform_with_residuals(clouds), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("sizes", [[30], [20, 30]], ids=["equal", "unequal"])
@pytest.mark.parametrize(
    ("module", "limits", "work"),
    [
        (sliced, {"BLOCK_CLOUDS": 4}, lambda c: wl.sliced_distances(c, slices=2, random_state=0)),
        (graph, {"_PAIRS_A_TASK": 4}, lambda c: exact_neighbours(c, 1, frames=1).distances),
        (
            embedding_module,
            {"TILE_POINTS": 200},
            lambda c: QuantileEmbedding(slices=2, bins=4, random_state=0).fit_transform(c),
        ),
    ],
    ids=["sliced", "graph", "embedding"],
)
def test_a_task_sent_to_another_process_is_small_and_gives_the_same(
    monkeypatch, sizes, module, limits, work
):
    rng, sent = np.random.default_rng(0), []
    clouds = wl.Clouds([rng.normal(size=(n, 2)) for n in np.resize(sizes, 40)])
    expected, whole = work(clouds), len(pickle.dumps(clouds[:]))

    def elsewhere(function, tasks, **_):
        sent.extend(messages := [pickle.dumps(task) for task in tasks])
        return (function(*pickle.loads(message)) for message in messages)

    for name, value in (limits | {"parallel_map": elsewhere}).items():
        monkeypatch.setattr(module, name, value)
    np.testing.assert_allclose(work(clouds), expected, atol=1e-12)
    assert max(map(len, sent)) < whole / 3
