"""A job's progress over time, in a bounded number of points."""

from typing import Any

from sqlalchemy.orm import Session

from maxmargin_service.database.connection import clock
from maxmargin_service.database.tables import HistoryRow, JobRow

MAX_POINTS = 400

Point = dict[str, Any]


def read(session: Session, job: JobRow) -> list[Point]:
    row = session.get(HistoryRow, job.id)
    return row.points if row else []


def record(session: Session, job: JobRow, *, is_last: bool = False) -> None:
    """Appends the job's current progress. The caller holds the job's lock."""
    if job.parent_id or job.started_at is None:
        return
    seconds = round((clock(session) - job.started_at).total_seconds(), 3)
    if (row := session.get(HistoryRow, job.id)) is None:
        session.add(row := HistoryRow(job_id=job.id, points=[]))
    row.points = extended(row.points, {"seconds": seconds, **job.progress}, is_last=is_last)


def extended(points: list[Point], point: Point, *, is_last: bool = False) -> list[Point]:
    """The longer a job runs, the wider the gaps: new points thin out as the old ones have."""
    spacing = point["seconds"] / MAX_POINTS
    if points and not is_last and point["seconds"] - points[-1]["seconds"] < spacing:
        return points
    if len(points) >= MAX_POINTS:
        first_of_each = {kept["seconds"] // (2 * spacing): kept for kept in reversed(points)}
        points = list(reversed(first_of_each.values()))
    return [*points, point]
