"""The dual problem that every kernel formulation reduces to.

    minimise    ½ Σᵢ Σⱼ βᵢ βⱼ k(rowᵢ, rowⱼ) + ½ Σᵢ ridgeᵢ βᵢ² + Σᵢ linearᵢ βᵢ
    subject to  lowerᵢ ≤ βᵢ ≤ upperᵢ,  and Σᵢ βᵢ fixed

β is signed (αᵢyᵢ for a classifier), so labels appear only in the bounds and the linear term. Two
variables may share a row, as in regression. With a `boundary`, the variables before it and those
from it on each keep their own sum, as the ν formulations need. Only the squared hinge has ridges,
and then no two variables share a row.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.dual.extremes import Gradients


@dataclass(frozen=True)
class DualProblem:
    rows: Indices
    linear: Floats
    lower: Floats
    upper: Floats
    boundary: int | None = None
    ridges: Floats | None = None

    def at(self, beta: Floats, gradient: Floats) -> "Variables":
        rows, boundary = self.rows.astype(np.int32), self.boundary or len(self.rows)
        return Variables(rows, self.lower, self.upper, boundary, beta, gradient)


@dataclass
class Variables:
    """A feasible point of a problem, or of the part of it that shrinking has left."""

    rows: NDArray[np.int32]
    lower: Floats
    upper: Floats
    boundary: int
    beta: Floats
    gradient: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Indices) -> "Variables":
        """A copy of the variables at these ascending positions."""
        boundary = int(np.searchsorted(index, self.boundary))
        rows, lower, upper = self.rows[index], self.lower[index], self.upper[index]
        return Variables(rows, lower, upper, boundary, self.beta[index], self.gradient[index])

    def within(self, beta: Floats, reach: Floats | float) -> "Variables":
        """A copy for another solver to fill in: it has the sums of this β, and bounds no farther
        from 0 than the reach, unless those sums need more."""
        reach = np.maximum(reach, max(2 * abs(beta[group].mean()) for group in self.groups))
        lower, upper = np.maximum(self.lower, -reach), np.minimum(self.upper, reach)
        return Variables(self.rows, lower, upper, self.boundary, beta.copy(), self.gradient.copy())

    def adopt(self, other: "Variables") -> None:
        """Move to another point of the same problem."""
        self.beta[:], self.gradient[:] = other.beta, other.gradient

    @property
    def groups(self) -> list[slice]:
        edges = ((0, self.boundary), (self.boundary, len(self)))
        return [slice(start, end) for start, end in edges if start < end]

    def objective(self, linear: Floats) -> float:
        quadratic, along_linear, _ = Gradients(self).sums(linear)
        return quadratic / 2 + along_linear

    def sides(self) -> tuple[Floats, Floats]:
        """The gradient where β may rise (else +∞), and where it may fall (else −∞).

        The point is optimal when, within each group, no falling value exceeds a rising one.
        """
        return (
            np.where(self.beta < self.upper, self.gradient, np.inf),
            np.where(self.beta > self.lower, self.gradient, -np.inf),
        )

    def violation(self) -> float:
        """The gap of the maximal violating pair."""
        return Gradients(self).violation()

    def levels(self) -> list[float]:
        """Each group's multiplier: the gradient that its free variables share at the optimum."""
        gradients = Gradients(self)
        return [gradients.level(int(group.start == self.boundary)) for group in self.groups]
