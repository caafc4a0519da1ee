import numpy as np
import ot
import pytest

from wasserlab import Clouds
from wasserlab.transport import ConvergenceError, exact_transport, sinkhorn, sinkhorn_divergence


@pytest.fixture
def pair():
    rng = np.random.default_rng(0)
    return Clouds(
        [rng.normal(size=(n, 2)) for n in (30, 40)], [rng.random(n) ** 3 for n in (30, 40)]
    )


@pytest.mark.parametrize(("epsilon", "p"), [(0.1, 2), (3, 2), (0.2, 1)])
def test_matches_pot_and_its_own_definition(pair, epsilon, p):
    a, b = pair
    costs, product = ot.dist(a.points, b.points) ** (p / 2), np.outer(a.weights, b.weights)
    plan = ot.sinkhorn(a.weights, b.weights, costs, epsilon, stopThr=1e-12, numItermax=10**5)
    found = sinkhorn(a, b, epsilon=epsilon, p=p, tol=1e-10)
    np.testing.assert_allclose(found.plan, plan, atol=1e-9)
    powers = (np.add.outer(found.f, found.g) - costs) / epsilon
    np.testing.assert_allclose(product * np.exp(powers), plan, atol=1e-9)
    assert found.objective == pytest.approx(
        np.sum(plan * (costs + epsilon * np.log(plan / product)))
    )


def test_a_far_shift_at_small_epsilon_does_not_underflow(pair):
    x = pair[0].points
    found = sinkhorn(x, x + 10, epsilon=0.01)
    assert found.converged
    assert found.cost == pytest.approx(200, abs=0.02)
    assert sinkhorn_divergence(x, x + 10, epsilon=0.01) == pytest.approx(200, abs=1e-5)


@pytest.mark.parametrize("epsilon", [1e-3, 1e-6])
def test_small_epsilon_converges_to_exact_transport(pair, epsilon):
    found = sinkhorn(*pair, epsilon=epsilon)
    assert found.converged
    assert found.cost == pytest.approx(exact_transport(*pair).cost, abs=epsilon + 1e-5)


def test_the_divergence_removes_the_cost_of_a_cloud_to_itself(pair):
    assert sinkhorn(pair[0], pair[0], epsilon=1).objective > 0.5
    assert sinkhorn_divergence(pair[0], pair[0], epsilon=1) == 0
    limit = np.sum((pair.means[0] - pair.means[1]) ** 2)
    assert sinkhorn_divergence(*pair, epsilon=1e6) == pytest.approx(limit, abs=1e-4)


def test_weightless_points_change_nothing():
    padded = Clouds([[0, 1, 500], [2, -900, 4]], [[1, 2, 0], [1, 0, 1]])
    clean = Clouds([[0, 1], [2, 4]], [[1, 2], [1, 1]])
    expected = sinkhorn(*clean, epsilon=0.1).objective
    assert sinkhorn(*padded, epsilon=0.1).objective == pytest.approx(expected)


@pytest.mark.parametrize("cap", [1, 2, 60])
def test_an_iteration_cap_is_flagged_or_raised(pair, cap):
    found = sinkhorn(*pair, epsilon=1e-3, max_iter=cap)
    assert (found.converged, found.iterations) == (False, cap)
    assert found.error == pytest.approx(np.abs(found.plan.sum(axis=1) - pair[0].weights).sum())
    with pytest.raises(ConvergenceError, match="raise epsilon or max_iter"):
        sinkhorn_divergence(*pair, epsilon=1e-3, max_iter=cap)


def test_epsilon_must_be_positive(pair):
    with pytest.raises(ValueError, match="epsilon"):
        sinkhorn(*pair, epsilon=0)
