"""k(x, z) = Σ min(xⱼ, zⱼ)"""

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.families.base import Graph, Kernel
from maxmargin.kernels.gradients import sum_by_column


class Intersection(Kernel):
    name = "intersection"
    title = "Intersection"
    default_scale = "none"
    takes_negatives = False
    positive_definite = True
    min_float32_norm = 1e-24

    def typical_value(self, x: Matrix, numbers: Indices) -> float:
        return float(x.sum()) / len(numbers)

    def largest_value(self, norm: float) -> float:
        return norm

    def rounding(self, norm: float) -> float:
        return norm

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        return sum_by_column(x, vectors, factors, lambda a, b: (a < b).astype(np.float64))

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        return graph.sum_over_features(x, vectors, lambda *pair: graph("Min", *pair))
