"""Recognises the usual input, on which scikit-learn's checks would take longer than the work."""

import functools
from typing import Any

import numpy as np

from maxmargin.data.matrices import Indices, all_finite, is_small_and_ready, is_sparse

PLAIN_TYPES = {bool, int, float, str, type(None)}
MAX_PASSED = 1000

_PASSED: set[tuple[type, str]] = set()


def are_plain_rows(estimator: Any, x: Any) -> bool:
    """Tells whether a fitted estimator's checks would pass these rows on as they are."""
    if _has_names(estimator) or not (_is_ready_csr(x) or is_small_and_ready(x)):
        return False
    return bool(x.dtype == np.float64 and x.shape[1:] == (vars(estimator).get("n_features_in_"),))


def _is_ready_csr(x: Any) -> bool:
    return is_sparse(x) and x.format == "csr" and x.shape[0] > 0 and all_finite(x.data)


def plain_classes(y: Any) -> tuple[Any, Indices] | None:
    """Returns the classes and each row's number, unless scikit-learn might refuse or warn."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        return None
    classes = np.unique(y)
    return (classes, classes.searchsorted(y)) if 2 <= len(classes) <= len(y) / 2 else None


def is_plain_fit(estimator: Any, x: Any, y: Any) -> bool:
    """Tells whether scikit-learn's checks would pass the rows and the targets on as they are."""
    is_ready = _is_ready_csr(x) or (type(x) is np.ndarray and x.ndim == 2 and x.flags.c_contiguous)
    if not (is_ready and x.dtype == np.float64 and all(x.shape)) or _has_names(estimator):
        return False
    is_vector = type(y) is np.ndarray and y.shape == x.shape[:1] and y.dtype.kind in "biufU"
    numbers = [x.data if is_sparse(x) else x, *[y] * (is_vector and y.dtype.kind == "f")]
    return is_vector and all(map(all_finite, numbers))


def _has_names(estimator: Any) -> bool:
    return "feature_names_in_" in vars(estimator)


class CheckedOnce:
    """Skips scikit-learn's check of the parameters for values that have passed it before."""

    def _validate_params(self) -> None:
        kind: type = type(self)
        given = [vars(self).get(name) for name in _parameter_names(kind)]
        if not set(map(type, given)) <= PLAIN_TYPES:
            super()._validate_params()  # type: ignore[misc]
        elif (key := (kind, repr(given))) not in _PASSED:
            super()._validate_params()  # type: ignore[misc]
            if len(_PASSED) < MAX_PASSED:
                _PASSED.add(key)


@functools.cache
def _parameter_names(kind: Any) -> list[str]:
    return list(kind._get_param_names())
