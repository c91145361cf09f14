"""k(x, z) = exp(−γ Σ (xⱼ − zⱼ)² / (xⱼ + zⱼ)), where 0/0 is 0"""

import math

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.decaying import Decaying
from maxmargin.kernels.gamma import distance_from_centre, reciprocal
from maxmargin.kernels.gradients import TINY, sum_by_column

# Two rows are 1 (rare counts) to 2 (large ones) times as far from each other as from their centre.
BETWEEN_ROWS = 1.4
MAX_NORM = 1e150  # the vector code multiplies two values


class ChiSquared(Decaying):
    name = "chi2"
    title = "χ²"
    default_scale = "none"
    takes_negatives = False

    def scale_gamma(self, x: Matrix, weights: Floats) -> float:
        def term(value: Floats, mean: Floats) -> Floats:
            return (value - mean) ** 2 / np.maximum(value + mean, TINY)

        return reciprocal(BETWEEN_ROWS * distance_from_centre(x, weights, term))

    def largest_value(self, norm: float) -> float:
        return 1.0 if norm < MAX_NORM else math.inf

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        def slope(value: Floats, other: Floats) -> Floats:
            share = (value - other) / np.maximum(value + other, TINY)
            return np.asarray(share * (2 - share))

        return -self.gamma * sum_by_column(x, vectors, factors * values, slope)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        def term(*pair: str) -> str:
            gap = graph("Sub", *pair)
            return graph("Div", graph("Mul", gap, gap), graph("Max", graph("Add", *pair), TINY))

        return graph("Exp", graph("Mul", graph.sum_over_features(x, vectors, term), -gammas))
