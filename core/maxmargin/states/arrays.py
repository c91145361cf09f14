"""The shapes of arrays and matrices. Whatever reaches compiled code is bounded by these."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.data.matrices import (
    checked_csr,
    first_non_finite,
    is_sparse,
    matrix_from_state,
    matrix_to_state,
)
from maxmargin.states.shapes import Items, Object, Shape, Where
from maxmargin.states.sizes import Size, Sizes, invalid_archive, require

DTYPES = {
    "real": ("float64",),
    "float": ("float32", "float64"),
    "whole": ("int8", "int32", "int64"),
}


class Array(Shape):
    """`kind` is one of `DTYPES`, or "cells" for any numbers, among which NaN may stand."""

    def __init__(self, kind: str, *shape: Size, low: float = -math.inf, below: Size = None) -> None:
        self.kind, self.shape, self.low, self.below = kind, shape, low, below

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        is_array = isinstance(state, np.ndarray) and state.ndim == len(self.shape)
        require(is_array, place, f"an array of {len(self.shape)} dimension(s)")
        if self.kind == "cells":
            require(state.dtype.kind in "biuf" and state.itemsize <= 8, place, "numbers")
        else:
            require(state.dtype.name in DTYPES[self.kind], place, " or ".join(DTYPES[self.kind]))
        for actual, size in zip(state.shape, self.shape, strict=True):
            sizes.check(actual, size, place)
        if not state.size:
            return
        rows = state.reshape(len(state), -1)
        require(not first_non_finite(rows, allow_nan=self.kind == "cells"), place, "finite")
        require(self.low == -math.inf or state.min() >= self.low, place, f"at least {self.low:g}")
        if (end := sizes[self.below] if isinstance(self.below, str) else self.below) is not None:
            require(state.max() < end, place, f"below {end}")


@dataclass
class MatrixOf(Shape):
    """A dense or a sparse matrix."""

    converts = True

    rows: Size
    columns: Size
    kind: str = "float"
    is_sorted: bool = True  # whether a sparse row's columns must ascend

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        if not isinstance(state, dict):
            Array(self.kind, self.rows, self.columns).check(state, sizes, place)
            return
        indices = Array("whole", None)
        parts = {"values": Array(self.kind, None), "columns": indices, "row_starts": indices}
        Object(parts | {"shape": Items(int, 2)}).check(state, sizes, place)
        try:
            x = checked_csr(*(state[name] for name in (*parts, "shape")))
        except (ValueError, TypeError, OverflowError) as error:
            raise invalid_archive(f"{place} is no sparse matrix ({error})") from None
        sizes.check(x.shape[0], self.rows, place)
        sizes.check(x.shape[1], self.columns, place)
        require(x.has_canonical_format or not self.is_sorted, place, "in the order of its columns")

    def write(self, value: Any) -> Any:
        return matrix_to_state(self._in_order(value))

    def read(self, state: Any) -> Any:
        return self._in_order(matrix_from_state(state))

    def _in_order(self, x: Any) -> Any:
        """SciPy's products leave rows unsorted, and joblib files are not checked for that."""
        must_sort = self.is_sorted and is_sparse(x) and not x.has_sorted_indices
        return x.sorted_indices() if must_sort else x


def ascending(size: str, below: Size = None) -> Shape:
    indices = Array("whole", size, low=0, below=below)
    return Where(indices, lambda values: (np.diff(values) > 0).all(), "ascending")
