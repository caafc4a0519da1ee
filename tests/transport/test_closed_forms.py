"""Transport on a line, Gaussian laws, and the divergences that transport is contrasted with."""

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from wasserlab import Clouds
from wasserlab.transport import (
    Gaussian,
    exact_transport,
    kl_divergence,
    line_transport,
    make_directions,
    slice_costs,
    total_variation,
)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_sorting_solves_the_linear_program(p):
    rng = np.random.default_rng(p)
    a, b = Clouds([rng.integers(9, size=12), rng.normal(size=7)], [np.arange(12), rng.random(7)])
    assert line_transport(a, b, p=p).distance == pytest.approx(exact_transport(a, b, p=p).distance)


@pytest.mark.parametrize("weights", [None, np.arange(40).reshape(2, 20) % 7])
def test_slice_costs_match_pot(weights):
    a, b = Clouds(np.random.default_rng(0).normal(1e6, size=(2, 20, 3)), weights)
    theta = make_directions(3, 7, random_state=0)
    x, y = ((cloud.points - 1e6) @ theta.T for cloud in (a, b))
    expected = [ot.emd2_1d(u, v, a.weights, b.weights) for u, v in zip(x.T, y.T, strict=True)]
    np.testing.assert_allclose(slice_costs(a, b, theta), expected, rtol=1e-10)
    assert line_transport(a, b, direction=theta[0]).cost == pytest.approx(expected[0])


def test_a_line_needs_a_direction_in_more_dimensions():
    with pytest.raises(ValueError, match="give a direction"):
        line_transport([[0, 0]], [[1, 1]])


def test_gaussian_closed_forms_match_pot_and_large_samples():
    a, b = Gaussian([0, 1], [[2, 0.8], [0.8, 1]]), Gaussian([1, -1], [0.3, 1.5])
    bures = ot.gaussian.bures_wasserstein_distance(a.mean, b.mean, a.covariance, b.covariance)
    assert a.wasserstein_cost(b) == pytest.approx(bures**2)
    rng = np.random.default_rng(0)
    x, y = a(rng, 50_000), b(rng, 50_000)
    sampled = slice_costs(x, y, make_directions(2, random_state=0)).mean()
    assert a.sliced_cost(b) == pytest.approx(sampled, rel=0.02)
    mean = np.exp(-0.3 * cdist(x[:2000], y[:2000], "sqeuclidean")).mean()
    assert a.mean_map(b, gamma=0.3) == pytest.approx(mean, rel=0.05)
    np.testing.assert_allclose(Gaussian.like(x).covariance, a.covariance, atol=0.04)


@pytest.mark.parametrize("dim", [1, 2, 7])
def test_isotropic_gaussians_have_the_known_sliced_cost(dim):
    cost = Gaussian(np.zeros(dim), 1).sliced_cost(Gaussian(np.full(dim, 2), 9), slices=10)
    assert cost == pytest.approx(4 + (3 - 1) ** 2)


@pytest.mark.parametrize("covariance", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [1, 2, 3], -1])
def test_a_bad_covariance_is_refused(covariance):
    with pytest.raises(ValueError, match="covariance"):
        Gaussian([0, 0], covariance)


def test_divergences_on_shared_points_and_off_them():
    a, b = Clouds([[0, 1], [1, 0, 1]], [[1, 1], [1, 1, 2]])
    assert total_variation(a, b) == pytest.approx(0.25)
    assert kl_divergence(a, b) == pytest.approx(0.5 * np.log(2) + 0.5 * np.log(2 / 3))
    for shift in (1e-9, 100):
        assert total_variation(a, a.points + shift) == 1
        assert kl_divergence(a, a.points + shift) == np.inf
    assert kl_divergence(a, a.points + 0.2, bin_width=0.5) == 0
