"""Fits and predictions on a device, against the CPU's and against NumPy's float64."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import maxmargin
from maxmargin import SVC, SVR, Monitor, NuSVC, NuSVR, OneClassSVM, Perceptron, model_file
from maxmargin.errors import CancelledError, DeviceError, MaxmarginWarning
from maxmargin.kernels.device import cuda, rows
from maxmargin.kernels.tiles import DOT_PRODUCT_KINDS
from maxmargin.training import Examples, Training
from tests.core import oracles

KERNELS = oracles.KERNELS | oracles.FURTHER_KERNELS


def assert_as_on_cpu(kind, x, y=None, **settings):
    there, here = (kind(device=name, **settings).fit(x, y) for name in ("cuda", "cpu"))
    assert (there.device_, here.device_) == ("cuda", "cpu")
    assert there.optimality_["converged"]
    if here.optimality_["dual"] is not None:
        assert there.optimality_["dual"] == pytest.approx(here.optimality_["dual"], rel=1e-4)
    values = there.decision_values(x[:300])
    np.testing.assert_allclose(values, here.decision_values(x[:300]), atol=0.02)
    on_cpu = pickle.loads(pickle.dumps(there)).set_params(device="cpu").decision_values(x[:300])
    np.testing.assert_allclose(values, on_cpu, atol=2e-4)
    return there


@pytest.mark.parametrize("n_features", [5, 90])
@pytest.mark.parametrize("name", sorted(DOT_PRODUCT_KINDS))
def test_each_kernel_reaches_the_optimum_that_it_certifies(device, name, n_features):
    x, y = oracles.classification(0, 400, n_features)
    model = assert_as_on_cpu(SVC, x, y, solver="smo", **oracles.settings(KERNELS[name]))
    (machine,), signs = model.machines_, 2 * y - 1
    beta = machine.coefficients_at(np.arange(len(y)))
    gradient = oracles.gram(KERNELS[name], x) @ beta - signs
    may_rise, may_fall = beta < np.maximum(signs, 0), beta > np.minimum(signs, 0)
    violation = gradient[may_fall].max() - gradient[may_rise].min()
    assert model.optimality_["kkt_violation"] == pytest.approx(violation, abs=1e-7)


@pytest.mark.parametrize("layout", ["short", "stored", "recomputed"])
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_each_formulation_matches_the_cpu(device, monkeypatch, kind, layout):
    monkeypatch.setattr(rows, "BLOCK_SIDE", 250)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 40_000)
    monkeypatch.setattr(rows, "MAX_SHORT_VALUES", 20_000)
    monkeypatch.setattr(rows, "GRAM_SHARE", layout == "stored")
    x, y = oracles.classification(1, 600, 6 if layout == "short" else 70, n_classes=4)
    y = np.sin(3 * x[:, 0]) + y / 5 if kind.task == "regression" else y
    assert_as_on_cpu(kind, (x + 20).astype(np.float32), y)


def test_shrinking_and_full_buckets_lose_nothing(device):
    x, y = oracles.classification(2, 5000, 4)
    assert_as_on_cpu(SVC, x, y, C=30, gamma=2)


def test_an_ill_conditioned_fit_is_rescued(device):
    x, y = oracles.classification(3, 200, 3)
    assert_as_on_cpu(SVC, x * [1, 30, 900], y, kernel="linear", solver="smo", C=100)


def test_a_round_takes_only_its_working_set_across(numpy_device, monkeypatch):
    x, y = oracles.classification(0, 60_000, 3)
    monkeypatch.setattr("maxmargin.solvers.dual.smo.MAX_DEVICE_WORKING_SET", 32)

    def bytes_crossed(max_iter):
        numpy_device.crossed.clear()
        SVC(device="cuda", max_iter=max_iter).fit(x, y, monitor=Monitor())
        return numpy_device.crossed.total()

    n_rounds = 10  # at least, of 16 steps
    for_each_round = (bytes_crossed(16 + 16 * n_rounds) - bytes_crossed(16)) / n_rounds
    assert 0 < for_each_round < 8 * len(y) / 2  # half a gradient


def test_results_repeat_whatever_the_threads(device):
    x, y = oracles.classification(4, 900, 80, n_classes=5)
    first, second = (SVC(device="cuda", threads=n, probability=True).fit(x, y) for n in (1, 6))
    np.testing.assert_array_equal(first.dual_coef_, second.dual_coef_)
    np.testing.assert_array_equal(first.predict_proba(x), second.predict_proba(x))


def test_progress_cancel_and_time_limit(device):
    x, y = oracles.classification(5, 3000, 4, noise=5)
    slow, watched = SVC(device="cuda", C=1e5, gamma=2), oracles.WatchedMonitor(cancel_at=2)
    with pytest.raises(CancelledError):
        slow.fit(x, y, monitor=watched)
    assert watched.seen[0].iterations > 0
    assert watched.seen[0].kkt_violation > 1e-3
    assert slow.fit(x, y, monitor=Monitor(0.01)).optimality_["stop_reason"] == "time_limit"
    assert (slow.device_, slow.predict(x).shape) == ("cuda", y.shape)


def test_the_model_file_needs_no_gpu(device, tmp_path, monkeypatch):
    x, y = oracles.classification(6, 300, 70, n_classes=3)
    model = (
        Training(Examples(x, y, np.ones(300), np.arange(300)), SVC(device="cuda"))
        .run(Monitor())
        .model
    )
    expected = model.decision_values(x)
    assert model.estimator.device_ == "cuda"
    model_file.save(model, tmp_path / "model")
    monkeypatch.setattr(cuda, "_open", lambda: "There is none.")
    np.testing.assert_allclose(maxmargin.load(tmp_path / "model").decision_values(x), expected)


@pytest.mark.parametrize(
    ("estimator", "change", "cause"),
    [
        (SVC(kernel="laplacian"), np.asarray, "laplacian kernel"),
        (SVC(), sparse.csr_array, "sparse matrix"),
        (SVC(gamma=1), lambda x: x * 1e4, "Scale them"),
        (SVC(solver="qp"), np.asarray, '"smo"'),
        (SVC(n_components=10), np.asarray, '"smo"'),
        (Perceptron(), lambda x: np.sign(x[:, :1]), '"smo"'),
    ],
)
def test_what_stays_on_the_cpu_says_why(numpy_device, estimator, change, cause):
    x = oracles.random_rows(0, 60, 3)
    x, y = change(x), x[:, 0] > 0
    with pytest.warns(MaxmarginWarning) as caught:
        estimator.set_params(device="cuda").fit(x, y)
    assert any("ran on the CPU" in str(w.message) and cause in str(w.message) for w in caught)
    assert (estimator.device_, estimator.score(x, y) > 0.8) == ("cpu", True)
    estimator.set_params(device="auto").fit(x, y, monitor=Monitor())
    assert "gpu_unused" not in [notice["code"] for notice in estimator.warnings_]


def test_auto_takes_the_gpu_for_large_work_alone(numpy_device, monkeypatch):
    x, y = oracles.classification(0, 300, 8)
    monkeypatch.setattr("maxmargin.estimators.kernel_machine.FIT_FROM_COST", 200**2 * 20)
    monkeypatch.setattr("maxmargin.fitted.decision.PREDICTION_FROM_COST", 1e5)
    small = SVC(device="auto").fit(x[:150], y[:150])
    small.predict(x[:2])
    assert (small.device_, numpy_device.crossed.total()) == ("cpu", 0)
    small.predict(x)
    assert numpy_device.crossed.total()
    assert SVC(device="auto").fit(x, y).device_ == "cuda"
    monkeypatch.setattr(cuda, "_open", lambda: "There is none.")
    assert SVC(device="auto").fit(x, y).device_ == "cpu"
    with pytest.raises(DeviceError, match=r"No GPU can be used\. There is none"):
        SVC(device="cuda", kernel="laplacian").fit(x, y)
