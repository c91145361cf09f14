from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.sources.recomputed import KernelSource

class RidgedSource(KernelSource):
    plain: KernelSource
    def __init__(self, plain: KernelSource, rows: Indices, ridges: Floats) -> None: ...
