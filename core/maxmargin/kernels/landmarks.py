"""Picks the rows on which Nyström's method builds, by randomly pivoted Cholesky.

Each is drawn in proportion to what the earlier ones leave of its diagonal entry. A uniform draw
would crowd the dense regions, and a greedy one would spend them all on outliers.
"""

import time
from functools import partial

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.evaluator import ExpansionEvaluator
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.families.poly import Polynomial
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.whitening import NEGLIGIBLE, TIME_SHARE
from maxmargin.linalg.cholesky import PivotedCholesky
from maxmargin.monitor import Monitor

CANDIDATES_EACH = 8
MAX_FACTOR_CELLS = 1 << 25  # landmarks × candidates
MAX_DRAWN = 128  # at a time
MIN_DRAWS = 16  # so that a draw is small beside what has been drawn


class KernelValues:
    """Kernel values against the landmarks: in float64, since whitening amplifies rounding."""

    def __init__(self, kernel: Kernel, landmarks: Matrix) -> None:
        if kernel.is_linear:  # the same function, but its space is never centred
            kernel = Polynomial(degree=1)
        self.space = KernelSpace(landmarks, kernel)
        identity = sparse.eye_array(landmarks.shape[0], format="csr")
        self._evaluator = ExpansionEvaluator(self.space.kernel_ops(in_double=True), identity)

    def __call__(self, x: Matrix) -> Floats:
        space, queries = self.space, self.space.embed(x)
        space.check_range(queries)
        values = np.empty((x.shape[0], len(space.rows.norms)))
        self._evaluator.evaluate(space.kernel_ops(in_double=True, queries=queries), queries, values)
        return values

    def diagonal(self) -> Floats:
        """Each landmark's value against itself, if the kernel is positive definite."""
        kernel, norms = self.space.kernel, self.space.rows.norms.tolist()
        return np.array([kernel.largest_value(norm) for norm in norms])


def pick_landmarks(
    x: Matrix, kernel: Kernel, count: int, seed: int, threads: int, monitor: Monitor
) -> Indices:
    """Up to `count` landmarks, in the order drawn. Where pivoting stops, draws are uniform."""
    rng = np.random.default_rng(seed)
    candidates = rng.permutation(x.shape[0])[
        : max(count, min(CANDIDATES_EACH * count, MAX_FACTOR_CELLS // count))
    ]
    if kernel.positive_definite and len(candidates) > count:
        pivots = _random_pivots(x[candidates], kernel, count, rng, threads, monitor)
        candidates = np.append(candidates[pivots], np.delete(candidates, pivots))
    return candidates[:count]


def _random_pivots(
    candidates: Matrix,
    kernel: Kernel,
    count: int,
    rng: np.random.Generator,
    threads: int,
    monitor: Monitor,
) -> Indices:
    deadline = time.monotonic() + TIME_SHARE * monitor.seconds_left
    diagonal = KernelValues(kernel, candidates).diagonal()
    factor = PivotedCholesky(diagonal, np.empty((count, len(diagonal))))
    residual, floor, pivots = factor.residual, NEGLIGIBLE * diagonal.max(), np.arange(0)

    def entries(values: KernelValues, part: slice) -> Floats:
        monitor.raise_if_cancelled()
        return values(candidates[part]).T

    while factor.rank < count and time.monotonic() < deadline:
        if not len(open_rows := np.flatnonzero(residual > floor)):
            break
        size = min(count - factor.rank, MAX_DRAWN, 1 + count // MIN_DRAWS, len(open_rows))
        drawn = rng.choice(open_rows, size, False, residual[open_rows] / residual[open_rows].sum())
        corner = KernelValues(kernel, candidates[drawn])(candidates[drawn])
        drawn, triangle = factor.select(drawn, corner, floor)
        if not len(drawn):
            break
        values = KernelValues(kernel, candidates[drawn])
        factor.add_block(drawn, triangle, partial(entries, values), threads)
        pivots = np.append(pivots, drawn)
    return pivots
