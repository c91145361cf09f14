"""Relevance vector machines: sparse Bayesian classification and regression."""

from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np
from scipy.special import log_expit, softmax

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, distinct_rows
from maxmargin.data.targets import RegressionTargets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.feature_learner import FeatureLearner
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.estimators.regressor import Regressor
from maxmargin.fitted.error_bars import ErrorBars
from maxmargin.fitted.multiclass import class_scores
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, T
from maxmargin.formulations.relevance import Candidates
from maxmargin.formulations.schedule import fit_machines
from maxmargin.runtime.blas import serial_blas
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.rvm.kernel_basis import MAX_ROWS, KernelBasis
from maxmargin.solvers.rvm.likelihoods import Bernoulli, Gaussian, Likelihood
from maxmargin.solvers.rvm.relevance import EvidenceSearch, Relevance

MAX_COPIES = 1e11  # beyond it, the log evidence's rounding outweighs a step


@with_parameters
class _RelevanceMachine(FeatureLearner[T]):
    alternative: ClassVar[str]  # for data that is too large

    tol: float = 1e-4

    def _check_rows(self, targets: T, n_features: int) -> None:
        if (n_rows := len(targets.rows)) > MAX_ROWS:
            raise InvalidInputError(
                f"{self.type_name} holds a kernel value for each pair of rows, so it takes at most "
                f"{MAX_ROWS:,} rows, and there are {n_rows:,}. Train it on a sample, or use "
                f"{self.alternative}.",
                code="too_large",
            )
        if not 2 <= (total := targets.row_weights.sum()) <= MAX_COPIES:
            raise InvalidInputError(
                f"{self.type_name} counts a row's weight as that many copies, and these rows add "
                f"up to {total:.3g} sample(s), where it needs from 2 to {MAX_COPIES:.0e}. Scale "
                "the weights to a mean of 1, and give at least two rows.",
                code="invalid_weight" if len(targets.rows) > 1 else "too_few_rows",
            )

    def _candidates(self, fit: Fit[T]) -> Candidates:
        x, targets = fit.x, fit.targets
        rows, groups = distinct_rows(x)
        weights = np.bincount(groups, targets.row_weights).astype(np.float64)
        x = x[rows] if len(rows) < len(groups) else x
        space = self._space_of(fit, x, weights)
        basis = KernelBasis(x, space, weights, self._threads, fit.monitor)
        return Candidates(rows, groups, targets.row_weights, space, basis)

    def _search(
        self, fit: Fit[T], basis: KernelBasis, likelihoods: list[Likelihood]
    ) -> list[Relevance]:
        threads_each = max(1, self._threads // len(likelihoods))

        def fit_one(context: SolverContext, last: Relevance | None) -> Relevance:
            likelihood = likelihoods[context.machine]
            return EvidenceSearch(basis, likelihood, context, threads_each, last).run()

        sizes = [1] * len(likelihoods)
        with serial_blas():
            found = fit_machines(fit_one, sizes, fit.monitor, threads=self._threads, tol=self.tol)
        if not any(len(relevance.bases) for relevance in found):
            detail = (
                "No row is relevant, so the model gives every row the same answer. With this "
                "kernel, the features say nothing about the target."
            )
            fit.notices.append(Notice(code="constant_model", detail=detail))
        return found


@with_parameters
class RVC(_RelevanceMachine[ClassTargets], Classifier):
    """A relevance vector classifier, with probabilities. More classes go one against the rest.

    The kernel need not be positive definite.
    """

    type_name = "rvc"
    alternative = "svc with probability"

    positive_class: Any = DECLARED

    def _fit(self, fit: Fit[ClassTargets]) -> Solution:
        candidates = self._candidates(fit)
        basis, pairs = candidates.basis, self._class_pairs(fit.targets.classes)
        likelihoods: list[Likelihood] = [
            Bernoulli(candidates.group_means(fit.targets.codes == pair.positive), basis.weights)
            for pair in pairs
        ]
        found = self._search(fit, basis, likelihoods)
        return Solution.in_space(
            candidates.space, list(map(candidates.machine, found, pairs)), fit.x
        )

    @property
    def has_probabilities(self) -> bool:
        return True

    def _probabilities(self, decision_values: Floats) -> Floats:
        scores = class_scores(decision_values, self.solution_.pairs, len(self.classes_))
        return np.asarray(softmax(log_expit(scores), axis=1))


@with_parameters
class RVR(_RelevanceMachine[RegressionTargets], Regressor):
    """Relevance vector regression, with a standard deviation for each prediction.

    The noise is estimated, and is `noise_std_` after a fit.
    """

    type_name = "rvr"
    alternative = "svr"

    error_bars_: Annotated[ErrorBars, "error_bars"] = field(init=False)

    def _fit(self, fit: Fit[RegressionTargets]) -> Solution:
        candidates = self._candidates(fit)
        basis, weights, values = candidates.basis, fit.targets.row_weights, fit.targets.values
        # Measured from one of them, equal targets have a spread of exactly 0.
        offsets = values - values[0]
        shift = np.average(offsets, weights=weights)
        spread = float(np.sqrt(np.average((offsets - shift) ** 2, weights=weights)))
        targets = (offsets - shift) / (spread or 1)
        merged = candidates.group_means(targets)
        scatter = float(weights @ (targets - merged[candidates.groups]) ** 2)
        (found,) = self._search(fit, basis, [Gaussian(merged, basis.weights, scatter)])

        vectors = fit.x[candidates.rows[found.bases]]
        with serial_blas():
            self.error_bars_ = ErrorBars.of(found, basis, candidates.space, vectors, spread)
        machine = candidates.machine(found, None, values[0] + shift, spread)
        return Solution.in_space(candidates.space, [machine], fit.x)

    def answer(self, X: Any) -> Prediction:
        x = self._queries(X)
        features = self.feature_map_
        std = self.error_bars_(features(x) if features else x, self._threads)
        return super().answer(x)._replace(std=std)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predicts. `return_std` adds the targets' standard deviations, noise included."""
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
