"""What a worker does for a job that makes a version."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy.orm import Session

from maxmargin.monitor import Monitor
from maxmargin.training.like import with_lineage
from maxmargin.training.training import Trained
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import ledger, parts
from maxmargin_service.jobs.inputs import load_for_job, stored_request
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.models import artifacts, registry
from maxmargin_service.training import distributed_search
from maxmargin_service.training.compression import CompressRequest, plan_compression
from maxmargin_service.training.schemas import TrainRequest, UpdateRequest


@dataclass(frozen=True)
class NewVersion:
    artifact: artifacts.Artifact
    fit_seconds: float
    figures: dict[str, Any] | None = None

    @property
    def file_key(self) -> str:
        return self.artifact.file_key

    def record(self, session: Session, job: JobRow) -> None:
        description = self.artifact.description
        job.version = registry.register(
            session, name=job.model, artifact=self.artifact, job=job.id, dataset=job.dataset
        )
        job.fit_seconds, job.result = self.fit_seconds, self.figures
        job.warnings = description["warnings"]
        done = {**description["optimality"], "stage": "done", "fraction": 1}
        done["iterations"] = done["iterations"] or 0
        job.progress = Progress.model_validate(done).model_dump()


def train(backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion | parts.Split:
    training = (request := stored_request(backend, job, TrainRequest)).plan(backend)
    trained = distributed_search.run_or_split(backend, job, training, monitor)
    if isinstance(trained, parts.Split):
        return trained
    model = with_lineage(trained.model, request)
    return _store(backend, job, monitor, trained._replace(model=model))


def search_part(backend: Backend, part: JobRow, monitor: Monitor) -> parts.PartResult:
    with backend.database.reading() as session:
        job = ledger.get(session, str(part.parent_id))
        distributed_search.set_deadline(session, job, part, monitor)
    training = stored_request(backend, job, TrainRequest).plan(backend)
    return distributed_search.run_part(part, training, monitor)


def update(backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion:
    # No version is pinned, so that updates queued one after another build on each other.
    base, model = load_for_job(backend, job)
    trained = stored_request(backend, job, UpdateRequest).plan(backend, model).run(monitor)
    version = _store(backend, job, monitor, trained)
    version.artifact.description["continues"] = base.version
    return version


def compress(backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion:
    base, model = load_for_job(backend, job)
    request = stored_request(backend, job, CompressRequest)
    trained = plan_compression(backend, model, request).run(monitor)
    version = _store(backend, job, monitor, trained)
    version.artifact.description["compresses"] = base.version
    return replace(version, figures=trained.model.metrics["compression"])


def _store(backend: Backend, job: JobRow, monitor: Monitor, trained: Trained) -> NewVersion:
    monitor.begin_stage("store", 0.99, 1.0)
    # One file for each attempt, since a fenced one may still be writing.
    file_key = f"models/{job.id}-{job.attempt}.joblib"
    lineage = trained.model.lineage | {"tags": job.request.get("tags") or {}}
    artifact = artifacts.save(backend.store, file_key, replace(trained.model, lineage=lineage))
    return NewVersion(artifact, trained.fit_seconds)
