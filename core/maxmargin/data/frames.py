"""Data frames of pandas and polars, known by their methods, so that neither is imported."""

from typing import Any

from maxmargin.errors import InvalidInputError, listed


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
