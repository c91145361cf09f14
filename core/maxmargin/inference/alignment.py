"""Rows that must line up with those that a model was, or is about to be, trained on."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from maxmargin.data import label_sets
from maxmargin.data.matrices import Matrix, is_sparse
from maxmargin.data.notation import TableNotation
from maxmargin.data.tables import Categorical, Data, DateOrder, Markers, NameIndex, Table
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidRequestError, Notice
from maxmargin.estimators.base import Task
from maxmargin.inference.labelled import labelled
from maxmargin.io import precomputed
from maxmargin.io.contents import Contents, Dataset, MatrixContents, Source
from maxmargin.io.libsvm_file import label_lists, read_rows
from maxmargin.model import Model, Origin
from maxmargin.preprocessing.columns.date import DateEncoder
from maxmargin.preprocessing.instances import RowReader, fit_width
from maxmargin.tables import labels
from maxmargin.tables.building import column_values, read_by
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder, feature_table, numbers_of
from maxmargin.tables.labels import Target
from maxmargin.tables.schemas import ColumnType
from maxmargin.validation.examples import Examples


@dataclass(frozen=True)
class Signature:
    """A model's signature is the columns that it takes and the labels that it gives."""

    reader: RowReader
    origin: Origin
    task: Task
    classes: Labels | None
    missing: Markers
    is_multilabel: bool
    is_precomputed: bool

    @classmethod
    def of_model(cls, model: Model) -> Self:
        task, missing = model.estimator.task, model.preprocessor.missing
        kinds = model.is_multilabel, model.estimator.kernel_family.is_precomputed
        return cls(model.reader, model.origin, task, model.classes_, missing, *kinds)

    @classmethod
    def of_examples(
        cls, examples: Examples, origin: Origin, task: Task, kernel: str | None
    ) -> Self:
        data, known = examples.data, examples.labels
        classes, is_multilabel = None, label_sets.has_label_sets(known)
        if task == "classification" and known is not None:
            classes = np.array(known[0].classes) if is_multilabel else np.unique(known)
        missing = data.missing if isinstance(data, Table) else None
        return cls(
            RowReader.like(data),
            origin,
            task,
            classes,
            missing,
            is_multilabel,
            kernel == "precomputed",
        )

    def contents_of(self, dataset: Dataset, notices: list[Notice]) -> Contents:
        """A table gets the training data's markers and notation, and keeps every spelling."""
        if isinstance(contents := dataset.contents, MatrixContents):
            bases = self.origin.index_base, contents.index_base
            has_serials = self.is_precomputed and bases == (1, 0)
            return precomputed.without_serials(contents) if has_serials else contents
        table = read_by(contents, CellRules(self.missing, case_sensitive=True), notices)
        # A model of an earlier format has no notation, and takes bare numbers as it did.
        notation = self.reader.notation or TableNotation(".", False, {})
        return replace(
            table, trained=notation, is_workbook=dataset.reading.get("format") == "excel"
        )

    def features_of(self, dataset: Dataset, notices: list[Notice]) -> Data:
        return features_of(self.contents_of(dataset, notices), self, notices)

    @property
    def column_types(self) -> dict[str, ColumnType]:
        columns = self.reader.columns.items()
        return {name: cast(ColumnType, encoder.type_name) for name, encoder in columns}

    @property
    def date_orders(self) -> dict[str, DateOrder | None]:
        columns = self.reader.columns.items()
        return {name: dates.order for name, dates in columns if isinstance(dates, DateEncoder)}


def aligned_examples(
    signature: Signature,
    source: Source,
    y: Any,
    notices: list[Notice],
    *,
    target: str | list[str] | None = None,
    weight: Any = None,
) -> Examples:
    """The labels are `y`, or else the column `target`, or else the one that training had."""
    name = target or signature.origin.target
    if isinstance(source, list):
        data, found = _inline(source, y, signature, name, notices)
        if isinstance(weight, str):
            raise InvalidRequestError("With x, give weight as a list.")
        return labelled(data, found, weight, signature.task, notices)
    contents = signature.contents_of(source, notices)
    data = features_of(contents, signature, notices)
    if isinstance(contents, MatrixContents) and (target is not None or isinstance(weight, str)):
        raise InvalidRequestError("This data set is a matrix, so it has no columns to name.")
    if y is not None:
        found = given_target(y, contents.shape[0], signature)
    elif isinstance(contents, TableContents):
        found = column_target(contents, signature, name, notices)
    else:
        found = _matrix_target(contents, signature)
    if isinstance(contents, TableContents) and isinstance(weight, str):
        weight = numbers_of(contents, ColumnFinder(contents)(weight, "weight"), [])
    return labelled(data, found, weight, signature.task, notices)


def features_of(contents: Contents, signature: Signature, notices: list[Notice]) -> Data:
    """A table's columns are matched by name, and a matrix's by position."""
    if isinstance(contents, MatrixContents):
        if not signature.reader.only_numbers:
            raise InvalidRequestError(
                "The model has columns that are not numbers, so its data must be a table."
            )
        width = signature.reader.width_for(contents.shape[1] + (contents.index_base or 0))
        return _in_width(contents, width, signature.origin.index_base, notices)
    if signature.reader.names is None:
        raise InvalidRequestError("The model was trained on a matrix, so its data must be one too.")
    find = ColumnFinder(contents, "this data set")
    return feature_table(contents, signature.column_types, find, notices, signature.date_orders)


def _matrix_target(contents: MatrixContents, signature: Signature) -> Target | None:
    if (y := contents.y) is None:
        return None
    if signature.is_multilabel and contents.index_base is not None and not y.dtype.hasobject:
        y = label_lists(y, {})  # a LIBSVM file in which no row happens to have two labels
    return labels.from_array(y)


def _inline(
    x: list[Any],
    y: list[Any] | None,
    signature: Signature,
    target: str | list[str] | None,
    notices: list[Notice],
) -> tuple[Data, Target | None]:
    names = [target] if isinstance(target, str) else target or []
    reader = signature.reader.for_rows_called("x", also_known=names)
    data = read_rows(
        reader, x, signature.origin.index_base, notices, has_serials=signature.is_precomputed
    )
    if y is None and target is not None and all(isinstance(row, dict) for row in x):
        if isinstance(target, list):
            flags = [
                [labels.flag_of(value, name) for value in column_values(x, name)] for name in target
            ]
            found = labels.from_flags(np.array(flags).T, _as_trained(target, signature))
            return data, found if signature.is_multilabel else labels.single(found)
        y = column_values(x, target)
    return data, None if y is None else given_target(y, len(x), signature)


def given_target(y: Any, n_rows: int, signature: Signature) -> Target:
    return _respelled(labels.from_given(y, n_rows), signature, are_typed=True)


def _as_trained(names: list[str], signature: Signature) -> list[str]:
    index = NameIndex(map(str, [] if signature.classes is None else signature.classes.tolist()))
    return [index.find(name) or name for name in names]


def column_target(
    table: TableContents, signature: Signature, name: str | list[str] | None, notices: list[Notice]
) -> Target | None:
    find = ColumnFinder(table, "this data set")
    if isinstance(name, list):
        places = [find(label, "target") for label in name]
        found = labels.from_flag_columns(table, places, _as_trained(name, signature))
        return found if signature.is_multilabel else labels.single(found, table.lines)
    if name is None or (signature.task == "novelty" and name not in find):
        return None
    at = find(name, "target")
    if signature.task == "regression":
        return labels.from_array(numbers_of(table, at, notices))
    is_text = signature.classes is not None and signature.classes.dtype.kind in "Ub"
    return _respelled(labels.from_column(table, at, as_text=is_text), signature, are_typed=False)


def _respelled(found: Target, signature: Signature, *, are_typed: bool) -> Target:
    if (known := signature.classes) is None:
        return found
    if not signature.is_multilabel:
        return labels.respelled(found, known, are_typed=are_typed)
    if isinstance(signature.origin.target, str) and found.labels.dtype.kind == "U":  # tags
        cells = Categorical.from_cells(found.labels.tolist())
        return Target(found.rows, labels.from_tags(cells, known.tolist()).labels)
    return found


def _in_width(
    contents: MatrixContents, width: int, index_base: int | None, notices: list[Notice]
) -> Matrix:
    if not is_sparse(contents.x):
        if contents.shape[1] != width:
            raise InvalidRequestError(
                f"The data has {contents.shape[1]} features, but needs {width}."
            )
        return contents.x
    # A file that merely lacks index 0 was taken to count from 1. The model's file knows better.
    first = 0
    if index_base is not None and contents.index_base is not None and not contents.index_base_given:
        first = contents.index_base - index_base
    return fit_width(sparse.csr_array(contents.x), width, notices, first)
