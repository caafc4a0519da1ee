import os
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from wasserlab.ratios import FalkonClassifier, FalkonRegressor, falkon
from wasserlab.ratios.solvers import device as device_module
from wasserlab.ratios.solvers import kernel_matrix
from wasserlab.ratios.solvers.device import Device, TorchDevice
from wasserlab.ratios.solvers.exponential import exp_in_place


def problem(n, d=3):
    rng = np.random.default_rng(n)
    x = rng.normal(size=(n, d))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + rng.normal(0, 0.2, n), rng.uniform(0.2, 2, n)


@pytest.fixture
def torch():
    return __import__("torch") if os.environ.get("CI") else pytest.importorskip("torch")


@pytest.fixture
def device(torch):
    """The GPU where there is one, and otherwise PyTorch on the CPU."""
    return "cuda" if torch.cuda.is_available() else "torch"


@pytest.mark.parametrize("solver", ["falkon", "cg", "direct"])
def test_equals_the_direct_nystrom_solve(solver):
    x, y, w = problem(1500)
    model = FalkonRegressor(gamma=0.5, ridge=1e-4, landmarks=40, solver=solver, tol=1e-10)
    model.set_params(random_state=0).fit(x, y, sample_weight=w)
    k_nm, k_mm = (rbf_kernel(rows, model.landmarks_, gamma=0.5) for rows in (x, model.landmarks_))
    alpha = np.linalg.solve(k_nm.T * w @ k_nm + 1e-4 * len(x) * k_mm, k_nm.T @ (w * y))
    np.testing.assert_allclose(model.predict(x), k_nm @ alpha, atol=1e-7)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("gaussian", "rbf"), ("linear", "linear"), ("polynomial", "poly")]
)
def test_equals_kernel_ridge_when_every_row_is_a_centre(ours, theirs):
    x, y, _ = problem(200)
    model = FalkonRegressor(kernel=ours, gamma=0.4, ridge=1e-3, landmarks=200, random_state=0)
    exact = KernelRidge(kernel=theirs, gamma=0.4, alpha=1e-3 * 200).fit(x, y)
    np.testing.assert_allclose(model.fit(x, y).predict(x + 0.1), exact.predict(x + 0.1), atol=1e-6)
    assert model.n_iter_ == 1  # The preconditioner is then the exact inverse.


def test_a_sketch_of_more_rows_than_the_landmarks_saves_iterations():
    x, y, _ = problem(10_000, d=5)
    model = FalkonRegressor(gamma=0.1, ridge=1e-4, landmarks=60, random_state=0)
    with pytest.MonkeyPatch.context() as published:
        published.setattr(falkon, "sketch_rows", lambda x, landmarks, *_: landmarks)
        iterations = model.fit(x, y).n_iter_
    assert model.fit(x, y).n_iter_ < 0.6 * iterations


def test_the_preconditioner_saves_most_iterations():
    x, y, _ = problem(3000)
    shared = {"gamma": 0.2, "ridge": 1e-5, "landmarks": 400, "random_state": 0}
    fast, slow = (FalkonRegressor(solver=s, **shared).fit(x, y) for s in ("falkon", "cg"))
    assert fast.n_iter_ < 0.6 * slow.n_iter_
    assert fast.residuals_[-1] <= fast.tol


@pytest.mark.parametrize("solver", ["falkon", "direct"])
def test_memory_does_not_grow_with_rows_times_landmarks(monkeypatch, solver):
    x, y, _ = problem(30_000, d=5)
    model = FalkonRegressor(gamma=0.1, ridge=1e-2, landmarks=150, tol=1e-2, random_state=0)
    cached = model.set_params(solver=solver).fit(x, y).predict(x[:50])
    monkeypatch.setattr(device_module, "HOST_BYTES", 2**22)
    tracemalloc.start()
    model.fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 30_000 * 150 / 2
    np.testing.assert_allclose(model.predict(x[:50]), cached, rtol=1e-9)


@pytest.mark.parametrize("method", ["uniform", "k-means++", "lloyd", "cholesky"])
def test_every_landmark_method_fits_a_smooth_curve_with_repeated_rows(method):
    x = np.tile(np.linspace(0, 6, 60), 5)[:, None]
    model = FalkonRegressor(gamma=1.0, ridge=1e-8, landmarks=40, landmark_method=method)
    model.set_params(random_state=0).fit(x, np.sin(x[:, 0]))
    np.testing.assert_allclose(model.predict(x), np.sin(x[:, 0]), atol=0.01)


@given(st.integers(9, 90), st.integers(3, 9), st.sampled_from([0, 1e9]), st.sampled_from([1, 2]))
def test_products_in_blocks_equal_those_of_the_whole_matrix(n, centres, offset, n_jobs):
    rng = np.random.default_rng(n)
    x, w, alpha = rng.normal(size=(n, 2)) + offset, rng.normal(size=n), rng.normal(size=centres)
    x[0] = -1e12  # A placeholder, which is a landmark too.
    landmarks = x[:centres] + rng.normal(size=(centres, 2))
    whole = np.exp(-0.3 * cdist(x, landmarks, "sqeuclidean"))
    with pytest.MonkeyPatch.context() as small:
        small.setattr(kernel_matrix, "_BLOCKS_A_TASK", 2)
        small.setattr(Device, "block_entries", 1)
        kernel = kernel_matrix.RowKernel("gaussian", 0.3)
        matrix = kernel_matrix.KernelMatrix(kernel, x, landmarks, Device(), n_jobs)
    np.testing.assert_allclose(matrix.matvec(alpha), whole @ alpha, atol=1e-9)
    gradient = matrix.gradient(alpha, matrix.keep(w), matrix.keep(w**2), "float64")
    np.testing.assert_allclose(gradient, w * (whole @ alpha - w**2) @ whole, atol=1e-9)


@given(st.floats(-80, 80), st.sampled_from([np.float32, np.float64]))
def test_the_exponential_is_as_precise_as_its_argument(power, dtype):
    values = np.array([power, -np.inf, np.nan], dtype)
    expected = np.exp(values.astype(float))
    exp_in_place(values)
    np.testing.assert_allclose(values, expected, rtol=(3 + abs(power)) * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_second_moments_in_panels_are_those_of_the_whole_features(monkeypatch, dtype):
    monkeypatch.setattr(kernel_matrix, "_PANEL", 7)
    x, projection = problem(300)[0], np.triu(problem(20, d=20)[0])
    matrix = kernel_matrix.KernelMatrix(
        kernel_matrix.RowKernel("gaussian", 0.3), x, x[:20], Device(), 1
    )
    phi = rbf_kernel(x, x[:20], gamma=0.3) @ projection
    moments = matrix.second_moments(projection, dtype)
    np.testing.assert_allclose(moments, phi.T @ phi / 300, atol=100 * np.finfo(dtype).eps)


def test_the_fit_does_not_depend_on_the_number_of_cores(monkeypatch):
    monkeypatch.setattr(kernel_matrix, "_BLOCKS_A_TASK", 1)
    x, y, _ = problem(3000)
    one, two = (FalkonRegressor(ridge=1e-3, random_state=0, n_jobs=n).fit(x, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict(x), two.predict(x))


@pytest.mark.parametrize(("d", "gamma", "offset"), [(6, 0.1, 1e7), (4, 0.08, 0)])
def test_float32_is_refined_to_the_answer_of_float64(d, gamma, offset):
    x, y, w = problem(2000, d)
    shared = {"gamma": gamma, "ridge": 1e-4, "landmarks": 130, "tol": 1e-8, "random_state": 0}
    single = FalkonRegressor(dtype="float32", **shared).fit(x + offset, y, w)
    double = FalkonRegressor(solver="direct", **shared).fit(x, y, w)
    assert single.converged_ and single.dtype_ == "float32"
    np.testing.assert_allclose(single.predict(x + offset), double.predict(x), atol=1e-5)


@given(st.floats(3, 8))
def test_float32_stops_only_where_float64_would(digits):
    x, y, _ = problem(600, 5)
    tol, ridge, centres = 10.0**-digits, 1e-4, x[:60]
    model = FalkonRegressor(gamma=0.05, ridge=ridge, landmarks=centres, tol=tol, dtype="float32")
    k_nm, k_mm = (rbf_kernel(rows, centres, gamma=0.05) for rows in (x, centres))
    alpha = np.linalg.solve(k_mm, model.fit(x, y).predict(centres))
    start = k_nm.T @ y
    residual = start - k_nm.T @ (k_nm @ alpha) - 600 * ridge * k_mm @ alpha
    preconditioner = np.linalg.inv(k_mm @ k_mm / 60 + ridge * k_mm)
    assert residual @ preconditioner @ residual < (1.01 * tol) ** 2 * start @ preconditioner @ start


@pytest.mark.parametrize(
    ("d", "apart", "unit"),
    [(2, 0, 1), (6, 3000, 1), (6, 0, 1e40), (6, 0, 1e-50)],
    ids=["crowded", "far apart", "overflow", "underflow"],
)
def test_what_float32_cannot_resolve_gives_a_warning_and_the_right_fit(d, apart, unit):
    x, y, _ = problem(900, d)
    y *= unit
    x[:, 0] += apart * (np.arange(900) % 9)
    model = FalkonRegressor(gamma=0.2, ridge=1e-4, landmarks=90, random_state=0)
    expected = model.fit(x, y).predict(x)
    with pytest.warns(UserWarning, match="float32 is too coarse"):
        model.set_params(dtype="float32").fit(x, y)
    assert model.dtype_ == "float64"
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-4 * unit)


@pytest.mark.parametrize("device", ["torch", "cuda"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("kernel", ["gaussian", "linear", "polynomial"])
def test_pytorch_gives_numpys_fit(torch, monkeypatch, device, dtype, kernel):
    x, score, w = problem(600)
    shared = {"kernel": kernel, "gamma": 0.3, "ridge": 1e-3, "landmarks": 30, "random_state": 0}
    model = FalkonClassifier(device=device, dtype=dtype, **shared)
    if device == "cuda" and not torch.cuda.is_available():
        with pytest.raises(ValueError, match="PyTorch finds none"):
            model.fit(x, score > 1)
        return
    expected = FalkonClassifier(**shared).fit(x, score > 1, w).predict_proba(x)
    monkeypatch.setattr(TorchDevice, "free_bytes", lambda _: 2**19)
    np.testing.assert_allclose(model.fit(x, score > 1, w).predict_proba(x), expected, atol=1e-5)
    assert model.dtype_ == dtype


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("free", [2**24, 2**16], ids=["all fits", "streamed"])
def test_only_what_does_not_fit_is_sent_to_the_device_again(device, monkeypatch, free, dtype):
    x, y, w = problem(1000, d=6)
    x[0] = 1e6  # A far landmark, whose column is computed on the host.
    shared = {"gamma": 0.1, "ridge": 1e-3, "landmarks": x[:40], "tol": 1e-8}
    sent, put = [], TorchDevice.put
    monkeypatch.setattr(TorchDevice, "free_bytes", lambda _: free)
    monkeypatch.setattr(TorchDevice, "put", lambda self, a: sent.append(a) or put(self, a))
    model = FalkonRegressor(device=device, dtype=dtype, **shared).fit(x, y, w)
    rows = sum(len(a) for a in sent if a.shape[1:] == (6,))
    if free == 2**24:
        large = sorted(a.shape for a in sent if a.size > 40)
        of_sketch, square = [(8, 40), (83, 6), (83, 1)], [(40, 40), (40, 40)]
        assert large == sorted(
            [*of_sketch, *square, (8, 40), (1000,), (1000,), (1000, 1), (1000, 6)]
        )
    else:
        assert 500 * model.n_iter_ < rows < 1000 * model.n_iter_
        assert max(a.nbytes for a in sent) <= free / 16
    sent.clear()
    expected = FalkonRegressor(solver="direct", **shared).fit(x, y, w).predict(x)
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-6)
    assert sum(len(a) for a in sent if a.shape[1:] == (6,)) == 1000


@pytest.mark.parametrize("gamma", [1.0, 0.01], ids=["distinct", "crowded"])
def test_the_device_keeps_the_landmarks_that_the_host_keeps(device, gamma):
    x, y, _ = problem(500)
    host, there = (
        FalkonRegressor(gamma=gamma, landmarks=x[:80], tol=1e-9, device=where).fit(x, y)
        for where in ("cpu", device)
    )
    assert len(there._centres) == len(host._centres) and (len(host._centres) < 80) == (gamma < 1)
    np.testing.assert_allclose(there.predict(x), host.predict(x), atol=1e-5)


@pytest.mark.parametrize(
    "stored",
    [np.asfortranarray, np.flipud, lambda a: np.broadcast_to(a, a.shape)],
    ids=["by columns", "reversed", "read-only"],
)
def test_the_device_takes_arrays_however_they_are_stored(device, stored):
    x, y, w = problem(300)
    model = FalkonRegressor(gamma=0.3, ridge=1e-3, landmarks=x[:20], tol=1e-9)
    expected = model.fit(x, y, w).predict(stored(x))
    model.set_params(device=device).fit(stored(x), stored(y), stored(w))
    np.testing.assert_allclose(model.predict(stored(x)), expected, atol=1e-7)


def test_a_missing_pytorch_is_named(monkeypatch):
    x, y, _ = problem(50)
    monkeypatch.setattr(device_module, "import_module", lambda name: __import__(f"no_{name}"))
    with pytest.raises(ValueError, match="needs PyTorch"):
        FalkonRegressor(device="cuda").fit(x, y)


def test_targets_far_from_zero_get_a_warning():
    x, y, _ = problem(300)
    with pytest.warns(UserWarning, match="subtract their mean"):
        FalkonRegressor(ridge=1e-3, random_state=0).fit(x, y + 1e6)


def test_an_iteration_cap_is_flagged():
    x, y, _ = problem(500)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert not FalkonRegressor(max_iter=2, random_state=0).fit(x, y).converged_


@pytest.mark.parametrize(
    ("settings", "weights", "message"),
    [
        ({"landmarks": 200_000}, None, "GB of memory"),
        ({"landmarks": 51}, None, "at most 50"),
        ({"landmarks": np.zeros((4, 2))}, None, "dimension 2 in the landmarks"),
        ({"kernel": "rbf"}, None, "'gaussian'"),
        ({"dtype": "float16"}, None, "'float32'"),
        ({"dtype": "float32", "solver": "direct"}, None, "only in float64"),
        ({"ridge": 0}, None, "ridge"),
        ({}, np.r_[-1, np.ones(49)], "negative weights"),
    ],
)
def test_bad_settings_are_named(settings, weights, message):
    x, y, _ = problem(50)
    with pytest.raises(ValueError, match=message):
        FalkonRegressor(**settings).fit(x, y, weights)


@pytest.mark.parametrize("kind", [FalkonRegressor, FalkonClassifier])
def test_follows_scikit_learns_conventions(kind):
    reason = "the landmarks and the n of λn depend on the rows, not on their weights"
    check_estimator(
        kind(ridge=1e-3, random_state=0),
        expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": reason},
        on_skip=None,
    )
