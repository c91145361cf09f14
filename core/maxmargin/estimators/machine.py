"""One fitted decision function, f(x) = Σ coefficient · k(row, x) + intercept."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from maxmargin.estimators.multiclass import Sides
from maxmargin.matrices import Floats, Indices
from maxmargin.solvers.certificate import Optimality


@dataclass(frozen=True)
class Machine:
    sides: Sides
    intercept: float
    squared_norm: float | None  # of w; None if the kernel has no feature space
    rows: Indices  # of the support vectors, ascending, among the rows given to `fit`
    coefficients: Floats  # α·y
    margins: Floats  # y·f(x) of each support vector
    optimality: Optimality

    @property
    def norm(self) -> float | None:
        return float(self.squared_norm**0.5) if self.squared_norm else None

    @property
    def margin_width(self) -> float | None:
        return 2 / self.norm if self.norm else None

    def among(self, rows: Indices) -> Self:
        """Only its support vectors that are in `rows`, numbered by their place there."""
        _, places, kept = np.intersect1d(rows, self.rows, assume_unique=True, return_indices=True)
        return replace(
            self, rows=places, coefficients=self.coefficients[kept], margins=self.margins[kept]
        )
