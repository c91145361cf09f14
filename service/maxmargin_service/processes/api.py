"""An API process: uvicorn on the supervisor's socket."""

import socket
from types import FrameType

import uvicorn

from maxmargin_service.app import create_app, guarded
from maxmargin_service.backend import Backend
from maxmargin_service.jobs import polling
from maxmargin_service.operations.housekeeping import CLEAN_UP_EVERY_S
from maxmargin_service.periodic import repeat
from maxmargin_service.settings import Settings

DRAIN_S = 5


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        polling.STOPPING.set()  # those who wait for a job get it as it is, and are not cut off
        super().handle_exit(sig, frame)


def run_api(settings: Settings, descriptor: int) -> None:
    backend = Backend.open(settings)
    repeat(backend.store.clear_abandoned_scratch, CLEAN_UP_EVERY_S, polling.STOPPING)
    config = uvicorn.Config(
        guarded(create_app(backend), settings),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=DRAIN_S,
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
    )
    _Server(config).run([socket.socket(fileno=descriptor)])
