"""One number a jet. Points are (rapidity, φ) of massless particles, and weights are their pT."""

from __future__ import annotations

import numpy as np

from .._checks import Floats, Ints, count, positive
from ..clouds import Clouds
from .kinematics import around_hardest, as_jets, by_falling_pt, four_momenta, invariant_mass


def jet_mass(jets: Clouds) -> Floats:
    """Return the invariant mass of each jet's summed four-momentum, in the unit of pT.

    This is `wasserlab.plain.jet_mass_of` for all jets at once.
    """
    return invariant_mass(_summed_momenta(jets))


def jet_pt(jets: Clouds) -> Floats:
    """Return the pT of each jet's summed momentum, which is a little under its ``totals``."""
    return np.hypot(*_summed_momenta(jets).T[1:3])


def _summed_momenta(jets: Clouds) -> Floats:
    jets = as_jets(jets).weighted
    return jets.sum(four_momenta(jets.all_masses, *around_hardest(jets).T))


def multiplicity(jets: Clouds) -> Ints:
    """Return the number of particles with pT above zero in each jet."""
    jets = as_jets(jets)
    return jets.sum((jets.all_masses > 0).astype(np.int64))


def n95(jets: Clouds) -> Ints:
    """Return the smallest number of particles that carry 95% of each jet's pT."""
    jets = as_jets(jets)
    shares = jets.all_weights[by_falling_pt(jets)]
    harder = np.cumsum(shares) - shares
    harder -= jets.spread(harder[jets.offsets[:-1]])
    return jets.sum((harder < 0.95 - 1e-9).astype(np.int64))


def n_subjettiness(jets: Clouds, n: int, *, R: float = 0.8, beta: float = 1.0) -> Floats:
    """Return τ_n = Σ_i pT_i min_j ΔR_ij^β / (R^β Σ_i pT_i), small for a jet of at most n prongs.

    The n axes j come from exclusive kT clustering with pT-weighted recombination (Thaler and Van
    Tilburg, "Identifying Boosted Objects with N-subjettiness", 2011).
    """
    from .subjettiness import subjettiness

    jets = as_jets(jets).weighted
    n, scale = count(n, "n"), positive(R, "R") ** positive(beta, "beta")
    return subjettiness(around_hardest(jets), jets.all_weights, jets.offsets, n, beta) / scale
