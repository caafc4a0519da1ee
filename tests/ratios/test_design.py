"""Toys that respect subjects and batches."""

from math import comb

import numpy as np
import pytest
from false_alarms import assert_calibrated, most_alarms
from hypothesis import given
from hypothesis import strategies as st

from wasserlab import two_sample_test
from wasserlab.ratios.two_sample.design import Design

QUICK = {"toys": 39, "landmarks": 12, "gamma": 0.3, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore:The reference is too small")


@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(0, 2), st.booleans()), max_size=8),
    st.integers(0, 9),
)
def test_a_toy_keeps_subjects_whole_and_each_batchs_number_of_data_subjects(people, seed):
    people = sorted([(1, 0, False), (2, 0, True), *people], key=lambda person: person[2])
    tubes, batch, in_data = map(np.array, zip(*people, strict=True))
    who, n = np.repeat(np.arange(len(people)), tubes), tubes[~in_data].sum()
    design = Design.of((n, len(who) - n), (who[:n], who[n:]), (batch[who][:n], batch[who][n:]))
    drawn = np.bincount(
        who[design.draw(np.random.default_rng(seed)).removed], minlength=len(people)
    )
    assert ((drawn == 0) | (drawn == tubes)).all()
    assert np.bincount(batch, drawn > 0).tolist() == np.bincount(batch, in_data).tolist()
    splits = np.prod([comb(np.sum(batch == b), in_data[batch == b].sum()) for b in set(batch)])
    assert design.log_splits == pytest.approx(np.log(splits))


def with_shared_offsets(rng, groups, name=None):
    """Rows that share a label share a random offset, and nothing else tells the samples apart."""
    offsets = rng.normal(size=(24, 2))
    samples = [rng.normal(0, 0.4, (len(labels), 2)) + offsets[labels] for labels in groups]
    told = {f"reference_{name}": groups[0], f"data_{name}": groups[1]} if name else {}
    return two_sample_test(*samples, random_state=rng, **QUICK, **told).p_value


def with_more_replicates(rng, paired, shift=0):
    """Each person of the second group is measured five times."""
    once, often = np.arange(14), np.arange(14).repeat(5) + 14 * (not paired)
    people = rng.normal(size=(28, 2))
    samples = [people[who] + rng.normal(0, 0.2, (len(who), 2)) for who in (once, often)]
    told = {"reference_subjects": once, "data_subjects": often, "random_state": rng}
    result = two_sample_test(samples[0], samples[1] + shift, **told, **QUICK)
    assert len(result.log_ratio) == 70 and "56 rows or clouds" in str(result.notes)
    return result.p_value


GROUPS = {
    "subjects": (np.arange(12).repeat(6), np.arange(12, 24).repeat(6)),
    "batches": (np.repeat([0, 1], [45, 15]), np.repeat([0, 1], [15, 45])),
}


def test_declared_subjects_and_batches_raise_no_false_alarms():
    rng = np.random.default_rng(0)
    p = [[with_shared_offsets(rng, GROUPS[name], name) for _ in range(20)] for name in GROUPS]
    p += [[with_more_replicates(rng, paired) for _ in range(20)] for paired in (False, True)]
    assert np.less_equal(p, 0.05).sum(axis=1).max() <= most_alarms(20)
    assert_calibrated(p)


def test_undeclared_offsets_raise_alarms_and_replicates_hide_no_difference():
    rng = np.random.default_rng(0)
    for groups in GROUPS.values():
        assert np.median([with_shared_offsets(rng, groups) for _ in range(5)]) <= 0.05
    assert all(with_more_replicates(rng, paired, shift=2) <= 0.05 for paired in (False, True))


def test_pairs_in_reversed_batches_swap_and_keep_each_batchs_number_of_data():
    who, day = np.arange(6), np.arange(6) % 2
    design = Design.of((6, 6), (who, who), (day, 1 - day))
    assert design.log_splits == pytest.approx(np.log(20))
    drawn = {tuple(design.draw(np.random.default_rng(seed)).removed) for seed in range(200)}
    assert len(drawn) == 20
    for rows in map(np.array, drawn):
        assert sorted(rows % 6) == list(who) and np.r_[day, 1 - day][rows].sum() == 3


def test_pairing_finds_a_change_within_people_and_bounds_z():
    rng = np.random.default_rng(0)
    before, who = rng.normal(size=(14, 2)), np.arange(14)
    options = {"toys": 99, "random_state": 0, "n_jobs": 1}
    paired = two_sample_test(
        before, before + 0.2, reference_subjects=who, data_subjects=who, **options
    )
    assert paired.p_value <= 0.02 < 0.5 < two_sample_test(before, before + 0.2, **options).p_value
    assert paired.largest_z == pytest.approx(3.84, abs=0.01)  # One of 2¹⁴ splits.


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"reference_batches": "aaaa", "data_batches": "bbbb"}, "batch and group coincide"),
        (
            {"reference_subjects": "aabb", "data_subjects": "cdef"}
            | {"reference_batches": "xyxy", "data_batches": "xxyy"},
            "no subject can swap",
        ),
        ({"reference_subjects": "abcd"}, "give both"),
        ({"reference_subjects": "abc", "data_subjects": "efgh"}, "one label for each of the 4"),
        (
            {"reference_subjects": "abcd", "data_subjects": ["e", None, "g", "h"]},
            "no label for item 1",
        ),
    ],
)
def test_unusable_designs_are_refused(labels, cause):
    with pytest.raises(ValueError, match=cause):
        two_sample_test(np.arange(4), np.arange(4) + 0.5, **{k: list(v) for k, v in labels.items()})
