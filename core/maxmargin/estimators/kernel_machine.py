"""What all kernel machines share, and what those among them that solve a dual share besides."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.diagnosis import large_scale
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.fit import Fit, T
from maxmargin.formulations.schedule import Result, fit_machines
from maxmargin.kernels.families import FAMILIES, Kernel, make_kernel
from maxmargin.kernels.gamma import scale_gamma
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.context import SolverContext


@with_parameters
class KernelMachine(Estimator[T]):
    kernel: str = DECLARED
    gamma: float | str = DECLARED
    degree: int = DECLARED
    coef0: float = DECLARED
    tol: float = DECLARED
    threads: int | None = DECLARED

    def _kernel_for(self, x: Matrix, row_weights: Floats) -> Kernel:
        if not FAMILIES[self.kernel].parameters:
            return make_kernel(self.kernel)
        gamma = scale_gamma(x, row_weights) if isinstance(self.gamma, str) else float(self.gamma)
        return make_kernel(self.kernel, gamma, float(self.coef0), int(self.degree))


@with_parameters
class SupportVectorMachine(KernelMachine[T]):
    max_iter: int | None = DECLARED
    warm_start: bool = DECLARED
    memory_mb: float = DECLARED

    def _space(self, fit: Fit[T]) -> KernelSpace:
        fit.monitor.raise_if_cancelled()  # each step of the set-up is one quick pass over the rows
        kernel, cache = self._kernel_for(fit.x, fit.targets.row_weights), fit.path.cache
        fit.monitor.raise_if_cancelled()
        space = cache.space(fit.x, kernel) if cache else KernelSpace(fit.x, kernel)
        fit.notices.extend(large_scale(space))
        return space

    def _share_gram(
        self,
        fit: Fit[T],
        space: KernelSpace,
        costs: Floats,
        n_machines: int,
        groups: Indices | None,
    ) -> None:
        """Let SMO's machines share Gram blocks. With `groups`, each machine is on two of them."""
        memory, largest, cache = int(self.memory_mb * 2**20), float(costs.max()), fit.path.cache
        in_pairs = groups is not None
        if cache and (
            gram := cache.store.gram(space.kernel, memory, largest, self.tol, in_pairs=in_pairs)
        ):
            space.adopt(gram.renumbered(cache.rows[fit.targets.rows]), memory)
            return
        space.share_values(
            groups if groups is not None and n_machines > 1 else np.zeros(len(costs), np.intp),
            min(self._threads, n_machines),
            memory,
            in_double=space.needs_double(largest, self.tol),
        )

    def _schedule(
        self,
        fit: Fit[T],
        fit_one: Callable[[SolverContext, Result | None], Result],
        sizes: Sequence[int],
    ) -> list[Result]:
        limits: dict[str, Any] = {"max_iter": self.max_iter, "memory_mb": self.memory_mb}
        return fit_machines(
            fit_one, sizes, fit.monitor, threads=self._threads, tol=self.tol, **limits
        )

    def _earlier_machines(self, fit: Fit[T]) -> dict[ClassPair | None, Machine]:
        """The last fit's machines, if they are to be the start."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return {}
        return {machine.pair: machine.among(fit.targets.rows) for machine in self.machines_}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if solver := state["parameters"].get("solver"):
            self.solver_: str = solver
