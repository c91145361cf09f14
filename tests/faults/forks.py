"""Workers and API processes that are forked with their imports done.

Importing takes most of a start, which a thousand kills could not afford.
"""

import multiprocessing
import os
import re
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from maxmargin import journal
from maxmargin_service import logs
from maxmargin_service.processes.api import run_api
from maxmargin_service.processes.worker import run_worker
from maxmargin_service.settings import Settings
from maxmargin_service.training import distributed_search
from tests.service.harness import Service, environment

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__])


class Fork:
    """One process of a machine: an API process if it has a listener, and else a worker."""

    def __init__(self, machine: Service, listener: socket.socket | None = None) -> None:
        self.machine, self._listener = machine, listener
        machine.log_path.touch()
        self.start()

    def start(self) -> None:
        machine = self.machine
        variables = environment(home=machine.home, **machine.settings) | machine.backend
        arguments = (variables, machine.log_path, self._listener)
        self._logged_before = machine.log_path.stat().st_size
        self._process = CONTEXT.Process(target=_run, args=arguments)
        self._process.start()

    def stop(self, number: int = signal.SIGKILL) -> None:
        assert self._process.exitcode is None, f"it died by itself: {self._log()[-3000:]}"
        send = self._signaller()
        send(number)
        send(signal.SIGCONT)
        self._process.join()

    def freeze(self) -> Callable[[], None]:
        """Returns what thaws it."""
        send = self._signaller()
        send(signal.SIGSTOP)
        return lambda: send(signal.SIGCONT)

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def is_busy(self) -> bool:
        started = re.findall(r"(\w+) started, try", log := self._log())
        return bool(started) and f"{started[-1]} is " not in log

    def _log(self) -> str:
        with self.machine.log_path.open() as log:
            log.seek(self._logged_before)
            return str(log.read())

    def _signaller(self) -> Callable[[int], None]:
        """For this process, and not for one that replaces it."""
        process: Any = self._process

        def send(number: int) -> None:
            with suppress(ProcessLookupError):
                if process.exitcode is None:
                    os.kill(process.pid, number)

        return send


def _run(variables: dict[str, str], log_path: Path, listener: socket.socket | None) -> None:
    os.setsid()
    os.environ.clear()
    os.environ.update(variables)
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_APPEND), 2)
    logs.configure(settings := Settings())
    # So that small jobs split, and leave checkpoints, as long ones do.
    distributed_search.LONG_S = 0
    journal.INTERVAL_S = journal.SNAPSHOT_INTERVAL_S = 0.1
    if listener is None:
        run_worker(settings)
    run_api(settings, listener.detach())
