"""Many submissions at once, to a healthy database that is given little time to answer."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.faults.stage import Stage
from tests.service.harness import ok


def run(stage: Stage) -> str:
    n_clients, n_rows = (60, 5000) if stage.is_short else (200, 20_000)
    service = stage.machine(workers=0, backend_timeout_s=1).start()
    random = np.random.default_rng(0)
    table = "size,town,kind\n" + "".join(
        f"{random.normal():.3f},town {random.integers(500)},{'ab'[row % 2]}\n"
        for row in range(n_rows)
    )
    stored = {"dataset": service.upload(table)["id"], "target": "kind"}
    inline = {"x": random.normal(size=(n_rows // 5, 10)).tolist(), "y": [0, 1] * (n_rows // 10)}
    started = time.monotonic()
    with ThreadPoolExecutor(n_clients) as pool:
        answers = pool.map(lambda body: service.submit(**body), [stored, inline] * (n_clients // 2))
        statuses = Counter(answer.status_code for answer in answers)
    assert statuses == {202: n_clients}, (statuses, service.log[-3000:])
    assert ok(service.get("/v1/jobs"))["total"] == n_clients
    return (
        f"{n_clients} submissions at once were all accepted, in {time.monotonic() - started:.1f} s"
    )
