from typing import Annotated

from fastapi import Depends, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from maxmargin_service.database.connection import page_of
from maxmargin_service.datasets import catalog, upload
from maxmargin_service.datasets.formats.reading import ReadOptions
from maxmargin_service.datasets.schemas import Dataset, DatasetSummary, Format
from maxmargin_service.web.dependencies import BackendDep, Limit, Offset
from maxmargin_service.web.schemas import BINARY, FILE_FORM, Id, Page
from maxmargin_service.web.strict_route import strict_router

MAX_NAME_LENGTH = 255
REQUEST_BODY = {
    "required": True,
    "content": {
        "text/csv": {
            "schema": {"type": "string"},
            "example": "width,height,size\n1,1,small\n1,2,small\n4,3,large\n4,4,large\n",
        },
        "multipart/form-data": FILE_FORM,
        "application/octet-stream": BINARY,
    },
}

router = strict_router("/v1/datasets", "Data sets")

DatasetId = Annotated[Id, Path(alias="id", description="As the upload answered")]


@router.post(
    "", summary="Upload a data set", status_code=201, openapi_extra={"requestBody": REQUEST_BODY}
)
async def upload_dataset(
    request: Request,
    response: Response,
    backend: BackendDep,
    options: Annotated[ReadOptions, Depends()],
    name: Annotated[str | None, Query(max_length=MAX_NAME_LENGTH)] = None,
    chosen: Annotated[Format | None, Query(alias="format")] = None,
) -> Dataset:
    """A file in any `format`, plain or in gzip, xz, bz2 or zip, as the body or the field `file`."""
    async with upload.received(request, backend.store) as file:
        name = "".join(filter(str.isprintable, name or file.file_name))[:MAX_NAME_LENGTH]
        row = await run_in_threadpool(catalog.add, backend, file, name, chosen, options)
    response.headers["Location"] = f"/v1/datasets/{row.id}"
    return Dataset.model_validate(catalog.describe(row))


@router.get("", summary="List data sets, newest first")
def list_datasets(
    backend: BackendDep, limit: Limit = 100, offset: Offset = 0
) -> Page[DatasetSummary]:
    with backend.database.reading() as session:
        total, rows = page_of(session, catalog.newest_first(), limit=limit, offset=offset)
    return Page(total=total, items=[DatasetSummary(**catalog.describe(row)) for row in rows])


@router.get("/{id}", summary="Describe a data set")
def get_dataset(backend: BackendDep, dataset_id: DatasetId) -> Dataset:
    with backend.database.reading() as session:
        return Dataset.model_validate(catalog.describe(catalog.get(session, dataset_id)))


@router.delete("/{id}", summary="Delete a data set", status_code=204)
def delete_dataset(backend: BackendDep, dataset_id: DatasetId) -> None:
    """Its models keep working. While a job still needs it, the answer is 409."""
    catalog.delete(backend, dataset_id)
