from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Query, Response
from fastapi.responses import StreamingResponse

from maxmargin_service.database.tables import JobRow
from maxmargin_service.errors import ConflictError, InvalidRequestError
from maxmargin_service.jobs import ledger
from maxmargin_service.jobs.dependencies import STARTS_A_JOB, StartJob
from maxmargin_service.jobs.routes import JobId
from maxmargin_service.jobs.schemas import Job
from maxmargin_service.models.dependencies import Loaded, ModelRef
from maxmargin_service.scoring import schemas
from maxmargin_service.scoring.evaluation import checked_examples
from maxmargin_service.scoring.scored_table import as_csv, plan_scoring
from maxmargin_service.settings import MB
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.schemas import one_of
from maxmargin_service.web.strict_route import strict_router

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
TABLES: dict[int | str, dict[str, Any]] = {
    200: {"content": {kind: {"schema": {"type": "string"}} for kind in MEDIA_TYPES.values()}}
}

router = strict_router("/v1", "Whole data sets")


@router.post("/models/{ref}/evaluate", summary="Measure a model on labelled rows", **STARTS_A_JOB)
async def evaluate(
    backend: BackendDep,
    ref: ModelRef,
    loaded: Loaded,
    request: Annotated[schemas.EvaluateRequest, Body(openapi_examples=schemas.EVALUATE_EXAMPLES)],
    start: StartJob,
) -> Job:
    """The job's result has the same scores as a model's metrics."""

    def check(job: JobRow) -> None:
        job.version = loaded.version
        checked_examples(backend, loaded.model, request, job.warnings)

    return await start(request, str(ref), check)


@router.post("/models/{ref}/score", summary="Predict a whole data set", **STARTS_A_JOB)
async def score(
    backend: BackendDep,
    ref: ModelRef,
    loaded: Loaded,
    request: Annotated[schemas.ScoreRequest, Body(openapi_examples=schemas.SCORE_EXAMPLES)],
    start: StartJob,
) -> Job:
    """The job's result is a table with a row for each of the data set's, in order."""

    def check(job: JobRow) -> None:
        job.version = loaded.version
        job.warnings = plan_scoring(backend, loaded.model, request).notices

    return await start(request, str(ref), check)


@router.get(
    "/jobs/{id}/result",
    summary="The metrics or the predictions that a job made",
    response_model=schemas.Evaluation,
    response_model_exclude_unset=True,
    responses=TABLES,
)
def job_result(
    backend: BackendDep,
    job_id: JobId,
    chosen: Annotated[
        Annotated[str, one_of(MEDIA_TYPES)] | None,
        Query(alias="format", description="Of predictions (csv)"),
    ] = None,
) -> Any:
    with backend.database.reading() as session:
        job = ledger.get(session, job_id)
    if job.status != "succeeded":
        detail = f"Job {job.id} is {job.status}: only one that has succeeded has a result."
        raise ConflictError(detail, code="no_result")
    if job.result_key is not None:
        with ExitStack() as held:
            path = held.enter_context(backend.store.reading(job.result_key))
            path.stat()  # a missing file must be refused before the answer begins
            return _download(job, path, chosen or "csv", held.pop_all())
    if job.result is None:
        detail = (
            f"Job {job.id} made the version /v1/models/{job.model}@{job.version}, and no result."
        )
        raise ConflictError(detail, code="no_result")
    if chosen is not None:
        raise InvalidRequestError("Metrics come as JSON: leave format out.")
    return {"model": job.model, "version": job.version, "warnings": job.warnings, **job.result}


def _download(job: JobRow, path: Path, chosen: str, held: ExitStack) -> Response:
    def chunks() -> Iterator[str | bytes]:
        with held, path.open("rb") as file:
            yield from as_csv(path) if chosen == "csv" else iter(lambda: file.read(MB), b"")

    headers = {"Content-Disposition": f'attachment; filename="{job.model}-{job.id[:8]}.{chosen}"'}
    return StreamingResponse(chunks(), media_type=MEDIA_TYPES[chosen], headers=headers)
