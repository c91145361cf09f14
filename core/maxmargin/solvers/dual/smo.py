"""Sequential minimal optimisation in blocks, for the problem stated in `problem.py`.

`smo_rounds.pyx` takes the steps, and `outer_loop.py` decides when to stop. This file decides the
precision, when to shrink, and when to begin with samples (`samples.py`).
"""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.journal import State
from maxmargin.kernels.space import MAX_FLOAT32_VALUE
from maxmargin.runtime.chunks import chunks
from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.outer_loop import PairSolver
from maxmargin.solvers.dual.progress import RunProgress
from maxmargin.solvers.dual.samples import (
    REDUCTION,
    SMALLEST,
    TRIAL_DEPTH,
    guessed_beta,
    is_mostly_bounded,
    take_samples,
)
from maxmargin.solvers.dual.shrinking import ActiveSet
from maxmargin.solvers.dual.smo_rounds import Rounds

MAX_WORKING_SET = 1024
ROUNDS_BETWEEN_CHECKS = 8
SHRINK_FROM_VARIABLES = 1500
# A float32 solution stops a little inside the tolerance, so that its audit seldom reopens it.
FLOAT32_TARGET = 0.95
REPORTED_TERMS = 8192
SLOW_RATE = 1e10  # multiply-adds a second


class Smo(PairSolver):
    spare_steps = 1000

    def _prepare(self) -> None:
        largest_step, ridges = Gradients(self.variables).widest_range(), self._problem.ridges
        if ridges is not None:  # they limit the steps, which come nowhere near the bounds
            largest_step = 0.5 / ridges.min() if ridges.max() < MAX_FLOAT32_VALUE else np.inf
        self._set_precision(in_double=self._space.needs_double(largest_step, self._context.tol))
        self._active = ActiveSet(self.variables)
        self._n_samples: int | None = None  # the leading steps of its history, once decided

    def tighten(self, tol: float) -> None:
        """Aim for a lower tolerance in the next `solve`."""
        self._context = replace(self._context, tol=tol)
        if not self._in_double:
            self._prepare()

    def _state(self, **more: Any) -> State:
        more |= {"shrunk": self._active.to_state(), "n_samples": self._n_samples}
        return super()._state(in_double=self._in_double, **more)

    def _resume(self, saved: State) -> None:
        super()._resume(saved)
        self._active = ActiveSet(self.variables, saved["shrunk"])
        self._n_samples = saved.get("n_samples")
        if saved["in_double"] != self._in_double:
            self._set_precision(in_double=True)

    def _offer_state(self) -> None:
        self._context.entry.offer(self._state)

    def _set_precision(self, *, in_double: bool) -> None:
        super()._set_precision(in_double=in_double)
        count = len(self.variables)
        self._rounds = Rounds(self._source, min(MAX_WORKING_SET, count), count)

    def _take_steps(self, max_steps: int) -> bool:
        last_step = self.iterations + max_steps
        if self._n_samples is None:
            self._n_samples = take_samples(self._active) if self._suits_samples() else 0
            self._progress.end = 4.0**-self._n_samples
        while self._n_samples:
            self._solve_sample(self._n_samples, last_step)
        tol = self._context.tol * (1 if self._in_double else FLOAT32_TARGET)
        return self._converge(tol, last_step, depth=0)

    def _suits_samples(self) -> bool:
        """Samples gain nothing where stored values make it cheap to move a variable again."""
        if self._problem.ridges is not None:  # nor where no variable ends at its far bound
            return False
        is_stored = not self._source.gains_from_shrinking or self._space.kernel.is_linear
        cost = len(self.variables) * 2 * SMALLEST * self._space.value_cost  # of leaving the first
        return not is_stored and cost < SLOW_RATE * self._context.seconds_left / 10

    def _solve_sample(self, depth: int, last_step: int) -> None:
        """Solve a sample, and go on to the next, or to all rows if samples do not pay in time."""
        context, active, count = self._context, self._active, len(self.variables)
        began, share = time.monotonic(), 4.0**-depth  # of all the work, once it is solved
        self._converge(max(REDUCTION * np.ptp(self._problem.linear), context.tol), last_step, depth)
        is_bounded = is_mostly_bounded(active.variables)
        # The next sample, and then the gradients of all the rest, in units of this one's solving.
        needed = (time.monotonic() - began) * (12 + 4 * count / len(active.variables))
        has_room = self.iterations < last_step and needed < context.seconds_left
        self._n_samples = depth - 1 if has_room and (is_bounded or depth > TRIAL_DEPTH) else 0
        is_new = ~active.were_kept(depth - 1)
        if self._n_samples < depth - 1 or not (has_room and is_bounded):
            self._progress = RunProgress(share, 4.0**-self._n_samples, is_from_zero=True)
            active.restore(self._source.add, self._offer_state, self._n_samples)
        else:
            add = partial(self._add_reporting, (share, 1.5 * share))
            active.restore(add, self._offer_state, self._n_samples)
            variables = active.variables
            beta = guessed_beta(variables, is_new)
            moved = np.flatnonzero(steps := beta - variables.beta)
            terms = (variables.rows[moved], steps[moved], variables.rows, variables.gradient)
            self._add_reporting((1.5 * share, 2.7 * share), *terms)
            variables.beta[:], self._progress = beta, RunProgress(2.7 * share, 4 * share)
        self._rounds.working_set.clear()

    def _add_reporting(
        self,
        span: tuple[float, float],
        rows: Indices,
        steps: Floats,
        targets: Indices,
        sums: Floats,
    ) -> None:
        for part in chunks(len(rows), REPORTED_TERMS):
            self._source.add(rows[part], steps[part], targets, sums)
            fraction = span[0] + (span[1] - span[0]) * part.stop / len(rows)
            self._context.report(fraction, self.iterations, None)

    def _converge(self, tol: float, last_step: int, depth: int) -> bool:
        """Solve for the variables that were active at this depth. Says if it got stuck."""
        context, active = self._context, self._active
        may_shrink = len(self.variables) >= SHRINK_FROM_VARIABLES
        # Shrinking guesses. One early look at all variables catches most wrong guesses cheaply.
        unshrink_at = 10 * tol
        while True:
            is_whole = active.depth == depth
            steps, gap, stuck = self._rounds.run(
                active.variables,
                tol if is_whole else max(tol, unshrink_at),
                ROUNDS_BETWEEN_CHECKS,
                last_step - self.iterations,
                context.seconds_left,
            )
            self.iterations += steps
            self._report(gap, active.variables)
            self._offer_state()
            finished = stuck or self.iterations >= last_step or context.seconds_left <= 0
            if is_whole and (finished or gap <= tol):
                return stuck
            if not is_whole and (finished or gap <= max(tol, unshrink_at)):
                active.restore(self._source.add, self._offer_state, depth)
                self._rounds.working_set.clear()
                unshrink_at = 0
                if finished or active.variables.violation() <= tol:
                    return stuck
            if may_shrink and self._source.gains_from_shrinking and active.shrink():
                self._rounds.working_set.clear()
