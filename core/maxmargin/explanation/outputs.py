"""The figure that a model's answer rests on, in the units that its users think in."""

from typing import Literal, TypeAlias

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.pipeline import Pipeline
from maxmargin.runtime.chunks import row_chunks

Unit: TypeAlias = Literal["probability", "score", "target", "decision_value"]


def unit_of(pipeline: Pipeline) -> Unit:
    if isinstance(estimator := pipeline.estimator, Classifier):
        return "probability" if estimator.has_probabilities else "score"
    return "target" if estimator.task == "regression" else "decision_value"


def outputs_of(pipeline: Pipeline, prediction: Prediction) -> Floats:
    """Returns a column for each class, or else a single one."""
    values = {
        "probability": prediction.probabilities,
        "score": prediction.scores,
        "target": prediction.labels[:, None],
        "decision_value": prediction.decision_values,
    }[unit_of(pipeline)]
    return np.asarray(values, dtype=np.float64)


def outputs_for(pipeline: Pipeline, x: Matrix) -> Floats:
    """Returns the `outputs_of` rows that are ready for the estimator."""
    estimator, parts = pipeline.estimator, []
    for rows in row_chunks(x.shape[0], cells=estimator.row_cells):
        prediction = pipeline.target_scale.restore(estimator.answer(x[rows]))
        parts.append(outputs_of(pipeline, prediction))
    return np.concatenate(parts)
