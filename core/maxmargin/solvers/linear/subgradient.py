"""Subgradient descent on the primal, over all rows at each step, keeping the best iterate."""

import math

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.descent import Descent, passes_within
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.iterates import Iterates
from maxmargin.solvers.linear.losses import Loss
from maxmargin.solvers.linear.primal_steps import PrimalSteps
from maxmargin.solvers.linear.rates import descent_rates
from maxmargin.solvers.linear.result import squared_norm

MIN_PASSES = 100
MAX_PASSES = 20_000
WORK = 2e10  # multiply-adds, which set the default limit between those two


class Subgradient(Descent):
    def __init__(
        self, loss: Loss, design: Design, context: SolverContext, learning_rate: float = 1.0
    ) -> None:
        super().__init__(loss, design)
        count, total = len(design), float(loss.costs.sum())
        mean_norm = float(design.norms.mean())
        self._rates = descent_rates(design, context.pool, count, learning_rate, mean_norm, total)
        self._mean_cost = total / count
        order = np.arange(count)
        self._iterates = Iterates.zeros(design, loss.n_outputs)
        self._steps = PrimalSteps(design, loss, loss.costs / self._mean_cost, order, count, 0)
        self._min_passes = MIN_PASSES
        self._max_passes = passes_within(WORK, design, loss.n_outputs, MIN_PASSES, MAX_PASSES)

    def _advance(self, n_passes: int, context: SolverContext) -> list[tuple[Floats, Floats]]:
        """A step finds the objective of the iterate that it leaves. The iterates zigzag across
        the hinges, so their average is offered too."""
        iterates, lowest, best = self._iterates, math.inf, []
        for _ in range(n_passes):
            vectors, biases = iterates.vectors.copy(), iterates.biases.copy()
            if not self._steps.run(iterates, self._rates, 1, context.pool, context.seconds_left):
                break
            self._passes += 1
            objective = squared_norm(self._design, vectors) / 2 + self._mean_cost * self._steps.loss
            if objective < lowest:
                lowest, best = objective, [(vectors, biases)]
            if context.seconds_left <= 0:
                break
            context.monitor.raise_if_cancelled()
            context.entry.offer(self._state)
        return [*best, iterates.average()]
