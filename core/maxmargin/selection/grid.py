"""The search over candidates that the user has listed."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from maxmargin.selection.trials import Params, Round, Strategy, as_sweeps


def every_combination(grid: Mapping[str, Sequence[Any]]) -> list[Params]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def exhaustive(candidates: list[Params]) -> Strategy:
    # A larger γ takes longer, and workers finish together if the long sweeps start first.
    yield Round(as_sweeps(sorted(candidates, key=lambda params: -_gamma(params))), 1.0)
    return None


def _gamma(params: Params) -> float:
    return gamma if isinstance(gamma := params.get("gamma"), int | float) else 0
