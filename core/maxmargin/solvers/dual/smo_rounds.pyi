from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.solvers.dual.problem import DualProblem, Variables
from maxmargin.solvers.dual.working_set import WorkingSet

def solve_wholes(
    matrix: Floats,
    problem: DualProblem,
    variables: Variables,
    edges: Indices,
    tol: float,
    steps_per_variable: int,
    spare_steps: int,
) -> list[tuple[int, float, float, float, float, float]] | None: ...

class Rounds:
    working_set: WorkingSet
    def __init__(self, source: KernelSource, capacity: int, n_variables: int) -> None: ...
    def run(
        self, active: Variables, tol: float, max_rounds: int, max_steps: int, seconds: float
    ) -> tuple[int, float, bool]: ...
