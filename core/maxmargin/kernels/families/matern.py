"""k(x, z) = (1 + r) exp(−r), with r = γ‖x − z‖₂: Matérn's kernel of smoothness 3/2."""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, to_dense
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.exponential import Exponential
from maxmargin.kernels.families.rbf import squared_distances
from maxmargin.kernels.gradients import sum_of_differences

TYPICAL_RADIUS = 2.0  # at which it has fallen about as far as the other kernels at 1


class Matern(Exponential):
    name = "matern"
    title = "Matérn"

    def scale_gamma(self, x: Matrix, weights: Floats) -> float:
        return TYPICAL_RADIUS * super().scale_gamma(x, weights)

    def rounding(self, norm: float) -> float:
        """It is smooth at a distance of 0, so the root costs no digits."""
        return 1 + 2 * self.exponent(norm)

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        dense = to_dense(vectors)
        near, far = x - dense[0], dense - dense[0]
        squares = (
            np.square(near).sum(axis=1)[:, None] + np.square(far).sum(axis=1) - 2 * near @ far.T
        )
        slopes = values / (1 + self.gamma * np.sqrt(np.maximum(squares, 0)))
        return -(self.gamma**2) * sum_of_differences(x, vectors, factors * slopes)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        radii = graph("Mul", graph("Sqrt", squared_distances(graph, x, vectors)), gammas)
        return graph("Mul", graph("Add", radii, 1.0), graph("Exp", graph("Neg", radii)))
