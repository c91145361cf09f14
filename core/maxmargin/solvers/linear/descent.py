"""When a primal solver stops. It has no dual bound, so it goes by the objective's progress."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.journal import State
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.iterates import Iterates
from maxmargin.solvers.linear.losses import Loss
from maxmargin.solvers.linear.primal_steps import PrimalSteps
from maxmargin.solvers.linear.result import LinearFit, squared_norm

# The error falls about as 1/passes, so what the run's latter half gained is about what is left.
SLOW_PROGRESS = 3  # times the tolerance
# Where the optimum is near w = 0, as for a rare class against the rest, a multiple of 0 would beat
# the early iterates. That would hide their progress, and leave no direction to rank rows by.
MIN_MULTIPLE = 0.5
CHECK_EVERY = 2**0.5  # times the passes so far


class Point(NamedTuple):
    objective: float
    vectors: Floats
    biases: Floats
    products: Floats


class Descent(ABC):
    """`solve` may be called again, to go on after a time limit."""

    _steps: PrimalSteps
    _iterates: Iterates
    _min_passes: int
    _max_passes: int  # unless max_iter says otherwise

    def __init__(self, loss: Loss, design: Design) -> None:
        self._loss = loss
        self._design = design
        self._passes = 0
        self._best: Point | None = None
        self._history: list[tuple[int, float]] = []

    @abstractmethod
    def _advance(self, n_passes: int, context: SolverContext) -> list[tuple[Floats, Floats]]:
        """Take steps and count `_passes`. Returns the vectors and biases worth evaluating."""

    def solve(self, context: SolverContext) -> LinearFit:
        limit = context.max_iter or self._max_passes
        stop_reason: StopReason | None = None
        if saved := context.entry.resume():
            self._steps.resume(self._iterates, saved["steps"])
            self._passes, self._history = saved["passes"], saved["history"]
            self._best = saved["best"] and Point(*saved["best"])
        while stop_reason is None:
            checked_at = self._history[-1][0] if self._history else 0
            goal = min(limit, math.ceil(max(self._min_passes / 2, CHECK_EVERY * checked_at)))
            points = [
                self._polish(vectors, biases, context)
                for vectors, biases in self._advance(goal - self._passes, context)
            ]
            best = min(points + ([self._best] if self._best else []), key=lambda p: p.objective)
            self._best = best
            progress = self._progress(min(point.objective for point in points))
            if progress <= SLOW_PROGRESS * context.tol:
                stop_reason = "tolerance"
            elif self._passes >= limit:
                stop_reason = "max_iter"
            elif context.seconds_left <= 0:
                stop_reason = "time_limit"
            nearness = SLOW_PROGRESS * context.tol / progress if progress else 1.0
            context.report(min(1, max(self._passes / limit, nearness)), self._passes, None)
        optimality = certify(stop_reason, self._passes, primal=best.objective)
        return LinearFit.of(self._design, best.vectors, best.biases, best.products, optimality)

    def _state(self) -> State:
        steps = self._steps.state(self._iterates)
        return {
            "steps": steps,
            "passes": self._passes,
            "history": self._history,
            "best": self._best,
        }

    def _polish(self, vectors: Floats, biases: Floats, context: SolverContext) -> Point:
        products = self._design.products(vectors, context.pool)
        t, biases, objective = self._loss.polish(
            squared_norm(self._design, vectors), products, biases, MIN_MULTIPLE
        )
        return Point(objective, t * vectors, biases, t * products)

    def _progress(self, objective: float) -> float:
        """How far the objective has ranged over the latter half of the run, as a share of it."""
        self._history.append((self._passes, objective))
        early = [at for at, (passes, _) in enumerate(self._history) if 2 * passes <= self._passes]
        if not early or self._passes < self._min_passes:
            return math.inf
        recent = [value for _, value in self._history[early[-1] :]]
        return (max(recent) - min(recent)) / max(recent) if max(recent) else 0.0


def passes_within(work: float, design: Design, n_outputs: int, low: int, high: int) -> int:
    """A default limit: as many passes as that many multiply-adds allow."""
    return int(np.clip(work / (len(design) * design.row_cost * n_outputs), low, high))
