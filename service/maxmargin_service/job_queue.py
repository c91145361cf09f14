"""The durable queue. No other module imports DBOS."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, error
from sqlalchemy import Engine
from sqlalchemy.orm import Session

from maxmargin_service.outages import retry

# These four are stored with every job: a change would strand those of an earlier release.
APPLICATION_VERSION = "1"
WORKFLOW = "run_job"
STEP = "consume.<locals>.attempt"
QUEUE = "fits"
POLL_S = 0.1
# DBOS delivers the least priority first, and equals in the order of their arrival.
LAST_PRIORITY = 2**31 - 1
PRIORITY_EPOCH = datetime(2025, 1, 1, tzinfo=UTC)  # the seconds since then fit until 2093

logger = logging.getLogger(__name__)


def migrate(url: str) -> None:
    logging.getLogger("dbos").setLevel(logging.WARNING)
    DBOS.migrate(url)


class Queue:
    def __init__(self, engine: Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )

    def enqueue(
        self, session: Session, job_id: str, again: str = "", place: datetime | None = None
    ) -> None:
        """Queues the job in the caller's transaction, so that none is recorded and not queued.

        `again` tells a further delivery of the job from its earlier ones. Work for a job whose
        turn has come gives that job's time of submission as its `place`, and so goes before all
        new jobs, and before the work of later ones.
        """
        seconds = (place - PRIORITY_EPOCH).total_seconds() if place else LAST_PRIORITY
        self._client.enqueue_in_transaction(
            session,
            {
                "workflow_name": WORKFLOW,
                "queue_name": QUEUE,
                "workflow_id": f"{job_id}-{again}" if again else job_id,
                "app_version": APPLICATION_VERSION,
                "priority": max(1, int(seconds)),
            },
            job_id,
        )


def consume(engine: Engine, worker_id: str, run_job: Callable[[str], None]) -> None:
    """Starts calling `run_job` for one job at a time, first for any that this id left undone."""
    logging.getLogger("dbos").addFilter(_is_no_late_withdrawal)
    retry(lambda: _launch(engine, worker_id, run_job))
    retry(lambda: DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=POLL_S))


def _launch(engine: Engine, worker_id: str, run_job: Callable[[str], None]) -> None:
    DBOS(
        config={
            "name": "maxmargin",
            "system_database_url": engine.url.render_as_string(hide_password=False),
            # Our engine has timeouts. On SQLite, DBOS needs transactions of its own kind.
            "system_database_engine": None if engine.name == "sqlite" else engine,
            "use_listen_notify": False,
            "executor_id": worker_id,
            "application_version": APPLICATION_VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name=STEP)
    def attempt(job_id: str) -> None:
        run_job(job_id)

    # The ledger counts the tries, so that it can tell the client why a job was given up.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def workflow(job_id: str) -> None:
        attempt(job_id)

    try:
        DBOS.launch()
    except Exception:
        DBOS.destroy(destroy_registry=True)  # so that it can be launched again
        raise


def withdraw(job_id: str) -> None:
    """Cancels the delivery of a job that has ended before its turn, which would take `POLL_S`."""
    DBOS.cancel_workflow(job_id)


def _is_no_late_withdrawal(record: logging.LogRecord) -> bool:
    """Withdrawing a delivery just as a worker takes it is harmless, but logged as an error."""
    return not (record.exc_info and record.exc_info[0] is error.DBOSAwaitedWorkflowCancelledError)


def deliveries_by_worker() -> dict[str, set[str]]:
    """Returns the workflows that each worker has taken from the queue, and not finished."""
    held: dict[str, set[str]] = {}
    for workflow in DBOS.list_workflows(status="PENDING", load_input=False, load_output=False):
        held.setdefault(workflow.executor_id or "", set()).add(workflow.workflow_id)
    return held


def forget_deliveries_before(moment: datetime, limit: int) -> int:
    old = DBOS.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED"],
        end_time=moment.isoformat(),
        limit=limit,
        load_input=False,
        load_output=False,
    )
    if old:
        DBOS.delete_workflows([workflow.workflow_id for workflow in old])
    return len(old)


def requeue_jobs_of(worker_id: str) -> None:
    if recovered := DBOS.recover_workflows([worker_id]):
        logger.warning(
            "Worker %s no longer runs its %d job(s); queued again", worker_id, len(recovered)
        )
