"""Stochastic subgradient descent on the primal, by single rows or mini-batches, with averaging."""

import math

from maxmargin.data.matrices import Floats
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.descent import Descent, passes_within
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.fallback import VISIT_OVERHEAD
from maxmargin.solvers.linear.losses import Loss
from maxmargin.solvers.linear.rates import descent_rates
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.stream import Checkpoint, OnlineRun

# Progress is not judged before this much has been done.
MIN_PASSES = 4
MIN_VISITS = 20_000
MIN_BATCHES = 200
WORK = 2e10  # multiply-adds, which set the default limit between these numbers of passes
LIMITS = (100, 100_000)
SLOWDOWN = 10  # of a multiply-add on rows in random order, against one in a matrix product


class Sgd(Descent):
    """To go on from the checkpoint `earlier`, give `earlier.design` and call `one_pass`."""

    def __init__(
        self,
        loss: Loss,
        design: Design,
        context: SolverContext,
        *,
        batch_size: int = 1,
        learning_rate: float = 1.0,
        seed: int = 0,
        earlier: Checkpoint | None = None,
    ) -> None:
        super().__init__(loss, design)
        online = OnlineRun(loss, design, context, earlier, seed, batch_size, favours_recent=True)
        self._online, self._steps, self._iterates = online, online.steps, online.iterates
        batch_size = min(batch_size, online.pass_length)
        self._rates = descent_rates(
            design, context.pool, batch_size, learning_rate, online.mean_norm, online.total_cost
        )
        min_visits = max(MIN_VISITS, MIN_BATCHES * batch_size)
        self._min_passes = max(MIN_PASSES, math.ceil(min_visits / online.pass_length))
        self._max_passes = passes_within(WORK, design, loss.n_outputs, *LIMITS)

    def _advance(self, n_passes: int, context: SolverContext) -> list[tuple[Floats, Floats]]:
        cost = self._online.pass_length * (self._design.row_cost + VISIT_OVERHEAD)
        for part in row_chunks(n_passes, cost=cost * self._loss.n_outputs * SLOWDOWN):
            count, seconds = part.stop - part.start, context.seconds_left
            self._passes += self._steps.run(
                self._iterates, self._rates, count, context.pool, seconds
            )
            if context.seconds_left <= 0:
                break
            context.monitor.raise_if_cancelled()
            context.entry.offer(self._state)
        return [self._iterates.average()]

    def one_pass(self, context: SolverContext) -> LinearFit:
        """The fit reports no objective, since that would need the earlier rows too."""
        ((vectors, biases),) = self._advance(1, context)
        products = self._design.products(vectors, context.pool)
        context.report(1, self._passes, None)
        optimality = certify("max_iter" if self._passes else "time_limit", self._passes)
        return LinearFit.of(self._design, vectors, biases, products, optimality)

    def checkpoint(self, fit: LinearFit) -> Checkpoint:
        """After `solve` the fit is better than any iterate, so later passes go on from it."""
        return self._online.checkpoint((fit.weights, fit.intercepts) if self._best else None)
