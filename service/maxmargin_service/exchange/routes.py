import os
from collections.abc import Iterator
from typing import Annotated, Any, BinaryIO, Literal

from fastapi import Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from maxmargin_service.datasets import upload
from maxmargin_service.exchange.transfers import FORMATS, import_libsvm, open_export
from maxmargin_service.models import registry
from maxmargin_service.models.dependencies import ModelRef
from maxmargin_service.models.refs import checked_name
from maxmargin_service.models.schemas import Version
from maxmargin_service.settings import MB
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.schemas import BINARY, FILE_FORM, one_of
from maxmargin_service.web.strict_route import strict_router

EXAMPLE = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:4 2:3\n-1 1:1 2:2\n"
)
REQUEST_BODY = {
    "required": True,
    "content": {
        "text/plain": {"schema": {"type": "string"}, "example": EXAMPLE},
        "multipart/form-data": FILE_FORM,
    },
}
DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"content": {export.media_type: BINARY for export in FORMATS.values()}}
}

router = strict_router("/v1/models", "Export and import")


@router.get(
    "/{ref}/export", summary="Download a version", response_class=Response, responses=DOWNLOAD
)
def export_model(
    request: Request,
    backend: BackendDep,
    ref: ModelRef,
    format_name: Annotated[str, one_of(FORMATS), Query(alias="format")] = "joblib",
) -> Response:
    """Every format takes rows as `predict` does, unscaled. What one cannot express gets 422.

    Among classes with equally many votes, LIBSVM takes the first in its file, and not the one
    with the largest decision values.
    """
    with backend.database.reading() as session:
        row = registry.resolve(session, ref)
    chosen = FORMATS[format_name]
    file = open_export(backend, request.app.state.models, row, chosen)
    headers = {
        # A model's name has only letters, digits, dots, dashes and underscores.
        "Content-Disposition": f'attachment; filename="{row.name}-{row.version}.{chosen.suffix}"',
        "Content-Length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=chosen.media_type)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MB):
            yield chunk


@router.post(
    "/{name}/import",
    summary="Make a version from a LIBSVM model file",
    status_code=201,
    openapi_extra={"requestBody": REQUEST_BODY},
)
async def import_model(
    request: Request,
    response: Response,
    backend: BackendDep,
    name: Annotated[str, Path(openapi_examples={"imported": {"value": "imported"}})],
    format_name: Annotated[
        Literal["libsvm"], Query(alias="format", description="No joblib: opening one can run code")
    ] = "libsvm",
    index_base: Annotated[
        int | None, Query(ge=0, le=1, description="By default 1, unless a vector has the index 0")
    ] = None,
    n_features: Annotated[
        int | None, Query(ge=1, description="By default, up to the vectors' largest index")
    ] = None,
) -> Version:
    """The file, plain or packed with gzip or xz, is the body or the field `file`."""
    checked_name(name)
    async with upload.received(request, backend.store) as file:
        version = await run_in_threadpool(
            import_libsvm,
            backend,
            file.path,
            name=name,
            index_base=index_base,
            n_features=n_features,
        )
    response.headers["Location"] = f"/v1/models/{name}@{version.version}"
    return version
