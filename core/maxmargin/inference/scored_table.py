"""A data set's predictions as a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Data
from maxmargin.data.targets import Labels, label_text
from maxmargin.errors import InvalidRequestError, Notice, quoted
from maxmargin.estimators.base import Prediction
from maxmargin.explanation.reasons import NO_COLUMN, Ranked, Reasons
from maxmargin.explanation.terms import given_values
from maxmargin.inference.alignment import Signature, features_of
from maxmargin.inference.batches import MAX_ROWS, check_threshold, predict_in_batches
from maxmargin.inference.certainty import certainty, likeliest, sure_labels
from maxmargin.inference.fields import ScoreFields
from maxmargin.io.contents import Contents, Dataset
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.number_text import is_sign
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder

MAX_ROWS_WITH_REASONS = 1024  # in a batch, so that the progress moves
MAX_COLUMNS = 16_000  # of one kind, which a spreadsheet can still open
PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"


@dataclass(frozen=True)
class Scoring:
    model: Model
    data: Data
    kept: list[pl.Series]
    request: ScoreFields
    notices: list[Notice]
    lines: Indices | None

    def batches(self, monitor: Monitor) -> Iterator[pl.DataFrame]:
        if (count := self.request.least_certain) is None:
            yield from self._batches(self.data, self.kept, monitor, self.notices)
            return
        model, threshold = self.model, self.request.threshold
        parts = predict_in_batches(model, self.data, threshold, monitor, self.notices)
        certainties = np.concatenate([certainty(model, part, threshold) for _, part in parts])
        rows = np.argsort(certainties, kind="stable")[:count]
        kept = [*self._places(rows), *(column.gather(rows) for column in self.kept)]
        kept.append(pl.Series("certainty", certainties[rows]))
        yield from self._batches(self.data[rows], kept, monitor, [])

    def _places(self, rows: Indices) -> list[pl.Series]:
        lines = [] if self.lines is None else [pl.Series("line", self.lines[rows])]
        return [*lines, pl.Series("row", rows)]

    def _batches(
        self, data: Data, kept: list[pl.Series], monitor: Monitor, notices: list[Notice]
    ) -> Iterator[pl.DataFrame]:
        model, request = self.model, self.request
        most = MAX_ROWS_WITH_REASONS if request.reasons else MAX_ROWS
        for rows, part in predict_in_batches(
            model, data, request.threshold, monitor, notices, most
        ):
            columns = self._columns(data[rows], part, monitor)
            yield pl.DataFrame([column[rows] for column in kept] + columns)

    def _columns(self, data: Data, prediction: Prediction, monitor: Monitor) -> list[pl.Series]:
        model, request = self.model, self.request
        columns = _answer_columns(model, data, prediction, request)
        if request.reasons:
            threshold = model.threshold if request.threshold is None else request.threshold
            if threshold is not None:
                columns.append(pl.Series("threshold", np.full(data.shape[0], threshold)))
            ranked = self._reasons.ranked(data, prediction, request.reasons, monitor)
            columns += _reason_columns(model, data, ranked)
        if request.reasons or request.flags:
            profile = model.task_profile
            flags = profile.flags(model.preprocessor, data) if profile else [None] * data.shape[0]
            columns.append(pl.Series("flags", flags, pl.String))
        return columns

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.model)

    def check(self) -> None:
        """Tries the request on one row."""
        model, first, request = self.model, self.data[:1], self.request
        prediction = model.apply(first, [])
        columns = self._columns(first, prediction, Monitor())
        if request.least_certain:
            certainties = pl.Series("certainty", certainty(model, prediction, request.threshold))
            columns += [*self._places(np.arange(1)), certainties]
        taken = {column.name for column in columns}
        for column in self.kept:
            if column.name in taken:
                raise InvalidRequestError(
                    f"keep would give the result two columns named {quoted(column.name)}."
                )
            taken.add(column.name)


def plan_scoring(model: Model, dataset: Dataset, request: ScoreFields) -> Scoring:
    notices: list[Notice] = []
    signature = Signature.of_model(model)
    contents = signature.contents_of(dataset, notices)
    data = features_of(contents, signature, notices)
    check_threshold(model, data, request.threshold)
    kept = kept_columns(contents, request.keep)
    (scoring := Scoring(model, data, kept, request, notices, dataset.lines)).check()
    return scoring


def kept_columns(contents: Contents, names: list[str], field: str = "keep") -> list[pl.Series]:
    if not names:
        return []
    if not isinstance(contents, TableContents):
        raise InvalidRequestError(
            "keep names columns, but this data set is a matrix. Leave it out."
        )
    find = ColumnFinder(contents)
    return [_as_given(contents, find(name, field)) for name in names]


def _as_given(table: TableContents, at: int) -> pl.Series:
    """Returns numbers as numbers, unless that would change a key such as 00123."""
    cells, column = table.column(at).texts.alias(table.columns[at].name), table.columns[at]
    is_plain = column.first_odd_row is None and (column.unit is None or is_sign(column.unit))
    if (
        column.type != "numeric" or not is_plain
    ):  # with its markers, since the key NA may be Namibia
        stored = table.column(at).stored.str.strip_chars().replace("", None)
        return (stored if column.type != "date" else cells).alias(column.name)
    if cells.str.contains(PLAIN_INTEGER).all():
        return cells.cast(pl.Int64)
    if cells.str.contains(r"^[+-]?[0-9]+$").all():
        return cells
    return pl.Series(column.name, table.column(at).numbers, nan_to_null=True)


def label_column(model: Model, name: str, labels: Labels) -> pl.Series:
    if model.is_multilabel:
        return pl.Series(name, labels.tolist(), pl.List(pl.Series(model.classes_).dtype))
    return pl.Series(name, labels)


def _answer_columns(
    model: Model, data: Data, prediction: Prediction, request: ScoreFields
) -> list[pl.Series]:
    columns = [label_column(model, "prediction", prediction.labels)]
    if request.min_probability is not None:
        labels = sure_labels(model, prediction, request.min_probability).tolist()
        columns = [pl.Series("prediction", labels, columns[0].dtype)]
    classes = [] if model.classes_ is None else list(map(label_text, model.classes_.tolist()))

    def add(names: Iterable[str], values: Floats) -> None:
        if values.shape[1] > MAX_COLUMNS:
            raise InvalidRequestError(
                f"That would be {values.shape[1]:,} columns, and {MAX_COLUMNS:,} is the most. Ask "
                "for scores instead of decision_values."
            )
        columns.extend(map(pl.Series, names, values.T))

    if prediction.probabilities is not None:
        add((f"probability_{name}" for name in classes), prediction.probabilities)
    if prediction.std is not None:
        add(["std"], prediction.std[:, None])
    if request.decision_values:
        values = model.part_of(prediction, "decision_values")
        numbered = [f"decision_value_{machine}" for machine in range(values.shape[1])]
        add(numbered if len(numbered) > 1 else ["decision_value"], values)
    if request.scores:
        add((f"score_{name}" for name in classes), model.part_of(prediction, "scores"))
    if request.interval is not None:
        ends = model.intervals(data, prediction.labels, request.interval)
        add(["interval_low", "interval_high"], ends)
    if request.top_k is not None:
        top, probabilities = likeliest(model, prediction, request.top_k)
        for rank in range(top.shape[1]):
            columns.append(pl.Series(f"top_{rank + 1}", top[:, rank]))
            columns.append(pl.Series(f"top_{rank + 1}_probability", probabilities[:, rank]))
    return columns


def _reason_columns(model: Model, data: Data, ranked: Ranked) -> Iterator[pl.Series]:
    names, values = model.preprocessor.names or [], []
    for row, columns in enumerate(ranked.columns):
        cells = given_values(data, row, columns[columns != NO_COLUMN], names)
        texts = [None if cell is None else str(cell) for cell in cells]
        values.append(texts + [None] * (len(columns) - len(cells)))
    for rank, (columns, effects) in enumerate(zip(ranked.columns.T, ranked.effects.T, strict=True)):
        name, name_of = f"reason_{rank + 1}", model.preprocessor.name_of
        yield pl.Series(
            name, [None if at == NO_COLUMN else name_of(at) for at in columns.tolist()], pl.String
        )
        yield pl.Series(f"{name}_value", [cells[rank] for cells in values], pl.String)
        yield pl.Series(f"{name}_effect", np.where(effects, effects, np.nan), nan_to_null=True)
