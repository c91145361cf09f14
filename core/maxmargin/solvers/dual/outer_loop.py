"""When a solver that updates pairs of variables goes on, leaps (`leap.py`) or gives up.

Steps are taken in spells of growing length, each of which ends with every gradient audited.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from maxmargin.solvers.context import StopReason
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.fallback import Leap

STEPS_PER_VARIABLE = 20  # in the first spell: enough for a well-conditioned problem
MAX_FAILED_AUDITS = 8
MAX_SPELL = 1_000_000
MAX_IDLE_SPELLS = 4


class PairSolver(DualSolver):
    spare_steps: ClassVar[int]  # for the first spell, on top of those for each variable
    _in_double: bool

    @abstractmethod
    def _use(self, *, in_double: bool) -> None:
        """Take further steps with kernel values of this precision."""

    @abstractmethod
    def _run_spell(self, max_steps: int) -> bool:
        """Step until all variables meet the tolerance or a limit is hit. Says if it got stuck."""

    def solve(self, after_spell: Callable[[], None] | None = None) -> StopReason:
        context, variables = self._context, self.variables
        spell = shortest_spell = STEPS_PER_VARIABLE * len(variables) + self.spare_steps
        source = self._source if self._in_double else self._exact  # which stores no values
        leap = Leap(self._problem, variables.beta, source, self._audit, context)
        stall = StallDetector()
        failed_audits = 0
        while True:
            allowed = spell
            if context.max_iter is not None:
                allowed = min(spell, context.max_iter - self.iterations)
            before = self.iterations
            stuck = self._run_spell(allowed)
            ended_early = self.iterations - before < allowed
            harmless = self._audit.correct(variables, context.tol)
            if reason := self._reason_to_stop():
                return reason
            violation, illusory = variables.violation(), self._is_illusory()
            if after_spell is not None:
                after_spell()
            if leap.outcome == "out_of_reach":
                return "stalled"

            lost = illusory or (stuck and self._in_double)
            to_beat = math.inf if illusory else self.objective
            if (lost or not ended_early) and leap.attempt(variables, self.iterations, to_beat):
                self._use(in_double=True)
                spell = shortest_spell if leap.outcome == "landed" else 0
                if (violation := variables.violation()) < self._noise():
                    stall.observe(self.objective, violation)  # steps must now beat the landing
                continue
            failed_audits += ended_early
            # Patience is for slow progress, not for a violation that only rounding keeps up.
            watched = spell >= MAX_SPELL or leap.outcome == "landed" or violation < self._noise()
            if not self._in_double and (stuck or not harmless or failed_audits > 2):
                self._use(in_double=True)
            elif (
                lost
                or failed_audits > MAX_FAILED_AUDITS
                or (watched and stall.observe(self.objective, violation))
            ):
                if leap.landing is not None and (illusory or leap.landing.violation() < violation):
                    variables.adopt(leap.landing)
                    self._audit.correct(variables, context.tol)
                return self._reason_to_stop() or "stalled"
            spell = min(2 * spell, max(MAX_SPELL, shortest_spell))


class StallDetector:
    """A spell is idle if it cuts neither the least violation by a tenth nor the objective by 1%."""

    def __init__(self) -> None:
        self._objective = 0.0
        self._violation = math.inf
        self._idle_spells = 0

    def observe(self, objective: float, violation: float) -> bool:
        """Says whether too many spells in a row were idle."""
        closer = violation < 0.9 * self._violation
        lower = self._objective - objective > 0.01 * abs(objective)
        self._violation = violation if closer else self._violation
        self._objective = objective if lower else self._objective
        self._idle_spells = 0 if closer or lower else self._idle_spells + 1
        return self._idle_spells >= MAX_IDLE_SPELLS
