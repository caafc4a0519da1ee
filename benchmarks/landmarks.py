"""Quadrature rate, Nyström errors, and the pruned exact neighbour graph beside all pairs in POT."""

import numpy as np
import ot
from _tools import cpu_seconds

import wasserlab as wl
from wasserlab.datasets import density_sample, top_tagging
from wasserlab.kernels import Nystroem, fourier_features, median_gamma
from wasserlab.kernels.accuracy import best_errors, gram_error, quadrature_errors
from wasserlab.transport import exact_neighbours


def quadrature():
    points, counts = density_sample("Gaussian", 50_000), 2 ** np.arange(3, 10)
    errors = [quadrature_errors(points, k, random_state=0)["cell masses"] for k in counts]
    print(f"quadrature slope, k = 8…512: {np.polyfit(np.log(counts), np.log(errors), 1)[0]:.2f}")


def nystrom(jets):
    distances = wl.sliced_distances(jets, slices=32, random_state=0)
    gamma = median_gamma(distances)
    gram = np.exp(-gamma * distances**2)
    print("Nyström error at 128 landmarks, median of five seeds")
    for method in ("fourier", "uniform", "k-means++", "cholesky", "medoids", "lloyd"):
        transformers = [
            fourier_features(128, gamma=gamma, clouds=True, random_state=seed)
            if method == "fourier"
            else Nystroem(128, method=method, gamma=gamma, random_state=seed)
            for seed in range(5)
        ]
        errors = [gram_error(gram, each.fit_transform(jets)) for each in transformers]
        print(f"  {method:10} {np.median(errors):.2%}", flush=True)
    print(f"  {'best':10} {best_errors(gram, [128])[0]:.2%}")


def graph(jets, rows=12):
    """POT is timed on whole rows of the matrix, which also check the graph, and scaled to all pairs."""
    wl.sliced_distances(jets[:3])
    found, ours = cpu_seconds(lambda: exact_neighbours(jets, 30, n_jobs=1))
    each = list(jets)
    chosen = np.argsort(jets.sizes)[np.linspace(0, len(jets), 2 * rows + 1, dtype=int)[1::2]]

    def pot():
        return [
            [ot.emd2(a.weights, b.weights, ot.dist(a.points, b.points)) for b in each]
            for a in jets[chosen]
        ]

    costs, seconds = cpu_seconds(pot)
    np.testing.assert_allclose(np.sort(costs)[:, 1:31], found.distances[chosen] ** 2, rtol=1e-8)
    peer = seconds / rows * (len(jets) - 1) / 2
    print(
        f"exact 30-neighbour graph: {ours:.0f} s, {found.share_solved:.1%} of pairs solved; "
        f"ot.emd2 on all pairs {peer:.0f} s; {peer / ours:.1f}×"
    )


if __name__ == "__main__":
    quadrature()
    sample = wl.align_jets(top_tagging(1818, 182).clouds)
    nystrom(sample)
    graph(sample)
