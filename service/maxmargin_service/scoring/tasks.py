"""What a worker does for a job that applies a model."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from maxmargin import Monitor
from maxmargin.errors import Notice
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs.inputs import load_for_job, stored_request
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.scoring.batches import drift_of
from maxmargin_service.scoring.comparison import plan_contest
from maxmargin_service.scoring.evaluation import checked_examples, metrics_of
from maxmargin_service.scoring.label_errors import plan_label_check
from maxmargin_service.scoring.schemas import (
    CompareRequest,
    EvaluateRequest,
    LabelErrorsRequest,
    ScoreRequest,
)
from maxmargin_service.scoring.scored_table import plan_scoring


@dataclass(frozen=True)
class Result:
    file_key: str | None
    figures: dict[str, Any] | None
    warnings: list[Notice]

    def record(self, session: Session, job: JobRow) -> None:
        job.result, job.result_key, job.warnings = self.figures, self.file_key, self.warnings
        job.progress = Progress(stage="done", fraction=1).model_dump()


def evaluate(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    request = stored_request(backend, job, EvaluateRequest)
    notices: list[Notice] = []
    examples = checked_examples(backend, model, request, notices)
    drift = drift_of(model, examples.data, notices)
    metrics = metrics_of(model, examples, request.threshold, monitor, notices)
    return Result(None, metrics | {"drift": drift}, notices)


def score(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    scoring = plan_scoring(backend, model, stored_request(backend, job, ScoreRequest))
    drift = drift_of(model, scoring.data, scoring.notices)
    with (
        backend.store.writing(file_key := _file_key(job)) as path,
        backend.store.scratch() as scratch,
    ):
        scoring.write(path, scratch, monitor)
    return Result(file_key, {"drift": drift}, scoring.notices)


def label_errors(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    check = plan_label_check(backend, model, stored_request(backend, job, LabelErrorsRequest))
    table = check.table(monitor)
    with backend.store.writing(file_key := _file_key(job)) as path:
        table.write_parquet(path)
    return Result(file_key, None, check.notices)


def compare(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    contest = plan_contest(backend, job.model, stored_request(backend, job, CompareRequest))
    return Result(None, contest.run(monitor), contest.notices)


def _file_key(job: JobRow) -> str:
    return f"results/{job.id}-{job.attempt}.parquet"
