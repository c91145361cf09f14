"""A relevance vector machine's candidate bases, and the machine that a choice among them is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.rvm.kernel_basis import KernelBasis
from maxmargin.solvers.rvm.relevance import Relevance


@dataclass(frozen=True)
class Candidates:
    """Equal rows are merged, so that copies and weights pose the very same problem."""

    rows: Indices  # the first of each group of equal rows
    groups: Indices  # each row's group
    row_weights: Floats
    space: KernelSpace
    basis: KernelBasis

    def group_means(self, values: Any) -> Floats:
        means: Floats = np.bincount(self.groups, self.row_weights * values) / self.basis.weights
        return means

    def machine(
        self, found: Relevance, pair: ClassPair | None = None, mean: float = 0, spread: float = 1
    ) -> Machine:
        """The machine over plain kernel values, for targets that had this mean and spread."""
        order = np.argsort(found.bases)
        bases, posterior = found.bases[order], found.posterior
        units = spread / self.basis.scales[bases]
        coefficients = posterior.means[order] * units
        level = mean + spread * posterior.intercept
        return Machine(
            pair=pair,
            intercept=float(level - coefficients @ self.basis.means[bases]),
            optimality=found.optimality,
            rows=self.rows[bases],
            coefficients=coefficients,
            alphas=found.precisions[order] / np.maximum(units, 1e-140) ** 2,
        )
