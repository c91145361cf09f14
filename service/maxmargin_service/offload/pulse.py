"""Tells a frozen child from a busy one: a child that can run at all writes to a socket.

A thread could not do the writing, since a parser holds the interpreter's lock for as long as it
runs. The interpreter's own handler of signals needs no lock to write to its wake-up descriptor.
"""

import os
import signal
import socket
from collections.abc import Iterator

BEAT_S = 0.5


def start_pulse(descriptor: int) -> None:
    """The main thread calls this once it has started one idle thread, which takes the signals."""
    os.set_blocking(descriptor, False)
    signal.set_wakeup_fd(descriptor, warn_on_full_buffer=False)
    signal.signal(signal.SIGALRM, lambda *_: None)
    # Later threads inherit the mask, so no system call of the work is interrupted.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, BEAT_S, BEAT_S)


def silent_seconds(pulse: socket.socket) -> Iterator[int]:
    """Yields how long the pulse has been missing, at least once a second, until the child ends.

    Seconds are counted and not read off a clock, so a pause of the whole service counts as one.
    """
    pulse.settimeout(1)
    seconds = 0
    with pulse:
        while True:
            try:
                if not pulse.recv(4096):
                    return
                seconds = 0
            except TimeoutError:
                seconds += 1
            yield seconds
