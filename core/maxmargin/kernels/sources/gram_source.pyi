import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Indices, Matrix
from maxmargin.kernels.sources.packed_columns import PackedColumns
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.tiles import KernelOps
from maxmargin.runtime.pool import ThreadPool

class Block:
    def __init__(
        self, n_rows: int, columns: Indices, memory: NDArray[np.uint8], packed: PackedColumns | None
    ) -> None: ...

class GramSource(KernelSource):
    def __init__(
        self,
        kernel_ops: KernelOps,
        pool: ThreadPool,
        blocks: list[list[Block]],
        group_of: Indices,
        place_of: Indices,
        second: int,
    ) -> None: ...
    def values(self, sources: Indices, targets: Indices) -> Matrix: ...
