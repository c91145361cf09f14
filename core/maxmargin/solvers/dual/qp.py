"""The problem in `problem.py`, handed to Clarabel, a general interior-point solver.

Where the kernel matrix has a thin factor, K = F·Fᵀ, the problem is posed through w = Fᵀβ, which
needs no N × N matrix and is better conditioned. `crossover.py` gives the answer its zeros.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats
from maxmargin.errors import InvalidInputError
from maxmargin.kernels.factor import KernelFactor
from maxmargin.solvers.context import StopReason
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.crossover import polish, snap
from maxmargin.solvers.dual.fallback import MAX_SUM, SAFE_TERM
from maxmargin.solvers.dual.problem import Variables

# An iteration cannot be interrupted, and these limits keep one well under a second.
MAX_ROWS = 2_000
MAX_THIN_ROWS = 20_000
MAX_THIN_COST = 300_000_000  # rows × rank²
ACCURACY = 1e-12  # asked of Clarabel; it stops sooner when it makes no more progress
FARTHEST_BOUND = 1e6  # in units of the expected β; Clarabel's accuracy is relative to its data


class Qp(DualSolver):
    """`iterations` are Clarabel's. A start helps only if it is optimal already."""

    def _prepare(self) -> None:
        kernel, rows = self._space.kernel, self._problem.rows
        if not kernel.positive_definite:
            raise InvalidInputError(
                'The solver "qp" needs a positive definite kernel, such as rbf, linear, or poly '
                'with a coef0 of 0 or more. With this one, use "smo".',
                code="invalid_parameter",
            )
        max_rank = min(len(rows), int((MAX_THIN_COST / len(rows)) ** 0.5))
        self._factor = None
        if len(rows) <= MAX_THIN_ROWS:
            self._factor = KernelFactor(self._exact, rows).within(max_rank)
        if self._factor is None and len(rows) > MAX_ROWS:
            raise InvalidInputError(
                f'A machine has {len(rows):,} rows, and the solver "qp" takes {MAX_ROWS:,} (with '
                f"a linear kernel {MAX_THIN_ROWS:,}, if rows × features² is at most "
                f'{MAX_THIN_COST:,}). Use "smo", which reaches the same optimum.',
                code="too_large",
            )

    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        """Clarabel needs the optimal β to be of about unit size. That size lies between what the
        kernel suggests and what the bounds do, so units are tried from the one to the other."""
        variables = self.variables
        start = variables.beta.copy()
        typical = self._typical_value() or self._space.largest_value or 1.0
        widest = float((variables.upper - variables.lower).max())
        min_unit, max_unit = min(1 / typical, widest), min(SAFE_TERM / typical, widest)
        for unit in np.geomspace(min_unit, max_unit, 1 + round(np.log10(max_unit / min_unit) / 4)):
            if self._reason_to_stop() == "tolerance":
                break
            if callback is not None:
                callback()
            box = variables.within(start, min(FARTHEST_BOUND * unit, MAX_SUM / typical))
            if self._solve_within(box, unit) and self._is_better(box, typical):
                variables.adopt(box)
            if self._reason_to_stop():
                break
        if callback is not None and not self._reason_to_stop():
            callback()
        return self._reason_to_stop() or "stalled"

    def _solve_within(self, box: Variables, unit: float) -> bool:
        """Move `box` towards its optimum. Says if Clarabel gave a point."""
        context = self._context
        beta, multipliers = self._interior_point(box, unit)
        if not (np.isfinite(beta).all() and np.isfinite(multipliers).all()):
            return False
        snap(box, beta, multipliers)
        self._audit.recompute(box, np.arange(len(box)))
        if context.max_iter is None or self.iterations < context.max_iter:
            polish(box, self._exact, context.tol / 2, context)
        return True

    def _is_better(self, box: Variables, typical: float) -> bool:
        if np.linalg.norm(box.beta) * typical > MAX_SUM:
            return False  # its decision values are mostly rounding
        return not self.variables.beta.any() or box.objective(self._problem.linear) < self.objective

    def _interior_point(self, box: Variables, unit: float) -> tuple[Floats, Floats]:
        """β and its bounds' multipliers, as `snap` takes them."""
        import clarabel  # type: ignore[import-untyped, unused-ignore]

        context, count, before = self._context, len(box), self.iterations
        quadratic, equations = self._quadratic_form(box, unit)
        n_equations, size = equations.shape
        targets = np.zeros(n_equations)
        targets[: len(box.groups)] = [box.beta[group].sum() for group in box.groups]
        select = sparse.eye_array(count, size)
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.max_threads = 1
        settings.direct_solve_method = "faer"
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = ACCURACY
        if context.max_iter is not None:
            settings.max_iter = max(0, min(settings.max_iter, context.max_iter - before))
        context.monitor.raise_if_cancelled()
        solver = clarabel.DefaultSolver(
            quadratic,
            np.append(self._problem.linear, np.zeros(size - count)),
            sparse.vstack([equations, -select, select], format="csc"),
            np.concatenate([targets, -box.lower, box.upper]) / unit,
            [clarabel.ZeroConeT(n_equations), clarabel.NonnegativeConeT(2 * count)],
            settings,
        )

        def should_stop(info: Any) -> bool:
            digits = -np.log10(np.clip(info.gap_rel, ACCURACY, 1))
            fraction = 0.9 * float(np.nan_to_num(digits / -np.log10(ACCURACY)))
            context.monitor.report(context.machine, fraction, before + info.iterations, None)
            out_of_time = info.iterations > 0 and context.seconds_left <= 0
            return bool(context.monitor.stop_flag[0] or out_of_time)

        solver.set_termination_callback(should_stop)
        context.monitor.raise_if_cancelled()
        solution = solver.solve()
        context.monitor.raise_if_cancelled()
        self.iterations += solution.iterations
        at_lower, at_upper = np.reshape(solution.z[n_equations:], (2, count))
        return unit * np.array(solution.x[:count]), at_lower - at_upper

    def _quadratic_form(self, box: Variables, unit: float) -> tuple[Any, Any]:
        """The objective's matrix and the equations, over β / unit and then any w / √unit."""
        sums = np.zeros((len(box.groups), len(box)))
        for number, group in enumerate(box.groups):
            sums[number, group] = 1
        if self._factor is None:
            upper_half = np.triu(unit * self._exact.matrix(box.rows))
            return sparse.csc_array(upper_half), sparse.csc_array(sums)
        rank = self._factor.shape[1]
        on_w = np.repeat([0.0, 1.0], [len(box), rank])
        equations = np.block(
            [[sums, np.zeros((len(sums), rank))], [unit**0.5 * self._factor.T, -np.eye(rank)]]
        )
        return sparse.diags_array(on_w, format="csc"), sparse.csc_array(equations)
