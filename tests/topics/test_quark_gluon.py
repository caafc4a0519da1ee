import numpy as np

from wasserlab._remarks import codes
from wasserlab.datasets import quark_gluon
from wasserlab.topics import DijetTopics, quantile_groups


def test_multiplicity_topics_match_the_parton_labels_only_with_rapidity_groups():
    events = quark_gluon()
    pairs = events[["multiplicity1", "multiplicity2"]].to_numpy()
    gluon = events[["gluon1", "gluon2"]].to_numpy()
    model = DijetTopics(restarts=2, warn=False, random_state=0)
    assert "not-identifiable" in codes(model.fit(pairs).cautions_)

    edges = model.fit(pairs, quantile_groups(events[["y1", "y2"]].abs())).edges_
    kinds = np.argsort(edges[:-1] @ model.topics_)
    for topic, jets in zip(model.topics_.T[kinds], (~gluon, gluon), strict=True):
        truth = np.histogram(pairs[jets].clip(edges[0], edges[-1]), edges)[0] / jets.sum()
        assert np.abs(topic - truth).sum() / 2 < 0.06
    assert abs(model.fractions_[kinds[1]] - gluon.mean()) < 0.04
    assert model.cautions_ == ()
