"""Sequential minimal optimisation in blocks, for the problem stated in `dual.py`.

`smo_rounds.pyx` takes the steps. This file decides the rest: the precision, when to shrink, when
to leap (`leap.py`), and when to stop.
"""

import math
from collections.abc import Callable

import numpy as np

from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import Floats
from maxmargin.solvers.audit import Audit
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.dual import DualProblem, Variables
from maxmargin.solvers.leap import Leap
from maxmargin.solvers.shrinking import ActiveSet
from maxmargin.solvers.smo_rounds import Rounds

LARGEST_WORKING_SET = 1024
ROUNDS_BETWEEN_CHECKS = 8
SHRINK_FROM_VARIABLES = 1500
# A float32 solution stops a little inside the tolerance, so that its audit seldom reopens it.
FLOAT32_TARGET = 0.95
MOST_FAILED_AUDITS = 8
# Steps are taken in spells, each of which ends with all variables active and audited.
LONGEST_SPELL = 1_000_000
MOST_IDLE_SPELLS = 4


class Smo:
    """`start` is a feasible β, zero by default; its sums are the ones that stay fixed."""

    def __init__(
        self,
        problem: DualProblem,
        space: KernelSpace,
        context: SolverContext,
        start: Floats | None = None,
        iterations: int = 0,
    ) -> None:
        count = len(problem.rows)
        self.iterations = iterations
        self.variables = Variables(
            rows=problem.rows.astype(np.int32),
            lower=problem.lower,
            upper=problem.upper,
            boundary=problem.boundary or count,
            beta=np.zeros(count) if start is None else start.copy(),
            gradient=problem.linear.copy(),
        )
        self._problem = problem
        self._space = space
        self._context = context
        self._first_gap = 0.0
        self._exact = space.source(context.team, problem.rows, in_double=True)
        self._audit = Audit(problem.linear, self._exact, space.value_cost)
        largest_step = float((problem.upper - problem.lower).max())
        self._use(in_double=not space.float32_error() * max(1, largest_step) < context.tol / 10)
        if start is not None:
            rows, support = self.variables.rows, np.flatnonzero(start)
            self._source.add(rows[support], start[support], rows, self.variables.gradient)

    @property
    def quadratic(self) -> float:
        """βᵀKβ, the squared norm of w."""
        variables = self.variables
        return float((variables.beta * (variables.gradient - self._problem.linear)).sum())

    @property
    def objective(self) -> float:
        return self.variables.objective(self._problem.linear)

    def rescale(self, factor: float) -> None:
        """Multiply β, which must stay feasible."""
        self.variables.beta *= factor
        self._audit.recompute(self.variables, np.arange(len(self.variables)))

    def solve(self, after_spell: Callable[[], None] | None = None) -> StopReason:
        """`after_spell` sees each unfinished spell's result, and may rescale it or raise."""
        context, count = self._context, len(self.variables)
        spell = shortest_spell = 20 * count + 1000
        leap = Leap(self._problem, self.variables.beta, self._exact, self._audit, context)
        stall = StallDetector()
        failed_audits = 0
        while True:
            allowed = spell
            if context.max_iter is not None:
                allowed = min(spell, context.max_iter - self.iterations)
            before = self.iterations
            stuck = self._run_spell(allowed)
            failed_audits += self.iterations - before < allowed
            harmless = self._audit.correct(self.variables, context.tol)
            violation = self.variables.violation()
            self._report(violation)
            illusory = self._is_illusory()
            if violation <= context.tol and not illusory:
                return "tolerance"
            if context.max_iter is not None and self.iterations >= context.max_iter:
                return "max_iter"
            if context.seconds_left <= 0:
                return "time_limit"
            if after_spell is not None:
                after_spell()
            if leap.outcome == "out_of_reach":
                return "stalled"

            crawling = (
                self.iterations - before >= allowed or (stuck and self._in_double) or illusory
            )
            to_beat = math.inf if illusory else self.objective
            if crawling and leap.attempt(self.variables, self.iterations, to_beat):
                self._use(in_double=True)
                spell = shortest_spell if leap.outcome == "landed" else 0
                continue
            # Patience is for slow progress, not for a violation that only rounding keeps up.
            watched = (
                spell >= LONGEST_SPELL or leap.outcome == "landed" or violation < self._noise()
            )
            if not self._in_double and (stuck or not harmless or failed_audits > 2):
                self._use(in_double=True)
            elif (
                stuck
                or illusory
                or failed_audits > MOST_FAILED_AUDITS
                or (watched and stall.observe(self.objective, violation))
            ):
                if leap.landing is not None and (illusory or leap.landing.violation() < violation):
                    self.variables.adopt(leap.landing)
                return "stalled"
            spell = min(2 * spell, max(LONGEST_SPELL, 20 * count))

    def _is_illusory(self) -> bool:
        """Whether β has run off along a direction in which only rounding lowers the objective."""
        return (
            self._space.kernel.positive_definite
            and self.quadratic < -0.01 * np.abs(self.variables.beta).sum()
            and self._noise() > 0.01
        )

    def _noise(self) -> float:
        """About the most that float64 rounding adds to a typical row's gradient."""
        kernel, norm = self._space.kernel, np.median(self._space.rows.norms[self._problem.rows])
        typical = kernel.family.largest_value(kernel, float(norm))
        return 2e-15 * typical * float(np.abs(self.variables.beta).sum())

    def _use(self, *, in_double: bool) -> None:
        context, count = self._context, len(self.variables)
        self._in_double = in_double
        self._source = self._space.source(
            context.team, self._problem.rows, in_double=in_double, memory_bytes=context.memory_bytes
        )
        self._rounds = Rounds(self._source, min(LARGEST_WORKING_SET, count), count)

    def _run_spell(self, max_steps: int) -> bool:
        """Step until all variables meet the tolerance or a limit is hit. Says if it got stuck."""
        context = self._context
        tol = context.tol * (1 if self._in_double else FLOAT32_TARGET)
        active = ActiveSet(self.variables)
        may_shrink = len(self.variables) >= SHRINK_FROM_VARIABLES
        # Shrinking guesses. One early look at all variables catches most wrong guesses cheaply.
        review_at = 10 * tol
        while True:
            steps, gap, stuck = self._rounds.run(
                active.variables,
                tol if active.is_whole else max(tol, review_at),
                ROUNDS_BETWEEN_CHECKS,
                max_steps,
                context.seconds_left,
            )
            self.iterations += steps
            max_steps -= steps
            self._report(gap)
            finished = stuck or max_steps <= 0 or context.seconds_left <= 0
            if active.is_whole and (finished or gap <= tol):
                return stuck
            if not active.is_whole and (finished or gap <= max(tol, review_at)):
                active.restore(self._source)
                self._rounds.working_set.clear()
                review_at = 0
                if finished or self.variables.violation() <= tol:
                    return stuck
            if may_shrink and self._source.gains_from_shrinking and active.shrink():
                self._rounds.working_set.clear()

    def _report(self, gap: float) -> None:
        """The gap falls about geometrically, so progress goes by its logarithm."""
        tol = self._context.tol
        self._first_gap = max(self._first_gap, gap)
        left = math.log(gap / tol) / math.log(self._first_gap / tol) if gap > tol else 0.0
        self._context.report(1 - left, self.iterations, gap)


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
        return self._idle_spells >= MOST_IDLE_SPELLS
