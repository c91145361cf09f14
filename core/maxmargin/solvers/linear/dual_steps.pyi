from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.linear.ascent import StepSetup
from maxmargin.solvers.linear.losses import JointLoss
from maxmargin.solvers.linear.smooth_losses import SquaredHinge

class Steps:
    reach: float
    def back_off(self) -> None: ...
    def run(
        self,
        active: NDArray[np.int32],
        dual: float,
        mass: float,
        target: float,
        max_visits: int,
        pool: ThreadPool,
        seconds: float,
        on_pass: Callable[[int], None],
    ) -> int: ...

class BoxSteps(Steps):
    def __init__(self, problem: DualProblem, beta: Floats, setup: StepSetup) -> None: ...

class SquaredHingeSteps(Steps):
    def __init__(self, loss: SquaredHinge, beta: Floats, setup: StepSetup) -> None: ...

class JointSteps(Steps):
    def __init__(
        self, loss: JointLoss, alpha: Floats, is_active: NDArray[np.uint8], setup: StepSetup
    ) -> None: ...
