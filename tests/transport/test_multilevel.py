import numpy as np
import pytest

from wasserlab import Clouds
from wasserlab.transport import (
    Gaussian,
    Levels,
    level_differences,
    make_directions,
    multilevel_costs,
    slice_costs,
)

LAWS = Gaussian([0, 0], [1, 0.09]), Gaussian([1.6, 0], [0.09, 1])


def errors_off(values, truth):
    return abs(values.mean() - truth) / values.std() * np.sqrt(len(values))


def test_each_level_has_a_mean_weight_of_one():
    rng, weights = np.random.default_rng(0), np.zeros((4000, 4))
    for row in weights:
        for n, weight in Levels(size=1, repeats=3).visits(rng):
            if n <= 8:
                row[n.bit_length() - 1] += weight
    assert (np.abs(weights.mean(axis=0) - 1) <= 4 * weights.std(axis=0) / 63 + 1e-12).all()


def test_samplers_give_the_closed_form_where_a_small_sample_does_not():
    truth, rng = LAWS[0].sliced_cost(LAWS[1]), np.random.default_rng(0)
    found = multilevel_costs(*LAWS, trials=1000, levels=Levels(size=4, repeats=1), random_state=0)
    theta = make_directions(2, random_state=0)
    naive = np.array(
        [slice_costs(*(law(rng, 4) for law in LAWS), theta).mean() for _ in range(1000)]
    )
    assert errors_off(found, truth) < 4 < errors_off(naive, truth)


@pytest.mark.parametrize("coupling", ["antithetic", "nested"])
def test_weighted_clouds_of_awkward_sizes_are_estimated_without_bias(coupling):
    rng = np.random.default_rng(0)
    a, b = Clouds([rng.normal(size=(n, 2)) for n in (7, 13)], [np.arange(7), rng.random(13)])
    truth = slice_costs(a, b, make_directions(2, 1024, random_state=0)).mean()
    levels = Levels(coupling=coupling, size=2, repeats=2, decay=1.1)
    assert errors_off(multilevel_costs(a, b, trials=500, levels=levels, random_state=0), truth) < 4
    whole = multilevel_costs(a, b, levels=Levels(size=13), slices=256, random_state=0)
    assert whole.item() == pytest.approx(truth, rel=1e-4)


def two_clusters(rng, n):
    return 0.3 * rng.standard_normal((n, 2)) + np.outer(rng.choice([-2, 2], n), [1, 0])


@pytest.mark.parametrize(
    ("laws", "coupling", "least", "most"),
    [
        (LAWS, "antithetic", -2.3, -1.7),
        (LAWS, "nested", -1.2, -0.8),
        ((two_clusters, two_clusters), "antithetic", -1.5, -1.0),
    ],
)
def test_how_fast_level_variance_falls(laws, coupling, least, most):
    sizes, options = [32, 128, 512, 2048], {"coupling": coupling, "slices": 4}
    variances = [level_differences(*laws, n=n, random_state=n, **options).var() for n in sizes]
    assert least < np.polyfit(np.log(sizes), np.log(variances), 1)[0] < most


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Levels(decay=1), "mean cost is infinite"),
        (lambda: Levels(coupling="paired"), "one of"),
        (lambda: level_differences(*LAWS, n=7), "even"),
        (lambda: multilevel_costs(LAWS[0], lambda rng, n: np.zeros((3, 2))), "b gave 3 points"),
        (lambda: multilevel_costs(LAWS[0], Gaussian([0])), "dimension"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
