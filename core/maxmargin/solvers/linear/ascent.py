"""The outer loop of dual coordinate ascent. Each outer iteration ends with a true duality gap.

Within one, variables that rest on a bound are set aside and the gap is only estimated. After it, α
is made feasible and every row is looked at, which also picks the next one's rows.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.dual_steps import Steps
from maxmargin.solvers.linear.result import LinearFit

PENALTY_SHARE = 0.03  # of a row's mean squared norm
# An outer iteration aims for an estimated gap.
FIRST_TARGET = 0.03
TARGET_SHARE = 0.1  # of the last true gap
FINAL_SHARE = 0.5  # of the tolerance
FEW_ROWS = 100  # it then costs next to nothing to bring w itself within the tolerance
MIN_PASSES = 8  # in an outer iteration, unless it meets its target
MIN_VISITS = 20_000
# A stall is a gap that fails to fall by a tenth for this long, and for 3/4 of the whole run.
IDLE_PASSES = 2000
IDLE_VISITS = 2e7
IDLE_ITERATIONS = 40


class StepSetup(NamedTuple):
    """What all kinds of `Steps` take. They update the two arrays in place."""

    design: Design
    vectors: Floats
    multipliers: Floats
    penalty: float
    random_state: int


class CoordinateAscent(ABC):
    """A subclass holds α, and keeps `_vectors` equal to the weights that α gives."""

    _point: Floats  # the dual variables
    _biases: Floats  # the best for the primal
    _steps: Steps
    _products: Floats
    primal: float
    dual: float

    def __init__(
        self, design: Design, context: SolverContext, n_outputs: int, iterations: int
    ) -> None:
        self._design = design
        self._context = context
        self._vectors = design.zeros(n_outputs)
        self._multipliers = np.zeros(n_outputs)
        self._visits = iterations * len(design)
        self._target = math.inf

    def _coefficients(self, point: Floats) -> Floats:
        """The β of a point, as rows by outputs."""
        return point[:, None]

    @abstractmethod
    def _balance(self) -> None:
        """Make α feasible."""

    @abstractmethod
    def _evaluate(self) -> None:
        """Set `primal`, `dual` and the best biases, from `_products`."""

    @abstractmethod
    def _active_rows(self, reach: float) -> Indices:
        """The rows with a variable that is not held against a bound by more than `reach`."""

    @abstractmethod
    def _fall_back(self) -> bool:
        """Move α to the optimum as `fallback.py` finds it. Says whether that was affordable."""

    @abstractmethod
    def _violation(self) -> float:
        """The gap of the maximal violating pair."""

    def _violation_of(self, may_rise: Floats, may_fall: Floats) -> float:
        """Takes those variables' gradients. Without a bias, a variable may also move alone."""
        alone = math.inf if self._design.has_bias else 0
        return max(0.0, float(may_fall.max(initial=-alone) - may_rise.min(initial=alone)))

    @property
    def iterations(self) -> int:
        """Visits to rows, in units of a pass over all of them."""
        return -(-self._visits // len(self._design))

    @property
    def _gap(self) -> float:
        if math.isinf(self.primal):
            return 1.0
        return (self.primal - self.dual) / self.primal if self.primal > 0 else 0.0

    def solve(self, callback: Callable[[], None] | None = None) -> StopReason:
        """`callback` sees each unfinished result, and may rescale it or raise."""
        context, count = self._context, len(self._design)
        limit = math.inf if context.max_iter is None else context.max_iter * count
        best_gap, best_at, n_idle, fell_back = math.inf, 0, 0, False
        if saved := context.entry.resume():
            self._visits, self._target = saved["visits"], saved["target"]
            self._multipliers[:] = saved["multipliers"]
            self._jump_to(saved["point"])
        while self._gap > context.tol:
            if self._visits >= limit:
                return "max_iter"
            self._iterate(limit - self._visits)
            if self._gap > context.tol and not fell_back and context.seconds_left > 0:
                fell_back = self._fall_back()
            if (gap := self._gap) <= context.tol:
                break
            done = math.log(gap) / math.log(context.tol) if gap < 1 else 0.0
            context.report(done, self.iterations, None)
            if context.seconds_left <= 0:
                return "time_limit"
            self._offer_state()
            if callback is not None:
                callback()
            n_idle += 1
            if gap < 0.9 * best_gap:
                best_gap, best_at, n_idle = gap, self._visits, 0
            idle_budget = max(IDLE_PASSES * count, IDLE_VISITS, 3 * best_at)
            if n_idle > IDLE_ITERATIONS or self._visits - best_at > idle_budget:
                return "stalled"
        context.report(1, self.iterations, None)
        return "tolerance"

    def _iterate(self, max_visits: float) -> None:
        context, count, dual = self._context, len(self._design), self.dual
        wanted = max(min(FIRST_TARGET, TARGET_SHARE * self._gap), FINAL_SHARE * context.tol)
        if count <= FEW_ROWS:
            wanted = FINAL_SHARE * context.tol**2
        # Where the estimate flatters, halving makes an outer iteration long enough to matter.
        self._target = max(min(wanted, self._target / 2), wanted / 100)
        length = max(MIN_PASSES * count, MIN_VISITS, self._visits // 2)
        self._visits += self._steps.run(
            self._active_rows(self._steps.reach).astype(np.int32),
            dual,
            float(np.abs(self._point).sum()),
            self._target,
            int(min(length, max_visits)),
            context.pool,
            context.seconds_left,
            self._offer_state,
        )
        self._refresh()
        if self.dual <= dual:
            self._steps.back_off()
            self._multipliers[:] = self._biases

    def _offer_state(self, further_visits: int = 0) -> None:
        state = {"point": self._point, "multipliers": self._multipliers, "target": self._target}
        self._context.entry.offer(lambda: {**state, "visits": self._visits + further_visits})

    def _move_to(self, point: Floats) -> None:
        change = self._coefficients(point - self._point)
        self._design.add_rows(change, self._vectors, self._context.pool)
        self._point[:] = point

    def _try(self, point: Floats | None) -> None:
        """Move to this point if the dual is higher."""
        if point is None:
            return
        dual = self.dual
        for candidate in (point, self._point.copy()):
            self._jump_to(candidate)
            if self.dual >= dual:
                return

    def _jump_to(self, point: Floats) -> None:
        """Set α to any point in the box, without the rounding that the steps have gathered."""
        self._vectors[:] = self._point[:] = 0
        self._move_to(point)
        self._refresh()
        self._multipliers[:] = self._biases

    def _refresh(self) -> None:
        if self._design.has_bias:
            self._balance()
        if self._vectors.any():
            self._products = self._design.products(self._vectors, self._context.pool)
        else:
            self._products = np.zeros((len(self._design), len(self._vectors)))
        self._evaluate()

    def _step_setup(self, total_cost: float, typical_gradient: float, seed: int) -> StepSetup:
        """The penalty is a small share of a step's curvature; or, where the costs are too small to
        move w, enough for α to move the bias."""
        norms, state = self._design.norms, self._context.random_state(seed)
        for_bias = typical_gradient * len(norms) ** 0.5 / total_cost
        penalty = (float(PENALTY_SHARE * norms.mean() + for_bias) or 1.0) * self._design.has_bias
        return StepSetup(self._design, self._vectors, self._multipliers, penalty, state)

    def result(self, stop_reason: StopReason) -> LinearFit:
        primal = self.primal if math.isfinite(self.primal) else None
        optimality = certify(stop_reason, self.iterations, self._violation(), self.dual, primal)
        beta = self._coefficients(self._point)
        return LinearFit.of(
            self._design, self._vectors, self._biases, self._products, optimality, beta
        )
