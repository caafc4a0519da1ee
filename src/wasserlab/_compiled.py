"""The one way in which hot loops are compiled."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numba
from numba.core import entrypoints

# Numba's first call loads every installed extension, and with them awkward, vector and SymPy. Our
# loops take only NumPy arrays, and a command runs no one else's. Numba has no public switch for this.
if "WASSERLAB_OWN_PROCESS" in os.environ:
    entrypoints._already_initialized = True

#: Lets sums be reordered and fused, which is what allows them to use vector instructions.
REORDER_SUMS = {"contract", "reassoc"}


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function with Numba, and cache it on disk if there is anywhere to write."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # The package and the home folder are both read-only.
            return numba.njit(nogil=True, **options)(function)

    return decorate
