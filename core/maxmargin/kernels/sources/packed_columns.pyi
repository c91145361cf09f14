from maxmargin.data.matrices import Indices
from maxmargin.kernels.tiles import KernelOps

class PackedColumns:
    def __init__(self, kernel_ops: KernelOps, columns: Indices) -> None: ...
