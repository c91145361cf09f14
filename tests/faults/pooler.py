"""Two machines start at once on an empty database, behind PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from tests.faults.stage import Stage, upload_noise
from tests.service.harness import ok

GRID = {"C": [1, 10], "gamma": [0.1, 1]}


def run(stage: Stage) -> str:
    n_rounds = 6 if stage.is_short else 30
    stage.backend = stage.enter_context(stage.servers.pooled(stage.backend))
    machines = [stage.machine(), stage.machine()]

    def work(number: int) -> None:
        service = machines[number % 2]
        dataset = upload_noise(service, 100)
        service.train(dataset=dataset, search={"grid": GRID}).run("score", dataset=dataset)
        ok(service.delete(f"/v1/datasets/{dataset}"), 204)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda machine: machine.start(), machines))
        list(pool.map(work, range(n_rounds)))
    for machine in machines:
        assert "Traceback" not in machine.log, machine.log
        assert "prepared statement" not in machine.log, machine.log

    # The pooler's other clients get the same server connections, and must find them as they were.
    url, password = machines[0].database_url, stage.backend["PGPASSWORD"]
    with psycopg.connect(url, password=password, autocommit=True, prepare_threshold=None) as other:
        for _ in range(8):
            assert other.execute("SHOW statement_timeout").fetchone() == ("0",)
    return f"{2 * n_rounds} jobs over 4 server connections, with no error in either log"
