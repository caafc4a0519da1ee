"""What k-NN loses by its approximate search in a long table.

Both searches get 150,000 synthetic reference rows in 20 columns. The exact one is scored for
10,000 of them only, which is enough to place a threshold.
"""

import numpy as np

from wasserlab import KnnLPE
from wasserlab.anomaly.search import VectorSearch

ROWS, COLUMNS, NEW, LEVEL = 150_000, 20, 2000, 0.01
rng = np.random.default_rng(0)
WAVES = rng.normal(size=(4, COLUMNS))


def gaussian(n, signal=False):
    return rng.normal(size=(n, COLUMNS)) + 4 * signal * np.eye(COLUMNS)[0]


def surface(n, signal=False):
    """Rows near a curved surface of four dimensions. Anomalies lie further from it."""
    noise = (0.2 if signal else 0.02) * rng.normal(size=(n, COLUMNS))
    return np.sin(rng.uniform(-1, 1, (n, 4)) @ WAVES) + noise


print(f"Share of new rows with p ≤ {LEVEL}: false alarms, power, and the exact search's power")
for draw in gaussian, surface:
    reference, normal, odd = draw(ROWS), draw(10 * NEW), draw(NEW, signal=True)
    detector = KnnLPE(metric="euclidean", random_state=0).fit(reference)
    alarms, power = (np.mean(detector.p_values(new) <= LEVEL) for new in (normal, odd))
    exact = VectorSearch(reference)
    own = exact.query(reference[:10_000], 31).distances[:, -1]  # The first is the row itself.
    found = exact.query(odd, 30).distances[:, -1] > np.quantile(own, 1 - LEVEL)
    print(f"{draw.__name__:9} {alarms:6.2%} {power:6.1%} {found.mean():6.1%}", flush=True)
