"""What a model keeps in order to go on with further rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, matrix_from_state, matrix_to_state, to_dense
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.nystrom import NystromMap
from maxmargin.solvers.linear.stream import Checkpoint


@dataclass(frozen=True)
class OnlineState:
    checkpoints: list[Checkpoint | None]  # one for each problem; None if it has had no rows yet
    nystrom: NystromMap | None

    def to_state(self) -> dict[str, Any]:
        nystrom = self.nystrom
        return {
            "checkpoints": [last and _checkpoint_to_state(last) for last in self.checkpoints],
            "landmarks": nystrom and matrix_to_state(nystrom.landmarks),
            "whitener": nystrom and nystrom.whitener,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], kernel: Kernel) -> Self:
        nystrom = None
        if state["whitener"] is not None:
            nystrom = NystromMap(kernel, matrix_from_state(state["landmarks"]), state["whitener"])
        return cls(
            [last and _checkpoint_from_state(last) for last in state["checkpoints"]], nystrom
        )


def _checkpoint_to_state(checkpoint: Checkpoint) -> dict[str, Any]:
    return {
        "weights": _compact(checkpoint.weights),
        "intercepts": checkpoint.intercepts,
        "mean_weights": _compact(checkpoint.mean_weights),
        "mean_intercepts": checkpoint.mean_intercepts,
        "centre": _compact(checkpoint.centre[None]),
        "mean_norm": checkpoint.mean_norm,
        "total_cost": checkpoint.total_cost,
        "visits": checkpoint.visits,
        "violations": checkpoint.violations,
    }


def _checkpoint_from_state(state: dict[str, Any]) -> Checkpoint:
    return Checkpoint(
        weights=to_dense(matrix_from_state(state["weights"])),
        intercepts=state["intercepts"],
        mean_weights=to_dense(matrix_from_state(state["mean_weights"])),
        mean_intercepts=state["mean_intercepts"],
        centre=to_dense(matrix_from_state(state["centre"]))[0],
        mean_norm=state["mean_norm"],
        total_cost=state["total_cost"],
        visits=state["visits"],
        violations=state["violations"],
    )


def _compact(values: Floats) -> Any:
    """Sparse if it is mostly zeros, as are the weights for a pair of classes of text."""
    is_sparse = np.count_nonzero(values) < values.size / 2
    return matrix_to_state(sparse.csr_array(values) if is_sparse else values)
