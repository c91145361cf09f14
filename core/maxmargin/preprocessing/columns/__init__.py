"""The column types. Each is one file, with all that is particular to it, and a line in `ENCODERS`.

An encoder makes a column's features in two parts. At most one number for each row is imputed and
scaled together with those of all other columns, which keeps wide tables fast. The rest is a block,
dense or sparse, that is left unscaled.
"""

from typing import Any

from maxmargin.data.matrices import matrix_from_state, matrix_to_state
from maxmargin.data.tables import Column, Data, Table
from maxmargin.preprocessing.columns.base import ColumnEncoder
from maxmargin.preprocessing.columns.categorical import CategoryEncoder
from maxmargin.preprocessing.columns.date import DateEncoder
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.columns.text import TextEncoder

ENCODERS: dict[str, type[ColumnEncoder[Any]]] = {
    kind.type_name: kind for kind in (NumericEncoder, CategoryEncoder, DateEncoder, TextEncoder)
}
_BY_COLUMN_CLASS = {kind.column_class: kind for kind in ENCODERS.values()}


def encoder_class(column: Column) -> type[ColumnEncoder[Any]]:
    return _BY_COLUMN_CLASS.get(type(column), NumericEncoder)


def data_to_state(data: Data) -> dict[str, Any]:
    if not isinstance(data, Table):
        return {"matrix": matrix_to_state(data)}
    states = {}
    for name, column in data.columns.items():
        kind = encoder_class(column)
        states[name] = {"type": kind.type_name, **kind.column_to_state(column)}
    return {"columns": states}


def data_from_state(state: dict[str, Any]) -> Data:
    if "matrix" in state:
        return matrix_from_state(state["matrix"])
    columns = state["columns"].items()
    return Table(
        {name: ENCODERS[cells["type"]].column_from_state(cells) for name, cells in columns}
    )
