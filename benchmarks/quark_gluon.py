"""Quark and gluon topics of the bundled simulation, against its parton labels."""

import numpy as np
import pandas as pd

from wasserlab.datasets import quark_gluon
from wasserlab.topics import DijetTopics, quantile_groups
from wasserlab.topics.histograms import shape

events = quark_gluon()
gluon = events[["gluon1", "gluon2"]].to_numpy()
rapidity = quantile_groups(events[["y1", "y2"]].abs())


def errors(stem, groups, seed, rows=slice(None)):
    pairs, truth = events[[f"{stem}1", f"{stem}2"]].to_numpy()[rows], gluon[rows]
    model = DijetTopics(warn=False, random_state=seed)
    model.fit(pairs, None if groups is None else groups[rows])
    q, g = np.argsort(model.edges_[:-1] @ model.topics_)  # Gluons radiate more.
    return {
        "quark TV": np.abs(model.topics_[:, q] - shape(pairs[~truth], model.edges_)).sum() / 2,
        "gluon TV": np.abs(model.topics_[:, g] - shape(pairs[truth], model.edges_)).sum() / 2,
        "gluon fraction": model.fractions_[g],
        "its error": abs(model.fractions_[g] - truth.mean()),
        "cautions": len(model.cautions_),
    }


seeds = range(100, 105)
runs = {
    stem.rstrip("_"): [errors(stem, rapidity, seed) for seed in seeds]
    for stem in ("multiplicity", "m", "tau2_", "n95_")
}
runs["multiplicity, no groups"] = [errors("multiplicity", None, seed) for seed in seeds]
runs["multiplicity, resampled events"] = [
    errors(
        "multiplicity", rapidity, s, np.random.default_rng(s).integers(len(gluon), size=len(gluon))
    )
    for s in range(100, 115)
]
print(f"{len(events):,} dijets, gluon fraction {gluon.mean():.3f}; medians over seeds")
print(
    pd.DataFrame({name: pd.DataFrame(r).median() for name, r in runs.items()})
    .T.round(3)
    .to_string()
)
