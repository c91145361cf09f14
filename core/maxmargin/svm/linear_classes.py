"""The classes that scikit-learn builds on LIBLINEAR."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm._base import _get_liblinear_solver_type
from sklearn.svm._classes import _validate_dual_parameter
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, validate_data

from maxmargin.data.matrices import Floats, as_matrix, is_sparse
from maxmargin.errors import InvalidInputError
from maxmargin.solvers.certificate import combine
from maxmargin.svm.checks import CheckedOnce, are_plain_rows, is_plain_fit, plain_classes
from maxmargin.svm.liblinear import Problems, Weights


class _OnOurSolver(CheckedOnce):
    def _checked(self: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Floats]:
        """Refuses what scikit-learn refuses, even a wrong `dual`, which has no effect here."""
        self._validate_params()
        if is_plain_fit(self, x := X, y):
            self.n_features_in_ = x.shape[1]
        else:
            x, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        scheme, penalty = getattr(self, "multi_class", "ovr"), getattr(self, "penalty", "l2")
        dual = _validate_dual_parameter(self.dual, self.loss, penalty, scheme, x)
        _get_liblinear_solver_type(scheme, penalty, self.loss, dual)
        weights = np.ones(len(y))
        if sample_weight is not None:
            weights = np.maximum(_check_sample_weight(sample_weight, x, dtype=float), 0)
        return as_matrix(x) if is_sparse(x) else x, y, weights

    def _is_plain(self, x: Any) -> bool:
        return are_plain_rows(self, x) and type(vars(self).get("coef_")) is np.ndarray

    def _problems(self: Any, x: Any) -> Problems:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        constant = self.intercept_scaling if self.fit_intercept else None
        return Problems(x, constant, self.tol, self.max_iter or 1, seed)

    def _adopt(self: Any, fits: list[Weights]) -> None:
        self.coef_, self.intercept_ = np.vstack([fit.values for fit in fits]), 0.0
        if self.fit_intercept:
            self.intercept_ = self.intercept_scaling * self.coef_[:, -1]
            self.coef_ = self.coef_[:, :-1].copy()
        self.optimality_ = combine([fit.optimality for fit in fits])
        self.n_iter_ = max(1, *(int(fit.optimality["iterations"]) for fit in fits))
        if not self.optimality_["converged"]:
            # Programs filter on scikit-learn's wording.
            message = "Liblinear failed to converge, increase the number of iterations."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


class LinearSVC(_OnOurSolver, svm.LinearSVC):  # type: ignore[misc]
    """`sklearn.svm.LinearSVC`, with a certificate in `optimality_`."""

    classes_: Any
    coef_: Floats
    intercept_: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y, weights = self._checked(X, y, sample_weight)
        if (found := plain_classes(y)) is None:
            check_classification_targets(y)
        self.classes_, codes = found or np.unique(y, return_inverse=True)
        if (n_classes := len(self.classes_)) < 2:
            raise InvalidInputError("It takes at least 2 classes, and the rows have one class.")
        by_class = np.ones(n_classes)
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=weights
            )
        problems, costs = self._problems(x), self.C * weights
        if self.multi_class == "crammer_singer":
            fit = problems.classify_jointly(codes, n_classes, costs * by_class[codes])
            lead = fit.values[1:] - fit.values[:1]
            self._adopt([fit._replace(values=lead) if n_classes == 2 else fit])
            return self
        # Against the rest, only the class itself has its weight.
        each = []
        for side in (codes == code for code in range(n_classes == 2, n_classes)):
            factors = np.where(side | (n_classes == 2), by_class[codes], 1)
            each.append((np.where(side, 1.0, -1.0), costs * factors))
        self._adopt(problems.classify(each, self.loss, self.penalty))
        return self

    def decision_function(self, X: Any) -> Any:
        if not self._is_plain(X):
            return super().decision_function(X)
        values = X @ self.coef_.T + self.intercept_
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> Any:
        if not self._is_plain(X):
            return super().predict(X)
        values = self.decision_function(X)
        return self.classes_.take(values > 0 if values.ndim == 1 else values.argmax(axis=1))


class LinearSVR(_OnOurSolver, svm.LinearSVR):  # type: ignore[misc]
    """`sklearn.svm.LinearSVR`, with a certificate in `optimality_`."""

    coef_: Floats

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y, weights = self._checked(X, y, sample_weight)
        targets, squared = np.asarray(y, np.float64), self.loss.startswith("squared")
        fit = self._problems(x).regress(targets, self.C * weights, self.epsilon, squared=squared)
        self._adopt([fit])
        self.coef_ = self.coef_.ravel()
        return self

    def predict(self, X: Any) -> Any:
        return X @ self.coef_ + self.intercept_ if self._is_plain(X) else super().predict(X)
