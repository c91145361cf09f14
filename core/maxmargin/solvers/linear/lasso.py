"""Newton's method under the L1 penalty, on the columns that have a weight or most want one."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse, to_dense
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.linear.lasso_steps import LassoModel
from maxmargin.solvers.linear.newton import MAX_INNER_PASSES, Newton, ridged_factor

MIN_NEW_COLUMNS = 50
MAX_DENSE_ENTRIES, MAX_SPARSE_ENTRIES = 500, 50  # in a row, for the Hessian to be worth forming
MIN_RIDGE = 1e-100  # for a constant column
ACCURACY = 0.02  # of a step, as a share of the worst violation


@dataclass
class LassoNewton(Newton):
    """A factor of the Hessian stands in for many rows, since it gives the same model."""

    _x: Matrix
    _rows: Indices  # of `_x`, which the design has

    def _penalty(self, weights: Floats) -> float:
        return float(np.abs(weights).sum())

    def _dual(self) -> float:
        return self._loss.dual(self._alphas / max(1.0, float(np.abs(self._pull).max())))

    def _violations(self) -> Floats:
        weights = self._weights
        return np.where(weights, abs(self._pull - np.sign(weights)), abs(self._pull) - 1)

    def _exact_direction(self, curvatures: Floats) -> Floats:
        factor = self._hessian_factor(curvatures, MIN_RIDGE)
        return self._descend(slice(None), factor, np.zeros(len(factor)))

    def _iterated_direction(self, curvatures: Floats) -> Floats:
        weights, violations = self._weights, self._violations()
        used, wanting = np.flatnonzero(weights), np.flatnonzero((weights == 0) & (violations > 0))
        wanting = wanting[np.argsort(-violations[wanting])[: max(MIN_NEW_COLUMNS, len(used))]]
        if not len(places := np.sort(np.append(used, wanting))):
            return np.zeros(len(weights))
        counted = np.flatnonzero(self._alphas)  # a row beyond the margin adds nothing to the model
        roots = np.sqrt(curvatures[counted])
        columns = self._columns(places, counted, roots)
        bias_column = roots / math.sqrt(self._bias_curvature(curvatures))
        most = MAX_SPARSE_ENTRIES if is_sparse(columns) else MAX_DENSE_ENTRIES
        if 2 * len(places) ** 2 < columns.size <= most * len(counted):
            with suppress(LinAlgError):
                columns, bias_column = self._factor(columns, bias_column), np.zeros(len(places))
        return self._descend(places, columns, bias_column)

    def _descend(self, places: Indices | slice, columns: Matrix, bias_column: Floats) -> Floats:
        weights, context = self._weights, self._context
        model = LassoModel(columns, bias_column, -self._pull[places], weights[places])
        limits = (ACCURACY * self._violations().max(), MAX_INNER_PASSES, context.seconds_left)
        direction = np.zeros(len(weights))
        direction[places] = model.descend(*limits, context.pool) - weights[places]
        return direction

    def _factor(self, columns: Matrix, bias_column: Floats) -> Floats:
        along_bias = columns @ bias_column
        hessian = -np.outer(along_bias, along_bias)
        for part in row_chunks(len(hessian), cost=columns.size):
            self._context.monitor.raise_if_cancelled()
            hessian[part] += to_dense(columns[part] @ columns.T)
        return ridged_factor(hessian, MIN_RIDGE)

    @cached_property
    def _sparse_columns(self) -> Matrix:
        return self._x[self._rows].T.tocsr()

    def _columns(self, places: Indices, counted: Indices, roots: Floats) -> Matrix:
        """Returns a row for each of these columns, of the counted cells times their roots."""
        if not is_sparse(self._x):
            cells = self._x[np.ix_(self._rows[counted], places)] - self._design.centre[places]
            return cells.T * roots
        columns = self._sparse_columns[places][:, counted]
        columns.data = columns.data * roots[columns.indices]
        return columns
