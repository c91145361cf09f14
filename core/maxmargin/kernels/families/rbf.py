"""k(x, z) = exp(−γ‖x − z‖²)"""

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.decaying import Decaying
from maxmargin.kernels.gradients import sum_of_differences


class Rbf(Decaying):
    name = libsvm_name = "rbf"
    title = "RBF"
    of_distance = True

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        return -2 * self.gamma * sum_of_differences(x, vectors, factors * values)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        return graph("Exp", graph("Mul", squared_distances(graph, x, vectors), -gammas))


def squared_distances(graph: Graph, x: str, vectors: str) -> str:
    row_norms = graph("ReduceSumSquare", x, axes=[1])
    norms = graph("Add", row_norms, graph("ReduceSumSquare", vectors, axes=[0]))
    twice_products = graph("MatMul", x, graph("Add", vectors, vectors))
    return graph("Max", graph("Sub", norms, twice_products), 0.0)
