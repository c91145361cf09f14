"""The state that `primal_steps` advances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.solvers.linear.design import Design


@dataclass
class Iterates:
    vectors: Floats
    biases: Floats
    lags: Floats  # minus the weighted sum of the vectors so far
    bias_sums: Floats
    mass: float = 0.0  # the sum of those weights
    visits: float = 0.0
    violations: float = 0.0  # visits that found a row on or inside the margin

    @classmethod
    def zeros(cls, design: Design, count: int) -> Self:
        return cls(design.zeros(count), np.zeros(count), design.zeros(count), np.zeros(count))

    def average(self) -> tuple[Floats, Floats]:
        """The weighted averages of the vectors and of the biases."""
        mass = self.mass or 1.0
        return self.lags / -mass, self.bias_sums / mass
