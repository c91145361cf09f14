"""The user's function of two matrices, which gives each row of one against each of the other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, as_array, first_non_finite, to_dense
from maxmargin.errors import InvalidInputError
from maxmargin.kernels.families.tabulated import Tabulated


@dataclass(frozen=True)
class Function(Tabulated):
    function: Callable[..., Any] = field(kw_only=True)

    name = "callable"
    title = "Callable"

    def values(self, x: Matrix, vectors: Matrix) -> Floats:
        if not (shape := (x.shape[0], vectors.shape[0]))[1]:
            return np.zeros(shape)
        values = as_array(to_dense(self.function(x, vectors)), "The kernel's result", np.float64)
        if values.shape != shape:
            raise _invalid(f"must return the shape {shape} for these rows, not {values.shape}")
        if at := first_non_finite(values):
            raise _invalid(f"returned NaN or infinity in row {at[0]}, column {at[1]}")
        return values

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "function": self.function}


def _invalid(fault: str) -> InvalidInputError:
    return InvalidInputError(f"The kernel function {fault}.", code="invalid_kernel_matrix")
