"""The support vector classifier with ν in place of C."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Matrix
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.calibrated import CalibratedClassifier
from maxmargin.estimators.parameters import require_choice, resolve_kernel
from maxmargin.estimators.smo_estimator import SmoEstimator
from maxmargin.fitted.diagnosis import large_scale
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.nu import NuResult, fit_nu_classes, largest_nu
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(SmoEstimator[ClassTargets], CalibratedClassifier):
    """A kernel support vector classifier that is told how many rows may violate its margin.

    Parameters, besides those that it shares with `SVC`
    ----------
    nu : At most this share of a machine's rows lies inside its margin or beyond, and at least this
        share are support vectors. Shares go by row weight times class weight.
    """

    type_name = "nu_svc"

    nu: float = 0.5
    class_weight: str | Mapping[Any, float] | None = None
    probability: bool = False
    positive_class: Any = None
    multiclass: str = "ovo"
    seed: int = 0

    def _check_parameters(self) -> None:
        require_choice("multiclass", self.multiclass, ("ovo", "ovr"))
        super()._check_parameters()

    def _check_rows(self, counted: ClassTargets, n_features: int) -> None:
        super()._check_rows(counted, n_features)
        contests, weights = map(counted.contest, self._plan_sides(counted.classes)), counted.weights
        limit, name = min((largest_nu(weights[own.rows], own.signs), own.name) for own in contests)
        if self.nu > (reach := limit * (1 + 1e-12)):
            step = 10 ** (math.floor(math.log10(reach)) - 3)  # down, so that the figure is feasible
            raise InvalidInputError(
                f"nu {self.nu:g} is infeasible: to tell {name} it can be at most "
                f"{math.floor(reach / step) * step:.4g}, twice the smaller side's share of the "
                'weight. Lower nu, or even the sides out with class_weight "balanced".',
                code="infeasible_nu",
            )

    def _fit(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        space = KernelSpace(x, resolve_kernel(self, x, counted.row_weights))
        sides, weights = self._plan_sides(counted.classes), counted.weights

        def fit_one(context: SolverContext, last: NuResult | None) -> NuResult:
            own = sides[context.machine]
            contest = counted.contest(own)
            start = last.machine if last else self._earlier(counted, own)
            iterations = last.optimality["iterations"] if last else 0
            return fit_nu_classes(
                own, contest, weights[contest.rows], self.nu, space, context, start, iterations
            )

        results = self._run(fit_one, [counted.difficulty(own) for own in sides], monitor)
        notices += large_scale(space)
        collapsed = [
            counted.contest(own).name
            for own, result in zip(sides, results, strict=True)
            if result.collapsed and result.optimality["converged"]
        ]
        if collapsed:
            others = f" (and in {len(collapsed) - 1} more machines)" if len(collapsed) > 1 else ""
            detail = (
                f"nu {self.nu:g} is too small to tell {collapsed[0]}{others}: the classes overlap "
                "by more than that, so the margin has collapsed and the answers are arbitrary. "
                "Raise nu."
            )
            notices.append(Notice(code="margin_collapsed", detail=detail))
        return Solution.in_space(space, [result.machine for result in results], x)
