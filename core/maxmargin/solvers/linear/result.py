"""What every linear solver returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.solvers.certificate import Optimality
from maxmargin.solvers.linear.design import Design


@dataclass(frozen=True)
class LinearFit:
    """Functions f = weights · x + intercept, of the rows as they were before centring."""

    weights: Floats  # functions by features
    intercepts: Floats
    values: Floats  # the design's rows by functions
    optimality: Optimality
    coefficients: Floats | None = None  # as `values`: each row's share in the weights, if known

    @classmethod
    def of(
        cls,
        design: Design,
        vectors: Floats,
        biases: Floats,
        products: Floats,
        optimality: Optimality,
        coefficients: Floats | None = None,
    ) -> Self:
        weights, intercepts = uncentred(design, vectors, biases)
        return cls(weights, intercepts, products + biases, optimality, coefficients)


def uncentred(design: Design, vectors: Floats, biases: Floats) -> tuple[Floats, Floats]:
    """The weights and intercepts for the rows as they were before centring."""
    weights = design.weights(vectors)
    return weights, biases - (weights * design.centre).sum(axis=1) + 0.0  # never -0.0


def squared_norm(design: Design, vectors: Floats) -> float:
    return float(np.square(design.weights(vectors)).sum())
