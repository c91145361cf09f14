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
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.scoring.batches import predict_in_batches
from maxmargin_service.scoring.evaluation import checked_examples
from maxmargin_service.scoring.schemas import LabelErrorsRequest
from maxmargin_service.scoring.scored_table import kept_columns, label_column
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.row_lines import line_numbers
from maxmargin_service.tables.schemas import Column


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


def _is_key(column: Column, n_rows: int) -> bool:
    return column.type == "text" and column.n_distinct == n_rows


def plan_label_check(backend: Backend, model: Model, request: LabelErrorsRequest) -> LabelCheck:
    if model.estimator.task == "novelty":
        raise InvalidRequestError(
            "A one_class model knows no labels. To rank outliers, score with decision_values."
        )
    notices: list[Notice] = []
    examples = checked_examples(backend, model, request, notices)
    contents, packed, keep = None, None, request.keep
    if request.dataset is not None:
        contents = catalog.load(backend, request.dataset)
        with backend.database.reading() as session:
            packed = catalog.get(session, request.dataset).description.get("row_lines")
    elif keep:
        raise InvalidRequestError("keep names columns of a data set. With x, leave it out.")
    if keep is None and isinstance(contents, TableContents):
        keys = (one for one in contents.columns if one.is_id or _is_key(one, contents.shape[0]))
        keep = [column.name for column in keys]
    lines = None if packed is None else line_numbers(packed)
    return LabelCheck(
        model, examples, kept_columns(contents, keep or []), lines, request.top, notices
    )
