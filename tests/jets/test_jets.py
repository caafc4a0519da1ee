import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wasserlab as wl
from wasserlab.datasets import top_tagging
from wasserlab.jets import (
    four_momenta,
    jet_mass,
    multiplicity,
    n95,
    n_subjettiness,
    pt_y_phi,
    wrap_phi,
)

JETS = top_tagging(3, 3).clouds


def test_two_particles_have_the_textbook_mass():
    jet = wl.Clouds([[[0.3, 3.0], [-0.2, -3.0]]], [[200, 50]])
    assert jet_mass(jet)[0] == pytest.approx(np.sqrt(2 * 200 * 50 * (np.cosh(0.5) - np.cos(6))))


def test_simulated_top_jets_peak_at_the_top_mass_and_have_three_prongs():
    sample = top_tagging(200, 200)
    ratio = n_subjettiness(sample.clouds, 3) / n_subjettiness(sample.clouds, 2)
    assert np.median(jet_mass(sample.clouds)[sample.labels]) == pytest.approx(173, abs=6)
    assert np.median(ratio[sample.labels]) < np.median(ratio[~sample.labels]) - 0.15
    assert ((sample.clouds.totals > 549) & (sample.clouds.totals < 720)).all()


def test_counts_and_subjettiness_of_a_jet_worked_by_hand():
    jet = wl.Clouds([[[0, 0], [0.4, 0], [0.4, 0.1], [9, 1]]] * 2, [[60, 36, 4, 0]] * 2)
    assert (multiplicity(jet).tolist(), n95(jet).tolist()) == ([3, 3], [2, 2])
    # The two nearby particles share an axis at φ = 0.01.
    np.testing.assert_allclose(n_subjettiness(jet, 2, R=1), 0.36 * 0.01 + 0.04 * 0.09)
    np.testing.assert_allclose(n_subjettiness(jet, 5), 0)


@given(st.floats(-2, 2), st.floats(-np.pi, np.pi), st.sampled_from(["principal", "hardest"]))
def test_alignment_ignores_where_a_jet_points_even_across_the_seam(shift, turn, method):
    y, phi = JETS.all_points.T
    moved = JETS.with_points(np.column_stack([shift - y, wrap_phi(phi + turn)]))
    first, second = (wl.align_jets(jets, method=method) for jets in (JETS, moved))
    np.testing.assert_allclose(first.all_points, second.all_points, atol=1e-8)
    np.testing.assert_allclose(jet_mass(moved), jet_mass(JETS))
    assert (second.names, second.totals.tolist()) == (JETS.names, JETS.totals.tolist())


def test_each_alignment_does_what_it_says():
    for jet in wl.align_jets(JETS):
        moments = jet.points.T * jet.weights @ jet.points
        np.testing.assert_allclose([*jet.weights @ jet.points, moments[0, 1]], 0, atol=1e-12)
        assert moments[0, 0] > moments[1, 1]
        assert (jet.weights @ jet.points**3 >= 0).all()
    for jet in wl.align_jets(JETS, method="hardest"):
        hardest, second = jet.points[np.argsort(-jet.weights)[:2]]
        assert not hardest.any()
        assert second[0] <= 0 <= second[1]


def test_kinematics_round_trip_in_every_quadrant():
    pt, y, phi = np.array([10.0, 20, 30, 40]), np.array([-2, 0, 1, 3.0]), np.array([-3, -1, 1, 3.0])
    np.testing.assert_allclose(pt_y_phi(*four_momenta(pt, y, phi, 5).T), [pt, y, phi], atol=1e-12)


def test_clouds_that_are_not_jets_are_refused():
    with pytest.raises(ValueError, match="two coordinates"):
        wl.align_jets(wl.Clouds([np.zeros((4, 3))]))
