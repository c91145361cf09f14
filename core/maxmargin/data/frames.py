"""Converts frames of pandas and polars. They are known by their methods, so neither is imported."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from maxmargin.data.cell_values import are_tag_lists, cell_text, plain_rows, plain_value
from maxmargin.errors import InvalidInputError, listed

if TYPE_CHECKING:
    import polars as pl


def collected(x: Any) -> Any:
    """Runs a lazy frame of polars, and returns anything else as it is."""
    return x.collect() if hasattr(x, "sink_parquet") else x


def column_labels(x: Any) -> list[Any] | None:
    """Returns a frame's column labels, and None for anything else."""
    if hasattr(x, "collect_schema"):
        return list(x.collect_schema())
    return list(x.columns) if hasattr(x, "iloc") and hasattr(x, "columns") else None


def plain_column(column: "pl.Series") -> "pl.Series":
    """Converts moments and durations as `plain_value` converts a single one."""
    import polars as pl

    if isinstance(dtype := column.dtype, pl.Datetime):
        in_utc = column.dt.convert_time_zone("UTC") if dtype.time_zone else column
        return in_utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f").str.strip_suffix(".000000")
    if dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.6f").str.strip_suffix(".000000")
    return column.dt.total_seconds(fractional=True) if dtype == pl.Duration else column


def column_cells(frame: Any, place: int, *, as_written: bool = True) -> Any:
    """Returns an array if the column is plain numbers, and else a list of plain values.

    A table is read `as_written`, so its float32 0.1 is 0.1. A matrix keeps the binary value.
    """
    is_pandas = hasattr(frame, "iloc")
    column: Any = frame.iloc[:, place] if is_pandas else plain_column(frame.to_series(place))
    if is_pandas:  # a gap would turn an array of integers into floats
        is_array = column.dtype.kind == "f" or (column.dtype.kind in "iu" and not column.hasnans)
    else:
        is_integer = column.dtype.is_integer() and "128" not in str(column.dtype)
        is_array = column.dtype.is_float() or (is_integer and not column.has_nulls())
    if not is_array:
        return list(map(plain_value, column.to_list()))
    cells = column.to_numpy()
    if as_written and cells.dtype.kind == "f" and cells.itemsize < 8:
        import polars as pl

        return pl.Series(cells).cast(pl.String).cast(pl.Float64).to_numpy()
    return cells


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


def as_polars(frame: Any, target: tuple[str, Any] | None = None) -> "pl.DataFrame":
    """`target` is the name and the values of a further column."""
    import polars as pl

    names = list(map(str, column_labels(frame := collected(frame)) or ()))
    if len(set(names)) < len(names):
        repeated = listed({name for name in names if names.count(name) > 1})
        raise InvalidInputError(f"The frame has several columns named {repeated}.")
    given: list[Any] = (
        frame.get_columns() if isinstance(frame, pl.DataFrame) else [None] * len(names)
    )
    for at, dtype in enumerate(frame.dtypes if hasattr(frame, "iloc") else ()):
        if isinstance(dtype, np.dtype) and dtype.kind == "m":  # so that it stays a duration
            given[at] = pl.Series(frame.iloc[:, at].to_numpy().astype("m8[us]"))
    columns = {
        name: _series(column_cells(frame, at))
        if column is None or column.dtype == pl.Object
        else column
        for at, (name, column) in enumerate(zip(names, given, strict=True))
    }
    if target is not None:
        name, y = target
        if len(y) != len(frame):
            raise InvalidInputError(f"There are {len(frame)} rows, but y has {len(y)} labels.")
        columns[name] = _series(plain_cells(y))
    return pl.DataFrame(columns)


def plain_cells(values: Any) -> Any:
    """Returns a series, an array or a list in the form of `column_cells`."""
    if hasattr(values, "to_frame"):
        return column_cells(values.to_frame(), 0)
    return plain_rows(values.tolist() if hasattr(values, "tolist") else values)


def _series(cells: Any) -> "pl.Series":
    """Cells of mixed kinds become text, which is read as a file's is."""
    import polars as pl

    kinds = set(map(type, cells)) - {type(None)} if isinstance(cells, list) else set()
    if list in kinds and are_tag_lists(cells):
        return pl.Series(cells, dtype=pl.List(pl.String))
    if kinds & {list, dict}:
        return pl.Series([None] * len(cells), dtype=pl.Binary)  # which the reader leaves out
    if kinds == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    return pl.Series([cell_text(cell) or None for cell in cells] if len(kinds) > 1 else cells)


def like_frame(
    given: Any, values: Any, columns: Any = None, name: str | None = None, at: Any = slice(None)
) -> Any:
    """Gives the values a pandas frame's index `at` these rows. For other data they stay as is."""
    if not (hasattr(given, "iloc") and hasattr(given, "columns")):
        return values
    pandas = sys.modules["pandas"]
    if hasattr(values, "get_columns"):
        cells = {column.name: column.to_numpy() for column in values.get_columns()}
        return pandas.DataFrame(cells, given.index[at])
    if values.ndim == 1:
        return pandas.Series(values, given.index, name=name)
    return pandas.DataFrame(values, given.index, columns)
