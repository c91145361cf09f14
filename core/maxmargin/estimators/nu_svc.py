"""The support vector classifier with ν in place of C."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from maxmargin.data.checks import require_choice
from maxmargin.data.classes import ClassTargets
from maxmargin.errors import InvalidInputError, Notice, advised
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.feature_learner import FeatureLearner
from maxmargin.estimators.kernel_machine import SupportVectorMachine
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.formulations.nu import NuResult, fit_nu_classes, in_time, largest_nu
from maxmargin.formulations.subproblem import subproblem, subproblem_size
from maxmargin.solvers.context import SolverContext


@with_parameters
class NuSVC(SupportVectorMachine[ClassTargets], FeatureLearner[ClassTargets], Classifier):
    """A kernel support vector classifier that is told how many rows may violate its margin.

    The shares that `nu` bounds go by row weight times class weight, in each machine.
    """

    type_name = "nu_svc"

    nu: float = DECLARED
    class_weight: str | Mapping[Any, float] | None = DECLARED
    probability: bool = DECLARED
    positive_class: Any = DECLARED
    multiclass: str = DECLARED
    seed: int = DECLARED
    random_state: Any = DECLARED

    def _check_parameters(self) -> None:
        require_choice("multiclass", self.multiclass, ("ovo", "ovr"))
        super()._check_parameters()

    def _check_rows(self, targets: ClassTargets, n_features: int) -> None:
        super()._check_rows(targets, n_features)
        problems = (subproblem(targets, pair) for pair in self._class_pairs(targets.classes))
        weights = targets.weights
        limit, name = min(
            (largest_nu(weights[rows], signs), name) for name, rows, signs in problems
        )
        if self.nu > (reach := limit * (1 + 1e-12)):
            step = 10 ** (math.floor(math.log10(reach)) - 3)  # down, so that the figure is feasible
            most = f"{math.floor(reach / step) * step:.4g}"
            cause = (
                f"nu {self.nu:g} is infeasible: to tell {name} it can be at most {most}, twice the "
                "smaller side's share of the weight."
            )
            remedy = 'Lower nu, or even the sides out with class_weight "balanced".'
            raise InvalidInputError.of(
                advised("infeasible_nu", cause, remedy, suggested=["balanced"])
            )

    def _fit(self, fit: Fit[ClassTargets]) -> Solution:
        targets, earlier = fit.targets, self._earlier_machines(fit)
        pairs, weights = self._class_pairs(targets.classes), targets.weights
        groups = targets.codes if self.multiclass == "ovo" else None
        space = self._smo_space(fit, weights, len(pairs), groups)

        def fit_one(context: SolverContext, last: NuResult | None) -> NuResult:
            pair = pairs[context.machine]
            problem = subproblem(targets, pair)
            start = last.machine if last else earlier.get(pair)
            iterations = last.optimality["iterations"] if last else 0
            given = (pair, problem, weights[problem.rows], self.nu, space, start, iterations)
            return in_time(partial(fit_nu_classes, *given), context)

        sizes = [subproblem_size(targets, pair) for pair in pairs]
        results = self._schedule(fit, fit_one, sizes, space.at_once)
        collapsed = [
            subproblem(targets, pair).name
            for pair, result in zip(pairs, results, strict=True)
            if result.collapsed and result.optimality["converged"]
        ]
        if collapsed:
            others = f" (and in {len(collapsed) - 1} more machines)" if len(collapsed) > 1 else ""
            detail = (
                f"nu {self.nu:g} is too small to tell {collapsed[0]}{others}: the classes overlap "
                "by more than that, so the margin has collapsed and the answers are arbitrary. "
                "Raise nu."
            )
            fit.notices.append(Notice(code="margin_collapsed", detail=detail))
        return Solution.in_space(space, [result.machine for result in results], fit.x)
