"""Follows a job by polling its row, which works from any process."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool

from maxmargin_service.database.connection import Database
from maxmargin_service.jobs import ledger
from maxmargin_service.jobs.schemas import Job

MIN_PAUSE_S, MAX_PAUSE_S = 0.02, 0.2
STOPPING = threading.Event()


def read(database: Database, job_id: str) -> Job:
    with database.reading() as session:
        return Job.model_validate(ledger.get(session, job_id))


async def follow(database: Database, job_id: str, seconds: float) -> AsyncIterator[Job]:
    """Yields the job at each poll, until it ends, the time is up or the process stops."""
    started, job = time.monotonic(), await run_in_threadpool(read, database, job_id)
    while True:
        yield job
        waited = time.monotonic() - started
        if job.ended or waited >= seconds or STOPPING.is_set():
            return
        await asyncio.sleep(min(max(MIN_PAUSE_S, waited / 20), MAX_PAUSE_S))
        with suppress(OperationalError):  # the job outlasts an outage, and so does the wait for it
            job = await run_in_threadpool(read, database, job_id)


async def wait_for(database: Database, job_id: str, seconds: float) -> Job:
    async for job in follow(database, job_id, seconds):
        latest = job
    return latest
