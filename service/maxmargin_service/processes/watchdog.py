"""Makes a child stop with its supervisor, even one that was killed outright."""

import os
import signal
import sys
import threading


def start_parent_watchdog() -> None:
    """The supervisor holds our standard input open, and never writes to it."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="maxmargin-watchdog", daemon=True).start()
