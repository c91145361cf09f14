import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Indices
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.tiles import KernelOps, Rows
from maxmargin.runtime.pool import ThreadPool

class CachedSource(KernelSource):
    def __init__(
        self,
        rows: Rows,
        kernel_ops: KernelOps,
        pool: ThreadPool,
        value_cost: float,
        members: Indices,
        memory: NDArray[np.uint8],
    ) -> None: ...
