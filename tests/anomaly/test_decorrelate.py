import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wasserlab.anomaly import Decorrelator

pytestmark = pytest.mark.filterwarnings("error")


def background(n, seed):
    """Scores whose mean and spread both grow with mass, and their true quantiles at that mass."""
    rng = np.random.default_rng(seed)
    mass, noise = 20 + rng.exponential(70, n), rng.normal(size=n)
    return np.sqrt(mass) * (1 + 0.05 * noise), mass, stats.norm.cdf(noise)


def test_it_returns_the_true_conditional_quantile_at_every_mass():
    fitted = Decorrelator().fit(*background(20_000, 0)[:2])
    scores, mass, truth = background(20_000, 1)
    flat = fitted.transform(scores, mass)
    for part in np.array_split(np.argsort(mass), 10):
        assert np.abs(flat - truth)[part].mean() < 0.025
        assert np.mean(flat[part] > 0.8) == pytest.approx(0.2, abs=0.04)


@given(st.integers(0, 10**6), st.floats(1e-6, 1e6), st.floats(-10, 10))
def test_units_order_and_batching_change_nothing(seed, unit, shift):
    scores, mass, _ = background(200, seed)
    new = background(30, seed + 1)[:2]
    fitted = Decorrelator().fit(scores, mass)
    flat = fitted.transform(*new)
    moved = Decorrelator().fit(unit * (scores[::-1] + shift), mass[::-1] / unit)
    assert moved.transform(unit * (new[0] + shift), new[1] / unit) == pytest.approx(flat, abs=1e-6)
    assert fitted.transform(new[0][:1], new[1][:1]) == flat[0]


@given(st.integers(0, 10**6), st.floats(-100, 2000))
def test_at_one_mass_the_order_of_scores_is_kept(seed, mass):
    fitted = Decorrelator().fit(*background(200, seed)[:2])
    flat = fitted.transform(np.linspace(-50, 100, 300), np.full(300, mass))
    assert (np.diff(flat) >= 0).all() and flat[0] >= 0 and flat[-1] <= 1


def test_a_column_of_few_values_ranks_within_each():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=900)
    scores = rng.normal([0, 9, 2], [1, 3, 0.1], (900, 3))[np.arange(900), group]
    flat = Decorrelator().fit_transform(scores, group)
    for own in (group == g for g in range(3)):
        assert flat[own] == pytest.approx(stats.rankdata(scores[own]) / (own.sum() + 1))


def test_equal_scores_stay_equal():
    assert Decorrelator().fit_transform(np.ones(50), np.arange(50)) == pytest.approx(0.5)


def test_placeholders_and_masses_beyond_the_reference_are_named():
    scores, mass, _ = background(1000, 0)
    fitted = Decorrelator().fit(scores, mass)
    assert fitted.cautions(background(1000, 1)[1]) == ()
    assert fitted.cautions(mass - 10)[0].code == "extrapolated"
    assert "99999" in fitted.cautions(np.append(mass, 99999))[0]


@pytest.mark.parametrize(
    ("scores", "mass", "message"),
    [
        (np.arange(30), np.arange(30), "at least 40"),
        (np.arange(50), np.ones(50), "the same for every item"),
        (np.arange(50), np.arange(51), "one number for each"),
        (np.arange(50), np.full(50, np.nan), "mass, row 0"),
    ],
)
def test_bad_input_is_refused(scores, mass, message):
    with pytest.raises(ValueError, match=message):
        Decorrelator().fit(scores, mass)
