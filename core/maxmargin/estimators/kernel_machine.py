"""What all kernel machines share, and what those among them that solve a dual share besides."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.diagnosis import indefinite, large_scale
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, FitPath, T
from maxmargin.formulations.schedule import NO_LIMIT, Result, fit_machines
from maxmargin.formulations.starts import MAX_START_TOL, repays_a_start
from maxmargin.kernels.families import Kernel, make_kernel
from maxmargin.kernels.families.precomputed import check_matrix, places_of
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.table_space import TableSpace
from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.context import SolverContext


@with_parameters
class KernelMachine(Estimator[T]):
    kernel: str | Callable[[Any, Any], Any] = DECLARED
    gamma: float | str = DECLARED
    degree: int = DECLARED
    coef0: float = DECLARED
    tol: float = DECLARED
    threads: int | None = DECLARED

    @property
    def kernel_family(self) -> Kernel:
        return make_kernel(self.kernel, 1, self.coef0, self.degree)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if isinstance(self.kernel_family, Tabulated) and getattr(self, "n_components", None):
            raise InvalidInputError(
                f"All values of a {self.kernel_family.name} kernel are at hand, so there is "
                "nothing to approximate: leave n_components out.",
                code="invalid_parameter",
            )

    def _prepare_fit(self, x: Matrix, targets: T, monitor: Monitor, path: FitPath) -> Fit[T]:
        if not self.kernel_family.is_precomputed:
            return super()._prepare_fit(x, targets, monitor, path)
        table, columns = to_dense(x), path.numbers
        if columns is None:
            check_matrix(table, columns := np.arange(len(table)))
        return Fit(
            places_of(targets.rows, columns[targets.rows]), targets, monitor, [], path, table
        )

    def _kernel_for(self, x: Matrix, row_weights: Floats) -> Kernel:
        if not (family := make_kernel(self.kernel)).parameters:
            return family
        gamma = 1 / x.shape[1] if self.gamma == "auto" else self.gamma
        gamma = family.scale_gamma(x, row_weights) if isinstance(gamma, str) else gamma
        return make_kernel(self.kernel, float(gamma), float(self.coef0), int(self.degree))

    def _space_of(self, fit: Fit[T], x: Matrix, row_weights: Floats) -> KernelSpace:
        """Returns the kernel space of `x`, which is all of the fit's rows or some."""
        fit.monitor.raise_if_cancelled()  # each step of the set-up is one quick pass over the rows
        kernel, cache = self._kernel_for(x, row_weights), fit.path.cache
        fit.monitor.raise_if_cancelled()
        space: KernelSpace
        if not isinstance(kernel, Tabulated):
            space = cache.space(x, kernel) if cache else KernelSpace(x, kernel)
        else:
            is_given = fit.table is not None
            space = TableSpace(fit.table, x, kernel) if is_given else TableSpace.computed(x, kernel)
            fit.notices.extend(indefinite(space.kernel))
        fit.notices.extend(large_scale(space))
        return space


@with_parameters
class SupportVectorMachine(KernelMachine[T]):
    max_iter: int | None = DECLARED
    warm_start: bool = DECLARED
    memory_mb: float = DECLARED

    def _space(self, fit: Fit[T]) -> KernelSpace:
        return self._space_of(fit, fit.x, fit.targets.row_weights)

    def _smo_space(
        self, fit: Fit[T], costs: Floats, n_machines: int = 1, groups: Indices | None = None
    ) -> KernelSpace:
        """Returns a space whose kernel values SMO's machines share. With `groups`, each is on
        two."""
        n_rows = len(costs) if groups is None else int(np.sort(np.bincount(groups))[-2:].sum())
        space, largest = self._space(fit), float(costs.max())
        is_plain = self.max_iter in (None, NO_LIMIT) and largest < np.inf
        if is_plain and space.hold_all_values(n_machines, ThreadPool(fit.monitor.stop_flag)):
            return space
        in_double = space.needs_double(largest, self.tol)
        memory, cache, in_pairs = int(self.memory_mb * 2**20), fit.path.cache, groups is not None
        if (
            cache
            and not isinstance(space, TableSpace)
            and (
                gram := cache.store.gram(space.kernel, memory, largest, self.tol, in_pairs=in_pairs)
            )
        ):
            space.gram = gram.renumbered(cache.rows[fit.targets.rows])
        else:
            groups = (
                groups if groups is not None and n_machines > 1 else np.zeros(len(costs), np.intp)
            )
            space.share_values(groups, memory, in_double=in_double)
        space.share_memory(n_machines, n_rows, memory, in_double=in_double)
        return space

    def _schedule(
        self,
        fit: Fit[T],
        fit_one: Callable[[SolverContext, Result | None], Result],
        sizes: Sequence[int],
        at_once: int | None = None,
    ) -> list[Result]:
        return fit_machines(fit_one, sizes, fit.monitor, at_once=at_once, **self._limits)

    @property
    def _limits(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in ("tol", "max_iter", "memory_mb")}
        return given | {"threads": self._threads}

    def starts_for(self, solution: Solution, rows: Indices) -> dict[ClassPair | None, Machine]:
        given = self.get_params()
        has_one_optimum = solution.functions.kernel.conditionally_positive_definite
        converges = self.max_iter in (None, NO_LIMIT) and self.tol <= MAX_START_TOL
        is_plain = not (given.get("hard_margin") or "nu" in given or solution.feature_map)
        is_smo = getattr(self, "solver_", "smo") == "smo"
        if (
            has_one_optimum
            and converges
            and is_plain
            and is_smo
            and solution.optimality["converged"]
        ):
            return {
                machine.pair: machine.among(rows)
                for machine in filter(repays_a_start, solution.machines)
            }
        return {}

    def _earlier_machines(self, fit: Fit[T]) -> dict[ClassPair | None, Machine]:
        """Returns the last fit's machines, if they are to be the start."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return {}
        return {machine.pair: machine.among(fit.targets.rows) for machine in self.machines_}
