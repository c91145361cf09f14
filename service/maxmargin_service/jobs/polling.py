"""Follows jobs by polling their rows, which works from any process.

One watcher polls for all of a process's clients. It reads only what can change of each job, and
the whole row of those that have changed.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import cached_property
from typing import Any

from sqlalchemy import Text, cast, select
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool

from maxmargin_service.database.connection import Database
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import ledger
from maxmargin_service.jobs.schemas import Job

MIN_PAUSE_S, MAX_PAUSE_S = 0.02, 0.2
PAUSE_PER_JOB_S = 0.0005  # so that polling takes a small share of the time, however many there are
PROGRESS_EVENTS_PER_S = 400  # to all streams together; a change of status is never held back
IDS_PER_QUERY = 1000
STOPPING = threading.Event()

logger = logging.getLogger(__name__)


def read(database: Database, job_id: str) -> Job:
    with database.reading() as session:
        return Job.model_validate(ledger.get(session, job_id))


class Snapshot:
    def __init__(self, job: Job, marker: Any = None) -> None:
        self.job = job
        self.marker = marker  # equal for as long as the job is unchanged

    @cached_property
    def json(self) -> str:
        return self.job.model_dump_json()


class Follower:
    """One client's view of a job."""

    def __init__(self, job: Job, *, wants_progress: bool) -> None:
        self.latest = self.told = Snapshot(job)
        self.wants_progress = wants_progress
        self.told_at = time.monotonic()
        self.is_abandoned = False  # the job is gone, or the process is stopping
        self._has_news = asyncio.Event()

    @property
    def is_over(self) -> bool:
        return self.latest.job.ended or self.is_abandoned

    async def wait(self, seconds: float) -> bool:
        """Waits for news, and returns whether any came in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._has_news.wait()
        has_news = self._has_news.is_set()
        self._has_news.clear()
        return has_news

    def update(self, snapshot: Snapshot | None, progress_before: float) -> None:
        """Mere progress wakes only a client that was last told before `progress_before`."""
        if snapshot is self.told:
            return
        if snapshot is None:
            self.is_abandoned = True
        else:
            self.latest = snapshot
        is_due = self.told_at < progress_before or self.latest.job.status != self.told.job.status
        if self.is_over or (self.wants_progress and is_due):
            self.told, self.told_at = self.latest, time.monotonic()
            self._has_news.set()


class Watcher:
    """Not thread-safe: call it from the event loop only."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._followers: set[Follower] = set()
        self._snapshots: dict[str, Snapshot] = {}
        self._polling: asyncio.Task[None] | None = None
        self._joined = asyncio.Event()
        self._joined_at = 0.0

    async def wait_for(self, job: Job, seconds: float) -> Job:
        """Returns the job when it ends, the time is up or the process stops."""
        with self.following(job, wants_progress=False) as follower:
            if not follower.is_over:
                await follower.wait(seconds)
        if follower.is_abandoned and not STOPPING.is_set():
            return await run_in_threadpool(read, self._database, job.id)  # which says it is gone
        return follower.latest.job

    @contextmanager
    def following(self, job: Job, *, wants_progress: bool) -> Iterator[Follower]:
        self._followers.add(follower := Follower(job, wants_progress=wants_progress))
        self._joined_at = time.monotonic()
        self._joined.set()
        if self._polling is None or self._polling.done():
            # In an empty context, or its log lines would bear this request's id.
            self._polling = asyncio.create_task(self._keep_polling(), context=Context())
        try:
            yield follower
        finally:
            self._followers.remove(follower)

    async def _keep_polling(self) -> None:
        while self._followers:
            await self._pause()
            if STOPPING.is_set():
                for follower in self._followers:
                    follower.update(None, 0)
                continue
            try:
                await self._poll()
            except OperationalError:  # a job outlasts an outage, and so does the wait for it
                pass
            except Exception:
                logger.exception("Polling the jobs failed, and will be tried again")
        self._snapshots = {}

    async def _pause(self) -> None:
        """Pauses only briefly while a client is new, since many jobs are quick."""
        least_s = min(max(MIN_PAUSE_S, PAUSE_PER_JOB_S * len(self._snapshots)), 1)
        pause_s = min((time.monotonic() - self._joined_at) / 20, MAX_PAUSE_S)
        self._joined.clear()
        await asyncio.sleep(least_s)
        if pause_s > least_s:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause_s - least_s):
                    await self._joined.wait()

    async def _poll(self) -> None:
        # One that joins during the query may already know more than its answer does.
        followers = list(self._followers)
        ids = list({follower.latest.job.id for follower in followers})
        self._snapshots = await run_in_threadpool(self._read, ids)
        n_streams = sum(follower.wants_progress for follower in followers)
        progress_before = time.monotonic() - n_streams / PROGRESS_EVENTS_PER_S
        for follower in followers:
            follower.update(self._snapshots.get(follower.latest.job.id), progress_before)

    def _read(self, ids: list[str]) -> dict[str, Snapshot]:
        changing = select(JobRow.id, JobRow.status, JobRow.attempt, cast(JobRow.progress, Text))
        snapshots = {}
        with self._database.reading() as session:
            for start in range(0, len(ids), IDS_PER_QUERY):
                query = changing.where(JobRow.id.in_(ids[start : start + IDS_PER_QUERY]))
                changed = {}
                for marker in session.execute(query).all():
                    known = self._snapshots.get(job_id := marker[0])
                    if known is not None and known.marker == marker:
                        snapshots[job_id] = known
                    else:
                        changed[job_id] = marker
                if changed:
                    for row in session.scalars(select(JobRow).where(JobRow.id.in_(changed))):
                        snapshots[row.id] = Snapshot(Job.model_validate(row), changed[row.id])
        return snapshots
