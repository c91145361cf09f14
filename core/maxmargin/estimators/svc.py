"""The support vector classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import Notice
from maxmargin.estimators.calibrated import CalibratedClassifier
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.estimators.parameters import (
    DEFAULT_MEMORY_MB,
    invalid_parameter,
    plain,
    require_choice,
    require_count,
    require_positive,
    resolve_kernel,
)
from maxmargin.estimators.sharing import SharingClassifier
from maxmargin.fitted.diagnosis import constant_model, large_scale
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import JOINT, ClassPair
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.hinge import HingeProblem, fit_hinge
from maxmargin.formulations.linear_duals import ascend
from maxmargin.formulations.linear_problems import LinearProblems, Problem, Schedule
from maxmargin.formulations.linear_space import LinearSpace
from maxmargin.formulations.schedule import fit_machines
from maxmargin.formulations.solver_choice import (
    OPTIONS,
    SOLVERS,
    Request,
    check_request,
    check_size,
    choose_solver,
)
from maxmargin.kernels.families import Kernel, make_kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.smo import Smo
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.sgd import Sgd
from maxmargin.solvers.linear.stream import Checkpoint
from maxmargin.solvers.linear.subgradient import Subgradient

MAX_LEARNING_RATE = 1e6


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(OnlineClassifier, CalibratedClassifier, SharingClassifier):
    """A support vector classifier, with a certificate of how near it is to the optimum.

    Parameters
    ----------
    C : The cost of a unit of slack. Row and class weights multiply it.
    hard_margin : Allow no slack; `fit` raises `NotSeparableError` if that is impossible.
    kernel, gamma, degree, coef0 : "rbf", "linear", "poly" or "sigmoid", and their constants.
        gamma "scale" is 1 / (features × the variance of all entries).
    tol : What counts as converged: the KKT violation for the kernel solvers, the relative duality
        gap for "dual_cd", and the objective's relative progress for "sgd" and "subgradient".
    max_iter : For each machine, the most pair updates of "smo" and "platt", iterations of "qp",
        or passes of a linear solver.
    class_weight : "balanced", or a map from label to weight.
    probability : Also fit probabilities, at the cost of five more fits. They then decide labels.
    positive_class : The class on the positive side of its machines, instead of the later one.
    multiclass : "ovo" (pairs vote), "ovr" (each class against the rest), or "weston_watkins" (one
        joint problem).
    solver : One of `svc_solvers.SOLVERS`, or "auto" for the fastest that gives a certificate.
        With "sgd" there is a `partial_fit`.
    batch_size : The rows in each step of "sgd"; 1 by default.
    learning_rate : Multiplies the early steps of "sgd" and "subgradient", which the data's scale
        sets; 1 by default.
    n_components : Approximate the kernel on this many landmark rows, for a linear solver.
    seed : For what is random: the order of rows, the landmarks, the probabilities' folds.
    warm_start : Start from the last fit's α, as when stepping along C on the same rows. The
        primal solvers have no α, and start afresh.
    threads : By default, all the CPUs that the process may use.
    memory_mb : Working memory for cached kernel rows. Less is slower, never wrong.
    """

    type_name = "svc"

    C: float = 1.0
    hard_margin: bool = False
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int | None = None
    class_weight: str | Mapping[Any, float] | None = None
    probability: bool = False
    positive_class: Any = None
    multiclass: str = "ovo"
    solver: str = "auto"
    batch_size: int | None = None
    learning_rate: float | None = None
    n_components: int | None = None
    seed: int = 0
    warm_start: bool = False
    threads: int | None = None
    memory_mb: float = DEFAULT_MEMORY_MB

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_choice("solver", self.solver, ("auto", *SOLVERS))
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        if self.learning_rate is not None:
            require_positive("learning_rate", self.learning_rate)
            if self.learning_rate > MAX_LEARNING_RATE:
                expected = f"at most {MAX_LEARNING_RATE:g}"
                raise invalid_parameter("learning_rate", expected, self.learning_rate)
        check_request(self.solver, self._request)

    def _check_rows(self, counted: ClassTargets, n_features: int) -> None:
        super()._check_rows(counted, n_features)
        check_size(self.solver, self._request, self._largest_machine(counted), n_features)

    @property
    def _request(self) -> Request:
        kernel = make_kernel(self.kernel, 1, self.coef0, self.degree)
        given = tuple(name for name in OPTIONS if getattr(self, name) is not None)
        return Request(kernel, self.hard_margin, self.multiclass == JOINT, self.n_components, given)

    def _largest_machine(self, counted: ClassTargets) -> int:
        sizes = np.sort(np.bincount(counted.codes))
        return int(sizes[-2:].sum() if self.multiclass == "ovo" else sizes.sum())

    def _fit(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        monitor.raise_if_cancelled()  # each step of the set-up is one quick pass over the rows
        kernel, solver = resolve_kernel(self, x, counted.row_weights), self.solver
        monitor.raise_if_cancelled()
        if solver == "auto":
            solver = choose_solver(self._request, x, self._largest_machine(counted))
        if kind := SOLVERS[solver].on_kernel_values:
            space = self._loan.space(x, kernel) if self._loan else KernelSpace(x, kernel)
            solution = self._fit_kernel(space, x, counted, kind, monitor, notices)
        else:
            problems = self._problems(self._new_space(x, kernel, monitor, notices), counted)
            solution = self._fit_linear(solver, problems, self._schedule(monitor))
        if solver != "sgd":
            self.memory_ = None
        self.solver_ = solver
        if len(solution.support) and not abs(solution.vectors[:1] - solution.vectors[-1:]).sum():
            notices += constant_model(solution)  # it reads every vector, which can rival the fit
        return solution

    def _fit_kernel(
        self,
        space: KernelSpace,
        x: Matrix,
        counted: ClassTargets,
        kind: type[DualSolver],
        monitor: Monitor,
        notices: list[Notice],
    ) -> Solution:
        sides, costs = self._plan_sides(counted.classes), self._costs(counted)
        earlier = self._earlier_machines(counted.rows)
        if kind is Smo:
            self._share_values(space, counted, costs, len(sides))

        def fit_one(context: SolverContext, last: Machine | None) -> Machine:
            own = sides[context.machine]
            if settled := self._still_optimal(earlier.get(own), costs):
                context.report(1, 0, settled.optimality["kkt_violation"])
                return settled
            name, rows, signs = counted.contest(own)
            problem = HingeProblem(own, name, rows, signs, costs[rows])
            iterations = last.optimality["iterations"] if last else 0
            start = last or earlier.get(own)
            return fit_hinge(problem, x, space, context, start, iterations, kind)

        machines = self._schedule(monitor)(fit_one, [counted.difficulty(own) for own in sides])
        if not space.kernel.is_linear:  # whose stored intercepts are no longer the solver's
            self._remember(costs)
        notices += large_scale(space)
        return Solution.in_space(space, machines, x)

    def _fit_linear(self, solver: str, problems: LinearProblems, schedule: Schedule) -> Solution:
        if solver == "sgd":
            return self._fit_by_steps(problems, schedule)
        if solver == "subgradient":
            return problems.space.solution(problems.descend(self._subgradient, schedule))
        earlier = self._earlier_machines(problems.counted.rows)
        return problems.space.solution(ascend(problems, schedule, earlier, self.seed))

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
        return Sgd(problem.loss, design, context, seed=self.seed, earlier=earlier, **options)

    def _option(self, name: str) -> Any:
        return plain(getattr(self, name)) or OPTIONS[name]

    @property
    def can_continue(self) -> bool:
        return isinstance(self.solver, str) and self.solver == "sgd"

    def _continue(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        if memory := self._remembered(self._plan_sides(counted.classes)):
            space = LinearSpace(x, memory.nystrom, self._threads, monitor)
        else:
            space = self._new_space(
                x, resolve_kernel(self, x, counted.row_weights), monitor, notices
            )
        self.solver_ = self.solver
        return self._continue_by_steps(
            self._problems(space, counted), self._schedule(monitor), memory
        )

    def _new_space(
        self, x: Matrix, kernel: Kernel, monitor: Monitor, notices: list[Notice]
    ) -> LinearSpace:
        count, threads = self.n_components, self._threads
        return LinearSpace.build(x, kernel, count, self.seed, threads, monitor, notices)

    def _problems(self, space: LinearSpace, counted: ClassTargets) -> LinearProblems:
        sides, costs = self._plan_sides(counted.classes), self._costs(counted)
        return LinearProblems(space, counted, sides, costs, joint=self.multiclass == JOINT)

    def _costs(self, counted: ClassTargets) -> Floats:
        return counted.weights * (np.inf if self.hard_margin else self.C)

    def _schedule(self, monitor: Monitor) -> Callable[..., list[Any]]:
        return partial(
            fit_machines,
            monitor=monitor,
            threads=self._threads,
            tol=self.tol,
            max_iter=self.max_iter,
            memory_mb=self.memory_mb,
        )

    def _earlier_machines(self, rows: Indices) -> dict[ClassPair | None, Machine]:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return {}
        return {machine.sides: machine.among(rows) for machine in self.machines_}

    def resolved_parameters(self) -> dict[str, Any]:
        return {
            **super().resolved_parameters(),
            **{name: self._option(name) for name in SOLVERS[self.solver_].options},
            "C": None if self.hard_margin else float(self.C),
            "solver": self.solver_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        self.solver_ = self.solver
        return self
