"""Sets aside variables that have settled at a bound, and brings them back cheaply."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.problem import Variables

MIN_SHARE = 0.15  # to set aside at once, which also bounds the memory of all the steps

# This is the signature of `KernelSource.add`.
AddTerms = Callable[[Indices, Floats, Indices, Floats], None]


class ShrinkStep(NamedTuple):
    is_kept: NDArray[np.bool_]
    removed: Indices
    kept: Indices
    kept_beta: Floats  # at the time: its later change is all that the removed gradients miss


class ActiveSet:
    """`history` is that of another set on the same variables, as `to_state` gave it."""

    def __init__(self, whole: Variables, history: Iterable[Any] = ()) -> None:
        self.whole = whole
        self._positions: Indices = np.arange(len(whole))
        self._history: list[ShrinkStep] = []
        for is_kept, kept_beta in history:
            self._set_aside(is_kept, kept_beta)
        self.variables = whole.take(self._positions) if self.depth else whole

    def to_state(self) -> list[Any]:
        """The history. This also brings `whole` up to date, but for the gradients set aside."""
        self._write_back()
        return [(step.is_kept, step.kept_beta) for step in self._history]

    @property
    def depth(self) -> int:
        """How many times variables were set aside."""
        return len(self._history)

    def shrink(self) -> bool:
        """Drop the variables that are in no violating pair, if they are many. Says if it did."""
        active = self.variables
        is_kept = Gradients(active).in_violating_pairs()
        if not 2 <= np.count_nonzero(is_kept) <= (1 - MIN_SHARE) * len(active):
            return False
        self.keep(is_kept)
        return True

    def keep(self, is_kept: NDArray[np.bool_]) -> None:
        self._write_back()
        self.variables = self.variables.take(np.flatnonzero(is_kept))
        self._set_aside(is_kept, self.variables.beta.copy())

    def _set_aside(self, is_kept: NDArray[np.bool_], kept_beta: Floats) -> None:
        removed, self._positions = self._positions[~is_kept], self._positions[is_kept]
        self._history.append(ShrinkStep(is_kept, removed, self._positions, kept_beta))

    def restore(self, add: AddTerms, offer_state: Callable[[], None], depth: int = 0) -> None:
        """Bring back the variables that were active at this depth, with gradients up to date."""
        self._write_back()
        whole = self.whole
        for _, removed, kept, kept_beta in self._history[depth:]:
            steps = whole.beta[kept] - kept_beta
            moved = np.flatnonzero(steps)
            gradient = whole.gradient[removed]
            add(whole.rows[kept[moved]], steps[moved], whole.rows[removed], gradient)
            whole.gradient[removed], kept_beta[:] = gradient, whole.beta[kept]
            offer_state()
        del self._history[depth:]
        self._positions = self._history[-1].kept if depth else np.arange(len(whole))
        self.variables = whole.take(self._positions) if depth else whole

    def were_kept(self, depth: int) -> NDArray[np.bool_]:
        """Which of the variables that were active at this depth stayed so."""
        return self._history[depth].is_kept

    def _write_back(self) -> None:
        if self.depth:
            self.whole.beta[self._positions] = self.variables.beta
            self.whole.gradient[self._positions] = self.variables.gradient
