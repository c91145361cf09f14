"""Assembles the HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from maxmargin import __version__
from maxmargin_service.backend import Backend
from maxmargin_service.console import routes as console
from maxmargin_service.datasets import routes as datasets
from maxmargin_service.exchange import routes as exchange
from maxmargin_service.inference import routes as inference
from maxmargin_service.inference.fast_path import PredictFastPath
from maxmargin_service.inference.recorder import Recorder
from maxmargin_service.inspection import routes as inspection
from maxmargin_service.jobs import routes as jobs
from maxmargin_service.jobs.polling import Watcher
from maxmargin_service.live import routes as live
from maxmargin_service.models import routes as models
from maxmargin_service.models.resolver import InvalidationMiddleware, Resolver
from maxmargin_service.offload.pool import Pool
from maxmargin_service.open_inference import routes as open_inference
from maxmargin_service.operations import keys, swagger
from maxmargin_service.operations import routes as operations
from maxmargin_service.operations.middleware import ObservabilityMiddleware
from maxmargin_service.playground import routes as playground
from maxmargin_service.review import routes as review
from maxmargin_service.scoring import routes as scoring
from maxmargin_service.training import routes as training
from maxmargin_service.web import access, problems
from maxmargin_service.web.nesting import NESTING
from maxmargin_service.web.prefix import PrefixMiddleware

RESOURCES = (
    *(datasets, training, jobs, models, inference, scoring, live, inspection, review, exchange),
    *(playground, keys, operations, swagger, console),
)
DESCRIPTION = """
Trains support vector machines as background jobs, and serves their predictions, support vectors
and metrics.

To try it, run the example of **Train a model** first: the other examples use its model, `demo`.
To **continue** a model, train the example "A model that can be updated". An `id` comes from the
answer that made the data set or the job.
"""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    await app.state.recorder.flush()


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Maxmargin",
        version=__version__,
        description=DESCRIPTION,
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    app.state.resolver = Resolver(backend)
    app.state.recorder = Recorder(backend, app.state.resolver)
    app.state.pool = Pool(backend)
    app.state.watcher = Watcher(backend.database)
    app.add_middleware(InvalidationMiddleware, resolver=app.state.resolver)
    for resource in RESOURCES:
        app.include_router(resource.router, responses=problems.DOCUMENTED)
    app.include_router(open_inference.router)
    problems.install(app)
    _complete_openapi(app, keys_required=backend.settings.has_keys)
    NESTING.max_depth = backend.settings.max_json_depth
    return app


def _complete_openapi(app: FastAPI, *, keys_required: bool) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        problem = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        known = schema["components"]["schemas"]
        schema["components"]["schemas"] = problem.pop("$defs") | known | {"Problem": problem}
        access.document(schema, keys_required=keys_required)
        return schema

    app.openapi = openapi  # type: ignore[method-assign]


def guarded(app: FastAPI, backend: Backend) -> ASGIApp:
    """Adds the outermost middleware, which no route and no error handler can bypass."""
    observed = ObservabilityMiddleware(access.AccessMiddleware(PredictFastPath(app), backend))
    return PrefixMiddleware(observed, backend.settings.path_prefix)
