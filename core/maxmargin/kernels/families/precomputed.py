"""A row is its kernel values against the training rows, so training takes a square matrix."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.errors import InvalidInputError
from maxmargin.kernels.families.tabulated import Tabulated, check_symmetry


class Precomputed(Tabulated):
    """A fit sees only each row's place in the matrix, as `places_of` gives it. So a fold cuts rows
    and columns alike by cutting rows, and a model's vectors are two numbers each."""

    name = "precomputed"
    title = "Precomputed"
    is_precomputed = True

    def typical_value(self, x: Matrix, numbers: Indices) -> float:
        return float(abs(x[np.arange(len(numbers)), numbers]).mean())

    def values(self, x: Matrix, vectors: Matrix) -> Floats:
        return to_dense(x[:, vectors[:, 1].astype(np.intp)])


def places_of(rows: Indices, columns: Indices) -> Floats:
    return np.column_stack([rows, columns]).astype(np.float64)


def check_matrix(x: Matrix, columns: Indices) -> None:
    """`columns` has the column that stands for each row, since rows may have been left out."""
    if (n_rows := int(columns.max()) + 1) != x.shape[1]:
        raise InvalidInputError(
            "The precomputed kernel trains on the square matrix of each row against each, but "
            f"there are {n_rows} rows of {x.shape[1]} values.",
            code="invalid_kernel_matrix",
        )
    check_symmetry(to_dense(x), columns)
