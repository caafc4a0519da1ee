"""Where Falkon's arrays live: with NumPy, or with PyTorch on a GPU or on the CPU.

The two libraries spell most operations alike, so one solver serves both. These classes hold the
few that they do not.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..._checks import Floats, choice
from ...kernels.feature_map import FeatureMap, GramFunction, nystrom_features
from ...kernels.landmarks import check_landmarks
from .exponential import exp_in_place

#: What a fit may use of the host's memory. It is fixed, so that every machine sums in one order.
HOST_BYTES = 512 * 2**20

_WELL_CONDITIONED = 1e10  # Below this condition number, pivoting would keep every landmark.


class Device:
    """The host, with NumPy as the array library ``xp``."""

    xp: Any = np
    place = "cpu"
    block_entries = 2**16  # One block of the kernel fills the processor's cache.
    sketch_per_landmark = 8  # More rows in the preconditioner would cost more than they save.

    def put(self, values: Floats) -> Any:
        """Send an array to the device."""
        return values

    def get(self, values: Any) -> Floats:
        """Bring an array back, in float64."""
        return np.asarray(self.xp.asarray(values, device="cpu"), dtype=np.float64)

    def cast(self, values: Any, dtype: str) -> Any:
        """Round an array that is on the device."""
        return self.xp.asarray(values, dtype=getattr(self.xp, dtype))

    def zeros(self, *shape: int, dtype: str) -> Any:
        """Make an array on the device."""
        return self.xp.zeros(shape, dtype=getattr(self.xp, dtype), device=self.place)

    def free_bytes(self) -> int:
        """Return how much more the device may hold."""
        return HOST_BYTES

    def for_matrices(self, size: int) -> Device:
        """Return this device if it can hold a preconditioner of that size, or else the host."""
        # It takes five square matrices at its peak, and must leave room for the rows.
        return self if 5 * 8 * size**2 <= self.free_bytes() // 2 else Device()

    def features(self, kernel: GramFunction, landmarks: Floats) -> FeatureMap:
        """Factor the kernel matrix of the landmarks."""
        return nystrom_features(kernel, landmarks)

    def exp(self, values: Any) -> None:
        """Replace each value by its exponential."""
        exp_in_place(values)

    def inverse(self, matrix: Any) -> Callable[[Any], Any]:
        """Factor a positive definite matrix, and return the function that solves its system."""
        return partial(cho_solve, cho_factor(matrix), check_finite=False)


class TorchDevice(Device):
    """A ``place`` of PyTorch's: "cuda" or "cpu"."""

    def __init__(self, torch: Any, place: str) -> None:
        self.xp, self.place = torch, place
        self.block_entries = 2**18
        if place == "cuda":  # A GPU multiplies matrices much faster than it reads its memory.
            self.block_entries, self.sketch_per_landmark = 2**26, 64

    def put(self, values: Floats) -> Any:
        if min(values.strides) < 0:  # PyTorch cannot read a reversed array.
            values = values.copy()
        return self.xp.tensor(values, device=self.place)

    def free_bytes(self) -> int:
        if self.place == "cpu":
            return HOST_BYTES
        cuda = self.xp.cuda
        return int(cuda.mem_get_info()[0] + cuda.memory_reserved() - cuda.memory_allocated())

    def features(self, kernel: GramFunction, landmarks: Floats) -> FeatureMap:
        size, linalg = check_landmarks(len(landmarks), len(landmarks)), self.xp.linalg
        gram = self.put(kernel(landmarks, landmarks))
        factor, failed = linalg.cholesky_ex(gram, upper=True)
        identity = self.xp.eye(size, dtype=gram.dtype, device=self.place)
        inverse = linalg.solve_triangular(factor, identity, upper=True)
        if failed or not gram.max() * linalg.norm(inverse) ** 2 < _WELL_CONDITIONED:
            return super().features(kernel, landmarks)  # PyTorch has no Cholesky with pivots.
        return FeatureMap(kernel, landmarks, self.get(inverse))

    def exp(self, values: Any) -> None:
        values.exp_()

    def inverse(self, matrix: Any) -> Callable[[Any], Any]:
        factor = self.xp.linalg.cholesky(matrix)
        return lambda vector: self.xp.cholesky_solve(vector[:, None], factor)[:, 0]


def named_device(name: str) -> Device:
    """Check the user's choice, and that this machine can serve it."""
    if choice(name, "device", ("cpu", "torch", "cuda")) == "cpu":
        return Device()
    try:
        torch = import_module("torch")
    except ImportError as error:
        raise ValueError(
            f"device={name!r} needs PyTorch; install wasserlab's torch extra, or use device='cpu'"
        ) from error
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("device='cuda' needs a GPU, and PyTorch finds none; use device='cpu'")
    return TorchDevice(torch, "cuda" if name == "cuda" else "cpu")
