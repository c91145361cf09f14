"""What a classifier's probabilities say beyond its answer: its rivals, and how sure it is."""

from typing import Any

import numpy as np

from maxmargin.data.checks import invalid_parameter, is_finite_number, require_count
from maxmargin.data.label_sets import object_array
from maxmargin.data.matrices import Floats
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.explanation.outputs import outputs_of
from maxmargin.model import Model


def sure_labels(model: Model, prediction: Prediction, min_probability: float | None) -> Labels:
    """Returns the labels, with None where no class has that probability."""
    if min_probability is None:
        return prediction.labels
    if not (is_finite_number(min_probability) and 0 <= min_probability <= 1):
        raise invalid_parameter("min_probability", "from 0 to 1", min_probability)
    labels = prediction.labels.astype(object)
    labels[model.part_of(prediction, "probabilities").max(axis=1) < min_probability] = None
    return labels


def likeliest(model: Model, prediction: Prediction, top_k: int) -> tuple[Labels, Floats]:
    """Returns each row's likeliest classes and their probabilities, in falling order."""
    require_count("top_k", top_k)
    probabilities = model.part_of(prediction, "probabilities")
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
    assert model.classes_ is not None
    return model.classes_[order], np.take_along_axis(probabilities, order, axis=1)


def likeliest_listed(model: Model, prediction: Prediction, top_k: int) -> Any:
    """Returns an array that has a list for each row."""
    rows = zip(*(part.tolist() for part in likeliest(model, prediction, top_k)), strict=True)
    return object_array(
        [[{"label": a, "probability": b} for a, b in zip(*row, strict=True)] for row in rows]
    )


def certainty(model: Model, prediction: Prediction, threshold: float | None) -> Floats:
    """Returns how far each row is from another answer, in probability or else in score."""
    if (estimator := model.estimator).task == "regression":
        raise InvalidInputError(
            "least_certain needs classes. For a quantity, ask for an interval.",
            code="invalid_parameter",
        )
    threshold = model.threshold if threshold is None else threshold
    if threshold is not None and isinstance(estimator, Classifier):
        return abs(estimator.positive_values(prediction) - threshold)
    outputs = outputs_of(model, prediction)
    if model.is_multilabel or outputs.shape[1] == 1:
        return np.asarray(abs(outputs - (prediction.probabilities is not None) / 2).min(axis=1))
    second, first = np.partition(outputs, -2, axis=1)[:, -2:].T
    return np.asarray(first - second)
