import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families import Kernel

KINDS: dict[str, int]
DOT_PRODUCT_KINDS: set[str]

def usable_paths() -> list[str]: ...
def current_path() -> str: ...
def level_gain() -> int: ...
def use_path(name: str) -> None: ...

class KernelOps:
    value_cost: float
    def __init__(
        self, kernel: Kernel, rows: Rows, value_cost: float, in_double: bool, exact_distances: bool
    ) -> None: ...
    def look_up(self, table: Matrix) -> KernelOps: ...
    @property
    def item_size(self) -> int: ...

class Rows:
    norms: Floats
    largest_norm: float
    mean_norm: float
    smallest_norm: float
    def __init__(self, x: Matrix, centre: Floats | None, absolute: bool = False) -> None: ...
    def on_grid(
        self, origin: float, step: float, slack: float, centre: NDArray[np.uint8]
    ) -> Rows | None: ...
