"""Turns rows in memory into a request's `instances`, a batch at a time."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from maxmargin.client.transport import to_json
from maxmargin.data.cell_values import plain_rows
from maxmargin.data.frames import column_cells, column_labels
from maxmargin.errors import InvalidInputError
from maxmargin.runtime.chunks import chunks

CONVERTED_CELLS = 200_000  # that are Python objects at one time
MAX_BATCH_ROWS = 2000
MAX_BATCH_BYTES = 4 << 20  # well under the service's default limit
INFINITIES = (np.inf, -np.inf)

QUOTED_TEXT = r"""(?<!\w)(?P<quote>['"])(?:(?:\\.|[^\\]){0,58}?(?P=quote)|.{56}\.\.\.)"""
ROW_NUMBER = re.compile(rf"{QUOTED_TEXT}|\b(?P<word>[Rr]ow |instances\[)(?P<number>\d+)")


def batches(rows: Any, *, by_name: bool) -> Iterator[list[bytes]]:
    """Yields lists of rows in JSON. Without `by_name`, a frame's columns go by their order."""
    batch, size = list[bytes](), 0
    for row in map(_encoded, _plain_rows(rows, by_name)):
        if batch and (len(batch) == MAX_BATCH_ROWS or size + len(row) > MAX_BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += len(row)
    if batch:
        yield batch


def renumbered(message: str, first_row: int) -> str:
    """Counts the rows in a message about a batch from the caller's first row.

    What `errors.quoted` wrote in it is the user's own text, and stays.
    """
    return ROW_NUMBER.sub(
        lambda found: (
            found[0] if found["quote"] else f"{found['word']}{int(found['number']) + first_row}"
        ),
        message,
    )


def _plain_rows(rows: Any, by_name: bool) -> Iterator[Any]:
    labels = column_labels(rows)
    is_sparse = labels is None and hasattr(rows, "tocsr")
    rows = rows.tocsr() if is_sparse else rows
    rows = rows.to_list() if hasattr(rows, "to_frame") else rows
    if isinstance(rows, Mapping | str):
        raise InvalidInputError("Give a list of rows, even of one: [row].")
    n_rows = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    n_cells = np.prod(rows.shape) if labels else getattr(rows, "size", 0)
    n_cells = (
        n_cells
        or sum(len(row) if isinstance(row, list | tuple | dict) else 1 for row in rows[:1]) * n_rows
    )
    for part in chunks(
        n_rows, min(MAX_BATCH_ROWS, CONVERTED_CELLS * n_rows // max(1, int(n_cells)))
    ):
        batch = rows.iloc[part] if hasattr(rows, "iloc") else rows[part]
        if labels is not None:
            columns = (column_cells(batch, at, as_written=by_name) for at in range(len(labels)))
            cells = zip(
                *(one if isinstance(one, list) else one.tolist() for one in columns), strict=True
            )
            names = list(map(str, labels))
            yield from (dict(zip(names, row, strict=True)) if by_name else row for row in cells)
        elif is_sparse:
            ends = batch.indptr[1:-1]
            pairs = zip(np.split(batch.indices, ends), np.split(batch.data, ends), strict=True)
            yield from ({"indices": at.tolist(), "values": values.tolist()} for at, values in pairs)
        else:
            yield from plain_rows(batch.tolist() if isinstance(batch, np.ndarray) else batch)


def _encoded(row: Any) -> bytes:
    """JSON has null for an infinite value, which the service would then impute."""
    written = to_json(row)
    return to_json(_finite(row)) if b"null" in written else written


def _finite(value: Any) -> Any:
    if isinstance(value, dict):  # the service takes a table's "inf" if its training data had one
        return {
            key: str(item) if item in INFINITIES else _finite(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if value in INFINITIES:
        raise InvalidInputError(
            "A value is infinite. Give a number, or NaN if it is unknown.", code="not_finite"
        )
    return value
