"""The two things that scikit-learn's tools require in its own types. It stays optional."""

import sys
from typing import Any

from maxmargin.errors import InvalidInputError


def classifier_tags() -> Any:
    from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

    return Tags(
        estimator_type="classifier",
        target_tags=TargetTags(required=True),
        classifier_tags=ClassifierTags(),
        input_tags=InputTags(sparse=True),
    )


def not_fitted_error(estimator: object) -> Exception:
    message = f"This {type(estimator).__name__} is not fitted yet: call fit first."
    if "sklearn" not in sys.modules:  # then no caller can be catching its class
        return InvalidInputError(message, code="not_fitted")
    from sklearn.exceptions import NotFittedError

    error: Exception = NotFittedError(message)
    return error
