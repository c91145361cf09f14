"""The one-class support vector machine."""

from dataclasses import dataclass

from maxmargin.data.matrices import Matrix
from maxmargin.data.targets import Targets
from maxmargin.errors import Notice
from maxmargin.estimators.novelty import NoveltyDetector
from maxmargin.estimators.parameters import resolve_kernel
from maxmargin.estimators.smo_estimator import SmoEstimator
from maxmargin.fitted.diagnosis import large_scale
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.nu import NuResult, fit_one_class
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(SmoEstimator[Targets], NoveltyDetector):
    """Finds a region that holds most of the rows, and answers 1 inside it and -1 outside.

    Parameters, besides those that it shares with `SVC`
    ----------
    nu : At most this share of the training rows lies outside, and at least this share are support
        vectors.
    """

    type_name = "one_class"

    nu: float = 0.5

    def _fit(
        self, x: Matrix, counted: Targets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        space = KernelSpace(x, resolve_kernel(self, x, counted.row_weights))

        def fit_one(context: SolverContext, last: NuResult | None) -> NuResult:
            start = last.machine if last else self._earlier(counted)
            return fit_one_class(x, counted.row_weights, self.nu, space, context, start)

        (result,) = self._run(fit_one, [x.shape[0]], monitor)
        notices += large_scale(space)
        if result.collapsed and result.optimality["converged"]:
            detail = (
                f"With nu {self.nu:g} the {self.kernel} kernel hardly separates the rows from the "
                "origin, so the margin has collapsed and the answers are arbitrary. Raise nu, or "
                "use the rbf kernel with a lower gamma."
            )
            notices.append(Notice(code="margin_collapsed", detail=detail))
        return Solution.over_vectors(space.kernel, [result.machine], x)
