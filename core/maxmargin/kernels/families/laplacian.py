"""k(x, z) = exp(−γ‖x − z‖₁)"""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, to_dense
from maxmargin.kernels.families.base import Graph
from maxmargin.kernels.families.decaying import Decaying
from maxmargin.kernels.gamma import distance_from_centre, reciprocal
from maxmargin.kernels.gradients import TINY, sum_of_differences
from maxmargin.kernels.sign_sums import sum_of_signs

# Two rows are 1 (binary) to 1.4 (normal) times as far from each other as from their centre.
BETWEEN_ROWS = 1.2


class Laplacian(Decaying):
    name = "laplacian"
    title = "Laplacian"
    of_distance = True

    def scale_gamma(self, x: Matrix, weights: Floats) -> float:
        distance = distance_from_centre(x, weights, lambda value, mean: abs(value - mean))
        return reciprocal(BETWEEN_ROWS * distance)

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        # In a column of two values, as a category's are, a difference is its sign times the gap.
        both, factors = np.vstack([x, to_dense(vectors)]), factors * values
        low, high = both.min(axis=0), both.max(axis=0)
        sums = sum_of_differences(x, vectors, factors) / np.maximum(high - low, TINY) * (high > low)
        others = np.flatnonzero(((both > low) & (both < high)).any(axis=0))
        rows = np.ascontiguousarray(both[:, others], dtype=np.float64)
        sums[:, others] = sum_of_signs(rows[: len(x)], rows[len(x) :], factors)
        return np.asarray(-self.gamma * sums)

    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        distances = graph.sum_over_features(
            x, vectors, lambda *pair: graph("Abs", graph("Sub", *pair))
        )
        return graph("Exp", graph("Mul", distances, -gammas))
