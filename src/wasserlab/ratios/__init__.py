"""Learn the ratio of two densities, and use it to test or to reweight.

To ask whether data follow a reference, call :func:`two_sample_test`; for many batches against one
reference, use :class:`PreparedReference`. :class:`FalkonRegressor` and :class:`FalkonClassifier`
are the kernel machines on their own.
"""

from .engine import SmallReferenceWarning
from .falkon import FalkonClassifier, FalkonRegressor
from .null import ChiSquareFit, fit_chi2
from .prepared import PreparedReference
from .result import LogRatio, TwoSampleResult, WidthResult
from .two_sample import two_sample_test
from .weights import effective_size

__all__ = [
    "ChiSquareFit",
    "FalkonClassifier",
    "FalkonRegressor",
    "LogRatio",
    "PreparedReference",
    "SmallReferenceWarning",
    "TwoSampleResult",
    "WidthResult",
    "effective_size",
    "fit_chi2",
    "two_sample_test",
]
