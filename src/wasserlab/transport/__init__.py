"""Distances between point clouds."""

from .directions import make_directions
from .divergences import kl_divergence, total_variation
from .embedding import QuantileEmbedding
from .energy import energy_movers_distance, energy_movers_distances
from .entropic import EntropicTransport, sinkhorn, sinkhorn_divergence
from .exact import ConvergenceError, Transport, exact_distances, exact_transport
from .gaussians import Gaussian
from .graph import ExactNeighbours, exact_neighbours
from .line import LineTransport, line_transport, slice_costs
from .multilevel import Levels, level_differences, multilevel_costs
from .neighbours import Neighbours, sliced_neighbours
from .sliced import sliced_distances

__all__ = [
    "ConvergenceError",
    "EntropicTransport",
    "ExactNeighbours",
    "Gaussian",
    "Levels",
    "LineTransport",
    "Neighbours",
    "QuantileEmbedding",
    "Transport",
    "energy_movers_distance",
    "energy_movers_distances",
    "exact_distances",
    "exact_neighbours",
    "exact_transport",
    "kl_divergence",
    "level_differences",
    "line_transport",
    "make_directions",
    "multilevel_costs",
    "sinkhorn",
    "sinkhorn_divergence",
    "slice_costs",
    "sliced_distances",
    "sliced_neighbours",
    "total_variation",
]
