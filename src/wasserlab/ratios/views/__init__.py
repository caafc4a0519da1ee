"""Views of a table: simple statistics that each look for one kind of difference, and say where.

One round kernel spreads its landmarks over every direction, so it misses what lies in a few of many
columns. Any statistic can join a permutation test, if the data and each toy are treated alike.
Views that share their sums form a *family*, and :func:`table_views` lists the families.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._checks import Floats
from .base import Family, Varied
from .codes import Codes
from .moments import Moments
from .regions import Regions
from .residuals import residual_views


def table_views(shaping: Floats, varied: Varied, steady: Sequence[int]) -> list[Family]:
    """Return the families for a table, whose scales and bins the ``shaping`` rows set.

    Moments follow the ``varied`` references. Counts in regions cannot, and so look only at the
    ``steady`` columns, which no declared uncertainty changes.
    """
    columns = np.array(steady, dtype=np.int64)
    families: list[Family] = [
        Moments(shaping, varied),
        Regions(shaping, columns),
        Codes(shaping, columns),
        *residual_views(shaping, columns),
    ]
    return [family for family in families if family.views]
