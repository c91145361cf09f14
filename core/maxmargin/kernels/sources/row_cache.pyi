import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Indices
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.tiles import KernelOps
from maxmargin.runtime.pool import ThreadPool

class CachedSource(KernelSource):
    def __init__(
        self, kernel_ops: KernelOps, pool: ThreadPool, members: Indices, memory: NDArray[np.uint8]
    ) -> None: ...
