"""The link between a running fit and whoever watches it."""

import math
import time
from typing import NamedTuple

import numpy as np

from maxmargin.errors import CancelledError

SECONDS_BETWEEN_REPORTS = 0.02


class Progress(NamedTuple):
    stage: str
    fraction: float
    iterations: int
    kkt_violation: float | None


class Monitor:
    """Solvers write their progress here and read the stop flag; they never wait on it.

    Read `progress` and call `cancel` from any thread. The time limit counts from construction.
    """

    def __init__(self, time_limit_s: float | None = None) -> None:
        self.stop_flag = np.zeros(1, dtype=np.int32)  # an array, for code that runs without the GIL
        self.deadline = math.inf if time_limit_s is None else time.monotonic() + time_limit_s
        self._stage = ("prepare", 0.0, 0.0)
        self._fractions: list[float] = []
        self._iterations: list[int] = []
        self._violations: list[float | None] = []
        self._furthest = 0.0
        self._cancelled = False

    def cancel(self) -> None:
        self._cancelled = True
        self.halt()

    def halt(self) -> None:
        """Stop the running solvers, as when one of them has failed, until `resume`."""
        self.stop_flag[0] = 1

    def resume(self) -> None:
        self.stop_flag[0] = 0
        if self._cancelled:
            self.halt()

    def raise_if_cancelled(self) -> None:
        if self.stop_flag[0]:
            raise CancelledError("The fit was cancelled.")

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def begin_stage(self, name: str, start: float, end: float) -> None:
        """Name the work that takes the overall fraction from `start` to `end`."""
        self.raise_if_cancelled()
        self._fractions = []
        self._stage = (name, start, end)

    def begin_fit(self, n_machines: int) -> None:
        if self._stage[0] == "prepare":
            self.begin_stage("fit", 0.0, 1.0)
        self._fractions = [0.0] * n_machines
        self._iterations = [0] * n_machines
        self._violations = [None] * n_machines

    def report(
        self, machine: int, fraction: float, iterations: int, kkt_violation: float | None
    ) -> None:
        self._fractions[machine] = fraction
        self._iterations[machine] = iterations
        self._violations[machine] = kkt_violation

    @property
    def progress(self) -> Progress:
        (name, start, end), fractions = self._stage, self._fractions
        done = sum(fractions) / len(fractions) if fractions else 0.0
        self._furthest = max(self._furthest, start + (end - start) * done)
        violations = [value for value in self._violations if value is not None]
        return Progress(name, self._furthest, sum(self._iterations), max(violations, default=None))


class MonitorPart(Monitor):
    """Watches one of several fits, which the whole monitor counts as its machines."""

    def __init__(self, whole: Monitor, number: int) -> None:
        super().__init__()
        self.stop_flag, self.deadline = whole.stop_flag, whole.deadline
        self._whole, self._number = whole, number
        self._next_report = 0.0

    def cancel(self) -> None:
        self._whole.cancel()

    def resume(self) -> None:
        self._whole.resume()

    def report(
        self, machine: int, fraction: float, iterations: int, kkt_violation: float | None
    ) -> None:
        super().report(machine, fraction, iterations, kkt_violation)
        # Summing over thousands of machines at every report would cost more than fitting them.
        if len(self._fractions) < 100 or time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
            self._whole.report(self._number, *self.progress[1:])
