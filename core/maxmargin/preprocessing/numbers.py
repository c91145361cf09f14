"""Imputation and scaling of numeric columns, dense or sparse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Matrix, column_means, float_type, is_sparse, row_blocks
from maxmargin.errors import Notice
from maxmargin.preprocessing.scaling import Scale, fit_scale

MAX_CELLS_MADE_DENSE = 1 << 25


@dataclass(frozen=True)
class NumberEncoder:
    fill: Floats  # each column's weighted mean
    shift: Floats
    divisor: Floats

    @classmethod
    def fit(cls, x: Matrix, weights: Floats, scale: Scale, notices: list[Notice]) -> Self:
        shift, divisor = fit_scale(scale, x, weights)
        if is_sparse(x) and shift.any() and x.shape[0] * x.shape[1] > MAX_CELLS_MADE_DENSE:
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
        return bool(self.shift.any())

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
        for rows in row_blocks(x):
            block = np.where(np.isnan(x[rows]), self.fill, x[rows]) if incomplete else x[rows]
            out[rows] = (block - self.shift) / self.divisor
        return out
