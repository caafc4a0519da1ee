"""The exponential of many numbers, which is most of the work of a Gaussian kernel.

NumPy's is several times slower on processors without AVX-512. Here eˣ = 2ᵏ·2ᶠ with k whole and
|f| ≤ ½. The first factor is written straight into a number's exponent bits, and the second is a
Taylor series, so the compiler can work on several numbers at once.
"""

from __future__ import annotations

from math import factorial, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled import compiled


@compiled(inline="always")
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def _exponential(real: Any, whole: Any, degree: int) -> Any:
    bias, mantissa = np.finfo(real).maxexp - 1, np.finfo(real).nmant
    series = tuple(real(log(2) ** i / factorial(i)) for i in range(degree, -1, -1))
    even, odd = series[::2], series[1::2]  # The processor sums the two halves at the same time.

    @compiled(fastmath={"contract"})
    def exponential(values: NDArray[Any]) -> None:
        for i in range(len(values)):
            power = min(max(values[i] * real(1 / log(2)), real(-bias)), real(bias))
            k = np.rint(power)
            f = power - k
            total = _horner(even, f * f) + f * _horner(odd, f * f)
            values[i] = total * whole((np.int32(k) + bias) << mantissa).view(real)

    return exponential


_BY_SIZE = {4: _exponential(np.float32, np.int32, 6), 8: _exponential(np.float64, np.int64, 12)}


def exp_in_place(values: NDArray[Any]) -> None:
    """Replace each number of a contiguous float32 or float64 array by its exponential.

    >>> x = np.array([-1e9, 0, 1])
    >>> exp_in_place(x)
    >>> x.round(6)
    array([0.      , 1.      , 2.718282])
    """
    _BY_SIZE[values.itemsize](values.reshape(-1))
