import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from wasserlab import Clouds
from wasserlab.kernels import KERNELS, check_gram, make_kernel, unbiased
from wasserlab.transport import (
    ConvergenceError,
    Gaussian,
    Levels,
    exact_transport,
    make_directions,
    sinkhorn_divergence,
    slice_costs,
)

RNG = np.random.default_rng(0)
SIZES = [9, 14, 20, 5, 11]
CLOUDS = Clouds(
    [RNG.normal(i / 2, 1, (n, 2)) for i, n in enumerate(SIZES)], [RNG.random(n) for n in SIZES]
)
ANGLES = np.arange(12) * np.pi / 12
DUMBBELLS = Clouds([[end, -end] for end in np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])])
SMALL = {
    "bootstrapped": {"size": 6, "repeats": 2},
    "centroidal": {"size": 6},
    "multilevel": {"levels": Levels(size=3, repeats=1)},
}


def sliced_truth(a, b, gamma=1):
    return np.exp(-gamma * slice_costs(a, b, make_directions(2, 1024, random_state=0)).mean())


def errors_off(values, truth):
    return (np.mean(values) - truth) / np.std(values) * np.sqrt(len(values))


@pytest.mark.parametrize("name", KERNELS)
def test_a_pair_has_one_value_wherever_it_appears(name):
    kernel = make_kernel(name, gamma=0.3, **SMALL.get(name, {}))
    gram, reports = kernel.gram(CLOUDS, n_jobs=2), []
    np.testing.assert_array_equal(gram, gram.T)
    block = kernel.gram(
        CLOUDS[3:], list(CLOUDS[:4]), n_jobs=1, progress=lambda *r: reports.append(r)
    )
    np.testing.assert_allclose(block, gram[3:, :4], atol=1e-6)
    assert pickle.loads(pickle.dumps(kernel)).pair(CLOUDS[2], CLOUDS[0]) == pytest.approx(
        gram[0, 2], abs=1e-6
    )
    assert reports[-1][1] == reports[-1][2]


@pytest.mark.parametrize("options", [{}, {"directions": "iid", "slices": 3}])
def test_tiles_do_not_change_the_unbiased_gram(monkeypatch, options):
    kernel = make_kernel("unbiased", random_state=0, **options)
    whole = kernel.gram(CLOUDS)
    monkeypatch.setattr(unbiased, "_NUMBERS_A_TILE", 30)
    np.testing.assert_allclose(kernel.gram(CLOUDS), whole, atol=1e-12)


def test_values_match_their_definitions():
    a, b = CLOUDS[:2]
    sliced = sliced_truth(a, b, 0.5)
    expected = {
        "exact": np.exp(-0.5 * exact_transport(a, b).cost),
        "entropic": np.exp(-0.5 * sinkhorn_divergence(a, b, epsilon=0.2)),
        "mean-map": a.weights @ np.exp(-0.5 * cdist(a.points, b.points) ** 2) @ b.weights,
    }
    for name in KERNELS:
        options = {"size": 100_000} if name == "bootstrapped" else {}
        value = make_kernel(name, gamma=0.5, random_state=0, **options).pair(a, b)
        assert value == pytest.approx(
            expected.get(name, sliced), rel=1e-4 if name in expected else 0.01
        )


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_is_truthful_about_its_eigenvalues(name):
    few = {} if name in ("exact", "entropic", "mean-map") else {"slices": 2, "directions": "iid"}
    kernels = [
        make_kernel(name, gamma=0.5, random_state=s, **few, **SMALL.get(name, {})) for s in range(4)
    ]
    lowest = min(np.linalg.eigvalsh(kernel.gram(DUMBBELLS))[0] for kernel in kernels)
    assert lowest > -1e-10 if KERNELS[name].positive_semidefinite else lowest < -1e-4


def test_an_indefinite_gram_is_reported_and_clipped_only_on_request():
    gram = make_kernel("exact", gamma=0.35).gram(DUMBBELLS)
    with pytest.raises(ValueError, match=r"eigenvalue -0\.1"):
        check_gram(gram)
    assert np.linalg.eigvalsh(check_gram(gram, indefinite="clip"))[0] > -1e-10


@pytest.mark.parametrize("name", ["unbiased", "plug-in", "multilevel"])
def test_each_kernel_is_truthful_about_its_bias(name):
    a, b = CLOUDS[0], CLOUDS[4]
    options = {"slices": 1, "directions": "iid", "gamma": 0.4}
    options |= {"levels": Levels(size=6, repeats=1)} if name == "multilevel" else {}
    values = [make_kernel(name, random_state=seed, **options).pair(a, b) for seed in range(500)]
    assert (abs(errors_off(values, sliced_truth(a, b, 0.4))) < 4) == KERNELS[name].unbiased


def test_the_multilevel_kernel_of_two_laws_is_unbiased_where_a_bootstrap_is_not():
    a, b = Gaussian([0, 0], 1), Gaussian([1, 0], 1)
    truth, seeds, levels = np.exp(-a.sliced_cost(b)), range(200), Levels(size=8, repeats=1)
    values = [
        make_kernel("multilevel", slices=8, levels=levels, random_state=s).pair(a, b) for s in seeds
    ]
    x, y = (law(np.random.default_rng(i), 5000) for i, law in enumerate((a, b)))
    small = [make_kernel("bootstrapped", size=8, random_state=s).pair(x, y) for s in seeds]
    assert abs(errors_off(values, truth)) < 4 < -errors_off(small, truth)


def test_centroids_stand_in_better_than_random_points():
    x, y = np.random.default_rng(0).normal([[[0]], [[1]]], 1, (2, 1000, 2))
    errors = {
        name: np.mean(
            [
                abs(make_kernel(name, size=16, random_state=s).pair(x, y) - sliced_truth(x, y))
                for s in range(5)
            ]
        )
        for name in ("bootstrapped", "centroidal")
    }
    assert errors["centroidal"] < errors["bootstrapped"] / 3


def test_an_entropic_gram_is_never_partial():
    with pytest.raises(ConvergenceError, match="max_iter"):
        make_kernel("entropic", epsilon=1e-3, max_iter=2).gram(CLOUDS)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("rbf", {}, "'mean-map'"),
        ("exact", {"slices": 5}, "option of the exact kernel"),
        ("plug-in", {"gamma": 0}, "gamma"),
        ("bootstrapped", {"size": 0}, "size"),
        ("multilevel", {"levels": "nested"}, "Levels"),
        ("unbiased", {"directions": np.eye(2)}, "plug-in"),
    ],
)
def test_bad_options_are_explained(name, options, message):
    with pytest.raises(ValueError, match=message):
        make_kernel(name, **options).gram(CLOUDS)
