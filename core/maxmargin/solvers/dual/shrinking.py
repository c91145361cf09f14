"""Sets aside variables that have settled at a bound, and brings them back cheaply."""

from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.problem import Variables

MIN_SHARE = 0.15  # to set aside at once, which also bounds the memory of all departures


class Departure(NamedTuple):
    left: Indices
    stayed: Indices
    beta_then: Floats  # of those that stayed: their later change is all that the others miss


class ActiveSet:
    def __init__(self, whole: Variables) -> None:
        self.whole = whole
        self.variables = whole
        self._positions: Indices = np.arange(len(whole))
        self._departures: list[Departure] = []

    @property
    def is_whole(self) -> bool:
        return not self._departures

    def shrink(self) -> bool:
        """Drop the variables that are in no violating pair, if they are many. Says if it did."""
        active = self.variables
        stays = Gradients(active).in_violating_pairs()
        if not 2 <= np.count_nonzero(stays) <= (1 - MIN_SHARE) * len(active):
            return False
        self._write_back()
        self.variables = active.take(np.flatnonzero(stays))
        left, self._positions = self._positions[~stays], self._positions[stays]
        self._departures.append(Departure(left, self._positions, self.variables.beta.copy()))
        return True

    def restore(self, source: KernelSource) -> None:
        """Make every variable active again, with its gradient up to date."""
        self._write_back()
        whole = self.whole
        for left, stayed, beta_then in self._departures:
            steps = whole.beta[stayed] - beta_then
            moved = np.flatnonzero(steps)
            gradient = whole.gradient[left]
            source.add(whole.rows[stayed[moved]], steps[moved], whole.rows[left], gradient)
            whole.gradient[left] = gradient
        self.variables = whole
        self._positions = np.arange(len(whole))
        self._departures = []

    def _write_back(self) -> None:
        if not self.is_whole:
            self.whole.beta[self._positions] = self.variables.beta
            self.whole.gradient[self._positions] = self.variables.gradient
