"""A child process, as the API sees it. `processes/child.py` is what runs in it."""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from maxmargin_service.errors import CallNotTakenError, ChildDiedError
from maxmargin_service.offload.channel import BrokenChannelError, Completion, ParentEnd
from maxmargin_service.offload.pulse import silent_seconds
from maxmargin_service.settings import Settings

NICENESS = 5  # as the workers' is
FIRST_TO_BE_KILLED = "1000"
SILENT_AFTER_S = 2
DIED = (
    "The process that worked on this request died, most likely for want of memory. Send less at a "
    "time, or give the service more memory."
)
FROZE = "The process that worked on this request froze, and has been replaced. Send it again."

logger = logging.getLogger(__name__)


class Child:
    """Every method but `kill` can block."""

    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        environment = os.environ | settings.as_environment()
        environment.pop("PROMETHEUS_MULTIPROC_DIR", None)  # or each child would leave files there
        ours, theirs = socket.socketpair()
        our_pulse, their_pulse = socket.socketpair()
        with theirs, their_pulse:
            module = "maxmargin_service.processes.child"
            descriptors = theirs.fileno(), their_pulse.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *map(str, descriptors)],
                stdin=subprocess.PIPE,
                env=environment,
                pass_fds=descriptors,
            )
        self._channel = ParentEnd(ours)
        self._was_killed = self._has_frozen = self.is_silent = False
        arguments = our_pulse, settings.child_timeout_s
        threading.Thread(None, self._watch, "maxmargin-pulse", arguments, daemon=True).start()
        pid = self._process.pid
        with suppress(OSError):  # only Linux has the second
            os.setpriority(os.PRIO_PROCESS, pid, os.nice(0) + NICENESS)
            Path(f"/proc/{pid}/oom_score_adj").write_text(FIRST_TO_BE_KILLED)
        logger.info("Started the child with pid %d", pid)

    def _watch(self, pulse: socket.socket, timeout_s: float) -> None:
        for seconds in silent_seconds(pulse):
            self.is_silent = seconds >= SILENT_AFTER_S
            if seconds >= timeout_s and not self._has_frozen:
                logger.warning("The child with pid %d is frozen; killing it", self._process.pid)
                self._has_frozen = True
                self.kill()

    def call(self, task: Callable[[], Any]) -> Completion:
        """After an error of this method, as opposed to the task's, the child is of no use."""
        failure: type[ChildDiedError] = CallNotTakenError
        with suppress(BrokenChannelError):
            self._channel.greet()
            failure = ChildDiedError
            return self._channel.call(task, self._home)
        was_killed = self._was_killed
        self.close()
        if not was_killed:
            pid, status = self._process.pid, self._process.returncode
            logger.warning("The child with pid %d ended with status %d", pid, status)
        raise failure(FROZE if self._has_frozen else DIED)

    def kill(self) -> None:
        self._was_killed = True
        self._process.kill()

    def close(self) -> None:
        with self._process:
            self.kill()
        self._channel.close()
