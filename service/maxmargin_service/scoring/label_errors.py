"""The rows whose labels a model contradicts most, as a table to check against the user's file."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from maxmargin import Model, Monitor
from maxmargin.data.matrices import Indices
from maxmargin.errors import Notice
from maxmargin.scoring.doubts import doubts, likely_errors
from maxmargin.training import Examples
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.datasets.row_places import id_columns, lines_of
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.scoring.batches import predict_in_batches
from maxmargin_service.scoring.evaluation import checked_examples
from maxmargin_service.scoring.schemas import LabelErrorsRequest
from maxmargin_service.scoring.scored_table import kept_columns, label_column


@dataclass(frozen=True)
class LabelCheck:
    model: Model
    examples: Examples
    kept: list[pl.Series]
    lines: Indices | None
    top: int
    notices: list[Notice]

    def table(self, monitor: Monitor) -> pl.DataFrame:
        model, labels, parts = self.model, self.examples.labels, []
        assert labels is not None
        for span, part in predict_in_batches(
            model, self.examples.data, None, monitor, self.notices
        ):
            parts.append((part.labels, doubts(model.estimator, labels[span], part)))
        predicted, doubt = map(np.concatenate, zip(*parts, strict=True))
        chosen = likely_errors(model.estimator, doubt)[: self.top]
        rows = self.examples.rows[chosen]
        places = [pl.Series("row", rows)]
        if self.lines is not None:
            places.insert(0, pl.Series("line", self.lines[rows]))
        verdict = [
            label_column(model, "label", labels[chosen]),
            label_column(model, "prediction", predicted[chosen]),
            pl.Series("doubt", doubt[chosen]),
        ]
        columns, taken = [], {column.name for column in places + verdict}
        for column in self.kept:
            name = column.name
            while name in taken:
                name += "_"
            taken.add(name)
            columns.append(column.gather(rows).alias(name))
        return pl.DataFrame(places + columns + verdict)


def plan_label_check(backend: Backend, model: Model, request: LabelErrorsRequest) -> LabelCheck:
    if model.estimator.task == "novelty":
        raise InvalidRequestError(
            "A one_class model knows no labels. To rank outliers, score with decision_values."
        )
    notices: list[Notice] = []
    examples = checked_examples(backend, model, request, notices)
    contents, lines = None, None
    if request.dataset is not None:
        contents, lines = catalog.load(backend, request.dataset), lines_of(backend, request.dataset)
    elif request.keep:
        raise InvalidRequestError("keep names columns of a data set. With x, leave it out.")
    keep = list(id_columns(contents)) if request.keep is None else request.keep
    return LabelCheck(model, examples, kept_columns(contents, keep), lines, request.top, notices)
