"""Each side's kernel machine, and plain float64 NumPy's opinion of what it fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.data import Array, Data
from benchmarks.race import US
from benchmarks.timing import MEMORY_MB, THREADS, TOLERANCE

# scikit-learn computes in float64 whatever it is given.
PEERS = ["intelex float32", "intelex float64", "scikit-learn"]
SPARSE_PEERS = ["intelex float32 CSR", "intelex float64 CSR", "scikit-learn CSR"]
BLOCK_ROWS = 2048


class Machines(NamedTuple):
    coefficients: Any  # CSR, machines by training rows; the later class of a pair is positive
    intercepts: Array


class Opinion(NamedTuple):
    dual: float
    score: float  # on the test rows: accuracy, or R² for a regression


@dataclass(frozen=True)
class Setting:
    C: float
    gamma: float
    kernel: str = "rbf"
    coef0: float = 0.0
    epsilon: float | None = None  # makes it a regression
    against_rest: bool = False

    def estimator(self, side: str, memory_mb: float = MEMORY_MB) -> Any:
        given = {name: getattr(self, name) for name in ("C", "gamma", "kernel", "coef0")}
        given["tol"] = TOLERANCE
        if self.epsilon is not None:
            given["epsilon"] = self.epsilon
        name = "SVC" if self.epsilon is None else "SVR"
        if side == US:
            import maxmargin

            given |= {"multiclass": "ovr"} if self.against_rest else {}
            return getattr(maxmargin, name)(**given, threads=THREADS, memory_mb=memory_mb)
        from sklearn import multiclass, svm

        if side.startswith("intelex"):
            from sklearnex import svm

            given["n_jobs"] = THREADS
        peer = getattr(svm, name)(**given, cache_size=MEMORY_MB)
        return multiclass.OneVsRestClassifier(peer) if self.against_rest else peer

    def values(self, rows: Array, others: Array) -> Array:
        from sklearn.metrics import pairwise_kernels

        constants = {"gamma": self.gamma, "coef0": self.coef0, "degree": 3}
        rows, others = rows.astype(np.float64), others.astype(np.float64)
        values: Array = pairwise_kernels(rows, others, self.kernel, filter_params=True, **constants)
        return values


def as_given_to(side: str, x: Array) -> Any:
    if side != US:
        x = x.astype(np.float32 if "float32" in side else np.float64, copy=False)
    return sparse.csr_matrix(x) if side.endswith("CSR") else x


def machines_of(side: str, fitted: Any, n_rows: int) -> Machines:
    if side == US:
        parts = [(own.rows, own.coefficients) for own in fitted.machines_]
        intercepts = fitted.intercept_
    elif len(getattr(fitted, "classes_", ())) > 2 and not hasattr(fitted, "estimators_"):
        parts, intercepts = _libsvm_pairs(fitted), -fitted.intercept_
    else:
        each = getattr(fitted, "estimators_", [fitted])
        parts = [(own.support_, _dense(own.dual_coef_)[0]) for own in each]
        intercepts = np.concatenate([np.ravel(own.intercept_) for own in each])
    rows, values = (np.concatenate(own) for own in zip(*parts, strict=True))
    starts = np.cumsum([0, *(len(own) for own, _ in parts)])
    matrix = sparse.csr_array((values.astype(np.float64), rows, starts), (len(parts), n_rows))
    matrix.eliminate_zeros()
    return Machines(matrix, np.ravel(intercepts))


def _libsvm_pairs(fitted: Any) -> list[tuple[Array, Array]]:
    """Class a's coefficients against b > a are in row b − 1, and b's in row a; a is positive."""
    members = np.split(np.arange(len(fitted.support_)), np.cumsum(fitted.n_support_)[:-1])
    stored = _dense(fitted.dual_coef_)
    return [
        (
            fitted.support_[np.append(members[a], members[b])],
            -np.append(stored[b - 1, members[a]], stored[a, members[b]]),
        )
        for a, b in combinations(range(len(members)), 2)
    ]


def _dense(x: Any) -> Array:
    return np.asarray(x.toarray() if sparse.issparse(x) else x)


def examine(setting: Setting, data: Data, models: Sequence[Machines]) -> list[Opinion]:
    """The models are examined together, since the kernel values are most of the cost."""
    stacked = sparse.vstack([model.coefficients for model in models]).tocsc()
    support = np.flatnonzero(np.diff(stacked.indptr))
    blocks = [support[top : top + BLOCK_ROWS] for top in range(0, len(support), BLOCK_ROWS)]
    squared_norms = np.zeros(stacked.shape[0])
    values = np.zeros((stacked.shape[0], len(data.test_y)))
    for number, block in enumerate(blocks):
        beta, vectors = stacked[:, block].toarray(), data.x[block]
        values += beta @ setting.values(vectors, data.test_x)
        for other in blocks[number:]:
            sums = beta @ setting.values(vectors, data.x[other])
            twice = 1 if other is block else 2
            squared_norms += twice * (sums * stacked[:, other].toarray()).sum(axis=1)

    opinions = []
    for model, norms, own in zip(
        models, np.split(squared_norms, len(models)), np.split(values, len(models)), strict=True
    ):
        gain = abs(model.coefficients).sum()
        if setting.epsilon is not None:
            gain = (model.coefficients @ data.y).sum() - setting.epsilon * gain
        score = _score(setting, data, own + model.intercepts[:, None])
        opinions.append(Opinion(float(gain - norms.sum() / 2), score))
    return opinions


def _score(setting: Setting, data: Data, values: Array) -> float:
    if setting.epsilon is not None:
        return float(1 - np.mean((values[0] - data.test_y) ** 2) / data.test_y.var())
    classes, scores = np.unique(data.y), values
    if not setting.against_rest:
        scores = np.zeros((len(classes), values.shape[1]))
        for (a, b), own in zip(combinations(range(len(classes)), 2), values, strict=True):
            scores[a] += own <= 0
            scores[b] += own > 0
    return float(np.mean(classes[scores.argmax(axis=0)] == data.test_y))
