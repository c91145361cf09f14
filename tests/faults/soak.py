"""A thousand faults in random order, some overlapping, while jobs of every kind keep arriving."""

import random
import signal
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial

from tests.faults.forks import Fork
from tests.faults.servers import LOOPBACK, Server, until
from tests.faults.stage import Stage
from tests.faults.workload import Workload, insist

LEASE_S = 3
SETTINGS = {"threads": 1, "worker_timeout_s": LEASE_S, "backend_timeout_s": 2, "max_tries": 1000}
MAX_PAUSE_S = 0.8
MAX_BACKLOG = 12  # beyond which the faults wait, so that they cannot stop all work
STUCK_AFTER_S = 300
SHORT_SHARE = 0.03


class Cluster:
    """Three workers and two API processes, and the ways to break them."""

    def __init__(self, stage: Stage, chance: random.Random) -> None:
        self._stage, self._chance = stage, chance
        self._workers = [self._fork() for _ in range(3)]
        self._apis = [
            self._fork(stage.enter_context(socket.create_server((LOOPBACK, 0)))) for _ in range(2)
        ]
        self.clients = [api.machine for api in self._apis]

    def faults(self) -> list[tuple[Callable[[], None], int]]:
        """Each, with its number. Orderly stops come on top of the thousand."""
        postgres, s3 = self._stage.servers.postgres, self._stage.servers.s3
        return [
            (lambda: self._restart(self._worker()), 330),
            (self._lose_a_machine, 100),
            (lambda: self._restart(self._chance.choice(self._apis)), 100),
            (lambda: self._freeze(self._worker()), 250),
            (lambda: self._freeze(self._chance.choice(self._apis)), 50),
            (partial(self._freeze_server, postgres), 30),
            (partial(self._freeze_server, s3), 20),
            (partial(self._restart, postgres, signal.SIGINT), 60),
            (partial(self._restart, postgres, signal.SIGQUIT), 60),  # as in a crash
            (self._deploy, 100),
        ]

    def _fork(self, listener: socket.socket | None = None) -> Fork:
        machine = self._stage.machine(**SETTINGS)
        if listener:
            machine.base_url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        return self._stage.enter_context(closing(Fork(machine, listener)))

    def _worker(self) -> Fork:
        return self._chance.choice(list(filter(Fork.is_busy, self._workers)) or self._workers)

    def _restart(self, process: Fork | Server, number: int = signal.SIGKILL) -> None:
        process.stop(number)
        process.start()

    def _deploy(self) -> None:
        self._restart(self._worker(), signal.SIGTERM)

    def _lose_a_machine(self) -> None:
        """Its home is gone too, so only the lease can free its job."""
        (worker := self._worker()).stop()
        self._workers[self._workers.index(worker)] = self._fork()

    def _freeze(self, process: Fork) -> None:
        threading.Timer(self._chance.uniform(0, 2 * LEASE_S), process.freeze()).start()

    def _freeze_server(self, server: Server) -> None:
        with server.frozen():
            time.sleep(self._chance.uniform(0, LEASE_S + 1))


def run(stage: Stage) -> str:
    chance = random.Random(stage.seed)
    workload = Workload(first := stage.machine(**SETTINGS).start())
    first.kill()
    cluster = Cluster(stage, chance)
    share = SHORT_SHARE if stage.is_short else 1
    faults = [fault for fault, count in cluster.faults() for _ in range(round(share * count))]
    chance.shuffle(faults)

    def backlog() -> int:
        queries = (f"/v1/jobs?limit=1&status={status}" for status in ("queued", "running"))
        return sum(insist(cluster.clients, "GET", query)["total"] for query in queries)

    with ThreadPoolExecutor(8) as pool:
        submissions: list[Future[None]] = []
        for number, fault in enumerate(faults):
            submissions.append(
                pool.submit(workload.submit, cluster.clients, f"{stage.seed}-{number}")
            )
            time.sleep(chance.uniform(0, MAX_PAUSE_S))
            fault()
            if number % MAX_BACKLOG == 0:
                until(lambda: backlog() <= MAX_BACKLOG, STUCK_AFTER_S, every_s=0.5)
        for submission in submissions:
            submission.result()
    # Twice, since a job may be handed back between the two counts.
    until(lambda: backlog() + backlog() == 0, STUCK_AFTER_S, every_s=0.5)
    assert len(workload.accepted) == len(faults)
    return f"through {len(faults):,} faults and stops, {workload.verify(cluster.clients[0])}"
