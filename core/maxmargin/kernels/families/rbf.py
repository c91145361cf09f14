"""k(x, z) = exp(−γ‖x − z‖²)"""

from maxmargin.data.matrices import Floats
from maxmargin.kernels.families.base import Graph, Kernel


class Rbf(Kernel):
    name = libsvm_name = "rbf"
    title = "RBF"
    parameters = ("gamma",)
    of_distance = separates_distinct_rows = positive_definite = True

    def largest_value(self, norm: float) -> float:
        return 1.0

    def exponent(self, norm: float) -> float:
        return self.gamma * norm

    def rounding(self, norm: float) -> float:
        return 1 + 2 * self.gamma * norm

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        return graph("Exp", graph("Mul", squared_distances(graph, x, vectors), -gammas))


def squared_distances(graph: Graph, x: str, vectors: str) -> str:
    row_norms = graph("ReduceSumSquare", x, axes=[1])
    norms = graph("Add", row_norms, graph("ReduceSumSquare", vectors, axes=[0]))
    twice_products = graph("MatMul", x, graph("Add", vectors, vectors))
    return graph("Max", graph("Sub", norms, twice_products), 0.0)
