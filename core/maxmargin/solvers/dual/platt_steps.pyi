from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.solvers.dual.problem import Variables

class PlattSteps:
    finished: bool
    def __init__(
        self, source: KernelSource, variables: Variables, tol: float, seed: int
    ) -> None: ...
    def run(self, max_steps: int) -> int: ...
