"""The few things that scikit-learn's tools require in its own types. It stays optional."""

import sys
import warnings
from typing import Any

from maxmargin.errors import InvalidInputError, MaxmarginWarning

ESTIMATOR_TYPES = {
    "classification": "classifier",
    "regression": "regressor",
    "novelty": "outlier_detector",
}


def tags(task: str) -> Any:
    from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

    return Tags(
        estimator_type=ESTIMATOR_TYPES[task],
        target_tags=TargetTags(required=task != "novelty"),
        classifier_tags=ClassifierTags() if task == "classification" else None,
        regressor_tags=RegressorTags() if task == "regression" else None,
        input_tags=InputTags(sparse=True),
    )


def warn_of_column_vector() -> None:
    exceptions = sys.modules.get("sklearn.exceptions")
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected: it was flattened.",
        exceptions.DataConversionWarning if exceptions else MaxmarginWarning,
        stacklevel=2,
    )


def not_fitted_error(estimator: object) -> Exception:
    message = f"This {type(estimator).__name__} is not fitted yet: call fit first."
    if "sklearn" not in sys.modules:  # then no caller can be catching its class
        return InvalidInputError(message, code="not_fitted")
    from sklearn.exceptions import NotFittedError

    error: Exception = NotFittedError(message)
    return error
