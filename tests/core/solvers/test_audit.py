import numpy as np
import pytest

from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.dual.audit import Audit
from maxmargin.solvers.dual.smo import Smo
from tests.core import oracles

TOL = 1e-3


@pytest.mark.parametrize(("drift", "harmless"), [(TOL / 100, True), (TOL, False)])
def test_a_sampled_audit_finds_the_exact_violation(drift, harmless):
    x, y = oracles.classification(0, 1500, 4)
    problem, context = oracles.hinge_dual(2.0 * y - 1, 1), oracles.solver_context(TOL)
    space = KernelSpace(x, oracles.KERNELS["rbf"])
    smo = Smo(problem, space, context)
    smo.solve()
    variables = smo.variables
    exact = oracles.gram(space.kernel, x) @ variables.beta + problem.linear
    variables.gradient[:] = exact + np.random.default_rng(0).uniform(-drift, drift, len(exact))

    source = space.source(context.pool, problem.rows, in_double=True)
    assert Audit(problem.linear, source, space.value_cost).correct(variables, TOL) == harmless
    violation = oracles.kkt_violation(variables.beta, exact, problem.lower, problem.upper)
    assert variables.violation() == pytest.approx(violation, abs=1e-11)
    share_recomputed = np.mean(np.abs(variables.gradient - exact) < 1e-11)
    assert share_recomputed < 0.2 if harmless else share_recomputed == 1
