"""Data sets in the registry and the store."""

from typing import Any

from sqlalchemy import Select, or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from maxmargin.errors import Notice, advised, quoted
from maxmargin.io.contents import KINDS, Dataset
from maxmargin.io.formats import read_file
from maxmargin.io.reading import Request
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import make_room
from maxmargin_service.database.erasure import redact_jobs
from maxmargin_service.database.tables import UNFINISHED, UNSUCCESSFUL, DatasetRow, JobRow, new_id
from maxmargin_service.datasets import upload
from maxmargin_service.datasets.schemas import UploadQuery
from maxmargin_service.errors import ConflictError, NotFoundError


def add(backend: Backend, file: upload.Upload, name: str, query: UploadQuery) -> DatasetRow:
    request = Request(file.path, query, backend.settings, file.path.parent)
    dataset = read_file(request, query.format, name)
    if file.may_lack_line_breaks and dataset.shape[0] == 1:
        detail = f"Read only one row. {upload.LINE_BREAK_HINT}"
        request.notices.append(Notice(code="no_line_breaks", detail=detail))
    return store(backend, dataset, name, query.id)


def store(
    backend: Backend, dataset: Dataset, name: str, chosen_id: str | None = None
) -> DatasetRow:
    file_id = new_id()  # so that two uploads of one id cannot overwrite or delete each other's file
    dataset_id, contents = chosen_id or file_id, dataset.contents
    row = DatasetRow(
        id=dataset_id,
        name=name or f"dataset-{dataset_id[:8]}",
        kind=contents.kind,
        file_key=f"datasets/{file_id}.{contents.suffix}",
        description=dataset.describe(),
    )
    with backend.store.writing(row.file_key) as target:
        contents.save(target)
    try:
        with backend.database.writing() as session:
            session.add(row)
    except IntegrityError:
        backend.store.delete(row.file_key)
        detail = f"There is already a data set {quoted(dataset_id)}. Use it, or give another id."
        raise ConflictError(detail, code="dataset_exists") from None
    return row


def get(session: Session, dataset_id: str, *, lock: bool = False) -> DatasetRow:
    if (row := session.get(DatasetRow, dataset_id, with_for_update=lock)) is None:
        was_used = session.scalar(select(JobRow.id).filter_by(dataset=dataset_id).limit(1))
        cause = (
            f"There is no data set {quoted(dataset_id)}: it was "
            f"deleted{'' if was_used else ', or never existed'}."
        )
        raise NotFoundError.of(
            advised("dataset_not_found", cause, "Use the id that an upload answered.")
        )
    return row


def count_cells(backend: Backend, ids: list[str]) -> int:
    """Adds up the cells of those data sets that exist, without fetching their long descriptions."""
    shape = [DatasetRow.description[name].as_float() for name in ("n_rows", "n_columns")]
    with backend.database.reading() as session:
        shapes = session.execute(select(*shape).where(DatasetRow.id.in_(ids)))
        return int(sum(n_rows * n_columns for n_rows, n_columns in shapes))


def newest_first() -> Select[DatasetRow]:
    return select(DatasetRow).order_by(DatasetRow.created_at.desc(), DatasetRow.id)


def describe(row: DatasetRow) -> dict[str, Any]:
    identity = {"id": row.id, "name": row.name, "kind": row.kind, "created_at": row.created_at}
    return row.description | identity


def load(backend: Backend, dataset_id: str) -> Dataset:
    with backend.database.reading() as session:
        row = get(session, dataset_id)
    with backend.store.reading(row.file_key) as path:
        return Dataset(KINDS[row.kind].load(path, row.description), row.description)


def delete(backend: Backend, dataset_id: str) -> None:
    with backend.database.writing() as session:
        row = get(session, dataset_id, lock=True)
        uses = or_(JobRow.dataset == dataset_id, JobRow.validation_dataset == dataset_id)
        if job_id := session.scalar(select(JobRow.id).where(uses, JobRow.status.in_(UNFINISHED))):
            raise ConflictError(
                f"Job {job_id} still needs this data set. Wait for its end, or cancel it.",
                code="dataset_in_use",
            )
        make_room(session)
        session.delete(row)
        # What the other jobs quote belongs to their version or their result, which stays.
        job_ids = redact_jobs(session, uses, JobRow.status.in_(UNSUCCESSFUL))
    backend.erase([row.file_key], job_ids)
