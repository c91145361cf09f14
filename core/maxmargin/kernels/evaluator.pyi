from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.tiles import KernelOps, Rows

class ExpansionEvaluator:
    def __init__(
        self, kernel_ops: KernelOps, coefficients: Matrix, may_be_short: bool = False
    ) -> None: ...
    def evaluate(self, kernel_ops: KernelOps, queries: Rows, out: Floats) -> None: ...
