"""Rows that must line up with those that a model was, or is about to be, trained on."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from maxmargin import Model
from maxmargin.data import label_sets
from maxmargin.data.matrices import Matrix, is_sparse
from maxmargin.data.tables import Data, DateOrder, Markers, NameIndex, Table
from maxmargin.data.targets import Labels
from maxmargin.errors import Notice
from maxmargin.estimators.base import Task
from maxmargin.model import Origin
from maxmargin.preprocessing.columns.date import DateEncoder
from maxmargin.preprocessing.instances import RowReader, fit_width
from maxmargin.training import Examples
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.datasets.contents import Contents, MatrixContents
from maxmargin_service.datasets.formats.libsvm_file import label_lists, read_rows
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.tables import labels
from maxmargin_service.tables.building import column_values, read_by
from maxmargin_service.tables.cell_rules import CellRules
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.features import ColumnFinder, feature_table, numbers_of
from maxmargin_service.tables.labels import Target
from maxmargin_service.tables.schemas import ColumnType
from maxmargin_service.training import precomputed
from maxmargin_service.training.examples import Selection, labelled
from maxmargin_service.training.schemas import LabelledRows


@dataclass(frozen=True)
class Layout:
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
        kinds = model.is_multilabel, model.estimator.kernel_family.name == "precomputed"
        return cls(model.reader, model.origin, task, model.classes_, missing, *kinds)

    @classmethod
    def of_selection(cls, selection: Selection, task: Task, kernel: str | None) -> Self:
        data, known = selection.examples.data, selection.examples.labels
        classes, is_multilabel = None, label_sets.has_label_sets(known)
        if task == "classification" and known is not None:
            classes = np.array(known[0].classes) if is_multilabel else np.unique(known)
        missing = data.missing if isinstance(data, Table) else None
        return cls(
            RowReader.like(data),
            selection.origin,
            task,
            classes,
            missing,
            is_multilabel,
            kernel == "precomputed",
        )

    def load(self, backend: Backend, dataset: str, notices: list[Notice]) -> Contents:
        """A table gets the training data's markers, and keeps every spelling for the model."""
        contents = catalog.load(backend, dataset)
        if isinstance(contents, MatrixContents):
            has_serials = self.is_precomputed and (self.origin.index_base, contents.index_base) == (
                1,
                0,
            )
            return precomputed.without_serials(contents) if has_serials else contents
        return read_by(contents, CellRules(self.missing, case_sensitive=True), notices)

    @property
    def column_types(self) -> dict[str, ColumnType]:
        columns = self.reader.columns.items()
        return {name: cast(ColumnType, encoder.type_name) for name, encoder in columns}

    @property
    def date_orders(self) -> dict[str, DateOrder | None]:
        columns = self.reader.columns.items()
        return {name: dates.order for name, dates in columns if isinstance(dates, DateEncoder)}


def aligned_examples(
    backend: Backend, layout: Layout, rows: LabelledRows, weight: Any, notices: list[Notice]
) -> Examples:
    target_name = rows.target or layout.origin.target
    if rows.dataset is None:
        data, target = _inline(rows.x or [], rows.y, layout, target_name, notices)
        if isinstance(weight, str):
            raise InvalidRequestError("With x, give weight as a list.")
    else:
        contents = layout.load(backend, rows.dataset, notices)
        data = features_of(contents, layout, notices)
        if isinstance(contents, TableContents):
            target = _column_target(contents, layout, target_name, notices)
            if isinstance(weight, str):
                weight = numbers_of(contents, ColumnFinder(contents)(weight, "weight"), [])
        elif rows.target is not None or isinstance(weight, str):
            raise InvalidRequestError("This data set is a matrix, so it has no columns to name.")
        else:
            target = _matrix_target(contents, layout)
    return labelled(data, target, weight, layout.task, notices)


def features_of(contents: Contents, layout: Layout, notices: list[Notice]) -> Data:
    """A table's columns are matched by name, and a matrix's by position."""
    if isinstance(contents, MatrixContents):
        if not layout.reader.only_numbers:
            raise InvalidRequestError(
                "The model has columns that are not numbers, so its data must be a table."
            )
        width = layout.reader.width_for(contents.shape[1] + (contents.index_base or 0))
        return _in_width(contents, width, layout.origin.index_base, notices)
    if layout.reader.names is None:
        raise InvalidRequestError("The model was trained on a matrix, so its data must be one too.")
    find = ColumnFinder(contents, "this data set")
    return feature_table(contents, layout.column_types, find, notices, layout.date_orders)


def _matrix_target(contents: MatrixContents, layout: Layout) -> Target | None:
    if (y := contents.y) is None:
        return None
    if layout.is_multilabel and contents.index_base is not None and not y.dtype.hasobject:
        y = label_lists(y, {})  # a LIBSVM file in which no row happens to have two labels
    return labels.from_array(y)


def _inline(
    x: list[Any],
    y: list[Any] | None,
    layout: Layout,
    target: str | list[str] | None,
    notices: list[Notice],
) -> tuple[Data, Target | None]:
    names = [target] if isinstance(target, str) else target or []
    reader = layout.reader.for_rows_called("x", also_known=names)
    data = read_rows(
        reader, x, layout.origin.index_base, notices, has_serials=layout.is_precomputed
    )
    if y is None and target is not None and all(isinstance(row, dict) for row in x):
        if isinstance(target, list):
            flags = [
                [labels.flag_of(value, name) for value in column_values(x, name)] for name in target
            ]
            return data, labels.from_flags(np.array(flags).T, _as_trained(target, layout))
        y = column_values(x, target)
    found = None if y is None else labels.from_json(y, len(x))
    return data, found and _respelled(found, layout.classes, ("U",))


def _as_trained(names: list[str], layout: Layout) -> list[str]:
    index = NameIndex(map(str, [] if layout.classes is None else layout.classes.tolist()))
    return [index.find(name) or name for name in names]


def _column_target(
    table: TableContents, layout: Layout, name: str | list[str] | None, notices: list[Notice]
) -> Target | None:
    find = ColumnFinder(table, "this data set")
    if isinstance(name, list):
        places = [find(label, "target") for label in name]
        return labels.from_flag_columns(table, places, _as_trained(name, layout))
    if name is None or (layout.task == "novelty" and name not in find):
        return None
    at = find(name, "target")
    if layout.task == "regression":
        return labels.from_array(numbers_of(table, at, notices))
    is_text = layout.classes is not None and layout.classes.dtype.kind in "Ub"
    return _respelled(labels.from_column(table, at, as_text=is_text), layout.classes, ("U", "b"))


def _respelled(found: Target, known: Labels | None, kinds: tuple[str, ...]) -> Target:
    """Spells text labels as the `known` classes do, if those have one of these dtype kinds."""
    if known is None or known.dtype.kind not in kinds or found.labels.dtype.kind != "U":
        return found
    classes = {str(label): label for label in known.tolist()}
    index = NameIndex(classes)
    distinct, codes = np.unique(found.labels, return_inverse=True)
    respelled = np.array(
        [classes.get(index.find(label) or "", label) for label in distinct.tolist()]
    )
    return Target(found.rows, respelled[codes])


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
