"""Each preset of the Two-sample and Negative weights pages shows what its name promises."""

import re

import pytest

from wasserlab.explore import explorer


def frames(slug, preset=None, **settings):
    page = explorer(slug, **settings)
    if preset:
        page.use_preset(preset)
    return list(page.compute(page.state()))


@pytest.mark.parametrize(
    ("preset", "low", "high"),
    [
        (None, 4, 9),
        ("No signal, yet a bump", -2, 1.5),
        ("Ten events in the tail", 2, 4),
        ("Too wide to see the peak", 0, 3),
    ],
)
def test_two_sample_presets(preset, low, high):
    z = re.search(r"Z = (-?\d+\.\d)", frames("two-sample", preset)[-1].reading)[1]
    assert low < float(z) < high


def test_toys_fill_in_once_and_serve_every_signal_fraction():
    first = frames("two-sample", gamma=2, landmarks=5)
    assert [frame.progress[1] for frame in first[:-1]] == [0, 0.25, 0.5, 0.75]
    (second,) = frames("two-sample", gamma=2, landmarks=5, fraction=0.1)
    assert second.progress is None and set(second.figures) == {"data", "ratio", "null", "evidence"}


@pytest.mark.parametrize(
    ("preset", "low", "high"),
    [
        (None, 3, 99),
        ("No negative weights", 0.99, 1.01),
        ("Negative weights, positive sum", 0.5, 2),
        ("Just drop the signs?", 8, 99),
    ],
)
def test_how_many_times_worse_the_plain_classifier_is(preset, low, high):
    reading = frames("negative-weights", preset)[-1].reading
    signed, plain = map(float, re.search(r"signed (\d\.\d\d), plain (\d\.\d\d)", reading).groups())
    assert signed < 0.15 and low < plain / signed < high
