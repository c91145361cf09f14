"""A model's metrics on labelled rows."""

from dataclasses import dataclass
from typing import Any

from maxmargin.data.tables import Data
from maxmargin.errors import Notice
from maxmargin.estimators.base import Prediction, join_predictions
from maxmargin.inference.alignment import Signature, aligned_examples
from maxmargin.inference.batches import check_threshold, drift_of, predict_in_batches
from maxmargin.inference.fields import TargetFields
from maxmargin.io.contents import Source
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.scoring.evaluation import check_labels, scored_fields
from maxmargin.scoring.goals import evaluate_for
from maxmargin.scoring.uncertainty import with_standard_errors
from maxmargin.validation.examples import Examples


def checked_examples(
    model: Model, source: Source, y: Any, request: TargetFields, notices: list[Notice]
) -> Examples:
    """A label that the model cannot give is refused, since it would pass for a poor score."""
    signature = Signature.of_model(model)
    examples = aligned_examples(signature, source, y, notices, target=request.target)
    # The signature stands in for the training rows, of which only the `classes` are needed.
    check_labels(signature.task, signature, examples.labels, len(examples.rows))
    check_threshold(model, examples.data, getattr(request, "threshold", None))
    return examples


@dataclass(frozen=True)
class Evaluation:
    model: Model
    examples: Examples
    threshold: float | None
    notices: list[Notice]

    def run(self, monitor: Monitor) -> dict[str, Any]:
        """Returns the metrics, and under `drift` how far each column has moved."""
        model, data, labels = self.model, self.examples.data, self.examples.labels
        drift = drift_of(model, data, self.notices)
        prediction = scorable_prediction(model, data, self.threshold, monitor, self.notices)
        scores = evaluate_for(model.goal, model.estimator, labels, prediction)
        if self.threshold is not None and "threshold" in scores:
            scores["threshold"] = self.threshold
        scores = with_standard_errors(scores, model.estimator, labels, prediction, goal=model.goal)
        return scores | {"drift": drift}


def scorable_prediction(
    model: Model, data: Data, threshold: float | None, monitor: Monitor, notices: list[Notice]
) -> Prediction:
    batches = predict_in_batches(model, data, threshold, monitor, notices)
    return join_predictions([part.only(scored_fields(model.estimator)) for _, part in batches])
