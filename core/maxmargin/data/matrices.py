"""The two forms that a matrix takes in this library: a dense array, or a CSR array."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from maxmargin.errors import InvalidInputError, InvalidTypeError
from maxmargin.runtime.chunks import CACHED_CELLS, row_chunks

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.integer[Any]]
Matrix: TypeAlias = Any  # NDArray | sparse.csr_array; SciPy ships no types

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))


def is_sparse(x: object) -> bool:
    return not isinstance(x, np.ndarray) and bool(sparse.issparse(x))


def as_array(values: Any, name: str, dtype: Any = None) -> NDArray[Any]:
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        kind = InvalidTypeError if isinstance(error, TypeError) else InvalidInputError
        expected = "numbers" if dtype else "rows all of the same length"
        raise kind(f"{name} must hold {expected}: {error}") from None


def as_matrix(x: Any) -> Matrix:
    """Returns a finite matrix: C-ordered float32 or float64, or canonical float64 CSR."""
    if is_small_and_ready(x):
        return x
    x = x if is_sparse(x) else as_array(x, "X")
    x = as_array(x, "X", np.float64) if x.dtype.kind in "OSU" else x
    if x.dtype.kind == "c":
        raise InvalidInputError("Complex data not supported: give real numbers.")
    if x.ndim != 2:
        raise InvalidInputError(
            f"Expected a 2-D array of rows by features, but got shape {x.shape}. Reshape your "
            "data with reshape(-1, 1) if it is one feature, or reshape(1, -1) if it is one row."
        )
    for size, what in zip(x.shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise InvalidInputError(
                f"Found 0 {what} (shape={x.shape}) while a minimum of 1 is required."
            )
    if is_sparse(x):
        x = sparse.csr_array(x, dtype=np.float64)
        if not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
    else:
        x = np.ascontiguousarray(x, dtype=float_type(x.dtype))
    if (place := first_non_finite(x)) is not None:
        raise InvalidInputError(
            f"Row {place[0]}, column {place[1]} is NaN or infinity: give finite numbers.",
            code="not_finite",
        )
    return x


class Entries(NamedTuple):
    """A sparse block. SciPy's own takes longer to make than a prediction."""

    rows: Indices
    places: Indices
    values: Floats


def is_small_and_ready(x: Any) -> bool:
    """Recognises the usual rows of a prediction in a fraction of the full checks' time."""
    return (
        type(x) is np.ndarray
        and x.ndim == 2
        and 0 < x.size <= CACHED_CELLS
        and x.dtype in FLOAT_TYPES
        and x.flags.c_contiguous
        and all_finite(x)
    )


def all_finite(values: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)


def float_type(dtype: np.dtype[Any]) -> type[np.floating[Any]]:
    """float32 for the types that it holds exactly, such as pixels; else float64."""
    return np.float32 if dtype.kind in "biuf" and np.can_cast(dtype, np.float32) else np.float64


def first_non_finite(x: Matrix, *, allow_nan: bool = False) -> tuple[int, int] | None:
    return _first(x, np.isinf if allow_nan else lambda values: ~np.isfinite(values))


def first_negative(x: Matrix) -> tuple[int, int] | None:
    return _first(x, lambda values: values < 0)


def _first(x: Matrix, is_bad: Callable[[Any], Any]) -> tuple[int, int] | None:
    for rows in row_blocks(x):
        block = x if is_sparse(x) else x[rows]
        if (bad := is_bad(block.data if is_sparse(x) else block)).any():
            at = int(bad.argmax())
            if is_sparse(x):
                return int(np.searchsorted(x.indptr, at, side="right")) - 1, int(x.indices[at])
            return rows.start + at // x.shape[1], at % x.shape[1]
    return None


def row_blocks(x: Matrix) -> list[slice]:
    """Chunks of dense rows whose temporaries stay in cache. A sparse matrix is one chunk."""
    if is_sparse(x):
        return [slice(0, x.shape[0])]
    return row_chunks(x.shape[0], cells=x.shape[1], in_cache=True)


def to_dense(x: Matrix) -> NDArray[Any]:
    return np.asarray(x.toarray() if is_sparse(x) else x)


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Returns the rows of matrices that have one form."""
    return sparse.vstack(parts, format="csr") if is_sparse(parts[0]) else np.vstack(parts)


def distinct_rows(x: Matrix) -> tuple[Indices, Indices]:
    """Returns where each different row first appears, and which of those each row equals."""

    def content(row: int) -> bytes:
        if not is_sparse(x):
            return bytes((x[row] + 0).tobytes())  # adding 0 makes −0 into 0
        entries = slice(x.indptr[row], x.indptr[row + 1])
        present = x.data[entries] != 0
        return bytes(x.indices[entries][present].tobytes() + x.data[entries][present].tobytes())

    numbers: dict[bytes, int] = {}  # by digest, since the contents would be a copy of the data
    digests = (hashlib.blake2b(content(row), digest_size=16).digest() for row in range(x.shape[0]))
    groups = np.array([numbers.setdefault(digest, len(numbers)) for digest in digests])
    return np.unique(groups, return_index=True)[1], groups


class Moments(NamedTuple):
    mean: Floats
    variance: Floats


def column_means(x: Matrix, weights: Floats) -> Floats:
    """Weighted means of the entries that are not NaN; 0 for a column with none."""
    total = weights.sum()
    if is_sparse(x):
        entry_weights, missing = np.repeat(weights, np.diff(x.indptr)), np.isnan(x.data)
        sums = _column_sums(x, np.where(missing, 0, x.data) * entry_weights)
        present = total - _column_sums(x, missing * entry_weights)
    else:
        sums, present = np.zeros(x.shape[1]), np.full(x.shape[1], total)
        for rows in row_blocks(x):
            block = x[rows].astype(np.float64)
            if x.dtype.kind == "f" and (missing := np.isnan(block)).any():
                block[missing] = 0
                present -= np.einsum("i,ij->j", weights[rows], missing)
            sums += np.einsum("i,ij->j", weights[rows], block)
    means: Floats = np.divide(sums, present, out=np.zeros(len(sums)), where=present > 1e-12 * total)
    return means


def column_moments(x: Matrix, weights: Floats) -> Moments:
    """Weighted moments in two passes, which a large offset cannot upset. NaN counts as the mean."""
    mean, total = column_means(x, weights), weights.sum()
    if is_sparse(x):
        entry_weights = np.repeat(weights, np.diff(x.indptr))
        squares = _column_sums(x, np.nan_to_num(x.data - mean[x.indices]) ** 2 * entry_weights)
        has_zeros = np.bincount(x.indices, minlength=x.shape[1]) < x.shape[0]
        squares += has_zeros * np.maximum(total - _column_sums(x, entry_weights), 0) * mean**2
    else:
        squares = np.zeros(x.shape[1])
        for rows in row_blocks(x):
            deviations = x[rows] - mean
            if x.dtype.kind == "f":
                deviations[np.isnan(deviations)] = 0
            squares += np.einsum("i,ij,ij->j", weights[rows], deviations, deviations)
    return Moments(mean, squares / total)


def column_ranges(x: Matrix) -> tuple[Floats, Floats]:
    """Returns each column's least and greatest entry that is not NaN; 0 for a column with none."""
    if is_sparse(x):
        has_zeros = np.bincount(x.indices, minlength=x.shape[1]) < x.shape[0]
        low = np.where(has_zeros, 0.0, np.nan)
        high = low.copy()
        np.fmin.at(low, x.indices, x.data)
        np.fmax.at(high, x.indices, x.data)
    else:
        low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
    return np.nan_to_num(low.astype(np.float64)), np.nan_to_num(high.astype(np.float64))


def _column_sums(x: Matrix, entries: Floats) -> Floats:
    return np.bincount(x.indices, weights=entries, minlength=x.shape[1]).astype(np.float64)


def matrix_to_state(x: Matrix) -> Any:
    """Plain arrays, since a stored file must not depend on SciPy's classes."""
    if not is_sparse(x):
        return np.asarray(x)
    return {"values": x.data, "columns": x.indices, "row_starts": x.indptr, "shape": list(x.shape)}


def matrix_from_state(state: Any) -> Matrix:
    if not isinstance(state, dict):
        return np.asarray(state)
    parts = (state["values"], state["columns"], state["row_starts"])
    return sparse.csr_array(parts, shape=tuple(state["shape"]))


def checked_csr(values: NDArray[Any], columns: Indices, row_starts: Indices, shape: Any) -> Matrix:
    """Joins untrusted parts. Raises ValueError if an index points outside the matrix."""
    if columns.dtype.kind != "i" or row_starts.dtype.kind != "i" or len(shape) != 2:
        raise ValueError("its indices must be whole numbers, of rows and columns")
    x = sparse.csr_array((values, columns, row_starts), shape=tuple(shape))
    if (np.diff(row_starts) < 0).any() or row_starts[-1] != len(values):
        raise ValueError("its rows' starts must rise to the number of its values")
    if len(columns) and not 0 <= columns.min() <= columns.max() < x.shape[1]:
        raise ValueError("a column is outside its shape")
    return x
