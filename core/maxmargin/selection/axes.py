"""What the automatic search tunes for an estimator, and around which values."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.targets import as_targets
from maxmargin.errors import InvalidInputError, listed
from maxmargin.estimators.base import Estimator
from maxmargin.selection.folds import EncodedFold
from maxmargin.selection.trials import Params


class Axis(NamedTuple):
    """A parameter's values on a ladder, whose step 0 is at `centre`."""

    name: str
    centre: float
    coarse: range  # the steps to try first
    reach: range  # and all that there are
    ratio: float = 2

    def value(self, step: int) -> float:
        value = self.centre * self.ratio**step
        return max(1, round(value)) if self.name == "k" else float(f"{value:.4g}")


def _steps(first: int, last: int, stride: int = 1) -> range:
    return range(first, last + 1, stride)


def constants_of(estimator: Estimator[Any]) -> list[str]:
    given = estimator.get_params()
    names: list[str] = [name for name in ("C", "nu", "epsilon", "k", "ridge") if name in given]
    if given.get("hard_margin"):
        names.remove("C")
    return names + ["gamma"] * ("gamma" in estimator.kernel_family.parameters)


def tunable(estimator: Estimator[Any], fixed: Collection[str]) -> list[str]:
    names, kernel = constants_of(estimator), estimator.kernel_family
    if not (free := [name for name in names if name not in fixed]):
        cause = f"the estimator fixes {listed(names)}" if names else "it has no such parameter"
        raise InvalidInputError(
            f"The automatic search has nothing to tune for this {estimator.type_name}: {cause}. "
            f"{'Leave those out, or give' if names else 'Give'} a grid.",
            code="nothing_to_tune",
        )
    if kernel.gamma_only_scales and {"C", "gamma"} <= set(free):
        free.remove("gamma")
    return free


def starting_points(tuned: list[str]) -> list[Params]:
    """Returns the untuned estimator, and its nearest relatives in case the rows rule it out."""
    if "nu" in tuned:
        return [{"nu": 0.5**halvings} for halvings in range(1, 20)]
    return [{}, {"k": 1}] if "k" in tuned else [{}]


def axes_for(estimator: Estimator[Any], names: list[str], fold: EncodedFold) -> list[Axis]:
    """Centres the axes on the scale of a fold's rows, targets and weights."""
    x, weights, given = fold.encoded.x, fold.examples.weights, estimator.get_params()
    kernel = estimator.kernel_family
    gamma, spread = kernel.scale_gamma(x, weights), 1.0
    if estimator.task == "regression":
        targets = as_targets(fold.encoded.labels, len(weights))[weights > 0]
        spread = float(targets.std()) or 1.0
    # C trades against the size of the kernel's values, which is 1 / γ for the linear one.
    size = 1 / gamma if kernel.is_linear else kernel.typical_value(x, fold.examples.rows)
    cost = spread / weights[weights > 0].mean() / (size if size > 0 else 1)
    nu = given.get("nu", 0.5)  # a feasible one
    nu_steps = _steps(0, 0) if "C" in given else _steps(-8, 0, 2)
    axes = (
        Axis("C", _power_of_two(min(cost, 1e20)), _steps(-2, 8, 2), _steps(-12, 16)),
        Axis("gamma", gamma, _steps(-6, 4, 2), _steps(-20, 20)),
        Axis("nu", nu, nu_steps, _steps(-16, math.floor(-2 * math.log2(nu))), math.sqrt(2)),
        Axis("epsilon", spread / 10, _steps(0, 0), _steps(-6, 3)),
        Axis("k", 5, _steps(-4, 8, 2), _steps(-4, 16), math.sqrt(2)),
        Axis("ridge", _power_of_two(1 / (gamma * x.shape[1])), _steps(-6, 12, 2), _steps(-20, 24)),
    )
    return [axis for axis in axes if axis.name in names]


def _power_of_two(value: float) -> float:
    return float(2 ** np.round(np.log2(value)))
