"""`train` as a scikit-learn estimator, for its pipelines, searches and cross-validation."""

from typing import Any, ClassVar, Self

import numpy as np

from maxmargin.data.fields import unknown_name
from maxmargin.data.frames import column_labels
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.regressor import r_squared
from maxmargin.estimators.sklearn_bridge import SklearnTools, not_fitted_error
from maxmargin.model import Model
from maxmargin.states.pickles import PickledByName
from maxmargin.training.fields import TrainFields
from maxmargin.training.front_door import train

DEFAULTS = {
    name: declared.default
    for name, declared in TrainFields.model_fields.items()
    if name not in ("target", "weight", "tags")
} | {"threads": None}


class AutoEstimator(SklearnTools, PickledByName):
    type_name: ClassVar[str]
    model_: Model

    def __init__(self, **fields: Any) -> None:
        self.set_params(**DEFAULTS | fields)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DEFAULTS}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in DEFAULTS:
                detail = unknown_name("parameter", name, list(DEFAULTS))
                raise InvalidInputError(detail, code="invalid_parameter")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in self._changed().items())
        return f"{type(self).__name__}({', '.join(changed)})"

    def _changed(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if value != DEFAULTS[name]}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains on a frame with any types of column, or on a matrix. `model_` is the result."""
        fields = self._changed()
        if isinstance(given := fields.get("estimator", {}), dict):
            fields["estimator"] = {"type": self.type_name, **given}
        self.model_ = train(X, y, weight=sample_weight, progress=False, **fields)
        self.n_features_in_: int = np.shape(X)[1]
        if (labels := column_labels(X)) and all(isinstance(label, str) for label in labels):
            self.feature_names_in_: Labels = np.array(labels, dtype=object)
        return self

    @property
    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise not_fitted_error(self)
        return self.model_

    def predict(self, X: Any) -> Labels:
        return np.asarray(self._model.predict(X))


class AutoSVC(AutoEstimator):
    """Classifies as `maxmargin.train` does. Its keywords are the fields of a training request."""

    task, type_name = "classification", "svc"

    @property
    def classes_(self) -> Labels | None:
        return self._model.classes_

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self._model.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        """Returns the lead of `classes_[1]` for two classes, and else each class's score."""
        estimator = self._model.estimator
        assert isinstance(estimator, Classifier)
        return estimator.as_decision_function(self._model.answer(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))


class AutoSVR(AutoEstimator):
    """Regresses as `maxmargin.train` does. Its keywords are the fields of a training request."""

    task, type_name = "regression", "svr"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns R²."""
        return r_squared(y, self.predict(X), sample_weight)
