from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.solvers.dual.problem import Variables
from maxmargin.solvers.dual.working_set import WorkingSet

class Rounds:
    working_set: WorkingSet
    def __init__(self, source: KernelSource, capacity: int, n_variables: int) -> None: ...
    def run(
        self, active: Variables, tol: float, max_rounds: int, max_steps: int, seconds: float
    ) -> tuple[int, float, bool]: ...
