"""The classes that scikit-learn builds on LIBSVM."""

import warnings
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn import get_config, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from maxmargin.data.matrices import Floats, Matrix, is_small_and_ready, is_sparse
from maxmargin.errors import InvalidInputError, warn
from maxmargin.estimators.base import Estimator
from maxmargin.exchange.libsvm.conversion import estimator_of
from maxmargin.exchange.libsvm.fit import LibsvmFit, LibsvmSettings
from maxmargin.exchange.sklearn.machines import kernel_of, libsvm_model_in
from maxmargin.svm.checks import CheckedOnce, are_plain_rows, is_plain_fit, plain_classes
from maxmargin.svm.threads import allowed_threads

WARNED_CODES = ("constant_model", "margin_collapsed")  # the others are only in `warnings_`


class _Predictor(NamedTuple):
    vectors: Matrix  # kept alive, so that no other array can take its `id`
    settings: tuple[Any, ...]
    estimator: Estimator[Any]


# This cache is outside the estimators, since scikit-learn wants a prediction not to change them.
_PREDICTORS: WeakKeyDictionary[Any, _Predictor] = WeakKeyDictionary()


class _OnOurSolver(CheckedOnce):
    """Takes the place of the methods that call LIBSVM. They work in LIBSVM's own signs."""

    def _dense_fit(
        self: Any, X: Any, y: Floats, sample_weight: Floats, *_: Any, random_seed: int
    ) -> None:
        if callable(self.kernel):
            self._BaseLibSVM__Xfit = X
        x = self._compute_kernel(X)
        weights = np.maximum(sample_weight, 0) if len(sample_weight) else None
        y = y.astype(np.intp) if hasattr(self, "classes_") else y
        _check_weights(self._impl, y, weights)
        settings = LibsvmSettings(
            svm_type=self._impl,
            kernel=kernel_of(self),
            C=self.C,
            nu=self.nu,
            epsilon=self.epsilon,
            tol=self.tol,
            probability=bool(self._effective_probability),
            cache_mb=self.cache_size,
            max_iter=self.max_iter or 1,
            seed=int(random_seed),
            threads=allowed_threads(),
        )
        try:
            fit = settings.fit(x, y, weights, getattr(self, "class_weight_", None))
        except InvalidInputError as error:
            if error.code != "infeasible_nu":
                raise
            raise InvalidInputError(f"The specified nu is infeasible. {error}") from None
        self._adopt(fit, is_sparse(x))

    _sparse_fit = _dense_fit

    def _validate_targets(self: Any, y: Any) -> Any:
        if not self._has_classes and type(y) is np.ndarray and (y.ndim, y.dtype) == (1, float):
            return y
        if not (self._has_classes and self.class_weight is None and (found := plain_classes(y))):
            return super()._validate_targets(y)  # type: ignore[misc]
        self.classes_, self.class_weight_ = found[0], np.ones(len(found[0]))
        return found[1].astype(np.float64)

    def _validate_for_predict(self: Any, X: Any) -> Any:
        is_alike = "support_vectors_" in vars(self) and self._sparse == is_sparse(X)
        if is_alike and are_plain_rows(self, X):
            sizes = self._n_support.tolist()  # of a machine without classes, all vectors twice
            if 0 < self.support_vectors_.shape[0] in (sum(sizes), sizes[0]):
                return X
        return super()._validate_for_predict(X)  # type: ignore[misc]

    def _adopt(self: Any, fit: LibsvmFit, are_sparse: bool) -> None:
        model, estimator = fit.model, fit.estimator
        self.support_ = fit.support.astype(np.int32)
        self.support_vectors_, self.dual_coef_ = model.vectors, model.coefficients.T.copy()
        if model.kernel.is_precomputed:
            self.support_vectors_ = np.empty((0, 0))
        elif are_sparse:
            self.support_vectors_, self.dual_coef_ = _as_sparse(model.vectors, self.dual_coef_)
        sizes = [len(fit.support)] * 2 if model.class_sizes is None else model.class_sizes
        self._n_support, self.intercept_ = np.array(sizes, np.int32), 0.0 - model.rho
        self._probA, self._probB = (
            np.empty(0) if values is None else values for values in (model.prob_a, model.prob_b)
        )
        steps = [machine.optimality["iterations"] for machine in estimator.machines_]
        self._num_iter = np.pad(steps, (0, len(model.rho) - len(steps))).astype(np.int32)
        self.optimality_, self.warnings_ = estimator.optimality_, estimator.warnings_
        self.fit_status_ = int(not self.optimality_["converged"])
        if self.optimality_["stop_reason"] == "stalled":
            warnings.warn(self.warnings_[0]["detail"], ConvergenceWarning, stacklevel=5)
        else:
            self._warn_from_fit_status()
        warn([notice for notice in self.warnings_ if notice["code"] in WARNED_CODES], stacklevel=5)

    def _predictor(self: Any, *, with_probabilities: bool = False) -> Estimator[Any]:
        """Returns the cached estimator, or a new one if a program has changed the attributes."""
        arrays = (self._dual_coef_, self._intercept_, self._n_support, self._probA, self._probB)
        contents = [(one.data if is_sparse(one) else one).tobytes() for one in arrays]
        settings = (kernel_of(self), id(self.support_vectors_), with_probabilities, *contents)
        if not (known := _PREDICTORS.get(self)) or known.settings != settings:
            model = libsvm_model_in(self)
            width = self.shape_fit_[0] if model.kernel.is_precomputed else None
            estimator = estimator_of(model, width, probability=with_probabilities)
            known = _PREDICTORS[self] = _Predictor(self.support_vectors_, settings, estimator)
        known.estimator.threads = allowed_threads()
        return known.estimator

    def _dense_decision_function(self: Any, X: Any) -> Floats:
        values: Floats = self._predictor().decision_values(X)
        return -values if hasattr(self, "classes_") else values

    def _dense_predict(self: Any, X: Any) -> Floats:
        return np.asarray(self._predictor().predict(self._compute_kernel(X)), np.float64)

    def _dense_predict_proba(self: Any, X: Any) -> Floats:
        predictor = self._predictor(with_probabilities=True)
        return np.asarray(predictor.predict_proba(self._compute_kernel(X)))

    _sparse_decision_function = _dense_decision_function
    _sparse_predict = _dense_predict
    _sparse_predict_proba = _dense_predict_proba

    def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fits as scikit-learn's does, whose checks would take longer than a small fit."""
        is_usual = not self.verbose and self.probability == (
            "deprecated" if self._has_classes else False
        )
        if not (is_usual and sample_weight is None and self._is_plain(X, y)):
            return super().fit(X, y, sample_weight)  # type: ignore[misc]
        self._validate_params()
        self._sparse, self._effective_probability = False, False
        self.n_features_in_, self.shape_fit_ = X.shape[1], X.shape
        variance = X.var() if self.gamma == "scale" else 1
        usual = 1 / (X.shape[1] * variance) if variance else 1.0
        self._gamma = usual if isinstance(self.gamma, str) else self.gamma
        seed = check_random_state(self.random_state).randint(np.iinfo("i").max)
        self._dense_fit(X, self._validate_targets(y), np.empty(0), random_seed=seed)
        self._intercept_, self._dual_coef_ = self.intercept_.copy(), self.dual_coef_
        if len(getattr(self, "classes_", ())) == 2:
            self.intercept_, self.dual_coef_ = -self.intercept_, -self.dual_coef_
        self.n_iter_ = self._num_iter if self._has_classes else self._num_iter.item()
        return self

    def _is_plain(self: Any, X: Any, y: Any) -> bool:
        has_formula = isinstance(self.kernel, str) and self.kernel != "precomputed"
        return has_formula and is_small_and_ready(X) and is_plain_fit(self, X, y)

    @property
    def _has_classes(self: Any) -> bool:
        return bool(self._impl.endswith("svc"))


def _check_weights(svm_type: str, y: Any, weights: Floats | None) -> None:
    """Raises errors in scikit-learn's wording, since programs match on it."""
    if weights is not None and not weights.any():
        raise InvalidInputError("Invalid input - all samples have zero or negative weights.")
    if weights is not None and svm_type.endswith("svc") and len(np.unique(y[weights > 0])) < 2:
        cause = "all samples with positive weights belong to the same class"
        effect = ", so the specified nu is infeasible" * (svm_type == "nu_svc")
        raise InvalidInputError(f"Invalid input - {cause}{effect}.")


def _as_sparse(vectors: Matrix, coefficients: Floats) -> tuple[Matrix, Matrix]:
    """Converts both to scikit-learn's configured sparse type. As there, coefficients store 0s."""
    kind = sparse.csr_array if get_config()["sparse_interface"] == "sparray" else sparse.csr_matrix
    full = kind(np.ones(coefficients.shape))
    full.data = coefficients.ravel()
    return kind(vectors), full


class SVC(_OnOurSolver, svm.SVC):  # type: ignore[misc]
    """`sklearn.svm.SVC`, with a certificate in `optimality_`."""


class NuSVC(_OnOurSolver, svm.NuSVC):  # type: ignore[misc]
    """`sklearn.svm.NuSVC`, with a certificate in `optimality_`."""


class SVR(_OnOurSolver, svm.SVR):  # type: ignore[misc]
    """`sklearn.svm.SVR`, with a certificate in `optimality_`."""


class NuSVR(_OnOurSolver, svm.NuSVR):  # type: ignore[misc]
    """`sklearn.svm.NuSVR`, with a certificate in `optimality_`."""


class OneClassSVM(_OnOurSolver, svm.OneClassSVM):  # type: ignore[misc]
    """`sklearn.svm.OneClassSVM`, with a certificate in `optimality_`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        super().fit(X, np.ones(X.shape[:1]) if type(X) is np.ndarray else None, sample_weight)
        self.offset_ = -self._intercept_
        return self


# Under other names, scikit-learn's own solver would run without a word.
if not all(
    hasattr(svm.SVC, name) for name in vars(_OnOurSolver) if name.startswith(("_dense", "_sparse"))
):
    raise ImportError("maxmargin.svm does not know this scikit-learn. Install 1.9 or 1.10.")
