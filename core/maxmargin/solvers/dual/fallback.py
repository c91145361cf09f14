"""Rescues SMO from an ill-conditioned problem.

SMO crawls when the kernel matrix is nearly singular and the bounds are far away, as with unscaled
data or a large C. But such a matrix has a thin factor, through which an interior-point method
reaches the optimum at little cost. SMO then goes on from there.
"""

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.kernels.factor import KernelFactor
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.sources.ridged import RidgedSource
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.dual.audit import Audit
from maxmargin.solvers.dual.crossover import polish
from maxmargin.solvers.dual.interior import interior_point, max_factor_cells
from maxmargin.solvers.dual.problem import DualProblem, Variables

# The fallback's cost is in variables × rank². It may be about that of the steps already taken.
FREE_COST = 5e7
COST_PER_STEP = 2000
# Sizes of β·k. Above the first, float64 leaves a decision value uncertain by a tenth. The second
# is for each term of the stand-in problem, thousands of which must add up to less than that.
MAX_SUM = 5e14
SAFE_TERM = 1e12


class InteriorPointFallback:
    """Moves `variables` to the optimum, at most once.

    If float64 cannot hold the optimum, `in_reach` turns false, and the solution is the optimum
    within narrower bounds: a usable model, as if with a smaller C.
    """

    def __init__(
        self,
        problem: DualProblem,
        variables: Variables,
        start: Floats,
        source: KernelSource,
        audit: Audit,
        context: SolverContext,
    ) -> None:
        self._problem, self._source, self._audit, self._context = problem, source, audit, context
        self._variables = variables
        self._start = start  # for its sums, from which wild steps let β drift
        self._rank_tried = 0
        self._begun: KernelFactor | None = None
        self.solution: Variables | None = None
        self.in_reach = True

    def attempt(self, steps_taken: int, objective: float) -> bool:
        """Move to the optimum, if it is affordable and beats this objective. Says if it did."""
        variables, problem = self._variables, self._problem
        if (problem.lower >= problem.upper).any() or (factor := self._factor(steps_taken)) is None:
            return False
        self._rank_tried = len(variables)  # so that there is no second attempt
        lengths = np.linalg.norm(factor, axis=1)  # of the rows, in the feature space
        longest = lengths.max() or 1.0
        sizes = longest * np.maximum(lengths, 1e-6 * longest)
        trial = self._optimum(factor, 2 * MAX_SUM / sizes)
        in_reach = trial is None or np.linalg.norm(trial.beta * sizes) < MAX_SUM
        if not in_reach:
            trial = self._optimum(factor, SAFE_TERM / sizes.mean())
        if trial is None:
            return False
        self._audit.recompute(trial, np.arange(len(trial)))
        polish(trial, self._source, self._context.tol / 2, self._context)
        if in_reach and not trial.objective(problem.linear) < objective:
            self._audit.recompute(variables, np.arange(len(variables)))
            return False
        variables.adopt(trial)
        self.solution, self.in_reach = trial, bool(in_reach)
        return True

    def revert(self, violation: float) -> None:
        """Go back to the fallback's solution, if there is one with less than this violation."""
        if self.solution is not None and self.solution.violation() < violation:
            self._variables.adopt(self.solution)
            self._audit.correct(self._variables, self._context.tol)

    def _optimum(self, factor: Floats, reach: Floats | float) -> Variables | None:
        trial = self._variables.within(self._start, reach)
        return trial if interior_point(factor, self._problem, trial, self._context) else None

    def _factor(self, steps_taken: int) -> Floats | None:
        count = len(self._problem.rows)
        affordable = ((FREE_COST + COST_PER_STEP * steps_taken) / count) ** 0.5
        rank = min(count, int(affordable), max_factor_cells(self._context) // count)
        if rank <= self._rank_tried:
            return None
        self._rank_tried = rank
        # A ridge would give the matrix full rank, so the interior-point method adds it instead.
        plain = self._source.plain if isinstance(self._source, RidgedSource) else self._source
        self._begun = self._begun or KernelFactor(plain, self._problem.rows)
        if (factor := self._begun.within(rank)) is not None:
            self._begun = None
        return factor
