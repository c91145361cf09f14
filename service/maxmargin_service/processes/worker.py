"""A worker process. It runs one job at a time, and beside it tries those that may be short."""

import fcntl
import itertools
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from sqlalchemy.exc import OperationalError
from threadpoolctl import threadpool_limits

from maxmargin.runtime.memory import share_heaps
from maxmargin_service import job_queue
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import new_id
from maxmargin_service.jobs import backfill, heartbeat, order
from maxmargin_service.jobs.executor import Executor
from maxmargin_service.jobs.requests import JobRequest
from maxmargin_service.jobs.tasks import Task
from maxmargin_service.operations.housekeeping import CLEAN_UP_EVERY_S, clean_up
from maxmargin_service.outages import retry
from maxmargin_service.periodic import repeat
from maxmargin_service.scoring import jobs as scoring
from maxmargin_service.settings import Settings
from maxmargin_service.training import jobs as training

KINDS: tuple[type[JobRequest], ...] = (
    *(training.TrainRequest, training.UpdateRequest, training.CompressRequest),
    *(scoring.EvaluateRequest, scoring.ScoreRequest, scoring.LabelErrorsRequest),
    *(scoring.CompareRequest, training.ThresholdRequest),
)
TASKS: dict[str, Task] = {kind.kind: kind.task for kind in KINDS}
TASKS["search_part"] = training.search_part
STORE_RETRY_S = 900  # a fit is worth keeping through an outage
ALIVE_EVERY_S = 10  # a worker has no port, so a probe looks at the time of a file
NICENESS = 5  # fits yield the CPU to predictions

logger = logging.getLogger(__name__)


def run_worker(settings: Settings) -> NoReturn:
    """Runs until SIGTERM or Ctrl-C."""
    os.nice(NICENESS)
    share_heaps()
    threadpool_limits(1)  # the solvers bring their own threads
    backend = Backend.open(settings, store_retry_s=STORE_RETRY_S)
    database, lease_s = backend.database, settings.worker_timeout_s
    # Machines of a cluster may have been cloned with their home, and must not share an id.
    machine = "" if database.engine.name == "sqlite" else socket.gethostname()
    worker_id = _claim_identity(settings.home / "workers" / machine)
    executor = Executor(backend, TASKS)
    renew = partial(heartbeat.renew, database, worker_id)
    retry(partial(renew, lease_s))

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    # On separate threads, so that a slow sweep cannot make this worker look dead.
    heartbeats = repeat(lambda: renew(lease_s), lease_s / 6, stopping)
    # On a thread too, so that a worker can be stopped while it still waits for the database.
    threading.Thread(target=_exit_after, args=[heartbeats, executor, renew], daemon=True).start()
    job_queue.consume(database.engine, worker_id, executor.run_delivered)
    sweeper = heartbeat.Sweeper(database, worker_id, lease_s, executor.idle_s)
    repeat(sweeper.sweep, heartbeat.SWEEP_EVERY_S, stopping)
    repeat(lambda: order.wake_due_jobs(backend), heartbeat.SWEEP_EVERY_S, stopping)
    repeat(executor.run_trials, backfill.POLL_S, stopping)
    repeat(lambda: clean_up(backend), CLEAN_UP_EVERY_S, stopping, first_after_s=0)
    repeat((settings.home / "worker.alive").touch, ALIVE_EVERY_S, stopping, first_after_s=0)
    logger.info("Worker %s is ready", worker_id)
    while True:
        time.sleep(0.1)  # only this thread runs signal handlers


def _exit_after(
    heartbeats: threading.Thread, executor: Executor, renew: Callable[[float], None]
) -> None:
    heartbeats.join()
    try:
        executor.stop()
        renew(0)
    except OperationalError as error:
        logger.warning("Could not hand the job back, so its lease must run out: %s", error.orig)
    finally:  # unwinding would let the queue record the job that was handed back as done
        os._exit(0)


def _claim_identity(folder: Path) -> str:
    """Returns the id in the first file that no live worker has locked.

    So a replacement takes its predecessor's id, and resumes its job without waiting for the lease.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for slot in itertools.count():
        descriptor = os.open(folder / f"{slot}.id", os.O_RDWR | os.O_CREAT, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # until the process ends
            break
        except BlockingIOError:
            os.close(descriptor)
    if not (worker_id := os.read(descriptor, 64).decode()):
        os.write(descriptor, (worker_id := new_id()).encode())
    return worker_id
