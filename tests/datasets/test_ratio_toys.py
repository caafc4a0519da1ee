import numpy as np
import pytest
from scipy import integrate, optimize

from wasserlab.datasets import nplm
from wasserlab.datasets.signed import Camel, Interference


def assert_follows(values, weights, edges, expected):
    seen = np.histogram(values, edges, weights=weights)[0] / weights.sum()
    error = np.sqrt(np.histogram(values, edges)[0]) / weights.sum()
    assert np.abs((seen - expected) / error).max() < 4


def test_the_camel_has_the_slides_negative_core():
    assert optimize.brentq(lambda r: Camel().density([[r, 0]])[0], 0, 3) == pytest.approx(
        1.216, abs=1e-3
    )


@pytest.mark.parametrize("method", ["mixture", "accept-reject"])
def test_both_samplers_draw_the_camel(method):
    sample, edges = Camel().sample(40_000, method=method, random_state=0), np.linspace(0, 6, 13)
    radius = np.hypot(*sample.x.T)
    outside = 2 * np.exp(-(edges**2) / 8) - np.exp(-(edges**2) / 2.88)
    assert_follows(radius, sample.weights, edges, -np.diff(outside))
    assert (radius[sample.weights < 0].max() < 1.217) == (method == "accept-reject")


def test_interference_is_negative_near_threshold_and_sampled_as_its_density():
    toy, edges = Interference(), np.linspace(250, 1000, 16)
    assert toy.density([270])[0] < 0 < toy.density([500])[0]
    expected = [integrate.quad(lambda m: toy.density(m)[0], a, a + 50)[0] for a in edges[:-1]]
    sample = toy.sample(60_000, random_state=0)
    assert_follows(sample.x[:, 0], sample.weights, edges, expected)
    assert sum(expected) == pytest.approx(1, abs=1e-3)


def test_a_total_weight_of_zero_is_refused():
    with pytest.raises(ValueError, match="total weight"):
        Camel(0.5)
    with pytest.raises(ValueError, match="total rate"):
        Interference(10)


@pytest.mark.parametrize("signal", nplm.SIGNAL_EVENTS)
def test_benchmark_data_follow_the_benchmark_ratio(signal):
    rng, edges = np.random.default_rng(0), np.linspace(0, 0.9, 10)
    x = np.concatenate([nplm.benchmark_data(signal, random_state=rng) for _ in range(50)])
    grid = np.arange(0.0005, 0.9, 0.001)
    rate = 50 * nplm.EXPECTED * 8 * np.exp(-8 * grid) * nplm.benchmark_ratio(grid, signal)
    expected = 0.001 * rate.reshape(9, -1).sum(axis=1)
    assert np.abs((np.histogram(x, edges)[0] - expected) / np.sqrt(expected)).max() < 4


def test_each_fault_of_the_drift_chamber_moves_its_own_column():
    good, late, noisy = (
        nplm.drift_chamber(5000, random_state=0, **fault)
        for fault in ({}, {"late_layer": 7}, {"threshold": 0.8})
    )
    np.testing.assert_allclose((late - good).mean(), [0, 0, 7, 0, 0, 0], atol=1e-9)
    assert noisy.hits.mean() == pytest.approx(4 + 0.8**-4, abs=0.1)
    assert good.t1.corr(good.t2) < -0.5  # The layers are staggered.
