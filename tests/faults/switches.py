"""Predictions from two machines, while an alias moves between two versions that disagree."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from tests.faults.servers import LOOPBACK
from tests.faults.stage import Stage
from tests.service.harness import Service, ok

LABELS = {1: "first", 2: "second"}
CLIENTS = 4


def run(stage: Stage) -> str:
    n_predictions, n_switches = (6000, 6) if stage.is_short else (100_000, 50)
    apis = [stage.machine(workers=workers).start() for workers in (1, 0)]
    for label in LABELS.values():
        apis[0].train("switched", x=[[0], [1]], y=["other", label])
    answered: list[int] = []

    def predict(api: Service) -> None:
        with closing(HTTPConnection(LOOPBACK, api.base_url.port, timeout=60)) as connection:
            for _ in range(n_predictions // CLIENTS):
                connection.request("POST", "/v1/models/switched/predict", b'{"instances": [[1]]}')
                response = connection.getresponse()
                answer = json.load(response)
                assert response.status == 200, answer
                assert answer["predictions"] == [LABELS[answer["version"]]], answer
                answered.append(answer["version"])

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(predict, apis[number % 2]) for number in range(CLIENTS)]
        for switch in range(n_switches):
            due = (switch + 0.5) * n_predictions / n_switches
            while len(answered) < due and not all(client.done() for client in clients):
                time.sleep(0.005)
            target = {"version": 1 + switch % 2, "force": True}  # since their classes differ
            ok(apis[0].put("/v1/models/switched/aliases/production", json=target))
        for client in clients:
            client.result()
    assert set(answered) == LABELS.keys()
    by_version = dict(sorted(Counter(answered).items()))
    return f"{len(answered):,} predictions during {n_switches} switches, by version {by_version}"
