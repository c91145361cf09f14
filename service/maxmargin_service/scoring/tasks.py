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
from maxmargin_service.scoring.evaluation import checked_examples, metrics_of
from maxmargin_service.scoring.schemas import EvaluateRequest, ScoreRequest
from maxmargin_service.scoring.scored_table import plan_scoring


@dataclass(frozen=True)
class Result:
    file_key: str | None
    metrics: dict[str, Any] | None
    warnings: list[Notice]

    def record(self, session: Session, job: JobRow) -> None:
        job.result, job.result_key, job.warnings = self.metrics, self.file_key, self.warnings
        job.progress = Progress(stage="done", fraction=1).model_dump()


def evaluate(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    request = stored_request(backend, job, EvaluateRequest)
    notices: list[Notice] = []
    examples = checked_examples(backend, model, request, notices)
    return Result(None, metrics_of(model, examples, request.threshold, monitor, notices), notices)


def score(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    scoring = plan_scoring(backend, model, stored_request(backend, job, ScoreRequest))
    file_key = f"results/{job.id}-{job.attempt}.parquet"
    with backend.store.writing(file_key) as path, backend.store.scratch() as scratch:
        scoring.write(path, scratch, monitor)
    return Result(file_key, None, scoring.notices)
