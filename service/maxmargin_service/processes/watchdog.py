"""Makes a child process stop with its parent, even one that was killed outright."""

import os
import signal
import sys
import threading


def start_parent_watchdog(stop_signal: int = signal.SIGTERM) -> None:
    """The parent holds our standard input open, and never writes to it."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), stop_signal)

    threading.Thread(target=watch, name="maxmargin-watchdog", daemon=True).start()
