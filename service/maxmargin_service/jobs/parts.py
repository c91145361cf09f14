"""Jobs that do a share of another job's work, on whichever workers are free."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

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


@dataclass(frozen=True)
class PartResult:
    """The outcome of a part."""

    found: dict[str, Any]
    file_key = None

    def record(self, session: Session, job: JobRow) -> None:
        job.result = self.found


def results(session: Session, job_id: str) -> dict[str, Any]:
    """The results of the job's finished parts, merged."""
    stored = session.scalars(select(JobRow.result).filter_by(parent_id=job_id, status="succeeded"))
    return {key: value for result in stored for key, value in (result or {}).items()}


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
    for request in split.requests:
        part = add({**request, "share": (end - start) / len(split.requests), "end": end})
        queue.enqueue(session, part.id)
    job.awaits_parts = True
    fraction = max(start, job.progress["fraction"])
    job.progress = Progress(stage=split.stage, fraction=fraction).model_dump()


def report(session: Session, part: JobRow) -> list[JobRow]:
    """Bring the parent's progress up to date. Returns the parts that are left."""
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
        queue.enqueue(session, job.id, again=str(job.attempt))
