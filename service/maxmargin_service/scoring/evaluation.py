"""A model's metrics on labelled rows."""

from typing import Any

from maxmargin import Model, Monitor
from maxmargin.data.tables import Data
from maxmargin.errors import Notice
from maxmargin.model import Prediction, join_predictions
from maxmargin.scoring.evaluation import check_labels, scored_fields
from maxmargin.scoring.goals import evaluate_for
from maxmargin.training import Examples
from maxmargin_service.backend import Backend
from maxmargin_service.scoring.batches import check_threshold, predict_in_batches
from maxmargin_service.training.alignment import Layout, aligned_examples
from maxmargin_service.training.schemas import LabelledRows


def checked_examples(
    backend: Backend, model: Model, request: LabelledRows, notices: list[Notice]
) -> Examples:
    """A label that the model cannot give is refused, since it would pass for a poor score."""
    layout = Layout.of_model(model)
    examples = aligned_examples(backend, layout, request, None, notices)
    # The layout stands in for the training rows, of which only the `classes` are needed.
    check_labels(layout.task, layout, examples.labels, len(examples.rows))
    check_threshold(model, examples.data, getattr(request, "threshold", None))
    return examples


def metrics_of(
    model: Model,
    examples: Examples,
    threshold: float | None,
    monitor: Monitor,
    notices: list[Notice],
) -> dict[str, Any]:
    prediction = scorable_prediction(model, examples.data, threshold, monitor, notices)
    scores = evaluate_for(model.goal, model.estimator, examples.labels, prediction)
    if threshold is not None and "threshold" in scores:
        scores["threshold"] = threshold
    return scores


def scorable_prediction(
    model: Model, data: Data, threshold: float | None, monitor: Monitor, notices: list[Notice]
) -> Prediction:
    batches = predict_in_batches(model, data, threshold, monitor, notices)
    return join_predictions([part.only(scored_fields(model.estimator)) for _, part in batches])
