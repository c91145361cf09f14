"""The differentiable losses Σ cost · ℓ(y·f(x)), and their duals.

Any α ≥ 0 with Σ α·y = 0 bounds the optimum from below: by `dual(α) − ½‖Σ α·y·x‖²` under the L2
penalty, and by `dual(α)` under the L1 penalty if no entry of Σ α·y·x is larger than 1.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats

MAX_BIAS_STEPS = 200


@dataclass(frozen=True)
class SmoothLoss(ABC):
    signs: Floats
    costs: Floats

    margin: ClassVar[float]  # beyond which a row costs nothing; 0 if there is none

    @abstractmethod
    def total(self, values: Floats) -> float: ...

    @abstractmethod
    def alphas(self, values: Floats) -> Floats:
        """−cost · ℓ′, which at the optimum is the dual's solution."""

    @abstractmethod
    def curvatures(self, alphas: Floats) -> Floats:
        """cost · ℓ″"""

    @abstractmethod
    def dual(self, alphas: Floats) -> float: ...

    def balanced(self, alphas: Floats) -> Floats:
        """The α, with the heavier class scaled down to the other."""
        total, excess = float(alphas.sum()), float(alphas @ self.signs)
        if not excess:
            return alphas
        share = (total - abs(excess)) / (total + abs(excess))
        return np.where(self.signs * excess > 0, max(0.0, share) * alphas, alphas)

    def best_bias(self, products: Floats, bias: float) -> float:
        """Find it by Newton's method from `bias`, kept within a bracket."""
        low, high = -np.inf, np.inf
        for _ in range(MAX_BIAS_STEPS):
            alphas = self.alphas(products + bias)
            if abs(pull := float(alphas @ self.signs)) <= 1e-12 * alphas.sum():
                break
            low, high = (bias, high) if pull > 0 else (low, bias)
            reach = 2 * abs(bias) + 10
            step = pull / max(float(self.curvatures(alphas).sum()), abs(pull) / reach)
            if bias + step == bias:
                break
            bias = bias + step if low < bias + step < high else low / 2 + high / 2
        return bias


class SquaredHinge(SmoothLoss):
    margin = 1.0

    def total(self, values: Floats) -> float:
        return float(self.costs @ np.maximum(0, 1 - self.signs * values) ** 2)

    def alphas(self, values: Floats) -> Floats:
        return 2 * self.costs * np.maximum(0, 1 - self.signs * values)

    def curvatures(self, alphas: Floats) -> Floats:
        return 2 * self.costs * (alphas > 0)

    def dual(self, alphas: Floats) -> float:
        return float(alphas @ (1 - alphas / (4 * self.costs)))


@dataclass(frozen=True)
class SquaredSlack(SquaredHinge):
    """A squared hinge with a margin for each row, as the sides of a regressor's tube have."""

    margins: Floats

    def total(self, values: Floats) -> float:
        return super().total(values + self.signs * (1 - self.margins))

    def alphas(self, values: Floats) -> Floats:
        return super().alphas(values + self.signs * (1 - self.margins))

    def dual(self, alphas: Floats) -> float:
        return super().dual(alphas) + float(alphas @ (self.margins - 1))


class Logistic(SmoothLoss):
    margin = 0.0

    def total(self, values: Floats) -> float:
        return -float(self.costs @ special.log_expit(self.signs * values))

    def alphas(self, values: Floats) -> Floats:
        return np.asarray(self.costs * special.expit(-self.signs * values))

    def curvatures(self, alphas: Floats) -> Floats:
        return alphas * (1 - alphas / self.costs)

    def dual(self, alphas: Floats) -> float:
        shares = alphas / self.costs
        return float(self.costs @ (special.entr(shares) - special.xlog1py(1 - shares, -shares)))


SMOOTH_LOSSES: dict[str, type[SmoothLoss]] = {"squared_hinge": SquaredHinge, "logistic": Logistic}
