"""A model's metrics on labelled rows."""

from typing import Any

from maxmargin import Model, Monitor
from maxmargin.errors import Notice
from maxmargin.model import join_predictions
from maxmargin.scoring.evaluation import check_labels, evaluate, scored_fields
from maxmargin.training import Examples
from maxmargin_service.backend import Backend
from maxmargin_service.scoring.batches import check_threshold, predict_in_batches
from maxmargin_service.scoring.schemas import EvaluateRequest
from maxmargin_service.training.alignment import Layout, aligned_examples


def checked_examples(
    backend: Backend, model: Model, request: EvaluateRequest, notices: list[Notice]
) -> Examples:
    """A label that the model cannot give is refused, since it would pass for a poor score."""
    layout = Layout.of_model(model)
    examples = aligned_examples(backend, layout, request, None, notices)
    # The layout stands in for the training rows, of which only the `classes` are needed.
    check_labels(layout.task, layout, examples.labels, len(examples.rows))
    check_threshold(model, examples.data, request.threshold)
    return examples


def metrics_of(
    model: Model,
    examples: Examples,
    threshold: float | None,
    monitor: Monitor,
    notices: list[Notice],
) -> dict[str, Any]:
    batches = predict_in_batches(model, examples.data, threshold, monitor, notices)
    parts = [part.only(scored_fields(model.estimator)) for _, part in batches]
    return evaluate(model.estimator, examples.labels, join_predictions(parts))
