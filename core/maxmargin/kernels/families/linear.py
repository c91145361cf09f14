"""k(x, z) = x·z"""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph, Kernel


class Linear(Kernel):
    name = libsvm_name = "linear"
    title = "Linear"
    is_linear = positive_definite = True

    def largest_value(self, norm: float) -> float:
        return norm

    def rounding(self, norm: float) -> float:
        return norm

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        return np.asarray(factors @ vectors)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        return graph("MatMul", x, vectors)
