"""A worker process. It runs one job at a time, so a crash costs one try of one job."""

import fcntl
import itertools
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from threadpoolctl import threadpool_limits

from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import new_id
from maxmargin_service.jobs import engine, heartbeat
from maxmargin_service.jobs.runner import Runner, Task
from maxmargin_service.scoring.tasks import evaluate, score
from maxmargin_service.settings import Settings
from maxmargin_service.training.task import search_part, train, update

TASKS: dict[str, Task] = {
    "train": train,
    "update": update,
    "evaluate": evaluate,
    "score": score,
    "search_part": search_part,
}
SWEEP_EVERY_S = 1
NICENESS = 5  # fits yield the CPU to predictions

logger = logging.getLogger(__name__)


def run_worker(settings: Settings) -> NoReturn:
    """Until SIGTERM or Ctrl-C."""
    os.nice(NICENESS)
    threadpool_limits(1)  # the solvers bring their own threads
    backend = Backend.open(settings)
    database, lease_s = backend.database, settings.worker_timeout_s
    worker_id = _claim_identity(settings.home / "workers")
    runner = Runner(backend, TASKS)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    heartbeat.renew(database, worker_id, lease_s)
    engine.consume(settings.database, worker_id, runner.run)
    # On separate threads, so that a slow sweep cannot make this worker look dead.
    beats = _repeat(lambda: heartbeat.renew(database, worker_id, lease_s), lease_s / 6, stopping)
    _repeat(lambda: heartbeat.sweep(database), SWEEP_EVERY_S, stopping)
    logger.info("Worker %s is ready", worker_id)
    while beats.is_alive():
        time.sleep(0.1)

    runner.stop()
    heartbeat.renew(database, worker_id, 0)
    # Unwinding would let the engine record the job that was handed back as done.
    os._exit(0)


def _claim_identity(folder: Path) -> str:
    """The id in the first file that no live worker has locked.

    A replacement so takes its predecessor's id, and resumes its job without waiting for the lease.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for slot in itertools.count():
        descriptor = os.open(folder / f"{slot}.id", os.O_RDWR | os.O_CREAT, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # until the process ends
        except BlockingIOError:
            os.close(descriptor)
        else:
            break
    if not (worker_id := os.read(descriptor, 64).decode()):
        os.write(descriptor, (worker_id := new_id()).encode())
    return worker_id


def _repeat(action: Callable[[], None], every_s: float, until: threading.Event) -> threading.Thread:
    def loop() -> None:
        while not until.wait(every_s):
            try:
                action()
            except Exception as error:
                logger.warning("Could not renew or check the workers' leases: %s", error)

    thread = threading.Thread(target=loop, name="maxmargin-lease", daemon=True)
    thread.start()
    return thread
