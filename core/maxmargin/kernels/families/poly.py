"""k(x, z) = (γ x·z + coef0)^degree"""

import math

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph, Kernel


class Polynomial(Kernel):
    name = "poly"
    title = "Polynomial"
    libsvm_name = "polynomial"
    parameters = ("gamma", "degree", "coef0")

    @property
    def positive_definite(self) -> bool:
        return self.coef0 >= 0

    @property
    def conditionally_positive_definite(self) -> bool:
        return self.coef0 >= 0 or self.degree == 1

    @property
    def gamma_only_scales(self) -> bool:
        return not self.coef0

    def largest_value(self, norm: float) -> float:
        try:
            return math.pow(self.gamma * norm + abs(self.coef0), self.degree)
        except OverflowError:
            return math.inf

    def rounding(self, norm: float) -> float:
        return self.degree * self.largest_value(norm)

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        bases = self.gamma * (x @ vectors.T) + self.coef0
        slopes = self.gamma * self.degree * bases ** (self.degree - 1)
        return np.asarray((factors * slopes) @ vectors)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        products = graph("MatMul", x, graph("Mul", vectors, gammas))
        return graph("Pow", graph("Add", products, self.coef0), float(self.degree))
