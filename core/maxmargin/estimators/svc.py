"""The support vector classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from maxmargin.errors import InvalidInputError, Notice, quoted, warn
from maxmargin.estimators import base
from maxmargin.estimators.classes import (
    ClassifiedRows,
    Labels,
    as_labels,
    class_index,
    classify_rows,
)
from maxmargin.estimators.diagnosis import diagnose
from maxmargin.estimators.hinge import HingeProblem, fit_hinge
from maxmargin.estimators.kernel_machines import KernelMachines
from maxmargin.estimators.machine import Machine
from maxmargin.estimators.multiclass import SCHEMES, Sides, class_scores, machine_sides, winners
from maxmargin.estimators.schedule import fit_machines
from maxmargin.estimators.sklearn_bridge import classifier_tags
from maxmargin.kernels.functions import FAMILIES, Kernel, scale_gamma
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import Floats, Indices, Matrix, as_matrix
from maxmargin.monitor import Monitor
from maxmargin.parallel import usable_cpus
from maxmargin.solvers.certificate import Optimality, combine
from maxmargin.solvers.context import SolverContext
from maxmargin.team import Team

SOLVERS = ("auto", "smo")
DEFAULT_MEMORY_MB = 2048


class SVC(base.Estimator):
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
    positive_class : The class on the positive side of its machines, instead of the later one.
    multiclass : "ovo" (pairs vote) or "ovr" (each class against the rest).
    solver : "smo", which "auto" also picks.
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
        positive_class: Any = None,
        multiclass: str = "ovo",
        solver: str = "auto",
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
        self.positive_class = positive_class
        self.multiclass = multiclass
        self.solver = solver
        self.warm_start = warm_start
        self.threads = threads
        self.memory_mb = memory_mb

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, monitor: Monitor | None = None
    ) -> Self:
        """Warnings go to `warnings_`, and to Python's `warnings` unless a monitor is given."""
        x = as_matrix(X)
        classified, sides = self.pose(as_labels(y, x.shape[0]), sample_weight)
        if len(classified.rows) < x.shape[0]:
            x = x[classified.rows]
        space = KernelSpace(x, self._resolve_kernel(x, classified.row_weights))
        machines = self._fit_machines(x, space, classified, sides, monitor or Monitor())

        self.fitted_ = KernelMachines.gather(machines, x, classified.rows, space)
        self.classes_ = classified.classes
        self.support_classes_ = classified.codes[np.searchsorted(classified.rows, self.support_)]
        self.multiclass_ = self.multiclass
        self.warnings_: list[Notice] = diagnose(self.fitted_, space, self.tol)
        self.n_features_in_ = x.shape[1]
        if monitor is None:
            warn(self.warnings_, stacklevel=2)
        return self

    def pose(self, labels: Labels, sample_weight: Any) -> tuple[ClassifiedRows, list[Sides]]:
        """The rows that count and the machines to fit. Raises all that needs no features to see."""
        self._check_parameters()
        classified = classify_rows(labels, sample_weight, self.class_weight)
        n_classes, positive = len(classified.classes), None
        if self.positive_class is not None:
            if n_classes > 2 and self.multiclass == "ovr":
                raise InvalidInputError(
                    'With multiclass "ovr" every class is positive in its own machine: leave '
                    "positive_class out.",
                    code="invalid_parameter",
                )
            positive = class_index(classified.classes, self.positive_class, "positive_class")
        return classified, machine_sides(self.multiclass, n_classes, positive)

    def _check_parameters(self) -> None:
        base.require_choice("kernel", self.kernel, FAMILIES)
        base.require_choice("multiclass", self.multiclass, SCHEMES)
        base.require_choice("solver", self.solver, SOLVERS)
        for name in ("C", "tol", "memory_mb"):
            base.require_positive(name, getattr(self, name))
        if not (isinstance(self.gamma, str) and self.gamma == "scale"):
            base.require_positive('gamma, unless it is "scale",', self.gamma)
        for name in ("degree", "max_iter", "threads"):
            if name == "degree" or getattr(self, name) is not None:
                base.require_count(name, getattr(self, name))
        if self.degree > 1000:
            raise base.invalid_parameter("degree", "at most 1000", self.degree)
        if self.C > 1e30:
            raise base.invalid_parameter("C", "at most 1e30 (hard_margin sets no bound)", self.C)
        if not base.is_finite_number(self.coef0):
            raise base.invalid_parameter("coef0", "a finite number", self.coef0)
        if (
            self.hard_margin
            and not Kernel(self.kernel, 1, self.coef0, self.degree).positive_definite
        ):
            raise InvalidInputError(
                "A hard margin needs a positive definite kernel: rbf, linear, or poly with a coef0 "
                "of 0 or more. With this one, give a C instead.",
                code="invalid_parameter",
            )

    def _resolve_kernel(self, x: Matrix, row_weights: Floats) -> Kernel:
        if "gamma" not in FAMILIES[self.kernel].parameters:
            return Kernel(self.kernel)
        gamma = scale_gamma(x, row_weights) if isinstance(self.gamma, str) else float(self.gamma)
        return Kernel(self.kernel, gamma, float(self.coef0), int(self.degree))

    def _fit_machines(
        self,
        x: Matrix,
        space: KernelSpace,
        classified: ClassifiedRows,
        sides: list[Sides],
        monitor: Monitor,
    ) -> list[Machine]:
        codes, names = classified.codes, classified.classes.tolist()
        costs = classified.weights * (np.inf if self.hard_margin else self.C)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        earlier = self._earlier_machines(classified.rows)
        threads = self._threads
        memory_bytes = int(self.memory_mb * 2**20) // min(threads, len(sides))

        def fit_one(number: int, team: Team, deadline: float, last: Machine | None) -> Machine:
            positive, negative = own = sides[number]
            if negative is None:
                rows, opponent = np.arange(len(codes)), "the rest"
            else:
                rows = np.sort(np.concatenate([members[positive], members[negative]]))
                opponent = quoted(names[negative])
            name = f"class {quoted(names[positive])} from {opponent}"
            signs = np.where(codes[rows] == positive, 1.0, -1.0)
            problem = HingeProblem(own, name, rows, signs, costs[rows])
            context = SolverContext(
                team, monitor, number, self.tol, self.max_iter, deadline, memory_bytes
            )
            iterations = last.optimality["iterations"] if last else 0
            return fit_hinge(problem, x, space, context, last or earlier.get(own), iterations)

        sizes = [len(members[a]) + (0 if b is None else len(members[b])) for a, b in sides]
        return fit_machines(fit_one, sizes, threads, monitor)

    def _earlier_machines(self, rows: Indices) -> dict[Sides, Machine]:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return {}
        return {machine.sides: machine.among(rows) for machine in self.machines_}

    @property
    def _threads(self) -> int:
        return self.threads or usable_cpus()

    def decision_values(self, X: Any) -> Floats:
        """One column for each of `machines_`."""
        x = self._queries(X)
        return self.fitted_.decision_values(x, self._threads)

    def scores_from(self, decision_values: Floats) -> Floats:
        """One column for each of `classes_`, for ranking them."""
        return class_scores(self.multiclass_, decision_values, self._sides, len(self.classes_))

    def labels_from(self, scores: Floats) -> Labels:
        labels: Labels = self.classes_[winners(scores, self._sides)]
        return labels

    def decision_function(self, X: Any) -> Floats:
        """As in scikit-learn: the score of `classes_[1]` for two classes, else of each class."""
        scores = self.scores_from(self.decision_values(X))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Labels:
        return self.labels_from(self.scores_from(self.decision_values(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        predicted = self.predict(X)
        return float(np.average(predicted == as_labels(y, len(predicted)), weights=sample_weight))

    @property
    def _sides(self) -> list[Sides]:
        return [machine.sides for machine in self.machines_]

    @property
    def machines_(self) -> list[Machine]:
        return self.fitted_.machines

    @property
    def optimality_(self) -> Optimality:
        return combine([machine.optimality for machine in self.machines_])

    @property
    def support_(self) -> Indices:
        return self.fitted_.support

    @property
    def support_vectors_(self) -> Matrix:
        return self.fitted_.vectors

    @property
    def n_support_(self) -> Indices:
        return np.bincount(self.support_classes_, minlength=len(self.classes_))

    @property
    def dual_coef_(self) -> Floats:
        """α·y, with a row for each machine and a column for each of `support_`."""
        return np.asarray(self.fitted_.coefficients.toarray())

    @property
    def intercept_(self) -> Floats:
        return self.fitted_.intercepts

    @property
    def coef_(self) -> Floats:
        return self.fitted_.dense_weights()

    @property
    def gamma_(self) -> float:
        return self.fitted_.kernel.gamma

    @property
    def n_iter_(self) -> int:
        return self.optimality_["iterations"]

    def __sklearn_tags__(self) -> Any:
        return classifier_tags()

    def resolved_parameters(self) -> dict[str, Any]:
        """What defined the fit, with each automatic choice made and what did not apply as None."""
        kernel, classes = self.fitted_.kernel, self.classes_.tolist()
        weights, positive = self.class_weight, None
        if isinstance(weights, Mapping):
            weights = {str(label): float(weight) for label, weight in weights.items()}
        if len(classes) == 2:
            positive = classes[self._sides[0].positive]
        elif self.positive_class is not None:
            positive = classes[class_index(self.classes_, self.positive_class, "positive_class")]
        return {
            "C": None if self.hard_margin else float(self.C),
            "hard_margin": bool(self.hard_margin),
            "kernel": kernel.name,
            **{
                name: getattr(kernel, name) if name in kernel.family.parameters else None
                for name in ("gamma", "degree", "coef0")
            },
            "tol": float(self.tol),
            "max_iter": self.max_iter and int(self.max_iter),
            "class_weight": weights,
            "positive_class": positive,
            "multiclass": self.multiclass_,
            "solver": "smo",
        }

    def to_state(self) -> dict[str, Any]:
        return {
            "parameters": self.resolved_parameters(),
            "classes": self.classes_.tolist(),
            "support_classes": self.support_classes_,
            "machines": self.fitted_.to_state(),
            "warnings": self.warnings_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = cls(**{name: v for name, v in state["parameters"].items() if v is not None})
        self.fitted_ = KernelMachines.from_state(state["machines"])
        self.classes_ = np.array(state["classes"])
        self.support_classes_ = state["support_classes"]
        self.multiclass_ = self.multiclass
        self.warnings_ = state["warnings"]
        self.n_features_in_ = self.support_vectors_.shape[1]
        return self
