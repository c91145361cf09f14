"""Cuts rows into chunks, which bound both the memory in use and the wait for a cancel.

A chunk never depends on the number of threads, so neither do the results.
"""

CACHED_CELLS = 1 << 17  # a float64 copy of this many cells stays in the CPU's cache
MAX_CELLS = 1 << 22
MAX_COST = 1e10  # multiply-adds between two looks at the monitor
MIN_PREDICTED = 384


def chunks(stop: int, length: int, start: int = 0) -> list[slice]:
    length = max(1, length)
    return [slice(first, min(first + length, stop)) for first in range(start, stop, length)]


def chunk_length(*, cells: float = 1, cost: float = 1, in_cache: bool = False) -> int:
    """Returns the rows in a chunk, if each needs this many cells of memory and multiply-adds."""
    max_cells = CACHED_CELLS if in_cache else MAX_CELLS
    return max(1, int(min(max_cells / max(1, cells), MAX_COST / max(1, cost))))


def prediction_chunks(n_rows: int, *, cells: float, cost: float) -> list[slice]:
    """Even a costly model gets enough rows at a time for several threads to share."""
    return row_chunks(n_rows, cells=cells, cost=min(cost, MAX_COST / MIN_PREDICTED))


def row_chunks(
    n_rows: int, *, cells: float = 1, cost: float = 1, in_cache: bool = False
) -> list[slice]:
    return chunks(n_rows, chunk_length(cells=cells, cost=cost, in_cache=in_cache))
