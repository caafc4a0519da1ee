"""Products with the kernel matrix between all rows and the landmarks, which is never held whole.

Each kernel is a function, applied entry by entry, of one matrix product. A block of rows is made in
a buffer that stays in the cache, used at once, and overwritten by the next block.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from ..._checks import Floats, choice, count, positive
from ...kernels.gaussian import Exponents
from ...parallel import blocks, parallel_map
from .device import Device
from .exponential import exp_in_place

T = TypeVar("T")

_BLOCKS_A_TASK, _PANEL = 128, 256


@dataclass(frozen=True)
class RowKernel:
    """exp(−γ‖x − y‖²), x·y or (γ x·y + 1)^degree, as a function of two arrays of rows."""

    name: str
    gamma: float
    degree: int = 3

    def __post_init__(self) -> None:
        choice(self.name, "kernel", ("gaussian", "linear", "polynomial"))
        positive(self.gamma, "gamma")
        if self.name == "polynomial":
            count(self.degree, "degree")

    def __call__(self, x: Floats, y: Floats) -> Floats:
        return self.finish(self.products(y)(x), exp_in_place)

    def products(self, centres: Floats) -> Exponents | _DotProducts:
        """Return the matrix product on which :meth:`finish` acts."""
        if self.name == "gaussian":
            return Exponents(centres, self.gamma)
        return (
            _DotProducts(centres, 0)
            if self.name == "linear"
            else _DotProducts(self.gamma * centres, 1)
        )

    def finish(self, products: Any, exp: Callable[[Any], Any]) -> Any:
        """Turn products into kernel values, in place."""
        if self.name == "gaussian":
            exp(products)
        elif self.name == "polynomial":
            products **= self.degree
        return products


class _DotProducts:
    """The matrix of x_i·c_j + offset, as the product ``left(x) @ right``."""

    def __init__(self, centres: Floats, offset: float) -> None:
        self.right = np.vstack([centres.T, np.full(len(centres), offset)])
        self.far = np.arange(0)  # No column needs separate arithmetic.

    def __call__(self, x: Floats) -> Floats:
        return self.left(x) @ self.right

    def left(self, x: Any, xp: Any = np) -> Any:
        return xp.column_stack([x, xp.ones_like(x[:, 0])])

    def of_far(self, x: Floats) -> Floats:
        return x[:, :0]


class Kept(Generic[T]):
    """``make(cut)`` for each cut of the rows. The first ``room`` rows are made once and kept."""

    def __init__(self, make: Callable[[slice], T], cuts: list[slice], room: int) -> None:
        self._make = make
        self._kept = {cut.start: make(cut) for cut in cuts if cut.stop <= room}

    def __getitem__(self, cut: slice) -> T:
        return self._kept[cut.start] if cut.start in self._kept else self._make(cut)


class KernelMatrix:
    """K[i, j] = kernel(x[i], centres[j]). Vectors go in and come out as NumPy's float64.

    Rows stay on the device as far as they fit in half of its free memory, and the others are sent
    for each pass. One block, and one task's rows, take at most a sixteenth each. Sums over blocks
    are kept in float64, and do not depend on ``n_jobs``.
    """

    def __init__(
        self, kernel: RowKernel, x: Floats, centres: Floats, device: Device, n_jobs: int | None
    ) -> None:
        self._kernel, self._device = kernel, device
        products = kernel.products(centres)
        self._right, self._far = device.put(products.right), products.far.tolist()
        free = device.free_bytes() // 8  # In numbers of float64.
        a_row = len(products.right) + len(products.far) + 2  # With its weight and its target.
        entries = min(device.block_entries, free // 16)
        self._block_rows = min(len(x), max(16, entries // len(centres)))
        task_rows = min(self._block_rows * _BLOCKS_A_TASK, free // 16 // a_row)
        self._tasks, self._room = blocks(len(x), max(1, task_rows)), free // 2 // a_row

        def send(cut: slice) -> tuple[Any, Any]:
            return products.left(device.put(x[cut]), device.xp), device.put(products.of_far(x[cut]))

        self._rows = Kept(send, self._tasks, self._room)
        # PyTorch spreads each operation over the cores, or over the GPU, by itself.
        self._n_jobs = n_jobs if device.xp is np and len(self._tasks) > 1 else 1
        self._libraries = None if self._n_jobs == 1 else ThreadpoolController()

    def matvec(self, alpha: Floats) -> Floats:
        """Return K α."""
        vector = self._device.put(alpha)

        def task(cut: slice) -> Floats:
            parts = [block @ vector for _, block in self._blocks(cut, "float64")]
            return self._device.get(self._device.xp.concatenate(parts))

        return np.concatenate(self._each(task))

    def rmatvec(self, per_row: Floats) -> Floats:
        """Return Kᵀ per_row."""

        def terms(cut: slice) -> Iterator[Any]:
            own = self._device.put(per_row[cut])
            return (own[rows] @ block for rows, block in self._blocks(cut, "float64"))

        return self._total(terms)

    def keep(self, per_row: Floats) -> Kept[Any]:
        """Place a vector beside the rows, for :meth:`gradient`."""
        return Kept(lambda cut: self._device.put(per_row[cut]), self._tasks, self._room)

    def gradient(
        self, alpha: Floats, weights: Kept[Any], targets: Kept[Any] | None, dtype: str
    ) -> Floats:
        """Return Kᵀ diag(weights) (K α − targets) from one pass, with K in precision ``dtype``."""
        cast = partial(self._device.cast, dtype=dtype)

        def terms(cut: slice) -> Iterator[Any]:
            own, aims = cast(weights[cut]), None if targets is None else cast(targets[cut])
            rounded = cast(vector)
            for rows, block in self._blocks(cut, dtype):
                values = block @ rounded if aims is None else block @ rounded - aims[rows]
                yield (own[rows] * values) @ block

        vector = self._device.put(alpha)
        return self._total(terms)

    def second_moments(self, projection: Any, dtype: str) -> Any:
        """Return the mean of φφᵀ over the rows φ of K @ projection, and leave it on the device."""
        device, rank = self._device, projection.shape[1]
        rounded, total = device.cast(projection, dtype), device.zeros(rank, rank, dtype="float64")
        for cut in self._tasks:
            # Large products run fastest, and the projection is as large as such a block.
            for _, block in self._blocks(cut, "float64", max(rank, self._block_rows)):
                phi = device.cast(block, dtype)
                for part in reversed(blocks(rank, _PANEL)):  # The projection is upper triangular.
                    phi[:, part] = phi[:, : part.stop] @ rounded[: part.stop, part]
                total += phi.T @ phi
        return total / self._tasks[-1].stop

    def _blocks(self, cut: slice, dtype: str, size: int = 0) -> Iterator[tuple[slice, Any]]:
        device, size = self._device, size or self._block_rows
        left, far, right = (device.cast(each, dtype) for each in (*self._rows[cut], self._right))
        buffer = device.zeros(min(size, len(left)), right.shape[1], dtype=dtype)
        for rows in blocks(len(left), size):
            block = device.xp.matmul(left[rows], right, out=buffer[: rows.stop - rows.start])
            if self._far:
                block[:, self._far] = far[rows]
            yield rows, self._kernel.finish(block, device.exp)

    def _total(self, terms: Callable[[slice], Iterator[Any]]) -> Floats:
        def task(cut: slice) -> Floats:
            total = self._device.zeros(self._right.shape[1], dtype="float64")
            with np.errstate(over="ignore", invalid="ignore"):  # The solver checks float32's sums.
                for term in terms(cut):
                    total += term
            return self._device.get(total)

        return np.sum(self._each(task), axis=0)

    def _each(self, task: Callable[[slice], Floats]) -> list[Floats]:
        if self._libraries is None:
            return [task(cut) for cut in self._tasks]
        # A pass is too short to send to a cluster, and a block too small for BLAS to split again.
        with parallel_config(backend="threading"), self._libraries.limit(limits=1, user_api="blas"):
            return list(parallel_map(task, [(cut,) for cut in self._tasks], n_jobs=self._n_jobs))
