"""The rows whose labels a model contradicts most, as a table to check against the user's file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from maxmargin.data.matrices import Indices
from maxmargin.errors import InvalidRequestError, Notice, advised
from maxmargin.inference.alignment import Signature, aligned_examples
from maxmargin.inference.batches import predict_in_batches
from maxmargin.inference.evaluation import check_known_labels, known_rows
from maxmargin.inference.fields import LabelErrorsFields
from maxmargin.inference.scored_table import kept_columns, label_column
from maxmargin.io.contents import Source
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.scoring.label_errors import label_error_scores, likely_label_errors
from maxmargin.validation.examples import Examples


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
            doubt = np.full(len(part.labels), np.inf)
            if len(known := known_rows(model.classes_, labels[span])):
                doubt[known] = label_error_scores(
                    model.estimator, labels[span][known], part.at(known)
                )
            parts.append((part.labels, doubt))
        predicted, doubt = map(np.concatenate, zip(*parts, strict=True))
        doubt = np.minimum(doubt, 1 + doubt[np.isfinite(doubt)].max())  # JSON has no infinity
        chosen = (doubtful := likely_label_errors(model.estimator, doubt))[: self.top]
        if len(doubtful) > self.top:
            cause = f"Of {len(doubtful):,} doubtful rows, the table has the first {self.top:,}."
            self.notices.append(advised("list_cut", cause, "Raise top to see more."))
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


def plan_label_check(
    model: Model, source: Source, y: Any, request: LabelErrorsFields
) -> LabelCheck:
    if model.estimator.task == "novelty":
        raise InvalidRequestError(
            "A one_class model knows no labels. To rank outliers, score with decision_values."
        )
    notices: list[Notice] = []
    signature = Signature.of_model(model)
    examples = aligned_examples(signature, source, y, notices, target=request.target)
    check_known_labels(model, examples.labels, [])
    if isinstance(source, list):
        if request.keep:
            raise InvalidRequestError("keep names columns of a data set. With x, leave it out.")
        return LabelCheck(model, examples, [], None, request.top, notices)
    keep = list(source.id_columns) if request.keep is None else request.keep
    kept = kept_columns(source.contents, keep)
    return LabelCheck(model, examples, kept, source.lines, request.top, notices)
