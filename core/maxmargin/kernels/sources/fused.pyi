from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.tiles import KernelOps, Rows
from maxmargin.runtime.pool import ThreadPool

class FusedSource(KernelSource):
    def __init__(
        self, rows: Rows, kernel_ops: KernelOps, pool: ThreadPool, value_cost: float, room: int
    ) -> None: ...
