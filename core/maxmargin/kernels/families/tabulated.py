"""Kernels that have no formula here. Solvers look their values up in a `TableSpace`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import InvalidInputError
from maxmargin.kernels.families.base import Graph, Kernel
from maxmargin.runtime.chunks import chunks

ASYMMETRY = 1e-5  # of the largest value, which leaves room for float32 and for six written digits
BLOCK = 512


@dataclass(frozen=True)
class Tabulated(Kernel):
    """A row's `norm` is its value against itself."""

    is_definite: bool = True  # until its values show otherwise

    default_scale = "none"
    has_gradient = False

    @property
    def positive_definite(self) -> bool:
        return self.is_definite

    def largest_value(self, norm: float) -> float:
        return abs(norm)

    def rounding(self, norm: float) -> float:
        return abs(norm)

    @abstractmethod
    def values(self, x: Matrix, vectors: Matrix) -> Floats:
        """Returns the kernel values of new rows against a fitted model's vectors."""

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> NoReturn:
        raise graph.refusal(f"it has no formula for a {self.name} kernel")


def check_symmetry(table: Matrix, columns: Indices) -> None:
    """`columns` has the column that stands for each row of the dense `table`."""
    allowed = ASYMMETRY * max(
        float(np.nanmax(table, initial=0)), -float(np.nanmin(table, initial=0))
    )
    for rows in chunks(len(columns), BLOCK):
        for others in chunks(len(columns), BLOCK, rows.start):
            block, mirror = table[rows][:, columns[others]], table[others][:, columns[rows]].T
            if not (agree := abs(np.subtract(block, mirror, dtype=float)) <= allowed).all():
                at = np.unravel_index(agree.argmin(), agree.shape)
                row, column = columns[rows][at[0]], columns[others][at[1]]
                raise InvalidInputError(
                    f"A kernel matrix must be symmetric, but row {row}, column {column} is "
                    f"{block[at]:g}, and row {column}, column {row} is {mirror[at]:g} (counting "
                    "from 0). Give the columns in the order of the rows.",
                    code="invalid_kernel_matrix",
                )
