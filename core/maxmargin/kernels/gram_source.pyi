import numpy as np
from numpy.typing import NDArray

from maxmargin.kernels.sources import KernelSource
from maxmargin.kernels.tiles import Routines, Rows
from maxmargin.matrices import Indices, Matrix
from maxmargin.team import Team

class Block:
    def __init__(self, n_rows: int, columns: Indices, memory: NDArray[np.uint8]) -> None: ...
    @property
    def n_filled(self) -> int: ...

class GramSource(KernelSource):
    def __init__(
        self,
        rows: Rows,
        routines: Routines,
        team: Team,
        value_cost: float,
        blocks: list[list[Block]],
        group_of: Indices,
        place_of: Indices,
        second: int,
    ) -> None: ...
    def values(self, sources: Indices, targets: Indices) -> Matrix: ...
