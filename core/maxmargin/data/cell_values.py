"""Converts a cell of any Python type to the JSON value, or the text, that stands for it.

Training and prediction both come through here, so that a cell means the same on every route.
`frames.plain_column` does the same for a whole column of polars.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np

# This Arabic decimal separator is a typed number's point until its file's decimal mark is settled.
# It never groups digits, so 1.234 is no thousand, whatever the text cells beside it suggest.
EXACT_POINT = "\u066b"


def plain_value(value: Any) -> Any:
    """Returns None, a boolean, a number or text, or a list or a dict of those.

    A duration is its seconds, a moment is ISO 8601 in UTC, and an unknown type is its `str`.
    """
    if value is None or type(value) in (str, bool):
        return value
    if type(value) is float:  # which most cells are
        return value if value == value else None
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.floating):
        value = float(str(value))  # a float32 0.1 is not 0.10000000149
    elif isinstance(value, np.generic | np.ndarray):
        return plain_value(value.tolist())
    if isinstance(value, list):
        return list(map(plain_value, value))
    if isinstance(value, Mapping):
        return {str(key): plain_value(item) for key, item in value.items()}
    if type(value).__name__ == "NAType" or value != value:  # pandas' NA cannot be compared
        return None
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    return value.isoformat() if isinstance(value, date | time) else str(value)


def plain_rows(rows: Any) -> list[Any]:
    """A tuple is a row here, though in a cell it is a category."""
    return [plain_value(list(row) if isinstance(row, tuple) else row) for row in rows]


def are_tag_lists(values: Iterable[Any]) -> bool:
    """Tells whether each cell is missing or a list of texts, and there is a text."""
    lists = [value for value in values if value is not None]
    return all(type(it) is list for it in lists) and {*map(type, chain(*lists))} == {str}


def cell_text(value: Any, point: str = EXACT_POINT) -> str:
    """Spells a cell as a file would. A missing one is empty."""
    if isinstance(value, str):
        return value
    if type(value) not in (int, float):  # which are most cells, and need no conversion
        value = plain_value(value)
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace(".", point) if value == value else ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)
