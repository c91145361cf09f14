"""The column types. Each is one file, with all that is particular to it, and a line in `ENCODERS`.

An encoder makes a column's features in two parts. At most one number for each row is imputed and
scaled together with those of all other columns, which keeps wide tables fast. The rest is a block,
dense or sparse, that is left unscaled.
"""

from typing import Any

from maxmargin.data.tables import Column, Table
from maxmargin.preprocessing.columns.base import ColumnEncoder
from maxmargin.preprocessing.columns.categorical import CategoryEncoder
from maxmargin.preprocessing.columns.date import DateEncoder
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.columns.text import TextEncoder
from maxmargin.states.arrays import MatrixOf
from maxmargin.states.shapes import Converted, Either, Tagged, Values, instances
from maxmargin.states.sizes import field

ENCODERS: dict[str, type[ColumnEncoder[Any]]] = {
    kind.type_name: kind for kind in (NumericEncoder, CategoryEncoder, DateEncoder, TextEncoder)
}
_BY_COLUMN_CLASS = {kind.column_class: kind for kind in ENCODERS.values()}


def encoder_class(column: Column) -> type[ColumnEncoder[Any]]:
    return _BY_COLUMN_CLASS.get(type(column), NumericEncoder)


_CELLS = Tagged(
    "type",
    {name: kind.stored_column for name, kind in ENCODERS.items()},
    lambda column: encoder_class(column).type_name,
)
_TABLE = instances(Table, {"columns": Values(_CELLS)})
_MATRIX = Converted(
    {"matrix": MatrixOf("vectors", None, "cells", is_sorted=False)},
    lambda x: {"matrix": x},
    lambda it: it["matrix"],
)
STORED_DATA = Either(
    lambda state: _MATRIX if field(state, "columns") is None else _TABLE,
    lambda data: _TABLE if isinstance(data, Table) else _MATRIX,
)
data_to_state = STORED_DATA.write
