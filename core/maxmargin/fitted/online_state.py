"""What a model keeps in order to go on with further rows."""

from dataclasses import dataclass
from typing import Annotated

from maxmargin.kernels.nystrom import NystromMap
from maxmargin.solvers.linear.stream import Checkpoint
from maxmargin.states.shapes import Items


@dataclass(frozen=True)
class OnlineState:
    # A problem's checkpoint is None until it has had rows.
    checkpoints: Annotated[list[Checkpoint | None], Items(Checkpoint | None, "problems")]
    nystrom: NystromMap | None
