"""Falkon on a GPU, beside a plain PyTorch Nyström solve and the card's own peak.

    python benchmarks/falkon_gpu.py [LANDMARKS [ROWS]]

Times are elapsed seconds from NumPy arrays on the host to a fitted model. The data are synthetic.
"""

import sys
from functools import partial

import numpy as np
import torch
from _tools import wall_seconds

from wasserlab.ratios import FalkonRegressor
from wasserlab.ratios.solvers.device import named_device
from wasserlab.ratios.solvers.kernel_matrix import KernelMatrix, RowKernel

COLUMNS, GAMMA, RIDGE, UNSEEN = 28, 0.02, 1e-6, 100_000
SMALL_CARD = 4 * 10**9  # In these bytes not all rows fit, and the rest are streamed.


def problem(n):
    """Return rows, noisy targets, and unseen rows with their true values."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n + UNSEEN, COLUMNS))
    truth = np.sin(x[:, 0] + x[:, 1]) + x[:, 2] * x[:, 3] / 2
    return x[:n], truth[:n] + rng.normal(0, 0.3, n), x[n:], truth[n:]


def plain_nystrom(x, y, centres, dtype):
    """Form the normal equations in blocks of rows, solve them, and return the predictor."""
    x, y, centres = (torch.asarray(each, device="cuda").to(dtype) for each in (x, y, centres))

    def kernel(rows):
        return torch.cdist(rows, centres).square_().mul_(-GAMMA).exp_()

    system, right = RIDGE * len(x) * kernel(centres), torch.zeros_like(centres[:, 0])
    for rows, targets in zip(x.split(2**15), y.split(2**15), strict=True):
        block = kernel(rows)
        system.addmm_(block.T, block)
        right.addmv_(block.T, targets)
    alpha = torch.linalg.solve(system, right)
    torch.cuda.synchronize()
    return lambda new: (kernel(torch.asarray(new, device="cuda").to(dtype)) @ alpha).cpu().numpy()


def on_card(function):
    """Return the least elapsed time of work that the card does by itself."""
    return wall_seconds(lambda: (function(), torch.cuda.synchronize()), 5)[1]


def peaks(size=8192):
    """Print the card's rates for a large copy and for large matrix products."""
    source = torch.rand(2**29, device="cuda")
    print(f"{torch.cuda.get_device_name()}: a copy moves", end=" ")
    print(f"{2 * source.nbytes / on_card(source.clone) / 1e12:.2f} TB/s")
    for dtype in (torch.float32, torch.float64):
        a = torch.rand(size, size, device="cuda", dtype=dtype)
        print(f"{dtype}: {2 * size**3 / on_card(lambda a=a: a @ a) / 1e12:.0f} TFLOP/s")


def iteration(x, centres):
    """Print the rates of one iteration, which writes or reads each kernel entry five times."""
    matrix = KernelMatrix(RowKernel("gaussian", GAMMA), x, centres, named_device("cuda"), 1)
    weights, alpha = matrix.keep(np.ones(len(x))), np.ones(len(centres))
    for dtype in ("float64", "float32"):
        _, seconds = wall_seconds(partial(matrix.gradient, alpha, weights, None, dtype), 2)
        tera = len(x) * len(centres) / seconds / 1e12
        moved, computed = 5 * np.dtype(dtype).itemsize * tera, 2 * (COLUMNS + 4) * tera
        print(f"An iteration in {dtype}: {seconds:.2f} s, {moved:.2f} TB/s, {computed:.1f} TFLOP/s")


def main(landmarks=None, n=10_000_000):
    peaks()
    x, y, unseen, truth = problem(n)

    def error(predict):
        return f"error {np.sqrt(np.mean((predict(unseen) - truth) ** 2)):.4f}"

    def falkon(name, dtype):
        model = FalkonRegressor(gamma=GAMMA, ridge=RIDGE, dtype=dtype, device="cuda")
        model.set_params(random_state=0).fit(x[:5000], y[:5000])  # Load the libraries.
        torch.cuda.reset_peak_memory_stats()
        taken = torch.cuda.memory_allocated()
        _, seconds = wall_seconds(lambda: model.set_params(landmarks=landmarks).fit(x, y))
        memory = (torch.cuda.max_memory_allocated() - taken) / 1e9
        _, predicting = wall_seconds(lambda: model.predict(x))
        print(
            f"{name}, {model.dtype_}: {seconds:.1f} s, {model.n_iter_} iterations, {memory:.1f} GB, "
            f"{error(model.predict)}; {predicting:.1f} s to predict all rows"
        )
        return model.landmarks_

    falkon("Falkon", "float32")
    centres = falkon("Falkon", "float64")
    for dtype in (torch.float64, torch.float32):
        predict, seconds = wall_seconds(partial(plain_nystrom, x, y, centres, dtype))
        print(f"Plain Nyström, {dtype}: {seconds:.1f} s, {error(predict)}")
    iteration(x, centres)

    torch.cuda.empty_cache()
    ballast = torch.empty(
        torch.cuda.mem_get_info()[0] - SMALL_CARD, dtype=torch.int8, device="cuda"
    )
    falkon(f"Falkon with {SMALL_CARD / 1e9:g} GB free", "float64")
    del ballast


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
