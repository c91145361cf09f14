"""Turns the rows of a request into its answer."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import is_sparse
from maxmargin.data.tables import Data
from maxmargin.errors import KernelOverflowError, Notice, TooLargeError
from maxmargin.estimators.base import Prediction, join_predictions
from maxmargin.inference.certainty import likeliest_listed, sure_labels
from maxmargin.io import libsvm_file
from maxmargin.model import Model
from maxmargin.runtime.memory import MB, machine_memory
from maxmargin_service.inference.counters import Tally, tally_of
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.lanes import (
    ARRAY_CELL_S,
    JSON_VALUE_S,
    MULTIPLY_ADD_S,
    PARSE_BYTE_S,
    Lane,
    answer_lane,
)

ALWAYS = ("probabilities", "std")  # these come unasked, if the model has them
BYTES_PER_VALUE = 16  # a float64, and its copy while the chunks are joined
MAX_VALUE = 1e100  # far below where a row's squared length overflows
OVERFLOW = "A row has a value so large that the model overflows. Check its unit."
ROW_S = 2e-6
BYTES_PER_CELL, SPARSE_ROW_BYTES = 4, 1000  # low guesses at their sizes in a body


class Answer(NamedTuple):
    prediction: Prediction
    notices: list[Notice]
    tally: Tally
    # The rows are cut from their batch only if intervals need them.
    batch: Data
    rows: slice


class Options(NamedTuple):
    decision_values: bool = False
    scores: bool = False
    threshold: float | None = None
    interval: float | None = None
    min_probability: float | None = None
    top_k: int | None = None
    ids: list[str] | None = None

    @property
    def extras(self) -> tuple[str, ...]:
        """The fields of `Prediction` that come only on request."""
        return ("decision_values",) * self.decision_values + ("scores",) * self.scores


def values_per_row(model: Model, extras: Collection[str]) -> int:
    n_classes = 0 if model.classes_ is None else len(model.classes_)
    n_by_class = ("scores" in extras) + getattr(model.estimator, "has_probabilities", False)
    n_machines = len(model.estimator.machines_)
    return int(1 + n_by_class * n_classes + ("decision_values" in extras) * n_machines)


def seconds_per_row(model: Model, extras: Collection[str]) -> float:
    """Estimates a row's time roughly, for choosing a lane."""
    n_cells = model.estimator.row_cells + model.preprocessor.row_cells
    writing_s = values_per_row(model, extras) * JSON_VALUE_S
    return ROW_S + model.row_cost * MULTIPLY_ADD_S + n_cells * ARRAY_CELL_S + writing_s


def lane_of_body(model: Model, size: int) -> Lane | None:
    """Chooses the lane for a body that is not yet parsed, by a guess at its rows."""
    n_rows = size / min(BYTES_PER_CELL * model.reader.n_features, SPARSE_ROW_BYTES)
    return answer_lane(size * PARSE_BYTE_S + n_rows * seconds_per_row(model, ()))


def read_rows(model: Model, rows: Any, notices: list[Notice]) -> Data:
    has_serials = model.estimator.solution_.functions.kernel.is_precomputed
    return libsvm_file.read_rows(
        model.reader, rows, model.origin.index_base, notices, has_serials=has_serials
    )


def predict(
    model: Model,
    data: Data,
    extras: Collection[str],
    notices: list[Notice],
    threshold: float | None = None,
) -> Answer:
    """Predicts, and keeps only the fields that the answer will hold."""
    n_values = data.shape[0] * values_per_row(model, extras)
    if n_values * BYTES_PER_VALUE > machine_memory() / 2:
        raise TooLargeError(
            f"The answer would hold {n_values:,} numbers, too many for the service's "
            f"{machine_memory() / MB:,.0f} MB. Send fewer rows at a time, or ask for less of each."
        )
    _check_scaled_values(model, data)
    try:
        if threshold is None:
            prediction = model.apply(data, notices, keep=(*extras, *ALWAYS))
        else:
            parts = (part for _, part in model.apply_in_chunks(data, notices))
            kept = [model.with_threshold(one, threshold).only((*extras, *ALWAYS)) for one in parts]
            prediction = join_predictions(kept)
    except KernelOverflowError:  # whose own message quotes the scaled row's length
        raise KernelOverflowError(OVERFLOW) from None
    tally = tally_of(model, prediction, model.unusual(data, notices))
    return Answer(prediction, notices, tally, data, slice(0, data.shape[0]))


def _check_scaled_values(model: Model, data: Data) -> None:
    """Under maxabs a divisor is a training value, and the point of overflow would give it away."""
    if (scaling := model.preprocessor.numbers).scales and not scaling.shifts:
        numbers = model.preprocessor.scaled_numbers(data)
        if (abs(numbers.data if is_sparse(numbers) else numbers) > np.float64(MAX_VALUE)).any():
            raise KernelOverflowError(OVERFLOW)


def answer_alone(
    model: Model, rows: Any, extras: Collection[str], threshold: float | None = None
) -> Answer:
    notices: list[Notice] = []
    return predict(model, read_rows(model, rows, notices), extras, notices, threshold)


def as_body(loaded: LoadedVersion, answer: Answer, options: Options) -> dict[str, Any]:
    prediction = answer.prediction
    labels = sure_labels(loaded.model, prediction, options.min_probability)
    classes = loaded.model.classes_
    if labels.dtype.kind == "f":
        labels = labels.astype(float)  # or a float32 would be written with fewer digits
    body = {
        "model": loaded.name,
        "version": loaded.version,
        "predictions": labels,
        "classes": None if classes is None else classes.tolist(),
        "warnings": answer.notices,
    }
    threshold = loaded.model.threshold if options.threshold is None else options.threshold
    if threshold is not None:
        body["threshold"] = threshold
    if options.top_k is not None:
        body["top_k"] = likeliest_listed(loaded.model, prediction, options.top_k)
    for part in options.extras:
        body[part] = loaded.model.part_of(prediction, part)
    for part in ALWAYS:
        if (values := getattr(prediction, part)) is not None:
            body[part] = values
    if options.interval is not None:
        body["intervals"] = loaded.model.intervals(
            answer.batch[answer.rows], labels, options.interval
        )
    return body
