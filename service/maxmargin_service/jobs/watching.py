"""Follows a job by polling its row, which works from any process."""

import asyncio
import time
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool

from maxmargin_service.database.connection import Database
from maxmargin_service.jobs import ledger
from maxmargin_service.jobs.schemas import Job

SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.02, 0.2


def read(database: Database, job_id: str) -> Job:
    with database.reading() as session:
        return Job.model_validate(ledger.get(session, job_id))


async def follow(database: Database, job_id: str, seconds: float) -> AsyncIterator[Job]:
    """The job now, and again and again until it has ended or the time is up."""
    started = time.monotonic()
    while True:
        job = await run_in_threadpool(read, database, job_id)
        yield job
        waited = time.monotonic() - started
        if job.ended or waited >= seconds:
            return
        await asyncio.sleep(min(max(SHORTEST_PAUSE_S, waited / 20), LONGEST_PAUSE_S))


async def wait_for(database: Database, job_id: str, seconds: float) -> Job:
    async for job in follow(database, job_id, seconds):
        latest = job
    return latest
