"""Data to learn on: bundled simulations, synthetic generators and public downloads."""

from .bundled import LabelledClouds, dijets, quark_gluon, top_tagging
from .cohort import synthetic_cohort
from .pythia import simulate

__all__ = [
    "LabelledClouds",
    "dijets",
    "quark_gluon",
    "simulate",
    "synthetic_cohort",
    "top_tagging",
]
