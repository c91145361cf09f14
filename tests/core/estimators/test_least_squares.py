import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

from maxmargin import CancelledError, InvalidInputError, Monitor
from maxmargin.estimators.least_squares import LeastSquares
from maxmargin.explanation.inspection import describe_machine
from maxmargin.linalg import centred, cholesky
from maxmargin.runtime import chunks
from maxmargin.solvers import least_squares
from tests.core import oracles
from tests.core.cases import Watcher, check_weights_are_copies, codes, train

NO_ROOM = 1e-6  # MB, so that the solver must iterate
each_route = pytest.mark.parametrize("memory_mb", [100, NO_ROOM], ids=["direct", "iterative"])
SHAPES = {
    "tall": (150, 40, None),
    "wide": (40, 90, None),
    "tall sparse": (400, 70, 0.03),
    "wide sparse": (50, 300, 0.03),
    "stored sparse": (80, 30, 0.4),
}
each_shape = pytest.mark.parametrize("shape", SHAPES)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that small problems cross the borders of blocks, and wide ones go by rows."""
    for module, sizes in {
        centred: {"STRIPE": 16},
        chunks: {"MAX_CELLS": 2000, "CACHED_CELLS": 2000},
        cholesky: {"PANEL": 16, "TILE": 24},
        least_squares: {"FEW_COLUMNS": 10},
    }.items():
        for name, size in sizes.items():
            monkeypatch.setattr(module, name, size)


def problem(shape, n_classes=3):
    """With repeated rows, and with dependent, constant and empty columns."""
    n_rows, n_features, density = SHAPES[shape]
    x, y = oracles.classification(1, n_rows, n_features, n_classes, density)
    x = oracles.dense(x)
    x[-5:] = x[:5]
    x[:, :5] = np.column_stack(
        [x[:, -1] - 2 * x[:, -2], y < 0, y >= 0, x[:, -3] > 0, x[:, -3] <= 0]
    )
    return (sparse.csr_array(x) if density else x), y


def by_pseudo_inverse(x, y):
    with_bias = np.column_stack([oracles.dense(x), np.ones(len(y))])
    return (np.linalg.pinv(with_bias, rcond=1e-12) @ np.eye(y.max() + 1)[y]).T


def parameters(model):
    return np.column_stack([model.coef_, model.intercept_])


@each_shape
@each_route
def test_no_ridge_gives_the_pseudo_inverse(shape, memory_mb):
    x, y = problem(shape)
    model = LeastSquares(memory_mb=memory_mb, threads=1).fit(x, y)
    direct = memory_mb != NO_ROOM
    assert model.optimality_["stop_reason"] == ("exact" if direct else "tolerance")
    expected = by_pseudo_inverse(x, y)
    np.testing.assert_allclose(parameters(model), expected, atol=1e-11 if direct else 1e-6)
    errors = oracles.dense(x) @ expected[:, :-1].T + expected[:, -1] - np.eye(3)[y]
    assert model.optimality_["primal"] == pytest.approx(np.square(errors).sum())


@each_shape
@each_route
@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_ridge_with_weights_agrees_with_scikit_learn(shape, memory_mb, n_classes):
    x, y = problem(shape, n_classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    model = LeastSquares(ridge=0.3, memory_mb=memory_mb, threads=1).fit(x, y, weights)
    peer = RidgeClassifier(alpha=0.3).fit(oracles.dense(x), y, weights)
    scores = model.decision_function(x)
    scores = scores if n_classes == 2 else 2 * scores - 1  # its targets are ±1
    np.testing.assert_allclose(scores, peer.decision_function(x), atol=1e-8)
    assert np.array_equal(model.predict(x), peer.predict(x))


@each_shape
def test_weights_are_copies(shape):
    check_weights_are_copies(LeastSquares(), *problem(shape))


@each_shape
def test_the_model_does_not_depend_on_threads(shape):
    one, many = (LeastSquares(threads=threads).fit(*problem(shape)) for threads in (1, 3))
    assert np.array_equal(parameters(one), parameters(many))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_offsets_and_uneven_scales_change_nothing(form):
    x, y = oracles.classification(2, 300, 60, 3, density=0.03)
    x = oracles.dense(x)
    x[:, 0] = np.arange(300)
    moved = x * np.logspace(0, -12, 60) + 1.7e9 * (np.arange(60) == 0)
    expected = LeastSquares().fit(x, y).decision_values(x)
    found = LeastSquares().fit(form(moved), y).decision_values(moved)
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_float32_rows_get_float64_accuracy_without_a_float64_copy(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CELLS", 1 << 16)
    monkeypatch.setattr(chunks, "CACHED_CELLS", 1 << 16)
    x, y = oracles.classification(3, 20_000, 80, 3)
    x[:, 1] = x[:, 0] + 1e-4 * x[:, 1]
    x = (x + 3).astype(np.float32)
    tracemalloc.start()
    model = LeastSquares(threads=1).fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes
    with_bias = np.column_stack([x, np.ones(len(y))])
    expected = np.linalg.lstsq(with_bias, np.eye(3)[y])[0].T
    np.testing.assert_allclose(parameters(model), expected, rtol=1e-7, atol=1e-9)


def test_constant_columns_alone_give_the_class_shares():
    x, y = np.full((4, 2), 0.1), np.array([0, 1, 2, 2])
    np.testing.assert_allclose(parameters(LeastSquares().fit(x, y)), by_pseudo_inverse(x, y))


def test_wide_rows_of_very_uneven_scale_are_not_called_exact():
    x, y = oracles.classification(4, 30, 60)
    x[:, 0] *= 1e9
    assert codes(LeastSquares().fit(x, y, monitor=Monitor()).warnings_) == ["not_converged"]


@each_route
@pytest.mark.parametrize("shape", ["tall", "wide sparse"])
def test_cancel_and_time_limit(shape, memory_mb):
    x, y = problem(shape)
    watcher = Watcher(0.3, Monitor.cancel)
    with pytest.raises(CancelledError):
        LeastSquares(memory_mb=memory_mb).fit(x, y, monitor=watcher)
    assert watcher.progress.fraction < 0.9
    rushed = LeastSquares(memory_mb=memory_mb).fit(x, y, monitor=Monitor(time_limit_s=0))
    assert rushed.optimality_["stop_reason"] == "time_limit"
    assert rushed.score(x, y) > np.bincount(y).max() / len(y)


def test_refusals():
    with pytest.raises(InvalidInputError, match="ridge must be"):
        LeastSquares(ridge=-1).fit([[0], [1]], [0, 1])
    with pytest.raises(InvalidInputError, match="Column 1 is too large"):
        LeastSquares().fit([[0, 1e200], [1, 0]], [0, 1])


def test_a_trained_model_lists_weights_for_unscaled_rows_and_is_stored():
    x, y = oracles.classification(5, 90, 4, 3)
    model = train(LeastSquares(), 50 * x + 7, y, scale="standard")
    machines = [describe_machine(model, index, with_weights=True) for index in range(3)]
    listed = [[*machine["weights"], machine["intercept"]] for machine in machines]
    np.testing.assert_allclose(listed, by_pseudo_inverse(50 * x + 7, y), atol=1e-12)
    assert (machines[0]["n_support_vectors"], machines[0]["margin_width"]) == (0, None)
    copy = LeastSquares.from_state(model.estimator.to_state())
    np.testing.assert_equal(copy.answer(x), model.estimator.answer(x))


@pytest.mark.parametrize(
    ("shape", "stop_reason"), [((8000, 2500), "tolerance"), ((1500, 1500), "exact")]
)
@pytest.mark.parametrize("ridge", [0, 1e-9])
def test_thin_rows_are_iterated_on_unless_that_crawls(monkeypatch, shape, stop_reason, ridge):
    monkeypatch.undo()
    x = sparse.random_array(shape, density=0.005, format="csr", rng=0)
    y = np.arange(shape[0]) % 2
    model = LeastSquares(ridge=ridge).fit(x, y)
    assert model.optimality_["stop_reason"] == stop_reason
    residuals = 2.0 * y - 1 - model.decision_function(x)
    np.testing.assert_allclose(residuals @ x, ridge * oracles.dense(model.coef_)[0], atol=1e-6)
    assert abs(residuals.sum()) < 1e-6
