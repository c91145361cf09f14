"""A classifier's problems as the linear solvers take them, and the machines of their fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.linear_space import LinearSpace, Part
from maxmargin.formulations.subproblem import subproblem, subproblem_size
from maxmargin.runtime.threads import IN_CALLER
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.margins import margin_kinds
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.losses import HingeLoss, JointLoss
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.stream import Checkpoint

THREADS_FROM_CELLS = 50_000  # in all the problems' rows

FitOne: TypeAlias = Callable[[SolverContext, Part | None], Part]
# `fit_machines`, with its monitor and its limits filled in.
Schedule: TypeAlias = Callable[[FitOne, Sequence[int]], list[Part]]


class Problem(NamedTuple):
    name: str  # for messages
    pairs: list[ClassPair]
    rows: Indices
    loss: HingeLoss | JointLoss


class PrimalSolver(Protocol):
    def solve(self, context: SolverContext) -> LinearFit: ...


Solver = TypeVar("Solver", bound=PrimalSolver)


@dataclass(frozen=True)
class LinearProblems:
    """A problem for each of `pairs`, or one for them all if they are fitted jointly."""

    space: LinearSpace
    targets: ClassTargets
    pairs: list[ClassPair]
    costs: Floats
    joint: bool = False
    margin: float = 1.0  # of a two-class machine; at 0 it has no support vectors

    @property
    def sizes(self) -> list[int]:
        if self.joint:
            return [len(self.costs)]
        return [subproblem_size(self.targets, pair) for pair in self.pairs]

    @property
    def at_once(self) -> int | None:
        features = self.space.features
        n_cells = sum(self.sizes) * features.size / features.shape[0]
        return IN_CALLER if n_cells < THREADS_FROM_CELLS else None

    def __getitem__(self, number: int) -> Problem:
        if self.joint:
            loss = JointLoss(self.targets.codes, self.costs, len(self.pairs))
            return Problem("the classes", self.pairs, np.arange(len(self.costs)), loss)
        name, rows, signs = subproblem(self.targets, self.pairs[number])
        costs = self.targets.costs_in_machine(self.costs[rows], self.pairs[number].positive)
        hinge = HingeLoss(signs, costs, self.margin)
        return Problem(name, [self.pairs[number]], rows, hinge)

    def part(self, problem: Problem, fit: LinearFit, tol: float) -> Part:
        loss = problem.loss
        if isinstance(loss, JointLoss):
            # A class's machine lists the rows of other classes, with their α and slack against it,
            # and its own rows, with the sum of their α and their largest slack.
            margins, ones = loss.margins(fit.values), np.ones(len(problem.rows))
            margins[loss.true_class] = margins.min(axis=1)
            machines = [_machine(problem, fit, k, of, ones, tol) for k, of in enumerate(margins.T)]
        elif self.margin:
            machine = _machine(problem, fit, 0, loss.margins(fit.values)[:, 0], loss.signs, tol)
            machines = [replace(machine, squared_norm=float(np.square(fit.weights).sum()))]
        else:
            intercept, pair = float(fit.intercepts[0]), problem.pairs[0]
            machines = [Machine(intercept=intercept, optimality=fit.optimality, pair=pair)]
        return self.space.part(machines, fit.weights, fit.optimality)

    def constant(self, problem: Problem, context: SolverContext, *, has_dual: bool) -> Part:
        """The part for a label that every row has, or none."""
        assert isinstance(problem.loss, HingeLoss)
        context.report(1, 0, None)
        signs, weights = problem.loss.signs, np.zeros((1, self.space.features.shape[1]))
        values, coefficients = np.inf * signs[:, None], 0 * signs[:, None] if has_dual else None
        fit = LinearFit(weights, signs[:1], values, certify("exact", 0, 0, 0, 0), coefficients)
        return self.part(problem, fit, context.tol)

    def descend(
        self,
        start: Callable[[Problem, Design, SolverContext], Solver],
        schedule: Schedule,
        online: Callable[[Solver, LinearFit], Checkpoint] | None = None,
    ) -> list[Part]:
        """Fit each problem by a primal solver. `online` makes the state for `partial_fit`."""
        unfinished: dict[int, Solver] = {}

        def fit_one(context: SolverContext, last: Part | None) -> Part:
            number = context.machine
            problem = self[number]
            solver = unfinished.pop(number, None)
            solver = solver or start(problem, self.space.design(problem.rows), context)
            fit = solver.solve(context)
            if fit.optimality["stop_reason"] == "time_limit":
                unfinished[number] = solver
            part = self.part(problem, fit, context.tol)
            return part._replace(online=online(solver, fit)) if online else part

        return schedule(fit_one, self.sizes)


def _machine(
    problem: Problem, fit: LinearFit, k: int, margins: Floats, signs: Floats, tol: float
) -> Machine:
    """The machine of the fit's function k, from every row's margin under it."""
    beta, wanted = None if fit.coefficients is None else fit.coefficients[:, k], problem.loss.margin
    support = np.flatnonzero(margins <= wanted + tol if beta is None else beta)
    return Machine(
        pair=problem.pairs[k],
        intercept=float(fit.intercepts[k]),
        optimality=_share(fit.optimality, len(problem.pairs)),
        rows=problem.rows[support],
        coefficients=None if beta is None else beta[support],
        alphas=None if beta is None else np.abs(beta[support]),
        margins=margins[support],
        slacks=np.maximum(0, wanted - margins[support]),
        kinds=margin_kinds(margins[support] / wanted, signs[support], tol / wanted),
    )


def _share(whole: Optimality, count: int) -> Optimality:
    """Equal parts of the objectives, so that the machines' add up to the model's."""
    primal, dual = whole["primal"], whole["dual"]
    return {**whole, "primal": primal and primal / count, "dual": dual and dual / count}
