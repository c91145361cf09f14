"""The jobs that make a version. A request is the library's fields, with the data they are for."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field
from sqlalchemy.orm import Session

from maxmargin import Model, Monitor
from maxmargin.data.fields import Id
from maxmargin.errors import InvalidInputError
from maxmargin.inference.alignment import Signature
from maxmargin.kernels.nystrom import MAX_COMPONENTS
from maxmargin.tables.cell_rules import CellRules
from maxmargin.training.compression import Compression
from maxmargin.training.fields import FitFields, Tags, TrainFields
from maxmargin.training.like import with_defaults, with_lineage
from maxmargin.training.plan import plan_training, plan_update
from maxmargin.training.training import Trained, Training
from maxmargin.training.updating import Update
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import DatasetRow, JobRow
from maxmargin_service.datasets import catalog
from maxmargin_service.errors import NotFoundError
from maxmargin_service.jobs import ledger, parts
from maxmargin_service.jobs.requests import LabelledRows, ModelRequest, load_version
from maxmargin_service.jobs.schemas import Progress
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.training import distributed_search


@dataclass(frozen=True)
class NewVersion:
    artifact: artifacts.Artifact
    fit_seconds: float
    figures: dict[str, Any] | None = None

    @property
    def file_key(self) -> str:
        return self.artifact.file_key

    def record(self, session: Session, job: JobRow) -> None:
        row = registry.register(session, job.model, self.artifact, job)
        job.version, job.warnings = row.version, registry.warnings_of(row)
        job.fit_seconds, job.result = self.fit_seconds, self.figures
        done = {**row.description["optimality"], "stage": "done", "fraction": 1}
        done["iterations"] = done["iterations"] or 0
        job.progress = Progress.model_validate(done).model_dump()


class TrainRequest(TrainFields, LabelledRows):
    kind = "train"

    like: str | None = Field(
        None, description="A model whose columns, types and settings are the defaults"
    )

    @property
    def datasets(self) -> tuple[str | None, str | None]:
        return self.dataset, self.validating.dataset

    def plan(self, backend: Backend) -> Training:
        source, second = self.source(backend), self.validating.dataset
        held_out = None if second is None else catalog.load(backend, second)
        return plan_training(source, self.y, self, backend.settings, held_out)

    def check(self, backend: Backend, job: JobRow, loaded: None) -> None:
        like = None if self.like is None else Ref.parse(self.like)
        with backend.database.reading() as session:
            try:
                earlier = None if like is None else registry.resolve(session, like).description
            except NotFoundError as error:
                raise InvalidInputError(f"like: {error.detail}", code=error.code) from None
            described = catalog.get(session, self.dataset).description if self.dataset else {}
        rules = CellRules.from_fields(described)
        complete = with_defaults(self, earlier, rules, has_y=self.y is not None)
        job.request, _ = complete.split()
        job.warnings = complete.plan(backend).notices

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion | parts.Split:
        trained = distributed_search.run_or_split(backend, job, self.plan(backend), monitor)
        if isinstance(trained, parts.Split):
            return trained
        model = with_lineage(trained.model, self)
        return _store(backend, job, monitor, trained._replace(model=model))


def search_part(backend: Backend, part: JobRow, monitor: Monitor) -> parts.PartResult:
    with backend.database.reading() as session:
        job = ledger.get(session, str(part.parent_id))
        distributed_search.set_deadline(session, job, part, monitor)
    training = TrainRequest.of_job(backend, job).plan(backend)
    return distributed_search.run_part(part, training, monitor)


class UpdateRequest(FitFields, LabelledRows, ModelRequest):
    kind = "update"

    def plan(self, backend: Backend, model: Model) -> Update:
        return plan_update(model, self.source(backend), self.y, self)

    def check(self, backend: Backend, job: JobRow, loaded: LoadedVersion) -> None:
        """No version is pinned, so that updates queued one after another build on each other."""
        job.warnings = self.plan(backend, loaded.model).notices

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion:
        base, model = load_version(backend, registry.ref_of_job(job))
        version = _store(backend, job, monitor, self.plan(backend, model).run(monitor))
        version.artifact.description["continues"] = base.version
        return version


class CompressRequest(ModelRequest):
    kind = "compress"
    loads_models = True

    n_vectors: int = Field(ge=1, le=MAX_COMPONENTS, description="The most vectors to keep")
    dataset: Id | None = Field(
        None, description="Rows to agree on. By default those of training, if they are still there"
    )
    tags: Tags = None

    def plan(self, backend: Backend, model: Model) -> Compression:
        compression = Compression(model, self.n_vectors)
        if self.dataset is not None:
            dataset = catalog.load(backend, self.dataset)
            compression.data = Signature.of_model(model).features_of(dataset, compression.notices)
        return compression

    def check(self, backend: Backend, job: JobRow, loaded: LoadedVersion) -> None:
        super().check(backend, job, loaded)
        if self.dataset is None and (trained_on := _dataset_if_kept(backend, job)):
            job.dataset, job.request = trained_on, job.request | {"dataset": trained_on}

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion:
        base, model = load_version(backend, registry.ref_of_job(job))
        trained = self.plan(backend, model).run(monitor)
        version = _store(backend, job, monitor, trained)
        version.artifact.description["compresses"] = base.version
        return replace(version, figures=trained.model.metrics["compression"])


class ThresholdRequest(ModelRequest):
    kind = "threshold"

    threshold: float = Field(
        allow_inf_nan=False, description="A probability, or without those a decision value"
    )
    tags: Tags = None

    def plan(self, backend: Backend, model: Model) -> Model:
        return model.at_threshold(self.threshold)

    def check(self, backend: Backend, job: JobRow, loaded: LoadedVersion) -> None:
        self.plan(backend, loaded.model)
        job.version, job.warnings = loaded.version, []
        job.dataset = _dataset_if_kept(backend, job)

    def run(self, backend: Backend, job: JobRow, monitor: Monitor) -> NewVersion:
        base, model = load_version(backend, registry.ref_of_job(job))
        version = _store(backend, job, monitor, Trained(self.plan(backend, model), 0))
        version.artifact.description["adjusts"] = base.version
        return version


def _dataset_if_kept(backend: Backend, job: JobRow) -> str | None:
    """Returns the data set that the job's version was trained on."""
    with backend.database.reading() as session:
        trained_on = registry.version_for_job(session, job).dataset
        return trained_on if trained_on and session.get(DatasetRow, trained_on) else None


def _store(backend: Backend, job: JobRow, monitor: Monitor, trained: Trained) -> NewVersion:
    monitor.begin_stage("store", 0.99, 1.0)
    # One file for each attempt, since a fenced one may still be writing.
    file_key = f"models/{job.id}-{job.attempt}.joblib"
    lineage = trained.model.lineage | {"tags": job.request.get("tags") or {}}
    artifact = artifacts.save(backend.store, file_key, replace(trained.model, lineage=lineage))
    return NewVersion(artifact, trained.fit_seconds)
