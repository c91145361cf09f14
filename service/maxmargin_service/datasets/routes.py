from functools import partial
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from sqlalchemy.orm import Session

from maxmargin.data.fields import Id
from maxmargin_service.backend import Backend
from maxmargin_service.database.connection import page_of
from maxmargin_service.database.tables import DatasetRow
from maxmargin_service.datasets import catalog, upload
from maxmargin_service.datasets.classes import ClassCount, count_classes
from maxmargin_service.datasets.row_places import RowPlace, locate
from maxmargin_service.datasets.schemas import MAX_NAME_LENGTH, Dataset, DatasetSummary, UploadQuery
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.dependencies import BackendDep, Limit, Offset
from maxmargin_service.web.offloading import reply_of, response_of
from maxmargin_service.web.schemas import BINARY, Page, file_form
from maxmargin_service.web.stored_answers import seconds_to_read, stored_answer
from maxmargin_service.web.strict_route import strict_router

REQUEST_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "object"},
            "example": {
                "width": [1, 1, 4, 4],
                "height": [1, 2, 3, 4],
                "size": ["small", "small", "large", "large"],
            },
        },
        "multipart/form-data": file_form(),
        "application/octet-stream": BINARY,
    },
}

router = strict_router("/v1/datasets", "Data sets")

DatasetId = Annotated[Id, Path(alias="id", description="The id that the upload answered")]


@router.post(
    "",
    summary="Upload a data set",
    status_code=201,
    response_model=Dataset,
    openapi_extra={"requestBody": REQUEST_BODY},
)
async def upload_dataset(
    request: Request, backend: BackendDep, query: Annotated[UploadQuery, Query()]
) -> Response:
    """Send the file as the body or the field `file`, plain or in gzip, xz, bz2 or zip."""
    return await upload.read_in_child(request, partial(_add, backend, query))


def _add(backend: Backend, query: UploadQuery, body: upload.Body) -> Reply:
    with body.opened() as file:
        name = "".join(filter(str.isprintable, query.name or file.file_name))[:MAX_NAME_LENGTH]
        row = catalog.add(backend, file, name, query)
    return _described(row, headers={"Location": f"/v1/datasets/{row.id}"})


def _described(row: DatasetRow, **options: Any) -> Reply:
    return schema_reply(Dataset.model_validate(catalog.describe(row)), **options)


@router.get("", summary="List data sets, newest first", response_model=Page[DatasetSummary])
async def list_datasets(request: Request, limit: Limit = 100, offset: Offset = 0) -> Response:
    rows = catalog.newest_first().limit(limit).offset(offset)
    estimate = partial(seconds_to_read, rows=rows, documents=[DatasetRow.description])
    return await stored_answer(request, estimate, partial(_page, limit, offset))


def _page(limit: int, offset: int, session: Session) -> Reply:
    total, rows = page_of(session, catalog.newest_first(), limit=limit, offset=offset)
    items = [DatasetSummary(**catalog.describe(row)) for row in rows]
    return schema_reply(Page(total=total, items=items))


@router.get("/{id}", summary="Describe a data set", response_model=Dataset)
async def get_dataset(request: Request, dataset_id: DatasetId) -> Response:
    rows = catalog.newest_first().filter_by(id=dataset_id)
    estimate = partial(seconds_to_read, rows=rows, documents=[DatasetRow.description])
    return await stored_answer(request, estimate, partial(_read, dataset_id))


def _read(dataset_id: str, session: Session) -> Reply:
    return _described(catalog.get(session, dataset_id))


@router.get("/{id}/rows", summary="Find rows in the uploaded file", response_model=Page[RowPlace])
async def find_rows(
    request: Request,
    backend: BackendDep,
    dataset_id: DatasetId,
    rows: Annotated[
        str,
        Query(
            pattern=r"^[0-9]{1,12}(,[0-9]{1,12}){0,199}$",
            description="Up to 200 positions from 0, with commas between, as support vectors give",
            openapi_examples={"first": {"value": "0,1"}},
        ),
    ],
) -> Response:
    wanted = list(map(int, rows.split(",")))
    return response_of(await reply_of(request, Lane.SHORT, locate, backend, dataset_id, wanted))


@router.get("/{id}/classes", summary="Count a column's classes", response_model=Page[ClassCount])
async def list_classes(
    request: Request,
    backend: BackendDep,
    dataset_id: DatasetId,
    column: Annotated[str, Query(openapi_examples={"size": {"value": "size"}})],
    limit: Limit = 100,
) -> Response:
    """The commonest come first."""
    arguments = backend, dataset_id, column, limit
    return response_of(await reply_of(request, Lane.SHORT, count_classes, *arguments))


@router.delete("/{id}", summary="Delete a data set", status_code=204)
def delete_dataset(backend: BackendDep, dataset_id: DatasetId) -> None:
    """Its models and jobs' results stay. While a job still needs it, the answer is 409."""
    catalog.delete(backend, dataset_id)
