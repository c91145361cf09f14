"""Rows in LIBSVM's sparse text: a label, and then index:value pairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.data.libsvm_parser import LineError, parse
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import InvalidInputError, quoted


class Parsed(NamedTuple):
    x: Matrix  # with the indices as written
    labels: Floats
    lines: Indices
    several: dict[int, list[float]]  # by row, the labels of those that have more than one


def parse_rows(text: str, largest_index: int, place: Callable[[int], str]) -> Parsed:
    try:
        labels, lines, starts, indices, values, several = parse(
            text.encode(errors="replace"), largest_index
        )
    except LineError as error:
        raise invalid_libsvm(
            f"{place(error.line)} is not a LIBSVM row: {quoted(error.token)} {error.fault}."
        ) from None
    narrow = starts.astype(np.int32) if len(values) < 2**31 else starts
    x = sparse.csr_array((values, indices, narrow), (len(lines), int(indices.max(initial=0)) + 1))
    x.sort_indices()
    if not x.has_canonical_format:
        repeats = np.setdiff1d(np.flatnonzero(np.diff(x.indices) == 0) + 1, x.indptr)
        line = line_of(int(repeats[0]), x, lines)
        raise invalid_libsvm(f"{place(line)} has the index {x.indices[repeats[0]]} twice.")
    return Parsed(x, labels, lines, several)


def line_of(entry: int, x: Matrix, lines: Indices) -> int:
    return int(lines[np.searchsorted(x.indptr, entry, side="right") - 1])


def invalid_libsvm(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_libsvm")
