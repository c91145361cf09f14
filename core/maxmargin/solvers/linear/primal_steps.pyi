from typing import Any

from maxmargin.data.matrices import Floats, Indices
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.iterates import Iterates
from maxmargin.solvers.linear.losses import Loss
from maxmargin.solvers.linear.rates import Rates

class PrimalSteps:
    loss: float
    def __init__(
        self,
        design: Design,
        loss: Loss,
        row_weights: Floats,
        order: Indices,
        batch_size: int,
        random_state: int,
    ) -> None: ...
    def state(self, iterates: Iterates) -> list[Any]: ...
    def resume(self, iterates: Iterates, state: list[Any]) -> None: ...
    def run(
        self, iterates: Iterates, rates: Rates, n_passes: int, pool: ThreadPool, seconds: float
    ) -> int: ...
