import numpy as np
import pytest

from wasserlab import Clouds
from wasserlab.datasets import synthetic_cohort
from wasserlab.transport import make_directions, slice_costs
from wasserlab.transport.directions import direction_sets


@pytest.mark.parametrize("scheme", ["auto", "iid", "frames"])
@pytest.mark.parametrize(("dim", "slices"), [(1, 3), (2, 1), (3, 2), (7, 30), (3, 300), (500, 6)])
def test_directions_are_seeded_unit_vectors(scheme, dim, slices):
    theta = make_directions(dim, slices, scheme, random_state=3)
    assert theta.shape == (slices, dim)
    np.testing.assert_allclose(np.linalg.norm(theta, axis=1), 1)
    np.testing.assert_array_equal(theta, make_directions(dim, slices, scheme, random_state=3))


@pytest.mark.parametrize(("dim", "slices"), [(2, 3), (3, 4), (7, 7), (7, 32), (4, 131), (40, 80)])
def test_auto_favours_no_axis(dim, slices):
    theta = make_directions(dim, slices, random_state=0)
    np.testing.assert_allclose(theta.T @ theta * dim / slices, np.eye(dim), atol=1e-12)


@pytest.mark.parametrize(("scheme", "dim"), [("even", 2), ("frames", 3), ("design", 3)])
def test_a_set_averages_any_even_function_without_bias(scheme, dim):
    sets = direction_sets(20_000, 4, dim, scheme, np.random.default_rng(0))
    for axis in (np.eye(dim)[0], np.ones(dim) / np.sqrt(dim)):
        means = ((sets @ axis) ** 8).mean(axis=1)
        exact = 105 / np.prod(dim + np.arange(0, 8, 2))
        assert abs(means.mean() - exact) < 4 * means.std() / np.sqrt(len(means))


def gain(a, b):
    """Return how many times more iid slices match the error of 32 "auto" ones."""
    dim, rng = a.points.shape[1], np.random.default_rng(0)
    iid, auto = (
        slice_costs(a, b, direction_sets(100, 32, dim, scheme, rng).reshape(-1, dim))
        for scheme in ("iid", "auto")
    )
    return iid.var() / 32 / auto.reshape(100, 32).mean(axis=1).var(ddof=1)


def test_auto_needs_far_fewer_slices_than_iid():
    rng = np.random.default_rng(0)
    assert (
        gain(*Clouds([rng.normal(0, [1, 0.3], (50, 2)), rng.normal([1.6, 0], [0.3, 1], (50, 2))]))
        > 400
    )
    patients = synthetic_cohort(20, 4, cells=200).clouds
    assert np.median([gain(patients[i], patients[i + 10]) for i in range(10)]) > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, 8, "even"), "two dimensions"),
        ((100, 8, "design"), "up to 32"),
        ((2, 8, "sobol"), "one of"),
        ((2, 0), "slices"),
        ((2, None, [[1, 1]]), "unit vectors"),
        ((2, 5, np.eye(2)), "omit slices"),
        ((3, None, np.eye(2)), r"shape \(T, 3\)"),
    ],
)
def test_bad_directions_are_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_directions(*arguments)
