"""k(x, z) = exp(−γ‖x − z‖²)"""

from maxmargin.data.matrices import Floats
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.decaying import Decaying


class Rbf(Decaying):
    name = libsvm_name = "rbf"
    title = "RBF"
    of_distance = True

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        return graph("Exp", graph("Mul", squared_distances(graph, x, vectors), -gammas))


def squared_distances(graph: Graph, x: str, vectors: str) -> str:
    row_norms = graph("ReduceSumSquare", x, axes=[1])
    norms = graph("Add", row_norms, graph("ReduceSumSquare", vectors, axes=[0]))
    twice_products = graph("MatMul", x, graph("Add", vectors, vectors))
    return graph("Max", graph("Sub", norms, twice_products), 0.0)
