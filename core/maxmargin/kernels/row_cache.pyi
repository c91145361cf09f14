import numpy as np
from numpy.typing import NDArray

from maxmargin.kernels.sources import KernelSource
from maxmargin.kernels.tiles import Routines, Rows
from maxmargin.matrices import Indices
from maxmargin.team import Team

class CachedSource(KernelSource):
    def __init__(
        self,
        rows: Rows,
        routines: Routines,
        team: Team,
        value_cost: float,
        members: Indices,
        memory: NDArray[np.uint8],
    ) -> None: ...
