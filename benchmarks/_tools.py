"""Timing shared by the benchmarks."""

import resource
import sys
import time


def cpu_seconds(function, repeats=1):
    """Return the result of `function()` and its least CPU time, summed over threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return result, min(times)


def wall_seconds(function, repeats=1):
    """Return the result of `function()` and its least elapsed time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_gigabytes():
    """Return the most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
