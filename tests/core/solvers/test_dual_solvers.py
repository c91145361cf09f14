"""Block SMO, Platt's SMO and the QP solve the same problems, and are called in the same way."""

import numpy as np
import pytest
from sklearn import svm

from maxmargin.errors import CancelledError, InvalidInputError
from maxmargin.kernels.families import make_kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.tiles import usable_paths
from maxmargin.solvers.dual import qp
from maxmargin.solvers.dual.fallback import InteriorPointFallback
from maxmargin.solvers.dual.margins import hinge_primal
from maxmargin.solvers.dual.platt import Platt
from maxmargin.solvers.dual.qp import Qp
from maxmargin.solvers.dual.smo import Smo
from tests.core import oracles
from tests.core.oracles import KERNELS

each_solver = pytest.mark.parametrize("kind", [Smo, Platt, Qp])
LINEAR, RBF = KERNELS["linear"], KERNELS["rbf"]
X, Y = oracles.classification(0, 150, 5)


@pytest.fixture
def unaided(monkeypatch):
    """So that the rescue for ill-conditioned problems cannot cover for wrong steps."""
    monkeypatch.setattr(InteriorPointFallback, "attempt", lambda *arguments: False)


def posed(kind, kernel, x, y, costs=1.0, start=None, **limits):
    problem = oracles.hinge_dual(2.0 * np.asarray(y) - 1, costs)
    return kind(problem, KernelSpace(x, kernel), oracles.solver_context(**limits), start)


def decision_values(solver, kernel, x, y):
    """Recomputed from β, which must be feasible and have the violation that the solver claims."""
    variables, signs = solver.variables, 2.0 * np.asarray(y) - 1
    beta, lower, upper = variables.beta, variables.lower, variables.upper
    assert ((lower <= beta) & (beta <= upper)).all()
    assert abs(beta.sum()) <= 1e-11 * np.abs(beta).sum()
    values = oracles.gram(kernel, KernelSpace(x, kernel).centred(x)) @ beta
    violation = oracles.kkt_violation(beta, values - signs, lower, upper)
    assert variables.violation() == pytest.approx(violation, abs=1e-5)
    assert solver.quadratic == pytest.approx(beta @ values, rel=1e-4, abs=1e-9)
    return values - variables.levels()[0]


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("density", [None, 0.1])
@pytest.mark.parametrize(
    ("kind", "name"),
    [(Platt, name) for name in oracles.IN_LIBSVM]
    + [(Qp, name) for name in ("linear", "rbf", "poly")],
)
def test_the_optimum_is_libsvms(kind, name, density):
    kernel = KERNELS[name]
    x, y = oracles.classification(1, 160, 50 if density else 6, density=density)
    costs = np.random.default_rng(0).choice([0.3, 1, 4], len(y))
    solver = posed(kind, kernel, x, y, costs, tol=1e-5)
    assert solver.solve() == "tolerance"
    peer = svm.SVC(tol=1e-6, **oracles.settings(kernel)).fit(oracles.dense(x), y, costs)
    expected = oracles.dual_value(kernel, peer.support_vectors_, peer.dual_coef_[0])
    assert -solver.objective == pytest.approx(expected, rel=1e-6)
    values = decision_values(solver, kernel, x, y)
    np.testing.assert_allclose(values, peer.decision_function(oracles.dense(x)), atol=1e-3)
    if not density:  # empty sparse rows are duplicates, whose α is not unique
        assert np.flatnonzero(solver.variables.beta).tolist() == sorted(peer.support_)


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("path", usable_paths())
def test_platt_with_long_rows_and_a_small_cache(path):
    x, y = oracles.classification(2, 300, 100)
    with oracles.vector_path(path):
        platt, smo = (posed(kind, RBF, x, y, memory_bytes=50_000) for kind in (Platt, Smo))
        assert platt.solve() == smo.solve() == "tolerance"
    decision_values(platt, RBF, x, y)
    assert platt.objective == pytest.approx(smo.objective, rel=1e-5)


@pytest.mark.usefixtures("unaided")
@pytest.mark.parametrize("kind", [Smo, Platt])
def test_the_default_tolerance_is_within_a_thousandth_of_the_qp(kind):
    x, y = oracles.classification(3, 2100, 4)  # more rows than a full matrix may have
    solver, exact = posed(kind, LINEAR, 2 * x, y), posed(Qp, LINEAR, 2 * x, y)
    assert solver.solve() == exact.solve() == "tolerance"
    margins = (2 * y - 1) * decision_values(solver, LINEAR, 2 * x, y)
    primal = hinge_primal(solver.quadratic, margins, np.ones(len(y)))
    assert -exact.objective <= primal <= -1.001 * exact.objective


def test_the_qp_is_the_same_through_a_factor_and_on_the_full_matrix(monkeypatch):
    thin = posed(Qp, RBF, X, Y)
    monkeypatch.setattr(qp, "MAX_THIN_COST", 0)
    full = posed(Qp, RBF, X, Y)
    assert thin.solve() == full.solve() == "tolerance"
    np.testing.assert_allclose(full.variables.beta, thin.variables.beta, atol=1e-4)


@each_solver
def test_hard_margins_solved_by_hand(kind):
    two = posed(kind, LINEAR, np.array([[1.0, 1], [2, 2]]), [0, 1], np.inf, tol=1e-9)
    corners = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]])
    xor = posed(kind, make_kernel("poly", 1, 1, 2), corners, [0, 0, 1, 1], np.inf, tol=1e-9)
    assert two.solve() == xor.solve() == "tolerance"
    assert two.variables.beta == pytest.approx([-1, 1])
    assert xor.variables.beta == pytest.approx(np.array([-1, -1, 1, 1]) / 8)


@each_solver
@pytest.mark.parametrize("rows", [(0, 1, 2, 3), (5, 5, 5, 5)])
def test_an_unbounded_dual_shows_itself_to_the_reviewer_and_stalls(kind, rows):
    x = np.array(rows, dtype=float)[:, None]
    solver, widths = posed(kind, make_kernel("poly", 1, 1, 1), x, [0, 1, 0, 1], np.inf), []

    def review():
        widths.append(max(0, solver.quadratic) ** 0.5 / (np.abs(solver.variables.beta).sum() or 1))

    assert solver.solve(review) == "stalled"
    assert solver.variables.beta.any()
    assert widths[-1] < 1e-6
    assert np.isfinite(solver.objective)


@each_solver
def test_a_thousand_and_one(kind):
    x, y = np.array([1000.0, 1001, 1002, 1005, 1006, 1007])[:, None], [0, 0, 0, 1, 1, 1]
    solver = posed(kind, LINEAR, x, y)
    assert solver.solve() == "tolerance"
    assert decision_values(solver, LINEAR, x, y) == pytest.approx((x[:, 0] - 1003.5) / 1.5, 1e-3)
    assert np.flatnonzero(solver.variables.beta).tolist() == [2, 3]


@pytest.mark.usefixtures("unaided")
@each_solver
@pytest.mark.parametrize("name", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_identical_rows_go_to_their_bounds(kind, name, value):
    solver = posed(kind, KERNELS[name], np.full((4, 2), value), [0, 0, 1, 1])
    assert solver.solve() == "tolerance"
    assert solver.variables.beta.tolist() == [-1, -1, 1, 1]


@each_solver
def test_unscaled_columns_and_repeated_rows(kind):
    x, y = np.tile(X[:60, :3], (2, 1)) * [1, 100, 1e4], np.tile(Y[:60], 2)
    solver = posed(kind, LINEAR, x, y)
    assert solver.solve() == "tolerance"
    decision_values(solver, LINEAR, x, y)


def test_platt_reaches_a_stationary_point_of_an_indefinite_kernel():
    kernel = make_kernel("sigmoid", 3, 1)
    solver = posed(Platt, kernel, X, Y)
    assert solver.solve() == "tolerance"
    decision_values(solver, kernel, X, Y)


@each_solver
@pytest.mark.parametrize(
    ("reason", "limit"), [("max_iter", {"max_iter": 3}), ("time_limit", {"deadline": 0})]
)
def test_a_limit_leaves_a_feasible_point(kind, reason, limit):
    x, y = oracles.classification(0, 1000, 5)
    solver = posed(kind, LINEAR, x, y, 100, **limit)
    assert solver.solve() == reason
    assert solver.iterations == 3 if reason == "max_iter" else solver.iterations > 0
    decision_values(solver, LINEAR, x, y)


@each_solver
def test_an_optimal_start_takes_no_steps(kind):
    first = posed(Smo, RBF, X, Y, tol=1e-6)
    first.solve()
    solver = posed(kind, RBF, X, Y, start=first.variables.beta)
    assert solver.solve() == "tolerance"
    assert solver.iterations == 0


@each_solver
def test_progress_cancel_and_repeatability(kind):
    monitor = oracles.WatchedMonitor()
    first, second = posed(kind, RBF, X, Y, monitor=monitor), posed(kind, RBF, X, Y)
    assert first.solve() == second.solve() == "tolerance"
    np.testing.assert_array_equal(first.variables.beta, second.variables.beta)
    assert monitor.progress[1:] == (1, first.iterations, first.variables.violation())
    with pytest.raises(CancelledError):
        posed(kind, RBF, X, Y, monitor=oracles.WatchedMonitor(cancel_at=1)).solve()


def test_clarabel_stops_at_the_iteration_of_a_cancel():
    monitor = oracles.WatchedMonitor(cancel_at=4)
    with pytest.raises(CancelledError):
        posed(Qp, RBF, X, Y, monitor=monitor).solve()
    assert len(monitor.seen) == 4
    assert monitor.progress.iterations > 0


@pytest.mark.parametrize("kernel", [KERNELS["sigmoid"], make_kernel("poly", 1, -1, 2)])
def test_the_qp_refuses_an_indefinite_kernel(kernel):
    with pytest.raises(InvalidInputError, match=r"positive definite.*smo"):
        posed(Qp, kernel, X, Y)


@pytest.mark.parametrize(("kernel", "limit"), [(RBF, qp.MAX_ROWS), (LINEAR, qp.MAX_THIN_ROWS)])
def test_the_qp_refuses_too_many_rows(kernel, limit):
    with pytest.raises(InvalidInputError, match=rf"{limit + 1:,} rows.*{limit:,}.*smo"):
        posed(Qp, kernel, *oracles.classification(0, limit + 1, 10))
