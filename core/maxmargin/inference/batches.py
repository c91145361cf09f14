"""Predicts a data set in chunks, with progress, in memory that does not grow with its rows."""

from collections.abc import Iterator

from maxmargin.data.tables import Data
from maxmargin.errors import Notice
from maxmargin.estimators.base import Prediction
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.drift import Figures, measure_drift
from maxmargin.preprocessing.profile import MAX_COLUMNS
from maxmargin.runtime.chunks import MAX_CELLS, prediction_chunks

MAX_ROWS = 1 << 16
MAX_WARNINGS_PER_CODE = 5  # each chunk may word a warning differently


def check_threshold(model: Model, data: Data, threshold: float | None) -> None:
    if threshold is not None:
        model.with_threshold(model.apply(data[:1], []), threshold)


def drift_of(model: Model, data: Data, notices: list[Notice]) -> list[Figures] | None:
    if model.task_profile is not None:
        figures = measure_drift(model.task_profile, model.preprocessor, data, notices)
        model.unusual(data, notices)
        return figures
    if model.typical is None and _could_have_profile(model):
        detail = model.needs_retraining("profile of its columns, so drift goes unnoticed").detail
        notices.append(Notice(code="needs_retraining", detail=detail))
    return None


def _could_have_profile(model: Model) -> bool:
    is_given = model.estimator.kernel_family.is_precomputed
    return model.preprocessor.n_features <= MAX_COLUMNS and not is_given


def predict_in_batches(
    model: Model,
    data: Data,
    threshold: float | None,
    monitor: Monitor,
    notices: list[Notice],
    max_rows: int = MAX_ROWS,
) -> Iterator[tuple[slice, Prediction]]:
    n_rows, width = data.shape[0], max(1, model.estimator.row_cells)
    for rows in prediction_chunks(
        n_rows, cells=max(width, MAX_CELLS / max_rows), cost=model.row_cost
    ):
        monitor.begin_stage("predict", rows.start / n_rows, rows.start / n_rows)
        found: list[Notice] = []
        prediction = model.apply(data[rows], found, monitor)
        for notice in found:
            alike = [other for other in notices if other["code"] == notice["code"]]
            if notice not in alike and len(alike) < MAX_WARNINGS_PER_CODE:
                notices.append(notice)
        yield rows, prediction if threshold is None else model.with_threshold(prediction, threshold)
