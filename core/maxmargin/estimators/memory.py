"""What a model keeps in order to go on with further rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin.kernels.functions import Kernel
from maxmargin.kernels.nystrom import NystromMap
from maxmargin.matrices import matrix_from_state, matrix_to_state, to_dense
from maxmargin.solvers.linear.stream import Checkpoint

BY_FEATURE = ("weights", "mean_weights", "centre")  # mostly zeros, for a pair of classes of text


@dataclass(frozen=True)
class Memory:
    checkpoints: list[Checkpoint | None]  # one for each problem; None if it has had no rows yet
    nystrom: NystromMap | None

    def to_state(self) -> dict[str, Any]:
        nystrom = self.nystrom
        return {
            "checkpoints": [own and _checkpoint_to_state(own) for own in self.checkpoints],
            "landmarks": nystrom and matrix_to_state(nystrom.landmarks),
            "whitener": nystrom and nystrom.whitener,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], kernel: Kernel) -> Self:
        nystrom = None
        if state["whitener"] is not None:
            nystrom = NystromMap(kernel, matrix_from_state(state["landmarks"]), state["whitener"])
        return cls([own and _checkpoint_from_state(own) for own in state["checkpoints"]], nystrom)


def _checkpoint_to_state(checkpoint: Checkpoint) -> dict[str, Any]:
    state = dict(vars(checkpoint))
    for name in BY_FEATURE:
        values = np.atleast_2d(state[name])
        is_sparse = np.count_nonzero(values) < values.size / 2
        state[name] = matrix_to_state(sparse.csr_array(values) if is_sparse else values)
    return state


def _checkpoint_from_state(state: dict[str, Any]) -> Checkpoint:
    arrays = {name: to_dense(matrix_from_state(state[name])) for name in BY_FEATURE}
    return Checkpoint(**{**state, **arrays, "centre": arrays["centre"][0]})
