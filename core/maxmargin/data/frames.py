"""Data frames of pandas and polars, known by their methods, so that neither is imported."""

import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, listed

PLAIN_CELLS = (str, int, float, date, Decimal, list)


def column_labels(x: Any) -> list[Any] | None:
    """A frame's column labels; None for anything else."""
    is_frame = hasattr(x, "columns") and (hasattr(x, "iloc") or hasattr(x, "get_columns"))
    return list(x.columns) if is_frame else None


def column_cells(frame: Any, place: int) -> Any:
    """An array if the column is plain numbers, else a list in which a missing cell is None."""
    is_pandas = hasattr(frame, "iloc")
    column = frame.iloc[:, place] if is_pandas else frame.to_series(place)
    cells: Any = column.to_numpy()
    has_gaps = column.hasnans if is_pandas else column.null_count()  # which make integers floats
    if cells.dtype.kind in "iuf" and not has_gaps:
        return cells
    return list(column.astype(object).where(column.notna(), None) if is_pandas else column)


def check_same_columns(fitted: list[Any], given: list[Any]) -> None:
    """Labels that are not text, such as pandas' 0, 1, 2, are only checked for their order."""
    if given == fitted:
        return
    known, present = set(fitted), set(given)
    if known == present:
        fault = "they are in another order. Select them as X[estimator.feature_names_in_]"
    elif all(isinstance(label, str) for label in known | present):
        unseen, lacking = (listed(sorted(names)) for names in (present - known, known - present))
        fault = f"unseen are {unseen or 'none'}, and missing are {lacking or 'none'}"
    else:
        return
    raise InvalidInputError(
        f"The feature names must be those of the fit, {listed(fitted)}, but {fault}.",
        code="missing_feature",
    )


def write_parquet(frame: Any, path: Path, target: tuple[str, Any] | None = None) -> None:
    """`target` is the name and the values of a further column."""
    import polars as pl

    names = list(map(str, column_labels(frame) or ()))
    if len(set(names)) < len(names):
        repeated = listed({name for name in names if names.count(name) > 1})
        raise InvalidInputError(f"The frame has several columns named {repeated}.")
    if not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame(
            [_series(name, column_cells(frame, at)) for at, name in enumerate(names)]
        )
    if target is not None:
        name, y = target
        if len(y) != len(frame):
            raise InvalidInputError(f"There are {len(frame)} rows, but y has {len(y)} labels.")
        frame = frame.with_columns(_series(name, plain_cells(y)))
    frame.write_parquet(path)


def plain_cells(values: Any) -> Any:
    if hasattr(values, "to_frame"):
        return column_cells(values.to_frame(), 0)
    return values.tolist() if hasattr(values, "tolist") else list(values)


def _series(name: str, cells: Any) -> Any:
    """Cells of mixed kinds become text, which the service reads as it would a file's."""
    import polars as pl

    if isinstance(cells, list):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        cells = [None if cell != cell else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {int, float}:
            return pl.Series(name, cells, pl.Float64, strict=False)
        if len(kinds) != 1 or not issubclass(kinds.pop(), PLAIN_CELLS):
            cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells)


def like_frame(
    given: Any, values: Any, columns: Any = None, name: str | None = None, at: Any = slice(None)
) -> Any:
    """For a pandas frame, the values get its index `at` these rows. Else they stay as they are."""
    if not (hasattr(given, "iloc") and hasattr(given, "columns")):
        return values
    pandas = sys.modules["pandas"]
    if hasattr(values, "get_columns"):
        cells = {column.name: column.to_numpy() for column in values.get_columns()}
        return pandas.DataFrame(cells, given.index[at])
    if values.ndim == 1:
        return pandas.Series(values, given.index, name=name)
    return pandas.DataFrame(values, given.index, columns)
