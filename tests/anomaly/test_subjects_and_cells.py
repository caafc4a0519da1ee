import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from wasserlab import Clouds, KnnLPE, OneClassMeasureSVM
from wasserlab.anomaly import OddCells
from wasserlab.anomaly.density import _kth_distance
from wasserlab.anomaly.excess import excess_cells
from wasserlab.datasets import synthetic_cohort

RNG = np.random.default_rng(0)
WHO = np.repeat(np.arange(9), [1, 2, 3] * 3)
ROWS = RNG.normal(size=(9, 3))[WHO] + RNG.normal(0, 0.01, (len(WHO), 3))


def test_a_subjects_rows_are_not_its_neighbours_and_count_as_one_reference():
    detector = KnnLPE(2, metric="euclidean").fit(ROWS, subjects=WHO)
    held_out = np.sort(np.where(WHO[:, None] == WHO, np.inf, cdist(ROWS, ROWS)))[:, 1]
    np.testing.assert_allclose(detector.anomaly_scores_, held_out)
    new = np.vstack([RNG.normal(size=(5, 3)), [50, 50, 50]])
    higher = held_out >= np.sort(cdist(new, ROWS))[:, [1]]
    expected = (1 + higher @ (1 / np.bincount(WHO)[WHO])) / 10
    np.testing.assert_allclose(detector.p_values(new), expected, atol=1e-6)
    assert detector.cautions_ == ()


@pytest.mark.parametrize("landmarks", [None, 12])
def test_an_odd_subject_cannot_vouch_for_itself_in_the_svm(landmarks):
    rows = ROWS + 6 * (WHO == 8)[:, None]
    svm = OneClassMeasureSVM(
        metric="euclidean", gamma=0.2, nu=0.5, landmarks=landmarks, random_state=0
    )
    assert set(WHO[svm.fit(rows, subjects=WHO).anomaly_scores_.argsort()[-3:]]) == {8}


@pytest.fixture(scope="module")
def cohort():
    healthy = synthetic_cohort(27, 0, cells=1000, random_state=1).clouds
    return OddCells(random_state=0).fit(healthy[:20]), healthy[20:]


def test_the_median_healthy_sample_has_under_one_percent_marked(cohort):
    marker, others = cohort
    assert np.median([marker.mark(sample).share for sample in others]) < 0.01


@pytest.mark.parametrize(
    ("share", "centre", "words"),
    [
        *((share, [2, -1, -2.5, 1, -1, 1, 0], "CD45 low") for share in (0.02, 0.05, 0.2)),
        (0.4, [0.1, -0.9, -0.5, -0.9, 0.6, -1.1, 2.4], "CD34 high"),  # The healthy have blasts too.
    ],
)
def test_a_new_or_grown_population_is_marked_and_named(cohort, share, centre, words):
    marker, others = cohort
    planted, found = np.arange(1000) < 1000 * share, []
    for host in others[:3]:  # Healthy people differ, and some have marked cells of their own.
        points = host.points.copy()
        points[planted] = np.random.default_rng(0).normal(centre, 0.3, (planted.sum(), 7))
        found.append(marker.mark(points))
    cells = sorted(found, key=lambda each: each.share)[1]
    assert roc_auc_score(planted, cells.scores) >= 0.95
    assert cells.share == pytest.approx(share, rel=0.25) and words in str(cells)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.poisson(3, size),
        lambda rng, size: rng.lognormal(0, 0.5, size) * (rng.random(size) < 0.22),
    ],
    ids=["counts", "mostly zeros"],
)
def test_equal_values_neither_hide_a_population_nor_invent_one(draw):
    rng = np.random.default_rng(1)
    healthy, ill = draw(rng, (2, 8, 1000, 3)).astype(float)
    ill[:, :50, 1] += 12
    healthy, ill = (Clouds(each, columns=["a", "b", "c"]) for each in (healthy, ill))
    fewer, more = excess_cells([healthy, ill], [None, None], [None, None], seed=0)
    one = OddCells(random_state=0).fit(healthy).mark(ill[0])
    assert fewer.cells.share < 0.005 and one.marked[:50].mean() > 0.9
    for cells in (more.cells, one):
        assert cells.in_brief.endswith("cells, b high") and abs(cells.share - 0.05) < 0.01


@pytest.mark.parametrize(("centre", "width"), [(-999, 0), (-20, 0.5)])
def test_an_isolated_hundredth_of_everyones_cells_hides_no_population(centre, width):
    rng = np.random.default_rng(2)
    cells = rng.normal(size=(2, 10, 2000, 4))
    isolated = rng.random(cells.shape[:3]) < 0.01
    cells[isolated, 0] = rng.normal(centre, width, isolated.sum())
    cells[1, :, :100, 1] = rng.normal(4.5, 0.5, (10, 100))
    healthy, ill = (Clouds(each, columns=list("abcd")) for each in cells)
    _, more = excess_cells([healthy, ill], [None, None], [None, None], seed=0)
    one = OddCells(random_state=0).fit(healthy).mark(ill[0])
    assert one.marked[:100].mean() > 0.9 and one.in_brief.endswith("cells, b high")
    assert more.cells.share == pytest.approx(0.05, abs=0.005)


def test_small_parts_of_a_normal_tube_get_no_invented_population():
    tube = synthetic_cohort(1, 0, cells=22_000, random_state=2).clouds.all_points
    tube = np.random.default_rng(0).permutation(tube)
    marker = OddCells(random_state=0).fit(list(tube[:16_000].reshape(8, 2000, -1)))
    shares = [marker.mark(part).share for part in tube[16_000:].reshape(20, 300, -1)]
    assert np.mean(np.greater(shares, 0.003)) <= 0.25 and max(shares) < 0.02


def test_the_words_name_the_columns_that_no_normal_population_shares():
    rng = np.random.default_rng(0)
    large, small, blasts = [0, 0, 0], [-8, -8, 0], [-8, -8, -2]

    def tube(*centres):
        return np.vstack([rng.normal(centre, 0.3, (100, 3)) for centre in centres])

    normal = Clouds([tube(*[large] * 9, small) for _ in range(6)], columns=["SS", "CD15", "CD45"])
    # Blasts are furthest from the typical cell in SS and CD15, but so are the small normal cells.
    normal = normal.with_points(normal.all_points + rng.normal(0, [0, 0, 0.6], (6000, 3)))
    patient = tube(*[large] * 6, small, *[blasts] * 3) + rng.normal(0, [0, 0, 0.6], (1000, 3))
    cells = OddCells(random_state=0).fit(normal).mark(patient)
    assert np.abs(cells.shifts).argmin() == 2 and "CD45 low" in str(cells)


@given(st.integers(1, 300), st.integers(0, 299), st.integers(0, 3))
def test_the_kth_distance_is_that_of_a_full_sort_with_or_without_ties(n, place, digits):
    cells, others = np.split(np.random.default_rng(n).normal(size=(n + 40, 2)).round(digits), [40])
    expected = np.sort(cdist(cells, others, "sqeuclidean"))[:, place % n]
    np.testing.assert_allclose(
        _kth_distance(cells, others, place % n + 1) ** 2, expected, atol=1e-5
    )
