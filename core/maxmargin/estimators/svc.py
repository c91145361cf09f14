"""The support vector classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.calibrated import CalibratedClassifier
from maxmargin.estimators.classes import ClassifiedRows
from maxmargin.estimators.diagnosis import constant_model, large_scale
from maxmargin.estimators.hinge import HingeProblem, fit_hinge
from maxmargin.estimators.machine import Machine
from maxmargin.estimators.multiclass import Sides
from maxmargin.estimators.parameters import DEFAULT_MEMORY_MB, require_choice, resolve_kernel
from maxmargin.estimators.schedule import fit_machines
from maxmargin.estimators.solution import Solution
from maxmargin.kernels.functions import Kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import Indices, Matrix
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext

SOLVERS = ("auto", "smo")


class SVC(CalibratedClassifier):
    """A kernel support vector classifier, solved exactly and certified.

    Parameters
    ----------
    C : The cost of a unit of slack. Row and class weights multiply it.
    hard_margin : Allow no slack; `fit` raises `NotSeparableError` if that is impossible.
    kernel, gamma, degree, coef0 : "rbf", "linear", "poly" or "sigmoid", and their constants.
        gamma "scale" is 1 / (features × the variance of all entries).
    tol : The largest KKT violation that counts as converged.
    max_iter : The most pair updates for each machine.
    class_weight : "balanced", or a map from label to weight.
    probability : Also fit probabilities, at the cost of five more fits. They then decide labels.
    positive_class : The class on the positive side of its machines, instead of the later one.
    multiclass : "ovo" (pairs vote) or "ovr" (each class against the rest).
    solver : "smo", which "auto" also picks.
    seed : For what is random, as the folds behind the probabilities.
    warm_start : Start from the last fit's α, as when stepping along C on the same rows.
    threads : By default, all the CPUs that the process may use.
    memory_mb : Working memory for cached kernel rows. Less is slower, never wrong.
    """

    type_name = "svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        hard_margin: bool = False,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        probability: bool = False,
        positive_class: Any = None,
        multiclass: str = "ovo",
        solver: str = "auto",
        seed: int = 0,
        warm_start: bool = False,
        threads: int | None = None,
        memory_mb: float = DEFAULT_MEMORY_MB,
    ) -> None:
        self.C = C
        self.hard_margin = hard_margin
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.probability = probability
        self.positive_class = positive_class
        self.multiclass = multiclass
        self.solver = solver
        self.seed = seed
        self.warm_start = warm_start
        self.threads = threads
        self.memory_mb = memory_mb

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_choice("solver", self.solver, SOLVERS)
        if (
            self.hard_margin
            and not Kernel(self.kernel, 1, self.coef0, self.degree).positive_definite
        ):
            raise InvalidInputError(
                "A hard margin needs a positive definite kernel: rbf, linear, or poly with a coef0 "
                "of 0 or more. With this one, give a C instead.",
                code="invalid_parameter",
            )

    def _fit(
        self, x: Matrix, counted: ClassifiedRows, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        space = KernelSpace(x, resolve_kernel(self, x, counted.row_weights))
        sides = self._plan_sides(counted.classes)
        costs = counted.weights * (np.inf if self.hard_margin else self.C)
        earlier = self._earlier_machines(counted.rows)

        def fit_one(context: SolverContext, last: Machine | None) -> Machine:
            own = sides[context.machine]
            name, rows, signs = counted.contest(own)
            problem = HingeProblem(own, name, rows, signs, costs[rows])
            iterations = last.optimality["iterations"] if last else 0
            return fit_hinge(problem, x, space, context, last or earlier.get(own), iterations)

        machines = fit_machines(
            fit_one,
            [counted.difficulty(own) for own in sides],
            monitor,
            threads=self._threads,
            tol=self.tol,
            max_iter=self.max_iter,
            memory_mb=self.memory_mb,
        )
        solution = Solution.in_space(space, machines, x)
        notices += large_scale(space) + constant_model(solution)
        return solution

    def _earlier_machines(self, rows: Indices) -> dict[Sides | None, Machine]:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return {}
        return {machine.sides: machine.among(rows) for machine in self.machines_}

    def resolved_parameters(self) -> dict[str, Any]:
        cost = None if self.hard_margin else float(self.C)
        return {**super().resolved_parameters(), "C": cost, "solver": "smo"}
