import threading
from typing import Annotated

from fastapi import Body

from maxmargin_service.errors import QueueFullError
from maxmargin_service.playground.drawing import draw
from maxmargin_service.playground.schemas import EXAMPLES, Outcome, Sketch
from maxmargin_service.web.dependencies import BackendDep
from maxmargin_service.web.strict_route import strict_router

MAX_CONCURRENT_FITS = 4  # in one API process, whose predictions must not starve

router = strict_router("/v1/playground", "Playground")
slots = threading.BoundedSemaphore(MAX_CONCURRENT_FITS)


@router.post("", summary="Fit a few points in the plane, and store nothing")
def playground(
    backend: BackendDep, sketch: Annotated[Sketch, Body(openapi_examples=EXAMPLES)]
) -> Outcome:
    """The console's playground draws this answer. The fit has one thread and up to one second."""
    if not slots.acquire(blocking=False):
        raise QueueFullError(
            f"The playground is already running {MAX_CONCURRENT_FITS} fits. Try again in a moment."
        )
    try:
        return draw(sketch, backend.settings)
    finally:
        slots.release()
