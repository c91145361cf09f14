"""k(x, z) = exp(−γ‖x − z‖₂)"""

import math

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.decaying import Decaying
from maxmargin.kernels.families.rbf import squared_distances
from maxmargin.kernels.gamma import distance_from_centre, reciprocal
from maxmargin.kernels.gradients import TINY, sum_of_differences

MIN_EXPONENT = 1e-5  # nearer than this, two rows are the same but for rounding


class Exponential(Decaying):
    name = "exponential"
    title = "Exponential"
    of_distance = True

    def scale_gamma(self, x: Matrix, weights: Floats) -> float:
        squared = distance_from_centre(x, weights, lambda value, mean: (value - mean) ** 2)
        return reciprocal(math.sqrt(2 * squared))  # the root mean square distance between rows

    def exponent(self, norm: float) -> float:
        return self.gamma * self.gamma * norm

    def rounding(self, norm: float) -> float:
        """Near a distance of 0 the root halves the digits: in float32, it costs a factor of 1e4."""
        return 1 + 1e4 * self.gamma * math.sqrt(norm)

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        exponents = -np.log(np.maximum(values, TINY))  # γ times the distances
        slopes = values / np.where(exponents > MIN_EXPONENT, exponents, np.inf)
        return -(self.gamma**2) * sum_of_differences(x, vectors, factors * slopes)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        distances = graph("Sqrt", squared_distances(graph, x, vectors))
        return graph("Exp", graph("Mul", distances, -gammas))
