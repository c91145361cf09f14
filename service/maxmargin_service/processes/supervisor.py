"""Starts the API processes and the workers, and replaces any that dies."""

import ipaddress
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from maxmargin_service.settings import Settings
from maxmargin_service.storage import scratch

CHECK_EVERY_S = 0.1
STOP_WITHIN_S = 8  # Docker allows 10
STEADY_AFTER_S = 10
MAX_BACKOFF_S = 10
COUNTERS_PREFIX = "maxmargin-counters-"
OPEN_TO_ALL = (
    "*** NO AUTHENTICATION *** Anyone who can reach %s:%d can read the training data, and train "
    "and delete models. Set MAXMARGIN_API_KEYS, unless only this machine can reach that port."
)

logger = logging.getLogger(__name__)


class UnusableHomeError(Exception):
    """A child could not make its first start, and would fare no better if it were replaced."""


@dataclass
class Child:
    arguments: list[str]
    environment: dict[str, str]
    descriptors: tuple[int, ...] = ()
    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _start_at: float = field(default_factory=time.monotonic, init=False)
    _backoff_s: float = field(default=0.0, init=False)
    _is_first: bool = field(default=True, init=False)

    def keep_running(self) -> None:
        if self._process is not None and (status := self._process.poll()) is not None:
            self.reap(0)
            if status == os.EX_CONFIG and self._is_first:
                raise UnusableHomeError(f"The {self.arguments[0]} cannot start.")
            logger.warning("The %s ended with status %d; replacing it", self.arguments[0], status)
            self._is_first = False
            self._back_off(was_steady=time.monotonic() - self._start_at > STEADY_AFTER_S)
        if self._process is None and time.monotonic() >= self._start_at:
            self._start()

    def _start(self) -> None:
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "maxmargin_service", *self.arguments],
                stdin=subprocess.PIPE,
                env=self.environment,
                pass_fds=self.descriptors,
            )
        except OSError as error:  # out of memory, processes or descriptors, for now
            logger.error("Could not start the %s, and will try again: %s", self.arguments[0], error)
            self._back_off(was_steady=False)
        else:
            logger.info("Started the %s with pid %d", self.arguments[0], self._process.pid)

    def _back_off(self, *, was_steady: bool) -> None:
        """Delays the next start, so that a crash loop does not take the whole machine."""
        self._backoff_s = 0 if was_steady else min(2 * self._backoff_s + 0.1, MAX_BACKOFF_S)
        self._start_at = time.monotonic() + self._backoff_s

    def ask_to_stop(self) -> None:
        if self._process is not None:
            self._process.terminate()

    def reap(self, seconds: float) -> None:
        if (process := self._process) is not None:
            with process:
                try:
                    process.wait(max(0, seconds))
                except subprocess.TimeoutExpired:
                    process.kill()
        self._process = None


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    return socket.create_server((settings.host, settings.port), family=family, backlog=2048)


def supervise(settings: Settings, listener: socket.socket) -> None:
    """Runs until SIGTERM or Ctrl-C. It holds the socket, so no restart refuses a connection."""
    environment, descriptor = os.environ | settings.as_environment(), listener.fileno()
    workers = [Child(["worker", "--supervised"], environment) for _ in range(settings.workers)]
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    logger.info("Serving on http://%s:%d, with data in %s", address, port, settings.home)
    if not (settings.has_keys or ipaddress.ip_address(host).is_loopback):
        logger.warning(OPEN_TO_ALL, address, port)
    with _counters_folder() as counters:
        counting = environment | {"PROMETHEUS_MULTIPROC_DIR": str(counters)}
        api = ["api", "--socket", str(descriptor)], counting, (descriptor,)
        children = [Child(*api) for _ in range(settings.api_processes)] + workers
        try:
            while not stopping.is_set():
                for child in children:
                    child.keep_running()
                time.sleep(CHECK_EVERY_S)
        finally:
            listener.close()
            deadline = time.monotonic() + STOP_WITHIN_S
            for child in children:
                child.ask_to_stop()
            for child in children:
                child.reap(deadline - time.monotonic())


def _counters_folder() -> AbstractContextManager[Path]:
    """It is in memory where possible: a write to a mapped file on a full disk kills the process."""
    parent = Path("/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir())
    scratch.clear_abandoned(parent, COUNTERS_PREFIX)
    return scratch.empty_folder(parent, COUNTERS_PREFIX)
