"""k(x, z) = x·z / (‖x‖ ‖z‖), and 0 for a row of zeros"""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph, Kernel
from maxmargin.kernels.gradients import squared_norms


class Cosine(Kernel):
    name = "cosine"
    title = "Cosine"
    default_scale = "none"
    positive_definite = True
    min_float32_norm = 1e-24

    def largest_value(self, norm: float) -> float:
        return 1.0 if norm else 0.0

    def rounding(self, norm: float) -> float:
        return 2.0

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        lengths, others = (np.sqrt(squared_norms(rows)) for rows in (x, vectors))
        lengths, others = (np.where(some > 0, some, np.inf) for some in (lengths[:, None], others))
        along = (factors * values).sum(axis=1, keepdims=True) * x / lengths
        return np.asarray(((factors / others) @ vectors - along) / lengths)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        def unit(matrix: str, axis: int) -> str:
            lengths = graph("Sqrt", graph("ReduceSumSquare", matrix, axes=[axis]))
            return graph("Div", matrix, graph("Max", lengths, 1e-300))

        return graph("MatMul", unit(x, 1), unit(vectors, 0))
