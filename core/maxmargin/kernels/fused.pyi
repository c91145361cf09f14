from maxmargin.kernels.sources import KernelSource
from maxmargin.kernels.tiles import Routines, Rows
from maxmargin.team import Team

class FusedSource(KernelSource):
    def __init__(
        self, rows: Rows, routines: Routines, team: Team, value_cost: float, room: int
    ) -> None: ...
