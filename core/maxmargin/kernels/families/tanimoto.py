"""k(x, z) = x·z / (‖x‖² + ‖z‖² − x·z), and 1 for two rows of zeros"""

from maxmargin.data.matrices import Floats
from maxmargin.kernels.families.base import Graph, Kernel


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

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        products = graph("MatMul", x, vectors)
        norms = graph("ReduceSumSquare", x, axes=[1]), graph("ReduceSumSquare", vectors, axes=[0])
        either = graph("Sub", graph("Add", *norms), products)
        return graph("Where", graph("Greater", either, 0.0), graph("Div", products, either), 1.0)
