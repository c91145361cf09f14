"""Picks the rows on which Nyström's method builds, by randomly pivoted Cholesky.

Each is drawn in proportion to what the earlier ones leave of its own kernel value. A uniform draw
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
from maxmargin.kernels.whitening import NEGLIGIBLE, TIME_SHARE, next_panel
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

CANDIDATES_EACH = 8
MAX_CELLS = 1 << 25  # landmarks × candidates
MAX_DRAWN = 128  # at a time
ROUNDS = 16  # at least, so that a draw is small beside what has been drawn
BLOCK_ROWS = 1024


class KernelValues:
    """Of any rows against these. Always in float64, because whitening amplifies their rounding."""

    def __init__(self, kernel: Kernel, landmarks: Matrix) -> None:
        if kernel.is_linear:  # the same function, but its space is never centred
            kernel = Polynomial(degree=1)
        self.space = KernelSpace(landmarks, kernel)
        identity = sparse.eye_array(landmarks.shape[0], format="csr")
        self._evaluator = ExpansionEvaluator(
            self.space.rows, self.space.kernel_ops(in_double=True), identity
        )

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
    """That many rows, or all. Uniform draws stand in where pivoting cannot go on."""
    rng = np.random.default_rng(seed)
    candidates = rng.permutation(x.shape[0])[
        : max(count, min(CANDIDATES_EACH * count, MAX_CELLS // count))
    ]
    if kernel.positive_definite and len(candidates) > count:
        pivots = _random_pivots(x[candidates], kernel, count, rng, threads, monitor)
        candidates = np.append(candidates[pivots], np.delete(candidates, pivots))
    return np.sort(candidates[:count])


def _random_pivots(
    candidates: Matrix,
    kernel: Kernel,
    count: int,
    rng: np.random.Generator,
    threads: int,
    monitor: Monitor,
) -> Indices:
    deadline = time.monotonic() + TIME_SHARE * monitor.seconds_left
    left, factor = (
        KernelValues(kernel, candidates).diagonal(),
        np.empty((candidates.shape[0], count)),
    )
    least, pivots = NEGLIGIBLE * left.max(), np.arange(0)

    def extend(values: KernelValues, drawn: Indices, whitener: Floats, rows: slice) -> None:
        monitor.raise_if_cancelled()
        known = factor[:, : len(pivots)]
        columns = (values(candidates[rows]) - known[rows] @ known[drawn].T) @ whitener
        factor[rows, len(pivots) : len(pivots) + len(drawn)] = columns
        left[rows] -= np.square(columns).sum(axis=1)

    while len(pivots) < count and time.monotonic() < deadline:
        if not len(open_rows := np.flatnonzero(left > least)):
            break
        size = min(count - len(pivots), MAX_DRAWN, 1 + count // ROUNDS, len(open_rows))
        drawn = rng.choice(open_rows, size, False, left[open_rows] / left[open_rows].sum())
        known = factor[drawn, : len(pivots)]
        residual = KernelValues(kernel, candidates[drawn])(candidates[drawn]) - known @ known.T
        useful, panel = next_panel(residual, least)
        if not len(useful):
            break
        whitener = np.linalg.inv(np.triu(panel[:, useful])).astype(np.float64)
        drawn = drawn[useful]
        work = partial(extend, KernelValues(kernel, candidates[drawn]), drawn, whitener)
        map_chunks(work, chunks(len(left), BLOCK_ROWS), threads)
        left[drawn] = 0
        pivots = np.append(pivots, drawn)
    return pivots
