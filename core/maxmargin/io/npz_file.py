"""NumPy's npz, with the arrays `x` and `y`. Nothing in it is ever unpickled."""

import zipfile
import zlib
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from maxmargin.data.matrices import Matrix, as_array, checked_csr, first_non_finite, is_sparse
from maxmargin.data.npy import read_npy
from maxmargin.errors import InvalidInputError, listed
from maxmargin.io.contents import MatrixContents
from maxmargin.io.decoding import decoded, encoding_of
from maxmargin.io.reading import Reading, Request
from maxmargin.io.unpacking import check_unpacked_size
from maxmargin.runtime.limits import Limits

SPARSE_PARTS = {"format", "shape", "data", "indices", "indptr"}  # as SciPy saves CSR


def read(request: Request) -> Reading:
    try:
        with zipfile.ZipFile(request.path) as archive:
            members = {
                entry.filename.removesuffix(".npy").lower(): entry for entry in archive.infolist()
            }
            if members.keys() - {"y", "_is_array"} not in ({"x"}, SPARSE_PARTS):
                raise _invalid(
                    f"An npz must hold the arrays x and y, but this archive has {listed(members)}. "
                    "Write it with numpy.savez(path, x=x, y=y), or as scipy.sparse.save_npz does."
                )
            check_unpacked_size(sum(entry.file_size for entry in members.values()), request.limits)
            arrays = {}
            for name, member in members.items():
                with archive.open(member) as file:
                    arrays[name] = read_npy(file, member.file_size, f"The array {name}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _invalid(f"The file is not a readable npz: {error}.") from None
    matrix = checked_matrix(arrays["x"] if "x" in arrays else _sparse_rows(arrays), request.limits)
    y = checked_labels(arrays["y"], matrix.shape[0]) if "y" in arrays else None
    if y is not None and y.dtype.kind == "S":
        y = _as_text(y, request.options.encoding)
    return Reading(replace(matrix, y=y), {})


def _as_text(labels: NDArray[np.bytes_], encoding: str | None) -> NDArray[np.str_]:
    distinct, places = np.unique(labels, return_inverse=True)
    encoding, texts = encoding or encoding_of(BytesIO(b"\n".join(distinct))), []
    for label in distinct:
        with decoded(BytesIO(label), encoding) as text:
            texts.append(text.read())
    return np.array(texts)[places]


def checked_matrix(given: Any, limits: Limits) -> MatrixContents:
    """Takes a sparse matrix, or an array of any number of axes."""
    if is_sparse(given):
        (x := sparse.csr_array(given, dtype=np.float64, copy=True)).sum_duplicates()
    else:
        x = as_rows(as_array(given, "The array x"), "The array x")
    if x.shape[1] > (limit := limits.max_features):
        raise _invalid(f"x has {x.shape[1]} features, above MAXMARGIN_MAX_FEATURES, {limit}.")
    if x.dtype.kind == "f" and (at := first_non_finite(x, allow_nan=True)):
        raise _invalid(f"x[{at[0]}, {at[1]}] is infinite. Give a number, or NaN if it is unknown.")
    return MatrixContents(x, None)


def as_rows(array: NDArray[Any], what: str) -> NDArray[Any]:
    """Returns numbers in their own type, with all axes after the first flattened."""
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise _invalid(
            f"{what} must be one or more rows of real numbers, but has the type {array.dtype} and "
            f"the shape {array.shape}."
        )
    dtype = np.float64 if array.dtype.itemsize > 8 else array.dtype.newbyteorder("=")
    return np.ascontiguousarray(array.reshape(len(array), -1), dtype=dtype)


def _sparse_rows(parts: dict[str, NDArray[Any]]) -> Matrix:
    try:
        if parts["format"].item() not in (b"csr", "csr") or parts["data"].dtype.kind not in "biuf":
            raise ValueError("it must be real numbers in the format csr")
        x = checked_csr(*(parts[name] for name in ("data", "indices", "indptr", "shape")))
    except (ValueError, TypeError, OverflowError) as error:
        raise _invalid(f"The sparse matrix cannot be read: {error}.") from None
    if not all(x.shape):
        raise _invalid(f"The sparse matrix is empty: its shape is {x.shape}.")
    return x


def checked_labels(y: NDArray[Any], n_rows: int) -> NDArray[Any]:
    if (
        y.ndim == 2
        and len(y) == n_rows
        and y.shape[1] > 1
        and y.dtype.kind in "biuf"
        and np.isin(y, (0, 1)).all()
    ):
        return y.astype(bool)
    if y.shape not in ((n_rows,), (n_rows, 1)) or y.dtype.kind not in "biufSU":
        raise _invalid(
            f"y must be one number or text for each of the {n_rows} rows of x, or a 0 or 1 for "
            f"each row and label, but has the type {y.dtype} and the shape {y.shape}."
        )
    y = y.reshape(-1)
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise _invalid(f"y[{np.isinf(y).argmax()}] is infinite.")
    return y


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_array")
