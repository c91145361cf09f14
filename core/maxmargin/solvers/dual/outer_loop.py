"""When a solver that updates pairs of variables goes on, falls back (`fallback.py`) or gives up.

An outer iteration takes steps up to a budget, which doubles each time, and then audits the
gradient. A fit moves through the `State`s in their order, and may skip any.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from maxmargin.solvers.context import StopReason
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.fallback import InteriorPointFallback

STEPS_PER_VARIABLE = 20  # in the first budget: enough for a well-conditioned problem
MAX_BUDGET = 1_000_000
MAX_FAILED_AUDITS_IN_FLOAT32 = 2
MAX_FAILED_AUDITS = 8
MAX_IDLE_ITERATIONS = 4


class State(Enum):
    FLOAT32 = auto()  # steps on float32 kernel values, while the audits bear them out
    FLOAT64 = auto()
    REFINING = auto()  # steps from the fallback's solution
    OUT_OF_REACH = auto()  # float64 cannot hold the optimum, so only a last audit is left


class Outcome(NamedTuple):
    """How an outer iteration fell short of the tolerance."""

    violation: float
    ended_early: bool  # within its budget, so more steps would not have helped
    imprecise: bool  # rounding swallowed the steps, or the gradient drifted
    hopeless: bool  # the steps were stuck even in float64, or diverged
    diverged: bool


class PairSolver(DualSolver):
    spare_steps: ClassVar[int]  # in the first budget, on top of those for each variable
    _in_double: bool

    def _set_precision(self, *, in_double: bool) -> None:
        """Take further steps with kernel values of this precision."""
        context, self._in_double = self._context, in_double
        self._source = self._space.source(
            context.pool, self._problem.rows, in_double=in_double, memory_bytes=context.memory_bytes
        )

    @abstractmethod
    def _take_steps(self, max_steps: int) -> bool:
        """Step until all variables meet the tolerance or a limit is hit. Says if it got stuck."""

    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        variables = self.variables
        state = State.FLOAT64 if self._in_double else State.FLOAT32
        budget = first_budget = STEPS_PER_VARIABLE * len(variables) + self.spare_steps
        source = self._source if self._in_double else self._exact  # which stores no values
        fallback = InteriorPointFallback(
            self._problem, variables, self._start, source, self._audit, self._context
        )
        stall, failed_audits = StallDetector(), 0
        while isinstance(outcome := self._iterate(budget), Outcome):
            if callback is not None:
                callback()
            if state is State.OUT_OF_REACH:
                return "stalled"
            to_beat = math.inf if outcome.diverged else self.objective
            needs_help = outcome.hopeless or not outcome.ended_early
            if needs_help and fallback.attempt(self.iterations, to_beat):
                self._set_precision(in_double=True)
                state = State.REFINING if fallback.in_reach else State.OUT_OF_REACH
                budget = first_budget if fallback.in_reach else 0
                if (violation := variables.violation()) < self._noise():
                    stall.observe(self.objective, violation)  # which the steps must now beat
                continue
            failed_audits += outcome.ended_early
            # Slow progress gets the whole budget, but not a violation that only rounding keeps up.
            may_stall = (
                budget >= MAX_BUDGET or state is State.REFINING or outcome.violation < self._noise()
            )
            if state is State.FLOAT32 and (
                outcome.imprecise or failed_audits > MAX_FAILED_AUDITS_IN_FLOAT32
            ):
                self._set_precision(in_double=True)
                state = State.FLOAT64
            elif (
                outcome.hopeless
                or failed_audits > MAX_FAILED_AUDITS
                or (may_stall and stall.observe(self.objective, outcome.violation))
            ):
                fallback.revert(math.inf if outcome.diverged else outcome.violation)
                return self._reason_to_stop() or "stalled"
            budget = min(2 * budget, max(MAX_BUDGET, first_budget))
        return outcome

    def _iterate(self, budget: int) -> Outcome | StopReason:
        context, before = self._context, self.iterations
        if context.max_iter is not None:
            budget = min(budget, context.max_iter - before)
        stuck = self._take_steps(budget)
        drifted = not self._audit.correct(self.variables, context.tol)
        return self._reason_to_stop() or Outcome(
            violation=self.variables.violation(),
            ended_early=self.iterations - before < budget,
            imprecise=stuck or drifted,
            diverged=(diverged := self._has_diverged()),
            hopeless=diverged or (stuck and self._in_double),
        )


class StallDetector:
    """An outer iteration is idle unless it cuts the violation by a tenth or the objective by 1%."""

    def __init__(self) -> None:
        self._objective, self._violation, self._n_idle = 0.0, math.inf, 0

    def observe(self, objective: float, violation: float) -> bool:
        """Says whether too many outer iterations in a row were idle."""
        closer = violation < 0.9 * self._violation
        lower = self._objective - objective > 0.01 * abs(objective)
        self._violation = violation if closer else self._violation
        self._objective = objective if lower else self._objective
        self._n_idle = 0 if closer or lower else self._n_idle + 1
        return self._n_idle >= MAX_IDLE_ITERATIONS
