"""Mixes the columns of encoded rows, and chooses the columns that are worth that work."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse, to_dense
from maxmargin.fitted.decision import KernelFunctions, LinearFunctions
from maxmargin.fitted.member import Member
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
    members, promise = pipeline.estimator.solution_.all_members, np.zeros(len(changes))
    is_apart = pipeline.preprocessor.scale != "unit"  # else every feature moves all the others
    moves = [_moves(member, changes) if is_apart else changes for member in members]
    columns = np.flatnonzero(by_column(pipeline, np.sum(moves, axis=0)))
    if len(columns) <= most:
        return columns
    for member, moved in zip(members, moves, strict=True):
        if isinstance(functions := member.functions, KernelFunctions) and not member.feature_map:
            moved = changes * _sizes(functions.coefficients[:MAX_MACHINES] @ functions.basis)
        promise += member.weight * moved / (moved.sum() or 1)
    order = np.argsort(-by_column(pipeline, promise)[columns], kind="stable")
    return np.sort(columns[order[:most]])


def _moves(member: Member, changes: Floats) -> Floats:
    """Returns what each feature's change amounts to after the member's map or weights."""
    if features := member.feature_map:
        steps = changes[features.kept]
        steps = features.curves.largest_rises(steps) if features.curves else steps
        return np.bincount(features.kept, steps * features.lengths, len(changes)).astype(np.float64)
    if isinstance(member.functions, LinearFunctions) and len(member.intercepts):
        return changes * _sizes(member.functions.weights)
    return changes


def _sizes(weights: Matrix) -> Floats:
    return to_dense(abs(weights).sum(axis=0)).ravel()
