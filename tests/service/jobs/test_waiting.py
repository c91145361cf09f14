"""Clients that wait for jobs share one watcher."""

import asyncio
import json

from sqlalchemy import event

from maxmargin_service.database.connection import Database
from maxmargin_service.jobs import polling
from tests.service.harness import TWO_POINTS, eventually, ok, raw_request


def test_many_clients_wait_for_few_queries(own_service):
    service = own_service.start("--workers", "0")
    kept, cancelled = (ok(service.submit(**TWO_POINTS), 202)["id"] for _ in range(2))

    raw_request(service, f"GET /v1/jobs/{kept}?wait=600").close()
    eventually(lambda: f"GET /v1/jobs/{kept} " in service.log)  # the wait ended with its client

    database, queries = Database(service.database_url.replace("ql:", "ql+psycopg:")), []
    jobs = [polling.read(database, job_id) for job_id in (kept, cancelled)]
    event.listen(database.engine, "before_cursor_execute", lambda *_: queries.append(1))

    async def wait_together():
        watcher = polling.Watcher(database)
        await asyncio.gather(*(watcher.wait_for(job, 0.5) for job in jobs * 200))

    asyncio.run(wait_together())
    eventually(lambda: not database.engine.pool.checkedout())  # a last poll may be under way
    database.engine.dispose()
    assert 0 < len(queries) < 100

    requests = [f"GET /v1/jobs/{cancelled}{end}" for end in ("?wait=600", "/events")] * 50
    connections = [raw_request(service, request) for request in requests]
    with service.stream("GET", f"/v1/jobs/{cancelled}/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["status"] == "queued"
        ended = ok(service.post(f"/v1/jobs/{cancelled}/cancel"))
        assert list(events) == [ended]
    for connection in connections:
        with connection, connection.makefile("rb") as answer:
            assert b'"status":"cancelled"' in answer.read()
    assert service.job(kept, wait=0.1)["status"] == "queued"
