"""Sequential minimal optimisation as Platt published it in 1998; `platt_steps.pyx` has the steps.

It is here to be compared with `smo.py`, which reaches the same optimum much sooner.
"""

from maxmargin.solvers.dual.outer_loop import PairSolver
from maxmargin.solvers.dual.platt_steps import PlattSteps


class Platt(PairSolver):
    spare_steps = 50_000

    def _prepare(self) -> None:
        if len(self.variables.groups) > 1:
            raise ValueError("Platt's method has one threshold, so it keeps only one sum fixed.")
        self._set_precision(in_double=True)

    def _take_steps(self, max_steps: int) -> bool:
        context, variables = self._context, self.variables
        steps = PlattSteps(self._source, variables, context.tol, seed=self.iterations)
        last = self.iterations + max_steps
        while True:
            self.iterations += steps.run(last - self.iterations)
            violation = variables.violation()
            self._report(violation)
            context.entry.offer(self._state)
            if violation <= context.tol or self.iterations >= last or context.seconds_left <= 0:
                return False
            if steps.finished:
                return True
