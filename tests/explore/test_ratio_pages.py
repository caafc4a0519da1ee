"""Each preset of the Two-sample and Negative weights pages shows what its answer says."""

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
        ("Is a bump a discovery?", -2, 1.5),
        ("Can ten events be noticed?", 2, 4),
        ("Will a wide kernel find it?", 0, 3),
        ("What if the scale is wrong?", 3, 15),
        ("What if the test is told?", -2, 1.5),
    ],
)
def test_two_sample_presets(preset, low, high):
    z = re.search(r"Z = (-?\d+\.\d)", frames("two-sample", preset)[-1].reading)[1]
    assert low < float(z) < high


def test_noise_columns_blind_the_kernel_and_the_views_still_name_the_peak():
    page = explorer("two-sample")
    page.use_preset("Do useless columns do harm?")
    first = next(page.compute(page.state()))
    alone, combined = map(float, re.findall(r"Z = (-?\d+\.\d)", first.reading))
    shade, *_ = first.figures["data"]()
    assert alone < 2 and combined > 3.5 and 0.1 < shade["x0"] < 0.2 < shade["x1"] < 0.3


def test_a_peak_survives_a_declared_scale_error_and_an_understated_one_is_named():
    peak = frames("two-sample", shift=-0.1, uncertainty=0.1, toys=100)[-1]
    assert "Evidence" in peak.reading
    last = frames("two-sample", fraction=0, shift=0.3, uncertainty=0.05, toys=100)[-1]
    assert any("pull 'scale'" in text for text in last.cautions)


@pytest.mark.filterwarnings("ignore:.*reference is too small")
def test_a_small_reference_is_noted_on_the_page():
    assert "reference is too small" in " ".join(
        frames("two-sample", reference=4000, toys=100)[-1].notes
    )


def test_the_verdict_comes_with_its_p_value_and_with_the_figure_of_its_toys():
    first, last = frames("two-sample", gamma=2, landmarks=5)
    assert "Z =" not in first.reading and "null" not in first.figures
    assert re.search(r"p [=≤] 0\.\d+ from 400 toys", last.reading) and "null" in last.figures


@pytest.mark.parametrize("signal", ["bulk", "tail"])
def test_the_axes_make_room_for_the_largest_signal(signal):
    figures = frames("two-sample", signal=signal, fraction=0.1)[0].figures
    for name in ("evidence", "ratio"):
        drawn = figures[name]().traverse(lambda layer: layer.range(1)[1], ["Curve"])[0]
        assert drawn <= figures[name].keywords["ylim"][1]


def test_the_axis_of_the_toys_stays_still_while_they_and_the_data_move():
    def limits(**settings):
        figure = frames("two-sample", toys=100, **settings)[-1].figures["null"]()
        return figure.opts.get(backend="bokeh").kwargs["xlim"]

    assert limits() == limits(fraction=0) == limits(gamma=2) == (0, 80)
    assert limits(fraction=0.1) == (0, 320)


def test_revert_finds_the_negative_core_and_has_its_own_formula():
    last = frames("negative-weights", method="revert")[-1]
    _, true, learned, *_ = last.figures["ratio"].args
    assert learned["signed"][0] == pytest.approx(true[0], abs=0.4) and "REVERT" in last.notes[0]
    formulas = {
        explorer("negative-weights", method=m).describe()["formula"] for m in ("revert", "mixture")
    }
    assert len(formulas) == 2


def test_the_sentence_counts_the_negative_events_that_there_are():
    reading = frames("negative-weights", fraction=0.2, sampling="accept-reject")[-1].reading
    assert " 0.0% are negative" in reading


@pytest.mark.parametrize(
    ("preset", "low", "high"),
    [
        (None, 3, 99),
        ("What if no weight is negative?", 0.99, 1.01),
        ("What if the sum stays positive?", 0.5, 2),
        ("Just drop the signs?", 8, 99),
    ],
)
def test_how_many_times_worse_the_plain_classifier_is(preset, low, high):
    reading = frames("negative-weights", preset)[-1].reading
    signed, plain = map(float, re.search(r"signed (\d\.\d\d), plain (\d\.\d\d)", reading).groups())
    assert signed < 0.15 and low < plain / signed < high
