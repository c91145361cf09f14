"""Turns rows in memory into a request's `instances`, a batch at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.frames import column_cells, column_labels
from maxmargin.data.matrices import is_sparse
from maxmargin.errors import InvalidInputError
from maxmargin.runtime.chunks import chunks

BATCH_CELLS = 200_000  # which keeps a request of numbers well under the default limit
MAX_BATCH_ROWS = 2000  # and one of texts


def batches(rows: Any, *, by_name: bool) -> Iterator[list[Any]]:
    """Without `by_name`, a frame's columns go by their order."""
    labels = column_labels(rows)
    rows = sparse.csr_array(rows) if is_sparse(rows) else rows
    rows = rows.to_list() if hasattr(rows, "to_frame") else rows
    if isinstance(rows, Mapping | str):
        raise InvalidInputError("Give a list of rows, even of one: [row].")
    n_rows = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    n_cells = np.prod(rows.shape) if labels else getattr(rows, "size", 0)
    n_cells = (
        n_cells
        or sum(len(row) if isinstance(row, list | tuple | dict) else 1 for row in rows[:1]) * n_rows
    )
    for part in chunks(n_rows, min(MAX_BATCH_ROWS, BATCH_CELLS * n_rows // max(1, int(n_cells)))):
        batch = rows.iloc[part] if hasattr(rows, "iloc") else rows[part]
        if labels is not None:
            cells = zip(*(column_cells(batch, at) for at in range(len(labels))), strict=True)
            names = list(map(str, labels))
            yield _finite([dict(zip(names, row, strict=True)) if by_name else row for row in cells])
        elif is_sparse(batch):
            ends = batch.indptr[1:-1]
            pairs = zip(np.split(batch.indices, ends), np.split(batch.data, ends), strict=True)
            yield _finite(
                [{"indices": at.tolist(), "values": values.tolist()} for at, values in pairs]
            )
        else:
            yield _finite(batch.tolist() if isinstance(batch, np.ndarray) else list(batch))


def _finite(value: Any) -> Any:
    """JSON would have null for an infinite value, which the service would then impute."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_finite, value))
    if isinstance(value, float | np.floating) and abs(value) == np.inf:
        raise InvalidInputError(
            "A value is infinite. Give a number, or NaN if it is unknown.", code="not_finite"
        )
    return value.item() if isinstance(value, np.number | np.bool_) else value
