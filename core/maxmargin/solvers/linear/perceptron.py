"""The perceptron: a step of constant size on each misclassified row, in random order.

A mistake on the centred row x adds y·x / R² to w and y to the bias, where R² is the rows' mean
squared length. So neither the data's offset nor its unit changes the mistakes made.
"""

from maxmargin.solvers.certificate import certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.linear.descent import passes_within
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.losses import Loss
from maxmargin.solvers.linear.rates import Rates
from maxmargin.solvers.linear.result import LinearFit
from maxmargin.solvers.linear.stream import Checkpoint, OnlineRun

WORK = 5e9  # multiply-adds, which set the default limit between these numbers of passes
LIMITS = (50, 1000)


class PerceptronRule:
    """The loss has a margin of 0. With `earlier`, the design must be `earlier.design`."""

    def __init__(
        self,
        loss: Loss,
        design: Design,
        context: SolverContext,
        *,
        averaged: bool = False,
        seed: int = 0,
        earlier: Checkpoint | None = None,
    ) -> None:
        self._loss = loss
        self._design = design
        self._averaged = averaged
        self._passes = 0
        self._online = OnlineRun(loss, design, context, earlier, seed, favours_recent=False)

    def solve(self, context: SolverContext) -> LinearFit:
        limit = context.max_iter or passes_within(WORK, self._design, 1, *LIMITS)
        stop_reason = self._run(limit, context)
        fit = self._fit(stop_reason, context, averaged=self._averaged)
        if stop_reason == "separated" and self._loss.margins(fit.values).min() <= 0:
            # Given more passes, the average would end at the last iterate.
            return self._fit(stop_reason, context, averaged=False)
        return fit

    def one_pass(self, context: SolverContext) -> LinearFit:
        return self._fit(self._run(1, context), context, averaged=self._averaged)

    def checkpoint(self, fit: LinearFit) -> Checkpoint:
        return self._online.checkpoint()

    def _run(self, limit: int, context: SolverContext) -> StopReason:
        iterates, rates = self._online.iterates, Rates(self._online.mean_norm or 1.0)
        steps = self._online.steps
        if saved := context.entry.resume():
            steps.resume(iterates, saved["steps"])
            self._passes = saved["passes"]
        while True:
            mistakes = iterates.violations
            done = steps.run(iterates, rates, 1, context.pool, context.seconds_left)
            self._passes += done
            separated = done and iterates.violations == mistakes
            context.report(1 if separated else self._passes / limit, self._passes, None)
            if separated:
                return "separated"
            if self._passes >= limit:
                return "max_iter"
            if context.seconds_left <= 0:
                return "time_limit"
            context.entry.offer(lambda: {"steps": steps.state(iterates), "passes": self._passes})

    def _fit(self, stop_reason: StopReason, context: SolverContext, *, averaged: bool) -> LinearFit:
        iterates = self._online.iterates
        vectors, biases = iterates.average() if averaged else (iterates.vectors, iterates.biases)
        products = self._design.products(vectors, context.pool)
        optimality = certify(stop_reason, self._passes, primal=self._loss.total(products + biases))
        return LinearFit.of(self._design, vectors, biases, products, optimality)
