"""A synthetic mass peak with a generator's signed weights, for the tests of the commands."""

import numpy as np
import pandas as pd


def simulation(n, seed, scale=1.0):
    rng = np.random.default_rng(seed)
    m = scale * rng.lognormal(4.5, 0.1, n)
    return pd.DataFrame({"m": m, "gen": np.where(rng.random(n) < 0.15, -300.0, 300.0)})
