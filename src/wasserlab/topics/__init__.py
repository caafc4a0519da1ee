"""Take a sample of dijets apart into kinds of jet, and search it for a resonance.

* To learn the kinds of jet (*topics*) and their fractions, use :class:`DijetTopics`.
* To ask whether the sample holds pairs of new particles, use :func:`resonance_search`. A topic fit
  cannot answer that: it finds as many topics as it is asked for, in any sample.
* To see how well either does where the truth is known, use :func:`planted_dijets` and
  :class:`InjectionStudy`.

Sarda, "On anomaly detection in particle accelerators", MIT, 2020, chapter 7.
"""

from .histograms import quantile_groups
from .identify import IdentifiabilityWarning
from .model import DijetTopics, FitReport
from .search import ResonanceResult, resonance_search
from .study import InjectionStudy, planted_dijets

__all__ = [
    "DijetTopics",
    "FitReport",
    "IdentifiabilityWarning",
    "InjectionStudy",
    "ResonanceResult",
    "planted_dijets",
    "quantile_groups",
    "resonance_search",
]
