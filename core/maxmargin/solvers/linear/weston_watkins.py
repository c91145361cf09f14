"""Block coordinate ascent on the Weston-Watkins dual.

    maximise    2 Σᵢ Σₖ αᵢₖ − ½ Σₖ ‖wₖ‖²,  with wₖ = Σᵢ βᵢₖ xᵢ
    subject to  0 ≤ αᵢₖ ≤ costᵢ,  and Σᵢ βᵢₖ = 0 for every class k

A row has an α for each wrong class, where βᵢₖ = −αᵢₖ; for its own class, β is the sum of its α.
"""

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear import fallback
from maxmargin.solvers.linear.ascent import CoordinateAscent
from maxmargin.solvers.linear.balance import balanced
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.dual_steps import JointSteps
from maxmargin.solvers.linear.losses import JointLoss
from maxmargin.solvers.linear.result import squared_norm

BIAS_FEATURE = 1e3  # times a row's length, so that the fallback hardly penalises the biases


class JointDualCd(CoordinateAscent):
    """`start` is any β, as rows by classes; it is clipped and balanced. `intercepts` go with it."""

    def __init__(
        self,
        loss: JointLoss,
        design: Design,
        context: SolverContext,
        start: Floats | None = None,
        iterations: int = 0,
        seed: int = 0,
        intercepts: Floats | None = None,
    ) -> None:
        super().__init__(design, context, loss.n_outputs, iterations)
        self._loss = loss
        self._point = self._alpha = np.zeros((len(design), loss.n_outputs))
        self._is_active = np.zeros(self._alpha.shape, dtype=np.uint8)
        alpha = self._alpha.copy() if start is None else np.clip(-start, 0, loss.costs[:, None])
        alpha[loss.true_class] = 0
        self._jump_to(alpha)
        if intercepts is not None:
            self._multipliers[:] = intercepts + design.weights(self._vectors) @ design.centre
            self._evaluate()
        setup = self._step_setup(float(loss.costs.sum()), 1.0, seed)
        self._steps = JointSteps(loss, self._alpha, self._is_active, setup)

    def _coefficients(self, point: Floats) -> Floats:
        beta = 0.0 - point
        beta[self._loss.true_class] = point.sum(axis=1)
        return beta

    def _balance(self) -> None:
        loss, alpha = self._loss, self._alpha.copy()
        rows, rivals = np.nonzero(alpha)
        sources = loss.codes[rows].astype(np.intp)
        flows = alpha[rows, rivals]
        alpha[rows, rivals] = balanced(flows, loss.costs[rows], sources, rivals, loss.n_outputs)
        self._move_to(alpha)

    def _evaluate(self) -> None:
        quadratic = squared_norm(self._design, self._vectors)
        self.dual = self._loss.margin * float(self._alpha.sum()) - quadratic / 2
        multiple, biases, self.primal = self._loss.polish(
            quadratic, self._products, self._multipliers
        )
        self._biases = biases / multiple if multiple else biases

    def _gradient(self, biases: Floats) -> Floats:
        return self._loss.margins(self._products + biases) - self._loss.margin

    def _active_rows(self, reach: float) -> Indices:
        gradient = self._gradient(self._multipliers)
        bound = np.where(gradient > 0, 0, self._loss.costs[:, None])
        self._is_active[:] = (self._alpha != bound) | (np.abs(gradient) <= reach)
        self._is_active[self._loss.true_class] = 0
        return np.flatnonzero(self._is_active.any(axis=1))

    def _fall_back(self) -> bool:
        """Poses one box problem over all the weights, in which a large constant feature stands for
        each bias, and a last variable without features takes up the sum of the others."""
        loss, design, context = self._loss, self._design, self._context
        count, n_classes = self._alpha.shape
        n_variables, rank = count * (n_classes - 1), n_classes * (len(design.centre) + 1)
        if not fallback.is_affordable(
            n_variables, rank, self._visits, 2 * design.row_cost, context
        ):
            return False
        constant = np.full(count, BIAS_FEATURE * (design.norms.mean() or 1.0) ** 0.5)
        features = np.column_stack([fallback.centred_rows(design, context), constant])
        rows, rivals = np.nonzero(loss.codes[:, None] != np.arange(n_classes))
        factor = np.zeros((n_variables + 1, n_classes, features.shape[1]))
        factor[np.arange(n_variables), loss.codes[rows]] = features[rows]
        factor[np.arange(n_variables), rivals] = -features[rows]
        costs = np.minimum(loss.costs[rows], fallback.largest_bound(design))
        found = fallback.optimum(
            factor.reshape(-1, rank),
            np.append(np.full(n_variables, -loss.margin), 0),
            np.append(np.zeros(n_variables), -2 * costs.sum()),
            np.append(costs, costs.sum()),
            context,
        )
        if found is not None:
            alpha = np.zeros(self._alpha.shape)
            alpha[rows, rivals] = found[:-1]
            self._try(alpha)
        return True

    def _violation(self) -> float:
        """Twice the worst single violation at the biases, as a pair's gap is for two classes."""
        gradient = self._gradient(self._biases)
        rising = -gradient[self._alpha < self._loss.costs[:, None]].min(initial=0)
        falling = gradient[self._alpha > 0].max(initial=0)
        return float(2 * max(rising, falling)) + 0.0
