"""A child process, as the API sees it. `processes/child.py` is what runs in it."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from maxmargin_service.errors import ChildDiedError
from maxmargin_service.offload.channel import BrokenChannelError, Outcome, ParentEnd
from maxmargin_service.settings import Settings

NICENESS = 5  # as the workers' is
FIRST_TO_BE_KILLED = "1000"

logger = logging.getLogger(__name__)


class Child:
    """All but `kill` and `is_alive` can block."""

    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        environment = os.environ | settings.as_environment()
        environment.pop("PROMETHEUS_MULTIPROC_DIR", None)  # or each child would leave files there
        ours, theirs = socket.socketpair()
        with theirs:
            module = "maxmargin_service.processes.child"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                env=environment,
                pass_fds=[theirs.fileno()],
            )
        self._channel = ParentEnd(ours)
        self._was_killed = False
        pid = self._process.pid
        with suppress(OSError):  # only Linux has the second
            os.setpriority(os.PRIO_PROCESS, pid, os.nice(0) + NICENESS)
            Path(f"/proc/{pid}/oom_score_adj").write_text(FIRST_TO_BE_KILLED)
        logger.info("Started the child with pid %d", pid)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, task: Callable[[], Any]) -> Outcome:
        """After an error of this method, as opposed to the task's, the child is of no use."""
        try:
            return self._channel.call(task, self._home)
        except BrokenChannelError:
            pass
        was_killed = self._was_killed
        self.close()
        if not was_killed:
            pid, status = self._process.pid, self._process.returncode
            logger.warning("The child with pid %d ended with status %d", pid, status)
        raise ChildDiedError(
            "The process that worked on this request died, most likely for want of memory. Send "
            "less at a time, or give the service more memory."
        )

    def kill(self) -> None:
        self._was_killed = True
        self._process.kill()

    def close(self) -> None:
        with self._process:
            self.kill()
        self._channel.close()
