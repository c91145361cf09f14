"""The jobs that apply a model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import Field
from sqlalchemy.orm import Session

from maxmargin import Model, Monitor
from maxmargin.data.fields import Id
from maxmargin.errors import MaxmarginError, Notice
from maxmargin.inference.alignment import Signature
from maxmargin.inference.batches import drift_of
from maxmargin.inference.comparison import Comparison, Side
from maxmargin.inference.evaluation import Evaluation, checked_examples, plan_evaluation
from maxmargin.inference.fields import EvaluateFields, LabelErrorsFields, ScoreFields
from maxmargin.inference.label_errors import LabelCheck, plan_label_check
from maxmargin.inference.scored_table import Scoring, plan_scoring
from maxmargin.validation.seen_rows import training_fingerprints
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow, VersionRow
from maxmargin_service.datasets import catalog
from maxmargin_service.jobs.requests import LabelledRows, ModelRequest, load_for_job, load_version
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.models import registry
from maxmargin_service.models.holds import DERIVED
from maxmargin_service.models.refs import MAX_VERSION, Ref


@dataclass(frozen=True)
class Result:
    file_key: str | None
    figures: dict[str, Any] | None
    warnings: list[Notice]

    def record(self, session: Session, job: JobRow) -> None:
        job.result, job.result_key, job.warnings = self.figures, self.file_key, self.warnings
        job.progress = Progress(stage="done", fraction=1).model_dump()


class EvaluateRequest(EvaluateFields, LabelledRows, ModelRequest):
    kind = "evaluate"

    def plan(self, backend: Backend, model: Model) -> Evaluation:
        return plan_evaluation(model, self.source(backend), self.y, self)

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> Result:
        model = _knowing_its_rows(backend, *load_version(backend, registry.ref_of_job(job)))
        evaluation = self.plan(backend, model)
        return Result(None, evaluation.run(monitor), evaluation.notices)


class ScoreRequest(ScoreFields, ModelRequest):
    kind = "score"

    dataset: Id

    def plan(self, backend: Backend, model: Model) -> Scoring:
        return plan_scoring(model, catalog.load(backend, self.dataset), self)

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> Result:
        scoring = self.plan(backend, load_for_job(backend, job))
        drift, file_key = drift_of(scoring.model, scoring.data, scoring.notices), _file_key(job)
        with backend.store.writing(file_key) as path:
            write_scores(backend, scoring, path, monitor)
        return Result(file_key, {"drift": drift}, scoring.notices)


def write_scores(backend: Backend, scoring: Scoring, path: Path, monitor: Monitor) -> None:
    with backend.store.scratch() as scratch:
        parts: list[Path] = []
        for batch in scoring.batches(monitor):
            parts.append(scratch / f"{len(parts)}.parquet")
            batch.write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(path)


class LabelErrorsRequest(LabelErrorsFields, LabelledRows, ModelRequest):
    kind = "label_errors"

    def plan(self, backend: Backend, model: Model) -> LabelCheck:
        return plan_label_check(model, self.source(backend), self.y, self)

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> Result:
        check = self.plan(backend, load_for_job(backend, job))
        table = check.table(monitor)
        with backend.store.writing(file_key := _file_key(job)) as path:
            table.write_parquet(path)
        return Result(file_key, None, check.notices)


class CompareRequest(LabelledRows):
    kind = "compare"
    loads_models = True

    versions: list[Annotated[int, Field(ge=1, le=MAX_VERSION)] | str] = Field(
        min_length=2,
        max_length=2,
        description="The champion and the challenger: numbers or aliases",
    )
    metric: str | None = Field(None, description="By default, the challenger's main metric")

    def plan(self, backend: Backend, name: str) -> Comparison:
        sides, notices = [], list[Notice]()
        for selector in self.versions:
            row, model = load_version(backend, Ref.parse(f"{name}@{selector}"))
            examples = checked_examples(model, self.source(backend), self.y, self, notices)
            sides.append(Side(row.version, _knowing_its_rows(backend, row, model), examples))
        distinct = list({notice["detail"]: notice for notice in notices}.values())
        return Comparison(sides[0], sides[1], self.metric, distinct)

    def check(self, backend: Backend, job: JobRow, loaded: None) -> None:
        plan = self.plan(backend, job.model)
        job.request = job.request | {"versions": [plan.first.version, plan.second.version]}
        job.version, job.warnings = plan.second.version, plan.notices

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> Result:
        comparison = self.plan(backend, job.model)
        return Result(None, comparison.run(monitor), comparison.notices)


def _knowing_its_rows(backend: Backend, row: VersionRow, model: Model) -> Model:
    """A file of format 1 or 2 has no fingerprints, but its data set may still be there."""
    if model.seen is None and row.dataset and not row.description.keys() & DERIVED:
        with suppress(MaxmarginError):
            data = Signature.of_model(model).features_of(catalog.load(backend, row.dataset), [])
            return replace(model, seen=training_fingerprints(data))
    return model


def _file_key(job: JobRow) -> str:
    return f"results/{job.id}-{job.attempt}.parquet"
