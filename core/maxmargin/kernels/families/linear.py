"""k(x, z) = x·z"""

from maxmargin.data.matrices import Floats
from maxmargin.kernels.families.base import Graph, Kernel


class Linear(Kernel):
    name = libsvm_name = "linear"
    title = "Linear"
    is_linear = positive_definite = True

    def largest_value(self, norm: float) -> float:
        return norm

    def rounding(self, norm: float) -> float:
        return norm

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        return graph("MatMul", x, vectors)
