import pytest
from course import assert_hint, define

from wasserlab.exercises import check


@pytest.mark.parametrize(
    ("name", "right", "wrong", "hint"),
    [
        ("t_statistic", "2 * ", "", "twice"),
        ("t_statistic", " - 1)", ")", "subtract 1"),
        ("t_statistic", "expected / len", "len(f_data) / len", "expected count"),
        ("t_statistic", "expected / len(f_reference)", "expected", "not N"),
        ("t_statistic", "len(f_reference)", "len(f_data)", "not of data events"),
        ("newton_step", "w / 4", "w", "w/4"),
        ("newton_step", " * len(w)", "", "multiplied by n"),
        ("newton_step", "* K_MM", "* np.eye(len(K_MM))", "not the identity"),
        (
            "toy_p_value",
            "rng.permutation(pool)",
            "rng.choice(pool, len(pool))",
            "without replacement",
        ),
        ("toy_p_value", "rng.permutation(pool)", "pool", "Shuffle afresh"),
        ("toy_p_value", "len(data)", "len(reference)", "as many as the real data"),
        ("toy_p_value", ">=", ">", "ties"),
        ("toy_p_value", "rng.permutation", "np.random.permutation", "given rng"),
        ("toy_p_value", "as_large = 0", "as_large, rng = 0, np.random.default_rng(7)", "given rng"),
        ("toy_p_value", "(1 + as_large) / (1 + toys)", "as_large / toys", "Add 1"),
        ("toy_p_value", "rng.permutation(pool)", "rng.permuted(pool, axis=0)", "whole rows"),
        ("toy_p_value", "np.concatenate([reference, data])", "np.append(reference, data)", "rows"),
        ("toy_p_value", ">=", "<=", "below the data"),
        ("newton_step", "len(w)", "len(K_MM)", "not of landmarks"),
        ("newton_step", "w * (labels - 0.5)", "labels - 0.5", "needs the weights"),
        ("newton_step", "(labels - 0.5)", "labels", "Subtract ½"),
        ("largest_difference", "np.abs", "", "absolute values"),
        ("largest_difference", "std(axis=0)", "std()", "its own spread"),
        ("largest_difference", "1 / len(reference) + ", "", "uncertain too"),
        ("largest_difference", "np.concatenate([reference, data])", "reference", "both samples"),
    ],
)
def test_a_plausible_mistake_gets_its_hint(name, right, wrong, hint):
    assert_hint(name, right, wrong, hint)


OTHER_WAYS = {
    "largest_difference": """
def largest_difference(a, b):
    variance = np.vstack([a, b]).var(0, ddof=1) * (len(a) + len(b)) / (len(a) * len(b))
    return max((a.mean(0) - b.mean(0)) ** 2 / variance) ** 0.5
""",
    "t_statistic": """
def t_statistic(f_reference, f_data, expected):
    return 2 * sum(f_data) - 2 * expected * np.expm1(f_reference).mean()
""",
    "newton_step": """
def newton_step(K, K_MM, labels, w, ridge):
    matrix = K.T @ np.diag(w) @ K + 4 * ridge * len(K) * K_MM
    return np.linalg.pinv(matrix) @ K.T @ (w * (4 * labels - 2))
""",
    "toy_p_value": """
def toy_p_value(statistic, reference, data, toys, rng):
    pool, t = np.vstack([data, reference]), []
    for _ in range(toys):
        rng.shuffle(pool)
        t.append(statistic(pool[: len(reference)], pool[len(reference) :]))
    return np.mean([True, *(np.array(t) >= statistic(reference, data))])
""",
}


@pytest.mark.parametrize("name", OTHER_WAYS)
def test_another_way_of_writing_it_passes(name):
    verdict = check(define(name, OTHER_WAYS[name]), random_state=0)
    assert verdict, verdict.message
