"""The two primal problems: ½‖w‖² plus one of these losses. Neither penalises a bias."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.linear.piecewise import best_multiple, best_shift


class Polished(NamedTuple):
    multiple: float  # of the weights
    biases: Floats
    objective: float


class Loss(ABC):
    """Σ cost · max(0, margin − m), over each row's margins m."""

    def __init__(self, codes: Indices, costs: Floats, n_outputs: int, margin: float) -> None:
        self.codes = codes.astype(np.int32)
        self.costs = costs
        self.n_outputs = n_outputs
        self.margin = margin

    @abstractmethod
    def margins(self, values: Floats) -> Floats:
        """The margins of these decision values; infinite where there is no constraint."""

    @abstractmethod
    def polish(
        self, squared_norm: float, products: Floats, biases: Floats, min_multiple: float = 0.0
    ) -> Polished:
        """Better biases, and a better multiple of the weights that gave these products."""

    def total(self, values: Floats) -> float:
        slacks = np.maximum(0, self.margin - self.margins(values))
        return float((self.costs[:, None] * slacks).sum())

    def _best_multiple(self, squared_norm: float, margins: Floats, costs: Floats) -> float:
        linear = np.full(len(costs), -self.margin)
        return best_multiple(squared_norm, margins, linear, np.zeros(len(costs)), costs)

    def _polished(
        self, multiple: float, squared_norm: float, products: Floats, biases: Floats
    ) -> Polished:
        loss = self.total(multiple * products + biases)
        return Polished(multiple, biases, multiple**2 * squared_norm / 2 + loss)


class HingeLoss(Loss):
    """Two classes and one function; a row's margin is y·f(x)."""

    def __init__(self, signs: Floats, costs: Floats, margin: float = 1.0) -> None:
        super().__init__((signs > 0).astype(np.int32), costs, 1, margin)
        self.signs = signs

    @property
    def is_one_sided(self) -> bool:
        return bool(self.signs.min() == self.signs.max())

    def margins(self, values: Floats) -> Floats:
        return self.signs[:, None] * values

    def polish(
        self, squared_norm: float, products: Floats, biases: Floats, min_multiple: float = 0.0
    ) -> Polished:
        """The exact bias and multiple. At the best bias, the loss is that of pairs of rows: each
        unit of cost among the positives, worst first, with its like among the negatives."""
        signed = self.signs * products[:, 0]
        order = np.argsort(signed)
        sides = [order[self.codes[order] == code] for code in (0, 1)]
        totals = [np.cumsum(self.costs[side]) for side in sides]
        ends = np.union1d(*totals)
        ends = ends[ends <= min(total[-1] for total in totals)]
        negative, positive = (
            signed[side[np.searchsorted(total, ends)]]
            for side, total in zip(sides, totals, strict=True)
        )
        t = self._best_multiple(
            squared_norm, (negative + positive) / 2, 2 * np.diff(ends, prepend=0)
        )
        t = max(t, min_multiple)
        bias = _best_bias(t * signed - self.margin, self.signs, self.costs)
        return self._polished(t, squared_norm, products, np.array([bias]))


class JointLoss(Loss):
    """The Weston-Watkins loss: a function for each class, and a margin of 2 over each wrong one."""

    def __init__(self, codes: Indices, costs: Floats, n_classes: int) -> None:
        super().__init__(codes, costs, n_classes, 2.0)
        self.true_class = (np.arange(len(codes)), self.codes)

    def margins(self, values: Floats) -> Floats:
        margins: Floats = values[self.true_class][:, None] - values
        margins[self.true_class] = np.inf
        return margins

    def polish(
        self, squared_norm: float, products: Floats, biases: Floats, min_multiple: float = 0.0
    ) -> Polished:
        """Optimises each bias in turn, and then the multiple of everything."""
        biases = biases.copy()
        excess = self.margins(products + biases) - self.margin
        for k in range(self.n_outputs):
            members = self.codes == k
            raised = np.delete(excess[members], k, axis=1)
            shift = _best_bias(
                np.append(raised, excess[~members, k]),
                np.repeat([1.0, -1.0], [raised.size, len(members) - len(raised)]),
                np.append(np.repeat(self.costs[members], raised.shape[1]), self.costs[~members]),
            )
            biases[k] += shift
            excess[members] += shift
            excess[:, k] -= shift
        rival = np.isfinite(excess)
        costs = np.repeat(self.costs, self.n_outputs - 1)
        t = max(self._best_multiple(squared_norm, excess[rival] + self.margin, costs), min_multiple)
        return self._polished(t, squared_norm, products, t * (biases - biases.mean()))


def _best_bias(excess: Floats, signs: Floats, costs: Floats) -> float:
    """The b that minimises Σ cost · max(0, −(excess + sign·b))."""
    bounds = signs * costs
    return best_shift(signs * excess, np.minimum(bounds, 0), np.maximum(bounds, 0))
