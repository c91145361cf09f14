import numpy as np
import pytest
from scipy import sparse

from maxmargin.errors import KernelOverflowError
from maxmargin.kernels import tiles
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.linear.balance import balanced
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.dual_cd import DualCd
from maxmargin.solvers.linear.iterates import Iterates
from maxmargin.solvers.linear.losses import HingeLoss, JointLoss
from maxmargin.solvers.linear.primal_steps import PrimalSteps
from maxmargin.solvers.linear.rates import Rates
from tests.core import cases, linear_oracles, oracles

LAYOUTS = {
    "float64": oracles.dense,
    "float32": lambda x: oracles.dense(x).astype(np.float32),
    "csr": sparse.csr_array,
}


@pytest.fixture(params=tiles.usable_paths())
def _each_path(request):
    before = tiles.current_path()
    tiles.use_path(request.param)
    yield
    tiles.use_path(before)


@pytest.mark.usefixtures("_each_path")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_features", [1, 7, 45, 131])
def test_a_design_acts_as_its_centred_rows(layout, n_features):
    rng, pool = np.random.default_rng(0), oracles.solver_context().pool
    x = LAYOUTS[layout](oracles.random_rows(0, 40, n_features, density=0.3))
    rows = rng.integers(0, 40, 25)
    design = Design(x, rows)
    centred = oracles.dense(x)[rows] - oracles.dense(x)[rows].mean(axis=0)
    weights, factors = rng.normal(size=(3, n_features)), rng.normal(size=(25, 3))
    vectors = design.vectors(weights)
    design.add_rows(factors, vectors, pool)
    weights += factors.T @ centred
    np.testing.assert_allclose(design.norms, np.square(centred).sum(axis=1), atol=1e-12)
    np.testing.assert_allclose(design.weights(vectors), weights, atol=1e-12)
    np.testing.assert_allclose(design.products(vectors, pool), centred @ weights.T, atol=1e-11)


@pytest.mark.parametrize("layout", ["float64", "csr"])
def test_a_timestamp_costs_no_precision(layout):
    x = np.array([[0, 1.0], [1, 0], [5, 0]]) + np.array([1.7e9, 0])
    design = Design(LAYOUTS[layout](x), np.arange(3))
    np.testing.assert_allclose(design.norms, [4 + 4 / 9, 1 + 1 / 9, 9 + 1 / 9])


def test_rows_that_overflow_are_refused():
    with pytest.raises(KernelOverflowError, match="scale the data"):
        Design(np.array([[1e200], [-1e200]]), np.arange(2))


@pytest.mark.parametrize("seed", range(30))
def test_any_flows_can_be_balanced(seed):
    rng = np.random.default_rng(seed)
    n_classes, count = rng.integers(2, 7), rng.integers(1, 40)
    sources = rng.integers(0, n_classes, count)
    sinks = (sources + rng.integers(1, n_classes, count)) % n_classes
    costs = rng.uniform(0.1, 3, count)
    alpha = np.clip(rng.uniform(0, 1 + seed % 5, count), 0, 1) * costs
    flows = balanced(alpha, costs, sources, sinks, n_classes)
    assert ((flows >= 0) & (flows <= costs)).all()
    given, taken = (np.bincount(ends, flows, n_classes) for ends in (sources, sinks))
    np.testing.assert_allclose(given, taken, atol=1e-11)


def test_balancing_leaves_bounded_flows_alone_if_free_ones_have_room():
    alpha, sources = np.array([1, 0.5, 1, 0.3]), np.array([0, 0, 1, 1])
    flows = balanced(alpha, np.ones(4), sources, 1 - sources, 2)
    np.testing.assert_allclose(flows, [1, 0.375, 1, 0.375])


@pytest.mark.parametrize("seed", range(8))
def test_the_two_class_polish_solves_the_problem_along_w(seed):
    rng = np.random.default_rng(seed)
    signs, costs = np.resize([1.0, -1, -1], 30), rng.uniform(0.1, 2, 30)
    products = rng.normal(size=(30, 1)) + (seed + 1) / 2 * signs[:, None]
    polished = HingeLoss(signs, costs).polish(4.0, products, np.zeros(1))
    expected = linear_oracles.hinge_optimum(products / 2, signs, costs)
    assert polished.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("layout", ["float64", "csr"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_primal_steps_match_the_plain_recurrence(layout, n_classes):
    x, y = oracles.classification(3, 30, 12, n_classes, density=0.3)
    row_weights = np.random.default_rng(0).uniform(0.5, 1.5, 30)
    loss = (
        HingeLoss(2.0 * y - 1, row_weights)
        if n_classes == 2
        else JointLoss(y, row_weights, n_classes)
    )
    design = Design(LAYOUTS[layout](x), np.arange(30))
    iterates = Iterates.zeros(design, loss.n_outputs)
    rates = Rates(norm=2.0, bias_step=0.01, decay=0.5, favours_recent=True)
    steps = PrimalSteps(design, loss, row_weights, np.arange(30), 30, 0)
    assert steps.run(iterates, rates, 200, oracles.solver_context().pool, np.inf) == 200

    centred = oracles.dense(x) - design.centre
    w, b = np.zeros((loss.n_outputs, 12)), np.zeros(loss.n_outputs)
    history, times = [], 30 * np.arange(1, 201)
    for t in times:
        descents = row_weights[:, None] * (loss.margins(centred @ w.T + b) <= loss.margin)
        if n_classes == 2:
            descents *= loss.signs[:, None]
        else:
            descents = np.eye(n_classes)[y] * descents.sum(axis=1, keepdims=True) - descents
        rate = 1 / (2 + 0.5 * t / 2)
        w, b = (
            (w + rate * descents.T @ centred) / (1 + rate * 30 * 0.5),
            b + 0.01 * descents.sum(axis=0),
        )
        history.append(w)
    np.testing.assert_allclose(design.weights(iterates.vectors), w, atol=1e-9)
    np.testing.assert_allclose(iterates.biases, b, atol=1e-9)
    average = np.average(history, axis=0, weights=times**2)
    np.testing.assert_allclose(design.weights(iterates.average()[0]), average, atol=1e-9)


@pytest.mark.parametrize(("cost", "unit"), [(1.0, 1.0), (1e-4, 1.0), (1.0, 1e5), (1e4, 1.0)])
@pytest.mark.parametrize("density", [None, 0.2])
def test_dual_cd_brackets_the_optimum_of_the_tube_loss(cost, unit, density):
    x, y = cases.regression(0, 200, 10, density)
    y, epsilon, costs, zeros = unit * (y + 5), 0.1 * unit, np.full(200, cost), np.zeros(200)
    problem = DualProblem(
        np.tile(np.arange(200), 2),
        np.append(epsilon - y, -epsilon - y),
        np.append(zeros, -costs),
        np.append(costs, zeros),
    )
    solver = DualCd(problem, Design(x, problem.rows), oracles.solver_context())
    fit = solver.result(solver.solve())
    optimum = unit**2 * linear_oracles.tube_optimum(x, y / unit, 0.1, costs / unit)
    assert fit.optimality["converged"]
    assert fit.optimality["dual"] * (1 - 1e-4) <= optimum <= fit.optimality["primal"] * (1 + 1e-4)
    assert fit.optimality["relative_gap"] <= 1e-3
    np.testing.assert_allclose(fit.values[:200], x @ fit.weights.T + fit.intercepts, rtol=1e-9)
