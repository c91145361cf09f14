"""Dual coordinate ascent for ½‖w‖² + Σ cost · max(0, 1 − y·f(x))²."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.ascent import CoordinateAscent
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.dual_steps import SquaredHingeSteps
from maxmargin.solvers.linear.result import squared_norm
from maxmargin.solvers.linear.smooth_losses import SquaredHinge


class SquaredHingeCd(CoordinateAscent):
    """`start` is any β = α·y."""

    def __init__(
        self,
        loss: SquaredHinge,
        design: Design,
        context: SolverContext,
        start: Floats | None,
        seed: int,
    ) -> None:
        super().__init__(design, context, 1, 0)
        self._loss, self._biases = loss, np.zeros(1)
        self._point = np.zeros(len(design))
        self._jump_to(loss.signs * np.maximum(0, 0 if start is None else loss.signs * start))
        setup = self._step_setup(2 * float(loss.costs.sum()), 1.0, seed)
        self._steps = SquaredHingeSteps(loss, self._point, setup)

    def _balance(self) -> None:
        self._move_to(self._loss.signs * self._loss.balanced(np.abs(self._point)))

    def _evaluate(self) -> None:
        loss, products = self._loss, self._products[:, 0]
        half_norm = squared_norm(self._design, self._vectors) / 2
        if self._design.has_bias:
            self._biases = np.array([loss.best_bias(products, self._biases.item())])
        self.primal = half_norm + loss.total(products + self._biases)
        self.dual = loss.dual(np.abs(self._point)) - half_norm

    def _active_rows(self, reach: float) -> Indices:
        margins = self._loss.signs * (self._products[:, 0] + self._multipliers[0])
        return np.flatnonzero((self._point != 0) | (margins - 1 <= reach))

    def _fall_back(self) -> bool:
        return False  # Newton's method takes over from a crawl instead

    def _violation(self) -> float:
        signs, beta = self._loss.signs, self._point
        gradient = self._products[:, 0] - signs + beta / (2 * self._loss.costs)
        may_fall, may_rise = (beta != 0) | (signs < 0), (beta != 0) | (signs > 0)
        return self._violation_of(gradient[may_rise], gradient[may_fall])
