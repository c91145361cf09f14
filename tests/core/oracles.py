"""Seeded problems, and plain float64 NumPy versions of what the library computes."""

import contextlib

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import chi2_kernel, cosine_similarity

from maxmargin.kernels import tiles
from maxmargin.kernels.families import make_kernel
from maxmargin.monitor import Monitor
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.problem import DualProblem

# For rows of about unit length. The sigmoid is mild enough to be convex on Σβ = 0.
KERNELS = {
    "linear": make_kernel("linear"),
    "rbf": make_kernel("rbf", gamma=0.7),
    "poly": make_kernel("poly", gamma=0.6, coef0=1.0, degree=3),
    "sigmoid": make_kernel("sigmoid", gamma=0.1, coef0=-0.5),
    "cosine": make_kernel("cosine"),
}
# These have tests of their own, since two take no negative values.
FURTHER_KERNELS = {
    name: make_kernel(name, *[0.2] * (name in ("laplacian", "exponential", "matern", "chi2")))
    for name in ("laplacian", "exponential", "matern", "chi2", "intersection", "tanimoto")
}
IN_LIBSVM = [name for name, kernel in KERNELS.items() if kernel.libsvm_name]


@contextlib.contextmanager
def vector_path(name):
    usual = tiles.current_path()
    tiles.use_path(name)
    try:
        yield
    finally:
        tiles.use_path(usual)


class WatchedMonitor(Monitor):
    """Keeps the progress after each report, and can cancel at one of them."""

    def __init__(self, cancel_at=None):
        super().__init__()
        self.seen, self.cancel_at = [], cancel_at

    def report(self, *arguments):
        super().report(*arguments)
        self.seen.append(self.progress)
        if len(self.seen) == self.cancel_at:
            self.cancel()


def settings(kernel):
    """A kernel as arguments of an estimator, ours or scikit-learn's."""
    constants = {name: getattr(kernel, name) for name in kernel.parameters}
    return {"kernel": kernel.name, **constants}


def dense(x):
    return np.asarray(x.toarray() if sparse.issparse(x) else x, dtype=np.float64)


def gram(kernel, x, z=None):
    x, z = dense(x), dense(x if z is None else z)
    if kernel.name == "rbf":
        return np.exp(-kernel.gamma * cdist(x, z, "sqeuclidean"))
    if kernel.name == "linear":
        return x @ z.T
    if kernel.name == "cosine":
        return cosine_similarity(x, z)
    if kernel.name in ("laplacian", "exponential"):
        metric = "cityblock" if kernel.name == "laplacian" else "euclidean"
        return np.exp(-kernel.gamma * cdist(x, z, metric))
    if kernel.name == "matern":
        radii = kernel.gamma * cdist(x, z)
        return (1 + radii) * np.exp(-radii)
    if kernel.name == "chi2":
        return chi2_kernel(x.copy(), z.copy(), gamma=kernel.gamma)
    if kernel.name == "intersection":
        return np.array([np.minimum(row, z).sum(axis=1) for row in x])
    if kernel.name == "tanimoto":
        either = (x * x).sum(axis=1)[:, None] + (z * z).sum(axis=1) - x @ z.T
        return np.divide(x @ z.T, either, out=np.ones(either.shape), where=either > 0)
    inner = kernel.gamma * (x @ z.T) + kernel.coef0
    return inner**kernel.degree if kernel.name == "poly" else np.tanh(inner)


def random_rows(seed, n_rows, n_features, density=None):
    """Rows of about unit length. With a density they are CSR, with common and rare features."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, n_features))
    if density is None:
        return x / np.sqrt(n_features)
    shares = density * 4 * np.linspace(0.05, 1, n_features) ** 3
    return sparse.csr_array(x * (rng.random(x.shape) < shares) / np.sqrt(density * n_features))


def classification(seed, n_rows, n_features, n_classes=2, density=None, noise=0.4):
    """Classes that overlap, more so with more noise."""
    x = random_rows(seed, n_rows, n_features, density)
    rng = np.random.default_rng([seed, 1])
    scores = x @ rng.normal(size=(n_features, n_classes))
    y = (scores + noise * rng.normal(size=scores.shape)).argmax(axis=1)
    if len(np.unique(y)) < n_classes:
        y[:n_classes] = np.arange(n_classes)
    return x, y


def solver_context(tol=1e-3, monitor=None, **limits):
    monitor = monitor or Monitor()
    monitor.begin_fit(1)
    return SolverContext(ThreadPool(monitor.stop_flag), monitor, 0, tol, **limits)


def hinge_dual(signs, costs):
    bound = signs * costs
    return DualProblem(np.arange(len(signs)), -signs, np.minimum(bound, 0), np.maximum(bound, 0))


def tube_dual(target, epsilon, boundary=None):
    count = len(target)
    return DualProblem(
        rows=np.tile(np.arange(count), 2),
        linear=np.concatenate([epsilon - target, -epsilon - target]),
        lower=np.repeat([0.0, -1.0], count),
        upper=np.repeat([1.0, 0.0], count),
        boundary=boundary,
    )


def kkt_violation(beta, gradient, lower, upper):
    rising, falling = gradient[beta < upper], gradient[beta > lower]
    return max(0.0, falling.max(initial=-np.inf) - rising.min(initial=np.inf))


def dual_value(kernel, vectors, beta):
    return np.abs(beta).sum() - beta @ gram(kernel, vectors) @ beta / 2


def best_primal(squared_norm, margins, costs):
    """The primal objective at the best multiple of (w, b), by a scalar search."""
    if np.isinf(costs).all():
        return squared_norm / 2 / margins.min() ** 2 if margins.min() > 0 else None

    def objective(t):
        return t * t * squared_norm / 2 + costs @ np.maximum(0, 1 - t * margins)

    kinks = 1 / margins[margins > 1e-6]
    near_one = kinks[np.argsort(np.abs(kinks - 1))[:200]]
    found = optimize.minimize_scalar(objective, bounds=(0, 1e3), options={"xatol": 1e-12})
    return min(found.fun, objective(0), *map(objective, near_one))


def check_certificate(machine, kernel, x, signs, costs, tol=1e-3):
    """Recompute a two-class machine's certificate. Rows outside its problem have a cost of 0."""
    beta = np.zeros(len(signs))
    beta[machine.rows] = machine.coefficients
    assert (beta * signs >= 0).all()
    assert (beta * signs <= costs * (1 + 1e-14)).all()
    assert abs(beta.sum()) <= 1e-10 * np.abs(beta).sum()

    values = gram(kernel, x, x[machine.rows]) @ machine.coefficients
    own = costs > 0
    beta, values, signs, costs = beta[own], values[own], signs[own], costs[own]
    reach = signs * costs * (1 - 1e-14)
    violation = kkt_violation(beta, values - signs, np.minimum(reach, 0), np.maximum(reach, 0))
    claimed = machine.optimality
    assert claimed["kkt_violation"] == pytest.approx(violation, rel=1e-6, abs=tol / 1000)
    assert claimed["converged"] == (claimed["kkt_violation"] <= tol)
    if not kernel.positive_definite:
        assert claimed["primal"] is claimed["dual"] is claimed["relative_gap"] is None
        return
    squared_norm = beta @ values
    dual = np.abs(beta).sum() - squared_norm / 2
    primal = best_primal(squared_norm, signs * (values + machine.intercept), costs)
    assert claimed["dual"] == pytest.approx(dual, rel=1e-5)
    assert claimed["primal"] == pytest.approx(primal, rel=1e-5)
    if primal is not None:
        assert claimed["relative_gap"] == pytest.approx(1 - dual / primal, abs=2e-5)
