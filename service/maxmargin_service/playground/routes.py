import threading
from typing import Annotated

from fastapi import Body

from maxmargin_service.errors import QueueFullError
from maxmargin_service.playground.drawing import draw
from maxmargin_service.playground.schemas import EXAMPLES, Outcome, Sketch
from maxmargin_service.web.dependencies import Shared
from maxmargin_service.web.strict_route import strict_router

MOST_AT_ONCE = 4  # in one API process, whose predictions must not starve

router = strict_router("/v1/playground", "Playground")
places = threading.BoundedSemaphore(MOST_AT_ONCE)


@router.post("", summary="Fit a few points in the plane, and store nothing")
def playground(
    backend: Shared, sketch: Annotated[Sketch, Body(openapi_examples=EXAMPLES)]
) -> Outcome:
    """What the console's playground draws. The fit has one thread and up to one second."""
    if not places.acquire(blocking=False):
        raise QueueFullError(
            f"The playground is already running {MOST_AT_ONCE} fits. Try again in a moment."
        )
    try:
        return draw(sketch, backend.settings)
    finally:
        places.release()
