"""Imputation and scaling of numeric columns, dense or sparse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Matrix, column_means, float_type, is_sparse, row_blocks
from maxmargin.errors import Notice
from maxmargin.preprocessing.quantiles import Ranks, column_quantiles
from maxmargin.preprocessing.scaling import Scale, fit_scale
from maxmargin.runtime.chunks import row_chunks
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import Where

MAX_CELLS_MADE_DENSE = 1 << 25
NUMBERS = Array("real", "numbers")


@dataclass(frozen=True)
class NumberEncoder:
    fill: Annotated[Floats, NUMBERS]  # each column's weighted mean, or its median if it is ranked
    shift: Annotated[Floats, NUMBERS]
    divisor: Annotated[Floats, Where(NUMBERS, np.all, "other than 0")]
    ranks: Ranks | None = None  # taken before the shift

    @classmethod
    def fit(cls, x: Matrix, weights: Floats, scale: Scale, notices: list[Notice]) -> Self:
        if scale == "quantile":
            ranks, median = Ranks.fit(x, weights), column_quantiles(x, weights, np.array([0.5]))
            return cls(median[0], *fit_scale(scale, ranks(x), weights), ranks)
        shift, divisor = fit_scale(scale, x, weights)
        if shift.any() and must_stay_sparse(x):
            shift = np.zeros(len(shift))
            detail = (
                f"Centring would make this sparse data dense, so {scale} scaling only divides "
                "the columns."
            )
            notices.append(Notice(code="not_centred", detail=detail))
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(column_means(x, weights), shift, divisor)

    @cached_property
    def shifts(self) -> bool:
        return self.ranks is not None or bool(self.shift.any())

    @cached_property
    def scales(self) -> bool:
        return self.shifts or bool((self.divisor != 1).any())

    def transform(self, x: Matrix) -> Matrix:
        """What overflows comes out infinite, for the estimator to refuse."""
        with np.errstate(over="ignore", invalid="ignore"):
            if is_sparse(x) and not self.shifts:
                values = np.where(np.isnan(x.data), self.fill[x.indices], x.data)
                parts = (values / self.divisor[x.indices], x.indices, x.indptr)
                return sparse.csr_array(parts, shape=x.shape)
            return self._transform_dense(x.toarray() if is_sparse(x) else x)

    def _transform_dense(self, x: Matrix) -> Matrix:
        dtype = float_type(x.dtype)
        incomplete = x.dtype.kind == "f" and any(np.isnan(x[rows]).any() for rows in row_blocks(x))
        if not (incomplete or self.scales):
            return np.ascontiguousarray(x, dtype=dtype)
        out = np.empty(x.shape, dtype=dtype)
        for rows in row_chunks(len(x), cells=x.shape[1], in_cache=not self.ranks):
            block = np.where(np.isnan(x[rows]), self.fill, x[rows]) if incomplete else x[rows]
            out[rows] = ((self.ranks(block) if self.ranks else block) - self.shift) / self.divisor
        return out


def must_stay_sparse(x: Matrix) -> bool:
    return is_sparse(x) and x.shape[0] * x.shape[1] > MAX_CELLS_MADE_DENSE
