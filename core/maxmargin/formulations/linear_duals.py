"""Fits a classifier's linear problems by dual coordinate ascent."""

from collections.abc import Mapping

import numpy as np

from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.hard_margin import HardMargin
from maxmargin.formulations.hinge import hinge_dual
from maxmargin.formulations.linear_problems import LinearProblems, Schedule
from maxmargin.formulations.linear_space import Part
from maxmargin.formulations.subproblem import Subproblem
from maxmargin.kernels.families.linear import Linear
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.dual_cd import DualCd
from maxmargin.solvers.linear.losses import HingeLoss, JointLoss
from maxmargin.solvers.linear.weston_watkins import JointDualCd


def ascend(
    problems: LinearProblems,
    schedule: Schedule,
    earlier: Mapping[ClassPair | None, Machine],
    seed: int,
) -> list[Part]:
    """`earlier` has machines to start from."""
    space = problems.space

    def fit_one(context: SolverContext, last: Part | None) -> Part:
        problem = problems[context.machine]
        if isinstance(problem.loss, HingeLoss) and problem.loss.is_one_sided:
            return problems.constant(problem, context, has_dual=True)
        loss, design = problem.loss, space.design(problem.rows)
        known = last.machines if last else [earlier[p] for p in problem.pairs if p in earlier]
        start = intercepts = None
        if len(known) == len(problem.pairs):
            start = np.column_stack([machine.coefficients_at(problem.rows) for machine in known])
            intercepts = np.array([machine.intercept for machine in known])
        passes = last.optimality["iterations"] if last else 0
        if isinstance(loss, JointLoss):
            joint = JointDualCd(loss, design, context, start, passes, seed, intercepts)
            return problems.part(problem, joint.result(joint.solve()), context.tol)
        beta, review = None if start is None else start[:, 0], None
        is_hard, dual = np.isinf(loss.costs[0]), hinge_dual(problem.rows, loss.signs, loss.costs)
        x = None if space.nystrom or is_hard else space.features
        solver = DualCd(dual, design, context, beta, passes, seed, x)
        if is_hard:
            sides, norm = Subproblem(problem.name, problem.rows, loss.signs), design.norms.max()
            review = HardMargin(sides, space.features, Linear(), norm, context, solver).review
        return problems.part(problem, solver.result(solver.solve(review)), context.tol)

    return schedule(fit_one, problems.sizes)
