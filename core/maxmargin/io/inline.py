"""Reads the `x` of a request as if it were a data set: objects as a table, the rest as a matrix."""

from typing import Any

from maxmargin.errors import Notice
from maxmargin.io import libsvm_file
from maxmargin.io.contents import Contents, MatrixContents
from maxmargin.preprocessing.instances import RowReader, is_sparse_row, sparse_indices
from maxmargin.runtime.limits import Limits
from maxmargin.tables.building import invalid_row, table_of_objects
from maxmargin.tables.cell_rules import CellRules


def read_inline(x: list[Any], rules: CellRules, limits: Limits, notices: list[Notice]) -> Contents:
    if all(isinstance(row, str) for row in x):
        lines = (libsvm_file.single_line(row, f"x[{number}]") for number, row in enumerate(x))
        return libsvm_file.as_matrix("\n".join(lines), limits.max_features, lambda n: f"x[{n - 1}]")
    if isinstance(x[0], dict) and not is_sparse_row(x[0]):
        return table_of_objects(x, rules, limits, notices)
    rows = libsvm_file.lines_as_sparse_rows(x, None, notices, "x")
    width = _width(rows)
    if not 0 < width <= limits.max_features:
        raise invalid_row(
            f"The rows of x have {width} features, but need from 1 to {limits.max_features}. "
            "Each row is an array, as in [[1], [2]], an object or a sparse row."
        )
    return MatrixContents(RowReader(width, place="x").read(rows, notices), None)


def _width(rows: list[Any]) -> int:
    if (dense := next((row for row in rows if isinstance(row, list)), None)) is not None:
        return len(dense)
    largest = (
        max(sparse_indices(row, f"x[{number}]"), default=-1)
        for number, row in enumerate(rows)
        if is_sparse_row(row)
    )
    return 1 + max(largest, default=-1)
