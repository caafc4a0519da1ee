"""CPU time and peak memory of every command, at a usual size and at ten times it along each axis.

    python benchmarks/commands.py [JOB ...]
    python benchmarks/commands.py small [SOURCE]

Each run is a process of its own on one core, from the imports to the written report, on synthetic
or simulated data. The yardstick is the CPU time to import pandas, scikit-learn and HoloViews. The
jobs `long-table`, `million-rows` and `study` have one large size, and run only if they are named.

`small` times jobs in which starting is most of the work, beside the libraries' own start. Given the
`src` folder of another version, it runs that in turn. Each figure is the least of five runs.
"""

import os
import subprocess
import sys
from array import array
from pathlib import Path
from tempfile import TemporaryDirectory

import flowio
import numpy as np
import pandas as pd
import psutil

from wasserlab.datasets import dijets, synthetic_cohort

YARDSTICK = ["-c", "import pandas, sklearn.neighbors, holoviews"]
# What every command must load, with garbage collection as the command sets it.
FLOOR = (
    "import gc; gc.disable(); import pandas, sklearn.base, holoviews.plotting.bokeh; gc.freeze()"
)
ONE_CORE = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def table(path, rows, columns, shift=0.0, **more):
    """Write Gaussian rows, seeded by the file's name, with the first column shifted."""
    values = np.random.default_rng(list(path.name.encode())).normal(size=(rows, columns))
    values[:, 0] += shift
    pd.DataFrame(values, copy=False).add_prefix("c").assign(**more).to_parquet(path)
    return path


def cohort(folder, sizes, columns):
    """Write an FCS file for each synthetic patient. Further panels of seven give more columns."""
    folder.mkdir()
    for i, size in enumerate(sizes):
        panels = [
            synthetic_cohort(1, int(i % 8 == 0), cells=size, random_state=i + 1000 * j).clouds
            for j in range(columns // 7)
        ]
        names = [
            f"{name}-{j}" if j else name for j, one in enumerate(panels) for name in one.columns
        ]
        values = np.float32(150 * np.sinh(np.hstack([one.all_points for one in panels])))
        with (folder / f"{i:04}.fcs").open("wb") as file:
            flowio.create_fcs(file, array("f", values.tobytes()), names)
    return folder


def scan_rows(folder, rows, columns):
    return ["scan", table(folder / "rows.parquet", rows, columns), "--rows"]


def scan_files(folder, clouds, points, columns):
    sizes = np.linspace(0.9 * points, 1.1 * points, clouds).astype(int).tolist()
    return ["scan", cohort(folder / "files", sizes, columns)]


def scan_clouds(folder, clouds, points, columns):
    ids = np.repeat(np.arange(clouds), points)
    return ["scan", table(folder / "clouds.parquet", len(ids), columns, id=ids), "--id", "id"]


def scan_study(folder, clouds, points, columns):
    files, number = cohort(folder / "files", [points] * clouds, columns), np.arange(clouds)
    sheet = {"name": [f"{i:04}" for i in number], "person": number // 6, "batch": number // 60}
    pd.DataFrame(sheet).to_csv(folder / "sheet.csv", index=False)
    design = ["--samples", folder / "sheet.csv", "--subject", "person", "--batch", "batch"]
    reading = ["--arcsinh", "150", "--standardize", "--cut", "FS>-400", "--cut", "SS<600"]
    return ["scan", files, *design, *reading]


def compare_rows(folder, rows, columns):
    data = table(folder / "data.parquet", rows // 10, columns, shift=0.1)
    return ["compare", table(folder / "reference.parquet", rows, columns), data]


def compare_clouds(folder, clouds, points, columns):
    ids = np.repeat(np.arange(clouds), points)
    reference = table(folder / "reference.parquet", len(ids), columns, id=ids)
    data = table(folder / "data.parquet", len(ids), columns, shift=0.1, id=ids + clouds)
    return ["compare", reference, data, "--id", "id"]


def monitor(folder, rows, columns, runs):
    shifts = [0.0] * (runs - 1) + [0.3]
    each = [table(folder / f"run{i}.parquet", rows // 20, columns, s) for i, s in enumerate(shifts)]
    return ["monitor", table(folder / "reference.parquet", rows, columns), *each]


def topics(folder, rows):
    events = dijets()[["m1", "m2", "pt1", "pt2"]].sample(rows, replace=True, random_state=0)
    events *= np.random.default_rng(0).lognormal(0, 0.02, events.shape)  # No two may be copies.
    events.to_parquet(path := folder / "dijets.parquet", index=False)
    return ["topics", path, "--columns", "m1", "m2", "--kinematics", "pt1", "pt2"]


def reweight(folder, rows, columns):
    target = table(folder / "target.parquet", rows, columns, shift=0.3)
    return ["reweight", table(folder / "source.parquet", rows, columns), target]


JOBS = {
    "scan-rows": (scan_rows, {"rows": 10_000, "columns": 8}),
    "scan-files": (scan_files, {"clouds": 20, "points": 3000, "columns": 7}),
    "compare-rows": (compare_rows, {"rows": 20_000, "columns": 6}),
    "compare-clouds": (compare_clouds, {"clouds": 40, "points": 500, "columns": 4}),
    "monitor": (monitor, {"rows": 20_000, "columns": 6, "runs": 5}),
    "topics": (topics, {"rows": 24_000}),
    "reweight": (reweight, {"rows": 3000, "columns": 4}),
}
LARGE_JOBS = {
    "long-table": (scan_rows, {"rows": 150_000, "columns": 20}),
    "study": (scan_study, {"clouds": 359, "points": 30_000, "columns": 7}),
    "million-rows": (scan_rows, {"rows": 1_000_000, "columns": 20}),
}
SMALL_JOBS = {
    "scan": (scan_clouds, {"clouds": 20, "points": 30, "columns": 2}),
    "compare": (compare_rows, {"rows": 500, "columns": 2}),
    "topics": (topics, {"rows": 2000}),
    "reweight": (reweight, {"rows": 500, "columns": 2}),
    "scan --rows": (scan_rows, {"rows": 2000, "columns": 8}),
}


def measure(arguments, **environment):
    """Return a Python process's CPU seconds, peak gigabytes, and CPU seconds until it first prints."""
    command, environment = [sys.executable, *arguments], os.environ | ONE_CORE | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
        child.stdout.readline()
        first = sum(psutil.Process(child.pid).cpu_times()[:2])
        child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9, first


def run(write, sizes, **environment):
    with TemporaryDirectory() as folder:
        arguments = write(Path(folder), **sizes)
        flags = ["--out", Path(folder) / "out", "--jobs", "1", "--quiet"]
        return measure(["-m", "wasserlab", *arguments, *flags], **environment)


def in_words(sizes):
    return ", ".join(f"{n:,} {axis}" for axis, n in sizes.items())


def small(*others):
    sources = [os.environ.get("PYTHONPATH", ""), *others]
    floor = min(measure(["-c", FLOOR])[0] for _ in range(5))
    print(f"The libraries alone take {floor:.1f} CPU seconds.\n")
    heads = ["Job", "Size", "To the verdict", "In all", *(f"Ratio to {each}" for each in others)]
    print("|", " | ".join(heads), "|\n|---|---|" + "--:|" * (len(heads) - 2))
    for name, (write, sizes) in SMALL_JOBS.items():
        runs = [[run(write, sizes, PYTHONPATH=each) for each in sources] for _ in range(5)]
        (seconds, _, verdict), *theirs = np.min(runs, axis=0)
        ratios = "".join(f" {seconds / each[0]:.2f} |" for each in theirs)
        print(
            f"| `{name}` | {in_words(sizes)} | {verdict:.1f} | {seconds:.1f} |{ratios}", flush=True
        )


def main():
    if sys.argv[1:2] == ["small"]:
        return small(*sys.argv[2:])
    if unknown := set(sys.argv[1:]) - {*JOBS, *LARGE_JOBS}:
        raise SystemExit(f"No job {min(unknown)}; choose from {', '.join(JOBS | LARGE_JOBS)}")
    yardstick = min(measure(YARDSTICK)[0] for _ in range(3))
    print(f"The yardstick is {yardstick:.2f} CPU seconds.\n")
    print("| Job | Size | CPU seconds | Yardsticks | Peak memory |\n|---|---|--:|--:|--:|")
    for name in sys.argv[1:] or JOBS:
        write, usual = (JOBS | LARGE_JOBS)[name]
        cases = [(f"`{name}`", usual, usual)]
        if name in JOBS:
            run(write, usual)  # The first run after an installation also compiles.
            cases += [("", {axis: 10 * n}, usual | {axis: 10 * n}) for axis, n in usual.items()]
        for label, shown, sizes in cases:
            seconds, peak, _ = run(write, sizes)
            figures = f"{seconds:.1f} | {seconds / yardstick:.1f} | {peak:.2f} GB"
            print(f"| {label} | {in_words(shown)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
