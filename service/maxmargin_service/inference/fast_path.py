"""Takes the usual prediction past FastAPI's middleware, routing and argument handling, which cost
several times what a small model does. It calls what the route would, and fails in the same way."""

import re
from functools import lru_cache

from fastapi import FastAPI, Request
from starlette.types import Receive, Scope, Send

from maxmargin_service.inference import routes
from maxmargin_service.inference.predictor import Options
from maxmargin_service.models.refs import Ref

PATH = re.compile(r"/v1/models/([^/]+)/predict")
NO_OPTIONS = Options()

_parsed_ref = lru_cache(1024)(Ref.parse)


class PredictFastPath:
    def __init__(self, api: FastAPI) -> None:
        self._api = api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_plain_post = scope.get("method") == "POST" and not scope["query_string"]
        if not (is_plain_post and (match := PATH.fullmatch(scope["path"]))):
            return await self._api(scope, receive, send)
        scope["app"], scope["route"] = self._api, routes.router.routes[0]
        request = Request(scope, receive)
        try:
            response = await routes.respond(request, _parsed_ref(match[1]), NO_OPTIONS)
        except Exception as error:
            handlers = self._api.exception_handlers
            kind = next(kind for kind in type(error).__mro__ if kind in handlers)
            await (await handlers[kind](request, error))(scope, receive, send)  # type: ignore[misc]
            if kind is Exception:  # it goes on up, to be logged as a fault
                raise
        else:
            await response(scope, receive, send)
