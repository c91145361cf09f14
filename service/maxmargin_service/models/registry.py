"""Versions and aliases in the database. Every change first locks its model's row."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Select, bindparam, delete, exists, select
from sqlalchemy.orm import Session, aliased

from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin.estimators import ESTIMATORS
from maxmargin_service.database.connection import insert_if_absent, make_room
from maxmargin_service.database.erasure import redact_jobs
from maxmargin_service.database.tables import (
    UNFINISHED,
    UNSUCCESSFUL,
    AliasRow,
    JobRow,
    ModelRow,
    MoveRow,
    VersionRow,
)
from maxmargin_service.errors import ConflictError, NotFoundError
from maxmargin_service.models import holds, log_files
from maxmargin_service.models.artifacts import Artifact
from maxmargin_service.models.refs import DEFAULT_ALIAS, LATEST, MAX_VERSION, Ref
from maxmargin_service.models.schemas import ModelSummary, VersionSummary

# One statement sees an alias and its versions at one moment.
_CANARY, _SHADOW = aliased(VersionRow), aliased(VersionRow)
_ALIASED = (
    select(VersionRow, AliasRow, _CANARY, _SHADOW)
    .join_from(VersionRow, AliasRow)
    .outerjoin(
        _CANARY, (_CANARY.name == AliasRow.name) & (_CANARY.version == AliasRow.canary_version)
    )
    .outerjoin(_SHADOW, (_SHADOW.name == AliasRow.name) & (_SHADOW.version == AliasRow.shadow))
    .where(AliasRow.name == bindparam("name"), AliasRow.alias == bindparam("alias"))
)


class Traffic(NamedTuple):
    """Holds the version that a ref means, and what its alias, if it has one, adds to that."""

    version: VersionRow
    alias: AliasRow | None = None
    canary: VersionRow | None = None
    shadow: VersionRow | None = None


def register(session: Session, name: str, artifact: Artifact, job: JobRow | None) -> VersionRow:
    """Adds the next version, and holds it if it should not take the served one's place."""
    insert_if_absent(session, ModelRow, name=name, last_version=0)
    model, new = session.get_one(ModelRow, name, with_for_update=True), artifact.description
    held = holds.flaws(new) if session.scalar(versions_of(name).limit(1)) else []
    with suppress(NotFoundError):
        served = resolve(session, Ref(name, None))
        changes = holds.changes(served.description, new)
        if job and (job.kind != "train" or job.request.get("like")):
            held += changes + holds.losses(served.description, new)
        elif changes:
            detail = f"For callers, this differs from version {served.version}. "
            notice = Notice(code="callers_affected", detail=detail + holds.sentences(changes))
            new = new | {"warnings": [*new["warnings"], notice]}
    model.last_version += 1
    fields = artifact._asdict() | {"description": new, "held": held or None}
    fields |= {"job": job.id, "dataset": job.dataset} if job else {}
    session.add(row := VersionRow(name=name, version=model.last_version, **fields))
    return row


def all_models(containing: str = "", only: Collection[str] | None = None) -> Select[ModelRow]:
    named = select(ModelRow).where(ModelRow.name.icontains(containing, autoescape=True))
    named = named if only is None else named.where(ModelRow.name.in_(only))
    return named.where(exists().where(VersionRow.name == ModelRow.name)).order_by("name")


def aliases_of(name: str) -> Select[AliasRow]:
    return select(AliasRow).filter_by(name=name).order_by(AliasRow.alias)


def versions_of(name: str) -> Select[VersionRow]:
    return select(VersionRow).filter_by(name=name).order_by(VersionRow.version)


def resolve(session: Session, ref: Ref) -> VersionRow:
    return traffic(session, ref).version


def traffic(session: Session, ref: Ref) -> Traffic:
    name, selector = ref
    versions = select(VersionRow).filter_by(name=name)
    newest = versions.order_by(VersionRow.version.desc()).limit(1)
    if selector == LATEST:
        found = session.scalar(newest)
    elif selector is not None and selector.isdigit():
        found = session.scalar(versions.filter_by(version=min(int(selector), MAX_VERSION)))
    elif by_alias := session.execute(
        _ALIASED, {"name": name, "alias": selector or DEFAULT_ALIAS}
    ).first():
        return Traffic(*by_alias)
    else:
        found = None if selector else session.scalar(newest.where(VersionRow.held.is_(None)))
    if found is not None:
        return Traffic(found)
    last_made = session.scalar(select(ModelRow.last_version).filter_by(name=name)) or 0
    if (latest := session.scalar(newest)) is None:
        if last_made:
            raise NotFoundError(f"Model {quoted(name)} was deleted.", code="model_not_found")
        raise NotFoundError(
            f"There is no model {quoted(name)}. A model exists once a training job has succeeded.",
            code="model_not_found",
        )
    if selector is None:
        raise NotFoundError(
            f"Every version of {quoted(name)} is held. Name one, as {name}@{latest.version}, or "
            "point the alias production at it with force.",
            code="version_held",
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
    named = resolve(session, Ref(ref.name, ref.selector or LATEST))
    if every != (ref.selector is None):
        raise InvalidInputError(
            f"Delete one version as {ref.name}@{named.version}, or every version as "
            f"{ref.name}?all=true.",
            code="ambiguous_delete",
        )
    doomed = session.scalars(versions_of(ref.name)).all() if every else [named]
    aliases = session.scalars(aliases_of(ref.name)).all()
    for version in doomed:
        uses = (a for a in aliases if version.version in (a.version, a.canary_version, a.shadow))
        if names := [pointer.alias for pointer in uses]:
            raise ConflictError(
                f"The alias {listed(names)} points to "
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
    file_keys = [version.file_key for version in doomed]
    if session.scalar(versions_of(ref.name).limit(1)) is None:
        session.execute(delete(MoveRow).filter_by(name=ref.name))
        file_keys += log_files.forget(session, ref.name)
    return file_keys, job_ids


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


def summarise_model(session: Session, model: ModelRow) -> ModelSummary:
    versions = select(VersionRow.version, VersionRow.held.is_(None)).filter_by(name=model.name)
    numbers = dict(session.execute(versions).all())
    pointers = select(AliasRow.alias, AliasRow.version).filter_by(name=model.name)
    aliases = dict(session.execute(pointers.order_by(AliasRow.alias)).all())
    latest = max(numbers, default=model.last_version)
    newest_unheld = max(filter(numbers.get, numbers), default=latest)
    served, described = aliases.get(DEFAULT_ALIAS, newest_unheld), VersionRow.description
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
    fields |= {"aliases": aliases, "held": row.held or [], "warnings": warnings_of(row)}
    return VersionSummary.model_validate(row.description | fields)


def warnings_of(row: VersionRow) -> list[Notice]:
    held = [holds.held_notice(row.name, row.version, row.held)] if row.held else []
    return [*row.description["warnings"], *held]
