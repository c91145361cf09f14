"""Takes the usual prediction past FastAPI's routing and argument handling, which cost several times
what a small model does. It calls what the route would, and fails in the same way."""

import re

from fastapi import FastAPI, Request
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from maxmargin_service.inference import routes
from maxmargin_service.inference.predictor import Options
from maxmargin_service.models.refs import Ref

PATH = re.compile(r"/v1/models/([^/]+)/predict")


class PredictFastPath:
    def __init__(self, app: ASGIApp, api: FastAPI) -> None:
        self._app = app
        # What nothing here handles goes on up, to be logged as a fault.
        handlers = {
            kind: handler
            for kind, handler in api.exception_handlers.items()
            if kind is not Exception
        }
        self._predict = ExceptionMiddleware(_predict, handlers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_plain_post = scope.get("method") == "POST" and not scope["query_string"]
        if is_plain_post and (match := PATH.fullmatch(scope["path"])):
            scope.update(route=routes.router.routes[0], path_params={"ref": match[1]})
            return await self._predict(scope, receive, send)
        return await self._app(scope, receive, send)


async def _predict(scope: Scope, receive: Receive, send: Send) -> None:
    ref = Ref.parse(scope["path_params"]["ref"])
    response = await routes.respond(Request(scope, receive), ref, Options())
    await response(scope, receive, send)
