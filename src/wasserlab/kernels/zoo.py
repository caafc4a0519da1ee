"""Eight kernels on clouds behind one interface (Sarda, 2020, Table 6.1).

Start with "plug-in": it is fast, its Gram matrix is positive semidefinite, and with structured
directions its bias is negligible. Take "unbiased" if estimates will be averaged; "bootstrapped",
"centroidal" or "multilevel" for very large clouds; "exact" or "entropic" if it must be W₂ itself;
and "mean-map" as the baseline that uses no transport.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from types import MappingProxyType
from typing import Any

from .._checks import Seed, choice
from .base import Kernel
from .pairwise import EntropicKernel, ExactKernel, MeanMapKernel
from .plug_in import BootstrappedKernel, CentroidalKernel, PlugInKernel
from .unbiased import MultilevelKernel, UnbiasedKernel

KERNELS: Mapping[str, type[Kernel]] = MappingProxyType(
    {
        "unbiased": UnbiasedKernel,
        "plug-in": PlugInKernel,
        "bootstrapped": BootstrappedKernel,
        "centroidal": CentroidalKernel,
        "multilevel": MultilevelKernel,
        "exact": ExactKernel,
        "entropic": EntropicKernel,
        "mean-map": MeanMapKernel,
    }
)


def make_kernel(
    name: str, *, gamma: float = 1.0, random_state: Seed = None, **options: Any
) -> Kernel:
    """Return the kernel of that name in ``KERNELS``.

    The five sliced kernels take ``slices`` and ``directions``. Besides, "bootstrapped" takes
    ``size`` and ``repeats``, "centroidal" ``size`` and ``steps``, and "multilevel" ``levels``.
    "entropic" takes ``epsilon``, ``tol`` and ``max_iter``, and "exact" ``max_iter``.

    >>> kernel = make_kernel("exact", gamma=0.25)
    >>> round(kernel.pair([[0, 0]], [[2, 0]]), 4), kernel.positive_semidefinite
    (0.3679, False)
    """
    kind = KERNELS[choice(name, "the kernel's name", KERNELS)]
    known = [field.name for field in fields(kind)]
    for option in options:
        choice(option, f"an option of the {name} kernel", known)
    return kind(gamma=gamma, random_state=random_state, **options)
