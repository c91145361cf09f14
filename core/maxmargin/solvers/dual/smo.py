"""Sequential minimal optimisation in blocks, for the problem stated in `problem.py`.

`smo_rounds.pyx` takes the steps, and `outer_loop.py` decides when to stop. This file decides the
precision, and when to shrink.
"""

from dataclasses import replace
from typing import Any

from maxmargin.journal import State
from maxmargin.kernels.device.source import DeviceSource
from maxmargin.solvers.dual.device_rounds import DeviceRounds
from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.outer_loop import PairSolver
from maxmargin.solvers.dual.shrinking import ActiveSet
from maxmargin.solvers.dual.smo_rounds import Rounds

MAX_WORKING_SET = 1024
ROUNDS_BETWEEN_CHECKS = 8
MAX_DEVICE_WORKING_SET = 1024
DEVICE_ROUNDS_BETWEEN_CHECKS = 64  # more, since a check takes the whole gradient across
SHRINK_FROM_VARIABLES = 1500
# A float32 solution stops a little inside the tolerance, so that its audit seldom reopens it.
FLOAT32_TARGET = 0.95


class Smo(PairSolver):
    spare_steps = 1000

    def _prepare(self) -> None:
        largest_step = Gradients(self.variables).widest_range()
        self._set_precision(in_double=self._space.needs_double(largest_step, self._context.tol))
        self._active = ActiveSet(self.variables)

    def tighten(self, tol: float) -> None:
        """Aim for a lower tolerance in the next `solve`."""
        self._context = replace(self._context, tol=tol)
        if not self._in_double:
            self._prepare()

    def _state(self, **more: Any) -> State:
        return super()._state(shrunk=self._active.to_state(), in_double=self._in_double, **more)

    def _resume(self, saved: State) -> None:
        super()._resume(saved)
        self._active = ActiveSet(self.variables, saved["shrunk"])
        if saved["in_double"] != self._in_double:
            self._set_precision(in_double=True)

    def _offer_state(self) -> None:
        self._context.entry.offer(self._state)

    def _set_precision(self, *, in_double: bool) -> None:
        super()._set_precision(in_double=in_double)
        count = len(self.variables)
        kind, capacity, self._n_rounds = (
            (DeviceRounds, MAX_DEVICE_WORKING_SET, DEVICE_ROUNDS_BETWEEN_CHECKS)
            if isinstance(self._source, DeviceSource)
            else (Rounds, MAX_WORKING_SET, ROUNDS_BETWEEN_CHECKS)
        )
        self._rounds = kind(self._source, min(capacity, count), count)

    def _take_steps(self, max_steps: int) -> bool:
        context, active = self._context, self._active
        tol = context.tol * (1 if self._in_double else FLOAT32_TARGET)
        may_shrink = len(self.variables) >= SHRINK_FROM_VARIABLES
        # Shrinking guesses. One early look at all variables catches most wrong guesses cheaply.
        unshrink_at = 10 * tol
        while True:
            steps, gap, stuck = self._rounds.run(
                active.variables,
                tol if active.is_whole else max(tol, unshrink_at),
                self._n_rounds,
                max_steps,
                context.seconds_left,
            )
            self.iterations += steps
            max_steps -= steps
            self._report(gap)
            self._offer_state()
            finished = stuck or max_steps <= 0 or context.seconds_left <= 0
            if active.is_whole and (finished or gap <= tol):
                return stuck
            if not active.is_whole and (finished or gap <= max(tol, unshrink_at)):
                active.restore(self._source, self._offer_state)
                self._rounds.working_set.clear()
                unshrink_at = 0
                if finished or self.variables.violation() <= tol:
                    return stuck
            if may_shrink and self._source.gains_from_shrinking and active.shrink():
                self._rounds.working_set.clear()
