"""Prometheus counts of what each model predicts, and of the odd values that it is given."""

import collections
from functools import cache
from typing import TypeAlias

from prometheus_client import Counter

from maxmargin.data.targets import label_text
from maxmargin.estimators.base import Prediction
from maxmargin.model import Model
from maxmargin.preprocessing.profile import Unusual

MAX_CLASSES = 50  # the rest share one series
MAX_LABEL_LENGTH = 100
OTHER = "(other)"
VERSION = ("model", "version")
METERS = {
    "rows": Counter("maxmargin_predictions", "Rows predicted", VERSION),
    "class": Counter("maxmargin_predicted_classes", "Rows by their answer", [*VERSION, "class"]),
    "value": Counter("maxmargin_unusual_values", "Cells unlike training's", [*VERSION, "kind"]),
}
DROPPED = Counter("maxmargin_log_dropped_rows", "Rows that could not be logged", ["model"])

Tally: TypeAlias = list[tuple[tuple[str, ...], int]]  # counts by meter and labels


def tally_of(model: Model, prediction: Prediction, unusual: Unusual) -> Tally:
    tally: Tally = [(("rows",), len(prediction.labels))]
    if any(unusual):
        tally += [(("value", kind), count) for kind, count in unusual._asdict().items() if count]
    if model.estimator.task != "regression":
        labels, classes = prediction.labels.tolist(), model.classes_
        if model.is_multilabel:
            labels = [label for several in labels for label in several]
        if classes is not None and len(classes) > MAX_CLASSES:
            named = set(classes[:MAX_CLASSES].tolist())
            labels = [label if label in named else OTHER for label in labels]
        counts = collections.Counter(labels).items() if len(labels) != 1 else [(labels[0], 1)]
        tally += [(("class", label_text(label)), count) for label, count in counts]
    return tally


def count(name: str, version: int, tally: Tally) -> None:
    for key, amount in tally:
        _series(name, version, key).inc(amount)


@cache
def _series(name: str, version: int, key: tuple[str, ...]) -> Counter:
    return METERS[key[0]].labels(name, version, *(label[:MAX_LABEL_LENGTH] for label in key[1:]))
