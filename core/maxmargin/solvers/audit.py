"""Checks a solver's running gradient against float64 before anything is claimed from it.

The gradient is a sum of thousands of updates, mostly from float32 kernel values. Recomputing all
of it can cost more than the fit. So a sample measures the drift, and then every variable that
could, within that drift, belong to the maximal violating pair is recomputed. The violation that
follows is float64's; the other gradients keep a drift well below the tolerance.
"""

import numpy as np
from numpy.typing import NDArray

from maxmargin.kernels.sources import KernelSource
from maxmargin.matrices import Floats, Indices
from maxmargin.solvers.dual import Variables

SAMPLE = 16  # from the support vectors, and again from all variables
SAFETY = 2  # times the largest drift seen so far
SMALL_COST = 4e6  # multiply-adds, below which sampling is not worth its overhead


class Audit:
    def __init__(self, linear: Floats, exact: KernelSource, value_cost: float) -> None:
        self._linear = linear
        self._exact = exact
        self._value_cost = value_cost
        # Gradients that an earlier audit corrected have drifted only since then.
        self._corrected = np.zeros(len(linear), dtype=bool)

    def correct(self, variables: Variables, tol: float) -> bool:
        """Correct the gradient where it matters. Says whether its drift was harmless."""
        support = np.flatnonzero(variables.beta)
        everything = np.arange(len(variables))
        if len(variables) * len(support) * self._value_cost < SMALL_COST:
            return bool(self.recompute(variables, everything).max() <= tol / 2)

        kinds = (self._corrected.copy(), ~self._corrected)
        drift = np.zeros(len(variables))
        exact = np.zeros(len(variables), dtype=bool)
        pools = [np.flatnonzero(kind) for kind in kinds] + [
            support[kind[support]] for kind in kinds
        ]
        index = np.unique(np.concatenate([_spaced(pool) for pool in pools]))
        while len(index):
            change = self.recompute(variables, index)
            exact[index] = True
            if change.max() > tol / 2:
                self.recompute(variables, np.flatnonzero(~exact))
                return False
            for kind in kinds:
                drift[kind] = np.maximum(drift[kind], change[kind[index]].max(initial=0))
            index = np.flatnonzero(_near_an_extreme(variables, SAFETY * drift) & ~exact)
        return True

    def recompute(self, variables: Variables, index: Indices) -> Floats:
        """Replace these gradients by exact ones. Returns how much each changed."""
        support = np.flatnonzero(variables.beta)
        exact = self._linear[index]
        rows = variables.rows
        self._exact.add(rows[support], variables.beta[support], rows[index], exact)
        change: Floats = np.abs(exact - variables.gradient[index])
        variables.gradient[index] = exact
        self._corrected[index] = True
        return change


def _near_an_extreme(variables: Variables, reach: Floats) -> NDArray[np.bool_]:
    rising, falling = variables.sides()
    near = np.empty(len(variables), dtype=bool)
    for group in variables.groups:
        lowest, highest = rising[group].min(), falling[group].max()
        near[group] = (rising[group] - reach[group] <= lowest) | (
            falling[group] + reach[group] >= highest
        )
    return near


def _spaced(index: Indices) -> Indices:
    return index[:: 1 + len(index) // SAMPLE]
