"""k(x, z) = x·z / (‖x‖² + ‖z‖² − x·z), and 1 for two rows of zeros"""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph, Kernel
from maxmargin.kernels.gradients import squared_norms


class Tanimoto(Kernel):
    name = "tanimoto"
    title = "Tanimoto"
    default_scale = "none"
    positive_definite = True
    min_float32_norm = 1e-24

    def largest_value(self, norm: float) -> float:
        return 1.0

    def rounding(self, norm: float) -> float:
        return 4.0

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        norms = squared_norms(x)[:, None] + squared_norms(vectors)
        factors = factors * (1 + values) / np.where(norms > 0, norms, np.inf)
        along = 2 * (factors * values).sum(axis=1, keepdims=True) * x
        return np.asarray((factors * (1 + values)) @ vectors - along)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        products = graph("MatMul", x, vectors)
        norms = graph("ReduceSumSquare", x, axes=[1]), graph("ReduceSumSquare", vectors, axes=[0])
        either = graph("Sub", graph("Add", *norms), products)
        return graph("Where", graph("Greater", either, 0.0), graph("Div", products, either), 1.0)
