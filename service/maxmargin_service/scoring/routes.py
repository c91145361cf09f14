from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from pydantic import BaseModel

from maxmargin.errors import InvalidRequestError
from maxmargin.inference.table_csv import as_csv, count_cells
from maxmargin.preprocessing.profile import MAX_COLUMNS
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import JobRow
from maxmargin_service.datasets import upload
from maxmargin_service.errors import ConflictError
from maxmargin_service.inspection.schemas import ColumnDrift
from maxmargin_service.jobs import ledger
from maxmargin_service.jobs.dependencies import STARTS_A_JOB, StartJob
from maxmargin_service.jobs.routes import JobId
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models.dependencies import Loaded, ModelName, ModelRef
from maxmargin_service.offload.lanes import JSON_VALUE_S
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.scoring import direct, jobs, schemas
from maxmargin_service.scoring.schemas import MEDIA_TYPES
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.dependencies import BackendDep, Limit, Offset
from maxmargin_service.web.offloading import answer_with, attachment, file_response
from maxmargin_service.web.schemas import Page, file_form, own_body
from maxmargin_service.web.strict_route import strict_router

# Generated clients read an answer as the first type listed, and only text suits them all.
TABLE = {"content": {kind: {"schema": {"type": "string"}} for kind in MEDIA_TYPES.values()}}
RESULTS: dict[int | str, dict[str, Any]] = {
    200: {**TABLE, "model": schemas.Evaluation | schemas.Comparison | schemas.Compressed}
}
FILE = own_body({"type": "object"}, file_form(), example={"width": [1, 4], "height": [2, 3]})

ScoreBody = Annotated[Bulky[jobs.ScoreRequest], Body(openapi_examples=schemas.UNLABELLED)]
EvaluateBody = Annotated[Bulky[jobs.EvaluateRequest], Body(openapi_examples=schemas.LABELLED)]
LabelsBody = Annotated[Bulky[jobs.LabelErrorsRequest], Body(openapi_examples=schemas.LABELLED)]
CompareBody = Annotated[Bulky[jobs.CompareRequest], Body(openapi_examples=schemas.TWO_VERSIONS)]

router = strict_router("/v1", "Whole data sets")


@router.post("/models/{ref}/score", summary="Predict a whole data set", **STARTS_A_JOB)
async def score(ref: ModelRef, loaded: Loaded, request: ScoreBody, start: StartJob) -> Job:
    """The job's result is a table with a row for each of the data set's, in order."""
    return await start(request, ref, loaded)


@router.post(
    "/models/{ref}/predict-file",
    summary="Predict a file, and keep nothing",
    response_class=Response,
    responses={200: TABLE},
    openapi_extra=FILE,
)
async def predict_file(
    request: Request,
    backend: BackendDep,
    loaded: Loaded,
    query: Annotated[direct.FileQuery, Query()],
) -> Response:
    """Send the file as for an upload. The answer is the table of `score`, with the first warnings
    as JSON in the header Maxmargin-Warnings. A predict key suffices."""
    task = partial(direct.score_file, backend, loaded.model, query)
    return await upload.read_in_child(request, task, status=200)


@router.post("/models/{ref}/evaluate", summary="Measure a model on labelled rows", **STARTS_A_JOB)
async def evaluate(ref: ModelRef, loaded: Loaded, request: EvaluateBody, start: StartJob) -> Job:
    """The job's result has the same scores as a model's metrics."""
    return await start(request, ref, loaded)


@router.post("/models/{ref}/label-errors", summary="List likely label errors", **STARTS_A_JOB)
async def label_errors(ref: ModelRef, loaded: Loaded, request: LabelsBody, start: StartJob) -> Job:
    """The job's result is a table of the rows whose labels the model contradicts most."""
    return await start(request, ref, loaded)


@router.post("/models/{name}/compare", summary="Compare two versions", **STARTS_A_JOB)
async def compare(name: ModelName, request: CompareBody, start: StartJob) -> Job:
    """The job's result has each one's metrics on the same rows, and how sure the difference is."""
    return await start(request, name)


@router.get("/jobs/{id}/drift", summary="How far each column had moved")
def job_drift(
    backend: BackendDep, job_id: JobId, limit: Limit = 100, offset: Offset = 0
) -> Page[ColumnDrift]:
    """A job that scored or evaluated measures this. The columns that moved most come first."""
    if (columns := (_succeeded(backend, job_id).result or {}).get("drift")) is None:
        raise ConflictError(
            f"Job {job_id} measured no drift. Only score and evaluate do, for a version with a "
            f"profile of its columns. Retraining adds that, for up to {MAX_COLUMNS:,} columns.",
            code="no_result",
        )
    return Page[ColumnDrift](total=len(columns), items=columns[offset : offset + limit])


@router.get(
    "/jobs/{id}/result",
    summary="The metrics, the comparison or the table that a job made",
    response_class=Response,
    responses=RESULTS,
)
async def job_result(
    request: Request,
    backend: BackendDep,
    job_id: JobId,
    chosen: Annotated[
        schemas.TableFormat | None,
        Query(alias="format", description="A table's format; by default csv"),
    ] = None,
) -> Response:
    job = await run_in_threadpool(_succeeded, backend, job_id)
    if job.result_key is not None:
        chosen = chosen or "csv"
        headers = attachment(f"{job.model}-{job.id[:8]}.{chosen}")
        async with contextmanager_in_threadpool(backend.store.reading(job.result_key)) as path:
            if chosen == "parquet":
                return file_response(path.open("rb"), MEDIA_TYPES[chosen], headers)
            seconds = await run_in_threadpool(count_cells, path) * JSON_VALUE_S
            return await answer_with(request, seconds, partial(_csv, path, headers))
    if chosen is not None and job.result is not None:
        raise InvalidRequestError("Metrics come as JSON: leave format out.")
    return await _figures(request, job)


@router.get(
    "/jobs/{id}/metrics",
    summary="The metrics or the comparison that a job made",
    response_model=schemas.Evaluation | schemas.Comparison | schemas.Compressed,
)
async def job_metrics(request: Request, backend: BackendDep, job_id: JobId) -> Response:
    """This is `result`, but always in JSON, so that a generated client can give it a type."""
    job = await run_in_threadpool(_succeeded, backend, job_id)
    if job.result_key is not None:
        detail = f"Job {job.id} made a table, which /v1/jobs/{job.id}/result gives."
        raise ConflictError(detail, code="no_result")
    return await _figures(request, job)


async def _figures(request: Request, job: JobRow) -> Response:
    if job.result is None:
        detail = (
            f"Job {job.id} made the version /v1/models/{job.model}@{job.version}, and no result."
        )
        raise ConflictError(detail, code="no_result")
    result = {"model": job.model, "version": job.version, "warnings": job.warnings, **job.result}
    kind: type[BaseModel] = schemas.Compressed if job.kind == "compress" else schemas.Evaluation
    scores = [result]
    if job.kind == jobs.CompareRequest.kind:
        kind, scores = schemas.Comparison, [side["metrics"] or {} for side in result["versions"]]
    n_cells = sum(len(some.get("confusion_matrix") or ()) ** 2 for some in scores)
    return await answer_with(request, n_cells * JSON_VALUE_S, partial(_metrics, kind, result))


def _succeeded(backend: Backend, job_id: str) -> JobRow:
    with backend.database.reading() as session:
        job = ledger.get(session, job_id)
    if job.status != "succeeded":
        detail = f"Job {job.id} is {job.status}: only one that has succeeded has a result."
        raise ConflictError(detail, code="no_result")
    return job


def _metrics(kind: type[BaseModel], result: dict[str, Any]) -> Reply:
    return schema_reply(kind.model_validate(result), exclude_unset=True)


def _csv(path: Path, headers: dict[str, str]) -> Reply:
    return Reply(map(str.encode, as_csv(path)), MEDIA_TYPES["csv"], headers)
