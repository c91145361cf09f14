"""An API process: uvicorn on the supervisor's socket."""

import socket

import uvicorn

from maxmargin_service.backend import Backend
from maxmargin_service.settings import Settings
from maxmargin_service.web.app import create_app, guarded

DRAIN_S = 5


def run_api(settings: Settings, descriptor: int) -> None:
    config = uvicorn.Config(
        guarded(create_app(Backend.open(settings)), settings),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=DRAIN_S,
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
    )
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])
