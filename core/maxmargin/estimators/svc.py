"""The support vector classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.approximating import Approximating
from maxmargin.estimators.blending import Blending
from maxmargin.estimators.multilabel import MultiLabelClassifier
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.estimators.parameters import DECLARED, plain, with_parameters
from maxmargin.fitted.diagnosis import constant_model
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.machine_table import MachineCollector
from maxmargin.fitted.multiclass import JOINT
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.calibration import held_out_values
from maxmargin.formulations.fit import Fit
from maxmargin.formulations.hinge import fit_hinge
from maxmargin.formulations.linear_duals import ascend
from maxmargin.formulations.linear_problems import LinearProblems, Problem
from maxmargin.formulations.linear_smooth import SmoothFitter
from maxmargin.formulations.linear_space import LinearSpace
from maxmargin.formulations.schedule import fit_into
from maxmargin.formulations.small_hinges import SmallHinges
from maxmargin.formulations.solver_choice import (
    OPTIONS,
    SOLVERS,
    Request,
    check_request,
    check_size,
    choose_solver,
)
from maxmargin.formulations.starts import rebalanced
from maxmargin.formulations.streamed import fit_streamed_hinge
from maxmargin.formulations.subproblem import subproblem, subproblem_size
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.small import SmallSmo, smo_in
from maxmargin.solvers.dual.smo import Smo
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.sgd import Sgd
from maxmargin.solvers.linear.smooth_losses import SMOOTH_LOSSES
from maxmargin.solvers.linear.stream import Checkpoint
from maxmargin.solvers.linear.subgradient import Subgradient


@with_parameters
class SVC(
    Blending[ClassTargets],
    Approximating[ClassTargets],
    OnlineClassifier,
    MultiLabelClassifier,
):
    """A support vector classifier, with a certificate of how near it is to the optimum.

    With the solver "sgd" it has a `partial_fit`. The primal solvers have no α to start warm from.
    `y` may also give several labels for each row: as lists, or as a matrix of 0 and 1.
    """

    type_name = "svc"

    C: float = DECLARED
    hard_margin: bool = DECLARED
    loss: str = DECLARED
    penalty: str = DECLARED
    class_weight: str | Mapping[Any, float] | None = DECLARED
    intercept_shift: float | None = DECLARED
    probability: bool = DECLARED
    positive_class: Any = DECLARED
    multiclass: str = DECLARED
    batch_size: int | None = DECLARED
    learning_rate: float | None = DECLARED
    seed: int = DECLARED
    random_state: Any = DECLARED

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_request(self.solver, self._request)

    def _check_rows(self, targets: ClassTargets, n_features: int) -> None:
        super()._check_rows(targets, n_features)
        check_request(self.solver, self._request._replace(is_multilabel=targets.is_multilabel))
        check_size(self.solver, self._request, self._largest_machine(targets), n_features)
        is_one_machine = len(self._pairs_for(targets)) == 1
        if self.intercept_shift and (not is_one_machine or self.probability or self.can_continue):
            raise InvalidInputError(
                "intercept_shift is for two classes in one machine, with neither probability nor "
                'the solver "sgd". Otherwise, use class_weight.',
                code="invalid_parameter",
            )

    @property
    def _request(self) -> Request:
        given = tuple(name for name in OPTIONS if getattr(self, name) is not None)
        choices = (self.hard_margin, self.multiclass == JOINT, self.n_components, given)
        return Request(self.kernel_family, *choices, self.loss, self.penalty)

    @property
    def _is_squared(self) -> bool:
        return self.loss == "squared_hinge"

    def _largest_machine(self, targets: ClassTargets) -> int:
        sizes = np.sort(np.bincount(targets.codes))
        return int(sizes[-2:].sum() if self.multiclass == "ovo" else sizes.sum())

    def _fit(self, fit: Fit[ClassTargets]) -> Solution:
        solution = super()._fit(fit)
        if self.solver_ != "sgd":
            self.online_state_ = None
        return solution

    def _loss(self, fit: Fit[ClassTargets], solution: Solution, places: Indices) -> float:
        total = weight = 0.0
        weighted = replace(fit, targets=replace(fit.targets, row_weights=fit.targets.weights))
        for part in held_out_values(solution, weighted, places, self._threads):
            slacks = np.maximum(0, 1 - (2 * part.positive - 1) * part.values)
            total += np.sum(part.weights * (slacks**2 if self._is_squared else slacks))
            weight += part.weights.sum()
        return total / weight

    def _fit_as_given(self, fit: Fit[ClassTargets]) -> Solution:
        solver = self.solver
        if solver == "auto":
            solver = choose_solver(self._request, fit.x, self._largest_machine(fit.targets))
        kind = SOLVERS[solver].on_kernel_values
        solution = self._fit_kernel(fit, kind) if kind else self._fit_linear(fit, solver)
        self.solver_ = solver
        fit.notices.extend(constant_model(solution))
        if not self.intercept_shift:
            return solution
        (machine,), fit.path.last_costs = solution.machines, None  # no longer the solver's machine
        shifted = replace(machine, intercept=machine.intercept + float(self.intercept_shift))
        return replace(solution, machines=[shifted])

    def _fit_kernel(self, fit: Fit[ClassTargets], kind: type[DualSolver]) -> Solution:
        targets, earlier = fit.targets, self._earlier_machines(fit)
        pairs, costs = self._pairs_for(targets), self._costs(targets)
        groups = targets.codes if self.multiclass == "ovo" and not targets.is_multilabel else None
        space = self._smo_space(fit, costs, len(pairs), groups) if kind is Smo else self._space(fit)
        check_request(self.solver, self._request._replace(kernel=space.kernel))
        kind = smo_in(space) if kind is Smo else kind

        def fit_one(context: SolverContext, last: Machine | None) -> Machine:
            pair = pairs[context.machine]
            if settled := fit.path.still_optimal(earlier.get(pair), costs):
                context.report(1, 0, settled.optimality["kkt_violation"])
                return settled
            problem = subproblem(targets, pair)
            own = targets.costs_in_machine(costs[problem.rows], pair.positive)
            iterations = last.optimality["iterations"] if last else 0
            start = last or earlier.get(pair)
            if start is None and (other := fit.path.starts.get(pair)):
                start = other.among(targets.rows)
                if not self._is_squared:  # whose α have no bounds to stay at
                    start = rebalanced(start, targets.costs_in_machine(costs, pair.positive))
            return fit_hinge(
                pair,
                problem,
                own,
                fit.x,
                space,
                context,
                start,
                iterations,
                kind,
                squared=self._is_squared,
            )

        is_plain = kind is SmallSmo and not (earlier or self._is_squared)
        small = SmallHinges.of(fit.x, space, targets, pairs, costs, self.tol) if is_plain else None
        machines: Sequence[Machine] | None = small.machines(fit.monitor) if small else None
        fit.path.small = small if machines else None
        if not machines:
            fitted, sizes = MachineCollector(), [subproblem_size(targets, pair) for pair in pairs]
            fit_into(fitted, fit_one, sizes, fit.monitor, at_once=space.at_once, **self._limits)
            machines = fitted.in_order()
        # A linear model's intercepts are no longer the solver's, and each label has its own costs.
        # The squared hinge's optimum moves with every change of C.
        if not (space.kernel.is_linear or targets.is_multilabel or self._is_squared):
            fit.path.last_costs = costs
        return Solution.in_space(space, machines, fit.x)

    def _fit_linear(self, fit: Fit[ClassTargets], solver: str) -> Solution:
        if SOLVERS[solver].streams:
            problems = self._problems(fit, space := self._streamed_space(fit))
            fit_one = partial(fit_streamed_hinge, problems, space, squared=self._is_squared)
            return space.solution(self._schedule(fit, fit_one, problems.sizes, at_once=1))
        problems = self._problems(fit)
        schedule = partial(self._schedule, fit, at_once=problems.at_once)
        if solver == "sgd":
            return self._fit_by_steps(problems, schedule)
        if solver == "subgradient":
            return problems.space.solution(problems.descend(self._subgradient, schedule))
        earlier = self._earlier_machines(fit)
        if not problems.joint:  # whose warm start takes the intercepts too
            problems.space.make_sparse()
        if loss := SMOOTH_LOSSES.get(self.loss):
            problems = replace(problems, margin=loss.margin)
            fitter = SmoothFitter(
                problems, loss, self.penalty, solver == "dual_cd", earlier, self._seed
            )
            return problems.space.solution(schedule(fitter.fit_one, problems.sizes))
        return problems.space.solution(ascend(problems, schedule, earlier, self._seed))

    def _subgradient(self, problem: Problem, design: Design, context: SolverContext) -> Subgradient:
        return Subgradient(problem.loss, design, context, self._option("learning_rate"))

    def _stepper(
        self,
        problem: Problem,
        design: Design,
        context: SolverContext,
        earlier: Checkpoint | None = None,
    ) -> Sgd:
        options = {name: self._option(name) for name in SOLVERS["sgd"].options}
        return Sgd(problem.loss, design, context, seed=self._seed, earlier=earlier, **options)

    def _option(self, name: str) -> Any:
        return plain(getattr(self, name)) or OPTIONS[name]

    @property
    def can_continue(self) -> bool:
        return isinstance(self.solver, str) and self.solver == "sgd"

    def _continue(self, fit: Fit[ClassTargets]) -> Solution:
        state = self._earlier_state(self._class_pairs(fit.targets.classes))
        space = LinearSpace(fit.x, state.nystrom, self._threads, fit.monitor) if state else None
        self.solver_ = self.solver
        problems = self._problems(fit, space)
        schedule = partial(self._schedule, fit, at_once=problems.at_once)
        return self._continue_by_steps(problems, schedule, state)

    def _problems(self, fit: Fit[ClassTargets], space: LinearSpace | None = None) -> LinearProblems:
        targets = fit.targets
        if space is None:
            kernel = self._kernel_for(fit.x, targets.row_weights)
            space = LinearSpace.build(fit, kernel, self._count, self._seed, self._threads)
        pairs, costs = self._pairs_for(targets), self._costs(targets)
        return LinearProblems(space, targets, pairs, costs, joint=self.multiclass == JOINT)

    def _costs(self, targets: ClassTargets) -> Floats:
        return targets.weights * (np.inf if self.hard_margin else self.C)

    def resolved_parameters(self) -> dict[str, Any]:
        return {
            **super().resolved_parameters(),
            **{name: self._option(name) for name in SOLVERS[self.solver_].options},
            "C": None if self.hard_margin else float(self.C),
        }
