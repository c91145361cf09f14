from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.tiles import KernelOps
from maxmargin.runtime.pool import ThreadPool

class FusedSource(KernelSource):
    def __init__(self, kernel_ops: KernelOps, pool: ThreadPool, room: int) -> None: ...
