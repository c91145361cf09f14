"""The one-class support vector machine."""

from functools import partial

from maxmargin.data.targets import Targets
from maxmargin.errors import Notice
from maxmargin.estimators.kernel_machine import SupportVectorMachine
from maxmargin.estimators.novelty import NoveltyDetector
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.formulations.nu import NuResult, fit_one_class, in_time
from maxmargin.solvers.context import SolverContext


@with_parameters
class OneClassSVM(SupportVectorMachine[Targets], NoveltyDetector):
    """Finds a region that holds most of the rows, and answers 1 inside it and -1 outside."""

    type_name = "one_class"
    _includes_boundary = True

    nu: float = DECLARED

    def _fit(self, fit: Fit[Targets]) -> Solution:
        weights = fit.targets.row_weights
        space = self._smo_space(fit, weights)

        def fit_one(context: SolverContext, last: NuResult | None) -> NuResult:
            start = last.machine if last else self._earlier_machines(fit).get(None)
            given = (fit.x, weights, self.nu, space, start, self._includes_boundary)
            return in_time(partial(fit_one_class, *given), context)

        (result,) = self._schedule(fit, fit_one, [len(weights)], space.at_once)
        if result.collapsed and result.optimality["converged"]:
            detail = (
                f"With nu {self.nu:g} the {self.kernel_family.name} kernel hardly separates "
                "the rows from the origin, so the margin has collapsed and the answers are "
                "arbitrary. Raise nu, or use the rbf kernel with a lower gamma."
            )
            fit.notices.append(Notice(code="margin_collapsed", detail=detail))
        return Solution.over_vectors(space.kernel, [result.machine], fit.x)
