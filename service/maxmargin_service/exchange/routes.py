from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from maxmargin.data.fields import one_of
from maxmargin.exchange.training_rows import keeps_rows
from maxmargin_service.datasets import upload
from maxmargin_service.exchange import transfers
from maxmargin_service.models.dependencies import ModelRef, load
from maxmargin_service.models.refs import Ref, checked_name
from maxmargin_service.models.schemas import Version
from maxmargin_service.offload.lanes import Lane
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.offloading import attachment, file_response, reply_of, response_of
from maxmargin_service.web.schemas import BINARY, file_form, own_body
from maxmargin_service.web.strict_route import strict_router

EXAMPLE = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:4 2:3\n-1 1:1 2:2\n"
)
BODY = own_body(
    transfers.LibsvmTexts.model_json_schema(), file_form("range"), example={"file": EXAMPLE}
)
DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"content": dict.fromkeys(transfers.MEDIA_TYPES.values(), BINARY)}
}

router = strict_router("/v1/models", "Export and import")


@router.get(
    "/{ref}/export", summary="Download a version", response_class=Response, responses=DOWNLOAD
)
async def export_model(
    request: Request,
    backend: BackendDep,
    ref: ModelRef,
    format_name: Annotated[str, one_of(transfers.MEDIA_TYPES), Query(alias="format")] = "joblib",
    training_rows: Annotated[
        bool | None,
        Query(
            description="False leaves out the rows that prediction does not need. That is the "
            "default, unless the model predicts from its support vectors or neighbours"
        ),
    ] = None,
) -> Response:
    """Every format takes rows as `predict` does, unscaled. What one cannot express gets 422.

    Among classes with equally many votes, LIBSVM takes the first in its file, and not the one
    with the largest decision values.
    """
    is_stored_format = format_name == "joblib"
    if not (is_stored_format and training_rows):
        loaded = await load(request, ref)
        if not (is_stored_format and keeps_rows(loaded.model, training_rows)):
            task = partial(transfers.export, backend, loaded, format_name, training_rows)
            return response_of(await reply_of(request, Lane.ANSWERS, task))
        ref = Ref(loaded.name, str(loaded.version))  # an alias may move meanwhile
    row, file = await run_in_threadpool(transfers.open_stored, backend, ref)
    headers = attachment(f"{row.name}-{row.version}.joblib")
    return file_response(file, transfers.MEDIA_TYPES["joblib"], headers)


@router.post(
    "/{name}/import",
    summary="Make a version from a model file",
    status_code=201,
    response_model=Version,
    openapi_extra=BODY,
)
async def import_model(
    request: Request,
    backend: BackendDep,
    name: Annotated[str, Path(openapi_examples={"imported": {"value": "imported"}})],
    format_name: Annotated[
        Literal["libsvm", "maxmargin"] | None,
        Query(alias="format", description="Detected by default. Never joblib, which can run code"),
    ] = None,
    index_base: Annotated[
        int | None, Query(ge=0, le=1, description="By default 1, unless a vector has the index 0")
    ] = None,
    n_features: Annotated[
        int | None, Query(ge=1, description="By default, up to the vectors' largest index")
    ] = None,
) -> Response:
    """The file is the body or the field `file`. A LIBSVM model may be packed with gzip or xz, and
    the field `range` may hold the range file of `svm-scale`."""
    options = {"index_base": index_base, "n_features": n_features}
    task = partial(transfers.import_file, backend, checked_name(name), format_name, options)
    return await upload.read_in_child(request, task)
