"""Versions and aliases in the database. Every change first locks its model's row."""

from contextlib import suppress

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.estimators import ESTIMATORS
from maxmargin_service.database.connection import insert_if_absent, make_room
from maxmargin_service.database.erasure import redact_jobs
from maxmargin_service.database.tables import (
    UNFINISHED,
    UNSUCCESSFUL,
    AliasRow,
    JobRow,
    ModelRow,
    VersionRow,
)
from maxmargin_service.errors import ConflictError, NotFoundError
from maxmargin_service.models.artifacts import Artifact
from maxmargin_service.models.refs import DEFAULT_ALIAS, LATEST, MAX_VERSION, Ref
from maxmargin_service.models.schemas import ModelSummary, VersionSummary


def register(
    session: Session, *, name: str, artifact: Artifact, job: str | None, dataset: str | None
) -> int:
    insert_if_absent(session, ModelRow, name=name, last_version=0)
    model = session.get_one(ModelRow, name, with_for_update=True)
    model.last_version += 1
    fields = artifact._asdict()
    session.add(
        VersionRow(name=name, version=model.last_version, job=job, dataset=dataset, **fields)
    )
    return model.last_version


def all_models(containing: str = "") -> Select[ModelRow]:
    named = select(ModelRow).where(ModelRow.name.icontains(containing, autoescape=True))
    return named.where(exists().where(VersionRow.name == ModelRow.name)).order_by("name")


def versions_of(name: str) -> Select[VersionRow]:
    return select(VersionRow).filter_by(name=name).order_by(VersionRow.version)


def resolve(session: Session, ref: Ref) -> VersionRow:
    name, selector = ref
    versions = select(VersionRow).filter_by(name=name)
    newest = versions.order_by(VersionRow.version.desc()).limit(1)
    if selector == LATEST:
        found = session.scalar(newest)
    elif selector is not None and selector.isdigit():
        found = session.scalar(versions.filter_by(version=min(int(selector), MAX_VERSION)))
    else:
        aliased = versions.join(AliasRow).where(AliasRow.alias == (selector or DEFAULT_ALIAS))
        found = session.scalar(aliased) or (None if selector else session.scalar(newest))
    if found is not None:
        return found
    last_made = session.scalar(select(ModelRow.last_version).filter_by(name=name)) or 0
    if selector is None or (latest := session.scalar(newest)) is None:
        if last_made:
            raise NotFoundError(f"Model {quoted(name)} was deleted.", code="model_not_found")
        raise NotFoundError(
            f"There is no model {quoted(name)}. A model exists once a training job has succeeded.",
            code="model_not_found",
        )
    what = "version" if selector.isdigit() else "alias"
    was_deleted = ": it was deleted" * (selector.isdigit() and 0 < int(selector) <= last_made)
    raise NotFoundError(
        f"Model {quoted(name)} has no {what} {quoted(selector)}{was_deleted}. Its newest version "
        f"is {latest.version}.",
        code=f"{what}_not_found",
    )


def ref_of_job(job: JobRow) -> Ref:
    """Returns the version that was pinned when the job was accepted, or else the job's own ref."""
    return Ref.parse(job.ref) if job.version is None else Ref(job.model, str(job.version))


def version_for_job(session: Session, job: JobRow) -> VersionRow:
    return resolve(session, ref_of_job(job))


def lock_for_job(session: Session, job: JobRow) -> None:
    """Holds off deletions until a new job is recorded, and raises if one has come first."""
    session.get(ModelRow, job.model, with_for_update=True)
    if job.kind != "train":
        version_for_job(session, job)


def delete_versions(session: Session, ref: Ref, *, every: bool) -> tuple[list[str], list[str]]:
    """Returns the versions' file keys and their jobs' ids, to be erased after the commit."""
    session.get(ModelRow, ref.name, with_for_update=True)
    named = resolve(session, ref)
    if every != (ref.selector is None):
        raise InvalidInputError(
            f"Delete one version as {ref.name}@{named.version}, or every version as "
            f"{ref.name}?all=true.",
            code="ambiguous_delete",
        )
    doomed = session.scalars(versions_of(ref.name)).all() if every else [named]
    for version in doomed:
        if version.aliases:
            raise ConflictError(
                f"The alias {listed(pointer.alias for pointer in version.aliases)} points to "
                f"{ref.name}@{version.version}. Move or delete the alias first.",
                code="version_in_use",
            )
    if job_id := _job_that_needs(session, named, every=every):
        raise ConflictError(
            f"Job {job_id} still needs this {'model' if every else 'version'}. Wait for its end, "
            "or cancel it.",
            code="version_in_use",
        )
    make_room(session)
    for version in doomed:
        session.delete(version)
    job_ids = redact_jobs(session, JobRow.id.in_([version.job for version in doomed]))
    if every:
        job_ids += redact_jobs(session, JobRow.model == ref.name, JobRow.status.in_(UNSUCCESSFUL))
    return [version.file_key for version in doomed], job_ids


def _job_that_needs(session: Session, version: VersionRow, *, every: bool) -> str | None:
    """A training needs no version, but would bring a deleted model back."""
    jobs = select(JobRow).filter_by(model=version.name, parent_id=None)
    for job in session.scalars(jobs.where(JobRow.status.in_(UNFINISHED)).order_by("created_at")):
        if version.version in job.request.get("versions", ()):
            return job.id
        with suppress(NotFoundError):
            if every or (job.kind != "train" and version_for_job(session, job) is version):
                return job.id
    return None


def set_alias(session: Session, *, name: str, alias: str, version: int) -> AliasRow:
    session.get(ModelRow, name, with_for_update=True)
    resolve(session, Ref(name, str(version)))
    row = session.merge(AliasRow(name=name, alias=alias, version=version))
    session.flush()
    return row


def delete_alias(session: Session, *, name: str, alias: str) -> None:
    session.get(ModelRow, name, with_for_update=True)
    resolve(session, Ref(name, alias))
    make_room(session)
    session.delete(session.get_one(AliasRow, (name, alias)))


def summarise_model(session: Session, model: ModelRow) -> ModelSummary:
    numbers = session.scalars(select(VersionRow.version).filter_by(name=model.name)).all()
    pointers = select(AliasRow.alias, AliasRow.version).filter_by(name=model.name)
    aliases = dict(session.execute(pointers.order_by(AliasRow.alias)).all())
    latest = max(numbers, default=model.last_version)
    served, described = aliases.get(DEFAULT_ALIAS, latest), VersionRow.description
    parts = select(described["estimator"]["type"].as_string(), described["validation_score"])
    found = session.execute(
        parts.where(VersionRow.name == model.name, VersionRow.version == served)
    )
    type_name, score = found.first() or (None, None)
    return ModelSummary(
        name=model.name,
        version=served,
        task=ESTIMATORS[type_name].task if type_name else None,
        validation_score=score,
        latest_version=latest,
        n_versions=len(numbers),
        aliases=aliases,
        created_at=model.created_at,
    )


def summarise_version(row: VersionRow) -> VersionSummary:
    columns = ("name", "version", "dataset", "job", "sha256", "size_bytes", "created_at")
    aliases = [pointer.alias for pointer in row.aliases]
    fields = {name: getattr(row, name) for name in columns}
    return VersionSummary.model_validate({**row.description, **fields, "aliases": aliases})
