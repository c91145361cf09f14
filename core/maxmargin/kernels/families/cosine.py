"""k(x, z) = x·z / (‖x‖ ‖z‖), and 0 for a row of zeros"""

from maxmargin.data.matrices import Floats
from maxmargin.kernels.families.base import Graph, Kernel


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

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        def unit(matrix: str, axis: int) -> str:
            lengths = graph("Sqrt", graph("ReduceSumSquare", matrix, axes=[axis]))
            return graph("Div", matrix, graph("Max", lengths, 1e-300))

        return graph("MatMul", unit(x, 1), unit(vectors, 0))
