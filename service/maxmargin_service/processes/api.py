"""An API process: uvicorn on the supervisor's socket."""

import gc
import resource
import socket
import sys
from contextlib import suppress
from types import FrameType

import uvicorn

from maxmargin_service.app import create_app, guarded
from maxmargin_service.backend import Backend
from maxmargin_service.jobs import polling
from maxmargin_service.operations.housekeeping import CLEAN_UP_EVERY_S
from maxmargin_service.periodic import repeat
from maxmargin_service.processes.admin_key import with_admin_key
from maxmargin_service.settings import Settings
from maxmargin_service.web.stalls import drop_stalled_readers, protocol_with_head_timeout

DRAIN_S = 5
SWITCH_INTERVAL_S = 0.0005  # the event loop waits this long for a busy thread, at each system call


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        polling.STOPPING.set()  # those who wait for a job get it as it is, and are not cut off
        super().handle_exit(sig, frame)


def run_api(settings: Settings, descriptor: int) -> None:
    listener = socket.socket(fileno=descriptor)
    # A supervisor has seen to this, but the socket may come from elsewhere.
    settings = with_admin_key(settings, listener.getsockname()[0])
    backend = Backend.open(settings)
    repeat(backend.store.clear_abandoned_scratch, CLEAN_UP_EVERY_S, polling.STOPPING)
    config = uvicorn.Config(
        guarded(create_app(backend), backend),
        log_config=None,
        access_log=False,
        http=protocol_with_head_timeout(settings.client_timeout_s),
        ws="none",
        timeout_graceful_shutdown=DRAIN_S,
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
    )
    drop_stalled_readers(listener, settings.client_timeout_s)
    _allow_many_connections()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.freeze()  # or each full collection would hold up requests to go through every module
    _Server(config).run([listener])


def _allow_many_connections() -> None:
    """The usual soft limit is 1,024 descriptors, which waiting clients could use up."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses its own hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
