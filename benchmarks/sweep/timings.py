"""Draws data, and times calls that take turns."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

TURNS = 3
MIN_TURN_S = 0.05  # a quicker call is repeated for so long
LONG_S = 3  # a slower call gets one turn
SIZES = {"small": 200, "usual": 1500, "large": 15_000}

Call = Callable[[], object]


class Timing(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    remark: str = ""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    def __str__(self) -> str:
        times = f"{1000 * self.seconds:,.3f} | {1000 * self.peer_seconds:,.3f}"
        return f"| {self.work} | {times} | {self.ratio:.2f}× | {self.peer} | {self.remark} |"


def in_turns(calls: Mapping[str, Call]) -> dict[str, float]:
    """Returns each call's median seconds."""
    taken: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(TURNS):
        for name, call in calls.items():
            if not taken[name] or taken[name][0] < LONG_S:
                taken[name].append(_seconds(call))
    return {name: statistics.median(some) for name, some in taken.items()}


def _seconds(call: Call) -> float:
    times: list[float] = []
    while sum(times) < MIN_TURN_S:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def drawn(
    seed: int, n_rows: int, n_columns: int, n_classes: int | None = 2, density: float = 1
) -> tuple[Any, Any]:
    """Returns rows, and noisy labels that follow them: a quantity if there are no classes."""
    random = np.random.default_rng(seed)
    x: Any
    if density < 1:
        x = sparse.random_array((n_rows, n_columns), density=density, format="csr", rng=random)
        x = sparse.csr_matrix(
            (x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape
        )
    else:
        x = random.normal(size=(n_rows, n_columns))
    values = x @ random.normal(size=(n_columns, n_classes or 1))
    values = (values - values.mean(axis=0)) / values.std() + random.normal(size=values.shape) / 3
    return x, values.argmax(axis=1) if n_classes else values[:, 0]
