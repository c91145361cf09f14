"""Lets short jobs pass long ones.

No estimate tells how long a fit takes, so a busy worker finds out: on a second thread, it gives a
trial to each queued job that is small enough. Meanwhile the job stays queued and keeps its place,
so a trial that is given up, or dies with its worker, leaves nothing to undo. One that finishes ends
the job, unless the job's turn came first.

Trials grow with the age of the worker's own job. So they waste little on a queue of equals, and a
job of half a minute still passes one of an hour.

A trial must make the model that the job would make in its turn, so it has the same settings. If it
takes much memory, or its time limit begins to matter, the job gets no further trial.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Select, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from maxmargin.errors import CancelledError, MaxmarginError
from maxmargin.monitor import Monitor
from maxmargin.runtime.memory import MB, Leftovers, resident_bytes
from maxmargin_service import job_queue, logs
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import clock
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import attempts, ledger, order, parts
from maxmargin_service.periodic import repeat

POLL_S = 0.1
HEAD_START_S = 0.3  # for an idle worker to take the job in the ordinary way
MIN_TRIAL_S, MAX_TRIAL_S = 3, 120
SHARE_OF_AGE = 1 / 4
GROWTH = 2  # a job's next trial is at least this many times as long as its last
SLICE_S = 1  # after which a trial gives way to a job that has had none
SHARE_OF_TIME_LIMIT = 1 / 2  # beyond which the shared CPU could cost the model
MEMORY_MB = 512  # that a trial may add to what the worker holds, or to its working memory
NOT_THE_JOBS_FAULT = ("out_of_memory", "storage_failed", "internal_error")

logger = logging.getLogger(__name__)


class _Trial(NamedTuple):
    job: JobRow
    tried_s: float
    limit_s: float
    started_at: datetime


class Backfiller:
    """`busy_s` tells for how long the worker has run its own job, or 0."""

    def __init__(
        self, backend: Backend, tasks: Mapping[str, attempts.Task], busy_s: Callable[[], float]
    ) -> None:
        limit = {
            "max_fit_memory_mb": min(MEMORY_MB, backend.settings.max_fit_memory_mb or math.inf)
        }
        self._backend = replace(backend, settings=backend.settings.model_copy(update=limit))
        self._database, self._tasks, self._busy_s = backend.database, tasks, busy_s

    def run(self) -> None:
        """Tries queued jobs, for as long as the worker is busy and there are any."""
        while self._busy_s() and (trial := self._claim()):
            logs.JOB_ID.set(trial.job.id)
            try:
                started = time.monotonic()
                outcome, must_wait = self._try(trial)
                self._conclude(trial, outcome, must_wait, time.monotonic() - started)
            finally:
                logs.JOB_ID.set(None)

    def _claim(self) -> _Trial | None:
        limit_s = min(max(MIN_TRIAL_S, SHARE_OF_AGE * self._busy_s()), MAX_TRIAL_S)
        with self._database.reading() as session:
            job_id = session.scalar(_next_candidate(session, limit_s / GROWTH))
        if job_id is None:
            return None
        with self._database.writing() as session:
            job = ledger.get_or_cancelled(session, job_id, lock=True)
            if job.status != "queued" or (tried_s := job.tried_s) is None:
                return None
            job.tried_s = None  # so a job that kills the worker does so only once
            job.attempt += 1
            return _Trial(job, tried_s, limit_s, clock(session))

    def _try(self, trial: _Trial) -> tuple[attempts.Result, bool]:
        """The outcome, and whether it is void because the job must wait for its turn."""
        monitor, started = Monitor(trial.job.request.get("time_limit_s")), time.monotonic()
        max_seconds = SHARE_OF_TIME_LIMIT * (monitor.time_limit_s or math.inf)
        max_bytes = max(resident_bytes(), self._backend.settings.memory_mb * MB) + MEMORY_MB * MB
        too_large, leftovers = threading.Event(), Leftovers()

        def watch() -> None:
            seconds = time.monotonic() - started
            if resident_bytes() > max_bytes:
                too_large.set()
            with self._database.reading() as session:
                if (
                    too_large.is_set()
                    or seconds > min(trial.limit_s, max_seconds)
                    or not _is_current(ledger.get_or_cancelled(session, trial.job.id), trial)
                    or (seconds > SLICE_S and session.scalar(_next_candidate(session, 0)))
                ):
                    monitor.cancel()

        repeat(watch, POLL_S, finished := threading.Event())
        try:
            with suppress(OperationalError):
                outcome = attempts.run(self._tasks, self._backend, trial.job, monitor)
                must_wait = too_large.is_set() or time.monotonic() - started > max_seconds
                return outcome, must_wait
            return CancelledError("The database is down."), False
        finally:
            finished.set()
            leftovers.release()

    def _conclude(
        self, trial: _Trial, outcome: attempts.Result, must_wait: bool, seconds: float
    ) -> None:
        def conclude(session: Session) -> JobRow:
            job = ledger.get_or_cancelled(session, trial.job.id, lock=True)
            if must_wait or not _is_current(job, trial):
                attempts.discard(self._backend, job, trial.job, outcome)
            elif isinstance(outcome, CancelledError):
                job.tried_s = max(trial.tried_s, seconds)
            elif _is_final(outcome):
                ledger.start(job, trial.started_at)
                attempts.record(session, self._backend, job, outcome)
            return job

        job = attempts.write(self._database, conclude)
        if job.finished_at and job.attempt == trial.job.attempt:
            attempts.log_status(job)
            attempts.clear_up(self._backend, job)
            job_queue.withdraw(job.id)
        else:
            logger.debug("Job %s was tried out of turn, and did not end", job.id)


def _next_candidate(session: Session, max_tried_s: float) -> Select[str]:
    """Those tried least come first, and the cheapest of them."""
    query = select(JobRow.id).where(
        JobRow.status == "queued",
        JobRow.tried_s <= max_tried_s,
        JobRow.created_at < clock(session) - timedelta(seconds=HEAD_START_S),
        ~order.has_predecessor(between_trainings=True),  # the newest version is the last asked for
    )
    return query.order_by(JobRow.tried_s, JobRow.cost, JobRow.created_at).limit(1)


def _is_current(job: JobRow, trial: _Trial) -> bool:
    return (job.status, job.attempt) == ("queued", trial.job.attempt)


def _is_final(outcome: attempts.Result) -> bool:
    """Whether the job would end in the same way in its turn."""
    if isinstance(outcome, MaxmarginError):
        return outcome.code not in NOT_THE_JOBS_FAULT
    return not isinstance(outcome, parts.Split)
