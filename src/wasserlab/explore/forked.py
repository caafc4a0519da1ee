"""What the fork server does once, so that no :class:`~.job.Job` has to. Nothing else imports this."""

import gc

import numpy as np
import openTSNE  # noqa: F401

from ..ratios.solvers.exponential import exp_in_place
from . import calls  # noqa: F401

exp_in_place(np.zeros(1))  # Numba starts up at the first call of any compiled function.
gc.freeze()  # Otherwise a job's collections walk every library, and so copy all of its memory.
