"""A histogram of how long jobs took, in the database, where every API process finds the same."""

import math
from itertools import accumulate

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from maxmargin_service.database.connection import insert_if_absent
from maxmargin_service.database.tables import DurationRow, JobRow

BOUNDS_S = {
    str(float(bound)): bound for bound in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4)
}
BOUNDS_S["+Inf"] = math.inf

Histogram = tuple[list[tuple[str, float]], float]  # cumulative buckets, and the sum


def record(session: Session, job: JobRow) -> None:
    if job.parent_id or not (job.started_at and job.finished_at):
        return
    seconds = max(0, (job.finished_at - job.started_at).total_seconds())
    bound = next(name for name, limit in BOUNDS_S.items() if seconds <= limit)
    key = {"kind": job.kind, "status": job.status, "up_to_s": bound}
    insert_if_absent(session, DurationRow, **key, jobs=0, seconds=0)
    bucket = update(DurationRow).filter_by(**key)
    session.execute(bucket.values(jobs=DurationRow.jobs + 1, seconds=DurationRow.seconds + seconds))


def histograms(session: Session) -> dict[tuple[str, str], Histogram]:
    """Returns a histogram for each kind and status of job."""
    groups: dict[tuple[str, str], list[DurationRow]] = {}
    for row in session.scalars(select(DurationRow)):
        groups.setdefault((row.kind, row.status), []).append(row)
    return {labels: _histogram(rows) for labels, rows in groups.items()}


def _histogram(rows: list[DurationRow]) -> Histogram:
    counts = {row.up_to_s: float(row.jobs) for row in rows}
    cumulative = accumulate(counts.get(bound, 0) for bound in BOUNDS_S)
    return list(zip(BOUNDS_S, cumulative, strict=True)), sum(row.seconds for row in rows)
