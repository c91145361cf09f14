"""Spreads a long search over the workers.

The job runs the search from its start each time that it is taken. Sweeps that are finished cost
nothing, short ones run on the spot, and at the first long round it splits into parts.
"""

import hashlib
import math
import time
from dataclasses import dataclass, field, replace

from sqlalchemy.orm import Session

from maxmargin.monitor import Monitor
from maxmargin.selection.search import SearchStrategy
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import Sweep, Trial, key_of
from maxmargin.training.training import Trained, Training
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import heartbeat, parts

# A round is long if it looks so from the data's shape, or once the job has shown it to be.
LONG_WORK = 1e11
LONG_S = 3
MAX_PARTS = 64  # in a round; each loads and preprocesses the data


class _LongRoundError(Exception):
    def __init__(self, split: parts.Split) -> None:
        self.split = split


@dataclass
class _Rounds:
    sweeper: Sweeper
    earlier: dict[str, list[Trial]]
    may_split: bool
    found: dict[str, list[Trial]] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def run(self, sweeps: list[Sweep], monitor: Monitor, start: float, end: float) -> list[Trial]:
        left = [sweep for sweep in sweeps if _key(sweep) not in self.earlier]
        step = (end - start) / len(sweeps)
        looks_long = sum(map(self.sweeper.work, left)) > LONG_WORK
        while left and monitor.seconds_left > 0:
            at = end - step * len(left)
            if self.may_split and (looks_long or time.monotonic() - self.started > LONG_S):
                raise _LongRoundError(self._split(left, monitor, (at, end)))
            sweep = left.pop(0)
            self.found[_key(sweep)] = self.sweeper.run_sweeps([sweep], monitor, at, at + step)
        known = self.earlier | self.found
        return [trial for sweep in sweeps for trial in known.get(_key(sweep), [])]

    def _split(
        self, sweeps: list[Sweep], monitor: Monitor, span: tuple[float, float]
    ) -> parts.Split:
        seconds = monitor.seconds_left if math.isfinite(monitor.deadline) else None
        requests = [
            {"sweeps": sweeps[first::MAX_PARTS], "seconds": seconds}
            for first in range(min(MAX_PARTS, len(sweeps)))
        ]
        return parts.Split("search_part", requests, self.found, "search", span)


def run_or_split(
    backend: Backend, job: JobRow, training: Training, monitor: Monitor
) -> Trained | parts.Split:
    if not isinstance(search := training.chooser, SearchStrategy) or search.keeps_predictions:
        return training.run(monitor)
    with backend.database.reading() as session:
        earlier, spent = parts.results(session, job.id), parts.seconds_spent(session, job.id)
        # Each part loads the data again, which a search against the clock must get back in workers.
        may_split = search.time_limit_s is None or heartbeat.count_idle(session) > 0
    try:
        return training.run(monitor, _Rounds(search.sweeper, earlier, may_split).run, spent)
    except _LongRoundError as long_round:
        limit = monitor.time_limit_s
        return replace(long_round.split, seconds_spent=limit - monitor.seconds_left if limit else 0)


def set_deadline(session: Session, job: JobRow, part: JobRow, monitor: Monitor) -> None:
    """A round's parts share its seconds, which pass only while one of them runs."""
    # A part that an earlier release queued has no seconds of its own.
    if (seconds := part.request.get("seconds", job.request.get("time_limit_s"))) is not None:
        in_round = parts.seconds_spent(session, job.id) - part.request.get("spent", 0)
        monitor.deadline = time.monotonic() + seconds - in_round


def run_part(part: JobRow, training: Training, monitor: Monitor) -> parts.PartResult:
    search, sweeps = training.chooser, part.request["sweeps"]
    assert isinstance(search, SearchStrategy)
    if search.keeps_predictions:  # an earlier release split it, and its job now does all the work
        return parts.PartResult({})
    found, n_sweeps = {}, len(sweeps)
    with training.checkpointing(monitor):
        for at, sweep in enumerate(sweeps):
            span = at / n_sweeps, (at + 1) / n_sweeps
            found[_key(sweep)] = search.sweeper.run_sweeps([sweep], monitor, *span)
    return parts.PartResult(found)


def _key(sweep: Sweep) -> str:
    return hashlib.sha256(key_of(sweep).encode()).hexdigest()
