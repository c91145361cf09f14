"""When a solver that updates pairs of variables goes on, falls back (`fallback.py`) or gives up.

An outer iteration takes steps up to a budget, which doubles each time, and then audits the
gradient. Steps take float32 kernel values while the audits bear them out, and then float64 ones.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from maxmargin.solvers.context import StopReason
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.fallback import InteriorPointFallback

STEPS_PER_VARIABLE = 20  # in the first budget: enough for a well-conditioned problem
MAX_BUDGET = 1_000_000
MAX_FAILED_AUDITS_IN_FLOAT32 = 2
MAX_FAILED_AUDITS = 8
MAX_IDLE_ITERATIONS = 4


class Shortfall(NamedTuple):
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
        self._in_double, memory_bytes = in_double, self._context.memory_bytes
        self._source = self._new_source(in_double=in_double, memory_bytes=memory_bytes)

    @abstractmethod
    def _take_steps(self, max_steps: int) -> bool:
        """Step until all variables meet the tolerance or a limit is hit. Says if it got stuck."""

    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        variables = self.variables
        budget = first_budget = STEPS_PER_VARIABLE * len(variables) + self.spare_steps
        source = self._source if self._in_double else self._exact  # which stores no values
        fallback = InteriorPointFallback(
            self._problem, variables, self._start, source, self._audit, self._context
        )
        stall, failed_audits = StallDetector(), 0
        while isinstance(shortfall := self._iterate(budget), Shortfall):
            if callback is not None:
                callback()
            if not fallback.in_reach:  # so that iteration was only a last audit
                return "stalled"
            to_beat = math.inf if shortfall.diverged else self.objective
            needs_help = shortfall.hopeless or not shortfall.ended_early
            if needs_help and fallback.attempt(self.iterations, to_beat):
                self._set_precision(in_double=True)
                budget = first_budget if fallback.in_reach else 0
                if (violation := variables.violation()) < self._noise():
                    stall.observe(self.objective, violation)  # which the steps must now beat
                continue
            failed_audits += shortfall.ended_early
            # Slow progress gets the whole budget, but not a violation that only rounding keeps up.
            is_refining = fallback.solution is not None
            may_stall = budget >= MAX_BUDGET or is_refining or shortfall.violation < self._noise()
            if not self._in_double and (
                shortfall.imprecise or failed_audits > MAX_FAILED_AUDITS_IN_FLOAT32
            ):
                self._set_precision(in_double=True)
            elif (
                shortfall.hopeless
                or failed_audits > MAX_FAILED_AUDITS
                or (may_stall and stall.observe(self.objective, shortfall.violation))
            ):
                fallback.revert(math.inf if shortfall.diverged else shortfall.violation)
                return self._reason_to_stop() or "stalled"
            budget = min(2 * budget, max(MAX_BUDGET, first_budget))
        return shortfall

    def _iterate(self, budget: int) -> Shortfall | StopReason:
        context, before = self._context, self.iterations
        if context.max_iter is not None:
            budget = min(budget, context.max_iter - before)
        stuck = self._take_steps(budget)
        drifted = not self._audit.correct(self.variables, context.tol)
        return self._reason_to_stop() or Shortfall(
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
