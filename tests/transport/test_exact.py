from itertools import permutations

import joblib
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from wasserlab import Clouds, exact_distances
from wasserlab.transport import (
    ConvergenceError,
    energy_movers_distance,
    energy_movers_distances,
    exact_transport,
    pairs,
)


def weighted(sizes, seed=0):
    rng = np.random.default_rng(seed)
    return Clouds([rng.normal(size=(n, 2)) for n in sizes], [rng.uniform(1, 9, n) for n in sizes])


@pytest.mark.parametrize("p", [1, 2, 3])
def test_matches_the_best_permutation(p):
    x, y = np.random.default_rng(p).normal(size=(2, 6, 3))
    least = min(
        np.mean(np.linalg.norm(x - y[list(o)], axis=1) ** p) for o in permutations(range(6))
    )
    assert exact_transport(x, y, p=p).cost == pytest.approx(least)
    assert exact_distances([[[0, 0]], [[0, 3]]], p=p)[0, 1] == pytest.approx(3)


def test_the_potentials_certify_the_plan_even_with_weightless_points():
    rng = np.random.default_rng(0)
    a, b = Clouds(rng.normal(size=(2, 5, 2)), [[1, 0, 2, 3, 4], [2, 2, 0, 1, 1]])
    found, costs = exact_transport(a, b), cdist(a.points, b.points) ** 2
    np.testing.assert_allclose(found.plan.sum(axis=1), a.weights, atol=1e-12)
    np.testing.assert_allclose(found.plan.sum(axis=0), b.weights, atol=1e-12)
    assert (np.add.outer(found.f, found.g) <= costs + 1e-9).all()
    assert a.weights @ found.f + b.weights @ found.g == pytest.approx(found.cost)
    assert np.sum(found.plan * costs) == pytest.approx(found.cost)


@pytest.mark.parametrize("unit", [1e-12, 1e-7, 1e12])
def test_the_unit_of_length_does_not_matter(unit):
    clouds = weighted([40, 50])
    scaled = exact_distances(clouds.with_points(clouds.all_points * unit))
    np.testing.assert_allclose(scaled / unit, exact_distances(clouds), rtol=1e-9)


def test_integers_and_single_precision_weights_give_the_same_and_stay_unchanged():
    points, weights = np.array([[[0, 0], [4, 1]], [[1, 3], [2, 2]]]), np.float32([[1, 3], [2, 2]])
    clean = exact_distances(Clouds(points.astype(float), [[0.25, 0.75], [0.5, 0.5]]))
    np.testing.assert_allclose(exact_distances(Clouds(points, weights)), clean)
    assert weights.tolist() == [[1, 3], [2, 2]]


def test_tiles_and_workers_do_not_change_the_matrix(monkeypatch):
    monkeypatch.setattr(pairs, "_POINTS_A_TILE", 20)
    clouds, reports = weighted(range(1, 12)), []
    expected = [[exact_transport(a, b).distance for b in clouds] for a in clouds]
    whole = exact_distances(clouds, n_jobs=2, progress=lambda *report: reports.append(report))
    np.testing.assert_allclose(whole, expected, atol=1e-7)
    np.testing.assert_array_equal(whole, exact_distances(clouds, n_jobs=1))
    with joblib.parallel_config(backend="loky"):
        np.testing.assert_allclose(exact_distances(clouds[:4], clouds[4:], n_jobs=2), whole[:4, 4:])
    assert reports[-1][1] == reports[-1][2] > 1


@pytest.mark.parametrize("solver", [exact_transport, exact_distances, energy_movers_distance])
def test_an_iteration_cap_raises(solver):
    with pytest.warns(UserWarning), pytest.raises(ConvergenceError, match=r"'0' and '1'.*max_iter"):
        solver(*weighted([30, 30]), max_iter=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact_distances([[[0, 0]]], [[[0, 0, 0]]]), "dimension 2.*dimension 3"),
        (lambda: exact_distances([[[0, 0]]], p=0.5), "at least 1"),
        (lambda: exact_transport([0], [1e9], p=100), "lower p"),
        (lambda: exact_transport([0], [np.nan]), "cloud 'b'"),
        (lambda: exact_transport(np.zeros(10**5), np.zeros(10**5)), "GB.*subsample"),
        (lambda: energy_movers_distance([[1, 2, 3]], [[1, 2, 3]]), "rapidity and phi"),
        (lambda: energy_movers_distances([[[0, 0]]], R=0), "R must be"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("R", "beta"), [(1, 1), (0.4, 1), (0.8, 2), (2, 0.5)])
def test_energy_movers_distance_solves_its_defining_program(R, beta):
    a, b = jets = weighted([5, 7])
    costs = (cdist(a.points, b.points) / R) ** beta
    flow = linprog(
        costs.ravel(),
        A_ub=np.vstack([np.kron(np.eye(5), np.ones(7)), np.kron(np.ones(5), np.eye(7))]),
        b_ub=jets.all_masses,
        A_eq=np.ones((1, 35)),
        b_eq=min(a.total, b.total),
    )
    matrix = energy_movers_distances(jets, R=R, beta=beta, periodic_phi=False)
    assert matrix[0, 1] == pytest.approx(flow.fun + abs(a.total - b.total))
    assert energy_movers_distance(b, a, R=R, beta=beta, periodic_phi=False) == pytest.approx(
        matrix[0, 1]
    )


def test_jets_across_the_seam_in_phi_are_as_far_apart_as_anywhere_else():
    jets = weighted([8, 9])
    y, phi = 0.3 * jets.all_points.T
    away = jets.with_points(np.column_stack([y, phi]))
    across = jets.with_points(np.column_stack([y, phi % (2 * np.pi) - np.pi]))
    assert energy_movers_distance(*across) == pytest.approx(energy_movers_distance(*away))
    assert energy_movers_distance(*across, periodic_phi=False) > energy_movers_distance(*away) + 1
