"""Laws that the distances obey on any clouds, ties and weightless points included."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from wasserlab import Clouds, exact_distances, sliced_distances
from wasserlab.transport import energy_movers_distances, make_directions, sinkhorn_divergence

COORDINATES = st.integers(-40, 40).map(lambda n: n / 8)
DISTANCES = {
    "W1": partial(exact_distances, p=1),
    "W2": exact_distances,
    "SW2": partial(sliced_distances, random_state=0),
    "EMD": partial(energy_movers_distances, R=8),
}
each_distance = pytest.mark.parametrize("distances", DISTANCES.values(), ids=DISTANCES)


@st.composite
def clouds(draw, number, dims=(2,)):
    dim, points, weights = draw(st.sampled_from(dims)), [], []
    for _ in range(number):
        n = draw(st.integers(1, 7))
        points.append(draw(arrays(float, (n, dim), elements=COORDINATES, fill=st.nothing())))
        weights.append([1, *draw(st.lists(st.integers(0, 50), min_size=n - 1, max_size=n - 1))])
    return Clouds(points, weights)


@each_distance
@given(clouds(3))
def test_symmetry_and_the_triangle_inequality(distances, three):
    d = distances(three, three)  # Both orders are solved, not mirrored.
    np.testing.assert_allclose(d, d.T, atol=1e-6)
    np.testing.assert_allclose(np.diag(d), 0, atol=1e-6)
    assert (d[:, None, :] <= d[:, :, None] + d[None] + 1e-6).all()


@each_distance
@given(clouds(2), COORDINATES, COORDINATES)
def test_moving_both_clouds_changes_nothing(distances, two, x, y):
    moved = two.with_points(two.all_points + np.array([x, y]))
    np.testing.assert_allclose(distances(moved), distances(two), atol=1e-6)


@given(clouds(1, (1, 2, 3, 7)), st.data())
def test_a_shifted_copy_is_as_far_as_the_shift(one, data):
    shift = data.draw(arrays(float, one.dim, elements=COORDINATES))
    copy, length = one.with_points(one.all_points + shift), np.linalg.norm(shift)
    assert exact_distances(one, copy).item() == pytest.approx(length, abs=1e-6)
    sliced = sliced_distances(one, copy, random_state=0).item()
    assert sliced == pytest.approx(length / np.sqrt(one.dim), abs=1e-6)
    assert sinkhorn_divergence(one, copy, epsilon=0.5) == pytest.approx(length**2, abs=1e-4)


@each_distance
@given(clouds(2), st.floats(0, 1))
def test_collinear_splitting_changes_nothing(distances, two, share):
    pt = two[0].weights * two[0].total
    split = Clouds([np.tile(two[0].points, (2, 1))], [np.append(share * pt, (1 - share) * pt)])
    np.testing.assert_allclose(distances(split, two[1:]), distances(two[:1], two[1:]), atol=1e-6)


@each_distance
@given(clouds(2), COORDINATES)
def test_a_soft_emission_changes_almost_nothing(distances, two, x):
    pt = two[0].weights * two[0].total
    soft = Clouds([np.vstack([two[0].points, [x, -x]])], [np.append(pt, 1e-12)])
    np.testing.assert_allclose(distances(soft, two[1:]), distances(two[:1], two[1:]), atol=1e-4)


@pytest.mark.parametrize("scheme", ["frames", "auto"])
@given(clouds(2, (1, 2, 3, 7)), st.integers(1, 3), st.integers(0, 99))
def test_whole_frames_bound_exact_transport_from_below(scheme, two, frames, seed):
    theta = make_directions(two.dim, frames * two.dim, scheme, random_state=seed)
    sliced = sliced_distances(two, directions=theta)[0, 1]
    assert two.dim * sliced**2 <= exact_distances(two)[0, 1] ** 2 + 1e-9
