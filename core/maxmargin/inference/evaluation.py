"""A model's metrics on labelled rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxmargin.data.matrices import Indices, to_dense
from maxmargin.data.tables import Column, Data, NameIndex, Table
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin.estimators.base import Prediction, join_predictions
from maxmargin.inference.alignment import Signature, aligned_examples
from maxmargin.inference.batches import check_threshold, drift_of, predict_in_batches
from maxmargin.inference.fields import EvaluateFields, TargetFields
from maxmargin.io.contents import Source
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.scoring.evaluation import check_labels, scored_fields
from maxmargin.scoring.goals import evaluate_for
from maxmargin.scoring.groups import scores_by_group
from maxmargin.scoring.uncertainty import with_standard_errors
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder, feature_table
from maxmargin.validation.examples import Examples
from maxmargin.validation.seen_rows import seen_rows

BY_CLASS = ("per_class", "confusion_matrix")  # too large to repeat for each group


def checked_examples(
    model: Model, source: Source, y: Any, request: TargetFields, notices: list[Notice]
) -> Examples:
    signature = Signature.of_model(model)
    examples = aligned_examples(signature, source, y, notices, target=request.target)
    check_known_labels(model, examples.labels, notices)
    check_threshold(model, examples.data, getattr(request, "threshold", None))
    return examples


def check_known_labels(model: Model, labels: Labels | None, notices: list[Notice]) -> None:
    """Refuses labels that are mostly new, since another spelling would pass for a poor score."""
    if labels is None:
        return
    signature, known = Signature.of_model(model), known_rows(model.classes_, labels)
    checked = labels[known] if 2 * len(known) >= len(labels) else labels
    # The signature stands in for the training rows, of which only the `classes` are needed.
    check_labels(signature.task, signature, checked, len(checked))
    if n_new := len(labels) - len(known):
        detail = (
            f"{n_new:,} row(s) have a label that training never saw, such as "
            f"{quoted(np.delete(labels, known)[0])}. They count as errors in the accuracy, and the "
            "other metrics leave them out."
        )
        notices.append(Notice(code="unknown_label", detail=detail))


def known_rows(classes: Labels | None, labels: Labels) -> Indices:
    """Returns the places of the rows whose labels are all among the classes, if there are any."""
    if classes is None:
        return np.arange(len(labels))
    known, given = set(classes.tolist()), labels.tolist()
    return np.flatnonzero(
        [known.issuperset(one) if isinstance(one, list) else one in known for one in given]
    )


def with_unknown_labels(scores: dict[str, Any], n_rows: int) -> dict[str, Any]:
    """Widens the scores of the rows with known labels to all rows, of which the rest are errors."""
    if scores["n_rows"] == n_rows:
        return scores
    return scores | {"n_rows": n_rows, "accuracy": scores["accuracy"] * scores["n_rows"] / n_rows}


def scores_of(
    model: Model, labels: Labels | None, prediction: Prediction, threshold: float | None = None
) -> dict[str, Any]:
    """Returns the metrics with their standard errors. `threshold` is the prediction's own."""
    n_rows = len(prediction.labels)
    if labels is not None:
        known = known_rows(model.classes_, labels)
        labels, prediction = labels[known], prediction.at(known)
    scores = evaluate_for(model.goal, model.estimator, labels, prediction)
    if threshold is not None and "threshold" in scores:
        scores["threshold"] = threshold
    scores = with_standard_errors(scores, model.estimator, labels, prediction, goal=model.goal)
    return with_unknown_labels(scores, n_rows)


@dataclass(frozen=True)
class Evaluation:
    model: Model
    examples: Examples
    threshold: float | None
    notices: list[Notice]
    by: dict[str, Column] = field(default_factory=dict)

    def run(self, monitor: Monitor) -> dict[str, Any]:
        """Returns the metrics, `n_seen`, any `groups`, and each column's `drift`."""
        model, data = self.model, self.examples.data
        drift = drift_of(model, data, self.notices)
        prediction = scorable_prediction(model, data, self.threshold, monitor, self.notices)
        scores = scores_of(model, self.examples.labels, prediction, self.threshold)
        n_seen = None if model.seen is None else int(seen_rows(model.seen, data).sum())
        groups = {"groups": self._groups(prediction, monitor)} if self.by else {}
        return scores | {"n_seen": n_seen, "drift": drift, **groups}

    def _groups(self, prediction: Prediction, monitor: Monitor) -> list[dict[str, Any]]:
        model, labels = self.model, self.examples.labels

        def scores(rows: Indices) -> dict[str, Any]:
            monitor.raise_if_cancelled()
            own = self.examples.labels_at(rows)
            if own is not None and not len(known_rows(model.classes_, own)):
                return {}
            found = scores_of(model, own, prediction.at(rows), self.threshold)
            return {name: found[name] for name in found if name not in BY_CLASS}

        return scores_by_group(
            model.estimator, labels, prediction.labels, self.by, further_scores=scores
        )


def plan_evaluation(model: Model, source: Source, y: Any, request: EvaluateFields) -> Evaluation:
    notices: list[Notice] = []
    examples = checked_examples(model, source, y, request, notices)
    by = dict(_grouping_column(model, source, examples, name) for name in request.by)
    return Evaluation(model, examples, request.threshold, notices, by)


def _grouping_column(
    model: Model, source: Source, examples: Examples, name: str
) -> tuple[str, Column]:
    """A table may be grouped by a column that the model does not take."""
    if (own := NameIndex(model.features).find(name)) is not None:
        if isinstance(data := examples.data, Table):
            return own, data.columns[own]
        return own, to_dense(data[:, [model.features.index(own)]])[:, 0]
    if isinstance(source, list) or not isinstance(table := source.contents, TableContents):
        raise InvalidInputError(
            f"by names {quoted(name)}, but the columns are {listed(model.features, 30)}.",
            code="unknown_column",
        )
    column = table.columns[(find := ColumnFinder(table))(name, "by")]
    kind = "categorical" if column.type == "text" else column.type
    cells = feature_table(table, {column.name: kind}, find, []).columns[column.name]
    return column.name, cells[examples.rows]


def scorable_prediction(
    model: Model, data: Data, threshold: float | None, monitor: Monitor, notices: list[Notice]
) -> Prediction:
    batches = predict_in_batches(model, data, threshold, monitor, notices)
    return join_predictions([part.only(scored_fields(model.estimator)) for _, part in batches])
