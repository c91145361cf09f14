from maxmargin.data.matrices import Floats, Matrix
from maxmargin.runtime.pool import ThreadPool

def descend(
    columns: Matrix,
    curvatures: Floats,
    total: float,
    slopes: Floats,
    weights: Floats,
    accuracy: float,
    max_passes: int,
    seconds: float,
    pool: ThreadPool,
) -> None: ...
