"""Time and memory of `wasserlab scan` on a folder of synthetic FCS files of 30,000 cells.

Each scan runs as its own process, from reading to the written report.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import flowio
import numpy as np

from wasserlab.datasets import synthetic_cohort

CELLS = 30_000


def write_folder(folder, patients, ragged):
    folder.mkdir()
    for i in range(patients):
        cells = CELLS - ragged * i
        patient = synthetic_cohort(1, int(i % 8 == 0), cells=cells, random_state=i).clouds
        with (folder / f"{i:04}.fcs").open("wb") as file:
            intensities = 150 * np.sinh(patient.all_points)
            flowio.create_fcs(file, intensities.ravel().tolist(), list(patient.columns))


def measure(folder):
    flags = ["--arcsinh", "150", "--standardize", "--quiet", "--out", f"{folder}-out"]
    start = time.perf_counter()
    command = [sys.executable, "-m", "wasserlab", "scan", folder, *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    unit = 1 if sys.platform == "darwin" else 1024
    return (
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * unit / 1e9,
    )


if __name__ == "__main__":
    print("files  cells a file      elapsed s   CPU s  peak GB")
    for patients, ragged in ((36, False), (359, False), (359, True)):
        with tempfile.TemporaryDirectory() as scratch:
            write_folder(Path(scratch) / "cohort", patients, ragged)
            elapsed, cpu, peak = measure(Path(scratch) / "cohort")
        cells = f"{CELLS - patients + 1:,} to {CELLS:,}" if ragged else f"{CELLS:,}"
        print(f"{patients:5}  {cells:17} {elapsed:9.0f} {cpu:7.0f} {peak:8.2f}", flush=True)
