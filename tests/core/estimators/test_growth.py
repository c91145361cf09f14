"""The streamed Newton solver against `dual_cd` and NumPy, and `n_components="auto"`."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC, SVR, InvalidInputError, Monitor
from maxmargin.errors import CancelledError
from maxmargin.estimators import approximating
from tests.core import oracles


def problem(kind, n_classes=2, n_rows=900):
    x, y = oracles.classification(0, n_rows, 4, n_classes=n_classes)
    return x, np.sin(3 * x[:, 0]) + y if kind is SVR else y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cost", [0.01, 1, 300])
@pytest.mark.parametrize(("kind", "n_classes"), [(SVC, 2), (SVC, 3), (SVR, 2)])
def test_streaming_brackets_the_optimum_of_stored_features(kind, n_classes, cost, form):
    x, y = problem(kind, n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    streamed, stored = (
        kind(C=cost, n_components=40, solver=solver, tol=1e-4).fit(form(x), y, weights).optimality_
        for solver in ("streamed_newton", "dual_cd")
    )
    assert streamed["converged"]
    assert streamed["approximate"]
    assert streamed["dual"] <= stored["primal"] * (1 + 1e-6)
    assert stored["dual"] <= streamed["primal"] * (1 + 1e-6)


def test_the_primal_is_that_of_the_stored_model():
    x, y = problem(SVC)
    model = SVC(C=3, gamma=0.5, n_components=30, solver="streamed_newton").fit(x, y)
    functions = model.solution_.functions
    (beta,) = functions.coefficients
    margins = (2 * y - 1) * model.decision_function(x)
    norm = beta @ oracles.gram(functions.kernel, functions.basis) @ beta
    primal = norm / 2 + 3 * np.maximum(0, 1 - margins).sum()
    assert model.optimality_["primal"] == pytest.approx(primal, rel=1e-6)


def test_streaming_holds_no_matrix_of_features():
    x, y = problem(SVC, n_rows=60_000)
    tracemalloc.start()
    SVC(n_components=200, solver="streamed_newton", max_iter=2).fit(x, y, monitor=Monitor())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 200 * len(x) / 2


def test_streaming_stops_when_told():
    x, y = problem(SVC)
    slow = SVC(C=1000, n_components=50, solver="streamed_newton", tol=1e-12)
    with pytest.raises(CancelledError):
        slow.fit(x, y, monitor=oracles.WatchedMonitor(cancel_at=2))
    assert slow.fit(x, y, monitor=Monitor(1e-3)).optimality_["stop_reason"] == "time_limit"


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_auto_takes_more_landmarks_for_a_finer_pattern(kind, streams, monkeypatch):
    monkeypatch.setattr(approximating, "STREAMED_FROM_ROWS", 0 if streams else 10**9)
    x, counts = np.random.default_rng(0).uniform(-1, 1, (3000, 2)), []
    for waves, gamma in ((1, 1), (14, 60)):
        y = np.sin(waves * x[:, 0]) * np.cos(waves * x[:, 1])
        y = y > 0 if kind is SVC else y
        model = kind(gamma=gamma, n_components="auto").fit(x[:2500], y[:2500])
        exact = kind(gamma=gamma).fit(x[:2500], y[:2500])
        assert model.score(x[2500:], y[2500:]) > exact.score(x[2500:], y[2500:]) - 0.02
        resolved = model.resolved_parameters()
        assert resolved["solver"] == ("streamed_newton" if streams else "dual_cd")
        counts.append(resolved["n_components"])
    assert counts[0] <= 256 < counts[1]


def test_auto_makes_the_same_model_in_any_memory():
    x, y = oracles.classification(0, 1000, 30, n_classes=3)
    tight, roomy = (SVC(n_components="auto", memory_mb=size).fit(x, y) for size in (1, 2048))
    assert tight.resolved_parameters() == roomy.resolved_parameters()
    np.testing.assert_array_equal(tight.decision_function(x), roomy.decision_function(x))


def test_auto_keeps_within_its_size_and_says_so(monkeypatch):
    monkeypatch.setattr("maxmargin.formulations.growth.MAX_VALUES", 2000 * 147)
    monkeypatch.setattr(approximating, "MAX_HELD_BYTES", 1 << 20)
    x, y = oracles.classification(0, 2000, 30, n_classes=3)
    model = SVC(n_components="auto").fit(x, y, monitor=Monitor())
    assert (model.n_components_, model.solver_) == (147, "streamed_newton")
    assert [notice["code"] for notice in model.warnings_] == ["fewer_components"]


def test_auto_with_few_rows_several_labels_and_probabilities():
    x, y = problem(SVC, 3, n_rows=600)
    assert SVC(n_components="auto").fit(x[:50], y[:50]).n_components_ == 50
    assert SVC(n_components="auto", probability=True).fit(x, y).predict_proba(x).shape == (600, 3)
    labels = SVC(n_components="auto").fit(x, (x[:, :3] > 0).astype(int)).predict(x)
    assert np.mean(labels == (x[:, :3] > 0)) > 0.95


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(n_components="auto", solver="sgd"),
        SVC(n_components="auto", multiclass="weston_watkins"),
        SVC(n_components="many"),
        SVC(solver="streamed_newton"),
        SVC(solver="streamed_newton", kernel="linear", n_components=5),
        SVR(solver="streamed_newton"),
    ],
)
def test_what_does_not_go_together_is_refused(estimator):
    with pytest.raises(InvalidInputError, match=r"n_components|linear"):
        estimator.fit(*problem(SVC, n_rows=30))
