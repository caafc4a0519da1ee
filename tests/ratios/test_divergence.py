import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wasserlab.ratios.divergence import Divergence


@pytest.fixture(scope="module")
def divergence():
    rng = np.random.default_rng(0)
    return Divergence(rng.normal(size=(30_000, 2)), np.ones(30_000), rng)


@pytest.mark.parametrize("n", [200, 1000])
@pytest.mark.parametrize("shift", [0.0, 0.4])
def test_a_shifted_gaussian_has_its_closed_form_and_its_error_at_any_size(divergence, n, shift):
    samples = np.random.default_rng(n).normal([shift, 0], size=(25, n, 2))
    values, errors = np.transpose([divergence(x, np.ones(n)) for x in samples])
    assert values.mean() == pytest.approx(np.expm1(shift**2), abs=0.01 + errors.mean() / 2)
    assert 0.6 < values.std() / errors.mean() < 1.5


def test_signed_weights_that_undo_a_shift_undo_the_distance(divergence):
    rng = np.random.default_rng(1)
    x = rng.normal([0.4, 0], size=(20_000, 2))
    weights = np.exp(-0.4 * x[:, 0]) * rng.choice([1, -1], len(x), p=[0.8, 0.2])
    value, error = divergence(x, weights)
    assert abs(value) < 3 * error < 0.02


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.floats(1e-6, 1e6))
def test_order_and_the_unit_of_weight_change_nothing(divergence, seed, unit):
    rng = np.random.default_rng(seed)
    x, w, order = rng.normal(0.3, size=(100, 2)), rng.uniform(1, 2, 100), rng.permutation(100)
    assert divergence(x[order], unit * w[order]) == pytest.approx(divergence(x, w), abs=1e-4)
