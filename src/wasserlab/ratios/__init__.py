"""Learn the ratio of two densities, and use it to test or to reweight.

To ask whether data follow a reference, call :func:`two_sample_test`. For many batches against one
reference, use :class:`PreparedReference`. To reweight one sample to another, even with negative
weights, fit a :class:`SignedRatio` and check it with :func:`closure`. :class:`FalkonRegressor` and
:class:`FalkonClassifier` are kernel models for large tables, which can be used on their own.
"""

from .falkon import FalkonClassifier, FalkonRegressor
from .signed import PlainRatio, SignedRatio
from .signed.histograms import Closure, closure
from .signed.mixture import pare_loss
from .two_sample import two_sample_test
from .two_sample.null import ChiSquareFit, fit_chi2
from .two_sample.prepared import PreparedReference
from .two_sample.remarks import SmallReferenceWarning
from .two_sample.result import LogRatio, TwoSampleResult, ViewResult, WidthResult
from .views.finding import Finding
from .weights import effective_size

__all__ = [
    "ChiSquareFit",
    "Closure",
    "FalkonClassifier",
    "FalkonRegressor",
    "Finding",
    "LogRatio",
    "PlainRatio",
    "PreparedReference",
    "SignedRatio",
    "SmallReferenceWarning",
    "TwoSampleResult",
    "ViewResult",
    "WidthResult",
    "closure",
    "effective_size",
    "fit_chi2",
    "pare_loss",
    "two_sample_test",
]
