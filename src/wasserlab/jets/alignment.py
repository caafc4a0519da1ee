"""Remove where a jet points and how it is turned, so that distances compare shapes alone."""

from __future__ import annotations

import numpy as np

from .._checks import Floats, choice
from ..clouds import Clouds
from .kinematics import JET_COLUMNS, around_hardest, as_jets, by_falling_pt


def align_jets(clouds: Clouds, *, method: str = "principal") -> Clouds:
    """Centre and orient jets whose points are (rapidity, φ). Names and totals are kept.

    This is `wasserlab.plain.align_jet` for all jets at once, with a choice of method. The columns are
    named as a jet's, by which other methods know that the number of particles is a measurement.

    Parameters
    ----------
    method : {"principal", "hardest"}
        "principal" centres on the pT centroid, turns the principal axis onto the first coordinate,
        and reflects so that both third moments are positive. "hardest" centres on the hardest
        particle and reflects the second hardest into the upper left quadrant (Sarda, "On anomaly
        detection in particle accelerators", 2020, §6.2).
    """
    from ..transport.sizes import has_azimuth  # Every reader imports this module.

    jets = as_jets(clouds)
    orient = _METHODS[choice(method, "method", _METHODS)]
    columns = jets.columns if has_azimuth(jets) else JET_COLUMNS
    return jets.with_points(orient(jets, around_hardest(jets)), columns=columns)


def _principal(jets: Clouds, points: Floats) -> Floats:
    z = points[:, 0] + 1j * points[:, 1]
    z -= jets.spread(jets.sum(jets.all_weights * z))
    # The mean of z² points along twice the angle of the principal axis.
    z *= jets.spread(np.exp(-0.5j * np.angle(jets.sum(jets.all_weights * z**2))))
    turned = np.column_stack([z.real, z.imag])
    skew = jets.sum(jets.all_weights[:, None] * turned**2 * turned)
    return turned * jets.spread(np.where(skew < 0, -1.0, 1.0))


def _hardest(jets: Clouds, points: Floats) -> Floats:
    second = points[by_falling_pt(jets)[jets.offsets[:-1] + (jets.sizes > 1)]]
    return points * jets.spread(np.where(second * [-1, 1] < 0, -1.0, 1.0))


_METHODS = {"principal": _principal, "hardest": _hardest}
