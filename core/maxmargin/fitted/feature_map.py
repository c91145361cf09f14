"""The map that feature learning puts before a kernel."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.fitted.curves import Curves
from maxmargin.states.arrays import Array, ascending
from maxmargin.states.shapes import Depending, Since, Where

FACTORS = Depending(lambda it: Array("real", *["mapped"] * (1 + (np.ndim(it) > 1))))


@dataclass(frozen=True)
class FeatureMap:
    """A row becomes x[kept] · factors, or x[kept] @ factors if those are a matrix.

    With curves, each kept feature follows its curve first.
    """

    kept: Annotated[Indices, Where(ascending("mapped", below="features"), len, "one or more")]
    factors: Annotated[Floats, FACTORS]
    rounds: int = 0  # of learning. With none, the rows stay as they are
    curves: Annotated[Curves | None, Since(3)] = None

    @classmethod
    def identity(cls, n_features: int) -> Self:
        return cls(np.arange(n_features), np.ones(n_features))

    def __call__(self, x: Matrix) -> Matrix:
        x = x[:, self.kept] if len(self.kept) < x.shape[1] else x
        return self.times_factors(self.curves(x) if self.curves else x)

    def times_factors(self, x: Matrix) -> Matrix:
        """The factors are symmetric, so this also takes a gradient back to the kept features."""
        with np.errstate(over="ignore", invalid="ignore"):  # the kernel refuses what overflows
            if self.factors.ndim == 2:
                return x @ self.factors
            if not is_sparse(x):
                return x * self.factors
            x = x.tocsr()  # a product with a diagonal matrix would reverse each row's entries
            return sparse.csr_array(
                (x.data * self.factors[x.indices], x.indices, x.indptr), x.shape
            )

    def scaled(self, factor: float) -> Self:
        return replace(self, factors=self.factors * factor)

    def before_map(self, weights: Matrix, n_features: int) -> Matrix:
        """Linear functions of the mapped rows, as functions of the rows themselves."""
        selection = sparse.eye_array(n_features, format="csr")[self.kept]
        return self.times_factors(weights) @ selection

    @property
    def row_cost(self) -> float:
        return self.factors.size + (self.curves.knots.size if self.curves else 0)

    @property
    def lengths(self) -> Floats:
        """Returns how much the factors stretch each kept feature."""
        return self.factors if self.factors.ndim == 1 else np.linalg.norm(self.factors, axis=1)

    @property
    def weights(self) -> Floats:
        """Returns how far a step of 1 in each kept feature moves the mapped row."""
        return self.lengths * self.curves.slopes if self.curves else self.lengths
