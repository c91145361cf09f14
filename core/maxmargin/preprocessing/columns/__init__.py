"""The column types. Each is one file, with all that is particular to it, and a line in `ENCODERS`.

An encoder makes a column's features in two parts. At most one number for each row is imputed and
scaled together with those of all other columns, which keeps wide tables fast. The rest is a block,
dense or sparse, that is left unscaled.
"""

from typing import Any

from maxmargin.data.notation import DURATION
from maxmargin.data.tables import Column, Data, Table
from maxmargin.preprocessing.columns.base import ColumnEncoder
from maxmargin.preprocessing.columns.categorical import CategoryEncoder
from maxmargin.preprocessing.columns.date import DateEncoder
from maxmargin.preprocessing.columns.duration import DurationEncoder
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.columns.tags import TagsEncoder
from maxmargin.preprocessing.columns.text import TextEncoder
from maxmargin.preprocessing.columns.time import TimeEncoder
from maxmargin.states.arrays import MatrixOf
from maxmargin.states.shapes import Converted, Either, Tagged, Values, instances
from maxmargin.states.sizes import field

_KINDS = (NumericEncoder, CategoryEncoder, DateEncoder, TextEncoder, TimeEncoder, TagsEncoder)
_BY_COLUMN_CLASS = {kind.column_class: kind for kind in _KINDS}
ENCODERS: dict[str, type[ColumnEncoder[Any]]] = {
    kind.type_name: kind for kind in (*_KINDS, DurationEncoder)
}


def encoder_class(column: Column) -> type[ColumnEncoder[Any]]:
    return _BY_COLUMN_CLASS.get(type(column), NumericEncoder)


def encoder_classes(data: Data) -> dict[int, type[ColumnEncoder[Any]]]:
    """Returns a table's by column. Only its notation tells durations from other numbers."""
    if not isinstance(data, Table):
        return {}
    units = {name: it.unit for name, it in data.notation.columns.items()} if data.notation else {}
    return {
        at: DurationEncoder if units.get(name) == DURATION else encoder_class(column)
        for at, (name, column) in enumerate(data.columns.items())
    }


_CELLS = Tagged(
    "type",
    {kind.type_name: kind.stored_column for kind in _KINDS},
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
