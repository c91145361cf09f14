"""What any solver is told about one machine, besides its problem."""

import math
import time
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from maxmargin.journal import NO_ENTRY, Entry
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.runtime.pool import ThreadPool

# "exact" is for a method with a closed form, and "separated" for one that ends on no mistakes.
StopReason: TypeAlias = Literal[
    "tolerance", "exact", "separated", "max_iter", "time_limit", "stalled"
]


class SlowStartError(OutOfTimeError):
    """A solver cannot even evaluate its starting point in the time left."""

    def __init__(self, seconds_needed: float) -> None:
        self.seconds_needed = seconds_needed


@dataclass(frozen=True)
class SolverContext:
    pool: ThreadPool
    monitor: Monitor
    machine: int
    tol: float
    max_iter: int | None = None
    deadline: float = math.inf
    memory_bytes: int = 0
    entry: Entry = NO_ENTRY  # where a solver offers its state for checkpoints, and resumes it
    may_give_up: bool = False  # with a `SlowStartError`, since the caller has another answer

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def random_state(self, seed: int, *place: int) -> int:
        """Each machine has a generator to itself, so no result depends on the threads' timing."""
        sequence = np.random.SeedSequence([seed, self.machine, *place])
        return int(sequence.generate_state(1, np.uint64)[0])

    def report(self, fraction: float, iterations: int, kkt_violation: float | None) -> None:
        self.monitor.raise_if_cancelled()
        self.monitor.report(self.machine, fraction, iterations, kkt_violation)
