"""k(x, z) = tanh(γ x·z + coef0)"""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph, Kernel


class Sigmoid(Kernel):
    name = libsvm_name = "sigmoid"
    title = "Sigmoid"
    parameters = ("gamma", "coef0")
    positive_definite = False

    def largest_value(self, norm: float) -> float:
        return 1.0

    def rounding(self, norm: float) -> float:
        return 1 + self.gamma * norm

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        return np.asarray(self.gamma * (factors * (1 - values**2)) @ vectors)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        products = graph("MatMul", x, graph("Mul", vectors, gammas))
        return graph("Tanh", graph("Add", products, self.coef0))
