"""A child of an API process. It answers calls on one socket, and shows its pulse on another."""

import os
import signal
import socket
import sys
from contextlib import suppress

from maxmargin_service.offload.pulse import start_pulse
from maxmargin_service.processes.watchdog import start_parent_watchdog


def run_child(descriptor: int, pulse_descriptor: int) -> None:
    # These reach the whole process group, but requests in progress get time to finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    start_parent_watchdog(signal.SIGKILL)
    start_pulse(pulse_descriptor)

    # Imported only now, since they take a second. The catalog is what most first calls need.
    from maxmargin_service import logs
    from maxmargin_service.settings import Settings

    logs.configure(settings := Settings())

    from maxmargin_service.backend import Backend
    from maxmargin_service.datasets import catalog  # noqa: F401
    from maxmargin_service.offload.channel import BrokenChannelError, ChildEnd
    from maxmargin_service.web.nesting import NESTING

    NESTING.max_depth = settings.max_json_depth
    channel = ChildEnd(socket.socket(fileno=descriptor), Backend.open(settings))
    with suppress(BrokenChannelError):
        while True:
            channel.answer_one_call()
    os._exit(0)


if __name__ == "__main__":
    run_child(*map(int, sys.argv[1:]))
