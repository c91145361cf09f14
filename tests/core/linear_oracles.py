"""The linear primal problems, written out for Clarabel and in plain NumPy."""

import clarabel
import numpy as np
from scipy import sparse

from tests.core.oracles import dense


def _least_objective(constraints, needs, costs, n_weights):
    """min ½‖w‖² + Σ cost·ξ with constraints·(w, b) + ξ ≥ needs and ξ ≥ 0; and its (w, b)."""
    n_slacks, n_unknowns = constraints.shape
    curvature = sparse.diags((np.arange(n_unknowns + n_slacks) < n_weights) * 1.0, format="csc")
    identity = sparse.eye(n_slacks)
    rows = -sparse.bmat([[sparse.csc_matrix(constraints), identity], [None, identity]], "csc")
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    found = clarabel.DefaultSolver(
        curvature,
        np.append(np.zeros(n_unknowns), costs),
        rows,
        np.append(-needs, np.zeros(n_slacks)),
        [clarabel.NonnegativeConeT(2 * n_slacks)],
        settings,
    ).solve()
    assert str(found.status) == "Solved"
    return found.obj_val, np.array(found.x[:n_unknowns])


def _with_bias(x):
    return np.column_stack([dense(x), np.ones(x.shape[0])])


def hinge_optimum(x, signs, costs):
    constraints = signs[:, None] * _with_bias(x)
    return _least_objective(constraints, np.ones(len(signs)), costs, x.shape[1])[0]


def tube_optimum(x, targets, epsilon, costs):
    constraints = np.vstack([_with_bias(x), -_with_bias(x)])
    needs = np.append(targets, -targets) - epsilon
    return _least_objective(constraints, needs, np.tile(costs, 2), x.shape[1])[0]


def joint_optimum(x, y, costs):
    """Weston and Watkins's, for labels 0, 1, ..."""
    x, n_classes = dense(x), y.max() + 1
    rows, rivals = np.nonzero(y[:, None] != np.arange(n_classes))
    leads = np.eye(n_classes)[y[rows]] - np.eye(n_classes)[rivals]
    on_weights = np.einsum("ik,ij->ikj", leads, x[rows]).reshape(len(rows), -1)
    constraints, needs = np.hstack([on_weights, leads]), np.full(len(rows), 2.0)
    return _least_objective(constraints, needs, costs[rows], on_weights.shape[1])[0]


def hinge_objective(model, x, signs, costs):
    slacks = np.maximum(0, 1 - signs * model.decision_values(x)[:, 0])
    return np.square(model.coef_).sum() / 2 + costs @ slacks


def joint_slacks(values, y):
    own = np.arange(len(y)), y
    slacks = np.maximum(0, 2 - (values[own][:, None] - values))
    slacks[own] = 0
    return slacks


def joint_objective(model, x, y, costs):
    slacks = joint_slacks(model.decision_values(x), y)
    return np.square(model.coef_).sum() / 2 + costs @ slacks.sum(axis=1)
