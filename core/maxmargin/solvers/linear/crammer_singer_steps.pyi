from maxmargin.data.matrices import Floats, Indices
from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.linear.design import Design

def run_passes(
    design: Design,
    codes: Indices,
    costs: Floats,
    beta: Floats,
    vectors: Floats,
    active: Indices,
    n_passes: int,
    random_state: int,
    pool: ThreadPool,
) -> None: ...
