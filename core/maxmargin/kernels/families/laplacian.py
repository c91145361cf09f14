"""k(x, z) = exp(−γ‖x − z‖₁)"""

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.decaying import Decaying
from maxmargin.kernels.gamma import distance_from_centre, reciprocal

# Two rows are 1 (binary) to 1.4 (normal) times as far from each other as from their centre.
BETWEEN_ROWS = 1.2


class Laplacian(Decaying):
    name = "laplacian"
    title = "Laplacian"
    of_distance = True

    def scale_gamma(self, x: Matrix, weights: Floats) -> float:
        distance = distance_from_centre(x, weights, lambda value, mean: abs(value - mean))
        return reciprocal(BETWEEN_ROWS * distance)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        distances = graph.sum_over_features(
            x, vectors, lambda *pair: graph("Abs", graph("Sub", *pair))
        )
        return graph("Exp", graph("Mul", distances, -gammas))
