"""A support vector machine that can approximate its kernel on landmark rows, or by regions."""

from abc import abstractmethod
from typing import Any, Literal

from maxmargin.data.matrices import Indices
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.kernel_machine import SupportVectorMachine
from maxmargin.estimators.parameters import DECLARED, plain, with_parameters
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, T
from maxmargin.formulations.growth import grow
from maxmargin.formulations.local import fit_locally
from maxmargin.formulations.solver_choice import STREAMED
from maxmargin.formulations.streamed import StreamedSpace
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.kernels.space import has_costly_values

TRIAL_TOL = 0.03
STREAMED_FROM_ROWS = 20_000  # for each machine
MAX_HELD_BYTES = 512 << 20  # of features; fixed, since the trials' solver can sway the count


@with_parameters
class Approximating(SupportVectorMachine[T]):
    solver: str = DECLARED
    n_components: int | Literal["auto"] | None = DECLARED
    region_rows: int | None = DECLARED

    def _check_parameters(self) -> None:
        super()._check_parameters()
        kernel = self.kernel_family
        is_unfit = kernel.is_linear or isinstance(kernel, Tabulated) or self.n_components
        if self.region_rows and is_unfit:
            raise InvalidInputError(
                "region_rows needs a kernel with a formula other than linear, and no n_components.",
                code="invalid_parameter",
            )

    @abstractmethod
    def _fit_as_given(self, fit: Fit[T]) -> Solution:
        """`_fit`, where `n_components` is not "auto"."""

    @abstractmethod
    def _loss(self, fit: Fit[T], solution: Solution, places: Indices) -> float:
        """Returns the mean loss of these rows, in units of the margin or of the target's spread."""

    def _fit(self, fit: Fit[T]) -> Solution:
        if self.region_rows and fit.x.shape[0] > self.region_rows:
            kernel = self._kernel_for(fit.x, fit.targets.row_weights)
            local = self.unfitted_copy(gamma=kernel.gamma or self.gamma)
            solution = fit_locally(fit, kernel, self.region_rows, local._fit_as_given)
            self.solver_ = local.solver_
            return solution
        if self.n_components != "auto":
            return self._fit_as_given(fit)
        gamma = self._kernel_for(fit.x, fit.targets.row_weights).gamma

        def fit_with(part: Fit[T], count: int, start: Solution | None, is_trial: bool) -> Solution:
            solver = STREAMED if self._streams(fit, count) else self.solver
            tol = max(self.tol, TRIAL_TOL) if is_trial else self.tol
            one = self.unfitted_copy(n_components=count, gamma=gamma, solver=solver, tol=tol)
            part.path.coarser = start
            solution = one._fit_as_given(part)
            part.path.coarser, self.solver_, self.n_components_ = None, one.solver_, count
            return solution

        def loss_of(solution: Solution, places: Indices) -> float:
            return self._loss(fit, solution, places)

        return grow(fit, fit_with, loss_of, self._seed)

    def _streams(self, fit: Fit[T], count: int) -> bool:
        """Streams features that are too large to hold, or are many and cheap to compute again."""
        if self.solver != "auto" or self.kernel_family.is_linear:
            return False
        is_many = self._largest_machine(fit.targets) >= STREAMED_FROM_ROWS
        fits = 4 * count * fit.x.shape[0] <= MAX_HELD_BYTES
        return not fits or (is_many and not has_costly_values(fit.x))

    def _largest_machine(self, targets: T) -> int:
        return len(targets.rows)

    def _streamed_space(self, fit: Fit[T]) -> StreamedSpace:
        kernel = self._kernel_for(fit.x, fit.targets.row_weights)
        space = StreamedSpace.build(fit, kernel, self._count, self._seed, self._threads)
        space.start_from(fit.path.coarser)
        return space

    @property
    def _count(self) -> int | None:
        assert self.n_components != "auto"
        return self.n_components

    def resolved_parameters(self) -> dict[str, Any]:
        count = self.n_components_ if self.n_components == "auto" else self._count
        return {
            **super().resolved_parameters(),
            "solver": self.solver_,
            "n_components": plain(count),
        }
