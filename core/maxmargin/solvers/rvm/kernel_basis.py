"""The relevance vector machine's candidates: a kernel function on each distinct row."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.evaluator import ExpansionEvaluator
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunk_length, chunks
from maxmargin.runtime.threads import map_chunks

MAX_ROWS = 16_384  # the N × N basis is then 2 GiB of float64
CONSTANT_BELOW = 1e-10  # a basis's spread, as a share of its mean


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
        evaluator = ExpansionEvaluator(kernel_ops, sparse.eye_array(n, format="csr"))
        shares = weights / weights.sum()

        def fill(part: slice) -> None:
            if part.start and monitor.seconds_left <= 0:
                self.complete = False
                return
            block = self.values[part]
            evaluator.evaluate(kernel_ops, space.part(x, part), block)
            means = self.means[part] = block @ shares
            block -= means[:, None]
            spreads = np.sqrt(np.square(block) @ shares)
            varies = spreads > CONSTANT_BELOW * np.abs(means) + 1e-100
            self.scales[part] = np.where(varies, spreads * np.sqrt(weights.sum()), np.inf)
            block *= 1 / self.scales[part, None]

        self.for_chunks(fill, n * space.value_cost, threads)
        monitor.journal.depend_on(np.isfinite(self.scales))

    def for_chunks(self, work: Callable[[slice], None], cost: float, threads: int) -> None:
        """Call `work`, which takes `cost` multiply-adds a basis, on chunks of the bases."""

        def cancellable(part: slice) -> None:
            self._monitor.raise_if_cancelled()
            work(part)

        n = len(self.weights)
        # Tall enough to repay a pass over the other factor, and short enough for a cancel.
        height = max(chunk_length(cells=n, in_cache=True), int(cost / n))
        map_chunks(cancellable, chunks(n, min(height, chunk_length(cost=cost))), threads)
