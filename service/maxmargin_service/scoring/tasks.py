"""What a worker does for a job that applies a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy.orm import Session

from maxmargin import Monitor
from maxmargin.errors import Notice
from maxmargin.inference import evaluation
from maxmargin.inference.batches import drift_of
from maxmargin.inference.comparison import Comparison, Side
from maxmargin.inference.evaluation import checked_examples
from maxmargin.inference.label_errors import plan_label_check
from maxmargin.inference.scored_table import plan_scoring
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.datasets import catalog
from maxmargin_service.jobs.inputs import load_for_job, load_version, stored_request
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.models.refs import Ref
from maxmargin_service.scoring import schemas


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
    request = stored_request(backend, job, schemas.EvaluateRequest)
    notices: list[Notice] = []
    figures = evaluation.evaluate(
        model, request.source(backend), request.y, request, monitor, notices
    )
    return Result(None, figures, notices)


def score(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    request = stored_request(backend, job, schemas.ScoreRequest)
    scoring = plan_scoring(model, catalog.load(backend, request.dataset), request)
    drift = drift_of(model, scoring.data, scoring.notices)
    with (
        backend.store.writing(file_key := _file_key(job)) as path,
        backend.store.scratch() as scratch,
    ):
        parts: list[Path] = []
        for batch in scoring.batches(monitor):
            parts.append(scratch / f"{len(parts)}.parquet")
            batch.write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(path)
    return Result(file_key, {"drift": drift}, scoring.notices)


def label_errors(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    _, model = load_for_job(backend, job)
    request = stored_request(backend, job, schemas.LabelErrorsRequest)
    check = plan_label_check(model, request.source(backend), request.y, request)
    table = check.table(monitor)
    with backend.store.writing(file_key := _file_key(job)) as path:
        table.write_parquet(path)
    return Result(file_key, None, check.notices)


def compare(backend: Backend, job: JobRow, monitor: Monitor) -> Result:
    request = stored_request(backend, job, schemas.CompareRequest)
    comparison = plan_comparison(backend, job.model, request)
    return Result(None, comparison.run(monitor), comparison.notices)


def plan_comparison(backend: Backend, name: str, request: schemas.CompareRequest) -> Comparison:
    sides, notices = [], list[Notice]()
    for selector in request.versions:
        row, model = load_version(backend, Ref.parse(f"{name}@{selector}"))
        examples = checked_examples(model, request.source(backend), request.y, request, notices)
        sides.append(Side(row.version, model, examples))
    distinct = list({notice["detail"]: notice for notice in notices}.values())
    return Comparison(sides[0], sides[1], request.metric, distinct)


def _file_key(job: JobRow) -> str:
    return f"results/{job.id}-{job.attempt}.parquet"
