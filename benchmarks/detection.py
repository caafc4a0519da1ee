"""Quality, CPU time and memory of the detectors on the bundled jets, and on ten times as many.

wasserlab simulate qcd --events 100000 --seed 11 --out qcd.npz
wasserlab simulate top --events 10000 --seed 12 --out top.npz
python benchmarks/detection.py [qcd.npz top.npz]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from _tools import cpu_seconds, peak_gigabytes

import wasserlab as wl
from wasserlab.anomaly import evaluate
from wasserlab.datasets import top_tagging
from wasserlab.jets import jet_mass


def measure(files, detector, alignment):
    if files:
        qcd, top = map(wl.read_clouds, files)
        jets = wl.Clouds.concatenate([qcd, top])
        labels = np.arange(len(jets)) >= len(qcd)
    else:
        sample = top_tagging()
        jets, labels = sample.clouds, sample.labels
    if detector is None:
        scores, seconds = cpu_seconds(lambda: jet_mass(jets))
    else:
        jets = wl.align_jets(jets, method=alignment)
        detector.set_params(random_state=0).fit(jets[:300])  # Loads the compiled kernels.
        scores, seconds = cpu_seconds(lambda: detector.fit(jets).anomaly_scores_)
    result = evaluate(scores, labels)
    return (
        f"{len(jets):7,} jets  AUC {result.auc:.4f}  F1 {result.f1:.3f}  "
        f"{seconds:5.1f} s  {peak_gigabytes():.2f} GB"
    )


if __name__ == "__main__":
    large = sys.argv[1:]
    cases = {
        "jet mass": ([], None, None),
        "k-NN": ([], wl.KnnLPE(), "principal"),
        "k-NN, thesis alignment": ([], wl.KnnLPE(), "hardest"),
        "k-NN, approximate": ([], wl.KnnLPE(approximate=True), "principal"),
        "SVM": ([], wl.OneClassMeasureSVM(), "principal"),
    }
    if large:
        cases["k-NN, large"] = large, wl.KnnLPE(), "principal"
        cases["SVM, large"] = large, wl.OneClassMeasureSVM(), "principal"
    # A new process for each case, so that its peak memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, case in cases.items():
            print(f"{name:24}{pool.submit(measure, *case).result()}", flush=True)
