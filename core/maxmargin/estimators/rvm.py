"""Relevance vector machines: sparse Bayesian classification and regression."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_expit, softmax

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices, Matrix, distinct_rows
from maxmargin.data.targets import RegressionTargets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction, Rows
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import resolve_kernel
from maxmargin.estimators.regressor import Regressor
from maxmargin.fitted.diagnosis import large_scale
from maxmargin.fitted.error_bars import ErrorBars
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair, class_scores
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.schedule import fit_machines
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.rvm.kernel_basis import MAX_ROWS, KernelBasis
from maxmargin.solvers.rvm.likelihoods import Bernoulli, Gaussian, Likelihood
from maxmargin.solvers.rvm.relevance import Relevance, maximise_evidence

MAX_COPIES = 1e11  # beyond it, the log evidence's rounding outweighs a step


@dataclass(frozen=True)
class _Candidates:
    """Equal rows are merged, so that copies and weights pose the very same problem."""

    rows: Indices  # the first of each group of equal rows
    groups: Indices  # each row's group
    row_weights: Floats
    space: KernelSpace
    basis: KernelBasis

    def group_means(self, values: Any) -> Floats:
        means: Floats = np.bincount(self.groups, self.row_weights * values) / self.basis.weights
        return means

    def machine(
        self, found: Relevance, sides: ClassPair | None = None, mean: float = 0, spread: float = 1
    ) -> Machine:
        """Over plain kernel values, for targets that had this mean and spread."""
        order = np.argsort(found.bases)
        bases, posterior = found.bases[order], found.posterior
        units = spread / self.basis.scales[bases]
        coefficients = posterior.means[order] * units
        level = mean + spread * posterior.intercept
        return Machine(
            sides=sides,
            intercept=float(level - coefficients @ self.basis.means[bases]),
            optimality=found.optimality,
            rows=self.rows[bases],
            coefficients=coefficients,
            alphas=found.precisions[order] / np.maximum(units, 1e-140) ** 2,
        )


class _RelevanceMachine(Estimator[Rows]):
    alternative: ClassVar[str]  # for data that is too large

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-4,
        threads: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.threads = threads

    def _check_rows(self, counted: Rows, n_features: int) -> None:
        if (n_rows := len(counted.rows)) > MAX_ROWS:
            raise InvalidInputError(
                f"{self.type_name} holds a kernel value for each pair of rows, so it takes at most "
                f"{MAX_ROWS:,} rows, and there are {n_rows:,}. Train it on a sample, or use "
                f"{self.alternative}.",
                code="too_large",
            )
        if not 2 <= (total := counted.row_weights.sum()) <= MAX_COPIES:
            raise InvalidInputError(
                f"{self.type_name} counts a row's weight as that many copies, and these rows add "
                f"up to {total:.3g} sample(s), where it needs from 2 to {MAX_COPIES:.0e}. Scale "
                "the weights to a mean of 1, and give at least two rows.",
                code="invalid_weight" if len(counted.rows) > 1 else "too_few_rows",
            )

    def _candidates(
        self, x: Matrix, counted: Rows, monitor: Monitor, notices: list[Notice]
    ) -> _Candidates:
        rows, groups = distinct_rows(x)
        weights = np.bincount(groups, counted.row_weights).astype(np.float64)
        x = x[rows] if len(rows) < len(groups) else x
        space = KernelSpace(x, resolve_kernel(self, x, weights))
        notices += large_scale(space)
        basis = KernelBasis(x, space, weights, self._threads, monitor)
        return _Candidates(rows, groups, counted.row_weights, space, basis)

    def _search(
        self,
        basis: KernelBasis,
        likelihoods: list[Likelihood],
        monitor: Monitor,
        notices: list[Notice],
    ) -> list[Relevance]:
        threads_each = max(1, self._threads // len(likelihoods))

        def fit_one(context: SolverContext, last: Relevance | None) -> Relevance:
            likelihood = likelihoods[context.machine]
            return maximise_evidence(basis, likelihood, context, threads_each, last)

        sizes = [1] * len(likelihoods)
        with serial_blas():
            found = fit_machines(fit_one, sizes, monitor, threads=self._threads, tol=self.tol)
        if not any(len(own.bases) for own in found):
            detail = (
                "No row is relevant, so the model gives every row the same answer. With this "
                "kernel, the features say nothing about the target."
            )
            notices.append(Notice(code="constant_model", detail=detail))
        return found


class RVC(_RelevanceMachine[ClassTargets], Classifier):
    """A relevance vector classifier, with probabilities. More classes go one against the rest.

    Parameters
    ----------
    kernel, gamma, degree, coef0 : As for `SVC`. The kernel need not be positive definite.
    tol : The fit ends when no step would add this much to the log evidence.
    threads : By default, all the CPUs that the process may use.
    """

    type_name = "rvc"
    alternative = "svc with probability"

    def _fit(
        self, x: Matrix, counted: ClassTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        candidates = self._candidates(x, counted, monitor, notices)
        basis, sides = candidates.basis, self._plan_sides(counted.classes)
        likelihoods: list[Likelihood] = [
            Bernoulli(candidates.group_means(counted.codes == own.positive), basis.weights)
            for own in sides
        ]
        found = self._search(basis, likelihoods, monitor, notices)
        return Solution.in_space(candidates.space, list(map(candidates.machine, found, sides)), x)

    @property
    def has_probabilities(self) -> bool:
        return True

    def _probabilities(self, decision_values: Floats) -> Floats:
        scores = class_scores(decision_values, self.solution_.sides, len(self.classes_))
        return np.asarray(softmax(log_expit(scores), axis=1))


class RVR(_RelevanceMachine[RegressionTargets], Regressor):
    """Relevance vector regression, with a standard deviation for each prediction.

    Its parameters are those of `RVC`. The noise is estimated, and is `noise_std_` after a fit.
    """

    type_name = "rvr"
    alternative = "svr"

    error_bars_: ErrorBars

    def _fit(
        self, x: Matrix, counted: RegressionTargets, monitor: Monitor, notices: list[Notice]
    ) -> Solution:
        candidates = self._candidates(x, counted, monitor, notices)
        basis, weights = candidates.basis, counted.row_weights
        # Measured from one of them, equal targets have a spread of exactly 0.
        offsets = counted.targets - counted.targets[0]
        shift = np.average(offsets, weights=weights)
        spread = float(np.sqrt(np.average((offsets - shift) ** 2, weights=weights)))
        targets = (offsets - shift) / (spread or 1)
        merged = candidates.group_means(targets)
        scatter = float(weights @ (targets - merged[candidates.groups]) ** 2)
        (found,) = self._search(basis, [Gaussian(merged, basis.weights, scatter)], monitor, notices)

        vectors = x[candidates.rows[found.bases]]
        with serial_blas():
            self.error_bars_ = ErrorBars.of(found, basis, candidates.space, vectors, spread)
        machine = candidates.machine(found, None, counted.targets[0] + shift, spread)
        return Solution.in_space(candidates.space, [machine], x)

    def answer(self, X: Any) -> Prediction:
        x = self._queries(X)
        return super().answer(x)._replace(std=self.error_bars_(x, self._threads))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """With `return_std`, also the standard deviations of the targets, noise included."""
        if not return_std:
            return super().answer(X).labels
        prediction = self.answer(X)
        return prediction.labels, prediction.std

    @property
    def noise_std_(self) -> float:
        return self.error_bars_.noise_std

    @property
    def row_cost(self) -> float:
        return 2 * super().row_cost + self.error_bars_.whitener.size

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "error_bars": self.error_bars_.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        self.error_bars_ = ErrorBars.from_state(state["error_bars"])
        return self
