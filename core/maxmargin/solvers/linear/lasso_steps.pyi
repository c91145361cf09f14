from maxmargin.data.matrices import Floats, Matrix
from maxmargin.runtime.pool import ThreadPool

class LassoModel:
    def __init__(
        self, columns: Matrix, bias_column: Floats, linear: Floats, start: Floats
    ) -> None: ...
    def descend(
        self, accuracy: float, max_passes: int, seconds: float, pool: ThreadPool
    ) -> Floats: ...
