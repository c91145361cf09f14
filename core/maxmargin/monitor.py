"""The link between a running fit and whoever watches it."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from maxmargin.errors import CancelledError
from maxmargin.journal import Journal

SECONDS_BETWEEN_REPORTS = 0.02
# What predictions may take past the time limit, so that a fit which used it all still gets scores.
MIN_GRACE_S = 0.25
GRACE_SHARE = 0.05  # of the limit


class OutOfTimeError(Exception):
    """Ends work that has no partial result. Its caller goes on without it, so no user sees this."""


class CheckpointStore(Protocol):
    def load(self) -> bytes | None:
        """Returns what was last saved, if anything."""

    def save(self, state: bytes, /) -> None:
        """The training waits for it, on any one of its threads, and fails if it raises."""


class Progress(NamedTuple):
    stage: str
    fraction: float
    iterations: int
    kkt_violation: float | None


class Monitor:
    """Solvers write their progress here and read the stop flag; they never wait on it.

    Read `progress` and call `cancel` from any thread. The time limit counts from construction.
    `train` saves its work to `checkpoints` now and then, and resumes from what it finds there.
    """

    def __init__(
        self, time_limit_s: float | None = None, *, checkpoints: CheckpointStore | None = None
    ) -> None:
        self.checkpoints, self.journal = checkpoints, Journal()
        self.stop_flag = np.zeros(1, dtype=np.int32)  # an array, for code that runs without the GIL
        self.set_time_limit(time_limit_s)
        self._stage = ("prepare", 0.0, 0.0)
        self._fractions: list[float] = []
        self._iterations: list[int] = []
        self._violations: list[float | None] = []
        self._furthest = 0.0
        self._cancelled = False

    def set_time_limit(self, seconds: float | None) -> None:
        """Sets a limit that counts from now."""
        self.time_limit_s = seconds
        self.deadline = math.inf if seconds is None else time.monotonic() + seconds

    def cancel(self) -> None:
        """Stops the work soon, which then raises `CancelledError`."""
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

    def raise_if_out_of_time(self) -> None:
        if self.seconds_left <= 0:
            raise OutOfTimeError

    @contextmanager
    def reserving(self, seconds: float) -> Iterator[None]:
        """Within it, the deadline is this much earlier."""
        self.deadline -= seconds
        try:
            yield
        finally:
            self.deadline += seconds

    def in_time(self, chunks: Iterable[slice]) -> Iterator[slice]:
        """Yields a prediction's chunks. After the first, it raises once the grace period ends."""
        grace = max(MIN_GRACE_S, GRACE_SHARE * (self.time_limit_s or 0))
        grace_ends = time.monotonic() + grace
        for number, chunk in enumerate(chunks):
            self.raise_if_cancelled()
            if number and time.monotonic() > grace_ends:
                self.raise_if_out_of_time()
            yield chunk

    def counting(self, parts: Sequence[slice]) -> Iterator[slice]:
        """Yields the parts of work that is not a fit, and advances the progress after each."""
        self._fractions = fractions = [0.0]
        for part in parts:
            yield part
            fractions[0] = part.stop / parts[-1].stop

    def begin_stage(self, name: str, start: float, end: float) -> None:
        """Name the work that takes the overall fraction from `start` to `end`."""
        self.raise_if_cancelled()
        self._fractions = []
        self._stage = (name, start, end)

    @contextmanager
    def first_part(self, name: str, share: float) -> Iterator[None]:
        """Gives this share of the stage to other work, which reports as one machine."""
        stage, start, end = self._stage
        self.begin_stage(name, start, middle := start + share * (end - start))
        self.begin_fit(1)
        yield
        self.begin_stage(stage, middle, end)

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
        """Returns the stage, the fraction done, and the solver's iterations and violation."""
        (name, start, end), fractions = self._stage, self._fractions
        done = sum(fractions) / len(fractions) if fractions else 0.0
        self._furthest = max(self._furthest, start + (end - start) * done)
        violations = [value for value in self._violations if value is not None]
        return Progress(name, self._furthest, sum(self._iterations), max(violations, default=None))


class MonitorPart(Monitor):
    """Watches one of several fits, which the whole monitor counts as its machines. It takes
    that machine's fraction across the `span`."""

    def __init__(self, whole: Monitor, number: int, span: tuple[float, float] = (0, 1)) -> None:
        super().__init__(whole.time_limit_s)
        self.stop_flag, self.deadline, self.journal = whole.stop_flag, whole.deadline, whole.journal
        self._whole, self._number = whole, number
        self._next_report, self._span = 0.0, span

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
            (start, end), progress = self._span, self.progress
            self._whole.report(
                self._number, start + (end - start) * progress.fraction, *progress[2:]
            )
