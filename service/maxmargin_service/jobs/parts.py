"""Jobs that do a share of another job's work, on whichever workers are free."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from maxmargin_service.database.connection import clock
from maxmargin_service.database.tables import JobRow, new_id
from maxmargin_service.job_queue import Queue
from maxmargin_service.jobs import ledger
from maxmargin_service.jobs.schemas import Progress


@dataclass(frozen=True)
class Split:
    """A task returns this to be run again once these parts have succeeded."""

    kind: str
    requests: list[dict[str, Any]]  # one for each part
    found: dict[str, Any]  # the task's results so far, which it gets back with the parts'
    stage: str
    span: tuple[float, float]  # the share of the job's progress that the parts make
    seconds_spent: float = 0  # how much of its time limit the job has used


@dataclass(frozen=True)
class PartResult:
    found: dict[str, Any]
    file_key = None

    def record(self, session: Session, job: JobRow) -> None:
        job.result = self.found


def results(session: Session, job_id: str) -> dict[str, Any]:
    """Merges the results of the job's finished parts."""
    stored = session.scalars(select(JobRow.result).filter_by(parent_id=job_id, status="succeeded"))
    return {key: value for result in stored for key, value in (result or {}).items()}


def seconds_spent(session: Session, job_id: str) -> float:
    """Adds the job's time up to its latest split to the time since in which any part has run."""
    columns = JobRow.request, JobRow.status, JobRow.started_at, JobRow.finished_at
    rows = session.execute(select(*columns).filter_by(parent_id=job_id)).all()
    at_split: float = max((row.request.get("spent", 0) for row in rows), default=0)
    moment = clock(session)
    spans = sorted(
        (row.started_at, row.finished_at or moment)
        for row in rows
        if row.started_at and row.status != "queued" and row.request.get("spent", 0) == at_split
    )
    seconds, counted_to = at_split, spans[0][0] if spans else moment
    for start, end in spans:
        seconds += max(0, (end - max(start, counted_to)).total_seconds())
        counted_to = max(counted_to, end)
    return seconds


def begin(session: Session, queue: Queue, job: JobRow, split: Split) -> None:
    def add(request: dict[str, Any]) -> JobRow:
        part = JobRow(id=new_id(), kind=split.kind, parent_id=job.id, model=job.model, ref=job.ref)
        part.request, part.warnings = request, []
        part.progress = Progress(stage="queued").model_dump()
        session.add(part)
        return part

    if split.found:
        record = add({})
        record.result = split.found
        ledger.end(session, record, "succeeded")
    start, end = split.span
    share = (end - start) / len(split.requests)
    for request in split.requests:
        part = add({**request, "share": share, "end": end, "spent": split.seconds_spent})
        queue.enqueue(session, part.id, place=job.created_at)
    job.awaits_parts = True
    fraction = max(start, job.progress["fraction"])
    job.progress = Progress(stage=split.stage, fraction=fraction).model_dump()


def report(session: Session, part: JobRow) -> list[JobRow]:
    """Brings the parent's progress up to date, and returns the parts that are left."""
    job = ledger.get(session, str(part.parent_id))
    left = ledger.unfinished_parts(session, job.id)
    lacking = sum(other.request["share"] * (1 - other.progress["fraction"]) for other in left)
    fraction = max(job.progress["fraction"], part.request["end"] - lacking)
    job.progress = part.progress | {"stage": job.progress["stage"], "fraction": fraction}
    return left


def finish(session: Session, queue: Queue, part: JobRow) -> None:
    """The last part queues its parent. Call this in the transaction in which a part succeeds."""
    if not report(session, part):
        job = ledger.get(session, str(part.parent_id))
        queue.enqueue(session, job.id, again=str(job.attempt), place=job.created_at)
