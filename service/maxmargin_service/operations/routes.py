from typing import Literal

from fastapi import APIRouter, Depends, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from maxmargin_service.jobs import heartbeat
from maxmargin_service.operations import telemetry
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.offloading import pool_of

router = APIRouter(tags=["Operations"])


class Liveness(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Liveness):
    workers: int


@router.head("/health/live", include_in_schema=False)
@router.get("/health/live", summary="Whether this process answers")
async def live() -> Liveness:
    return Liveness()


async def _check_children(request: Request) -> None:
    pool_of(request).check_responsive()


CHILDREN_RESPOND = [Depends(_check_children)]


@router.head("/health/ready", include_in_schema=False, dependencies=CHILDREN_RESPOND)
@router.get(
    "/health/ready",
    summary="Whether the database, the store and the child processes work",
    dependencies=CHILDREN_RESPOND,
)
def ready(backend: BackendDep) -> Readiness:
    """With no live workers the service is still ready: it predicts, and jobs wait."""
    backend.store.check()
    backend.database.check_writable()
    with backend.database.reading() as session:
        return Readiness(workers=heartbeat.count_live(session))


@router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
def prometheus_metrics(backend: BackendDep) -> PlainTextResponse:
    return PlainTextResponse(
        telemetry.scrape(backend.database), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )
