"""Mixes the columns of encoded rows, and chooses the columns that are worth that work."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse, to_dense
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.pipeline import Pipeline

MAX_MACHINES = 100

Choice = Callable[[Indices, Indices], NDArray[np.bool_]]  # given rows and columns, which broadcast


def only_column(column: int) -> Choice:
    return lambda _, columns: columns == column


def mixed(pipeline: Pipeline, first: Matrix, second: Matrix, takes_first: Choice) -> Matrix:
    """Mixes two matrices from `encode_columns`, of one shape, into rows for the estimator."""
    preprocessor, rows = pipeline.preprocessor, np.arange(first.shape[0])
    if not (is_sparse(first) or is_sparse(second)):
        columns = preprocessor.columns_of(np.arange(first.shape[1]))
        return preprocessor.finish(np.where(takes_first(rows[:, None], columns), first, second))
    parts = []
    for x, is_first in ((sparse.csr_array(first), True), (sparse.csr_array(second), False)):
        taken = takes_first(rows.repeat(np.diff(x.indptr)), preprocessor.columns_of(x.indices))
        parts.append(sparse.csr_array((x.data * (taken == is_first), x.indices, x.indptr), x.shape))
    return preprocessor.finish(parts[0] + parts[1])


def by_column(pipeline: Pipeline, values: Floats) -> Floats:
    """Adds up the values of each column's encoded features."""
    preprocessor = pipeline.preprocessor
    columns = preprocessor.columns_of(np.arange(len(values)))
    return np.bincount(columns, values, preprocessor.n_features).astype(np.float64)


def promising_columns(pipeline: Pipeline, changes: Floats, most: int) -> Indices:
    """Returns up to `most` columns, ascending, in which these changes of features can matter.

    Where there are more, a feature counts by its learned weight, or by that of the linear model
    with the same coefficients.
    """
    solution, slopes = pipeline.estimator.solution_, np.ones(len(changes))
    is_linear = isinstance(functions := solution.functions, LinearFunctions)
    if pipeline.preprocessor.scale != "unit":  # else every feature moves all the others
        if features := solution.feature_map:
            slopes = np.bincount(features.kept, features.weights, len(changes)).astype(np.float64)
        elif isinstance(functions, LinearFunctions) and solution.machines:
            slopes = _sizes(functions.weights)
    promise = by_column(pipeline, changes * slopes)
    columns = np.flatnonzero(promise)
    if len(columns) > most and not (is_linear or solution.feature_map):
        assert not isinstance(functions, LinearFunctions)
        weights = functions.coefficients[:MAX_MACHINES] @ functions.basis
        promise = by_column(pipeline, changes * _sizes(weights))
    return np.sort(columns[np.argsort(-promise[columns], kind="stable")[:most]])


def _sizes(weights: Matrix) -> Floats:
    return to_dense(abs(weights).sum(axis=0)).ravel()
