"""The parameters and the scheduling that the support vector classifier's relatives share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from maxmargin.estimators.base import Estimator, Rows
from maxmargin.estimators.parameters import DEFAULT_MEMORY_MB
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.schedule import Result, fit_machines
from maxmargin.monitor import Monitor
from maxmargin.solvers.context import SolverContext


@dataclass(kw_only=True, eq=False, repr=False)
class SmoEstimator(Estimator[Rows]):
    """Each field means what it does in `SVC`."""

    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int | None = None
    warm_start: bool = False
    threads: int | None = None
    memory_mb: float = DEFAULT_MEMORY_MB

    def _run(
        self,
        fit_one: Callable[[SolverContext, Result | None], Result],
        sizes: Sequence[int],
        monitor: Monitor,
    ) -> list[Result]:
        return fit_machines(
            fit_one,
            sizes,
            monitor,
            threads=self._threads,
            tol=self.tol,
            max_iter=self.max_iter,
            memory_mb=self.memory_mb,
        )

    def _earlier(self, counted: Rows, sides: ClassPair | None = None) -> Machine | None:
        """The last fit's machine with these sides, if it is to be the start."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        return next((m.among(counted.rows) for m in self.machines_ if m.sides == sides), None)
