"""The relevance vector machine's candidates: a kernel function on each distinct row."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.kernels.evaluator import ExpansionEvaluator
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

MAX_ROWS = 16_384  # the N × N basis is then 2 GiB of float64
BLOCK_CELLS = 1 << 19
BLOCK_COST = 4e9  # multiply-adds between looks at the stop flag
CONSTANT_BELOW = 1e-10  # a basis's spread, as a share of its mean


def distinct_rows(x: Matrix) -> tuple[Indices, Indices]:
    """Where each different row first appears, and for every row which of those it equals."""
    if is_sparse(x):
        x = x.copy()
        x.eliminate_zeros()
        spans = map(slice, x.indptr[:-1], x.indptr[1:])
        keys = (x.indices[span].tobytes() + x.data[span].tobytes() for span in spans)
    else:
        keys = ((row + 0).tobytes() for row in x)  # adding 0 makes −0 into 0
    numbers: dict[bytes, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    return np.unique(groups, return_index=True)[1], groups


class KernelBasis:
    """values[j, i] = (k(x_j, x_i) − means[j]) / scales[j].

    Each basis has mean 0 and norm 1 under the row weights. With a free intercept and a prior for
    each basis that is the same model, and far better conditioned. A constant basis is all zeros,
    and so are those that the time limit left uncomputed.
    """

    def __init__(
        self, x: Matrix, space: KernelSpace, weights: Floats, threads: int, monitor: Monitor
    ) -> None:
        n = x.shape[0]
        self.weights = weights
        self.values, self.means, self.scales = np.zeros((n, n)), np.zeros(n), np.full(n, np.inf)
        self.complete = True
        self._monitor = monitor
        kernel_ops = space.kernel_ops(in_double=True)
        evaluator = ExpansionEvaluator(space.rows, kernel_ops, sparse.eye_array(n, format="csr"))
        shares = weights / weights.sum()

        def fill(part: slice) -> None:
            if part.start and monitor.seconds_left <= 0:
                self.complete = False
                return
            block = self.values[part]
            evaluator.evaluate(kernel_ops, space.embed(x[part]), block)
            means = self.means[part] = block @ shares
            block -= means[:, None]
            spreads = np.sqrt(np.square(block) @ shares)
            varies = spreads > CONSTANT_BELOW * np.abs(means) + 1e-100
            self.scales[part] = np.where(varies, spreads * np.sqrt(weights.sum()), np.inf)
            block *= 1 / self.scales[part, None]

        self.for_blocks(fill, n * space.value_cost, threads)

    def for_blocks(self, work: Callable[[slice], None], cost: float, threads: int) -> None:
        """Call `work`, which takes `cost` multiply-adds a basis, on stretches of the bases."""

        def watched(part: slice) -> None:
            self._monitor.raise_if_cancelled()
            work(part)

        n = len(self.weights)
        # Tall enough to repay a pass over the other factor, and short enough for a cancel.
        height = min(max(BLOCK_CELLS, cost) / n, BLOCK_COST / max(1, cost))
        map_chunks(watched, chunks(n, int(height)), threads)
