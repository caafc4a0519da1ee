import pickle

import numpy as np
import pytest

import wasserlab as wl


def three():
    points = [[[0, 0], [2, 0]], [[1, 1]], [[0, 1], [0, 2], [0, 6]]]
    return wl.Clouds(points, [[3, 1], [7], [1, 1, 2]], ["a", "b", "c"], columns=["y", "phi"])


def test_weights_sum_to_one_and_totals_keep_their_sum():
    clouds = three()
    assert clouds[0].weights.tolist() == [0.75, 0.25]
    assert clouds.totals.tolist() == [4, 7, 4]
    assert clouds.means.tolist() == [[0.5, 0], [1, 1], [0, 3.75]]


@pytest.mark.parametrize("index", [[2, 0], slice(None, None, -2), np.array([-1, 0])])
def test_indexing_keeps_names_totals_and_columns(index):
    part = three()[index]
    assert (part.names, part.columns) == (("c", "a"), ("y", "phi"))
    assert part[0].points.tolist() == [[0, 1], [0, 2], [0, 6]]
    assert part[1].total == 4


def test_clouds_are_immutable_and_leave_the_callers_arrays_alone():
    points = np.zeros((3, 2))
    clouds = wl.Clouds([points])
    points[0] = 5
    assert not clouds[0].points.any()
    with pytest.raises(ValueError, match="read-only"):
        clouds[0].points[0] = 1
    with pytest.raises(AttributeError, match="immutable"):
        clouds.names = ("x",)


def test_clouds_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(three()))[2].weights.tolist() == [0.25, 0.25, 0.5]


GOOD = np.zeros((5, 2))


@pytest.mark.parametrize(
    ("points", "weights", "message"),
    [
        (GOOD, np.ones(4), "cloud 'odd' has 5 points but 4 weights"),
        (np.zeros((5, 3)), np.ones(5), "cloud 'odd' has dimension 3"),
        (np.zeros((0, 2)), [], "cloud 'odd' is empty"),
        ([[0, 0], [0, np.nan]], [1, 1], "cloud 'odd', row 1, column 1: found nan"),
        ([[0, 1e200]], [1], "cloud 'odd', row 0, column 1"),
        ([["a", "b"]], [1], "cloud 'odd' must be a regular array"),
        (GOOD, [1, 1, -2, 1, 1], "cloud 'odd' has the negative weight -2 in row 2"),
        (GOOD, np.zeros(5), "cloud 'odd' are all zero"),
        (GOOD, [1, np.inf, 1, 1, 1], "cloud 'odd', row 1: found inf"),
    ],
)
def test_a_fault_names_the_cloud_and_the_cause(points, weights, message):
    with pytest.raises(ValueError, match=message):
        wl.Clouds([GOOD, points], [np.ones(5), weights], ["fine", "odd"])


def test_flat_input_is_checked_as_well():
    with pytest.raises(ValueError, match="cloud '1', row 0, column 0: found nan"):
        wl.Clouds.from_flat([[0.0], [np.nan]], [1, 1])
    with pytest.raises(ValueError, match="sizes add up to 3"):
        wl.Clouds.from_flat([[0.0], [1.0]], [1, 2])


def test_one_bare_table_is_not_taken_for_many_clouds():
    with pytest.raises(ValueError, match=r"pass \[points\]"):
        wl.Clouds(np.zeros((5, 2)))


def test_subsampling_draws_distinct_points_and_spares_small_clouds():
    clouds = wl.Clouds([np.arange(50), np.arange(3)]).subsample(10, random_state=0)
    assert [len(np.unique(cloud.points)) for cloud in clouds] == [10, 3]
