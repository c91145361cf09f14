"""Limits, warm starts, progress, cancelling and repeatability."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from maxmargin import SVC
from maxmargin.errors import CancelledError, MaxmarginWarning
from maxmargin.monitor import Monitor
from tests.core import oracles

KERNEL = oracles.KERNELS["rbf"]
X, Y = oracles.classification(0, 1800, 5)


def svc(**parameters):
    return SVC(solver="smo", **oracles.settings(KERNEL), **parameters)


def check_certificate(model, y=Y):
    costs = np.full(len(y), float(model.C))
    oracles.check_certificate(model.machines_[0], KERNEL, X, 2.0 * y - 1, costs)


@pytest.mark.parametrize("max_iter", [1, 50, 900])
def test_max_iter_gives_an_unfinished_model_with_a_true_certificate(max_iter):
    with pytest.warns(MaxmarginWarning, match="max_iter"):
        model = svc(C=30, max_iter=max_iter).fit(X, Y)
    assert model.optimality_["stop_reason"] == "max_iter"
    assert model.optimality_["iterations"] == max_iter
    check_certificate(model)


def test_a_spent_time_limit_still_gives_every_machine_a_first_round():
    x, y = oracles.classification(0, 900, 5, n_classes=3)
    model = svc().fit(x, y, monitor=Monitor(time_limit_s=0))
    assert [notice["code"] for notice in model.warnings_] == ["not_converged"]
    for machine in model.machines_:
        assert machine.optimality["stop_reason"] == "time_limit"
        assert len(machine.rows)
    check_certificate(svc().fit(X, Y, monitor=Monitor(time_limit_s=0)))


def test_a_warm_start_saves_steps_and_reaches_the_same_optimum():
    model = svc(C=10, warm_start=True).fit(X, Y)
    assert model.fit(X, Y).optimality_["iterations"] < 20
    warm, cold = model.set_params(C=10.5).fit(X, Y).optimality_, svc(C=10.5).fit(X, Y).optimality_
    assert warm["iterations"] < cold["iterations"]
    assert warm["dual"] == pytest.approx(cold["dual"], rel=1e-6)


def test_a_warm_start_is_made_feasible_for_a_smaller_cost_and_other_labels():
    model = svc(C=10, warm_start=True).fit(X, Y)
    y = np.where(np.arange(len(Y)) % 7, Y, 1 - Y)
    assert model.set_params(C=0.5).fit(X, y).optimality_["converged"]
    check_certificate(model, y)


def test_progress_rises_to_one():
    monitor = oracles.WatchedMonitor()
    model = svc(C=30).fit(X, Y, monitor=monitor)
    assert any(0 < progress.fraction < 1 for progress in monitor.seen)
    iterations = [progress.iterations for progress in monitor.seen]
    assert iterations == sorted(iterations)
    optimality = model.optimality_
    assert monitor.progress == ("fit", 1, optimality["iterations"], optimality["kkt_violation"])


def test_a_large_warm_start_reports_while_it_builds_its_gradient():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3000, 2)), rng.integers(2, size=3000)
    model, monitor = svc(warm_start=True).fit(x, y), oracles.WatchedMonitor()
    model.fit(x, y, monitor=monitor)
    fractions = [progress.fraction for progress in monitor.seen]
    assert 0 < fractions[0] < fractions[1] < fractions[2] < fractions[-1] == 1


def test_work_in_parts_advances_its_stage():
    monitor = Monitor()
    monitor.begin_stage("validation", 0.5, 0.9)
    parts = monitor.counting([slice(0, 30), slice(30, 40)])
    assert [monitor.progress.fraction for _ in parts] == pytest.approx([0.5, 0.8])
    assert monitor.progress.fraction == pytest.approx(0.9)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_cancel_ends_the_fit_before_its_next_report(threads):
    monitor, model = oracles.WatchedMonitor(cancel_at=1), svc(C=30, threads=threads)
    with pytest.raises(CancelledError):
        model.fit(X, Y, monitor=monitor)
    assert len(monitor.seen) == 1
    assert not hasattr(model, "support_")


@pytest.mark.parametrize(
    ("n_features", "n_classes", "density"), [(5, 2, None), (100, 3, None), (60, 2, 0.1)]
)
def test_the_model_is_the_same_for_any_threads_and_beside_other_fits(
    n_features, n_classes, density
):
    x, y = oracles.classification(1, 1600, n_features, n_classes, density)
    alone = svc(threads=1).fit(x, y)
    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(lambda threads: svc(threads=threads).fit(x, y), [1, 2, 2, 5]):
            np.testing.assert_array_equal(model.dual_coef_, alone.dual_coef_)
            np.testing.assert_array_equal(model.intercept_, alone.intercept_)
            assert model.optimality_ == alone.optimality_
