"""A data set's predictions as a table: kept as Parquet, and sent as that or as CSV."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson
import polars as pl

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import Data
from maxmargin.data.targets import Labels, label_text
from maxmargin.errors import InvalidRequestError, Notice, quoted
from maxmargin.estimators.base import Prediction
from maxmargin.inference.alignment import Signature, features_of
from maxmargin.inference.batches import check_threshold, predict_in_batches
from maxmargin.inference.fields import ScoreFields
from maxmargin.io.contents import Contents, Dataset
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.number_text import is_sign
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder

CSV_BATCH_CELLS = 200_000
MAX_COLUMNS = 16_000  # of one kind, which a spreadsheet can still open
PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"
# A spreadsheet runs a cell that starts so, unless all of it is a number.
FORMULA = r"^\s*[=+\-@\t\r＝＋－＠]"
NUMBER = r"^[+-]?[0-9]+([.,][0-9]+)*([eE][+-]?[0-9]+)?$"


@dataclass(frozen=True)
class Scoring:
    model: Model
    data: Data
    kept: list[pl.Series]
    request: ScoreFields
    notices: list[Notice]

    def batches(self, monitor: Monitor) -> Iterator[pl.DataFrame]:
        model, request = self.model, self.request
        parts = predict_in_batches(model, self.data, request.threshold, monitor, self.notices)
        for rows, prediction in parts:
            kept = [column[rows] for column in self.kept]
            yield pl.DataFrame(kept + _columns(model, self.data[rows], prediction, request))


def plan_scoring(model: Model, dataset: Dataset, request: ScoreFields) -> Scoring:
    notices: list[Notice] = []
    signature = Signature.of_model(model)
    contents = signature.contents_of(dataset, notices)
    data = features_of(contents, signature, notices)
    check_threshold(model, data, request.threshold)
    kept = kept_columns(contents, request.keep)
    taken = {one.name for one in _columns(model, data[:1], model.apply(data[:1], []), request)}
    for column in kept:
        if column.name in taken:
            raise InvalidRequestError(
                f"keep would give the result two columns named {quoted(column.name)}."
            )
        taken.add(column.name)
    return Scoring(model, data, kept, request, notices)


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


def _columns(
    model: Model, data: Data, prediction: Prediction, request: ScoreFields
) -> list[pl.Series]:
    columns = [label_column(model, "prediction", prediction.labels)]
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
    return columns


def count_cells(path: Path) -> int:
    table = pl.scan_parquet(path, glob=False)
    return int(table.select(pl.len()).collect().item()) * len(table.collect_schema())


def as_csv(path: Path) -> Iterator[str]:
    table = pl.scan_parquet(path, glob=False)
    names = table.collect_schema().names()
    header = pl.DataFrame([[name] for name in _escape_formulas(pl.Series(names))])
    yield header.write_csv(include_header=False)
    for batch in table.collect_batches(chunk_size=max(1, CSV_BATCH_CELLS // len(names))):
        yield pl.DataFrame(list(map(_for_csv, batch))).write_csv(include_header=False)


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:  # as JSON, since a label may hold any separator
        return pl.Series(
            column.name, [orjson.dumps(labels).decode() for labels in column.to_list()]
        )
    return _escape_formulas(column) if column.dtype == pl.String else column


def _escape_formulas(texts: pl.Series) -> pl.Series:
    """Adds a leading apostrophe, which makes a spreadsheet take the cell as text."""
    risky = texts.str.contains(FORMULA) & ~texts.str.contains(NUMBER)
    return ("'" + texts).zip_with(risky.fill_null(False), texts).alias(texts.name)
